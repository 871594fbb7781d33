"""The law of X at one time: a PSD model, and the change of coordinates that it lives in."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.lattice import filling_points
from psdviz._core.messages import Message, marked
from psdviz._core.threads import one_blas_thread
from psdviz.psd.base import MAX_SAMPLES, Model
from psdviz.psd.inversion import Inverse
from psdviz.sde.equation.spaces import Space
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.results.accuracy import Accuracy, Quadrature
from psdviz.sde.results.distribution import Distribution
from psdviz.sde.results.points import as_points
from psdviz.sde.results.wall_layer import WallLayer, wall_layers

# Expectations leave out this much on each side. No sample shows it, and it is the model's own floor, which a
# function such as x² on a half-line would magnify without bound.
LEFT_OUT = 1e-9


class Law(Distribution):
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
        accuracy: Accuracy = Distribution.accuracy,
        exact: Distribution | None = None,
    ) -> None:
        """`exact` is the law that the model stands for, if that is known. It then gives the expectations."""
        mass = model.integral()
        if not mass > 0:
            raise ValueError(
                Message(
                    "The fitted model has no mass at this time.",
                    remedies=[marked("move `domain` onto the law"), marked("lower `eta`")],
                )
            )
        self.model: Any = model.scaled(1 / mass)
        self.dim, self.tail_index, self.accuracy = model.dim, tail_index, accuracy
        self._frame, self._exact = frame, exact

    def to_model(self, x: ArrayLike) -> Array:
        """The model's coordinates u, in the shape of `x`.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        return self._mapped(as_points("x", x, self.dim))[0].reshape(np.shape(x))[()]

    def from_model(self, u: ArrayLike) -> Array:
        """The inverse of `to_model`.

        Parameters
        ----------
        u : array_like, shape (…, d)
            Points in the model's coordinates.
        """
        return self._unmapped(as_points("u", u, self.dim).copy()).reshape(np.shape(u))[()]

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
        return self._unmapped(draws.reshape(-1, self.dim)).reshape(draws.shape)

    def _expectation(self, f: Callable[[Array], ArrayLike]) -> tuple[float, float]:
        return self._exact._expectation(f) if self._exact else super()._expectation(f)

    @property
    def heavy_tailed(self) -> bool:  # type: ignore[override]
        """Whether the model lives in coordinates that are stretched for power-law tails."""
        return self._frame.stretched

    @property
    def _spaces(self) -> tuple[Space, ...]:
        return self._frame.spaces

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.rvs(size, rng=rng).reshape(size, self.dim)

    def _pdf(self, points: Array) -> Array:
        factor = np.ones(len(points))
        for layer in self._layers:
            points, shares = layer.lifted(points)
            with np.errstate(divide="ignore"):
                factor *= shares**layer.power
        return self._model_pdf(points) * factor

    def _model_pdf(self, points: Array) -> Array:
        u, jacobian = self._mapped(points)
        return self.model(u) * jacobian

    @cached_property
    def _layers(self) -> list[WallLayer]:
        walled = [(a, space, self._marginal([a])) for a, space in enumerate(self._spaces) if space.has_wall]
        return [
            layer
            for a, space, one in walled
            for layer in wall_layers(a, space, one._ppf, one._model_pdf, self.accuracy.tol)
        ]

    def _mass(self, low: Array, high: Array) -> Array:
        return self.model.box_masses(self._mapped(low)[0], self._mapped(high)[0])

    def _ppf(self, levels: Array) -> Array:
        return np.select([levels == 0, levels == 1], self._frame.spaces[0].bounds, self._inverse(levels))

    def _marginal(self, axes: list[int]) -> "Law":
        return Law(
            self.model.marginal(axes),
            self._frame.of_axes(axes),
            tail_index=self.tail_index,
            accuracy=self.accuracy.marginal(axes),
            exact=self._exact and self._exact.marginal(axes),
        )

    def _moment(self, order: int) -> tuple[Array, Array]:
        return self._exact._moment(order) if self._exact else super()._moment(order)

    def _covariance(self) -> float:
        return self._exact._covariance() if self._exact else super()._covariance()

    def _rule(self, count: int) -> Quadrature:
        inverses = [self.marginal(axis).model.inverse_cdf for axis in range(self.dim)]
        box = np.array([inverse(np.array([LEFT_OUT, 1 - LEFT_OUT])) for inverse in inverses])
        u = filling_points(box, count)
        density = self.model(u)
        cdfs = np.column_stack(
            [np.interp(one, inv.nodes, inv.cdf) for one, inv in zip(u.T, inverses, strict=True)]
        )
        errors = self.accuracy.discrepancy.at(u) / density.sum() if self.accuracy.discrepancy else None
        # A circle has no tails.
        levels = np.where(self.is_periodic, 0.5, cdfs - (cdfs > 0.5))
        return Quadrature(self._unmapped(u), density / density.sum(), levels, errors)

    def _mapped(self, points: Array) -> tuple[Array, Any]:
        """u (n, d) and the Jacobian of x ↦ u."""
        u, jacobian = points.copy(), 1.0
        for axis, column in enumerate(u.T):
            column[:], slope = self._frame.to_model(axis, column)
            jacobian = jacobian * slope
        return u, jacobian

    def _unmapped(self, u: Array) -> Array:
        """x, in the place of u (n, d)."""
        for axis, column in enumerate(u.T):
            column[:] = self._frame.to_state(axis, column)
        return u

    @cached_property
    def _inverse(self) -> Inverse:
        return replace(self.model.inverse_cdf, to_state=partial(self._frame.to_state, 0))
