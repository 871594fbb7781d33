"""What a sweep can measure of an equation. Each quantity says when it applies, and how far to trust it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError, ToleranceWarning
from psdviz._core.messages import marked
from psdviz._core.progress import Report
from psdviz.sde.dynamics.correlation import SPECTRUM_SLACK, autocorrelation
from psdviz.sde.dynamics.coverings import require_autonomous, suited_tol
from psdviz.sde.dynamics.modes import relaxation_modes
from psdviz.sde.equation.formula import axis_names
from psdviz.sde.equation.sde import SDE, changes_in_time
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.first_passage import FirstPassage, first_passage
from psdviz.sde.results.accuracy import verdict
from psdviz.sde.results.checked import Checked
from psdviz.sde.results.law import Law
from psdviz.sde.solve import solve
from psdviz.sde.stationary import stationary
from psdviz.sde.steady.line import round_a_circle
from psdviz.sde.studies.peaks import peaks

# A case that misses its tolerance says so in its row, and the sweep then warns once for all.
warnings.filterwarnings("ignore", category=ToleranceWarning, module=__name__)

IN_THE_TAILS = "It depends on where the law is least accurate, and may be off by more than a few percent."
ON_THE_EDGE = "The law is so near a change of shape that its peaks cannot be counted for sure."
BELOW_ITS_ERROR = marked("It is too small to be told from its own error. Lower `tol`.")
PROBES = 2000  # draws at which a function's range is found

Found = dict[str, Any]


def found(value: float, error: float, note: str = "", **more: Any) -> Found:
    """A `note` says why the value is in doubt."""
    return {"value": float(value), "error": float(error), **more, "doubtful": bool(note), "note": note}


@dataclass(frozen=True)
class Quantity(ABC):
    """Without `t`, it is of the stationary law, or of the exit over all time."""

    t: float | None
    axis: int
    tol: float
    interval: tuple[float, float]
    side: str | None

    @abstractmethod
    def label(self, sde: SDE) -> str: ...

    @abstractmethod
    def require_suited(self, sde: SDE) -> None:
        """Refuses what no value of the parameter could mend."""

    @abstractmethod
    def of(self, sde: SDE, report: Report) -> Found: ...

    def missing(self, reason: str) -> Found:
        return found(np.nan, np.nan, reason)


class OfLaw(Quantity):
    @abstractmethod
    def of_law(self, law: Law, sde: SDE) -> Found: ...

    def require_suited(self, sde: SDE) -> None:
        if self.t is None and (sde.absorbs or changes_in_time(sde)):
            cause = "an absorbing wall takes its paths" if sde.absorbs else "it depends on t"
            raise InputError(f"The equation has no stationary law: {cause}. Give a time t.", "t")

    def of(self, sde: SDE, report: Report) -> Found:
        if self.t is None:
            law = stationary(sde, tol=self.tol, progress=report)
        else:
            law = solve(sde, self.t, tol=self.tol, progress=report).at(self.t)
        row = self.of_law(law, sde)
        return (
            row if law.converged else row | {"doubtful": True, "note": verdict(law.error_estimate, self.tol)}
        )


def _expected(law: Law, f: Callable[[Array], Any]) -> Found:
    value, doubtful = law.expectation(f)
    return found(value, _error_of_mean(law, f), IN_THE_TAILS * doubtful)


def _error_of_mean(law: Law, f: Callable[[Array], Any]) -> float:
    """A CDF error of ε moves about that much mass from the least of f to the greatest."""
    return float(law.error_estimate * np.ptp(f(law.rvs(PROBES, rng=0))))


class Mean(OfLaw):
    order, lacking = 1, "mean"

    def label(self, sde: SDE) -> str:
        return f"Mean of {axis_names(sde.dim)[self.axis]}"

    def of_law(self, law: Law, sde: SDE) -> Found:
        one = law.marginal(self.axis)
        (value,), (doubtful,) = one.moment(self.order)
        if not np.isfinite(value):
            return found(
                value, np.nan, f"The true law has no finite {self.lacking}: its tails are too heavy."
            )
        centre = one.moment(1)[0][0]
        return found(
            value, _error_of_mean(one, lambda x: (x - centre) ** self.order), IN_THE_TAILS * bool(doubtful)
        )


class Variance(Mean):
    order, lacking = 2, "variance"

    def label(self, sde: SDE) -> str:
        return f"Variance of {axis_names(sde.dim)[self.axis]}"


class Spread(Variance):
    def label(self, sde: SDE) -> str:
        return f"Standard deviation of {axis_names(sde.dim)[self.axis]}"

    def of_law(self, law: Law, sde: SDE) -> Found:
        row = super().of_law(law, sde)
        spread = row["value"] ** 0.5
        return row | {"value": spread, "error": row["error"] / (2 * spread)}


@dataclass(frozen=True)
class MeanOfFunction(OfLaw):
    f: Callable[[Array], Any]

    def label(self, sde: SDE) -> str:
        return "E f(X)"

    def of_law(self, law: Law, sde: SDE) -> Found:
        return _expected(law, self.f)


class Probability(OfLaw):
    def label(self, sde: SDE) -> str:
        (low, high), x = self.interval, axis_names(sde.dim)[self.axis]
        if high == np.inf:
            return f"P({x} > {low:g})"
        return f"P({x} < {high:g})" if low == -np.inf else f"P({low:g} < {x} < {high:g})"

    def require_suited(self, sde: SDE) -> None:
        if np.isinf(self.interval).all():
            raise InputError("A probability needs an interval with at least one end.", "interval")
        super().require_suited(sde)

    def of_law(self, law: Law, sde: SDE) -> Found:
        error = np.isfinite(self.interval).sum() * law.error_estimate
        chance = law.marginal(self.axis).probability(*self.interval)
        return found(chance, error, BELOW_ITS_ERROR * (chance < law.accuracy.followed_tail))


class MeanVelocity(OfLaw):
    def label(self, sde: SDE) -> str:
        return "Mean velocity" + f" of {axis_names(sde.dim)[self.axis]}" * (sde.dim > 1)

    def require_suited(self, sde: SDE) -> None:
        ends = {wall.end.tag for (axis, _), wall in sde.boundaries.items() if axis == self.axis}
        if ends != {"periodic"} and (ends or self.t is None):
            raise InputError("A mean velocity needs a circle, or a time t and no walls.", "quantity")
        super().require_suited(sde)

    def of_law(self, law: Law, sde: SDE) -> Found:
        row = _expected(law, lambda x: sde.drift_at(x, self.t or 0.0)[:, self.axis])
        return row if abs(row["value"]) > row["error"] else row | {"doubtful": True, "note": BELOW_ITS_ERROR}

    def of(self, sde: SDE, report: Report) -> Found:
        if self.t is not None or not sde.has_potential:
            return super().of(sde, report)
        velocity, error = round_a_circle(sde, self.tol)
        return found(velocity, abs(velocity) * error, BELOW_ITS_ERROR * (error > self.tol))


class PeakCount(OfLaw):
    """Its value is the number of peaks."""

    def label(self, sde: SDE) -> str:
        return f"State {axis_names(sde.dim)[self.axis]}"

    def of_law(self, law: Law, sde: SDE) -> Found:
        places, sure = peaks(one := law.marginal(self.axis))
        return found(len(places), 0, ON_THE_EDGE * (not sure), peaks=places, law=one)

    def missing(self, reason: str) -> Found:
        return found(np.nan, np.nan, reason, peaks=(), law=None)


class OfExit(Quantity):
    @abstractmethod
    def of_passage(self, passage: FirstPassage) -> Found: ...

    def require_suited(self, sde: SDE) -> None:
        chosen_walls(sde.boundaries, sde.dim, self.side, self.axis)
        if self.t is not None:
            raise InputError("The exit is taken over all time. Leave out t.", "t")
        if changes_in_time(sde):
            raise InputError("The exit over all time needs an equation without t.", "quantity")

    def of(self, sde: SDE, report: Report) -> Found:
        passage = first_passage(sde, tol=self.tol, progress=report)
        row = self.of_passage(passage)
        sound = passage.converged and np.isfinite(row["value"])
        return row if sound else row | {"doubtful": True, "note": passage._message}


class MeanExitTime(OfExit):
    def label(self, sde: SDE) -> str:
        return "Mean exit time"

    def require_suited(self, sde: SDE) -> None:
        if self.side is not None:
            raise InputError("The mean exit time is to any wall. Leave out side.", "side")
        super().require_suited(sde)

    def of_passage(self, passage: FirstPassage) -> Found:
        kramers = np.nan if passage.kramers is None else passage.kramers
        return found(passage.mean, passage.mean * passage.error_estimate, kramers=kramers)

    def missing(self, reason: str) -> Found:
        return found(np.nan, np.nan, reason, kramers=np.nan)


class ExitProbability(OfExit):
    def label(self, sde: SDE) -> str:
        wall = f"the {self.side} wall" + f" of {axis_names(sde.dim)[self.axis]}" * (sde.dim > 1)
        return f"Chance to leave by {wall}" if self.side else "Chance ever to leave"

    def of_passage(self, passage: FirstPassage) -> Found:
        return found(passage.probability(self.side, axis=self.axis), passage.error_estimate)


class OfDynamics(Quantity):
    @abstractmethod
    def measured(self, sde: SDE, report: Report) -> tuple[float, float, Checked]:
        """The value, its relative error, and the result that it was read from."""

    def require_suited(self, sde: SDE) -> None:
        suited_tol(sde, self.tol, name := f"The {self.label(sde).lower()}")
        require_autonomous(sde, name)
        if self.t is not None:
            raise InputError(f"{name} is taken over all time. Leave out t.", "t")

    def of(self, sde: SDE, report: Report) -> Found:
        value, error, result = self.measured(sde, report)
        return found(value, value * error, "" if result.converged else result._message)


class Gap(OfDynamics):
    def label(self, sde: SDE) -> str:
        return "Spectral gap"

    def measured(self, sde: SDE, report: Report) -> tuple[float, float, Checked]:
        modes = relaxation_modes(sde, 1 if sde.absorbs else 2, tol=self.tol, progress=report)
        return modes.gap, modes.error_estimate, modes


class CorrelationTime(OfDynamics):
    def label(self, sde: SDE) -> str:
        return "Correlation time" + f" of {axis_names(sde.dim)[self.axis]}" * (sde.dim > 1)

    def require_suited(self, sde: SDE) -> None:
        super().require_suited(sde)
        if sde.absorbs:
            raise InputError("A correlation time needs a stationary law, and a wall absorbs.", "quantity")

    def measured(self, sde: SDE, report: Report) -> tuple[float, float, Checked]:
        result = autocorrelation(sde, axis=self.axis, tol=self.tol, progress=report)
        return result.time, SPECTRUM_SLACK * result.error_estimate, result


QUANTITIES: dict[str, type[Quantity]] = {
    "density": PeakCount,
    "mean": Mean,
    "std": Spread,
    "variance": Variance,
    "probability": Probability,
    "velocity": MeanVelocity,
    "exit_time": MeanExitTime,
    "exit_probability": ExitProbability,
    "gap": Gap,
    "correlation_time": CorrelationTime,
}
