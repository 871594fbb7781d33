"""`first_passage`: how long a path takes to meet an absorbing wall, and which wall it meets."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz._core.messages import marked
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.text import percent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, changes_in_time, require_equation
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.errors import InputError
from psdviz.sde.generator.base import Uncovered
from psdviz.sde.passage.backward import Passage
from psdviz.sde.passage.forward import by_evolution
from psdviz.sde.passage.moments import Moments
from psdviz.sde.passage.starts import FromStarts, from_starts, waiting_range
from psdviz.sde.results.checked import Checked, warn_of
from psdviz.sde.results.points import as_points, shaped


@dataclass(frozen=True, repr=False, eq=False)
class FirstPassage(Checked):
    """The exit from between the walls, as `first_passage` gives it.

    Attributes
    ----------
    mean, std : float
        Of the exit time. They are infinite if some paths never leave, or take too long.
    kramers, barrier : float or None
        With Brownian noise in one dimension, where every way out is over a smooth barrier: Kramers' estimate
        of the mean, and the lowest barrier's height in units of the noise's energy, kT.
    tol, error_estimate : float
        The largest relative error of `mean` and `std`, and absolute error of a probability.
    """

    _moments: Moments
    _last: dict[bytes, FromStarts] = field(default_factory=dict)

    _remedy = marked("The exit is too rare or too sharp for the budget: raise `tol`, or use more noise.")

    @property
    def mean(self) -> float:
        return self._moments.mean

    @property
    def std(self) -> float:
        return self._moments.std

    @property
    def kramers(self) -> float | None:
        return self._moments.kramers

    @property
    def barrier(self) -> float | None:
        return self._moments.barrier

    @property
    def _message(self) -> str:
        """It also says why a moment is infinite."""
        text = super()._message
        if (never := 1 - self.probability()) > self.tol:
            return text + (
                f" Exit is not certain: {percent(never)} of the paths never leave, so the mean is infinite."
            )
        if np.isinf(self.std):
            lacking = "mean" if np.isinf(self.mean) else "variance"
            return text + f" Some paths wander so far that the exit time has no finite {lacking}."
        return text

    def probability(self, side: str | None = None, *, axis: int = 0) -> float:
        """The chance of ever leaving by one wall.

        Parameters
        ----------
        side : {"low", "high"}, optional
            By default, any wall on any axis.
        axis : int, optional
            The axis that `side` is on.
        """
        walls = chosen_walls(self.sde.boundaries, self.sde.dim, side, axis)
        return min(float(self._moments.chances[walls].sum()), 1.0)

    @cached_property
    def range(self) -> Array:
        """The box (d, 2) in which paths wait for the exit, out to the walls; in one or two dimensions."""
        return waiting_range(Passage(self.sde, state_space(self.sde, self.tol)))

    def mean_from(self, x: ArrayLike) -> Array:
        """The mean exit time from each of these starts, in one or two dimensions.

        It is refined to `tol` for them, or comes with a `ToleranceWarning`.

        Parameters
        ----------
        x : array_like, shape (…, d)
            Starts between the walls, or on them. In one dimension, any shape.
        """
        found = self._from(x)
        warn_of("The mean time's relative size", found.time_error, self.tol, self._remedy)
        return shaped(found.times, x, self.sde.dim)

    def probability_from(self, x: ArrayLike, side: str | None = None, *, axis: int = 0) -> Array:
        """The committor: the chance of ever leaving by one wall, from each of these starts.

        Parameters
        ----------
        x : array_like, shape (…, d)
            As for `mean_from`.
        side : {"low", "high"}, optional
            By default, any wall on any axis.
        axis : int, optional
            The axis that `side` is on.
        """
        walls, found = chosen_walls(self.sde.boundaries, self.sde.dim, side, axis), self._from(x)
        warn_of("The chance", found.chance_error, self.tol, self._remedy)
        return shaped(np.clip(found.chances[walls].sum(axis=0), 0, 1), x, self.sde.dim)

    def _from(self, x: ArrayLike) -> FromStarts:
        """The last is kept, since the times and the chances are often wanted together."""
        starts = as_points("x", x, self.sde.dim)
        if (key := starts.tobytes()) not in self._last:
            with one_blas_thread:
                found = from_starts(Passage(self.sde, state_space(self.sde, self.tol)), starts, self.tol)
            self._last.clear()
            self._last[key] = found
        return self._last[key]

    def __repr__(self) -> str:
        return f"FirstPassage(mean {self.mean:.5g}, std {self.std:.5g})\n{self.message}"


def first_passage(sde: SDE, *, tol: float = 1e-3, progress: Progress = None) -> FirstPassage:
    """The mean and the spread of the time to meet an absorbing wall, and the chance of each wall.

    Parameters
    ----------
    sde : SDE
        An equation without t, with an absorbing wall.
    tol : float, optional
        The largest relative error of the times, and absolute error of the chances.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    FirstPassage
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Absorbing, Brownian, Point, first_passage
    >>> leaving = first_passage(SDE("1", Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)]))
    >>> print(f"{leaving.mean:.3f} {leaving.probability('high'):.3f}")
    0.762 0.881
    """
    require_equation(sde)
    tol = checked_tol(tol, sde.dim)
    chosen_walls(sde.boundaries, sde.dim, None, 0)
    if changes_in_time(sde):
        raise InputError(
            "first_passage needs an equation without t. Use solve(…).exit_time() instead.", "drift"
        )
    space = state_space(sde, tol)
    with reporting(progress) as report, one_blas_thread:
        report(0, "Finding the exit time")
        moments, error = _moments(Passage(sde, space), tol, report)
        report(1, "Done")
    inherited = sum(weight * law.error_estimate for weight, law in sde.initial.parts()) + space.overhang
    return FirstPassage(sde, tol, min(error + inherited, 1.0), moments)._announced()


def _moments(passage: Passage, tol: float, report: Report) -> tuple[Moments, float]:
    """By the generator. In the plane its mesh may not hold the paths, and the moving grid then takes over."""
    sde, space = passage.sde, passage.space
    if sde.dim == 1:
        space.require_unreachable()
        return passage.moments(tol, report)
    if sde.dim == 2 and not space.reachable.any():
        with suppress(Uncovered):
            if (found := passage.moments(tol, report))[1] <= tol:
                return found
    return by_evolution(sde, space, tol, report)
