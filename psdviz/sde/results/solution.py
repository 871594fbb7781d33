"""The result of `solve`: a law for every time, and how far to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.text import counted
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.tails import start_index
from psdviz.sde.results.balance import Balance
from psdviz.sde.results.law import Law
from psdviz.sde.results.window import Window, largest_shape

if TYPE_CHECKING:
    import pandas as pd

    from psdviz.sde.results.storage import Destination

MAX_TIMES = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """`error_estimate` is for the largest error of any marginal CDF, and `options` what was given by hand."""

    sde: SDE
    windows: tuple[Window, ...]
    tol: float
    error_estimate: float
    tail_index: float
    options: Mapping[str, Any]
    # What to change if the tolerance is missed.
    remedy: str
    seconds: float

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
        """The minimised value, summed over the windows."""
        return float(sum(window.report.objective for window in self.windows))

    @property
    def gap(self) -> float | None:
        """The largest relative duality gap. None if a window is a low-rank fit, which has no certificate."""
        gaps = [window.report.gap for window in self.windows if window.report.gap is not None]
        return float(max(gaps)) if len(gaps) == len(self.windows) else None

    @property
    def method(self) -> str:
        return " and ".join(sorted({window.report.solver for window in self.windows}))

    @property
    def message(self) -> str:
        """Whether to trust the result, and if not what to change."""
        error = f"The CDF error is about {self.error_estimate:.1e}"
        if self.converged:
            return f"{error}, within the tolerance of {self.tol:g}."
        return f"{error}, above the tolerance of {self.tol:g}. {self.remedy}"

    def at(self, t: float) -> Law:
        """The law of X at time t."""
        window, t = self._window(t)
        return Law(
            window.model._slice(self.sde.dim, t),
            window.frame.frozen(t),
            tail_index=self.tail_index if t > 0 else start_index(self.sde),
            followed_tail=window.followed_tail,
            error_estimate=self.error_estimate,
            converged=self.converged,
        )

    def mass(self, t: float) -> float:
        """The model's mass before `at` normalises it. On a box, stable noise carries some away."""
        window, t = self._window(t)
        return window.model._slice(self.sde.dim, t).integral()

    def residual(self, x: ArrayLike, t: float) -> Array:
        """∂p/∂t minus the Fokker–Planck operator of p, for the density p that `at` gives."""
        values = Balance(self.sde, *self._window(t)).residual(self._points(x))
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

    def current(self, x: ArrayLike, t: float) -> Array:
        """The probability current J, with ∂p/∂t = −div J; shape (n,) for d = 1, else (n, d)."""
        values = Balance(self.sde, *self._window(t)).current(self._points(x))
        values = values[:, 0] if self.sde.dim == 1 else values
        return values[0] if np.ndim(x) == (self.sde.dim > 1) else values

    def probability(self, low: ArrayLike, high: ArrayLike, times: ArrayLike | None = None) -> Array:
        """P(low < X < high) at each time; by default at 101 even times."""
        return np.array([self.at(t).probability(low, high) for t in self._times(times)])

    def moments(self, times: ArrayLike | None = None) -> "pd.DataFrame":
        """Columns t, mean_x, std_x and so on. A mean that the law lacks is NaN, and such a std infinite."""
        import pandas as pd

        rows = []
        for t in self._times(times):
            law, row = self.at(t), {"t": t}
            mean, cov = law._moments
            for axis, name in enumerate(AXES[: law.dim]):
                row[f"mean_{name}"] = mean[axis] if law.has_mean else np.nan
                row[f"std_{name}"] = np.sqrt(max(cov[axis, axis], 0)) if law.tail_index > 2 else np.inf
            rows.append(row)
        return pd.DataFrame(rows)

    def save(self, path: "Destination") -> None:
        """Write a versioned .npz that `load` reopens. A path is replaced whole or not at all."""
        from psdviz.sde.results.storage import save

        save(self, path)

    def __repr__(self) -> str:
        largest = " × ".join(map(str, largest_shape(self.windows)))
        gap = "" if self.gap is None else f", duality gap {self.gap:.0e}"
        count = counted(len(self.windows), "window")
        return (
            f"Solution for t in [{self.t_min:.4g}, {self.t_end:.4g}] of\n"
            + "".join(f"  {line}\n" for line in str(self.sde).splitlines())
            + f"{count} of up to {largest} centres; {self.method}{gap}; {self.seconds:.2f} s.\n"
            + self.message
        )

    @cached_property
    def _ends(self) -> Array:
        return np.array([window.end for window in self.windows])

    def _window(self, t: float) -> tuple[Window, float]:
        t, slack = checks.number("t", t), 1e-12 * self.t_end
        if not self.t_min - slack <= t <= self.t_end + slack:
            cause = " A point start has no density at t = 0." if 0 <= t < self.t_min else ""
            raise ValueError(f"t must be between {self.t_min:g} and {self.t_end:g}, not {t:g}.{cause}")
        t = min(max(t, self.t_min), self.t_end)
        return self.windows[np.searchsorted(self._ends, t)], t

    def _points(self, x: ArrayLike) -> Array:
        return checks.points("x", checks.finite_array("x", x), self.sde.dim)

    def _times(self, times: ArrayLike | None) -> Array:
        values = (
            np.linspace(self.t_min, self.t_end, 101) if times is None else checks.finite_array("times", times)
        )
        checks.count("The number of times", values.size, least=0, most=MAX_TIMES)
        return values.ravel()
