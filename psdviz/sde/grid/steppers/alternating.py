"""Steps in two and three dimensions where some cells are too small for explicit ones, as next to a wall.

A substep is implicit in one axis at a time (Douglas's scheme), so it solves only banded systems. It is of
first order, and runs with 1, 2, … substeps between nodes are extrapolated.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis
from psdviz.sde import budget
from psdviz.sde.grid.steppers.base import DERIVATIVE, NODES, Step, Task, blend
from psdviz.sde.grid.steppers.explicit import STABLE_RADIUS, RungeKutta
from psdviz.sde.meshes.densities import cdf_distance_on, cell_volume, spacing
from psdviz.sde.meshes.operator.bands import AxisRule, straightened
from psdviz.sde.meshes.operator.coefficients import Coefficients, on_mesh
from psdviz.sde.meshes.operator.jumps import mesh_jumps
from psdviz.sde.meshes.operator.tensor import FIRST_RADIUS, SECOND_RADIUS
from psdviz.sde.meshes.stencil import stencil

RUNS = np.arange(1, 5)
# As shares of the gap between two nodes, the times at which some run ends a substep.
FRACTIONS = sorted({Fraction(done + 1, int(run)) for run in RUNS for done in range(run)})
# Explicit substeps are taken if diffusion allows a step in this many.
MOST_EXPLICIT = 400
# A step of more relaxation times than this would slow the slowest changes, and every run would agree on it.
MOST_RELAXATIONS = 300
# Where the drift is fast along two axes, extrapolation feeds ripples. They cancel in a CDF, but grow.
RIPPLE_WEIGHT = 30


def _extrapolation(runs: Array) -> Array:
    return np.linalg.inv(np.vander(1 / runs, increasing=True))[0]


BEST = _extrapolation(RUNS)
ERROR = BEST - np.append(0, _extrapolation(RUNS[1:]))


class Alternating(RungeKutta):
    """It takes explicit steps for as long as those are affordable."""

    stencil = stencil(5)
    first_spacing, error_per_roughness = 0.5, 0.03

    def _integrate(self, task: Task) -> Step:
        mesh, span = task.mesh, task.mesh.frame.span
        diagonal = [task.field.diffusion.get((a, a), 0.0) for a in range(self.sde.dim)]
        stiffness = sum(
            np.max(one) / spacing(grid) ** 2 for one, grid in zip(diagonal, mesh.grids, strict=True)
        )
        # Without noise across a wall, it is the drift that crosses the small cells there fastest.
        radius = max(SECOND_RADIUS * stiffness, FIRST_RADIUS * self._limiter(task)(task.density))
        if radius * span < STABLE_RADIUS * MOST_EXPLICIT:
            return super()._integrate(task)
        task.spend(budget.ALTERNATING_STEP(task.density.size * self.sde.dim))
        values, lost = self._runs(task)
        best, difference = np.tensordot(BEST, values, 1), np.tensordot(ERROR, values, 1)
        ripples = np.maximum(np.abs(difference[-1]) - 0.1 * np.abs(best[-1]), 0).sum() * cell_volume(
            mesh.grids
        )
        occupied = np.square(task.density) / np.square(task.density).sum()
        relaxations = span * min(
            float(np.sum(np.minimum(one, np.median(one)) * occupied)) / len(NODES) for one in diagonal
        )
        error = max(
            cdf_distance_on(difference, mesh.grids),
            RIPPLE_WEIGHT * ripples,
            np.abs(np.tensordot(ERROR, lost, 1)).max(),
            task.accuracy * (relaxations / MOST_RELAXATIONS) ** 5,
        )
        return Step(
            best, np.tensordot(DERIVATIVE[1:], np.tensordot(BEST, lost, 1), 1) / span, task.field, error
        )

    def _runs(self, task: Task) -> tuple[Array, Array]:
        """For each run, the densities at the nodes, and the mass (nodes, d, 2) that has left by then."""
        mesh, dim = task.mesh, self.sde.dim
        rules = [AxisRule.of(mesh, axis, self.stencil) for axis in range(dim)]
        slopes = [rule.first_differences(size) for rule, size in zip(rules, mesh.shape, strict=True)]
        values, lost = (
            np.empty((len(RUNS), len(NODES), *mesh.shape)),
            np.zeros((len(RUNS), len(NODES), dim, 2)),
        )
        values[:, 0] = task.density
        jumps = mesh_jumps(self.sde.noise_terms, mesh, task.times, self.stencil)
        for node, gap in enumerate(np.diff(NODES) * mesh.frame.span, start=1):
            values[:, node], lost[:, node] = values[:, node - 1], lost[:, node - 1]
            times = task.times[node] - gap * (1 - np.array(FRACTIONS, float))
            field = on_mesh(self.sde, mesh, times)
            for index, fraction in enumerate(FRACTIONS):
                task.spend(0.0)
                (weights,) = blend((times[[index]] - mesh.frame.start) / mesh.frame.span)
                gains: list[Callable[[Array], Array]] = [
                    partial(one.gain, tables=[np.tensordot(weights, table, 1) for table in one.tables])
                    for one in jumps
                ]
                substep = _Substep(rules, slopes, field, index, task.growth, gains)
                for run in np.flatnonzero(RUNS % fraction.denominator == 0):
                    values[run, node], drained = substep(values[run, node], gap / RUNS[run])
                    lost[run, node] += drained * cell_volume(mesh.grids)
        return values, lost


class _Lines:
    """The operator along one axis. All its lines of cells stand end to end in one banded matrix."""

    def __init__(self, rule: AxisRule, axis: int, velocity: Array, diffusion: Array | None) -> None:
        self.axis, self.shape = axis, np.moveaxis(velocity, axis, -1).shape
        bands = rule.bands(self._lines(velocity), None if diffusion is None else self._lines(diffusion))
        bands, self.order = straightened(bands, rule.wraps)
        self.reach, self.drains = bands.shape[1] // 2, rule.drains(self._lines(velocity))
        self.matrix = np.ascontiguousarray(bands.transpose(0, 2, 1)).reshape(-1, bands.shape[1]).T

    def rate(self, density: Array) -> Array:
        size = density.size
        return self._grid(
            blas.dgbmv(size, size, self.reach, self.reach, 1.0, self.matrix, self._flat(density))
        )

    def solved(self, side: Array, dt: float) -> tuple[Array, Array]:
        """q with q − dt L q = `side`, and how much of it drains through each end."""
        system = np.empty((side.size, 3 * self.reach + 1)).T
        np.multiply(self.matrix, -dt, out=system[self.reach :])
        system[2 * self.reach] += 1
        result = self._grid(
            lapack.dgbsv(self.reach, self.reach, system, self._flat(side), overwrite_ab=True)[2]
        )
        return result, dt * (self.drains * self._lines(result)[:, [0, -1]]).sum(axis=0)

    def _lines(self, values: Array) -> Array:
        return np.moveaxis(values, self.axis, -1).reshape(-1, self.shape[-1])

    def _flat(self, values: Array) -> Array:
        return self._lines(values)[:, self.order].ravel()

    def _grid(self, flat: Array) -> Array:
        values = np.empty(self.shape)
        values[..., self.order] = flat.reshape(self.shape)
        return np.moveaxis(values, -1, self.axis)


class _Substep:
    """With the equation as `field` has it at one of its times."""

    def __init__(
        self,
        rules: list[AxisRule],
        slopes: list[tuple[Array, Array]],
        field: Coefficients,
        index: int,
        growth: float,
        jumps: list[Callable[[Array], Array]],
    ) -> None:
        self.jumps = jumps
        self.slopes, self.growth, shape = slopes, growth, field.velocity[0].shape
        self.diffusion = {
            pair: np.broadcast_to(value, shape)[index] for pair, value in field.diffusion.items()
        }
        self.axes = [
            _Lines(rule, axis, field.velocity[axis][index], self.diffusion.get((axis, axis)))
            for axis, rule in enumerate(rules)
        ]

    def __call__(self, density: Array, dt: float) -> tuple[Array, Array]:
        """The next density, and its sum (d, 2) that left through each end."""
        rates: list[Any] = [0.0, *(lines.rate(density) for lines in self.axes[1:])]
        change = self.growth * density + sum(rates) + sum(gain(density) for gain in self.jumps)
        for (a, b), value in self.diffusion.items():
            if a != b:
                change += on_axis(self.slopes[a][1], on_axis(self.slopes[b][0], value * density, b), a)
        density, drained = density + dt * change, []
        for lines, rate in zip(self.axes, rates, strict=True):
            density, sums = lines.solved(density - dt * rate, dt)
            drained.append(sums)
        return density, np.array(drained)
