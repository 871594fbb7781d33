"""Draws from the square of a tensor train, one axis after another.

Given the earlier axes, a draw is a vector v, and its next axis has the density ‖v G(u)‖². So the mass of an
interval is a quadratic form in v. Draws go down a binary tree of intervals together, and each node costs one
matrix product for all that reach it.
"""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array

BATCH = 2**16
# The intervals to a kernel's width. Within each, G is a parabola to about 1e-5.
CELLS_PER_WIDTH = 2.0
NEWTON_STEPS = 3


@dataclass(frozen=True)
class Conditional:
    """One axis. `values` (2 · cells + 1, r, r′) is G at the `edges` and halfway between them."""

    edges: Array
    values: Array
    # The forms (cells + 1, r, r) of the mass below each edge.
    below: Array

    @classmethod
    def of(cls, points: Array, values: Array) -> "Conditional":
        forms = values @ values.transpose(0, 2, 1)
        cells = forms[:-1:2] + 4 * forms[1::2] + forms[2::2]
        return cls(points[::2], values.astype(np.float32), np.cumsum([0 * cells[0], *cells], axis=0))

    def draw(self, vectors: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """A new order of the draws; and in that order, their coordinates and their next vectors (r′, n)."""
        size, last = vectors.shape[1], len(self.edges) - 1
        left = rng.random(size) * self._mass(vectors, 0, last)
        nodes, leaves = [(0, last, np.arange(size), vectors, left)], []
        while nodes:
            low, high, order, vectors, left = nodes.pop()
            if high - low == 1:
                cell = np.full(len(order), low)
                leaves.append((order, cell, self.values[2 * low : 2 * low + 3].mT @ vectors))
                continue
            middle = (low + high) // 2
            beyond = left - self._mass(vectors, low, middle)
            for ends, chosen, rest in (
                ((low, middle), beyond < 0, left),
                ((middle, high), beyond >= 0, beyond),
            ):
                if len(some := np.flatnonzero(chosen)):
                    nodes.append((*ends, order.take(some), vectors.take(some, axis=1), rest.take(some)))
        orders, cells, triples = zip(*leaves, strict=True)
        shares, vectors = _within_cells(np.concatenate(triples, axis=2), rng)
        step = self.edges[1] - self.edges[0]
        return np.concatenate(orders), self.edges[np.concatenate(cells)] + step * shares, vectors

    def _mass(self, vectors: Array, low: int, high: int) -> Array:
        form = (self.below[high] - self.below[low]).astype(np.float32)
        return np.asarray(np.einsum("ji,ji->i", form @ vectors, vectors))


def draw(conditionals: list[Conditional], size: int, rng: np.random.Generator) -> Array:
    """The cores after each one must have orthonormal rows."""
    draws = np.empty((size, len(conditionals)))
    for start in range(0, size, BATCH):
        rows = np.arange(start, min(start + BATCH, size))
        vectors: Array = np.ones((1, len(rows)), np.float32)
        for axis, conditional in enumerate(conditionals):
            order, coordinates, vectors = conditional.draw(vectors, rng)
            rows = rows.take(order)
            draws[rows, axis] = coordinates
    return draws


def _within_cells(triples: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """From v G at a cell's ends and middle (3, r′, n): a share of the way across it, and v G there."""
    first, middle, last = np.einsum("kji,kji->ki", triples, triples).astype(float) + 1e-30
    slope, curve = 4 * middle - 3 * first - last, 2 * (first + last) - 4 * middle
    share = rng.random(len(first))
    wanted = share * (first + slope / 2 + curve / 3)
    for _ in range(NEWTON_STEPS):
        excess = share * (first + share * (slope / 2 + share * curve / 3)) - wanted
        density = np.maximum(first + share * (slope + share * curve), 0.1 * middle)
        share = np.clip(share - excess / density, 0, 1)
    weights = np.array([(1 - share) * (1 - 2 * share), 4 * share * (1 - share), share * (2 * share - 1)])
    weights /= np.sqrt(density + first + last)
    return share, np.einsum("ki,kji->ji", weights.astype(np.float32), triples)
