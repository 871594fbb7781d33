"""The samples of a signal or an image, and the windows and tiles into which they are cut."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.operators.blur import mean_steps

# In widths, for a signal and for an image: a tile's core, and the margin that its window adds on each side.
CORE, MARGIN = (120.0, 30.0), (15.0, 4.5)
WHOLE = 1.8  # Data up to this many cores long are fitted in one piece.

Window = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Readings:
    """`y` and its `sigma` at the rising coordinates `axes`. An image's rows run along the first axis.

    A pixel that is left out has an infinite sigma.
    """

    axes: tuple[Array, ...]
    y: Array
    sigma: Array

    @property
    def dim(self) -> int:
        return len(self.axes)

    @cached_property
    def ends(self) -> Array:
        return np.array([axis[[0, -1]] for axis in self.axes])

    @cached_property
    def lengths(self) -> Array:
        return np.ptp(self.ends, axis=1)

    @property
    def steps(self) -> Array:
        return mean_steps(self.axes)

    @cached_property
    def spacing(self) -> float:
        """The usual gap between neighbouring samples."""
        gaps = np.diff(self.axes[0])
        return float(np.median(gaps[gaps > 0]))

    @cached_property
    def bases(self) -> dict[int, Array]:
        """The functions of each background that has been tried."""
        return {}

    def window(self, bounds: Array) -> Window:
        """The index of the samples within `bounds` (d, 2), which include their low ends."""
        return tuple(
            slice(*np.searchsorted(axis, pair)) for axis, pair in zip(self.axes, bounds, strict=True)
        )[::-1]

    def __getitem__(self, window: Window) -> "Readings":
        axes = tuple(axis[part] for axis, part in zip(self.axes, window[::-1], strict=True))
        return replace(self, axes=axes, y=self.y[window], sigma=self.sigma[window])

    def binned(self, factor: int) -> "Readings":
        """The means over blocks of `factor` samples on each axis, without what is left over at the ends."""
        if factor == 1:
            return self

        def means(values: Array) -> Array:
            whole = values[tuple(slice(size - size % factor) for size in values.shape)]
            blocks = whole.reshape([length for size in whole.shape for length in (size // factor, factor)])
            return blocks.mean(axis=tuple(range(1, blocks.ndim, 2)))

        sigma = np.sqrt(means(self.sigma**2) / factor**self.dim)
        return Readings(tuple(map(means, self.axes)), means(self.y), sigma)

    def is_small(self, width: float) -> bool:
        return bool((self.lengths <= WHOLE * CORE[self.dim - 1] * width).all())

    def around(self, place: Array, width: float) -> "Readings":
        """A window about `place`, moved inwards at an edge."""
        half = (CORE[self.dim - 1] / 2 + MARGIN[self.dim - 1]) * width
        low, high = self.ends.T
        centre = np.maximum(np.minimum(place, high - half), low + half)
        return self[self.window(np.c_[centre - half, centre + half + self.steps])]

    def tiles(self, width: float) -> list["Tile"]:
        """Those with samples in their core. The outermost cores have no outer bound."""
        counts = np.maximum(np.rint(self.lengths / (CORE[self.dim - 1] * width)), 1).astype(int)
        cuts = [
            np.r_[-np.inf, np.linspace(low, high, count + 1)[1:-1], np.inf]
            for (low, high), count in zip(self.ends, counts, strict=True)
        ]
        tiles = (
            Tile(np.array(core), np.full(self.dim, MARGIN[self.dim - 1] * width))
            for core in product(*map(pairwise, cuts))
        )
        return [tile for tile in tiles if self.y[self.window(tile.core)].size]


@dataclass(frozen=True, eq=False)
class Tile:
    """A tile answers for the peaks in its `core` (d, 2), and sees the samples up to `margin` beyond it."""

    core: Array
    margin: Array

    def bounds(self, share: float = 1.0) -> Array:
        """The core with this share of its margin."""
        return self.core + share * np.outer(self.margin, [-1, 1])
