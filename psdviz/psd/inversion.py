"""The inverse CDF of a one-dimensional model, and the fast sampler that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import REACH, Expansion

# Nodes per kernel standard deviation, at which cubic interpolation errs by about 1e-9 in probability.
NODES_PER_STD = 24
# Cells of equal probability: finding a draw's cell is then one multiplication.
CELLS = 2**13
# A cell whose parabola errs by more than this in probability is inverted the slow way.
CELL_TOLERANCE = 1e-9
BATCH = 2**14


@dataclass(frozen=True)
class Inverse:
    """A monotone cubic through (CDF, u), followed by the increasing map `to_state`."""

    nodes: Array
    cdf: Array
    pdf: Array
    to_state: Callable[[Array], Array] = np.asarray

    @classmethod
    def of_density(cls, density: Callable[[Array], Array], expansion: Expansion) -> "Inverse":
        midpoints, std = expansion.midpoints[0], expansion.std[0]
        # Only stretches near a term get nodes, so far-apart centres cost nothing.
        blocks = np.unique(np.floor((midpoints - midpoints[0]) / std))
        blocks = np.unique(np.add.outer(blocks, np.arange(-REACH, REACH + 1)))
        nodes = midpoints[0] + std * np.add.outer(blocks, np.arange(NODES_PER_STD) / NODES_PER_STD).ravel()
        step = std / NODES_PER_STD
        pdf, between = density(nodes), density(nodes[:-1] + step / 2)
        cdf = np.concatenate([[0], np.cumsum(pdf[:-1] + 4 * between + pdf[1:]) * step / 6])
        return cls(nodes, cdf / cdf[-1], pdf / cdf[-1])

    def __call__(self, q: Array) -> Array:
        right = np.clip(np.searchsorted(self.cdf, q), 1, len(self.cdf) - 1)
        left = right - 1
        mass = np.maximum(self.cdf[right] - self.cdf[left], 1e-300)
        width, t = self.nodes[right] - self.nodes[left], np.clip((q - self.cdf[left]) / mass, 0, 1)
        # Slopes of at most 3 keep the cubic monotone.
        first, last = (mass / np.maximum(self.pdf[end] * width, mass / 3) for end in (left, right))
        bend = (1 - t) * (first - 1) - t * (last - 1)
        return self.to_state(self.nodes[left] + width * t * (1 + (1 - t) * bend))

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        if size < 4 * CELLS:
            return self(rng.random(size))
        start, slope, curve = self._parabolas
        draws, places, levels = np.empty(size), [], []
        for offset in range(0, size, BATCH):
            out = draws[offset : offset + BATCH]
            position = rng.random(len(out))
            position *= CELLS
            cell = position.astype(np.intp)
            position -= cell
            curve.take(cell, out=out, mode="wrap")
            out *= position
            out += slope.take(cell, mode="wrap")
            out *= position
            out += start.take(cell, mode="wrap")
            slow = np.flatnonzero(np.isnan(out))
            places.append(offset + slow)
            levels.append((cell[slow] + position[slow]) / CELLS)
        draws[np.concatenate(places)] = self(np.concatenate(levels))
        return draws

    @cached_property
    def _parabolas(self) -> tuple[Array, Array, Array]:
        """Each cell's quantile function as start + slope·t + curve·t², with NaN where that is not exact."""
        values = self(np.linspace(0, 1, 4 * CELLS + 1))
        start, middle, end = values[:-1:4], values[2::4], values[4::4]
        curve = 2 * ((start - middle) + (end - middle))
        slope = end - start - curve
        misses = [np.abs(start + k / 4 * (slope + k / 4 * curve) - values[k::4]) for k in (1, 3)]
        exact = np.maximum(*misses) <= CELL_TOLERANCE * CELLS * (end - start)
        return np.where(exact, start, np.nan), slope, curve
