"""`reference`: a closed form if there is one, else a grid solution refined until two resolutions agree."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.messages import Message
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import USUAL_TOL
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.errors import COMPARE
from psdviz.sde.references.closed_form import closed_form
from psdviz.sde.references.grids import LawAt, placed_grid
from psdviz.sde.references.walled_grid import Extrapolated
from psdviz.sde.refinement import OverBudget, refine_along
from psdviz.sde.results.accuracy import Accuracy
from psdviz.sde.results.exits import FEW_SURVIVORS, ExitTime, within

# Beyond this error a grid solution would mislead more than it checks.
USELESS = 0.03


@dataclass(frozen=True, repr=False)
class Reference:
    """An independent solution, as `reference` gives it.

    Attributes
    ----------
    name : str
        "closed form" or "grid".
    t_end : float
        The horizon.
    error_estimate : float
        Of its CDFs, from two resolutions.
    """

    name: str
    t_end: float
    error_estimate: float
    _law_at: LawAt
    _sde: SDE

    def survival(self, t: ArrayLike) -> Array:
        """The share of paths that no wall has absorbed.

        Parameters
        ----------
        t : array_like
            Times up to `t_end`.
        """
        return _survival(self._law_at, within(t, self.t_end))[()]

    def exit_time(self, side: str | None = None, *, axis: int = 0) -> ExitTime:
        """The `ExitTime` by one wall, or by any.

        Parameters
        ----------
        side : {"low", "high"}, optional
            The wall; by default any.
        axis : int, optional
            The wall's axis, counted from 0.
        """
        walls = chosen_walls(self._sde.boundaries, self._sde.dim, side, axis)
        assert isinstance(self._law_at, Extrapolated)
        return ExitTime(self._law_at.exits, walls)

    def at(self, t: float) -> Any:
        """A law with the methods of a `Law`, but no model.

        Parameters
        ----------
        t : float
            A time up to `t_end`.
        """
        t = checks.number("t", t)
        if not 0 <= t <= self.t_end * (1 + 1e-12):
            raise ValueError(f"t must be between 0 and {self.t_end:g}, not {t:g}.")
        law = self._law_at(min(t, self.t_end))
        # A grid's CDF error is all that is known of its tails.
        error = min(self.error_estimate * max(FEW_SURVIVORS / float(self.survival(t)), 1), 1.0)
        law.accuracy = Accuracy(error, max(self.error_estimate, USUAL_TOL), 4 * error * (self.name == "grid"))
        return law

    def __repr__(self) -> str:
        return f"Reference({self.name}, to t = {self.t_end:.4g}, CDF error about {self.error_estimate:.0e})"


@one_blas_thread
def reference(
    sde: SDE, t_end: float, *, method: str = "auto", tol: float | None = None, progress: Progress = None
) -> Reference:
    """The law of an SDE by another method than that of `solve`.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    method : {"auto", "closed form", "grid"}, optional
        "auto" takes a closed form where one is known.
    tol : float, optional
        The CDF error that a grid is refined towards: 1e-5 for Brownian noise in one dimension, else 1.5e-4.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Reference
        With `at(t)`, `name`, and an `error_estimate` that says how far the refinement came.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point
    >>> from psdviz.sde import reference
    >>> truth = reference(SDE("-x", Brownian(1), Point(1)), t_end=1)
    >>> print(truth.name, f"{truth.at(1).mean():.3f}")
    closed form 0.368
    """
    require_equation(sde)
    t_end, usual = checks.positive("t_end", t_end), 1e-5 if sde.has_potential else 1.5e-4
    tol = usual if tol is None else checks.positive("tol", tol)
    if checks.choice("method", method, ("auto", "grid", "closed form")) != "grid":
        if exact := closed_form(sde, t_end):
            return Reference("closed form", t_end, 1e-7, exact, sde)
        if method == "closed form":
            raise ValueError('No closed form is known for this equation. Use method="grid".')
    with reporting(progress) as report:
        grid = placed_grid(sde, t_end, report)
        solved: dict[int, Any] = {}
        runs = (grid.solved(cells, report, solved) for cells in grid.cells)
        try:
            best = refine_along(runs, partial(_change, sde, t_end), 2 * (tol + grid.floor))
        except OverBudget:
            raise ValueError("A grid reference would take too long for this equation and horizon.") from None
    if (error := best.distance / 2 + grid.floor) > USELESS:
        raise ValueError(
            Message("A fixed grid cannot resolve this law, so there is no reference.", remedies=[COMPARE])
        )
    return Reference("grid", t_end, error, best.run, sde)


def _survival(law_at: LawAt, t: Array) -> Array:
    return law_at.exits.survival(t) if isinstance(law_at, Extrapolated) else np.ones_like(t)


def _change(sde: SDE, t_end: float, fine: LawAt, coarse: LawAt) -> float:
    worst, levels = 0.0, np.linspace(0.001, 0.999, 200)
    for t in t_end * np.array([0.02, 0.1, 0.3, 0.6, 1.0]):
        left = _survival(fine, t)
        worst = max(worst, abs(float(left - _survival(coarse, t))))
        if left < FEW_SURVIVORS:
            continue
        old, new = coarse(t), fine(t)
        for axis in range(sde.dim):
            marginal = new.marginal(axis)
            x = marginal.ppf(levels)
            worst = max(
                worst, float(np.nan_to_num(np.abs(old.marginal(axis).cdf(x) - marginal.cdf(x)).max(), nan=1))
            )
    return worst
