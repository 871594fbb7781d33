"""The laws above three dimensions: a train at each step, and any time one step on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.text import counted
from psdviz._core.threads import one_blas_thread
from psdviz.sde.results.accuracy import PER_TOL, joint_verdict
from psdviz.sde.results.laws import Diagnostics, Laws
from psdviz.sde.trains.integration import Leg, TrainRun
from psdviz.sde.trains.law import TrainLaw
from psdviz.sde.trains.root import Root, root_of

KEPT_LAWS = 8
# The share of a cell over which differences are taken.
SPACE_DIFFERENCE = 0.02


@dataclass(frozen=True)
class TrainErrors:
    """Of any marginal CDF, and of the joint density in L¹."""

    cdf: float
    joint: float

    @property
    def combined(self) -> float:
        """What `tol` is held against."""
        return min(max(self.cdf, self.joint / PER_TOL), 1.0)

    def with_root(self, root: Root) -> "TrainErrors":
        return TrainErrors(self.cdf + root.cdf_error, min(float(np.hypot(self.joint, root.joint_error)), 2.0))


@dataclass(frozen=True, eq=False)
class TrainLaws(Laws):
    """Their `error_estimate` is the greater of the CDF error and a twentieth of the joint error."""

    run: TrainRun
    # Those of the steps and ranks alone; and with the worst square root that was measured.
    step_errors: TrainErrors
    errors: TrainErrors
    # The joint error that its roots are made for.
    root_goal: float
    remedy: str
    # The number of simulated paths that it was checked against.
    checked_paths: int = 0

    @property
    def pieces(self) -> Sequence[Leg]:
        return self.run.legs

    @property
    def error_estimate(self) -> float:
        return self.errors.combined

    @property
    def diagnostics(self) -> Diagnostics:
        paths = f"checked against {self.checked_paths:,}" if self.checked_paths else "not checked against"
        summary = (
            "The density is followed as a tensor train, and the model is its square root. "
            f"It was {paths} simulated paths."
        )
        rank = max(max(leg.ranks) for leg in self.run.legs)
        outline = f"{counted(len(self.pieces), 'step')} of a tensor train of rank up to {rank}"
        return Diagnostics("tensor train", summary, outline, self.errors.joint, joint_error=self.errors.joint)

    def verdict(self, tol: float) -> str:
        return joint_verdict(self.errors.cdf, self.errors.joint, tol)

    def at(self, t: float, tol: float) -> tuple[TrainLaw, str]:
        """Its square root is found now, and measured."""
        law, errors = self._law(tol, t)
        return (
            law,
            f"At this time the square root is less exact. {joint_verdict(errors.cdf, errors.joint, tol)}",
        )

    def mass(self, t: float) -> float:
        return float(self.run.at(t).marginals[0].sum())

    def terms(self, t: float) -> "_Balance":
        return _Balance(self.run, self.at(t, self.error_estimate)[0], t)

    def usual_times(self, t_end: float) -> Array:
        return np.array([self.pieces[0].start, *(leg.end for leg in self.pieces)])

    @cached_property
    def _law(self) -> Callable[[float, float], tuple[TrainLaw, TrainErrors]]:
        return lru_cache(KEPT_LAWS)(partial(_law_at, self.run, self.step_errors, self.errors, self.root_goal))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_law"}


@one_blas_thread
def _law_at(
    run: TrainRun, steps: TrainErrors, worst: TrainErrors, goal: float, tol: float, t: float
) -> tuple[TrainLaw, TrainErrors]:
    root = root_of(run.at(t), goal)
    own = steps.with_root(root)
    errors = TrainErrors(max(own.cdf, worst.cdf), max(own.joint, worst.joint))
    return TrainLaw.judged(root.law.model, root.law._frame, errors.combined, errors.cdf, tol), errors


class _Balance:
    """The terms of the equation, by differences."""

    def __init__(self, run: TrainRun, law: TrainLaw, t: float) -> None:
        self.run, self.law, self.t = run, law, t
        self.steps = np.diag(SPACE_DIFFERENCE * law._frame.scales(0.0))

    def current(self, x: Array) -> Array:
        slopes = [(self.law.pdf(x + h) - self.law.pdf(x - h)) / (2 * h.max()) for h in self.steps]
        carried = self.run.equation.sde.drift_at(x, self.t) * self.law.pdf(x)[:, None]
        return np.asarray(carried - np.column_stack(slopes) @ self.run.equation.diffusion)

    def residual(self, x: Array) -> Array:
        """Each time has its own square root, so ∂p/∂t is that of the density under them, over a step."""
        leg = self.run.leg_at(self.t)
        times = np.linspace(leg.start, leg.end, 5)
        values = [self.run.within(leg, t).pdf(x) for t in times]
        total = np.polyfit((times - self.t) / np.ptp(times), values, 3)[-2] / np.ptp(times)
        for axis, h in enumerate(self.steps):
            total += (self.current(x + h) - self.current(x - h))[:, axis] / (2 * h.max())
        return np.asarray(total)
