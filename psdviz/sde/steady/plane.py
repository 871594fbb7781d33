"""The stationary law in the plane: meshes that follow the density, until two in a row agree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.tails import pull_exponent
from psdviz.sde.errors import SOLVE
from psdviz.sde.generator.base import Uncovered
from psdviz.sde.generator.plane import PlaneGenerator, most_cells
from psdviz.sde.grid.adaptation import ErrorIndicators
from psdviz.sde.grid.start import first_mesh
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.tails import TailEmphasis
from psdviz.sde.meshes.densities import cell_volume, normalised, on_its_axis, spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.profile import MeshProfile
from psdviz.sde.refinement import refine_along
from psdviz.sde.results.plain_laws import parts_inside
from psdviz.sde.steady.attractors import Attractors, attractors
from psdviz.sde.steady.density import Steady, no_stationary_law
from psdviz.sde.steady.gradient import from_potential
from psdviz.sde.steady.scaled import own_lengths

# The widest stencil's band then takes 0.4 GB.
MAX_CELLS = 13_000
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
NARROW_WELL_REMEDY = "Part of the law sits in a well that is too narrow for the grid. Widen the well."
BARRIER_REMEDY = (
    "The law passes between its wells too rarely for a grid to find their weights. Use more noise, or solve "
    "to a finite time."
)


@dataclass(frozen=True)
class _Solved:
    profile: MeshProfile
    # Its roughness and its mass at the edges.
    rough: float
    edge: float
    # The longest that mass takes to leave an attractor, in the times that it takes to relax within one.
    holding_time: float
    # The share of the law in wells that are too narrow for it.
    unseen: float


def in_the_plane(sde: SDE, spaces: tuple[Space, ...], tol: float, report: Report) -> Steady:
    stepper, tail_index = stepper_for(sde, spaces), _tail_index(sde)
    mesh = first_mesh(stepper, _first_guess(sde, spaces), spaces, tol / 10, tol / 10)

    def is_unsure(fine: _Solved, coarse: _Solved | None) -> bool:
        agree = coarse and 1 / SAME_HOLD < coarse.holding_time / (fine.holding_time or 1) < SAME_HOLD
        return fine.holding_time > LONG_HOLD and tail_index == np.inf and not agree

    def error(fine: _Solved, coarse: _Solved | None) -> float:
        if is_unsure(fine, coarse):
            return 1.0
        flaws = fine.rough + fine.edge
        return fine.profile.distance(coarse.profile) / 2 + flaws if coarse else ERROR_PER_FLAW * flaws

    best = refine_along(_solutions(stepper, mesh, tol, report), error, tol / 2)
    found, twin = best.run, best.twin
    sde.noise_terms.require_valid(
        found.profile.mesh.points()[(found.profile.values > tol * found.profile.values.max()).ravel()], 0.0
    )
    remedy = NARROW_WELL_REMEDY if found.unseen > tol / 2 else BARRIER_REMEDY * is_unsure(found, twin)
    return Steady(
        found.profile,
        min(error(found, twin) + found.unseen, 1.0),
        tail_index,
        max(found.edge, 1e-12),
        twin.profile if twin else None,
        remedy,
    )


def _solutions(stepper: Stepper, mesh: Mesh, tol: float, report: Report) -> Iterator[_Solved]:
    """On meshes that each hold the density to a finer accuracy. `mesh` suits the start."""
    sde = stepper.sde
    found, emphasis = attractors(sde, mesh), TAIL_EMPHASIS if _tail_index(sde) == np.inf else 1.0
    mesh, work, accuracy, widenings = found.mesh(mesh), 0.0, FIRST_SHARE * tol, 0
    uncured = 0
    most = min(MAX_CELLS, most_cells(sde))
    for attempt in range(MAX_MESHES):
        report(1 - 0.85**attempt, "Solving for the stationary density")
        density, holding_time = from_potential(sde, mesh), 0.0
        if density is None:
            mesh = _affordable(mesh, most)
            density, holding_time = _null_vector(PlaneGenerator(sde, mesh, stepper.stencil), found.cloud)
            work += (math.prod(mesh.shape) / most) ** 2
        held = _with_every_well(density, mesh, found)
        judge = partial(
            ErrorIndicators,
            stepper,
            held,
            mesh,
            edge_weights=np.full((2, 2), emphasis),
            emphasis=TailEmphasis(),
        )
        indicators, spent = judge(accuracy), work > MAX_WORK
        rough, edge = indicators.errors.max(), indicators.edge_mass.max(axis=1)
        rings = density.clip(max=0).sum() * cell_volume(mesh.grids) < -RINGING
        # Ringing that finer cells do not cure comes from a mesh that is too narrow.
        if rings and not spent and math.prod(mesh.shape) < 0.9 * most and (uncured := uncured + 1) % 3:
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
            profile = MeshProfile(mesh, density[None], stepper.stencil)
            yield _Solved(profile, rough, edge.max(), holding_time, found.unseen(sde, mesh, density))
            if spent or holding_time > ENDLESS_HOLD:
                return
            indicators = judge(accuracy := accuracy / TIGHTENING)
        mesh = _next_mesh(mesh, indicators, found.cloud)
    if accuracy == FIRST_SHARE * tol:
        raise Uncovered(
            "No stationary law could be found: it keeps spreading, collapses onto a point or a curve, or is "
            "too thin for the grid.",
            "drift",
            [SOLVE],
        )


def _null_vector(generator: PlaneGenerator, cloud: Array) -> tuple[Array, float]:
    """The density, and its holding time.

    Mass that is taken out at one cell and put back there stays in balance. Rounding enters at that cell, so
    it lies on an attractor, from where nothing takes long to return.
    """
    mesh, near = generator.mesh, _blobs(generator.mesh, cloud)
    source = np.eye(1, near[0].size, near.sum(axis=0).argmax())[0]
    solve = generator.resolvent(source * np.abs(generator.change(source)).max())
    masses = solve(source)
    if not np.isfinite(masses).all():
        raise no_stationary_law("the noise does not reach everywhere, so there are many or none")
    masses = (masses / masses.sum()).reshape(mesh.shape)

    def without_mass(columns: Array) -> Array:
        return columns - np.outer(masses, columns.sum(axis=0))

    # L⁻¹ of a disturbance is all that it leaves behind as it relaxes, so their ratio is a time.
    disturbances = without_mass(np.reshape([np.gradient(masses, axis=0), *near], (len(near) + 1, -1)).T)
    times = np.abs(without_mass(solve(disturbances))).sum(axis=0) / np.abs(disturbances).sum(axis=0)
    return normalised(masses[None], mesh.grids)[0], float(times[1:].max() / times[0])


def _blobs(mesh: Mesh, points: Array) -> Array:
    """For each point, a unit of mass spread over a few cells around it; shape (n, n₁, …, n_d)."""
    squares = 0.0
    for axis, grid in enumerate(mesh.grids):
        u = np.clip(mesh.frame.to_model(axis, points[:, axis])[0], grid[0], grid[-1])
        squares = (
            squares + on_its_axis(np.subtract.outer(u, grid) / spacing(grid), axis, len(mesh.grids)) ** 2
        )
    masses = np.exp(-squares / 6)
    return masses / masses.sum(axis=tuple(range(1, masses.ndim)), keepdims=True)


def _first_guess(sde: SDE, spaces: tuple[Space, ...]) -> Normal:
    """The start says only where to look. The widths are the equation's own."""
    _, start = max(parts_inside(sde), key=lambda pair: pair[0])
    bounds = np.array([space.bounds for space in spaces], float)
    if isinstance(start, Point):
        x = start.x
    else:
        x = np.array(
            [
                law.ppf(law.cdf(ends).mean())
                for law, ends in zip(map(start.marginal, (0, 1)), bounds, strict=True)
            ]
        )
    return Normal(x, own_lengths(sde, x, np.ptp(bounds, axis=1) / 10))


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
    return sde.noise_terms.tail_index - 1 + (1.0 if pull == -np.inf else pull)


def _affordable(mesh: Mesh, most: int) -> Mesh:
    sizes = np.array([len(grid) for grid in mesh.grids])
    return mesh.resized((sizes * min(1.0, most / sizes.prod()) ** (1 / len(sizes))).astype(int))
