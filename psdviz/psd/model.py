"""The Gaussian PSD model f(u) = Σ Aᵢⱼ k(u, cᵢ) k(u, cⱼ), with k = exp(−Σ ηₐ (uₐ − cₐ)²) and A ⪰ 0."""

import builtins
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.psd import bisection, fractional
from psdviz.psd.expansion import Expansion, in_chunks
from psdviz.psd.inversion import Inverse

MAX_CENTRES = 4096
MAX_SAMPLES = 100_000_000


def kernel(u: Array, centres: Array, eta: float) -> Array:
    """k(u, c) on one axis, shape (points, centres)."""
    with np.errstate(over="ignore"):
        # The floor keeps far values out of the denormal range, where arithmetic is slow.
        exponent = eta * np.subtract.outer(u, centres) ** 2
    return np.exp(-np.minimum(exponent, 300.0)) * (exponent < 300.0)


def square_root(matrix: Array) -> Array:
    """B with B Bᵀ = `matrix`, whose negative eigenvalues are rounding errors."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0))


class PSDModel:
    """A function that is never negative and has closed-form integrals (Rudi and Ciliberto, 2021).

    `centres` has shape (m, d), `eta` (d,) or one number, and `matrix` (m, m).
    """

    def __init__(self, centres: ArrayLike, eta: ArrayLike, matrix: ArrayLike) -> None:
        points = checks.finite_array("centres", centres)
        points = points.reshape(-1, 1) if points.ndim < 2 else points
        if points.ndim != 2 or not points.size:
            raise ValueError(f"centres must have shape (m, d), not {points.shape}.")
        size, dim = checks.count("The number of centres", len(points), most=MAX_CENTRES), points.shape[1]
        bandwidth = checks.finite_array("eta", eta).ravel()
        if len(bandwidth) not in (1, dim) or (bandwidth <= 0).any():
            raise ValueError(f"eta must be one positive number, or one for each of the {dim} axes.")
        weights = np.atleast_2d(checks.finite_array("matrix", matrix))
        if weights.shape != (size, size):
            raise ValueError(
                f"matrix must have shape ({size}, {size}), a row per centre, not {weights.shape}."
            )
        slack = 1e-9 * np.abs(weights).max() * size
        if np.abs(weights - weights.T).max() > slack:
            raise ValueError("matrix must be symmetric. Pass (A + A.T) / 2.")
        if (lowest := np.linalg.eigvalsh(weights)[0]) < -slack:
            raise ValueError(f"matrix must be positive semi-definite, but has the eigenvalue {lowest:.3g}.")
        self._centres, self._matrix = points.copy(), weights.copy()
        self.eta: Array = np.broadcast_to(bandwidth, dim).copy()

    @property
    def centres(self) -> Array:
        return self._centres

    @property
    def matrix(self) -> Array:
        return self._matrix

    @property
    def dim(self) -> int:
        return len(self.eta)

    def __call__(self, u: ArrayLike) -> Array:
        """f at points (n, d), computed as a sum of squares."""
        return self._evaluate(checks.points("u", u, self.dim))

    def derivative(self, u: ArrayLike, orders: int | Sequence[int]) -> Array:
        """The partial derivative of f of the given order on each axis."""
        per_axis = [checks.count("orders", order, least=0, most=8) for order in np.ravel(orders)]
        if len(per_axis) != self.dim:
            raise ValueError(f"orders must have one entry for each of the {self.dim} axes.")
        return self._expansion.derivative(checks.points("u", u, self.dim), per_axis)

    def integral(self, box: ArrayLike | None = None) -> float:
        """The integral over all space, or over one (low, high) per axis. Infinite ends are allowed."""
        if box is None:
            return self._expansion.mass
        low, high = checks.points("box", box, 2).T
        if len(low) != self.dim or (low > high).any():
            raise ValueError(
                f"box must list one (low, high) with low ≤ high for each of the {self.dim} axes."
            )
        return max(float(self._expansion.box_masses(low[None], high[None])[0]), 0.0)

    def marginal(self, axes: int | Sequence[int]) -> "PSDModel":
        """The model on `axes`, with the others integrated out."""
        kept = [self._axis(axis) for axis in np.ravel(axes)]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError("axes must name at least one axis, and none twice.")
        return self._marginal(kept)

    def slice(self, axis: int, value: float) -> "PSDModel":
        """The model on the other axes where `axis` has `value`. It is not normalised."""
        if self.dim == 1:
            raise ValueError("A model of one axis has no slices. Call it to get its value.")
        return self._slice(self._axis(axis), checks.number("value", value))

    def mean(self) -> Array:
        """The mean of f / ∫f, shape (d,)."""
        return self._density.moments([np.asarray] * self.dim)[0]

    def cov(self) -> Array:
        """The covariance of f / ∫f, shape (d, d)."""
        return self._density.moments([np.asarray] * self.dim)[1]

    def rvs(
        self, size: int = 1, *, rng: Seed = None, precision: float | None = None, random_state: Seed = None
    ) -> Array:
        """I.i.d. draws from f / ∫f; shape (n,) for d = 1, else (n, d).

        With `precision` ε, bisection gives a law within ε in W₁. By default its bias is far below the
        sample's own noise, and one dimension inverts the CDF instead.
        """
        size = checks.count("size", size, least=0, most=MAX_SAMPLES)
        generator = checks.generator(random_state if rng is None else rng)
        if precision is None and self.dim == 1:
            return self._inverse.draw(size, generator)
        epsilon = None if precision is None else checks.positive("precision", precision)
        draws = bisection.draw(self._density, size, epsilon, generator)
        return draws[:, 0] if self.dim == 1 else draws

    def bisect(self, size: int, levels: int, *, rng: Seed = None) -> list[tuple[Array, Array]]:
        """The sampler's occupied boxes (k, d, 2) and their counts (k,), at the start and after each level."""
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
        """(−Δ)ˢ f at points (n, d), for 0 < s ≤ 1.

        `method` is "closed form", or a Monte Carlo estimator of Raj, Şimşekli and Rudi (2023): "gaussian"
        (Theorem 3.1) or "bochner" (Theorem 3.2). The last takes any real shift-invariant kernel in place of
        the Gaussian one: `spectral_law(rng, n)` draws frequencies (n, d) with k(u − c) = E cos ω·(u − c).
        """
        points, order = checks.points("u", checks.finite_array("u", u), self.dim), checks.positive("s", s)
        if order > 1:
            raise ValueError(f"s must be at most 1, not {order:g}. It is half of α.")
        checks.choice("method", method, ("closed form", "gaussian", "bochner"))
        if spectral_law is not None and method != "bochner":
            raise ValueError('spectral_law needs method="bochner".')
        if method == "closed form":
            return fractional.closed_form(self._expansion, points, order)
        draws, generator = checks.count("draws", draws, most=fractional.MAX_DRAWS), checks.generator(rng)
        if method == "gaussian":
            return fractional.gaussian_estimate(self._expansion, points, order, draws, generator)
        law = spectral_law or (lambda rng, n: rng.standard_normal((n, self.dim)) * np.sqrt(2 * self.eta))
        first, second = (checks.points("spectral_law's draws", law(generator, draws), self.dim) for _ in "12")
        return fractional.bochner_estimate(self.centres, self._factor, points, order, first, second)

    def __repr__(self) -> str:
        eta = ", ".join(f"{value:.3g}" for value in self.eta)
        return f"PSDModel({len(self.centres)} centres in {self.dim}-D, η = {eta})"

    def _axis(self, axis: int) -> int:
        if axis not in range(-self.dim, self.dim):
            raise ValueError(f"axis must be a whole number from 0 to {self.dim - 1}, not {axis}.")
        return int(axis) % self.dim

    @cached_property
    def _factor(self) -> Array:
        return square_root(self.matrix)

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion.of_pairs(self.centres, self.eta, self.matrix)

    @property
    def _density(self) -> Expansion:
        if not self._expansion.mass > 0:
            raise ValueError("The model has no mass, so it is no law. Give it a matrix that is not zero.")
        return self._expansion

    @cached_property
    def _inverse(self) -> Inverse:
        return Inverse.of_density(lambda u: self._evaluate(u[:, None]), self._density)

    def _evaluate(self, points: Array) -> Array:
        def evaluate(part: builtins.slice) -> Array:
            rows = [kernel(points[part, a], self.centres[:, a], self.eta[a]) for a in range(self.dim)]
            return np.square(np.prod(rows, axis=0) @ self._factor).sum(axis=1)

        return in_chunks(evaluate, len(points), len(self.centres) * self.dim)

    def _marginal(self, kept: list[int]) -> "PSDModel":
        matrix = self.matrix
        for axis in set(range(self.dim)) - set(kept):
            matrix = matrix * overlap(self.centres[:, axis], self.eta[axis])
        return PSDModel(self.centres[:, kept], self.eta[kept], matrix)

    def _slice(self, axis: int, value: float) -> "PSDModel":
        weights = kernel(np.array([value]), self.centres[:, axis], self.eta[axis])
        centres, eta = np.delete(self.centres, axis, axis=1), np.delete(self.eta, axis)
        return PSDModel(centres, eta, self.matrix * weights * weights.T)


def overlap(centres: Array, eta: float) -> Array:
    """∫ k(u, cᵢ) k(u, cⱼ) du on one axis."""
    return np.sqrt(np.pi / (2 * eta)) * kernel(centres, centres, eta / 2)
