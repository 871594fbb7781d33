"""A law's far tails.

A model follows them only so far; beyond that, a power law is continued, and else it warns.
"""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning

# A power law is joined where the tail is so many times as likely as the last that the model follows.
JOINED_AT = 10.0
# And only if over the decade before, the model's own power is within this share of the known one.
SAME_POWER = 0.03


@dataclass(frozen=True)
class PowerTail:
    """Beyond `start`, its probability falls from `chance` as a power of the distance from `centre`."""

    centre: float
    start: float
    chance: float
    index: float

    @classmethod
    def joined(
        cls, ppf: Callable[[Array], Array], side: int, followed: float, index: float
    ) -> "PowerTail | None":
        """None if that side has not yet taken on the power, or is lighter."""
        chance = JOINED_AT * followed
        if not (index < np.inf and 0 < chance < 0.01):
            return None
        centre, nearer, start = ppf(np.abs(side - np.array([0.5, 10 * chance, chance])))
        own = 1 / np.log10((start - centre) / (nearer - centre))
        return cls(centre, start, chance, index) if abs(own / index - 1) < SAME_POWER else None

    def holds(self, x: Array) -> Array:
        return (x - self.centre) / (self.start - self.centre) > 1

    def beyond(self, x: Array) -> Array:
        return self.chance * ((x - self.centre) / (self.start - self.centre)) ** -self.index

    def density(self, x: Array) -> Array:
        return self.index * self.beyond(x) / np.abs(x - self.centre)

    def quantile(self, chances: Array) -> Array:
        return self.centre + (self.start - self.centre) * (chances / self.chance) ** (-1 / self.index)


def is_asked_by_a_user() -> bool:
    """Of the method that calls this. psdviz itself reads far tails only to frame a plot or a grid."""
    frame = inspect.currentframe()
    caller = frame and frame.f_back and frame.f_back.f_back
    return not (caller and caller.f_globals.get("__name__", "").startswith("psdviz."))


def warn_of_tail(name: str, followed: float) -> None:
    warnings.warn(
        f"{name} was asked beyond the law's reach: tail probabilities below {followed:.0e} may be off by any "
        "factor. A lower tol reaches further.",
        ToleranceWarning,
        stacklevel=3,
    )
