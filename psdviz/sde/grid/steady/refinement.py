"""Refine meshes for a stationary density until two in a row agree: for jumps, and for two dimensions."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.tails import pull_exponent
from psdviz.sde.errors import InputError
from psdviz.sde.grid.adaptation import ErrorIndicators
from psdviz.sde.grid.densities import cdf_distance_on, cell_volume, normalised, spacing
from psdviz.sde.grid.mesh import Mesh, transfer
from psdviz.sde.grid.steady.attractors import Attractors, attractors
from psdviz.sde.grid.steady.balance import from_operator, from_potential
from psdviz.sde.grid.steady.density import Steady, no_stationary_law
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.tails import TailEmphasis

# The dense matrix then takes 0.4 GB.
MAX_CELLS = 7000
MAX_MESHES = 40
# Factorisations, counted as that many of the largest.
MAX_WORK = 2.5
# With this much mass at the edge of a flat grid, the law is far wider: the grid then grows by this factor.
OVERFLOWING, WIDENING, MAX_WIDENINGS = 0.01, 4.0, 14
# The first mesh's accuracy over `tol`, and the factor to each further one.
FIRST_SHARE, TIGHTENING = 0.4, 5.0
# With no second mesh to compare with, the error is taken as this multiple of roughness and edge mass.
ERROR_PER_FLAW = 5.0
# Under Brownian noise the first mesh's edges hold this many times less than its accuracy, for the tails'
# sake.
TAIL_EMPHASIS = 30
# Beyond this holding time, in relaxation times, a grid's own error may be what lets mass out of a well.
# The time is then believed only if two meshes agree on it to within the factor.
LONG_HOLD, SAME_HOLD = 300, 1.1
# No mesh within the budget gets this one right.
ENDLESS_HOLD = 1e7
# With this much negative mass, a mesh is too coarse for its edges to mean anything.
RINGING = 0.05
BARRIER_REMEDY = (
    "The law passes between its wells too rarely for a grid to find their weights. Use more noise, or solve "
    "to a finite time."
)


def refined(stepper: Stepper, mesh: Mesh, tol: float, report: Report) -> Steady:
    """`mesh` suits the start, and has closed ends."""
    sde, tail_index = stepper.sde, _tail_index(stepper.sde)
    if sde.dim == 1 and not tail_index > 0:
        raise no_stationary_law("far out, the drift does not pull back against the jumps")
    found, emphasis = attractors(sde, mesh), TAIL_EMPHASIS if tail_index == np.inf else 1.0
    mesh, work, accuracy, widenings, last_hold = found.mesh(mesh), 0.0, FIRST_SHARE * tol, 0, 0.0
    previous: Steady | None = None
    for attempt in range(MAX_MESHES):
        report(1 - 0.85**attempt, "Solving for the stationary density")
        if not (solved := from_potential(sde, mesh)):
            mesh = _affordable(mesh)
            solved, work = (
                from_operator(stepper, mesh, found.cloud),
                work + (math.prod(mesh.shape) / MAX_CELLS) ** 3,
            )
        judge = partial(
            ErrorIndicators,
            stepper,
            _with_every_well(solved.density, mesh, found),
            mesh,
            edge_weights=np.full((sde.dim, 2), emphasis),
            emphasis=TailEmphasis(),
        )
        indicators, spent = judge(accuracy), work > MAX_WORK
        rough, edge = indicators.errors.max(), indicators.edge_mass.max(axis=1)
        if previous and rough + edge.max() > 30 * previous.error:
            # Far enough out in a very heavy tail, rounding wins.
            return previous
        if (
            solved.density.clip(max=0).sum() * cell_volume(mesh.grids) < -RINGING
            and not spent
            and math.prod(mesh.shape) < 0.9 * MAX_CELLS
        ):
            mesh = mesh.resized([int(1.5 * size) for size in mesh.shape])
            continue
        overflowing = (edge > max(OVERFLOWING, rough)) & [not space.is_bounded for space in mesh.frame.spaces]
        if overflowing.any() and not mesh.frame.stretched:
            log_scale = mesh.frame.log_scale + np.log(WIDENING) * overflowing[:, None]
            mesh, widenings = Mesh(replace(mesh.frame, log_scale=log_scale), mesh.grids), widenings + 1
            if widenings > MAX_WIDENINGS:
                break
            continue
        if spent and edge.max() > max(OVERFLOWING / 10, rough):
            break
        if spent or not (indicators.too_coarse.any() or indicators.too_narrow.any()):
            error, remedy, hold = ERROR_PER_FLAW * (rough + edge.max()), "", solved.holding_time
            if previous:
                before = transfer(previous.density[None], previous.mesh, mesh, np.zeros(1), stepper.stencil)
                error = cdf_distance_on(solved.density - before, mesh.grids) / 2 + rough + edge.max()
            if (
                hold > LONG_HOLD
                and sde.noise_terms.is_local
                and not 1 / SAME_HOLD < last_hold / hold < SAME_HOLD
            ):
                error, remedy = 1.0, BARRIER_REMEDY
            steady = Steady(
                mesh, solved.density, min(error, 1.0), tail_index, max(edge.max(), 1e-12), previous, remedy
            )
            if spent or (previous and error < tol / 2) or (remedy and hold > ENDLESS_HOLD):
                return steady
            previous, last_hold, accuracy = steady, hold, accuracy / TIGHTENING
            indicators = judge(accuracy)
        mesh = _next_mesh(mesh, indicators, found.cloud)
    if previous:
        return previous
    raise InputError(
        "No stationary law was found: it keeps spreading, collapses onto a point or a curve, or is too "
        "thin for the grid. Use solve for the law at a given time.",
        "drift",
    )


def _with_every_well(density: Array, mesh: Mesh, found: Attractors) -> Array:
    """What the next mesh must hold, shape (1, n₁, …). A well that seems empty may only be unresolved."""
    if mesh.frame.stretched:
        return density[None]
    volume = cell_volume(mesh.grids)
    for well in found.wells:
        own = mesh.density_of(well, 0.0)
        if (own * density).sum() < 1e-3 * np.square(own).sum() and own.max() > 0:
            density = density + 0.1 * own / (own.sum() * volume)
    return normalised(density[None], mesh.grids)


def _next_mesh(mesh: Mesh, indicators: ErrorIndicators, cloud: Array) -> Mesh:
    """As the indicators advise, but still over every attractor, and with no more cells than it needs."""
    proposed, grids = indicators.next_mesh(mesh.frame, retry=bool(indicators.too_narrow.any())), []
    for axis, grid in enumerate(proposed.grids):
        if mesh.wraps[axis]:
            grids.append(grid)
            continue
        u, step = proposed.frame.to_model(axis, cloud[:, axis])[0], spacing(grid)
        low, high = min(grid[0], u.min() - 2 * step), max(grid[-1], u.max() + 2 * step)
        cells = min(round((high - low) / step) + 1, indicators.stepper.max_cells)
        if indicators.roughness[axis] < indicators.accuracy / 20 and not mesh.frame.stretched:
            cells = min(cells, int(1.15 * mesh.shape[axis]))
        grids.append(np.linspace(low, high, cells))
    return Mesh(proposed.frame, tuple(grids))


def _tail_index(sde: SDE) -> float:
    """Jumps fill the tail as r^−α, and a pull like r^γ empties it at the rate r^(γ−1)."""
    if sde.noise_terms.tail_index == np.inf:
        return np.inf
    pull = pull_exponent(sde, 1.0)
    # In the plane, an oscillator is pulled back only on average over its turns.
    return sde.noise_terms.tail_index - 1 + (1.0 if sde.dim > 1 and pull == -np.inf else pull)


def _affordable(mesh: Mesh) -> Mesh:
    sizes = np.array([len(grid) for grid in mesh.grids])
    return mesh.resized((sizes * min(1.0, MAX_CELLS / sizes.prod()) ** (1 / len(sizes))).astype(int))
