"""The λ path of a fit to data: each support is refitted without the penalty, then scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from psdviz._core.text import counted
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.measure import Spikes
from psdviz.spikes.solver import Recovery, without_penalty

SAME_SCORE = 1e-3  # Scores are on the scale of a log-likelihood, where this much is rounding.


@dataclass(frozen=True, repr=False, eq=False)
class PathPoint:
    """The BLASSO's `recovery` at one λ, its `refit` without the penalty, and that one's squared residual."""

    recovery: Recovery
    refit: Spikes
    misfit: float

    @classmethod
    def of(cls, recovery: Recovery, start: Spikes | None = None) -> "PathPoint":
        """The refit slides from `start`, or else from the recovery's own spikes."""
        refit = without_penalty(recovery, recovery.spikes if start is None else start)
        return cls(recovery, refit.spikes, 2 * refit.objective)

    @property
    def lam(self) -> float:
        return self.recovery.lam

    def __repr__(self) -> str:
        return f"PathPoint(lam={self.lam:.3g}, {counted(len(self.refit), 'component')})"


@dataclass(frozen=True, repr=False, eq=False)
class PathFit:
    """A fit whose terms were proposed by `recovery`, the BLASSO's solution at one λ of its `path`."""

    recovery: Recovery
    path: tuple[PathPoint, ...]

    @property
    def lam(self) -> float:
        return self.recovery.lam

    @property
    def certificate(self) -> Certificate:
        """η_λ, as a function of a rate or a mean."""
        return self.recovery.certificate


def best(path: Sequence[PathPoint], score: Callable[[PathPoint], float]) -> PathPoint:
    """Of the points that tie for the lowest score, the middle one among those with the fewest spikes."""
    lowest = min(map(score, path))
    tied = [point for point in path if score(point) <= lowest + SAME_SCORE]
    fewest = min(len(point.recovery.spikes) for point in tied)
    tied = [point for point in tied if len(point.recovery.spikes) == fewest]
    return tied[len(tied) // 2]
