"""A PSD model with any centres, held as its whole matrix."""

import builtins
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.psd.base import Model
from psdviz.psd.expansion import Expansion, in_chunks
from psdviz.psd.kernel import kernel, overlap, square_root

MAX_CENTRES = 4096


class PSDModel(Model):
    """f(u) = Σ Aᵢⱼ k(u, cᵢ) k(u, cⱼ), with k = exp(−Σ ηₐ (uₐ − cₐ)²) and A ⪰ 0.

    It is never negative, and has its integrals in closed form (Rudi and Ciliberto, 2021).

    Parameters
    ----------
    centres : array_like, shape (m, d)
        The cᵢ. In one dimension, shape (m,) works too.
    eta : float or array_like, shape (d,)
        The bandwidth η of each axis.
    matrix : array_like, shape (m, m)
        A, which must be symmetric and positive semi-definite.

    Examples
    --------
    >>> from psdviz import PSDModel
    >>> model = PSDModel([-1, 1], 2.0, [[1, -1], [-1, 1]])  # the square of a difference of two kernels
    >>> model([0.0]).round(12)
    array([0.])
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

    def scaled(self, factor: float) -> "PSDModel":
        return PSDModel(self.centres, self.eta, factor * self.matrix)

    @cached_property
    def expansion(self) -> Expansion:
        return Expansion.of_pairs(self.centres, self.eta, self.matrix)

    @cached_property
    def _factor(self) -> Array:
        return square_root(self.matrix)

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
