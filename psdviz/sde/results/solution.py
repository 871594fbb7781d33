"""The result of `solve`: a law for every time, and how far to trust it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.messages import plain
from psdviz.sde.budget import CALLABLE_PER_CELL, CALLABLE_TIMES
from psdviz.sde.equation.formula import axis_names
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.results.checked import sampling_caveat
from psdviz.sde.results.currents import ALLOWED, SOUND, Current
from psdviz.sde.results.exits import ExitTable, ExitTime, within
from psdviz.sde.results.law import Law
from psdviz.sde.results.laws import Laws
from psdviz.sde.storage.writing import Destination, save

if TYPE_CHECKING:
    import pandas as pd

MAX_TIMES = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """The law of X at every time from `t_min` to `t_end`, as `solve` and `load` give it.

    Attributes
    ----------
    sde : SDE
        The equation.
    windows : tuple
        Each time window's `start`, `end`, `shape`, `centres`, `model` and solver `report`. Above three
        dimensions they are the time steps, with `start`, `end` and `ranks`.
    tol, error_estimate : float
        The largest error of any marginal CDF: as asked for, and as estimated.
    options : mapping
        What was given by hand.
    seconds : float
        How long the solve took.
    """

    sde: SDE
    t_end: float
    tol: float
    # Or what builds them, when they are first asked for: exit times need no model of the survivors.
    _laws: Laws | Callable[[], Laws]
    # None where nothing absorbs.
    exits: ExitTable | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    # Another current than the model's at a time, where there is one.
    _current: Callable[[float], Current | None] | None = None

    @cached_property
    def laws(self) -> Laws:
        """The method's own record of the laws."""
        if isinstance(self._laws, Laws):
            return self._laws
        laws = self._laws()
        if laws.error_estimate > self.tol:
            warnings.warn(f"{laws.verdict(self.tol)} {laws.remedy}", ToleranceWarning, stacklevel=4)
        return laws

    @property
    def is_deferred(self) -> bool:
        """Whether it came with its exit times alone, and makes the survivors' models at their first use."""
        return not isinstance(self._laws, Laws)

    @property
    def windows(self) -> Sequence[Any]:
        return self.laws.pieces

    @property
    def t_min(self) -> float:
        return self.windows[0].start

    @property
    def error_estimate(self) -> float:
        return self.laws.error_estimate

    @property
    def converged(self) -> bool:
        return bool(self.error_estimate <= self.tol)

    @property
    def objective(self) -> float:
        """The residual objective, summed over the windows that minimise it.

        If none does, it is the projections' squared Hellinger distance to the grid solution. For a tensor
        train it is `joint_error`.
        """
        return self.laws.diagnostics.objective

    @property
    def gap(self) -> float | None:
        """The largest relative duality gap. None if a window is a projection, which has no certificate."""
        return self.laws.diagnostics.gap

    @property
    def joint_error(self) -> float | None:
        """Above three dimensions, an estimate of ∫|p − p_true|.

        A probability is off by half of it at most.
        """
        return self.laws.diagnostics.joint_error

    @property
    def method(self) -> str:
        """The solvers' names: "interior point", "cvxpy", "low-rank fit" for a projection, "tensor train"."""
        return self.laws.diagnostics.method

    @property
    def residual_share(self) -> float:
        """The share of the horizon on which the model minimises the residual. The rest is a projection."""
        return self.laws.diagnostics.residual_share

    @property
    def method_summary(self) -> str:
        """In plain words, how the model was found."""
        return self.laws.diagnostics.method_summary

    @property
    def remedy(self) -> str:
        """What to change if the tolerance is missed."""
        return plain(self.laws.remedy)

    @property
    def message(self) -> str:
        """Whether to trust the result, and if not what to change."""
        return plain(self._message)

    @property
    def _message(self) -> str:
        sentence = self.laws.verdict(self.tol)
        how_often = f"{CALLABLE_TIMES:,} times over the horizon and {CALLABLE_PER_CELL} times in each cell"
        sampled = sampling_caveat(self.sde, *([] if self.sde.noise_terms.jumps else [how_often]))
        return sentence + ("" if self.converged else " " + self.remedy) + sampled

    def at(self, t: float) -> Law:
        """The law of X at one time. With absorbing walls, it is that of the paths that are still inside.

        `tol` covers it while over 1% are. After that it has its own `error_estimate`, and a
        `ToleranceWarning` if that is above `tol`.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.

        Returns
        -------
        Law
        """
        law, doubt = self.laws.at(self._time(t), self.tol)
        if self.converged and not law.converged:
            warnings.warn(doubt, ToleranceWarning, stacklevel=2)
        return law

    def survival(self, t: ArrayLike) -> Array:
        """The chance to have met no absorbing wall.

        Parameters
        ----------
        t : array_like
            Times from 0 to `t_end`.
        """
        times = within(t, self.t_end)
        return (self.exits.survival(times) if self.exits else np.ones_like(times))[()]

    def exit_time(self, side: str | None = None, *, axis: int = 0) -> ExitTime:
        """The law of the time at which a path meets an absorbing wall.

        Parameters
        ----------
        side : {"low", "high"}, optional
            By default, any wall on any axis.
        axis : int, optional
            The axis that `side` is on.

        Returns
        -------
        ExitTime
            With `pdf`, `cdf` and `rvs`. It is not normalised.
        """
        walls = chosen_walls(self.sde.boundaries, self.sde.dim, side, axis)
        assert self.exits is not None
        return ExitTime(self.exits, walls)

    def mean_velocity(self, t: float) -> Any:
        """The mean drift, which on a circle is how fast the law turns; shape (d,) for d > 1.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.
        """
        law, dim = self.at(t), self.sde.dim
        means = [law.expect(lambda x, a=a: self.sde.drift_at(x, t)[:, a]) for a in range(dim)]  # type: ignore[misc]
        return means[0] if dim == 1 else np.array(means)

    def mass(self, t: float) -> float:
        """The model's mass before `at` normalises it. On a box, stable noise carries some away.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.
        """
        return self.laws.mass(self._time(t))

    def residual(self, x: ArrayLike, t: float) -> Array:
        """∂p/∂t minus the Fokker–Planck operator of p, for the density p that `at` gives.

        With absorbing walls, the growth that keeps p normalised is taken out.

        Parameters
        ----------
        x : array_like, shape (n, d)
            The points.
        t : float
            A time from `t_min` to `t_end`.
        """
        values = self.laws.terms(self._time(t)).residual(self._points(x))
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

    def current(self, x: ArrayLike, t: float) -> Array:
        """The probability current J, with ∂p/∂t = −div J; shape (n,) for d = 1, else (n, d).

        With absorbing walls it is that of the survivors: multiply by `survival` for the flux of all paths.
        It is right to 5% of its peak, or warns. Where the model's own is not that good, an automatic solve
        on a line takes it from the generator.

        Parameters
        ----------
        x : array_like, shape (n, d)
            The points.
        t : float
            A time from `t_min` to `t_end`.
        """
        points, field = self._points(x), self.current_field(t)
        if not field.is_within(ALLOWED):
            doubt = f"The current may be off by {field.error:.1e}, beside a peak of {field.peak:.1e}."
            warnings.warn(f"{doubt} Lower tol, unless it has died away.", ToleranceWarning, stacklevel=2)
        values = field.at(points)[:, 0] if self.sde.dim == 1 else field.at(points)
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

    def current_field(self, t: float) -> Current:
        """`current` without its warning, for a caller that reads the `peak` and the `error` itself.

        Parameters
        ----------
        t : float
            A time from `t_min` to `t_end`.
        """
        t = self._time(t)
        own = Current.of_model(self.laws, t, self.laws.at(t, self.tol)[0])
        if own.is_within(SOUND) or self.options or not (other := self._current and self._current(t)):
            return own
        return other if other.error < own.error else own

    def probability(self, low: ArrayLike, high: ArrayLike, times: ArrayLike | None = None) -> Array:
        """P(low < X < high) at each time.

        Parameters
        ----------
        low, high : array_like, shape (d,)
            One bound for each axis.
        times : array_like, optional
            By default, 101 even times; above three dimensions, the ends of the steps.
        """
        return np.array([self.at(t).probability(low, high) for t in self._times(times)])

    def moments(self, times: ArrayLike | None = None) -> "pd.DataFrame":
        """Means and spreads over time.

        Parameters
        ----------
        times : array_like, optional
            By default, 101 even times; above three dimensions, the ends of the steps.

        Returns
        -------
        DataFrame
            Columns t, mean_x, std_x and so on. A mean that the law lacks is NaN, and such a std infinite.
            If some are in doubt, there is a `ToleranceWarning`, and ``attrs["doubtful"]`` has their times.
        """
        table = self.moment_table(times)
        if names := table.attrs["doubtful"]:
            warnings.warn(
                f"{', '.join(names)} may be off by more than a few percent at some times, which the table's "
                'attrs["doubtful"] lists. Lower tol, or use quantiles and probabilities.',
                ToleranceWarning,
                stacklevel=2,
            )
        return table

    def moment_table(self, times: ArrayLike | None = None) -> "pd.DataFrame":
        """`moments` without its warning, for a caller that reads ``attrs["doubtful"]`` itself.

        Parameters
        ----------
        times : array_like, optional
            By default, 101 even times; above three dimensions, the ends of the steps.
        """
        import pandas as pd

        rows, doubtful = [], []
        for t in self._times(times):
            law, row = self.at(t), {"t": t}
            (mean, doubted_mean), (variance, doubted_variance) = law.moment(1), law.moment(2)
            for axis, name in enumerate(axis_names(law.dim)):
                row |= {f"mean_{name}": mean[axis], f"std_{name}": np.sqrt(variance[axis])}
            rows.append(row)
            doubtful.append([False, *np.column_stack([doubted_mean, doubted_variance]).ravel()])
        table = pd.DataFrame(rows)
        marks = pd.DataFrame(doubtful, columns=table.columns)
        table.attrs["doubtful"] = {
            name: table["t"][marks[name]].tolist() for name in marks if marks[name].any()
        }
        return table

    def save(self, path: Destination) -> None:
        """Write a versioned .npz that `load` reopens.

        Parameters
        ----------
        path : path or binary file
            A path is replaced whole or not at all.
        """
        save(self, path)

    def __repr__(self) -> str:
        return (
            f"Solution for t in [{self.t_min:.4g}, {self.t_end:.4g}] of\n"
            + "".join(f"  {line}\n" for line in str(self.sde).splitlines())
            + f"{self.laws.diagnostics.outline}; {self.seconds:.2f} s.\n"
            + f"{self.method_summary}\n{self.message}"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_laws": self.laws}

    def _time(self, t: float) -> float:
        t, slack = checks.number("t", t), 1e-12 * self.t_end
        if not self.t_min - slack <= t <= self.t_end + slack:
            early = " Until then the law has an atom or a jump from its start, and so no smooth density."
            raise ValueError(
                f"t must be between {self.t_min:g} and {self.t_end:g}, not {t:g}."
                + early * (0 <= t < self.t_min)
            )
        return min(max(t, self.t_min), self.t_end)

    def _points(self, x: ArrayLike) -> Array:
        return checks.points("x", checks.finite_array("x", x), self.sde.dim)

    def _times(self, times: ArrayLike | None) -> Array:
        values = self.laws.usual_times(self.t_end) if times is None else checks.finite_array("times", times)
        checks.count("The number of times", values.size, least=0, most=MAX_TIMES)
        return values.ravel()
