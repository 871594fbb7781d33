"""Find where a stationary law lives, with walkers that redraw one axis at a time on a grid.

They start hot, so that they cross barriers, and are then cooled. They only place the cells and seed the
train: their shares of the wells do not matter.
"""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.steady.density import no_stationary_law
from psdviz.sde.trains.potential import Potential

WALKERS, CELLS = 200, 96
# The inverse temperatures of the sweeps, which each round makes on narrower boxes.
COOLING = (0.03, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 1.0)
MOST_ROUNDS = 12
# The fall in the log density beyond which nothing counts.
DEPTH = 16.0
# Rays reach from this many of the start's widths to the inverse.
NEAREST = 1e-9
RAY_POINTS, RANDOM_RAYS = 700, 20
# A factor is read at so many points, out to the sinh of this many widths. It is a bump if it has fallen to
# this share by then.
BUMP_POINTS, BUMP_REACH, BUMP_END = 4001, 12.0, 1e-3
MOST_WELLS = 40


@dataclass(frozen=True)
class Survey:
    boxes: Array
    # On each axis, the least width of the law when the others are held.
    widths: Array
    walkers: Array
    # The distinct peaks that the walkers climb to, and the log of the volume that each would fill.
    peaks: Array
    log_volumes: Array


def survey(potential: Potential, scales: Array) -> Survey:
    rng, boxes, wells = (
        np.random.default_rng(0),
        _along_rays(potential, scales),
        _narrow_wells(potential, scales),
    )
    reach = np.vstack([boxes.T, potential.origin + 1.3 * (wells - potential.origin)])
    boxes = np.column_stack([reach.min(axis=0), reach.max(axis=0)])
    x = rng.uniform(boxes[:, 0], boxes[:, 1], (WALKERS, len(boxes)))
    potential.require_gradient(x, np.ptp(boxes, axis=1) / 10)
    for _ in range(MOST_ROUNDS):
        walk = _Walk(potential, boxes, x)
        for index, coldness in enumerate(COOLING):
            if index == COOLING.index(1.0):
                walk.cells[: len(wells)] = walk.nearest_cells(wells)
            masses = walk.sweep(coldness, rng)
        x, old = walk.x, boxes
        boxes = np.array([_reach(*pair) for pair in zip(walk.grids, masses, strict=True)])
        spans = np.ptp(boxes, axis=1)
        if (spans > 0.6 * np.ptp(old, axis=1)).all() and (boxes.clip(*old.T[..., None]) == boxes).all():
            break
        boxes += 0.1 * np.outer(spans, [-1, 1])
    for _ in range(6):
        masses = walk.sweep(1.0, None)
    _, distinct = np.unique(walk.cells, axis=0, return_index=True)
    # A Gaussian's peak holds 1/√(2π) of a width.
    volumes = np.array(
        [(grid[1] - grid[0]) / one.max(axis=1) for grid, one in zip(walk.grids, masses, strict=True)]
    )
    widths = volumes.min(axis=1) / np.sqrt(2 * np.pi)
    return Survey(boxes, widths, x, walk.x[distinct], np.log(volumes).sum(axis=0)[distinct])


class _Walk:
    def __init__(self, potential: Potential, boxes: Array, x: Array) -> None:
        self.grids, self.coefficients = np.linspace(boxes[:, 0], boxes[:, 1], CELLS).T, potential.coefficients
        self.tables = [potential.table(axis, grid) for axis, grid in enumerate(self.grids)]
        self.cells = self.nearest_cells(x)

    def nearest_cells(self, x: Array) -> Array:
        shares = (x - self.grids[:, 0]) / np.ptp(self.grids, axis=1)
        return np.rint(shares * (CELLS - 1)).clip(0, CELLS - 1).astype(int)

    @property
    def x(self) -> Array:
        return np.take_along_axis(self.grids.T, self.cells, axis=0)

    def sweep(self, coldness: float, rng: np.random.Generator | None) -> list[Array]:
        """Each walker's law (walkers, cells) on each axis. Without `rng`, they move to its peak."""
        afters = [np.ones((len(self.cells), 1))]
        for table, cells in zip(self.tables[:0:-1], self.cells.T[:0:-1], strict=True):
            afters.append(afters[-1] * table[cells])
        before, laws = self.coefficients, []
        for table, cells, after in zip(self.tables, self.cells.T, afters[::-1], strict=True):
            logs = coldness * (before * after) @ table.T
            masses = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
            laws.append(masses / masses.sum(axis=1, keepdims=True))
            chosen = laws[-1].cumsum(axis=1) >= rng.random((len(masses), 1)) if rng else masses
            cells[:] = chosen.argmax(axis=1)
            before = before * table[cells]
        return laws


def _reach(grid: Array, masses: Array) -> Array:
    """Where any walker's law has mass. If that is at an end, it goes well beyond."""
    held = np.flatnonzero(masses.mean(axis=0) > np.exp(-DEPTH))[[0, -1]]
    at_end = held == [0, len(grid) - 1]
    return np.asarray(
        grid[held] + np.array([-1, 1]) * np.where(at_end, 0.3 * np.ptp(grid), grid[1] - grid[0])
    )


def _narrow_wells(potential: Potential, scales: Array) -> Array:
    """The middles (n, d) of terms that are bumps on several axes. No ray or walker would chance on those."""
    products, middles = potential.products, []
    offsets = np.sinh(np.linspace(-BUMP_REACH, BUMP_REACH, BUMP_POINTS))
    for axis, factors in enumerate(products.factors):
        x = potential.origin[axis] + scales[axis] * offsets
        with np.errstate(all="ignore"):
            masses = np.abs([one([x] * (axis + 1), 0.0) * np.gradient(x) for one in factors])
            is_bump = masses[:, [0, -1]].max(axis=1) < BUMP_END * masses.max(axis=1)
            middles.append(
                np.where(is_bump, masses @ x / masses.sum(axis=1), np.nan)[products.choices[:, axis]]
            )
    found = np.column_stack(middles)
    found = found[np.isfinite(found).sum(axis=1) > 1]
    found = np.where(np.isfinite(found), found, potential.origin)
    if not len(found):
        return found
    found = found[np.unique(np.round(found / scales, 1), axis=0, return_index=True)[1]]
    heights = potential.at(found)
    highest = np.argsort(-heights)[:MOST_WELLS]
    return np.asarray(found[highest[heights[highest] > -2 * DEPTH]])


def _along_rays(potential: Potential, scales: Array) -> Array:
    """Boxes (d, 2) round all that is high on rays from the origin, however far away."""
    dim, radii = len(scales), np.append(0, np.geomspace(NEAREST, 1 / NEAREST, RAY_POINTS))
    ways = np.vstack([np.eye(dim), np.ones(dim), np.random.default_rng(0).normal(size=(RANDOM_RAYS, dim))])
    ways = np.vstack([ways, -ways]) * scales
    x = potential.origin + ways[:, None] * radii[:, None]
    with np.errstate(all="ignore"):
        slopes = (potential.slopes(x.reshape(-1, dim)).reshape(x.shape) * ways[:, None]).sum(axis=2)
        heights = np.nan_to_num(
            np.cumsum((slopes[:, 1:] + slopes[:, :-1]) / 2 * np.diff(radii), axis=1), nan=-np.inf
        )
    # Each ray has its own peak, since an origin far from the law lets most rays pass it by.
    high = heights >= heights.max(axis=1, keepdims=True) - DEPTH
    if high[:, -1].any():
        near = potential.origin + scales * np.random.default_rng(0).normal(size=(WALKERS, dim))
        potential.require_gradient(near, scales)
        raise no_stationary_law("in some direction, nothing pulls its paths back")
    points = np.vstack([x[:, 1:][high], x[:, 2:][high[:, :-1]]])
    return np.column_stack([points.min(axis=0), points.max(axis=0)])
