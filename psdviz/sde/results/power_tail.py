"""A tail that falls as a known power, continued from where a model or a grid last knows it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array

Quantiles = Callable[[Array], Array]

# A power law is joined where the tail is so many times as likely as the last that the model follows.
JOINED_AT = 10.0
# And only if over the decade before, the model's own power is within this share of the known one.
SAME_POWER = 0.03
# The tail probabilities that are read from a grid, for as long as its twin agrees on them to this share.
GRID_CHANCES, AGREEMENT = 10.0 ** -np.arange(2.5, 9, 0.25), 0.05


@dataclass(frozen=True)
class PowerTail:
    """The tail `chances` beyond some `places`. After the last, it falls as a power of the distance."""

    centre: float
    places: Array
    chances: Array
    index: float

    @classmethod
    def of_model(cls, ppf: Quantiles, side: int, followed: float, index: float) -> "PowerTail | None":
        chance = JOINED_AT * followed
        return cls._settled(ppf, side, np.array([chance]), index) if 0 < chance < 0.01 else None

    @classmethod
    def of_grid(
        cls, ppf: Quantiles, twin: Quantiles, side: int, followed: float, index: float
    ) -> "PowerTail | None":
        """A grid follows a tail much further than the model that was fitted to it."""
        chances = GRID_CHANCES[max(JOINED_AT * followed, 1e-4) > GRID_CHANCES]
        ours, theirs = (one(np.abs(side - chances)) - ppf(np.array([0.5])) for one in (ppf, twin))
        agreed = np.minimum.accumulate(np.abs(ours / theirs - 1) * index < AGREEMENT)
        return cls._settled(ppf, side, chances[agreed], index) if agreed.sum() > 4 else None

    @classmethod
    def _settled(cls, ppf: Quantiles, side: int, chances: Array, index: float) -> "PowerTail | None":
        """None if that side has not taken on the power by the last chance, or is lighter."""
        centre, nearer, *places = ppf(np.abs(side - np.r_[0.5, 10 * chances[-1], chances]))
        own = 1 / np.log10((places[-1] - centre) / (nearer - centre))
        return cls(centre, np.array(places), chances, index) if abs(own / index - 1) < SAME_POWER else None

    def holds(self, x: Array) -> Array:
        return (x - self.centre) / (self.places[0] - self.centre) > 1

    def beyond(self, x: Array) -> Array:
        return np.exp(np.interp(np.log(np.abs(x - self.centre)), self._logs[0], self._logs[1], right=-np.inf))

    def density(self, x: Array) -> Array:
        powers = -np.gradient(*self._logs[::-1])
        distances = np.abs(x - self.centre)
        return np.interp(np.log(distances), self._logs[0], powers) * self.beyond(x) / distances

    def quantile(self, chances: Array) -> Array:
        distances = np.exp(np.interp(-np.log(chances), -self._logs[1], self._logs[0]))
        return self.centre + np.sign(self.places[0] - self.centre) * distances

    @cached_property
    def _logs(self) -> Array:
        """Of the distances and the chances, continued beyond all floating-point numbers."""
        known = np.log([np.abs(self.places - self.centre), self.chances])
        return np.hstack([known, known[:, -1:] + np.outer([1, -self.index], [1, 2, 2000])])
