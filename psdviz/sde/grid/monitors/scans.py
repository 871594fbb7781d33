"""Look between a step's nodes and between a grid's cells for what the solver would step over.

The pilot and its twin sample the equation at much the same places, so their agreement says nothing of this.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule, lattice_points
from psdviz.sde import budget
from psdviz.sde.budget import CALLABLE_PER_CELL, CALLABLE_TIMES
from psdviz.sde.equation.detail import detail, has_detail
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.evolution import TIME_SLACK, Monitor, Trial
from psdviz.sde.grid.steppers.base import NODES, blend, node_times
from psdviz.sde.meshes.densities import marginals, spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import Coefficients, cell_sign, coefficients

# A formula's search for detail in time starts from this many boxes to a step.
TIME_BOXES = 12
# The places that are watched through time, about, and the lines on each other axis that are watched in space.
PROBES, LINES = 48, 5
# The width, in cells, of the window under which a feature is summed, and how many widths it reaches.
WINDOW, WINDOW_REACH = 1.3, 6
FEATURE_REMEDY = "The drift has a feature near {} = {:.4g} that is too narrow for the grid. Widen it."


class Pulses(Monitor):
    def longest_span(self, mesh: Mesh) -> float:
        run = self.evolution
        run.spend(budget.DRIFT_SCAN.overhead)
        scan = scan_time(self.sde, mesh, run.density, self.problem.t_end)
        if scan.jump:
            run.stop = scan.jump
            return min(scan.jump - run.t, np.nextafter(mesh.frame.span, 0))
        return mesh.frame.span / 2 if scan.missed > TIME_SLACK * run.accuracy else np.inf


class NarrowFeatures(Monitor):
    def inspect(self, trial: Trial) -> None:
        run = self.evolution
        for axis in range(self.sde.dim):
            scan = scan_space(self.sde, trial.mesh, trial.step.values, axis)
            if scan.missed > run.accuracy and not trial.indicators.refine_for(axis, scan.cell, scan.width):
                run.history.leave_unresolved(scan.missed, FEATURE_REMEDY.format(AXES[axis], scan.place))


@dataclass(frozen=True)
class TimeScan:
    """For a step: when the equation first jumps, if at all, and the CDF error from what its nodes miss."""

    jump: float | None
    missed: float


@dataclass(frozen=True)
class SpaceScan:
    """For an axis: the CDF error from features that lie between its cells, and where the worst one is."""

    missed: float = 0.0
    place: float = np.nan
    # Its cell, and the share of it that it covers.
    cell: int = 0
    width: float = 1.0


def scan_time(sde: SDE, mesh: Mesh, density: Array, t_end: float) -> TimeScan:
    frame, dim = mesh.frame, sde.dim
    start = frame.start
    picks = [
        np.unique(np.linspace(0, n - 1, round(PROBES ** (1 / dim)) + 2).astype(int)[1:-1]) for n in mesh.shape
    ]
    u = lattice_points([grid[pick] for grid, pick in zip(mesh.grids, picks, strict=True)]).T
    # The frame stands still here, since its own motion is smooth and needs no watching.
    still = frame.frozen(start)
    places = {AXES[axis]: still.to_state(axis, u[axis], start)[:, None] for axis in range(dim)}
    boxes = TIME_BOXES if sde.is_readable else max(TIME_BOXES, int(CALLABLE_TIMES * frame.span / t_end) // 3)
    times = node_times(frame)
    found = detail(sde.all_formulas, "t", np.linspace(times[0], times[-1], boxes + 1), places)
    # A jump that moves through space reaches each place at its own time, and is no time to stop at.
    if jumps := [formula for formula in sde.all_formulas if formula.discontinuous and len(found.jumps)]:
        everywhere = detail(jumps, "t", times[[0, -1]], dict.fromkeys(places, np.nan)).jumps
        if len(everywhere):
            return TimeScan(float(everywhere[0]), 0.0)
    fine, weights = (one.ravel() for one in gauss_rule(found.edges))
    field = coefficients(sde, still, list(u), np.concatenate([times, fine])[:, None])
    interpolation, missed = blend((fine - start) / frame.span), 0.0
    at_probes = np.abs(density[np.ix_(*picks)].ravel()) / density.max()
    for values in _parts(field):
        error = weights[:, None] * (values[len(NODES) :] - interpolation @ values[: len(NODES)])
        shift = (
            np.abs(np.cumsum(error, axis=0)[2::3]).max(axis=0)
            - 1e-13 * np.abs(values).max(axis=0) * frame.span
        )
        missed = max(missed, float((shift * at_probes).max()))
    return TimeScan(None, missed if found.complete else np.inf)


def scan_space(sde: SDE, mesh: Mesh, values: Array, axis: int) -> SpaceScan:
    """`values` is the density at the step's nodes."""
    if sde.is_readable and not has_detail(sde.all_formulas, AXES[axis]):
        return SpaceScan()
    frame, grid, step = mesh.frame, mesh.grids[axis], spacing(mesh.grids[axis])
    masses = [np.abs(mass).max(axis=0) for mass in marginals(values, mesh.grids)]
    t, levels = frame.start + frame.span / 2, (np.arange(LINES) + 0.5) / LINES
    across = [
        np.zeros(1) if other == axis else np.interp(levels, np.cumsum(mass) / mass.sum(), mesh.grids[other])
        for other, mass in enumerate(masses)
    ]
    lines = list(lattice_points(across).T[..., None])
    if sde.is_readable:
        others = {AXES[a]: frame.to_state(a, lines[a], t) for a in range(sde.dim) if a != axis} | {"t": t}
        x = frame.to_state(axis, grid, t)
        found = detail(sde.all_formulas, AXES[axis], x, others)
        edges, jumps = (frame.to_model(axis, one, t)[0] for one in (found.edges, found.jumps))
        if len(edges) == len(grid) or not np.isfinite(edges).all():
            return SpaceScan()
    else:
        edges = np.linspace(grid[0], grid[-1], CALLABLE_PER_CELL // 3 * (len(grid) - 1) + 1)
        jumps = np.empty(0)
    fine, weights = (one.ravel() for one in gauss_rule(edges))

    def along(u: Array, sign: Callable[[Array], Array] = np.sign) -> Coefficients:
        return coefficients(sde, frame, [u[None] if a == axis else lines[a] for a in range(sde.dim)], t, sign)

    seen, true = along(grid, sign=cell_sign), along(fine)
    # Under a smooth window the cells sum any resolved drift exactly, so what differs lies between them.
    error = _windowed(true.velocity[axis] * weights, fine, grid) - _windowed(
        seen.velocity[axis] * step, grid, grid
    )
    resistance = (
        np.abs(seen.diffusion.get((axis, axis), 0.0))
        + np.abs(seen.velocity[axis]) * step
        + step / frame.span * step
    )
    # Its size against the diffusion is the step that it puts in the density's logarithm.
    harm = np.minimum(np.abs(error) / resistance, 1).mean(axis=0) * masses[axis] / step
    reach = int(WINDOW * WINDOW_REACH) + 1
    harm[:reach] = harm[-reach:] = 0
    cell = int(harm.argmax())
    nearby = np.flatnonzero(np.abs(edges[1:] - grid[cell]) < 3 * step)
    boxes, jumps = np.diff(edges)[nearby], jumps[np.abs(jumps - grid[cell]) < reach * step]
    # A jump has no width, and any finer grid holds it better. Two jumps make a feature of their distance.
    gaps = np.diff(jumps)[np.diff(jumps) > 1e-9 * step]
    width = gaps.min(initial=step) if len(jumps) else 4 * np.median(boxes)
    place = edges[nearby[boxes.argmin()]] if sde.is_readable else grid[cell]
    return SpaceScan(
        float(harm[cell]), float(frame.to_state(axis, place, t)), cell, float(min(width / step, 1.0))
    )


def _parts(field: Coefficients) -> list[Array]:
    return [*field.velocity, *(value + 0 * field.velocity[0] for value in field.diffusion.values())]


def _windowed(terms: Array, points: Array, grid: Array) -> Array:
    """The sums of `terms` (lines, points) under a Gaussian window at each cell."""
    position, reach = (points - grid[0]) / spacing(grid), int(WINDOW * WINDOW_REACH)
    cells = np.round(position).astype(int)[:, None] + np.arange(-reach, reach + 1)
    window = np.exp(-np.square((cells - position[:, None]) / WINDOW) / 2)
    cells = cells.clip(0, len(grid) - 1).ravel()
    return np.array([np.bincount(cells, (line[:, None] * window).ravel(), len(grid)) for line in terms])
