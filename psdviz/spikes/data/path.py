"""The λ path of a fit to data: each support is refitted without the penalty, then scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from psdviz._core.text import counted
from psdviz.spikes.measure import Spikes
from psdviz.spikes.solver import Iterate, Recovery, without_penalty

SAME_SCORE = 1e-3  # Scores are on the scale of a log-likelihood, where this much is rounding.


@dataclass(frozen=True, repr=False, eq=False)
class PathPoint:
    """The BLASSO's `recovery` at one λ, its `refit` without the penalty, and that one's squared residual.

    The refit slides from `start`, or else from the recovery's own spikes.
    """

    recovery: Recovery
    start: Spikes | None = None

    @cached_property
    def _refitted(self) -> Iterate:
        return without_penalty(self.recovery, self.recovery.spikes if self.start is None else self.start)

    @property
    def refit(self) -> Spikes:
        return self._refitted.spikes

    @property
    def misfit(self) -> float:
        return 2 * self._refitted.objective

    @property
    def lam(self) -> float:
        return self.recovery.lam

    def __repr__(self) -> str:
        return f"PathPoint(lam={self.lam:.3g}, {counted(len(self.recovery.spikes), 'spike')})"


def best(path: Sequence[PathPoint], score: Callable[[PathPoint], float]) -> PathPoint:
    """Of the points that tie for the lowest score, the middle one among those with the fewest spikes."""
    lowest = min(map(score, path))
    tied = [point for point in path if score(point) <= lowest + SAME_SCORE]
    fewest = min(len(point.recovery.spikes) for point in tied)
    tied = [point for point in tied if len(point.recovery.spikes) == fewest]
    return tied[len(tied) // 2]
