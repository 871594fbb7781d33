"""One time step of the pilot, as a polynomial in time through Radau nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import cell_volume, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.operator import line, tensor
from psdviz.sde.grid.operator.coefficients import Coefficients, on_grid
from psdviz.sde.grid.stencil import Stencil, stencil
from psdviz.sde.grid.steppers import dense

STAGES = 5
NODES = np.append(0.0, (np.sort(legendre.legroots([0] * (STAGES - 1) + [1, -1]).real) + 1) / 2).clip(0, 1)
TO_LEGENDRE = np.linalg.inv(legendre.legvander(2 * NODES - 1, STAGES))
DERIVATIVE = 2 * legendre.legvander(2 * NODES - 1, STAGES - 1) @ legendre.legder(TO_LEGENDRE)
QUADRATURE = TO_LEGENDRE[0]
_TO_POWERS = np.linalg.inv(np.vander(2 * NODES - 1))
# The classical Runge–Kutta method is stable on a half-disc of this radius.
STABLE_RADIUS = 2.55
# Explicit steps that need no more accuracy than this run in single precision, which is twice as fast.
SINGLE_PRECISION = 3e-6
# The mass that may be slowed, in units of the accuracy. Far out in a heavy tail, its timing matters less.
BRAKED_MASS, BRAKED_HEAVY_MASS = 3.0, 10.0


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
            return _collocated(sde, frame, grids[0], density, field, accuracy, spend)
        return _explicit(sde, frame, grids, density, field, accuracy, spend)


def _collocated(
    sde: SDE, frame: Frame, grid: Array, density: Array, field: Coefficients, accuracy: float, spend: Spend
) -> Step:
    """Radau IIA, which is stable however stiff the drift: one linear solve for all nodes."""
    size, rule, coupling = len(grid), rule_for(sde), DERIVATIVE[1:, 1:]
    banded = line.bands(field, grid, rule)[1:]
    right_side = -np.outer(DERIVATIVE[1:, 0], density)
    if sde.forcing.jumps:
        spend(2e-3 + 4e-7 * size**2 + 4e-10 * size**3)
        times = frame.start + frame.span * NODES[1:]
        matrices = frame.span * line.matrices(banded, sde.forcing, frame, grid, times)
        if size < dense.ITERATE_FROM:
            stages = dense.directly(coupling, matrices, right_side)
        else:
            stages = dense.iteratively(coupling, matrices, right_side, max(1e-4 * accuracy, 1e-13))
    else:
        spend(1e-3 + 4e-6 * size)
        half = rule.reach * STAGES
        columns = np.zeros((size, STAGES, 3 * half + 1))
        columns[:, :, half::STAGES] = -frame.span * banded.transpose(2, 0, 1)
        for stage in range(STAGES):
            columns[:, stage, 2 * half - stage : 2 * half - stage + STAGES] += coupling[:, stage]
        system = columns.reshape(size * STAGES, -1).T
        stages = lapack.dgbsv(half, half, system, right_side.T.ravel(), overwrite_ab=True)[2]
        stages = stages.reshape(size, STAGES).T
    values = np.vstack([density, stages])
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
    times = frame.start + frame.span * NODES
    dtype = np.float32 if accuracy > SINGLE_PRECISION else np.float64
    braked = accuracy * (BRAKED_HEAVY_MASS if sde.forcing.jumps else BRAKED_MASS)
    limit_for = tensor.speed_limiter(speed, braked / volume)
    limit = limit_for(density)
    for _ in range(2):
        operator = tensor.TensorOperator(field, sde.forcing, frame, grids, times, limit, dtype)
        values = _runge_kutta(operator, density, frame.span, spend)
        needed = max(limit_for(one) for one in values[2:])
        if not needed > tensor.SPEED_MARGIN * limit or not np.isfinite(values).all():
            break
        limit = needed
    lost = operator.drains.reshape(sde.dim, 2, -1) @ (QUADRATURE @ values.reshape(len(NODES), -1))
    return Step(values, lost * frame.span * volume, field)


def _runge_kutta(operator: tensor.TensorOperator, density: Array, span: float, spend: Spend) -> Array:
    counts = np.maximum(np.ceil(np.diff(NODES) * span * operator.radius / STABLE_RADIUS), 1)
    per_byte = sum(2e-9 + 2e-11 * cells * (2 if operator.modes else 1) for cells in density.shape)
    spend(2e-3 + counts.sum() * (1e-4 + per_byte * operator.drain.nbytes))
    # The floor keeps the tails out of the denormal range, where arithmetic is slow.
    values, density = [density], (density + 1e-18).astype(operator.dtype)
    for first, last, count in zip(NODES[:-1], NODES[1:], counts.astype(int), strict=True):
        weights, dt = blend(np.linspace(first, last, 2 * count + 1)), float((last - first) * span / count)
        end = operator.blended(weights[0])
        for index in range(count):
            spend(0.0)
            start, middle, end = end, *map(operator.blended, weights[2 * index + 1 : 2 * index + 3])
            k1 = operator.transport(density, start)
            k2 = operator.transport(density + dt / 2 * k1, middle)
            k3 = operator.transport(density + dt / 2 * k2, middle)
            k4 = operator.transport(density + dt * k3, end)
            density = density + dt / 6 * (k1 + k4 + 2 * (k2 + k3))
            density += dt * operator.damping(density)
        values.append(density)
    return np.stack(values)
