"""The interface that every Gaussian PSD model meets, however it holds its matrix.

The public methods check their arguments and are written once, here. Each kind supplies the abstract ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.psd import bisection, fractional
from psdviz.psd.expansion import Expansion
from psdviz.psd.inversion import Inverse

MAX_SAMPLES = 100_000_000


class Model(ABC):
    """f(u) = Σ Aᵢⱼ k(u, cᵢ) k(u, cⱼ), with k = exp(−Σ ηₐ (uₐ − cₐ)²) and A ⪰ 0."""

    eta: Array

    @property
    @abstractmethod
    def centres(self) -> Array:
        """The cᵢ, shape (m, d)."""

    @property
    @abstractmethod
    def matrix(self) -> Array:
        """A, shape (m, m)."""

    @property
    @abstractmethod
    def expansion(self) -> Expansion:
        """f as a signed mixture of Gaussians, which gives its integrals."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """A multiple of f.

        Parameters
        ----------
        factor : float
            It must not be negative.
        """

    @property
    @abstractmethod
    def _factor(self) -> Array:
        """B (m, rank), with A = B Bᵀ."""

    @abstractmethod
    def _evaluate(self, points: Array) -> Array: ...

    @abstractmethod
    def _marginal(self, kept: list[int]) -> "Model": ...

    @abstractmethod
    def _slice(self, axis: int, value: float) -> Self: ...

    @property
    def dim(self) -> int:
        return len(self.eta)

    def __call__(self, u: ArrayLike) -> Array:
        """f, computed as a sum of squares.

        Parameters
        ----------
        u : array_like, shape (n, d)
            The points.
        """
        return self._evaluate(checks.points("u", u, self.dim))

    def derivative(self, u: ArrayLike, orders: int | Sequence[int]) -> Array:
        """A partial derivative of f.

        Parameters
        ----------
        u : array_like, shape (n, d)
            The points.
        orders : int or sequence of int
            The order on each axis, up to 8.
        """
        per_axis = [checks.count("orders", order, least=0, most=8) for order in np.ravel(orders)]
        if len(per_axis) != self.dim:
            raise ValueError(f"orders must have one entry for each of the {self.dim} axes.")
        return self._derivative(checks.points("u", u, self.dim), per_axis)

    def integral(self, box: ArrayLike | None = None) -> float:
        """The integral of f.

        Parameters
        ----------
        box : array_like, shape (d, 2), optional
            One (low, high) for each axis; infinite ends are allowed. By default, all space.
        """
        if box is None:
            return self._mass
        low, high = checks.points("box", box, 2).T
        if len(low) != self.dim or (low > high).any():
            raise ValueError(
                f"box must list one (low, high) with low ≤ high for each of the {self.dim} axes."
            )
        return max(float(self.box_masses(low[None], high[None])[0]), 0.0)

    def box_masses(self, low: Array, high: Array) -> Array:
        """The integrals over many boxes, without the checks of `integral`.

        Parameters
        ----------
        low, high : ndarray, shape (n, d)
            Their corners.
        """
        return self.expansion.box_masses(low, high)

    def marginal(self, axes: int | Sequence[int]) -> "Model":
        """The model on some axes, with the others integrated out.

        Parameters
        ----------
        axes : int or sequence of int
            Those to keep, in their new order.
        """
        return self._marginal(checks.axes(axes, self.dim))

    def slice(self, axis: int, value: float) -> Self:
        """The model on the other axes, where one is held fixed. It is not normalised.

        Parameters
        ----------
        axis : int
            The axis to hold.
        value : float
            Its coordinate.
        """
        if self.dim == 1:
            raise ValueError("A model of one axis has no slices. Call it to get its value.")
        return self._slice(checks.axes(axis, self.dim)[0], checks.number("value", value))

    def mean(self) -> Array:
        """The mean of f / ∫f, shape (d,)."""
        return self._moments()[0]

    def cov(self) -> Array:
        """The covariance of f / ∫f, shape (d, d)."""
        return self._moments()[1]

    def rvs(
        self, size: int = 1, *, rng: Seed = None, precision: float | None = None, random_state: Seed = None
    ) -> Array:
        """I.i.d. draws from f / ∫f; shape (n,) for d = 1, else (n, d).

        Parameters
        ----------
        size : int, optional
            The number of draws.
        rng, random_state : int or Generator, optional
            The seed, under either name.
        precision : float, optional
            The ε at which bisection stops, which gives a law within ε in W₁. By default its bias is far below
            the sample's own noise, and one dimension inverts the CDF instead.
        """
        size = checks.count("size", size, least=0, most=MAX_SAMPLES)
        generator = checks.generator(random_state if rng is None else rng)
        if precision is None and self.dim == 1:
            return self.inverse_cdf.draw(size, generator)
        epsilon = None if precision is None else checks.positive("precision", precision)
        draws = self._draw(size, epsilon, generator)
        return draws[:, 0] if self.dim == 1 else draws

    def bisect(self, size: int, levels: int, *, rng: Seed = None) -> list[tuple[Array, Array]]:
        """The bisection sampler's work, level by level.

        Parameters
        ----------
        size : int
            The number of samples.
        levels : int
            The number of halvings.
        rng : int or Generator, optional
            The seed.

        Returns
        -------
        list of tuple
            The occupied boxes (k, d, 2) and their counts (k,), at the start and after each level.
        """
        size = checks.count("size", size, most=100_000)
        levels = checks.count("levels", levels, least=0, most=bisection.MAX_HALVINGS)
        axes = [level % self.dim for level in range(levels)]
        steps = bisection.descend(self._density, self._density.support(), size, axes, checks.generator(rng))
        return [(step.boxes(), step.counts) for step in steps]

    def fractional_laplacian(
        self,
        u: ArrayLike,
        s: float,
        *,
        method: str = "closed form",
        draws: int = 10_000,
        spectral_law: Callable[[np.random.Generator, int], Array] | None = None,
        rng: Seed = None,
    ) -> Array:
        """(−Δ)ˢ f.

        Parameters
        ----------
        u : array_like, shape (n, d)
            The points.
        s : float
            The order, with 0 < s ≤ 1.
        method : {"closed form", "gaussian", "bochner"}, optional
            The last two are Monte Carlo estimators: Raj, Şimşekli and Rudi (2023), Theorems 3.1 and 3.2.
        draws : int, optional
            The estimator's number of frequencies.
        spectral_law : callable, optional
            For "bochner", any real shift-invariant kernel in place of the Gaussian one:
            ``spectral_law(rng, n)`` draws frequencies (n, d) with k(u − c) = E cos ω·(u − c).
        rng : int or Generator, optional
            The seed.
        """
        points, order = checks.points("u", checks.finite_array("u", u), self.dim), checks.positive("s", s)
        if order > 1:
            raise ValueError(f"s must be at most 1, not {order:g}. It is half of α.")
        checks.choice("method", method, ("closed form", "gaussian", "bochner"))
        if spectral_law is not None and method != "bochner":
            raise ValueError('spectral_law needs method="bochner".')
        if method == "closed form":
            return fractional.closed_form(self.expansion, points, order)
        draws, generator = checks.count("draws", draws, most=fractional.MAX_DRAWS), checks.generator(rng)
        if method == "gaussian":
            return fractional.gaussian_estimate(self.expansion, points, order, draws, generator)
        law = spectral_law or (lambda rng, n: rng.standard_normal((n, self.dim)) * np.sqrt(2 * self.eta))
        first, second = (checks.points("spectral_law's draws", law(generator, draws), self.dim) for _ in "12")
        return fractional.bochner_estimate(self.centres, self._factor, points, order, first, second)

    def __repr__(self) -> str:
        eta = ", ".join(f"{value:.3g}" for value in self.eta)
        return f"PSDModel({len(self.centres)} centres in {self.dim}-D, η = {eta})"

    @cached_property
    def inverse_cdf(self) -> Inverse:
        """The quantile function of f / ∫f, in one dimension."""
        return Inverse.of_density(lambda u: self._evaluate(u[:, None]), self._density)

    @property
    def _mass(self) -> float:
        return self.expansion.mass

    def _derivative(self, points: Array, orders: Sequence[int]) -> Array:
        return self.expansion.derivative(points, orders)

    def _moments(self) -> tuple[Array, Array]:
        return self._density.moments([np.asarray] * self.dim)

    def _draw(self, size: int, epsilon: float | None, rng: np.random.Generator) -> Array:
        return bisection.draw(self._density, size, epsilon, rng)

    @property
    def _density(self) -> Expansion:
        if not self.expansion.mass > 0:
            raise ValueError("The model has no mass, so it is no law. Give it a matrix that is not zero.")
        return self.expansion
