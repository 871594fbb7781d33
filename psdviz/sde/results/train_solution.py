"""The result of `solve` above three dimensions: a train at each step, and any time one step on."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.text import counted
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.sde import SDE
from psdviz.sde.results.accuracy import PER_TOL, joint_verdict
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.train_law import TrainLaw
from psdviz.sde.trains.march import Run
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


@dataclass(frozen=True, repr=False, eq=False)
class TrainSolution(Solution):
    """Its `error_estimate` is the greater of the CDF error and a twentieth of `joint_error`."""

    run: Run = field(kw_only=True)
    # Those of the steps and ranks alone; and with the worst square root that was measured.
    march_errors: TrainErrors = field(kw_only=True)
    errors: TrainErrors = field(kw_only=True)
    # The number of simulated paths that it was checked against.
    checked_paths: int = field(kw_only=True)
    # The joint error that its roots are made for.
    root_goal: float = field(kw_only=True)

    @classmethod
    def of(
        cls,
        sde: SDE,
        run: Run,
        tol: float,
        march_errors: TrainErrors,
        errors: TrainErrors,
        root_goal: float,
        remedy: str,
        seconds: float,
        checked_paths: int = 0,
    ) -> "TrainSolution":
        steps: Any = run.legs
        return cls(
            sde, steps, tol, errors.combined, np.inf, {}, remedy, seconds, run=run, march_errors=march_errors,
            errors=errors, checked_paths=checked_paths, root_goal=root_goal,
        )  # fmt: skip

    @property
    def joint_error(self) -> float:
        """An estimate of ∫|p − p_true|. The probability of any set is off by at most half of it."""
        return self.errors.joint

    @property
    def objective(self) -> float:
        """Nothing is minimised, so this is `joint_error`."""
        return self.joint_error

    @property
    def gap(self) -> None:
        return None

    @property
    def method(self) -> str:
        return "tensor train"

    @property
    def residual_share(self) -> float:
        return 0.0

    @property
    def method_summary(self) -> str:
        paths = f"checked against {self.checked_paths:,}" if self.checked_paths else "not checked against"
        return (
            "The density is followed as a tensor train, and the model is its square root. "
            f"It was {paths} simulated paths."
        )

    @property
    def message(self) -> str:
        sentence = joint_verdict(self.errors.cdf, self.errors.joint, self.tol)
        return sentence if self.converged else f"{sentence} {self.remedy}"

    def at(self, t: float) -> TrainLaw:
        """The law of X at one time. Its square root is found now, and measured.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.
        """
        law, errors = self._law(self._window(t)[1])
        if errors.combined > self.tol >= self.error_estimate:
            verdict = joint_verdict(errors.cdf, errors.joint, self.tol)
            warnings.warn(
                f"At this time the square root is less exact. {verdict}", ToleranceWarning, stacklevel=2
            )
        return law

    def mass(self, t: float) -> float:
        """1, since each step is normalised.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.
        """
        return float(self.run.at(self._window(t)[1]).marginals[0].sum())

    @property
    def _outline(self) -> str:
        rank = max(max(leg.ranks) for leg in self.run.legs)
        return f"{counted(len(self.windows), 'step')} of a {self.method} of rank up to {rank}"

    @property
    def _usual_times(self) -> Array:
        return np.append(self.t_min, self._ends)

    @cached_property
    def _law(self) -> Callable[[float], tuple[TrainLaw, TrainErrors]]:
        return lru_cache(KEPT_LAWS)(
            partial(_law_at, self.run, self.march_errors, self.errors, self.root_goal, self.tol)
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_law"}

    def _balance(self, t: float) -> "_Balance":
        return _Balance(self.run, self.at(t), self._window(t)[1])


@one_blas_thread
def _law_at(
    run: Run, march: TrainErrors, worst: TrainErrors, goal: float, tol: float, t: float
) -> tuple[TrainLaw, TrainErrors]:
    root = root_of(run.at(t), goal)
    own = march.with_root(root)
    errors = TrainErrors(max(own.cdf, worst.cdf), max(own.joint, worst.joint))
    return TrainLaw.judged(root.law.model, root.law._frame, errors.combined, errors.cdf, tol), errors


class _Balance:
    """The terms of the equation, by differences."""

    def __init__(self, run: Run, law: TrainLaw, t: float) -> None:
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
