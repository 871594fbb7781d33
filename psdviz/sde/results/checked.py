"""The verdict of a result that was refined until two runs agreed."""

import warnings
from dataclasses import dataclass
from typing import ClassVar, Self

from psdviz._core.checks import ToleranceWarning
from psdviz._core.messages import marked, plain
from psdviz.sde.equation.drift_table import BEYOND_THE_TABLE, MOST_GUESSED, TableDrift
from psdviz.sde.equation.sde import SDE


@dataclass(frozen=True, repr=False, eq=False)
class Checked:
    sde: SDE
    tol: float
    error_estimate: float

    # What the error is of, and what to do if it is too large.
    _measure: ClassVar[str] = "relative error"
    _remedy: ClassVar[str] = marked(
        "The equation has finer detail than the budget allows: raise `tol`, or use more noise."
    )

    @property
    def converged(self) -> bool:
        """Whether `error_estimate` is within `tol`."""
        return bool(self.error_estimate <= self.tol)

    @property
    def message(self) -> str:
        """Whether to trust the result, and what to change if not."""
        return plain(self._message)

    @property
    def _message(self) -> str:
        side = "within" if self.converged else "above"
        text = (
            f"The {self._measure} is about {self.error_estimate:.1e}, {side} the tolerance of {self.tol:g}."
        )
        is_guessed = isinstance(self.sde.drift, TableDrift) and self.error_estimate > MOST_GUESSED
        remedy = "" if self.converged else " " + (BEYOND_THE_TABLE if is_guessed else self._remedy)
        return text + remedy + sampling_caveat(self.sde)

    def _announced(self) -> Self:
        """For a public function to return."""
        if not self.converged:
            warnings.warn(self.message, ToleranceWarning, stacklevel=3)
        return self


def sampling_caveat(sde: SDE, how_often: str = "at least once in each cell and step") -> str:
    sentence = f" The drift is a function, which was sampled {how_often}; a narrower feature would be missed."
    return "" if sde.is_readable else sentence


def warn_of(what: str, error: float, tol: float, advice: str) -> None:
    """For a method that was asked for more than its result's verdict covers."""
    if not error <= tol:
        warnings.warn(
            f"{what} may be off by {error:.1e}, above {tol:g}. {advice}", ToleranceWarning, stacklevel=3
        )
