"""Choose λ and the terms: the BLASSO proposes them for each λ, and the refit's likelihood decides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report, part
from psdviz.spikes.data.fitting.criterion import Criterion
from psdviz.spikes.data.fitting.model import Model
from psdviz.spikes.data.fitting.noise import EXACT
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.path import PathPoint, best
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.search import climb, grid_peaks
from psdviz.spikes.solver import Recovery, recover

SPARE_TERMS = 3  # The path may end once it holds this many more terms than the best fit so far.
# Many terms of one height hide each other, as each takes the rest for noise. So while the fit leaves this
# share of the deviance, and this many times the white scatter, it is that scatter which ends the path.
UNEXPLAINED, SMOOTH = 0.5, 6.0
HIGHEST_PEAKS = 8  # Of η on the grid, from which its maximum is sought.


@dataclass(frozen=True, eq=False)
class Choice:
    """The `estimate` that was chosen, the `recovery` that proposed it, and the `path` that was tried.

    `faint` counts the terms that noise could have given, which a λ or a count from the user lets in.
    """

    recovery: Recovery
    path: tuple[PathPoint, ...]
    estimate: Estimate
    faint: int


@dataclass(frozen=True, eq=False)
class Search:
    """The BLASSO for `y` under `op`, whose spikes are refitted as terms of the `model`.

    λ falls by `ratio` at each step, down to `lowest` times the noise, and by at most `decades`. `options` go
    to each solve, and hold the `most` spikes that it may have. `white` is the scatter from sample to sample.
    """

    op: Operator
    y: Array
    kind: str
    model: Model
    criterion: Criterion
    ratio: float
    lowest: float
    decades: float
    options: Mapping[str, Any]
    white: float = np.inf

    def choose(self, lam: float | None, report: Report) -> Choice:
        """With a `lam`, every term that it lets in is kept, unless there is a count."""
        pruned = dict(self._walk(part(report, 0, 0.9)))
        path, report = tuple(pruned), part(report, 0.9, 1)
        if lam is None:
            chosen = self._best(pruned)
            recovery, estimate = chosen.recovery, pruned[chosen]
        else:
            above = [point.recovery.spikes for point in path if point.lam >= lam]
            recovery, estimate = self.at(lam, report, above[-1] if above else None)
            if self.criterion.count is not None:
                estimate = self.criterion.pruned(estimate, report)
        if len(estimate.terms) < (self.criterion.count or 0):
            elsewhere = self.op.positions(self._peaks(recovery.residual, len(recovery.spikes))[0])
            places = self.model.places(Spikes(elsewhere, np.ones(len(elsewhere))))
            estimate = self.criterion.filled(estimate, places, report)
        forced = lam is not None or self.criterion.count is not None
        return Choice(
            recovery, path, estimate, forced * int((estimate.evidence < self.criterion.price).sum())
        )

    def at(self, lam: float, report: Report, start: Spikes | None = None) -> tuple[Recovery, Estimate]:
        recovery = self.solve(lam, start, report)
        return recovery, refit(self.model, self.model.places(recovery.spikes), report=report)

    def solve(self, lam: float, start: Spikes | None, report: Report) -> Recovery:
        return recover(self.op, self.y, lam, self.kind, start=start, report=report, **self.options)

    def _best(self, pruned: Mapping[PathPoint, Estimate]) -> PathPoint:
        """By cancelling, giant terms can mimic any small fault. So against a plainer fit each pays twice."""
        scores = {point: self.criterion(estimate) for point, estimate in pruned.items()}
        leader = best(tuple(scores), scores.__getitem__)
        terms = pruned[leader].terms
        if not (giants := self.model.giants(terms)):
            return leader
        plainer = tuple(
            point
            for point, estimate in pruned.items()
            if len(estimate.terms) < len(terms)
            and scores[point] < scores[leader] + giants * self.criterion.price
            and not self.model.giants(estimate.terms)
        )
        return best(plainer, scores.__getitem__) if plainer else leader

    def _walk(self, report: Report) -> Iterator[tuple[PathPoint, Estimate]]:
        """Each point of the path with its pruned refit, from no terms until only noise is left to fit."""
        criterion, model = self.criterion, self.model
        latest = pruned = leader = empty = refit(model, np.zeros((0, self.op.dim)))
        size = float(np.linalg.norm(self.y))
        first = lam = 1.02 * max(self._peaks(self.y)[1].max(), EXACT * size, EXACT * latest.dispersion**0.5)
        spikes, done = Spikes([], []), 0.0
        while True:
            step = part(report, done, done)
            recovery = self.solve(lam, spikes, step)
            if not self._same_terms(recovery.spikes, spikes):
                latest = refit(model, model.places(recovery.spikes), report=step)
                pruned = criterion.pruned(latest, step)
                leader = min(leader, pruned, key=criterion)
            spikes, noise = recovery.spikes, np.sqrt(latest.dispersion)
            if latest.deviance > UNEXPLAINED * empty.deviance and noise > SMOOTH * self.white > 0:
                noise = self.white
            yield PathPoint(recovery, model.spikes(latest.terms), latest.deviance), pruned
            proposed, least = len(model.places(spikes)), self.lowest * noise
            if criterion.count is not None and proposed <= criterion.count:
                least = 0.0
            spare = proposed - max(len(leader.terms), criterion.count or 0)
            if (
                lam < max(1.1 * least, first / 10**self.decades, EXACT * size)
                or (spare > SPARE_TERMS and lam < np.sqrt(criterion.price) * noise)
                or (spare > 0 and model.is_stale(leader.terms))
                or len(spikes) >= self.options["most"]
                or model.noise.is_exact(leader.deviance)
            ):
                return
            lam = max(lam / self.ratio, least)
            done = max(done, np.log(first / lam) / np.log(first / min(self.lowest * noise, lam / self.ratio)))

    def _same_terms(self, spikes: Spikes, last: Spikes) -> bool:
        """Whether the spikes have the number and signs of the last λ's, whose refit can then be reused."""
        return len(spikes) == len(last) and (
            self.kind == "complex" or np.array_equal(np.sign(spikes.amplitudes), np.sign(last.amplitudes))
        )

    def _peaks(self, residual: Array, more: int = 0) -> tuple[Array, Array]:
        """Where the operator's features are most like the `residual`, in the chart, and how much."""
        eta = FeatureField(self.op, residual)
        return climb(eta, self.kind, grid_peaks(eta, self.kind, -np.inf)[0][: HIGHEST_PEAKS + more])
