"""Transitions over any gaps, as powers of one short step of the generator.

Products of matrices with no negative entries leave an unlikely step its relative precision, which a sum over
modes does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.generator.line import LineGenerator, line_generator
from psdviz.sde.generator.nodes import Lagrange, halved
from psdviz.sde.generator.transition import ACCURATE, SHIFT

# The short steps in the shortest gap.
STEPS = 128
# Up to so many different gaps get a matrix each.
FEW_GAPS = 12
# A row's short step costs as much as so many of the nodes², when they are squared up to the gap.
MARCHING = 60
# Smaller entries are dropped, since their products would be subnormal numbers, which are slow.
NEGLIGIBLE = 1e-150
# An absorbing wall is a node that loses its mass this many times faster than a step passes.
AT_ONCE = 1e30
# The most intervals of the coarsest of three grids.
MOST_INTERVALS = 320


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes in a space's w, and which of the two last ones absorb."""

    space: Space
    nodes: Array
    absorbs: Array

    @property
    def size(self) -> int:
        return len(self.nodes) - self.space.is_periodic

    @cached_property
    def lagrange(self) -> Lagrange:
        return Lagrange(self.nodes)

    def levels(self, rough: bool) -> list["Grid"]:
        """Those whose results `extrapolated` takes."""
        grids = [self]
        for _ in range(0 if rough else 2):
            grids.append(Grid(self.space, halved(grids[-1].nodes), self.absorbs))
        return grids

    def generator(self, sde: SDE, t: float = 0.0) -> LineGenerator:
        return line_generator(sde, self.space, self.nodes, (False, False), t)

    def losses(self, shift: float) -> Array:
        rates = np.zeros(self.size)
        rates[[0, -1]] = AT_ONCE * shift * self.absorbs
        return rates

    def stencil(self, w: Array) -> tuple[Array, Array]:
        """The states and the weights, both (…, 6), that interpolate at these places."""
        cells, weights = self.lagrange.weights(w)
        return (cells % self.size).astype(np.int16), weights

    def nearest(self, w: Array) -> Array:
        return np.searchsorted((self.nodes[1:] + self.nodes[:-1]) / 2, w) % self.size

    def masses(self, w: Array, amounts: Array | float = 1.0) -> Array:
        """Signed masses (k, n) that move as these amounts at the places (k, p) do."""
        cells, weights = self.stencil(w)
        places = cells + self.size * np.arange(len(w))[:, None, None]
        weights = weights * np.expand_dims(amounts, -1)
        return np.bincount(places.ravel(), weights.ravel(), len(w) * self.size).reshape(len(w), self.size)

    def share_below(self, masses: Array, w: Array, origin: Array, from_nodes: bool = False) -> Array:
        """Of each row of `masses`, below its place. A circle is cut open opposite to the `origin`.

        `from_nodes`, there is a row for each node instead, and they are interpolated at the `origin`.
        """
        rows, shares = self.stencil(origin) if from_nodes else (np.arange(len(w))[:, None], np.ones((1, 1)))
        masses = np.c_[masses, masses[:, :1]] if self.space.is_periodic else masses
        gaps = np.diff(self.nodes)
        widths = np.r_[gaps, 0] + np.r_[0, gaps]
        if self.space.is_periodic:
            widths[[0, -1]] = widths[0] + widths[-1]
        density = masses / widths
        sums = np.cumsum(np.pad((density[:, 1:] + density[:, :-1]) * gaps, [(0, 0), (1, 0)]), axis=1)

        def at(places: Array) -> Array:
            cells, weights = self.lagrange.weights(places)
            below = np.einsum("kij,kj->ki", sums[rows[:, :, None], cells[:, None]], weights)
            return np.vecdot(below, shares) / np.maximum(np.vecdot(sums[rows, -1], shares), 1e-300)

        if self.space.is_periodic:
            return (at(w) - at(self.space.folded(origin + np.ptp(self.nodes) / 2))) % 1
        return at(w)


class Chain:
    """An equation on a grid, for these distinct `gaps`, which rise. Masses are rows."""

    def __init__(self, sde: SDE, grid: Grid, gaps: Array) -> None:
        generator, self.grid = grid.generator(sde), grid
        # The length in x that each state stands for.
        self.lengths = generator.widths * grid.space.derivatives(grid.nodes[: grid.size])[0]
        self.x, self.has_few_gaps = generator.points[:, 0], len(gaps) <= FEW_GAPS
        self._step = (gaps[gaps > 0].min() if gaps[-1] else 1.0) / STEPS
        self._shift = SHIFT / self._step
        self._solve = generator.resolvent(self._shift + grid.losses(self._shift))
        self._is_banded = sde.has_potential
        self._matrices: dict[float, Array] = {}

    def matrix(self, gap: float) -> Array:
        if gap not in self._matrices:
            count, rest = divmod(gap / self._step, 1)
            factors = [self._square(bit) for bit in range(int(count).bit_length()) if int(count) >> bit & 1]
            if rest or not factors:
                factors.append((1 - rest) * np.eye(self.grid.size) + rest * self._squares[0])
            product = factors[0]
            for factor in factors[1:]:
                product = _flushed(product @ factor)
            self._matrices[gap] = product
        return self._matrices[gap]

    def moved(self, masses: Array, gaps: Array, backward: bool = False) -> Array:
        """Each row over its own gap. `backward`, the rows are functions of the later state."""

        def through(rows: Array, matrix: Array) -> Array:
            return rows @ (matrix.T if backward else matrix)

        masses = _flushed(masses.copy())
        if self.has_few_gaps:
            for gap in set(gaps.tolist()):
                masses[gaps == gap] = through(masses[gaps == gap], self.matrix(gap))
            return masses
        counts, rests = np.divmod(gaps / self._step, 1)
        masses += rests[:, None] * (through(masses, self._squares[0]) - masses)
        for bit in range(int(counts.max()).bit_length()):
            if (rows := np.flatnonzero(counts // 2**bit % 2)).size:
                masses[rows] = _flushed(through(masses[rows], self._square(bit)))
        return masses

    def moved_once(self, masses: Array, gaps: Array) -> Array:
        """As `moved`, but if the rows are few beside the nodes, step by step and with no matrix."""
        counts, rests = np.divmod(gaps / self._step, 1)
        if not (self._is_banded and MARCHING * (len(gaps) + 2) * counts.max() < self.grid.size**2):
            return self.moved(masses, gaps)
        for count in range(int(counts.max()) + bool(rests.any())):
            power, stepped = masses.T, np.zeros(masses.shape)
            for weight in ACCURATE:
                power = _flushed(self._shift * self._solve(power))
                stepped += weight * power.T
            shares = (counts + rests - count).clip(0, 1)[:, None]
            masses = (1 - shares) * masses + shares * stepped
        return masses

    @cached_property
    def _squares(self) -> list[Array]:
        """The short step, and as many of its repeated squares as were needed."""
        power = _flushed(self._shift * self._solve(np.eye(self.grid.size)).T)
        step = ACCURATE[-1] * power
        for weight in ACCURATE[-2::-1]:
            step = _flushed(weight * power + _flushed(step) @ power)
        return [step]

    def _square(self, bit: int) -> Array:
        while len(self._squares) <= bit:
            self._squares.append(_flushed(self._squares[-1] @ self._squares[-1]))
        return self._squares[bit]


def extrapolated_logs(logs: Array) -> tuple[Array, Array]:
    """Romberg's limit of the logs on a grid's `levels`, and its error."""
    if len(logs) == 1:
        return logs[0], np.zeros(logs[0].shape)
    # Levels that are further apart than the clip are beyond the reach of the series.
    first = np.clip(np.diff(logs, axis=0), -9, 9) / 3
    second = np.clip(logs[2] + first[1] - logs[1] - first[0], -9, 9) / 15
    # Where the first correction is large, a small second one is chance.
    least = 0.15 * first[1] ** 2 + np.abs(first[1]) ** 3
    return logs[2] + first[1] + second, np.copysign(np.maximum(np.abs(second), least), second)


def extrapolated(levels: Sequence[Array]) -> tuple[Array, Array]:
    """The same for densities, with their relative errors."""
    logs, errors = extrapolated_logs(np.log(np.maximum(levels, 1e-300)))
    return np.exp(logs), np.where(levels[-1] > 1e-300, errors, 1.0)


def _flushed(values: Array) -> Array:
    values[np.abs(values) < NEGLIGIBLE] = 0
    return values
