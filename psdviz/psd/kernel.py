"""The Gaussian kernel k(u, c) = exp(−η (u − c)²) on one axis."""

import numpy as np

from psdviz._core.checks import Array


def kernel(u: Array, centres: Array, eta: float) -> Array:
    """Shape (points, centres)."""
    with np.errstate(over="ignore"):
        # The floor keeps far values out of the denormal range, where arithmetic is slow.
        exponent = eta * np.subtract.outer(u, centres) ** 2
    return np.exp(-np.minimum(exponent, 300.0)) * (exponent < 300.0)


def overlap(centres: Array, eta: float) -> Array:
    """∫ k(u, cᵢ) k(u, cⱼ) du."""
    return np.sqrt(np.pi / (2 * eta)) * kernel(centres, centres, eta / 2)


def square_root(matrix: Array) -> Array:
    """B with B Bᵀ = `matrix`, whose negative eigenvalues are rounding errors."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0))
