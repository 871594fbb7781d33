"""The methods that every law of a result answers, as SciPy's distributions do.

They check their arguments and are written once, here. Each kind of law supplies the abstract ones.
"""

import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, ToleranceWarning
from psdviz._core.text import percent
from psdviz.sde.equation.formula import axis_names
from psdviz.sde.equation.initial import Start
from psdviz.sde.equation.spaces import Line, Space
from psdviz.sde.results.accuracy import Accuracy, Quadrature
from psdviz.sde.results.points import as_points, shaped
from psdviz.sde.results.tails import Tails

MOMENTS = {1: "mean", 2: "variance"}
# The points of a quadrature, on a line and in several dimensions. The finer one is for a function of which
# the usual one's own error would take this share of the tolerance.
USUAL_POINTS, MOST_POINTS, OWN_SHARE = (4096, 2**17), (2**19, 2**20), 0.4
# The step of the differences that give the score, as a share of the law's width.
SCORE_STEP = 1e-5


class Distribution(Start, ABC):
    accuracy = Accuracy()

    @abstractmethod
    def _pdf(self, points: Array) -> Array: ...

    @abstractmethod
    def _mass(self, low: Array, high: Array) -> Array:
        """Of the boxes with these corners, both (n, d)."""

    @abstractmethod
    def _ppf(self, levels: Array) -> Array: ...

    @abstractmethod
    def _marginal(self, axes: list[int]) -> "Distribution": ...

    @abstractmethod
    def _rule(self, count: int) -> Quadrature:
        """With this many points, if it can choose."""

    @cached_property
    def _quadrature(self) -> Quadrature:
        return self._rule(USUAL_POINTS[self.dim > 1])

    def pdf(self, x: ArrayLike) -> Array:
        """The density.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        return shaped(self._tails.densities(as_points("x", x, self.dim)), x, self.dim)

    def logpdf(self, x: ArrayLike) -> Array:
        """The density's logarithm. Beyond `reach` it warns, unless the tail is a known power law.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points.
        """
        points = as_points("x", x, self.dim)
        self._tails.require_reach(points, "logpdf")
        with np.errstate(divide="ignore"):
            return np.log(shaped(self._tails.densities(points), x, self.dim))

    def score(self, x: ArrayLike) -> Array:
        """The gradient of `logpdf`, in the shape of `x`.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        points = as_points("x", x, self.dim)
        self._tails.require_reach(points, "score")
        to_ends = np.where(self.is_periodic, np.inf, np.abs(points[..., None] - self.support).min(axis=2))
        steps = SCORE_STEP * np.minimum(self._widths, 100 * to_ends)
        with np.errstate(all="ignore"):
            rises = [
                np.log(
                    self._tails.densities(points + steps * way) / self._tails.densities(points - steps * way)
                )
                for way in np.eye(self.dim)
            ]
            return (np.transpose(rises) / (2 * steps)).reshape(np.shape(x))[()]

    @cached_property
    def _widths(self) -> Array:
        return np.array(
            [np.ptp(self.marginal(axis)._ppf(np.array([0.25, 0.75]))) for axis in range(self.dim)]
        )

    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x), on every axis at once for d > 1.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points.
        """
        return shaped(self._tails.chances(as_points("x", x, self.dim), 0), x, self.dim)

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x), accurate where 1 − cdf would round to 0.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points.
        """
        return shaped(self._tails.chances(as_points("x", x, self.dim), 1), x, self.dim)

    def probability(self, low: ArrayLike, high: ArrayLike) -> float:
        """P(low < X < high).

        Parameters
        ----------
        low, high : array_like, shape (d,)
            One bound for each axis. Infinite ones are allowed.
        """
        lower, upper = as_points("low", low, self.dim), as_points("high", high, self.dim)
        if len(lower) != 1 or len(upper) != 1 or (lower > upper).any():
            raise InputError(f"low and high must each hold {self.dim} bound(s), with low ≤ high.", "low")
        return self._tails.probability(lower, upper)

    def ppf(self, q: ArrayLike) -> Array:
        """The quantiles of a one-dimensional law.

        Parameters
        ----------
        q : array_like
            Probabilities.
        """
        if self.dim > 1:
            raise ValueError("ppf needs a one-dimensional law. Use law.marginal(i).ppf(q).")
        levels = checks.finite_array("q", q)
        if ((levels < 0) | (levels > 1)).any():
            raise InputError("q must be between 0 and 1.", "q")
        return self._tails.quantiles(levels)[()]

    @cached_property
    def _tails(self) -> Tails:
        return Tails(self)

    def marginal(self, i: int | Sequence[int]) -> Any:
        """The law of one axis, or the joint law of several.

        Parameters
        ----------
        i : int or sequence of int
            Counted from 0, in their new order.
        """
        axes = tuple(checks.axes(i, self.dim))
        if axes != tuple(range(self.dim)) and axes not in self._marginals:
            self._marginals[axes] = self._marginal(list(axes))
        return self._marginals.get(axes, self)

    def mean(self) -> Any:
        """A number for d = 1, else shape (d,). See `expect` for its accuracy.

        It is NaN, with a warning, if the true law has no mean.
        """
        return self._per_axis(self._checked_moment(1))

    def var(self) -> Any:
        """The variance of each axis. It is infinite, with a warning, if the true law has none."""
        return self._per_axis(self._checked_moment(2))

    def std(self) -> Any:
        """The standard deviation of each axis."""
        return self._per_axis(np.sqrt(self._checked_moment(2)))

    def cov(self) -> Array:
        """The covariance, shape (d, d). Its diagonal is `var`."""
        variances = self._checked_moment(2)
        cov = np.diag(variances)
        for pair in itertools.combinations(range(self.dim), 2):
            exists = np.isfinite(variances[list(pair)]).all()
            cov[pair] = cov[pair[::-1]] = self.marginal(pair)._covariance() if exists else np.nan
        return cov

    def expect(self, f: Callable[[Array], ArrayLike]) -> float:
        """E f(X).

        At the usual tolerance it is within 2% of E|f(X)|, or comes with a `ToleranceWarning`.

        Parameters
        ----------
        f : callable
            It gets many points at once, shape (n,) for d = 1 and else (n, d), and returns shape (n,).
        """
        value, error = self._expectation(f)
        self._warn_of("expectation", error, stacklevel=3)
        return value

    def expectation(self, f: Callable[[Array], ArrayLike]) -> tuple[float, bool]:
        """E f(X), and whether it is in doubt. It gives no warning.

        Parameters
        ----------
        f : callable
            As for `expect`.
        """
        value, error = self._expectation(f)
        return value, bool(error > self.accuracy.expectation_tolerance)

    def _expectation(self, f: Callable[[Array], ArrayLike]) -> tuple[float, float]:
        """With its error, as a share of E|f|."""
        if not callable(f):
            raise InputError(f"f must be a function of the points, not {f!r:.60}.", "f")
        rule = self._quadrature
        values = _values(f, rule.x)
        own_error = rule.own_error(values)
        if own_error > OWN_SHARE * self.accuracy.expectation_tolerance:
            rule = self._rule(MOST_POINTS[self.dim > 1])
            values = _values(f, rule.x)
            own_error = rule.own_error(values)
        return float(rule.weights @ values), rule.relative_error(values, self.accuracy) + own_error

    @property
    def error_estimate(self) -> float:  # type: ignore[override]
        """Of the largest error of any marginal CDF."""
        return self.accuracy.error_estimate

    @property
    def converged(self) -> bool:
        """Whether that is within the tolerance that was asked for."""
        return self.accuracy.converged

    @property
    def support(self) -> Array:
        """For each axis, the least and the greatest x, shape (d, 2)."""
        return np.array([space.bounds for space in self._spaces], float)

    @property
    def is_periodic(self) -> tuple[bool, ...]:
        """For each axis, whether it is a circle."""
        return tuple(space.is_periodic for space in self._spaces)

    @property
    def _spaces(self) -> tuple[Space, ...]:
        return (Line(),) * self.dim

    @property
    def has_mean(self) -> bool:
        """False where the true law has no mean, and so an infinite W₁ distance to any model."""
        return self.tail_index > 1

    @cached_property
    def reach(self) -> Array:
        """For each axis, the range (d, 2) in which tail probabilities are right to 25%."""
        tail = np.clip(self.accuracy.followed_tail, 1e-12, 0.5)
        return np.array([self.marginal(axis).ppf([tail, 1 - tail]) for axis in range(self.dim)])

    def __repr__(self) -> str:
        bulk = [self.marginal(axis).ppf([0.025, 0.975]) for axis in range(self.dim)]
        ranges = ", ".join(
            f"{name} in [{low:.4g}, {high:.4g}]"
            for name, (low, high) in zip(axis_names(self.dim), bulk, strict=True)
        )
        verdict = "" if self.converged else ", NOT within tolerance"
        return f"Law(95% of {ranges}; CDF error about {self.error_estimate:.1e}{verdict})"

    def moment(self, order: int) -> tuple[Array, Array]:
        """The mean or the variance of each axis, and whether each is in doubt. It gives no warning.

        Parameters
        ----------
        order : {1, 2}
            1 for the mean, and 2 for the variance.
        """
        values, errors = self._moment(checks.count("order", order, most=2))
        return values, errors > self.accuracy.expectation_tolerance

    def _moment(self, order: int) -> tuple[Array, Array]:
        """With their errors, as shares of E|f|."""
        if self.tail_index <= order:
            return np.full(self.dim, np.nan if order == 1 else np.inf), np.zeros(self.dim)
        pairs = []
        for axis in range(self.dim):
            law = self.marginal(axis)
            rule, x = law._quadrature, law._quadrature.x[:, 0]
            values = x if order == 1 else np.square(x - rule.weights @ x)
            pairs.append((rule.weights @ values, rule.relative_error(values, law.accuracy)))
        return np.array(pairs)[:, 0], np.array(pairs)[:, 1]

    def _checked_moment(self, order: int) -> Array:
        if self.tail_index <= order:
            tail = f"its tail probability falls as |x|^−{self.tail_index:.3g}"
            warnings.warn(
                f"The true law has no {MOMENTS[order]}: {tail}. Use quantiles.", RuntimeWarning, stacklevel=3
            )
        values, errors = self._moment(order)
        self._warn_of(MOMENTS[order], errors.max(), stacklevel=4)
        return values

    def _covariance(self) -> float:
        """Of a law in the plane."""
        rule = self._quadrature
        return float(rule.weights @ (rule.x - rule.weights @ rule.x).prod(axis=1))

    def _warn_of(self, name: str, error: float, stacklevel: int) -> None:
        if error > self.accuracy.expectation_tolerance:
            size = f"by about {percent(error)}" if error < 1 else "by any amount"
            tail = f"{max(self.accuracy.followed_tail, 1e-9):.0e}"
            narrow = ", or on a very small region" * (name == "expectation")
            warnings.warn(
                f"The {name} may be off {size}: it depends on where the law is least accurate, such as tail "
                f"probabilities below {tail}{narrow}. Lower tol, or use quantiles and probabilities.",
                ToleranceWarning,
                stacklevel=stacklevel,
            )

    @cached_property
    def _marginals(self) -> dict[tuple[int, ...], "Distribution"]:
        return {}

    def _per_axis(self, values: Array) -> Any:
        return values[0] if self.dim == 1 else values


def _values(f: Callable[[Array], ArrayLike], x: Array) -> Array:
    values = checks.real_array("The result of f", f(x[:, 0].copy() if x.shape[1] == 1 else x.copy()))
    if values.shape not in ((), x.shape[:1]) or np.isnan(values).any():
        found = "NaN" if np.isnan(values).any() else f"shape {values.shape} for {len(x):,} points"
        raise InputError(f"f must give one number for each point, but gave {found}.", "f")
    return np.broadcast_to(values, x.shape[:1])
