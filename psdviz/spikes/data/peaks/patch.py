"""Fit the peaks in one window, with their width and the background's order."""

from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report, part
from psdviz.spikes.data.fitting.criterion import Criterion, Odds
from psdviz.spikes.data.fitting.refit import FINE, Estimate, refit
from psdviz.spikes.data.fitting.search import Choice
from psdviz.spikes.data.peaks.background import orders
from psdviz.spikes.data.peaks.frame import Frame
from psdviz.spikes.data.peaks.model import Peaks
from psdviz.spikes.operators.profiles import Profile

MAX_ROUNDS = 6
PROPOSED = 0.5  # The number of peaks that noise alone proposes in a window, at the path's last λ.
# Two peaks that show as one look like a single wider one. So a width this much narrower is tried too.
NARROWER = 0.7
STEADY = 2e-3  # A change in the log of the width that needs no new search.
WIDTHS = 3.0  # The Fisher–Rao length of the range of widths, which gives noise more chances.


@dataclass(frozen=True, eq=False)
class Task:
    """What is asked of a fit. `order` is the background's, or None to choose it. `free` fits the width."""

    profile: Profile
    free: bool
    order: int | None
    count: int | None
    lam: float | None

    def odds(self, frame: Frame) -> Odds:
        lengths = (frame.lengths + 2 * self.profile.widths) * np.sqrt(np.diag(self.profile.metric))
        return Odds((*lengths, *[WIDTHS] * self.free))

    def lowest(self, window: Frame) -> float:
        """The last λ, in standard deviations of the noise."""
        return replace(self, free=False).odds(window).level(PROPOSED)


@dataclass(frozen=True, eq=False)
class Patch:
    choice: Choice
    model: Peaks
    estimate: Estimate

    @property
    def profile(self) -> Profile:
        return self.model.profile_at(self.estimate.terms.shared)


def fit_patch(frame: Frame, task: Task, price: float, report: Report) -> Patch:
    criterion = Criterion(price, task.count)
    patch = _settled(frame, task, criterion, part(report, 0, 0.6 if task.free else 1))
    for _ in range(MAX_ROUNDS if task.free and len(patch.estimate.terms) else 0):
        narrower = replace(task, profile=patch.profile.widened(NARROWER))
        if narrower.profile.widths[0] < frame.steps.max() / 2:
            break
        other = _settled(frame, narrower, criterion, part(report, 0.6, 1), rival=patch)
        if criterion(other.estimate) > criterion(patch.estimate) - 1:
            break
        patch = other
    terms = patch.estimate.terms
    return replace(
        patch, estimate=refit(patch.model, terms.places, terms.shared, tolerance=FINE, report=report)
    )


def _settled(
    frame: Frame, task: Task, criterion: Criterion, report: Report, rival: Patch | None = None
) -> Patch:
    """The BLASSO needs the width and the background's order, and its refit improves both. They alternate."""
    profile, found = task.profile, list[Patch]()
    order = orders(frame, profile.widths)[-1] if task.order is None else task.order
    for done in range(MAX_ROUNDS):
        step = part(report, 1 - 0.5**done, 1 - 0.5 ** (done + 1))
        model = Peaks(frame, profile, order, task.free)
        choice = model.search(criterion, task.lowest(frame)).choose(task.lam, step)
        patch = Patch(choice, model, choice.estimate)
        if task.order is None:
            patch = _with_best_order(patch, criterion, part(step, 1, 1))
        found.append(patch)
        change = np.abs(patch.estimate.terms.shared).sum() if len(patch.estimate.terms) else 0.0
        beaten = rival is not None and criterion(patch.estimate) > criterion(rival.estimate) - 1
        if beaten or (patch.model.order == order and change < STEADY):
            break
        profile, order = patch.profile, patch.model.order
    # Of fits that tie, the last has the BLASSO that agrees with it.
    lowest = min(criterion(patch.estimate) for patch in found)
    return next(patch for patch in reversed(found) if criterion(patch.estimate) <= lowest + 1)


def _with_best_order(patch: Patch, criterion: Criterion, report: Report) -> Patch:
    old, terms = patch.model, patch.estimate.terms
    patches = [patch]
    for order in set(orders(old.frame, patch.profile.widths)) - {old.order}:
        model = Peaks(old.frame, old.profile, order, bool(len(old.shared)))
        patches.append(Patch(patch.choice, model, refit(model, terms.places, terms.shared, report=report)))
    return min(patches, key=lambda each: criterion(each.estimate))


@dataclass(frozen=True, eq=False)
class WidthPull:
    """What a fit at a fixed width says of the log of that width: its `score` and its `information`.

    `response` is how far each entry of the terms' vector would follow it.
    """

    score: float
    information: float
    response: Array

    @classmethod
    def of(cls, model: Peaks, estimate: Estimate) -> "WidthPull":
        terms, deviation = replace(estimate.terms, shared=np.zeros(1)), model.noise.deviation(estimate.mean)
        slopes = model.jacobian(terms, model.atoms(terms.places, terms.shared)) / deviation
        spread, dispersion = estimate.root, estimate.dispersion
        response = -spread @ (spread.T @ (slopes[:-1] @ slopes[-1])) / dispersion
        slope = slopes[-1] + response @ slopes[:-1]
        return cls(
            slope @ ((model.y - estimate.mean) / deviation) / dispersion, slope @ slope / dispersion, response
        )
