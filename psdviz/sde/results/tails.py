"""A law's answers in its far tails. Beyond its reach a power tail is continued, and any other warns."""

import inspect
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning
from psdviz.sde.results.power_tail import PowerTail

# A call of cdf that gives no chance above this is about a tail. Beside a larger one, a tiny chance is as good
# as 0. sf is always about a tail.
TAIL_CHANCE = 0.1


class Tails:
    """Of a `Distribution`. Each of its methods is called by the public one that users call."""

    def __init__(self, law: Any) -> None:
        self.law, self.followed = law, min(law.accuracy.followed_tail, 0.5)

    def densities(self, points: Array) -> Array:
        densities: Array = self.law._pdf(points)
        for tail in self._powers.values():
            far = tail.holds(points[:, 0])
            densities[far] = tail.density(points[far, 0])
        return densities

    def chances(self, points: Array, side: int) -> Array:
        """Below the points, or for side 1 above them."""
        corners = np.full_like(points, (-np.inf, np.inf)[side]), points
        chances = np.clip(self.law._mass(*corners[:: 1 - 2 * side]), 0, 1)
        for own_side, tail in self._powers.items():
            far = tail.holds(points[:, 0])
            beyond = tail.beyond(points[far, 0])
            chances[far] = beyond if own_side == side else 1 - beyond
        is_of_a_tail = side == 1 or chances.max(initial=0) < TAIL_CHANCE
        if is_of_a_tail and self._is_unknown(points[chances < self.followed]):
            self._warn(("cdf", "sf")[side])
        return chances

    def probability(self, low: Array, high: Array) -> float:
        """Of the box with these corners, each (1, d)."""
        ends = np.r_[low[0], high[0]]
        for tail in self._powers.values():
            if tail.holds(ends).all():
                return float(np.ptp(tail.beyond(ends)))
        chance = float(np.clip(self.law._mass(low, high)[0], 0, 1))
        if chance < self.followed and self._is_unknown(self.law.reach.mean(axis=1).clip(low, high)):
            self._warn("probability")
        return chance

    def quantiles(self, levels: Array) -> Array:
        quantiles = np.array(self.law._ppf(levels))
        for side, end in enumerate(self.law._spaces[0].ends):
            chances = np.abs(side - levels)
            if tail := self._powers.get(side):
                far = (chances > 0) & (chances < tail.chances[0])
                quantiles[far] = tail.quantile(chances[far])
            elif not end.is_wall and ((chances > 0) & (chances < self.followed)).any():
                self._warn("ppf")
        return quantiles

    def require_reach(self, points: Array, name: str) -> None:
        if self._is_unknown(points):
            self._warn(name)

    def _is_unknown(self, points: Array) -> bool:
        """At any of them. Outside the support there is surely nothing, and a circle has no tails."""
        if not (self.followed and len(points)):
            return False
        (low, high), (first, last) = self.law.support.T, self.law.reach.T
        unknown = (((points < first) | (points > last)) & ~np.array(self.law.is_periodic)).any(axis=1)
        unknown &= ((points > low) & (points < high)).all(axis=1)
        for tail in self._powers.values():
            unknown &= ~tail.holds(points[:, 0])
        return bool(unknown.any())

    @cached_property
    def _powers(self) -> dict[int, PowerTail]:
        law = self.law
        if law.dim > 1 or law.tail_index == np.inf:
            return {}
        found = {
            side: law.accuracy.tails.get(side)
            or PowerTail.of_model(law._ppf, side, self.followed, law.tail_index)
            for side in np.flatnonzero(np.isinf(law.support[0])).tolist()
        }
        return {side: tail for side, tail in found.items() if tail}

    def _warn(self, name: str) -> None:
        """Users alone. psdviz itself reads a far tail only to frame a plot or a grid."""
        caller: Any = inspect.currentframe()
        for _ in range(3):
            caller = caller.f_back
        if not caller.f_globals.get("__name__", "").startswith("psdviz."):
            warnings.warn(
                f"{name} was asked beyond the law's reach: tail probabilities below {self.followed:.0e} may "
                "be off by any factor. A lower tol reaches further.",
                ToleranceWarning,
                stacklevel=4,
            )
