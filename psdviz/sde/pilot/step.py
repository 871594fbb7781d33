"""One time step of the pilot, as a polynomial in time through Radau nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.sde.equation import SDE
from psdviz.sde.frame import Frame
from psdviz.sde.operator import line, tensor
from psdviz.sde.operator.coefficients import Coefficients, on_grid
from psdviz.sde.operator.stencil import Stencil, cell_volume, spacing, stencil

STAGES = 5
NODES = np.append(0.0, (np.sort(legendre.legroots([0] * (STAGES - 1) + [1, -1])) + 1) / 2).clip(0, 1)
TO_LEGENDRE = np.linalg.inv(legendre.legvander(2 * NODES - 1, STAGES))
DERIVATIVE = 2 * legendre.legvander(2 * NODES - 1, STAGES - 1) @ legendre.legder(TO_LEGENDRE)
QUADRATURE = TO_LEGENDRE[0]
_TO_POWERS = np.linalg.inv(np.vander(2 * NODES - 1))
# The classical Runge–Kutta method is stable on a half-disc of this radius.
STABLE_RADIUS = 2.55


def blend(fractions: Array) -> Array:
    """Weights (k, nodes) that interpolate at these fractions of a step."""
    return np.vander(2 * fractions - 1, STAGES + 1) @ _TO_POWERS


def rule_for(sde: SDE) -> Stencil:
    """A low order keeps the matrices of one dimension narrow; jumps fill them anyway."""
    return stencil(tensor.REACH if sde.dim > 1 else 6 if sde.forcing.jumps else 4)


@dataclass(frozen=True)
class Step:
    values: Array  # the density of u at the nodes, (nodes, n₁, …, n_d)
    lost: Array  # the mass that left through each side, (d, 2)
    field: Coefficients


# `spend` takes the work about to be done, in seconds of a nominal machine, and may raise.
Spend = Callable[[float], None]


def advance(
    sde: SDE, frame: Frame, grids: tuple[Array, ...], density: Array, accuracy: float, spend: Spend
) -> Step:
    """From `frame.start`, for `frame.span`."""
    times = frame.start + frame.span * NODES
    # The drift may be singular at t = 0 itself.
    times[0] += frame.span * 1e-9
    field = on_grid(sde, frame, grids, times)
    with np.errstate(all="ignore"):
        if sde.dim == 1:
            return _collocated(sde, frame, grids[0], density, field, spend)
        return _explicit(sde, frame, grids, density, field, accuracy, spend)


def _collocated(
    sde: SDE, frame: Frame, grid: Array, density: Array, field: Coefficients, spend: Spend
) -> Step:
    """Radau IIA, which is stable however stiff the drift: one linear solve for all nodes."""
    size, rule, coupling = len(grid), rule_for(sde), DERIVATIVE[1:, 1:]
    banded = frame.span * line.bands(field, grid, rule)[1:]
    right_side = -np.outer(density, DERIVATIVE[1:, 0]).ravel()
    if sde.forcing.jumps:
        spend(2e-3 + 4e-9 * size**3)
        dense = line.matrices(
            banded / frame.span, sde.forcing, frame, grid, frame.start + frame.span * NODES[1:]
        )
        transposed = np.zeros((size, STAGES, size, STAGES))
        transposed[np.arange(size), :, np.arange(size), :] = coupling.T
        for stage in range(STAGES):
            transposed[:, stage, :, stage] -= frame.span * dense[stage].T
        stages = lapack.dgesv(transposed.reshape(size * STAGES, -1).T, right_side, overwrite_a=True)[2]
    else:
        spend(1e-3 + 4e-6 * size)
        half = rule.reach * STAGES
        columns = np.zeros((size, STAGES, 3 * half + 1))
        columns[:, :, half::STAGES] = -banded.transpose(2, 0, 1)
        for stage in range(STAGES):
            columns[:, stage, 2 * half - stage : 2 * half - stage + STAGES] += coupling[:, stage]
        stages = lapack.dgbsv(
            half, half, columns.reshape(size * STAGES, -1).T, right_side, overwrite_ab=True
        )[2]
    values = np.vstack([density, stages.reshape(size, STAGES).T])
    drained = line.outflow(field.velocity[0], spacing(grid)) * values[:, [0, -1]]
    return Step(values, frame.span * spacing(grid) * (QUADRATURE @ drained)[None], field)


def _explicit(
    sde: SDE,
    frame: Frame,
    grids: tuple[Array, ...],
    density: Array,
    field: Coefficients,
    accuracy: float,
    spend: Spend,
) -> Step:
    """Runge–Kutta substeps, with the speed limited in cells that hold almost no mass."""
    speed, volume = tensor.speeds(field, grids), cell_volume(grids)
    fastest_first = np.argsort(speed, axis=None)[::-1]
    occupancy = density
    while True:
        occupied = np.abs(np.cumsum(occupancy.ravel()[fastest_first])) * volume > accuracy
        limit = 1.3 * speed.ravel()[fastest_first[occupied.argmax()]]
        operator = tensor.TensorOperator(
            field, sde.forcing, frame, grids, frame.start + frame.span * NODES, limit
        )
        values = _runge_kutta(operator, density, frame.span, spend)
        if (
            occupancy is not density
            or not np.abs(values[:, speed > limit].sum(axis=1)).max() * volume > accuracy
        ):
            break
        occupancy = values.max(axis=0)
    lost = operator.drains.reshape(sde.dim, 2, -1) @ (QUADRATURE @ values.reshape(len(NODES), -1))
    return Step(values, lost * frame.span * volume, field)


def _runge_kutta(operator: tensor.TensorOperator, density: Array, span: float, spend: Spend) -> Array:
    values = [density]
    counts = np.maximum(np.ceil(np.diff(NODES) * span * operator.radius / STABLE_RADIUS), 1)
    spend(2e-3 + counts.sum() * (1.5e-4 + 2.5e-8 * operator.dim * density.size))
    for first, last, count in zip(NODES[:-1], NODES[1:], counts.astype(int), strict=True):
        weights, dt = blend(np.linspace(first, last, 2 * count + 1)), (last - first) * span / count
        end = operator.blended(weights[0])
        for index in range(count):
            spend(0.0)
            start, middle, end = end, *map(operator.blended, weights[2 * index + 1 : 2 * index + 3])
            k1 = operator.apply(density, start)
            k2 = operator.apply(density + dt / 2 * k1, middle)
            k3 = operator.apply(density + dt / 2 * k2, middle)
            k4 = operator.apply(density + dt * k3, end)
            density = density + dt / 6 * (k1 + k4 + 2 * (k2 + k3))
        values.append(density)
    return np.stack(values)
