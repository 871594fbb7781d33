"""The λ path of a fit to data: each support is refitted without the penalty, then scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psdviz.spikes.measure import Spikes, counted
from psdviz.spikes.solver import Recovery, without_penalty

SAME_SCORE = 1e-3  # Scores are on the scale of a log-likelihood, where this much is rounding.


@dataclass(frozen=True, repr=False, eq=False)
class PathPoint:
    """The BLASSO's `recovery` at one λ, its `refit` without the penalty, and that one's squared residual."""

    recovery: Recovery
    refit: Spikes
    misfit: float

    @classmethod
    def of(cls, recovery: Recovery) -> "PathPoint":
        refit = without_penalty(recovery)
        return cls(recovery, refit.spikes, 2 * refit.objective)

    @property
    def lam(self) -> float:
        return self.recovery.lam

    def __repr__(self) -> str:
        return f"PathPoint(lam={self.lam:.3g}, {counted(len(self.refit), 'component')})"


def best(path: Sequence[PathPoint], scores: Sequence[float]) -> PathPoint:
    """Of the points that tie for the lowest score, the middle one among those with the fewest spikes."""
    tied = [point for point, score in zip(path, scores, strict=True) if score <= np.min(scores) + SAME_SCORE]
    fewest = min(len(point.recovery.spikes) for point in tied)
    tied = [point for point in tied if len(point.recovery.spikes) == fewest]
    return tied[len(tied) // 2]
