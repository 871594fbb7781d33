"""The bisection sampler of Marteau-Ferey, Bach and Rudi (2022).

Halve every occupied box, split its count binomially by mass, and repeat until the boxes are small.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import Expansion, along

# Beyond this, a box's mass is lost in the rounding of the erf values at its ends.
MAX_HALVINGS = 40
# A box side, in kernel standard deviations. Uniform draws inside bias a CDF by at most side²/33.
DEFAULT_SIDE = 1 / 12
# The largest table of all boxes of a level; past it, only the occupied ones are weighed.
MAX_TABLE = 2**23
BATCH = 2**20


@dataclass(frozen=True)
class Level:
    """Occupied cells of an even grid: their index on each axis, their count and their mass."""

    corner: Array
    side: Array
    cells: list[Array]
    counts: Array
    masses: Array

    def boxes(self) -> Array:
        low = self.corner + np.column_stack(self.cells) * self.side
        return np.stack([low, low + self.side], axis=-1)


def halvings(density: Expansion, box: Array, size: int, precision: float | None) -> list[int]:
    """The axis to halve at each level."""
    if precision is None:
        # The bias stays a fixed share of the sample's noise, which falls as 1/√size.
        side = density.std * DEFAULT_SIDE * min(1.0, (1e6 / max(size, 1)) ** 0.25)
    else:
        side = np.full(density.dim, precision / np.sqrt(density.dim))
    needed = np.clip(np.ceil(np.log2((box[:, 1] - box[:, 0]) / side)), 0, MAX_HALVINGS).astype(int)
    return [axis for level in range(needed.max()) for axis in range(density.dim) if level < needed[axis]]


def descend(
    density: Expansion, box: Array, size: int, axes: Sequence[int], rng: np.random.Generator
) -> Iterator[Level]:
    corner, shape = box[:, 0], [1] * density.dim
    whole = [np.zeros(1, dtype=np.int64)] * density.dim
    level = Level(corner, box[:, 1] - corner, whole, np.array([size]), density.box_masses(*box.T[:, None]))
    yield level
    for axis in axes:
        side, cells = level.side.copy(), list(level.cells)
        side[axis] /= 2
        shape[axis] *= 2
        cells[axis] = 2 * cells[axis]
        left = np.clip(_masses(density, corner, side, shape, cells), 0, level.masses)
        share = np.divide(left, level.masses, out=np.full(len(left), 0.5), where=level.masses > 0)
        to_left = rng.binomial(level.counts, share)
        counts = np.column_stack([to_left, level.counts - to_left]).ravel()
        occupied = np.flatnonzero(counts)
        cells = [index[occupied >> 1] for index in cells]
        cells[axis] += occupied & 1
        masses = np.column_stack([left, level.masses - left]).ravel()[occupied]
        level = Level(corner, side, cells, counts[occupied], masses)
        yield level


def draw(density: Expansion, size: int, precision: float | None, rng: np.random.Generator) -> Array:
    """`size` i.i.d. points, shape (size, d)."""
    box = density.support()
    axes = halvings(density, box, size, precision) if size else []
    (last,) = deque(descend(density, box, size, axes, rng), maxlen=1)
    points, left, done = np.empty((size, density.dim)), last.counts, 0
    # Dealing the draws out to batches at random, and shuffling each, is a shuffle that stays in the cache.
    for batches in range(-(-size // BATCH), 0, -1):
        counts = rng.binomial(left, 1 / batches) if batches > 1 else left
        owner = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        rng.shuffle(owner)
        for axis, column in enumerate(rng.random(out=points[done : done + len(owner)]).T):
            column += last.cells[axis][owner]
            column *= last.side[axis]
            column += last.corner[axis]
        left, done = left - counts, done + len(owner)
    return points


def _masses(density: Expansion, corner: Array, side: Array, shape: list[int], cells: list[Array]) -> Array:
    count = len(cells[0])

    def rows(axis: int, index: Array) -> Array:
        low = corner[axis] + index * side[axis]
        return density.interval_rows(axis, low, low + side[axis])

    if not density.is_lattice or max(shape) > min(count, 2**14):
        return density.contract(lambda axis, part: rows(axis, cells[axis][part]), count)
    tables = [rows(axis, np.arange(length)) for axis, length in enumerate(shape)]
    if np.prod(shape, dtype=float) <= min(MAX_TABLE, 64 * count):
        return along(tables, density.weights)[tuple(cells)]
    return density.contract(lambda axis, part: tables[axis][cells[axis][part]], count)
