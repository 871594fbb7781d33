"""A PSD model as a signed mixture of Gaussians, which is what makes its integrals closed-form.

k(u, cᵢ) k(u, cⱼ) is a Gaussian at the midpoint of cᵢ and cⱼ, with standard deviation 1/(2√η).
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import eval_hermitenorm, ndtr

from psdviz._core.checks import Array

# Numbers held at once while many points are evaluated; small enough to stay in cache.
CHUNK = 2**19
# A Gaussian holds less than 1e-18 beyond this many standard deviations.
REACH = 9.0
_NODES, _NODE_WEIGHTS = hermegauss(24)


def along(matrices: Sequence[Array], tensor: Array) -> Array:
    """Apply one matrix to each leading axis: a Kronecker product that is never formed."""
    for axis, matrix in enumerate(matrices):
        tensor = on_axis(matrix, tensor, axis)
    return tensor


def along_last(matrices: Sequence[Array], tensor: Array) -> Array:
    """As `along`, for the trailing axes."""
    for axis, matrix in enumerate(matrices, start=-len(matrices)):
        tensor = on_axis(matrix, tensor, axis)
    return tensor


def on_axis(matrix: Array, tensor: Array, axis: int) -> Array:
    axis %= tensor.ndim
    if axis == tensor.ndim - 1:
        return tensor @ matrix.T
    if axis == tensor.ndim - 2:
        return matrix @ tensor
    shape = tensor.shape
    product = matrix @ tensor.reshape(*shape[: axis + 1], -1)
    return product.reshape(*shape[:axis], len(matrix), *shape[axis + 1 :])


def pointwise(rows: Sequence[Array], tensor: Array) -> Array:
    """Contract the leading axes of `tensor` with one row per point and axis; shape (n, rest)."""
    result = rows[0] @ tensor.reshape(len(tensor), -1)
    for row in rows[1:]:
        result = np.einsum("nk,nkr->nr", row, result.reshape(len(row), row.shape[1], -1))
    return result


def in_chunks(evaluate: Callable[[slice], Array], count: int, width: int, least: int = 16) -> Array:
    """`evaluate` over `count` points that need `width` numbers each, in bounded memory."""
    step = max(CHUNK // max(width, 1), least)
    parts = [evaluate(slice(start, start + step)) for start in range(0, count, step)]
    return np.concatenate(parts) if parts else np.empty(0)


@dataclass(frozen=True)
class Expansion:
    """Σₖ weightₖ N(u; midpointₖ, diag std²).

    The terms form a list (`weights` is a vector) or a lattice (`weights` has one axis per dimension).
    """

    midpoints: tuple[Array, ...]
    std: Array
    weights: Array

    @classmethod
    def of_pairs(cls, centres: Array, eta: Array, matrix: Array) -> "Expansion":
        """One term per distinct midpoint."""
        scaled = centres * np.sqrt(eta)
        distance: Any = sum(np.subtract.outer(column, column) ** 2 for column in scaled.T)
        first, second = np.nonzero(np.triu(distance < 2 * REACH**2))
        weights = (
            matrix[first, second] * np.exp(-distance[first, second] / 2) * np.where(first == second, 1, 2)
        )
        midpoints = (centres[first] + centres[second]) / 2
        if centres.shape[1] == 1:
            keys = np.round((midpoints[:, 0] - centres[0]) * np.sqrt(eta) * 1e11)
            _, kept, group = np.unique(keys, return_index=True, return_inverse=True)
            midpoints, weights = midpoints[kept], np.bincount(group, weights)
        return cls(tuple(midpoints.T), 0.5 / np.sqrt(eta), weights * np.prod(np.sqrt(np.pi / (2 * eta))))

    @property
    def dim(self) -> int:
        return len(self.midpoints)

    @property
    def is_lattice(self) -> bool:
        return self.weights.ndim == self.dim

    @property
    def mass(self) -> float:
        return float(self.weights.sum())

    def contract(self, rows: Callable[[int, slice], Array], count: int) -> Array:
        """Σₖ weightₖ Πₐ rows(a)[n, kₐ] for each of `count` points n."""

        def evaluate(part: slice) -> Array:
            factors = [rows(axis, part) for axis in range(self.dim)]
            if self.is_lattice:
                return pointwise(factors, self.weights)[:, 0]
            return np.prod(factors, axis=0) @ self.weights

        width = max(self.weights.size // len(self.weights), len(self.weights))
        return in_chunks(evaluate, count, width)

    def derivative(self, points: Array, orders: Sequence[int], blur: float = 0.0) -> Array:
        """A partial derivative at `points` (n, d), after adding the variance `blur` on every axis."""

        def rows(axis: int, part: slice) -> Array:
            std, order = np.sqrt(self.std[axis] ** 2 + blur), orders[axis]
            z = np.clip(np.subtract.outer(points[part, axis], self.midpoints[axis]) / std, -40, 40)
            density = np.exp(-z * z / 2) / (std * np.sqrt(2 * np.pi))
            return density * eval_hermitenorm(order, z) / (-std) ** order if order else density

        return self.contract(rows, len(points))

    def interval_rows(self, axis: int, low: Array, high: Array) -> Array:
        """The mass of each term between `low` and `high` on one axis."""
        if np.isneginf(low).all():
            return ndtr(np.subtract.outer(high, self.midpoints[axis]) / self.std[axis])
        a, b = (np.subtract.outer(edge, self.midpoints[axis]) / self.std[axis] for edge in (low, high))
        # Mirror the right tail, where both values would round to 1.
        sign = np.where(a > 0, -1.0, 1.0)
        return sign * (ndtr(sign * b) - ndtr(sign * a))

    def box_masses(self, low: Array, high: Array) -> Array:
        """The integral over each of the boxes with corners `low` and `high`, both (n, d)."""
        return self.contract(lambda a, part: self.interval_rows(a, low[part, a], high[part, a]), len(low))

    def expectation(self, factors: dict[int, Callable[[Array], Array]]) -> float:
        """E Πₐ factorₐ(uₐ) by Gauss–Hermite quadrature, which is exact for moments."""

        def rows(axis: int, part: slice) -> Array:
            if axis not in factors:
                return np.ones((1, len(self.midpoints[axis])))
            nodes = np.add.outer(self.std[axis] * _NODES, self.midpoints[axis])
            return (_NODE_WEIGHTS @ factors[axis](nodes))[None] / _NODE_WEIGHTS.sum()

        return float(self.contract(rows, 1)[0]) / self.mass

    def moments(self, maps: Sequence[Callable[[Array], Array]]) -> tuple[Array, Array]:
        """The mean and covariance of (map₁(u₁), …, map_d(u_d))."""
        mean = np.array([self.expectation({axis: maps[axis]}) for axis in range(self.dim)])

        def centred(axis: int, power: int) -> Callable[[Array], Array]:
            return lambda u: (maps[axis](u) - mean[axis]) ** power

        cov = np.empty((self.dim, self.dim))
        for a, b in itertools.combinations_with_replacement(range(self.dim), 2):
            factors = {a: centred(a, 2)} if a == b else {a: centred(a, 1), b: centred(b, 1)}
            cov[a, b] = cov[b, a] = self.expectation(factors)
        return mean, cov

    def support(self, negligible: float = 1e-12) -> Array:
        """A box (d, 2) that leaves out at most about `negligible` of the mass on each side."""
        box = np.empty((self.dim, 2))
        for axis, (midpoints, std) in enumerate(zip(self.midpoints, self.std, strict=True)):
            others = tuple(a for a in range(self.weights.ndim) if a != axis) if self.is_lattice else ()
            weights = self.weights.sum(axis=others) / self.mass
            edges = np.linspace(midpoints.min() - REACH * std, midpoints.max() + REACH * std, 129)
            cells = self.interval_rows(axis, edges[:-1], edges[1:]) @ weights
            below, above = np.cumsum(cells) > negligible, np.cumsum(cells[::-1]) > negligible
            box[axis] = edges[below.argmax()], edges[-1 - above.argmax()]
        return box
