"""A user's function of the state: a number, a formula or a callable."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.sde import SDE

Given = float | str | Callable[[Array], ArrayLike]


class StateFunction:
    def __init__(self, given: Given, sde: SDE, argument: str) -> None:
        if not (callable(given) or isinstance(given, str | Real)):
            raise InputError(
                f"{argument} must be a number, a formula or a function, not {given!r:.60}.", argument
            )
        self.given, self.argument = given, argument
        self.formula = None if callable(given) else Formula(str(given), sde.dim, sde.parameters, argument)
        self.text = self.formula.text if self.formula else argument
        self.depends_on_time = bool(self.formula and "t" in self.formula.variables)

    def __call__(self, points: Array, t: float = 0.0) -> Array:
        """At states (n, d) that paths can reach, so it has to be finite there."""
        values = self._values(points, t)
        if values.shape not in ((), points.shape[:1]):
            raise InputError(
                f"{self.argument} must give one number for each of its {len(points):,} points, but gave "
                f"shape {values.shape}.",
                self.argument,
            )
        values = values + np.zeros(len(points))
        if (failed := ~np.isfinite(values)).any():
            place = ", ".join(f"{x:.4g}" for x in points[failed][failed.sum() // 2])
            raise InputError(
                f"{self.argument} is undefined or infinite at {place}, where paths can go.", self.argument
            )
        return values

    def _values(self, points: Array, t: float) -> Array:
        function: Any = self.given
        with np.errstate(all="ignore"):
            if self.formula:
                return np.asarray(self.formula(list(points.T), t), float)
            own = points[:, 0].copy() if points.shape[1] == 1 else points.copy()
            return checks.real_array(f"The result of {self.argument}", function(own))
