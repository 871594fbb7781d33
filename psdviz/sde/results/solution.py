"""The result of `solve`: a law for every time, and how far to trust it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.text import counted, percent
from psdviz.sde.equation.formula import axis_names
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.tails import start_index
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.results.accuracy import Accuracy, verdict
from psdviz.sde.results.balance import Balance
from psdviz.sde.results.exits import FEW_SURVIVORS, ExitTable, ExitTime, within
from psdviz.sde.results.law import Law
from psdviz.sde.results.plain_laws import law_of
from psdviz.sde.results.window import Window, largest_shape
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
    windows: tuple[Window, ...]
    tol: float
    error_estimate: float
    tail_index: float
    options: Mapping[str, Any]
    # What to change if the tolerance is missed.
    remedy: str
    seconds: float
    # The part of the error that no window's discrepancy shows: the start's own, and the grid solver's
    # shortfall.
    unseen: float = 0.0
    # None where nothing absorbs.
    exits: ExitTable | None = None

    @property
    def t_min(self) -> float:
        return self.windows[0].start

    @property
    def t_end(self) -> float:
        return self.windows[-1].end

    @property
    def converged(self) -> bool:
        return bool(self.error_estimate <= self.tol)

    @property
    def objective(self) -> float:
        """The residual objective, summed over the windows that minimise it.

        If none does, it is the projections' squared Hellinger distance to the grid solution.
        """
        fitted = [window for window in self.windows if not window.is_projection]
        return float(sum(window.report.objective for window in fitted or self.windows))

    @property
    def gap(self) -> float | None:
        """The largest relative duality gap. None if a window is a projection, which has no certificate."""
        gaps = [window.report.gap for window in self.windows if window.report.gap is not None]
        return float(max(gaps)) if len(gaps) == len(self.windows) else None

    @property
    def method(self) -> str:
        """The solvers' names: "interior point", "cvxpy", or "low-rank fit" for a projection."""
        return " and ".join(sorted({window.report.solver for window in self.windows}))

    @property
    def residual_share(self) -> float:
        """The share of the horizon on which the model minimises the residual. The rest is a projection."""
        return self._share(lambda window: not window.is_projection)

    @property
    def method_summary(self) -> str:
        """In plain words, how the model was found."""
        fitted, fell_back = self.residual_share, self._share(lambda window: window.fell_back)
        failed = f" The residual fit was tried and failed on {percent(fell_back)}." if fell_back else ""
        if fitted == 0:
            return f"The model is a projection of a grid solution on the whole horizon.{failed}"
        if fitted < 1:
            return (
                f"The model minimises the residual on {percent(fitted)} of the horizon, and is a projection "
                f"of a grid solution on the rest.{failed}"
            )
        restarts = len(self.windows) > 1 and not {"m", "eta"} & self.options.keys()
        start = "; each window starts from a grid solution" if restarts else ""
        return f"The model minimises the residual on the whole horizon{start}."

    @property
    def message(self) -> str:
        """Whether to trust the result, and if not what to change."""
        sentence = verdict(self.error_estimate, self.tol)
        return sentence if self.converged else f"{sentence} {self.remedy}"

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
        window, t = self._window(t)
        inherited = [
            law.accuracy.followed_tail for _, law in self.sde.initial.parts() if isinstance(law, Law)
        ]
        followed = max([window.followed_tail, *inherited])
        late, error = 0.0, self.error_estimate
        if self.exits and self.survival(t) < FEW_SURVIVORS:
            late = float(self.exits.late_errors[np.searchsorted(self.exits.times, t)])
            error = min(max(error, window.error + late + self.unseen), 1.0)
        if error > self.tol >= self.error_estimate:
            message = f"So few paths survive that their law is in doubt. {verdict(error, self.tol)}"
            warnings.warn(message, ToleranceWarning, stacklevel=2)
        return Law(
            window.at(t),
            window.frame.snapshot(t),
            tail_index=self.tail_index if t > 0 else start_index(self.sde),
            accuracy=Accuracy(error, self.tol, followed, self.unseen + late, window.discrepancy),
            exact=law_of(self.sde.initial) if t == 0 and not self.sde.walls else None,
        )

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
        window, t = self._window(t)
        return window.at(t).integral()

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
        values = self._balance(t).residual(self._points(x))
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

    def current(self, x: ArrayLike, t: float) -> Array:
        """The probability current J, with ∂p/∂t = −div J; shape (n,) for d = 1, else (n, d).

        With absorbing walls it is that of the survivors: multiply by `survival` for the flux of all paths.

        Parameters
        ----------
        x : array_like, shape (n, d)
            The points.
        t : float
            A time from `t_min` to `t_end`.
        """
        values = self._balance(t).current(self._points(x))
        values = values[:, 0] if self.sde.dim == 1 else values
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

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
            + f"{self._outline}; {self.seconds:.2f} s.\n"
            + f"{self.method_summary}\n{self.message}"
        )

    @property
    def _outline(self) -> str:
        largest = " × ".join(map(str, largest_shape(self.windows)))
        gap = "" if self.gap is None else f", duality gap {self.gap:.0e}"
        return f"{counted(len(self.windows), 'window')} of up to {largest} centres; {self.method}{gap}"

    @property
    def _usual_times(self) -> Array:
        return np.linspace(self.t_min, self.t_end, 101)

    @cached_property
    def _ends(self) -> Array:
        return np.array([window.end for window in self.windows])

    def _share(self, holds: Callable[[Window], bool]) -> float:
        lengths = np.array([window.end - window.start for window in self.windows])
        return float(lengths[[holds(window) for window in self.windows]].sum() / lengths.sum())

    def _window(self, t: float) -> tuple[Window, float]:
        t, slack = checks.number("t", t), 1e-12 * self.t_end
        if not self.t_min - slack <= t <= self.t_end + slack:
            cause = (
                " A point or a jump in the start has no density at t = 0, and needs until then to blur."
                if 0 <= t < self.t_min
                else ""
            )
            raise ValueError(f"t must be between {self.t_min:g} and {self.t_end:g}, not {t:g}.{cause}")
        t = min(max(t, self.t_min), self.t_end)
        return self.windows[np.searchsorted(self._ends, t)], t

    def _balance(self, t: float) -> Any:
        window, t = self._window(t)
        return Balance(
            self.sde, window, t, self.exits.hazard(t) if self.exits else np.zeros((self.sde.dim, 2))
        )

    def _points(self, x: ArrayLike) -> Array:
        return checks.points("x", checks.finite_array("x", x), self.sde.dim)

    def _times(self, times: ArrayLike | None) -> Array:
        values = self._usual_times if times is None else checks.finite_array("times", times)
        checks.count("The number of times", values.size, least=0, most=MAX_TIMES)
        return values.ravel()
