"""The law of X at one time: a PSD model, and the change of coordinates that it lives in."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.threads import one_blas_thread
from psdviz.psd.base import MAX_SAMPLES, Model
from psdviz.psd.inversion import Inverse
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.initial import Start
from psdviz.sde.grid.frame import Frame


class Law(Start):
    """A law with SciPy's methods. `solve` and `stationary` make it, and an `SDE` can start from it.

    Attributes
    ----------
    model : PSDModel
        The density, in the coordinates that `to_model` gives.
    error_estimate : float
        Of the largest error of any marginal CDF, in the solve that the law came from.
    converged : bool
        Whether that is within the solve's tolerance.
    tail_index : float
        The true law has the moments of order below this.
    """

    def __init__(
        self,
        model: Model,
        frame: Frame,
        *,
        tail_index: float = np.inf,
        followed_tail: float = 0.0,
        error_estimate: float = 0.0,
        converged: bool = True,
    ) -> None:
        mass = model.integral()
        if not mass > 0:
            raise ValueError(
                "The fitted model has no mass at this time. Move domain onto the law, or lower eta."
            )
        self.model: Any = model.scaled(1 / mass)
        self.dim, self.tail_index = model.dim, tail_index
        self.error_estimate, self.converged = error_estimate, converged
        self._frame, self._followed_tail = frame, followed_tail
        self._marginals: dict[int, Law] = {}

    def to_model(self, x: ArrayLike) -> Array:
        """The model's coordinates u, in the shape of `x`.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        return self._mapped(x)[0].reshape(np.shape(x))[()]

    def from_model(self, u: ArrayLike) -> Array:
        """The inverse of `to_model`.

        Parameters
        ----------
        u : array_like, shape (…, d)
            Points in the model's coordinates.
        """
        columns = self._points("u", u).T
        return np.column_stack([self._frame.to_state(a, one) for a, one in enumerate(columns)]).reshape(
            np.shape(u)
        )[()]

    def pdf(self, x: ArrayLike) -> Array:
        """The density.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        u, slope = self._mapped(x)
        return self._shaped(self.model(u) * slope, x)

    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x), on every axis at once for d > 1.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        u, _ = self._mapped(x)
        return self._shaped(self._mass(np.full_like(u, -np.inf), u), x)

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x), accurate where 1 − cdf would round to 0.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        u, _ = self._mapped(x)
        return self._shaped(self._mass(u, np.full_like(u, np.inf)), x)

    def probability(self, low: ArrayLike, high: ArrayLike) -> float:
        """P(low < X < high).

        Parameters
        ----------
        low, high : array_like, shape (d,)
            One bound for each axis. Infinite ones are allowed.
        """
        lower, upper = self._points("low", low), self._points("high", high)
        if len(lower) != 1 or len(upper) != 1 or (lower > upper).any():
            raise ValueError(f"low and high must each hold {self.dim} bound(s), with low ≤ high.")
        return float(self._mass(self._mapped(lower)[0], self._mapped(upper)[0])[0])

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
            raise ValueError("q must be between 0 and 1.")
        ends = self._frame.spaces[0].bounds
        return np.select([levels == 0, levels == 1], ends, self._inverse(levels))[()]

    @one_blas_thread
    def rvs(
        self, size: int = 1, *, rng: Seed = None, precision: float | None = None, random_state: Seed = None
    ) -> Array:
        """I.i.d. draws; shape (n,) for d = 1, else (n, d).

        Parameters
        ----------
        size : int, optional
            The number of draws.
        rng, random_state : int or Generator, optional
            The seed, under either name.
        precision : float, optional
            The bisection sampler's ε, in the model's coordinates. By default its error is negligible.
        """
        generator = checks.generator(random_state if rng is None else rng)
        if self.dim == 1 and precision is None:
            return self._inverse.draw(checks.count("size", size, least=0, most=MAX_SAMPLES), generator)
        draws = self.model.rvs(size, rng=generator, precision=precision)
        for axis, column in enumerate(draws.reshape(-1, self.dim).T):
            column[:] = self._frame.to_state(axis, column)
        return draws

    def marginal(self, i: int) -> "Law":
        """The one-dimensional law of an axis.

        Parameters
        ----------
        i : int
            The axis, from 0.
        """
        (axis,) = checks.axes(i, self.dim)
        if self.dim > 1 and axis not in self._marginals:
            self._marginals[axis] = Law(
                self.model.marginal(axis), self._frame.of_axes([axis]), **self._facts()
            )
        return self._marginals.get(axis, self)

    def mean(self) -> Any:
        """A number for d = 1, else shape (d,). NaN, with a warning, if the true law has no mean."""
        mean = self._moments[0].copy() if self._has_moment(1, "mean") else np.full(self.dim, np.nan)
        return mean[0] if self.dim == 1 else mean

    def cov(self) -> Array:
        """Shape (d, d). Infinite, with a warning, if the true law has no variance."""
        if self._has_moment(2, "variance"):
            return self._moments[1].copy()
        return np.where(np.eye(self.dim, dtype=bool), np.inf, np.nan)

    @property
    def has_mean(self) -> bool:
        """False where the true law has no mean, and so an infinite W₁ distance to any model."""
        return self.tail_index > 1

    @property
    def heavy_tailed(self) -> bool:
        """Whether the model lives in coordinates that are stretched for power-law tails."""
        return self._frame.stretched

    @property
    def reach(self) -> Array:
        """For each axis, the range (d, 2) in which the model's tail probabilities are right to 25%."""
        tail = min(max(self._followed_tail, 1e-12), 0.5)
        return np.array([self.marginal(axis).ppf([tail, 1 - tail]) for axis in range(self.dim)])

    def __repr__(self) -> str:
        bulk = [self.marginal(axis).ppf([0.025, 0.975]) for axis in range(self.dim)]
        ranges = ", ".join(
            f"{name} in [{low:.4g}, {high:.4g}]" for name, (low, high) in zip(AXES, bulk, strict=False)
        )
        verdict = "" if self.converged else ", NOT within tolerance"
        return f"Law(95% of {ranges}; CDF error about {self.error_estimate:.1e}{verdict})"

    def _facts(self) -> dict[str, Any]:
        """The constructor's options."""
        return {
            "tail_index": self.tail_index,
            "followed_tail": self._followed_tail,
            "error_estimate": self.error_estimate,
            "converged": self.converged,
        }

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.rvs(size, rng=rng).reshape(size, self.dim)

    def _has_moment(self, order: int, name: str) -> bool:
        if self.tail_index <= order:
            tail = f"its tail probability falls as |x|^−{self.tail_index:.3g}"
            message = f"The true law has no {name}: {tail}. Use quantiles."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return self.tail_index > order

    def _points(self, name: str, x: ArrayLike) -> Array:
        return checks.points(name, np.ravel(checks.real_array(name, x)) if self.dim == 1 else x, self.dim)

    def _mapped(self, x: ArrayLike) -> tuple[Array, Any]:
        """u (n, d) and the Jacobian of x ↦ u."""
        u, jacobian = self._points("x", x).copy(), 1.0
        for axis, column in enumerate(u.T):
            column[:], slope = self._frame.to_model(axis, column)
            jacobian = jacobian * slope
        return u, jacobian

    def _shaped(self, values: Array, x: ArrayLike) -> Array:
        shape = np.shape(x)
        return values.reshape(shape[:-1] if self.dim > 1 or shape[1:] == (1,) else shape)[()]

    def _mass(self, low: Array, high: Array) -> Array:
        return np.clip(self.model.expansion.box_masses(low, high), 0, 1)

    @cached_property
    def _maps(self) -> list[Callable[[Array], Array]]:
        return [partial(self._frame.to_state, axis) for axis in range(self.dim)]

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.model.expansion.moments(self._maps)

    @cached_property
    def _inverse(self) -> Inverse:
        return replace(self.model.inverse_cdf, to_state=self._maps[0])
