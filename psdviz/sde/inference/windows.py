"""A filter for short gaps, whose nodes are a small window around the state at each row.

The expansion gives the steps between windows, so neither the range of the data nor a wild step adds any work.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.spaces import Line
from psdviz.sde.generator.line import in_line_coordinate
from psdviz.sde.inference import expansion
from psdviz.sde.inference.domain import Domain
from psdviz.sde.inference.likelihood import Hypothesis, Smoother, batches, moments, normal_scores
from psdviz.sde.inference.series import Series

# For each round, a window's half-width in the filtered state's standard deviations, and its spacing in those
# of the state given its two neighbours. The trapezoid rule's error is 2 exp(−2π² / spacing²).
ROUNDS = ((4.5, 1.3), (5.5, 1.1), (6.5, 0.9), (8.0, 0.7))
# With more nodes in the first window, the state's law may have other shapes, and one grid is cheaper.
MOST_NODES = 24
# It is so with fewer, too, if the data span only so many steps.
FEW_NODES, SHORT = 9.5, 25
# The intervals of the expansion's table, and the error beyond which it is of no use.
TABLE, ROUGH = 640, 1.0
HERMITE = np.polynomial.hermite_e.hermegauss(11)

Reader = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Windows(Smoother):
    """`series` has no missing values. `places` are those of the rows of the whole one among them."""

    series: Series
    places: Array
    domain: Domain
    terms: expansion.Expansion
    scores: Array
    error: float = np.inf

    def logs(self, hypothesis: Hypothesis) -> Array:
        logs = np.concatenate([logs for _, _, logs in self._sweep(hypothesis, self._nodes(hypothesis))])
        # No value is likelier than its error's peak, unless the expansion has failed at a window's edge.
        return np.where(logs < -np.log(self._error(hypothesis)), logs, -np.inf)

    def residuals(self, hypothesis: Hypothesis) -> Array:
        y, gaps, read, shares = self.series.y, self.series.gaps, self._reader(hypothesis, 11), []
        (centres, widths), start = (nodes := self._nodes(hypothesis)), self._start(hypothesis)
        errors, weights = hypothesis.error * HERMITE[0], HERMITE[1] / HERMITE[1].sum()
        for rows, masses, _ in self._sweep(hypothesis, nodes):
            rows, masses = rows[rows < len(gaps)], masses[rows < len(gaps)]
            before = read(centres[rows] + np.outer(self.scores, widths[rows]))
            scores = expansion.normal_score(
                before[:, None], read(y[rows + 1] + errors[:, None])[:, :, None], gaps[rows]
            )
            shares.append(np.einsum("g,gkr,rk->r", weights, special.ndtr(scores), masses))
        x = start.ppf(np.linspace(0, 1, 2001)[1::2])
        return normal_scores(np.r_[special.ndtr((y[0] - x) / self._error(hypothesis)).mean(), *shares])

    def moments(self, hypothesis: Hypothesis, places: Array) -> Array:
        nodes, read = self._nodes(hypothesis), self._reader(hypothesis, 8)
        masses = np.concatenate([each for _, each, _ in self._sweep(hypothesis, nodes)])
        for rows in reversed(self._batches()):
            for row, kernel in zip(
                rows[::-1], self._kernels(hypothesis, nodes, read, rows)[0][::-1], strict=True
            ):
                masses[row - 1] *= kernel @ (masses[row] / np.maximum(masses[row - 1] @ kernel, 1e-300))
        rows = self.places[places]
        return moments(nodes[0][rows, None] + np.outer(nodes[1][rows], self.scores), masses[rows])

    def truncation(self, hypothesis: Hypothesis) -> float:
        """The expansion's error, for steps along each edge of the windows."""
        (centres, widths), table = self._nodes(hypothesis), self.terms.table(hypothesis.sde)
        read = self._reader(hypothesis, 1)
        edges = [read(centres + way * 2 * widths)[0] for way in (1, -1)]
        errors = [self.terms.errors(table, y[:-1], y[1:], self.series.gaps).sum() for y in edges]
        return float(np.nan_to_num(np.mean(errors), nan=np.inf))

    def _sweep(self, hypothesis: Hypothesis, nodes: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Some rows at a time: their filtered masses, and their measurements' log-densities."""
        (centres, widths), first, read = nodes, np.array([0]), self._reader(hypothesis, 8)
        x = centres[0] + widths[0] * self.scores
        masses = self._start(hypothesis).pdf(x) * np.exp(self._measured(hypothesis, nodes, first)[:, 0])
        yield first, masses[None] / masses.sum(), np.log(masses.sum(keepdims=True))
        masses = masses / masses.sum()
        for rows in self._batches():
            (kernels, logs), found = self._kernels(hypothesis, nodes, read, rows), []
            for kernel in kernels:
                masses = masses @ kernel
                found.append(masses)
                masses = masses / masses.sum()
            sums = np.sum(found, axis=1)
            yield rows, found / sums[:, None], logs + np.log(sums)

    def _kernels(
        self, hypothesis: Hypothesis, nodes: Array, read: Reader, rows: Array
    ) -> tuple[Array, Array]:
        """Into each of these rows, with its measurement; and the log of a factor that is taken out."""
        centres, widths = nodes[:, rows[0] - 1 : rows[-1] + 1]
        table = read(centres + np.outer(self.scores, widths))
        logs = expansion.log_density(
            table[:, :, None, :-1], table[:, None, :, 1:], self.series.gaps[rows - 1]
        )
        logs += self._measured(hypothesis, nodes, rows)
        tops = logs.max(axis=(0, 1))
        return np.exp(np.maximum(logs - tops, -300)).transpose(2, 0, 1).copy(), tops

    def _measured(self, hypothesis: Hypothesis, nodes: Array, rows: Array) -> Array:
        """The log of a measurement's density at each node (k, rows), times the node's weight."""
        (centres, widths), error = nodes[:, rows], self._error(hypothesis)
        misses = (centres - self.series.y[rows] + np.outer(self.scores, widths)) / error
        return np.log(widths * (self.scores[1] - self.scores[0]) / error / np.sqrt(2 * np.pi)) - misses**2 / 2

    def _nodes(self, hypothesis: Hypothesis) -> Array:
        """The centres of the windows and the filtered standard deviations, as a linear filter has them."""
        y, gaps, start, noise = (
            self.series.y,
            self.series.gaps,
            self._start(hypothesis),
            self._error(hypothesis) ** 2,
        )
        low, middle, high = start.ppf(special.ndtr(np.array([-1.0, 0, 1])))
        ends, first = self.domain.space.from_line(self.terms.nodes[[0, -1]]), ((high - low) / 2) ** 2
        shifts = np.zeros(len(y))
        for _ in range(2):
            drift, diffusion = in_line_coordinate(hypothesis.sde, Line(), (y + shifts)[:-1].clip(*ends))
            steps = 2 * diffusion * gaps
            pulls = np.r_[(y[0] - middle) / first, (np.diff(y) - drift * gaps) / steps, 0]
            stiffness = np.r_[1 / first, 1 / steps, 0]
            diagonal, beside = stiffness[1:] + stiffness[:-1] + 1 / noise, -stiffness[1:-1]
            shifts = scipy.linalg.lapack.dptsv(diagonal, beside, np.diff(pulls))[2]
        variances = [first * noise / (first + noise)]
        for step in steps.tolist():
            variances.append(1 / (1 / (variances[-1] + step) + 1 / noise))
        return np.array([y + shifts, np.sqrt(variances)])

    def _reader(self, hypothesis: Hypothesis, count: int) -> Reader:
        nodes, table = self.terms.nodes, np.nan_to_num(self.terms.table(hypothesis.sde)[:count])
        spline = scipy.interpolate.CubicSpline(nodes, table, axis=1)
        return lambda x: np.ascontiguousarray(spline(self.domain.to_line(x).clip(nodes[0], nodes[-1])))

    def _start(self, hypothesis: Hypothesis) -> Normal:
        law = hypothesis.sde.initial
        return Normal(law.x, 1e-3 * self._error(hypothesis)) if isinstance(law, Point) else law  # type: ignore[return-value]

    def _error(self, hypothesis: Hypothesis) -> float:
        return max(abs(hypothesis.error), self._least)

    def _batches(self) -> list[Array]:
        rows = np.arange(1, len(self.series.y))
        return [rows[part] for part in batches(len(rows), 12 * len(self.scores) ** 2)]

    @cached_property
    def _least(self) -> float:
        return 1e-4 * float(np.abs(np.diff(self.series.y)).mean())


def windows(series: Series, domain: Domain, hypothesis: Hypothesis) -> Iterator[Windows]:
    """Where they suit: a rough one, and then ever finer ones with their errors."""
    sde, seen, places = hypothesis.sde, series.seen, np.cumsum(np.isfinite(series.y)) - 1
    w = domain.to_line(np.add.outer(seen.y, 3 * hypothesis.error * np.array([-1, 1])).ravel())
    is_plain = sde.has_potential and len(sde.initial.parts()) == 1 and not domain.space.is_periodic
    if not (is_plain and places[0] == 0 and np.ptp(seen.y) and seen.gaps.all() and np.isfinite(w).all()):
        return
    nodes = domain.grid(sde, w.clip(*domain.walls), seen.gaps.max(keepdims=True), np.inf, TABLE).nodes
    one = Windows(seen, places, domain, expansion.Expansion(domain.space, nodes), np.zeros(1))
    if not (truncation := one.truncation(hypothesis)) < ROUGH:
        return
    (centres, widths), error = one._nodes(hypothesis), one._error(hypothesis)
    steps = 2 * in_line_coordinate(sde, Line(), centres[1:])[1] * seen.gaps
    ratio = (widths * np.sqrt(1 / error**2 + np.r_[0, 1 / steps] + np.r_[1 / steps, 0])).max()
    counts = [2 * reach * ratio / spacing + 2 for reach, spacing in ROUNDS]
    is_short = np.ptp(centres) < SHORT * np.sqrt(np.median(steps))
    if not counts[0] <= (FEW_NODES if is_short else MOST_NODES):
        return
    rounds = [
        replace(one, scores=np.linspace(-reach, reach, int(count)))
        for (reach, _), count in zip(ROUNDS, counts, strict=True)
    ]
    if not np.isfinite(first := rounds[0].logs(hypothesis).sum()):
        return
    yield rounds[0]
    heights = chain([first], (one.logs(hypothesis).sum() for one in rounds[1:]))
    for one, (height, finer) in zip(rounds, pairwise(heights), strict=False):
        yield replace(one, error=truncation + 1.2 * abs(finer - height))
