"""What a term must explain to be kept, and dropping or adding terms until each does."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.fitting.refit import Estimate, refit

FALSE_TERM = 2e-3  # The chance that pure noise gives a term.
DOUBTFUL = 3.0  # A fit is tried without each term whose evidence is below this many times the price,
MAX_TRIALS = 3  # or without this many of them, the weakest first.
SPLIT = 0.4  # The Fisher–Rao distance from a term to each of its halves.


@dataclass(frozen=True)
class Odds:
    """How high noise reaches, in a search over a box with these Fisher–Rao `lengths`.

    By Rice's formula it passes z standard deviations at about N zᵖ exp(−z²/2) places. N counts the box's
    independent cells, and p is a term's unknowns less two. A term has `sizes` linear ones.
    """

    lengths: tuple[float, ...]
    sizes: int = 1

    def level(self, chance: float = FALSE_TERM) -> float:
        cells, z = np.prod(np.array(self.lengths) / np.sqrt(2 * np.pi) + 1), 3.0
        for _ in range(8):
            z = np.sqrt(max(2 * np.log(cells * z ** (len(self.lengths) + self.sizes - 2) / chance), 1.0))
        return float(z)


@dataclass(frozen=True)
class Criterion:
    """−2 log-likelihood plus a `price` for each term. With a `count`, only fits of that many compete."""

    price: float
    count: int | None = None

    def __call__(self, estimate: Estimate) -> float:
        model, terms = estimate.model, estimate.terms
        samples, each = model.noise.samples, terms.places.shape[1] + terms.sizes.shape[1]
        # A term costs more as the degrees of freedom run out, as in an F-test.
        freedom = samples - estimate.unknowns + each * np.arange(len(terms))
        if self.count is None and (freedom <= 0).any():
            return np.inf
        if self.count is None:
            penalty = self.price * (samples / freedom).sum()
        else:
            penalty = 1e4 * samples * abs(len(terms) - self.count)
        prior = (model.excess(terms.sizes) ** 2).sum()
        return float(
            model.noise.surprise(estimate.deviance) + penalty + prior + len(model.basis) * np.log(samples)
        )

    def pruned(
        self, estimate: Estimate, report: Report, among: Callable[[Array], Array] | None = None
    ) -> Estimate:
        """Without the terms that fit only noise or exceed the count. `among` marks the places to judge."""
        while len(terms := estimate.terms) > (self.count or 0):
            weakest = np.argsort(estimate.evidence)
            weakest = (weakest[among(terms.places[weakest])] if among else weakest)[:MAX_TRIALS]
            if self.count is None:
                weakest = weakest[estimate.evidence[weakest] < DOUBTFUL * self.price]
            best = estimate
            for term in weakest:
                fewer = refit(estimate.model, np.delete(terms.places, term, 0), terms.shared, report=report)
                best = min(fewer, best, key=self)
                if best is fewer and self.count is None:
                    break
            if best is estimate:
                break
            estimate = best
        return estimate

    def filled(self, estimate: Estimate, elsewhere: Array, report: Report) -> Estimate:
        """With terms added up to the count, by splitting one, or at one of the places `elsewhere`."""
        while len(terms := estimate.terms) < (self.count or 0):
            model, places = estimate.model, terms.places
            starts = [np.r_[places, [place]] for place in elsewhere] + [
                np.r_[np.delete(places, term, 0), [place - step, place + step]]
                for term, place in enumerate(places)
                for step in SPLIT * model.unit * np.eye(len(place))
            ]
            more = (refit(model, start, terms.shared, report=report) for start in starts)
            best = min(more, key=self, default=estimate)
            if len(best.terms) <= len(terms):
                break
            estimate = best
        return estimate
