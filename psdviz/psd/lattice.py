"""A PSD model whose centres form an even lattice, so that every operation works one axis at a time."""

import builtins
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.psd.base import Model
from psdviz.psd.dense import PSDModel
from psdviz.psd.expansion import Expansion, along, in_chunks, on_axis, pointwise
from psdviz.psd.kernel import kernel, overlap, square_root

# 2 GB of matrix. Nothing in psdviz needs the matrix itself.
MAX_MATRIX_ROWS = 16_000


# To its users it is a PSDModel: the same interface, with another way to hold the matrix.
@PSDModel.register
class LatticeModel(Model):
    """Holds B, of shape (n₁, …, n_d, rank), in place of A = B Bᵀ.

    Flat kernels make A ill-conditioned, and B only as its square root.
    """

    def __init__(self, axes: Sequence[Array], eta: Array, factor: Array) -> None:
        self.axes, self.eta, self.factor = tuple(axes), eta, factor

    @cached_property
    def centres(self) -> Array:
        return lattice_points(self.axes)

    @cached_property
    def matrix(self) -> Array:
        if len(self._factor) > MAX_MATRIX_ROWS:
            raise ValueError(
                f"The matrix would have {len(self._factor):,} rows, above the limit of {MAX_MATRIX_ROWS:,}. "
                "Take a marginal or a slice first."
            )
        return self._factor @ self._factor.T

    def scaled(self, factor: float) -> "LatticeModel":
        return LatticeModel(self.axes, self.eta, self.factor * np.sqrt(factor))

    def on_grid(self, grids: Sequence[Array]) -> Array:
        """f on a tensor grid, with one array of coordinates per axis."""
        rows = [kernel(u, centres, eta) for u, centres, eta in zip(grids, self.axes, self.eta, strict=True)]
        roots = along(rows, self.factor)
        return np.einsum("...r,...r->...", roots, roots)

    @cached_property
    def _factor(self) -> Array:
        return self.factor.reshape(-1, self.factor.shape[-1])

    @cached_property
    def expansion(self) -> Expansion:
        std = 0.5 / np.sqrt(self.eta)
        midpoints = tuple(np.linspace(axis[0], axis[-1], 2 * len(axis) - 1) for axis in self.axes)
        if self.dim == 1:
            index, pairs = np.arange(len(self.factor)), self.matrix * overlap(self.axes[0], self.eta[0])
            return Expansion(midpoints, std, np.bincount(np.add.outer(index, index).ravel(), pairs.ravel()))
        # f lies in the span of the 2n − 1 midpoint Gaussians of each axis, so its values there give the
        # weights without visiting the m² pairs.
        grids, inverses = [], []
        for middle, width in zip(midpoints, std, strict=True):
            outer = width * np.linspace(0.7, 4.2, 6)
            grids.append(np.concatenate([middle[0] - outer, middle, middle[-1] + outer]))
            terms = kernel(grids[-1], middle, 0.5 / width**2) / (width * np.sqrt(2 * np.pi))
            inverses.append(np.linalg.pinv(terms, rcond=1e-9))
        return Expansion(midpoints, std, along(inverses, self.on_grid(grids)))

    def _evaluate(self, points: Array) -> Array:
        def evaluate(part: builtins.slice) -> Array:
            rows = [kernel(points[part, a], self.axes[a], self.eta[a]) for a in range(self.dim)]
            return np.square(pointwise(rows, self.factor)).sum(axis=1)

        return in_chunks(evaluate, len(points), max(self.factor[0].size, len(self.factor)))

    def _marginal(self, kept: list[int]) -> "LatticeModel":
        factor = self.factor
        for axis in set(range(self.dim)) - set(kept):
            factor = on_axis(square_root(overlap(self.axes[axis], self.eta[axis])).T, factor, axis)
        shape = [len(self.axes[axis]) for axis in kept]
        columns = np.moveaxis(factor, kept, range(len(kept))).reshape(np.prod(shape), -1)
        return LatticeModel(
            [self.axes[a] for a in kept], self.eta[kept], _narrow(columns).reshape(*shape, -1)
        )

    def _slice(self, axis: int, value: float) -> "LatticeModel":
        weights = kernel(np.array([value]), self.axes[axis], self.eta[axis])
        factor = on_axis(weights, self.factor, axis).squeeze(axis)
        return LatticeModel(self.axes[:axis] + self.axes[axis + 1 :], np.delete(self.eta, axis), factor)


def _narrow(factor: Array) -> Array:
    """A factor of the same matrix with no more columns than rows."""
    return np.transpose(np.linalg.qr(factor.T, mode="r")) if factor.shape[1] > len(factor) else factor
