"""Well-conditioned bases for one axis of a lattice model, in units of the centres' spacing.

The n kernels span the square roots of the model. Their products span only 2n − 1 functions, so a model is
known by its values at that many nodes.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.psd.kernel import kernel

MAX_QUADRATURE = 1200


@dataclass(frozen=True)
class Basis:
    """Kernels exp(−γ (z − j)²) for j = 0 … n − 1, and a quadrature rule that resolves their products."""

    size: int
    gamma: float
    points: Array
    weights: Array
    # Kernel combinations smaller than this share of the largest are dropped: they would only add rounding.
    cutoff: float

    def kernels(self, z: Array) -> Array:
        return kernel(z, np.arange(self.size, dtype=float), self.gamma)

    @cached_property
    def to_kernels(self) -> Array:
        """Columns of kernel coefficients that give orthonormal functions."""
        weighted = np.sqrt(self.weights)[:, None] * self.kernels(self.points)
        _, singular, right = np.linalg.svd(weighted, full_matrices=False)
        kept = singular > self.cutoff * singular[0]
        return right[kept].T / singular[kept]

    @cached_property
    def orthonormal(self) -> Array:
        """Those functions at the quadrature points."""
        return self.kernels(self.points) @ self.to_kernels

    @cached_property
    def analysis(self) -> Array:
        """The map from values at the quadrature points to coefficients of those functions."""
        return self.orthonormal.T * self.weights

    @cached_property
    def node_features(self) -> Array:
        """The orthonormal functions at the nodes, scaled to unit rows; shape (nodes, functions)."""
        features = self.orthonormal
        gram = np.square(features @ features.T)
        _, pivots, rank, _ = lapack.dpstrf(gram, tol=1e-13 * gram.max())
        chosen = features[np.sort(pivots[: min(rank, 2 * self.size - 1)] - 1)]
        return chosen / np.linalg.norm(chosen, axis=1, keepdims=True)

    def cardinal(self, z: Array) -> tuple[Array, Array]:
        """The maps from node values to the model's values and to its slopes at `z`."""
        kernels, to_nodes = self.kernels(z), self.to_kernels @ self.node_features.T
        slopes = -2 * self.gamma * np.subtract.outer(z, np.arange(self.size)) * kernels
        inner = kernels @ to_nodes
        inverse = np.linalg.inv(np.square(self.node_features @ self.node_features.T))
        return np.square(inner) @ inverse, 2 * inner * (slopes @ to_nodes) @ inverse

    @cached_property
    def on_quadrature(self) -> tuple[Array, Array]:
        return self.cardinal(self.points)

    @cached_property
    def at_origin(self) -> Array:
        return self.cardinal(np.zeros(1))[0][0]


def margin(gamma: float) -> float:
    """How far beyond its outer centres a model reaches. Flat kernels cancel, and so reach further."""
    return np.sqrt((7 + min(1 / gamma, 12)) / gamma)


@lru_cache(maxsize=128)
def whole_line(size: int, gamma: float, density: int) -> Basis:
    """For a space axis: an even grid over the model's whole support.

    A `density` of 2 points per centre integrates a model exactly; its residual needs 4.
    """
    step = min(1.0, 0.8 / np.sqrt(gamma)) / density
    low, high = -margin(gamma), size - 1 + margin(gamma)
    points = np.linspace(low, high, min(int((high - low) / step) + 2, MAX_QUADRATURE))
    return Basis(size, gamma, points, np.full(len(points), points[1] - points[0]), cutoff=1e-5)


@lru_cache(maxsize=128)
def interval(size: int, gamma: float) -> Basis:
    """For a time axis, which ends at its outer centres: a Gauss–Legendre rule."""
    length = max(size - 1, 1)
    count = min(2 * size + 2 + int(4 * length * np.sqrt(gamma)), MAX_QUADRATURE // 8)
    points, weights = np.polynomial.legendre.leggauss(count)
    return Basis(size, gamma, (points + 1) * length / 2, weights * length / 2, cutoff=1e-9)
