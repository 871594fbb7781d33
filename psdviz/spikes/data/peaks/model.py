"""Blurred peaks on a background, as terms to refit and as the BLASSO's problem."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.fitting.criterion import Criterion
from psdviz.spikes.data.fitting.model import Model, Terms
from psdviz.spikes.data.fitting.noise import Gaussian, Poisson
from psdviz.spikes.data.fitting.search import Search
from psdviz.spikes.data.peaks.background import basis
from psdviz.spikes.data.peaks.frame import Frame
from psdviz.spikes.data.peaks.guess import white_scatter
from psdviz.spikes.data.peaks.operator import WeightedBlur
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.blur import added, on_samples
from psdviz.spikes.operators.profiles import Profile
from psdviz.spikes.solver import Recovery, recover

BEYOND = 1.0  # Widths past the last sample at which a peak is still sought, since its flank shows.
NARROWEST, WIDEST = 0.4, 0.25  # An estimated width: in steps between samples, and as a share of their span.
FAITHFUL = 1e-4  # The share of an image's range to which any model of its pixels can be trusted.
MOST_CHANGE = 3.0  # The factor by which one refit may change it.
STALE = 0.08  # A change in its log after which the search had better start again.
ENOUGH = (12, 3)  # Samples to a width that the BLASSO needs, in a signal and an image. It bins any more.
# All peaks enter at once, since they hardly interact. The gap is small enough for the certificate's verdict.
SOLVING: dict[str, Any] = {"share": 0.0, "tol": 1e-3, "most": 120}
RATIO, DECADES = 4.0, 7  # The steps of λ.


class Peaks(Model):
    """Places are positions, and sizes areas. If the width is `free`, the log of its change is shared."""

    positive = True

    def __init__(self, frame: Frame, profile: Profile, order: int, free: bool = False) -> None:
        self.frame, self.profile, self.order = frame, profile, order
        y, sigma = frame.y.ravel(), frame.sigma.ravel()
        # A large background would hide the peaks in its rounding error.
        self.level = float(y.mean()) if order and frame.noise == "gaussian" else 0.0
        self.y, self.basis = y - self.level, basis(frame, order)
        self.noise = (
            Gaussian.of(y, sigma, self.level)
            if frame.noise == "gaussian"
            else Poisson(sigma, int(np.isfinite(sigma).sum()))
        )
        if frame.dim == 2 and isinstance(self.noise, Gaussian):
            self.noise = replace(
                self.noise, floor=self.noise.floor + np.sum((FAITHFUL * np.ptp(y) / sigma) ** 2)
            )
        self.limits = frame.ends + BEYOND * np.outer(profile.widths, [-1, 1])
        self.unit = np.diag(profile.metric) ** -0.5
        if free:
            ends = np.array([NARROWEST * frame.steps.max(), WIDEST * frame.lengths.max()]) / profile.widths[0]
            self.shared = np.zeros(1)
            self.shared_limits = np.log(ends.clip([1 / MOST_CHANGE, 1], [1, MOST_CHANGE]))[None]

    def profile_at(self, shared: Array) -> Profile:
        return self.profile.widened(np.exp(shared[0])) if len(shared) else self.profile

    def is_stale(self, terms: Terms) -> bool:
        return bool(np.abs(terms.shared).sum() > STALE)

    def atoms(self, places: Array, shared: Array) -> Array:
        return on_samples([each[0] for each in self._factors(places, shared, 0)])[:, None]

    def slopes(self, terms: Terms) -> Array:
        factors = self._factors(terms.places, terms.shared, 1)
        slopes = np.empty((len(terms), len(factors), len(self.y)))
        for axis, own in enumerate(factors):
            slopes[:, axis] = on_samples(
                [-terms.sizes * own[1] if each is own else each[0] for each in factors]
            )
        return slopes

    def places(self, spikes: Spikes) -> Array:
        return spikes.positions.reshape(-1, self.frame.dim)

    def spikes(self, terms: Terms) -> Spikes:
        return Spikes(terms.places, terms.sizes[:, 0] * self.profile.norm / np.sqrt(self.frame.steps.prod()))

    def areas(self, recovery: Recovery) -> Array:
        """Those of the BLASSO's spikes, which the penalty has shrunk."""
        return recovery.spikes.amplitudes * np.sqrt(self.frame.steps.prod()) / self.profile.norm

    def search(self, criterion: Criterion, lowest: float) -> Search:
        white = white_scatter(self.frame)
        return Search(*self._problem(), "positive", self, criterion, RATIO, lowest, DECADES, SOLVING, white)

    def propose(self, lam: float, report: Report) -> Recovery:
        op, y = self._problem()
        return recover(op, y, lam, "positive", start=op.rough_spikes(y, lam), report=report, **SOLVING)

    def _problem(self) -> tuple[WeightedBlur, Array]:
        """Weights of 1/√σ make η the blurred residual in standard deviations, with the same noise everywhere.

        So one λ suits the bright and the dark parts of a picture of counts.
        """
        frame, widths = self.frame, self.profile.widths
        factor = max(
            int(min((widths / frame.steps).min() / ENOUGH[frame.dim - 1], min(frame.y.shape) / 16)), 1
        )
        coarse = replace(frame, y=frame.y - self.level).binned(factor)
        deviations = coarse.sigma.ravel() * factor ** (frame.dim / 2)
        weights = np.sqrt(np.sqrt(_cells(coarse, widths)) / deviations)
        op = WeightedBlur(self.profile, self.limits, coarse, weights, basis(coarse, self.order))
        return op, op.project(weights * coarse.y.ravel()) * factor ** (frame.dim / 2)

    def _factors(self, places: Array, shared: Array, order: int) -> list[Array]:
        profile = self.profile_at(shared)
        return [
            profile.factors(i, axis - places[:, i, None], order) for i, axis in enumerate(self.frame.axes)
        ]


def picture(frame: Frame, profile: Profile, places: Array, areas: Array) -> Array:
    """The sum of these peaks at the frame's samples."""
    return added(
        [profile.factors(i, axis - places[:, i, None], 0)[0] for i, axis in enumerate(frame.axes)], areas
    )


def _cells(frame: Frame, widths: Array) -> Array | float:
    """The room that each sample of an uneven signal stands for, against the mean."""
    if frame.dim == 2:
        return 1.0
    gaps = np.minimum(np.gradient(frame.axes[0]), max(widths[0], frame.steps[0]))
    return np.maximum(ndimage.uniform_filter1d(gaps, 9, mode="nearest") / frame.steps[0], 1e-3)
