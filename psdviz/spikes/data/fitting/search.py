"""The one search for a model, its terms and its noise, which all compete by one criterion.

It first walks: terms enter, the strongest first, for as long as they stand above the scatter between
neighbouring samples. That overshoots in red noise, so each step is scored under the noise that suits it.
The best step is then polished, by adding, splitting and dropping terms, and by changing the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from psdviz._core.progress import Report, part, silent
from psdviz.spikes.data.fitting.model import SMALLEST_CROWD, SignalModel, Variant
from psdviz.spikes.data.fitting.moves import Move, applied, best_moves, dropped, weakest
from psdviz.spikes.data.fitting.noise import NoiseModel
from psdviz.spikes.data.fitting.refit import FINE, ROUGH, Estimate, descent, refit, settled, start
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.terms import Terms

MAX_ROUNDS = 25  # Of the walk, and of the polish.
# Terms that only trace red noise gain under this many times their price. Those of a smooth signal gain more,
# though red noise may fit it better until the last has entered.
TRACING = 4.0
# A term is tried if it is foreseen to gain the first share of its price, and doubted below the second.
HOPEFUL, DOUBTFUL = 0.7, 3.0
MAX_TRIALS, CROWD = 3, 12  # Of single moves; and a number that are made at once.
KEEPING_UP = 0.6  # The share of the leader's gain that another opening needs to walk on.
RIVALLING = 0.25  # The share of the next terms' gain that a change of model needs during the walk.
OPTIMISM = 1.3  # A refit is given up if it would lose even with this many times the gain that it foresees.
# A price is mostly for seeking one term at every place. Terms that fill the signal are not sought, and pay
# the first share, which is about what Schwarz's criterion asks. A crowd that pays the second gets polished.
IN_A_CROWD, UNPOLISHED = 0.5, 0.1
BETTER = 0.5  # A smaller fall of the criterion may be the refit's own tolerance.


def criterion(estimate: Estimate, noise: NoiseModel | None = None, gained: float = 0.0) -> float:
    """−2 log-likelihood, plus the prices of the terms, the model and the noise. The lower, the better.

    It is under the estimate's own noise unless another is given, and with the deviance `gained` taken off.
    """
    model, terms = estimate.model, estimate.terms
    deviance = estimate.deviance if noise is None else noise.deviance(estimate.residuals, estimate.mean)
    noise = noise or estimate.noise
    # A freedom costs more as the samples run out, as in an F-test.
    left = noise.samples - estimate.unknowns
    if left <= 0:
        return np.inf
    dearer = noise.samples / (
        left + np.arange(len(terms)) * (estimate.unknowns - len(model.basis)) / max(len(terms), 1)
    )
    prices = estimate.prices.sum() * dearer.mean() if len(terms) else 0.0
    surprise = noise.surprise(max(deviance - gained, 0.0))
    return float(surprise + prices + model.penalty(terms) * noise.samples / left + estimate.prior)


@dataclass(frozen=True, eq=False)
class Search:
    """With a `count`, only fits of that many terms compete."""

    scatter: Scatter
    report: Report = silent
    count: int | None = None
    noises: WeakKeyDictionary[Estimate, NoiseModel] = field(
        default_factory=WeakKeyDictionary
    )  # The likeliest of each.

    def best(self, openings: Sequence[Variant]) -> Estimate:
        """From these models and their first terms, whatever the count."""
        best = self.during(0.5, 0.8).polished(self.during(0, 0.5)._walk(openings))
        if len(best.terms) and best.noise.stages and self.scatter.grows:
            # Red noise may only have taken in a misfit, which then no single change can win back.
            search = self.during(0.8, 1)
            again = search._walk([(best.model, best.terms)])
            best = search.polished(again) if self._score(again) < self._rank(best) - BETTER else best
        return self.during(1, 1)._crowded(best, openings[0][0])

    def during(self, begin: float, end: float) -> "Search":
        return replace(self, report=part(self.report, begin, end))

    def polished(self, estimate: Estimate, grown: bool = False) -> Estimate:
        """Until no move gains. If it is `grown`, no more terms would as it stands."""
        considered = None
        for done in range(MAX_ROUNDS):
            search = self.during(1 - 0.6**done, 1 - 0.6**done)
            exhausted, estimate = estimate if grown else None, search.renoised(estimate)
            if estimate is not considered:
                estimate = estimate if estimate is exhausted else search.pruned(estimate)
                estimate = considered = search._reconsidered(estimate, polishing=True)
            elif grown and (estimate := search._escaped(estimate)) is considered:
                break
            before, estimate = estimate, estimate if estimate is exhausted else search._grown(estimate)
            grown = estimate is before
        return estimate

    def built(self, model: SignalModel, terms: Terms) -> Estimate:
        """With no walk: for a model that is as good as chosen, and noise that cannot be red."""
        # The first terms are sought only among those that the model expects, which is less work.
        estimate = self._grown(self._refit(model, self.scatter.first(), terms), polishing=False)
        for _ in range(MAX_ROUNDS):
            before = self.renoised(estimate) if len(estimate.terms) else estimate
            if (estimate := self._grown(before)) is before:
                break
        return self.polished(estimate, grown=True)

    def counted(self, estimate: Estimate, count: int) -> Estimate:
        """The best fit of `count` terms. Red noise may have taken in some, so white is tried too."""
        search, starts = replace(self, count=count), [estimate]
        if estimate.noise.stages and len(estimate.terms) < count:
            white = self.scatter.white(estimate.residuals, estimate.mean)[0]
            starts.append(self._refit(estimate.model, white, estimate.terms))
        return min(
            (search.polished(search._filled(search.pruned(each))) for each in starts), key=search._score
        )

    def finished(self, estimate: Estimate) -> Estimate:
        """Refitted to full precision, under the noise that suits it."""
        for effort in (ROUGH, FINE)[not estimate.noise.growth :]:
            estimate = settled(
                replace(estimate, noise=self._noise(estimate), settled=False), effort, self.report
            )
        return estimate

    def renoised(self, estimate: Estimate) -> Estimate:
        """Refitted under the noise that suits it, if that is any better."""
        if self._score(estimate) > self._rank(estimate) - BETTER:
            return estimate
        return settled(replace(estimate, noise=self._noise(estimate), settled=False), report=self.report)

    def pruned(self, estimate: Estimate) -> Estimate:
        """Without the terms that fit only noise, or that exceed the count."""
        while len(terms := estimate.terms):
            if not (alive := terms.sizes.any(axis=1)).all():
                estimate = self._refit(estimate.model, estimate.noise, terms[alive])
            elif (fewer := self._fewer(estimate)) is estimate:
                break
            else:
                estimate = fewer
        return estimate

    def _crowded(self, best: Estimate, opening: SignalModel) -> Estimate:
        """Or a crowd of terms in independent noise, if that explains what it took for noise.

        A crowd that could not pay its full price is marked as rivalled.
        """
        white = replace(self, scatter=replace(self.scatter, times=None))
        found, rank = best, self._rank(best)

        def excess(crowd: Estimate, share: float) -> float:
            # The first few terms are sought like any others, or each swell of red noise would come cheap.
            paid = max(best.prices.sum(), crowd.prices[:SMALLEST_CROWD].sum())
            return self._rank(crowd) - (1 - share) * max(crowd.prices.sum() - paid, 0) - rank

        for model, terms in opening.crowds(best):
            if len(terms) > model.most:
                continue
            if excess(crowd := self._refit(model, self.scatter.first(), terms), UNPOLISHED) < 0:
                crowd = white.polished(crowd)
                found = min(found, crowd, key=lambda each: excess(each, IN_A_CROWD))
        if excess(found, 1) > 0:
            return replace(found, model=found.model.but(rivalled=True))
        return found

    def _walk(self, openings: Sequence[Variant]) -> Estimate:
        noise = self.scatter.first()
        walkers = [self._refit(model, noise, terms) for model, terms in openings]
        first, best = max(map(criterion, walkers)), min(walkers, key=criterion)
        last = best
        for done in range(MAX_ROUNDS):
            if not (walkers := self.during(1 - 0.7**done, 1 - 0.7**done)._steps(walkers, noise)):
                break
            gains = {each: first - criterion(each, noise) for each in walkers}
            leading = max(gains.values())
            walkers = [each for each in walkers if gains[each] >= min(KEEPING_UP * leading, leading)]
            leader = min(walkers, key=self._score)
            paid = max(leader.prices.sum() - last.prices.sum(), 0)
            if self._score(leader) < self._score(best) - BETTER:
                best = leader
            elif criterion(last, noise) - criterion(leader, noise) < TRACING * paid:
                break
            last = leader
        return best

    def _steps(self, walkers: list[Estimate], noise: NoiseModel) -> list[Estimate]:
        """Once a better walker has arrived, another can win only by having fewer terms."""
        stepped, arrived = list[Estimate](), np.inf
        for each in sorted(walkers, key=lambda each: criterion(each, noise)):
            if len(each.terms) < arrived and (ahead := self._step(each)) is not None:
                stepped.append(ahead)
            elif len(each.terms):
                arrived = min(arrived, len(each.terms))
        return stepped

    def _step(self, estimate: Estimate) -> Estimate | None:
        """With the next terms or another model, or None if neither gains.

        A freer model also takes in part of the missing terms, so it must gain much of what they would.
        """
        noise, variance = self.scatter.white(estimate.residuals, estimate.mean)
        if noise.growth or estimate.noise.growth:
            estimate = settled(replace(estimate, noise=noise, settled=False), report=self.report)
        moves = self._moves(estimate, variance, polishing=False)[: estimate.model.at_once]
        now, prices = criterion(estimate), sum(estimate.model.prices(move.born[-1:]).item() for move in moves)
        foreseen = max(now - criterion(estimate, gained=sum(move.gain for move in moves)) - prices, 0)
        ahead = (
            self._reconsidered(estimate, polishing=False, margin=RIVALLING * foreseen) if moves else estimate
        )
        if ahead is not estimate:
            moves = self._moves(ahead, variance, polishing=False)[: ahead.model.at_once]
        if moves:
            begun = start(ahead.model, ahead.noise, applied(ahead.terms, moves))
            # Terms that trace red noise come in crowds and are slow to refit, so they are dropped first.
            begun = self._screened(begun) if len(moves) > CROWD else begun
            grown = self._quiet(self.pruned(settled(begun, report=self.report)))
            ahead = min(ahead, grown, key=criterion)
            if criterion(ahead) >= now - BETTER:
                ahead = self._split(ahead, variance)
        return ahead if criterion(ahead) < now - BETTER else None

    def _split(self, estimate: Estimate, variance: float) -> Estimate:
        """With its best term in two. A term of the other sign in that one's middle often outbids this."""
        moves = best_moves(estimate, min(variance, estimate.dispersion), HOPEFUL, False, together=False)
        splits = [move for move in moves if move.parent is not None]
        return self._after(estimate, splits[:1]) if splits and self._room(estimate) else estimate

    def _after(self, estimate: Estimate, moves: list[Move]) -> Estimate:
        terms = applied(estimate.terms, moves)
        return self._quiet(self.pruned(self._refit(estimate.model, estimate.noise, terms)))

    def _moves(self, estimate: Estimate, variance: float = np.inf, polishing: bool = True) -> list[Move]:
        return best_moves(estimate, min(variance, estimate.dispersion), HOPEFUL, polishing)[
            : self._room(estimate)
        ]

    def _grown(self, estimate: Estimate, polishing: bool = True) -> Estimate:
        model, moves = estimate.model, self._moves(estimate, polishing=polishing)
        together = [moves[: model.at_once]] if len(moves) > 1 and model.at_once > 1 and not self.count else []
        for batch in [*together, *([move] for move in moves[:MAX_TRIALS])]:
            trial = self._after(estimate, batch)
            if self._beats(trial, estimate):
                return trial
        return estimate

    def _filled(self, estimate: Estimate) -> Estimate:
        while len(terms := estimate.terms) < (self.count or 0):
            moves = best_moves(estimate, estimate.dispersion, 0.0, polishing=True, together=False)
            more = (
                self._refit(estimate.model, estimate.noise, applied(terms, [move]))
                for move in moves[: 2 * MAX_TRIALS]
            )
            best = min(
                (each for each in more if each.terms.sizes.any(axis=1).all()), key=criterion, default=None
            )
            if best is None:
                break
            estimate = best
        return estimate

    def _fewer(self, estimate: Estimate) -> Estimate:
        terms, prices = estimate.terms, estimate.prices
        order = np.argsort(estimate.evidence / prices)[:MAX_TRIALS]
        if self.count is not None:
            if (spare := len(terms) - self.count) <= 0:
                return estimate
            batches = (
                [weakest(estimate, prices * 1e100, spare - 1)]
                if spare > MAX_TRIALS
                else order[:, None].tolist()
            )
            fits = (
                self._refit(estimate.model, estimate.noise, dropped(estimate, gone or [order[0]]))
                for gone in batches
            )
            return min(fits, key=criterion)
        together = weakest(estimate, HOPEFUL * prices, len(terms))
        singles = [[term] for term in order if estimate.evidence[term] < DOUBTFUL * prices[term]]
        for gone in [together] * (len(together) > 1) + singles:
            trial = self._tried(
                (estimate.model, dropped(estimate, gone)), estimate.noise, criterion(estimate)
            )
            if trial is not None and criterion(trial) < criterion(estimate):
                return trial
        return estimate

    def _quiet(self, estimate: Estimate) -> Estimate:
        """Without the terms that stand out only because the noise is louder there than its model knows."""
        while len(terms := estimate.terms) and self.count is None:
            loudness = estimate.model.surroundings(estimate)
            if not (drowned := (loudness > 1) & (estimate.evidence < loudness * estimate.prices)).any():
                break
            estimate = self._refit(estimate.model, estimate.noise, terms[~drowned])
        return estimate

    def _screened(self, estimate: Estimate) -> Estimate:
        """The same by the sizes alone, before the places have been refitted."""
        model, terms = estimate.model, estimate.terms
        loudness = model.loudness(estimate, terms.places)
        drowned = (loudness > 1) & (estimate.evidence < loudness * estimate.prices)
        return self._screened(start(model, estimate.noise, terms[~drowned])) if drowned.any() else estimate

    def _reconsidered(self, estimate: Estimate, polishing: bool, margin: float = 0.0) -> Estimate:
        """Under the best of the model's variants that gain more than the `margin`, and then of that one's."""
        for _ in range(MAX_TRIALS if polishing else 1):
            best, bar = estimate, self._rank(estimate) - margin - BETTER
            for variant in estimate.model.variants(estimate, polishing):
                trial = self._tried(variant, estimate.noise, bar, pruning=self.count is None)
                if trial is not None and self._rank(trial := self.pruned(trial)) < bar:
                    best, bar = trial, self._rank(trial) - BETTER
            if best is estimate:
                break
            estimate = best
        return estimate

    def _escaped(self, estimate: Estimate) -> Estimate:
        """A plainer model with more terms may be better, though neither change is on its own."""
        for model, terms in estimate.model.plainer(estimate) if self.count is None else ():
            plain = self._refit(model, estimate.noise, terms)
            moves = self._moves(plain, estimate.dispersion)
            for batch in [moves[:1], moves[:MAX_TRIALS]][: len(moves)]:
                trial = self._tried(
                    (model, applied(plain.terms, batch)), estimate.noise, criterion(estimate), True
                )
                if trial is not None and self._beats(trial := self.pruned(trial), estimate):
                    return trial
        return estimate

    def _tried(
        self, variant: Variant, noise: NoiseModel, bar: float, pruning: bool = False
    ) -> Estimate | None:
        """Its refit, or None once that has no hope to get below the `bar`, even by `pruning`."""
        for trial in descent(start(variant[0], noise, variant[1]), report=self.report):
            if (hope := self._rank(trial, OPTIMISM * trial.slack * (not trial.settled))) < bar:
                continue
            prices = trial.prices
            if not pruning or hope - prices[weakest(trial, prices, len(prices))].sum() >= bar:
                return None
        return trial

    def _beats(self, trial: Estimate, estimate: Estimate) -> bool:
        """A noise that was fitted to the estimate has taken in part of what the trial explains."""
        bar = self._rank(estimate) - BETTER
        fitted = estimate.noise.stages or estimate.noise.growth
        return self._rank(trial) < bar or bool(fitted and self._score(trial) < bar - BETTER)

    def _rank(self, estimate: Estimate, gained: float = 0.0, noise: NoiseModel | None = None) -> float:
        wrong = 0 if self.count is None else abs(len(estimate.terms) - self.count)
        return criterion(estimate, noise, gained) + 1e4 * len(estimate.model.y) * wrong

    def _score(self, estimate: Estimate) -> float:
        return min(self._rank(estimate), self._rank(estimate, noise=self._noise(estimate)))

    def _noise(self, estimate: Estimate) -> NoiseModel:
        if estimate not in self.noises:
            leverages = estimate.leverages if estimate.noise.growth and not estimate.noise.stages else 0.0
            self.noises[estimate] = self.scatter.likeliest(estimate.residuals, estimate.mean, leverages)
        return self.noises[estimate]

    def _room(self, estimate: Estimate) -> int:
        """How many more terms the model and the samples allow."""
        each = sum(part.shape[1] for part in (estimate.terms.places, estimate.terms.sizes))
        spare = estimate.noise.samples - estimate.unknowns - 1
        return max(min(estimate.model.most - len(estimate.terms), max(spare // (2 * each), spare > 1)), 0)

    def _refit(self, model: SignalModel, noise: NoiseModel, terms: Terms) -> Estimate:
        return refit(model, noise, terms, report=self.report)
