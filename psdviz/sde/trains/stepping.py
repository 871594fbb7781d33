"""One time step of a train.

Each axis's own drift and diffusion are exponentiated exactly, which keeps the ranks. The coupling acts
between two halves of that (Strang), as a Taylor series. One such step and two of half its length are
extrapolated to fourth order, and their difference estimates the error.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.trains import Train
from psdviz.sde.budget import Spend
from psdviz.sde.equation.sde import SDE
from psdviz.sde.results.accuracy import PER_TOL
from psdviz.sde.trains import coupling
from psdviz.sde.trains.density import Density, emphasised
from psdviz.sde.trains.mean_field import AxisMotion, motions, slope
from psdviz.sde.trains.products import Products

MOST_TERMS = 9
# From this many substeps on, they are not extrapolated if their error is within this share of the rounding.
MANY, PLAIN_SHARE = 3, 0.5
# What a short substep adds to a new direction is too small to be kept for its own sake. So many spare ranks
# let it build up.
SPARE = 3
# By how much a ripple's phase may turn, for one to three terms of the series to be about stable. Four would
# allow more, but only through a cancellation that rounding the terms destroys.
STABLE_TURNS = (0.2, 0.5, 1.5)
# A term of the series may be left out if it is this many times what rounding may drop.
NEGLIGIBLE = 2.0
# Of what rounding may drop from the sum, the share that it may drop from the first term. Later terms are
# mostly ripples, and may lose more.
TERM_SHARE = 0.15


class TooLong(Exception):
    """The coupling's series does not converge over this step."""


class Rounding(NamedTuple):
    """The share of the norm that each cut may drop, and the rank that it may keep."""

    share: float
    rank: int


@dataclass(frozen=True)
class TrainStep:
    density: Density
    error: float
    # About the share of the norm that the limit on the rank has cost, and the terms that the series took.
    cut_off: float
    terms: int
    substeps: int


class Equation:
    """An SDE in the form that trains need."""

    def __init__(self, sde: SDE, typical: Array, t_end: float) -> None:
        """The points `typical` (n, d) give the drift's factors their sizes."""
        self.sde, self.products, self.typical = sde, Products.of(sde), typical
        self.diffusion = sde.noise_terms.diffusion_at(typical[0], 0.0)
        self.coupling = coupling.Coupling(self.products, self.diffusion, typical, t_end)

    def step(self, density: Density, t: float, span: float, rounding: Rounding, spend: Spend) -> TrainStep:
        split = _Splitting(self, density, t, span, rounding, spend)
        start = split.scaled(density.train)
        count = split.count
        if count >= MANY:
            first, error = split.extrapolated(start, t, span / count, 1)
            if (error := 4 * count * error) < PLAIN_SHARE * rounding.share:
                return split.result(
                    split.strang(first, t + span / count, span - span / count, count - 1), error
                )
        return split.result(*split.extrapolated(start, t, span, count))


class _Splitting:
    """It works on the train over its `scales`."""

    def __init__(
        self, equation: Equation, density: Density, t: float, span: float, rounding: Rounding, spend: Spend
    ) -> None:
        self.equation, self.density, self.rounding, self.spend = equation, density, rounding, spend
        self.cut_off, self.terms, self.is_steady = 0.0, 0, not equation.sde.depends_on_time
        self._motions: dict[float, list[AxisMotion]] = {}
        self._flows: dict[tuple[float, float], list[Array]] = {}
        # Where each axis would go by itself tells which cells will matter by the end of the step.
        ahead = [np.linalg.matrix_power(flow, 2) for flow in self._flow(t, span / 4)]
        middle = [flow @ masses for flow, masses in zip(ahead, density.marginals, strict=True)]
        self.scales = emphasised(
            [a + b + flow @ b for a, b, flow in zip(density.marginals, middle, ahead, strict=True)]
        )
        self.slopes = [
            slope(cells) * scale / scale[:, None]
            for cells, scale in zip(density.cells, self.scales, strict=True)
        ]
        # The substeps that it takes for the coupling to be stable.
        self.count = int(span * max(one.ripple_rate for one in self._at(t + span / 2)) / STABLE_TURNS[-1]) + 1

    def scaled(self, train: Train) -> Train:
        return trains.weighted(train, [1 / scale for scale in self.scales])

    def extrapolated(self, train: Train, t: float, span: float, count: int) -> tuple[Train, float]:
        """With the error of the finer of its two runs."""
        halves, whole = self.strang(train, t, span, 2 * count), self.strang(train, t, span, count)
        best = self._sum([trains.scaled(halves, 4 / 3), trains.scaled(whole, -1 / 3)], trains.norm(halves))
        joint = trains.norm(trains.summed([best, trains.scaled(whole, -1)])) / trains.norm(best)
        return best, max(self._density(best).cdf_distance(self._density(whole)), joint / PER_TOL) / 4

    def result(self, train: Train, error: float) -> TrainStep:
        # Each substep loses the same directions, so those losses add up.
        return TrainStep(
            self._density(train).normalised(),
            error,
            self.cut_off * np.sqrt(self.count),
            self.terms,
            self.count,
        )

    def _density(self, train: Train) -> Density:
        return Density(self.density.cells, trains.weighted(train, self.scales))

    def strang(self, train: Train, t: float, span: float, count: int) -> Train:
        span /= count
        for start in t + span * np.arange(count):
            train = self._alone(train, start, span / 2)
            if not self.equation.coupling.is_empty:
                train = self._coupled(train, self._at(start + span / 2), span)
            train = self._alone(train, start + span / 2, span / 2)
        return train

    def _sum(self, parts: list[Train], size: float) -> Train:
        """Rounded, for a density whose norm is `size`."""
        share, spare = self.rounding.share, SPARE * (self.count > 1)
        train, dropped = trains.rounded(trains.summed(parts), share * size, self.rounding.rank, spare)
        self._count_loss(dropped / size - share)
        return train

    def _count_loss(self, excess: float) -> None:
        self.cut_off = float(np.hypot(self.cut_off, max(excess, 0) / 2))

    def _coupled(self, train: Train, now: list[AxisMotion], span: float) -> Train:
        links = self.equation.coupling.links(
            [one.factors for one in now], [one.field for one in now], self.slopes
        )
        fewest = np.searchsorted(STABLE_TURNS, span * max(one.ripple_rate for one in now)) + 1
        terms, size = [train], trains.norm(train)
        for order in range(1, MOST_TERMS + 1):
            product = coupling.applied(links, trains.scaled(terms[-1], span / order), self.spend)
            if not (share := np.linalg.norm(product[-1]) / size) < 3:
                break
            allowed = TERM_SHARE * order / np.sqrt(self.count) * self.rounding.share
            term, dropped = trains.truncated(product, allowed * size, self.rounding.rank)
            self._count_loss(dropped / size - allowed)
            terms.append(term)
            if order >= fewest and share < NEGLIGIBLE * self.rounding.share * (order + 1) / self.count**0.75:
                self.terms = max(self.terms, order)
                return self._sum(terms, size)
        raise TooLong

    def _alone(self, train: Train, t: float, span: float) -> Train:
        flows = zip(self._flow(t, span), self.scales, strict=True)
        return trains.mapped(train, [flow * scale / scale[:, None] for flow, scale in flows])

    def _flow(self, t: float, span: float) -> list[Array]:
        if (key := (0.0 if self.is_steady else t, span)) not in self._flows:
            halves = self._flows.get((0.0, span / 2)) if self.is_steady else None
            self._flows[key] = (
                [half @ half for half in halves]
                if halves
                else [linalg.expm(span * one.operator) for one in self._at(t + span / 2)]
            )
        return self._flows[key]

    def _at(self, t: float) -> list[AxisMotion]:
        if (key := 0.0 if self.is_steady else t) not in self._motions:
            self._motions[key] = motions(self.equation.products, self.equation.diffusion, self.density, t)
        return self._motions[key]
