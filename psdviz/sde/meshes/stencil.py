"""Finite differences and interpolation of order 2p on an even grid.

Differences are written as fluxes through the faces between cells, so that they keep the mass exactly.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import comb

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis
from psdviz.sde.meshes.densities import spacing


@dataclass(frozen=True)
class Stencil:
    """Each array weighs the `reach` cells on either side of a face, from left to right."""

    reach: int
    # As a share of a fully upwind scheme's damping. Half is enough to stay stable without noise.
    upwinding: float = 0.5

    @cached_property
    def _derivative(self) -> Array:
        p, k = self.reach, np.arange(1, self.reach + 1)
        return -((-1.0) ** k) * comb(2 * p, p + k) / comb(2 * p, p) / k

    @cached_property
    def high_pass(self) -> Array:
        """The centred filter sin²ᵖ(kh/2), which is about the relative error of all the differences here."""
        k = np.arange(-self.reach, self.reach + 1)
        return (-1.0) ** k * comb(2 * self.reach, self.reach + k) / 4.0**self.reach

    @cached_property
    def average(self) -> Array:
        return _at_face(self._derivative, 1)

    @cached_property
    def gradient(self) -> Array:
        return _at_face(2 * self._derivative / np.arange(1, self.reach + 1), -1)

    @cached_property
    def damping(self) -> Array:
        return self.upwinding * _at_face(self.high_pass[self.reach + 1 :], -1)

    @cached_property
    def staggered(self) -> Array:
        """The derivative at the face itself."""
        odd = 2.0 * np.arange(self.reach) + 1
        right = [
            np.prod(np.delete(odd, k) ** 2 / (np.delete(odd, k) ** 2 - o * o)) / o for k, o in enumerate(odd)
        ]
        return np.concatenate([-np.array(right[::-1]), right])

    def roughness(self, values: Array, axis: int, wraps: bool = False) -> Array:
        """`values` through the high-pass filter along one axis. Unless it `wraps`, they are 0 beyond it."""
        if wraps:
            padded = values.take(np.arange(-self.reach, values.shape[axis] + self.reach), axis, mode="wrap")
            return sliding_window_view(padded, len(self.high_pass), axis) @ self.high_pass
        zeros = np.zeros_like(values, shape=(*values.shape[:axis], self.reach, *values.shape[axis + 1 :]))
        padded = np.concatenate([zeros, values, zeros], axis)
        return sliding_window_view(padded, len(self.high_pass), axis) @ self.high_pass

    def to_faces(self, weights: Array, size: int, mirrored: bool = False) -> Array:
        """The matrix from `size` cells to their inner faces. Beyond the ends the cells are 0, or mirrored."""
        faces = np.arange(size - 1)[:, None]
        cells = faces + np.arange(1 - self.reach, self.reach + 1)
        inside = (cells >= 0) & (cells < size)
        matrix = np.zeros((size - 1, size))
        folded = np.clip(
            np.where(cells < 0, -1 - cells, np.minimum(cells, 2 * size - 1 - cells)), 0, size - 1
        )
        np.add.at(matrix, (faces, folded), weights * (inside | mirrored))
        return matrix

    def to_ring_faces(self, weights: Array, size: int) -> Array:
        """The same for cells that go round, each with a face on its right."""
        faces, matrix = np.arange(size)[:, None], np.zeros((size, size))
        np.add.at(matrix, (faces, (faces + np.arange(1 - self.reach, self.reach + 1)) % size), weights)
        return matrix

    def _interpolation(self, position: Array, size: int, wraps: bool) -> tuple[Array, Array]:
        """Cells and Lagrange weights for positions counted in cells."""
        offsets = np.arange(1 - self.reach, self.reach + 1)
        position = (position % size if wraps else np.clip(position, -2, size + 1))[..., None]
        below = np.floor(position)
        weights = self._barycentric / (np.clip(position - below, 1e-15, 1 - 1e-15) - offsets)
        cells = below.astype(np.intp) + offsets
        if wraps:
            return cells % size, weights / weights.sum(axis=-1, keepdims=True)
        kept = (cells >= 0) & (cells < size) & (np.abs(position - (size - 1) / 2) < size / 2)
        return cells * kept, weights * (kept / weights.sum(axis=-1, keepdims=True))

    def interpolation_matrix(self, positions: Array, size: int, wraps: bool) -> Array:
        """From `size` cells to positions (…) that are counted in cells; shape (…, size)."""
        cells, weights = self._interpolation(positions, size, wraps)
        rows = np.arange(positions.size).reshape(*positions.shape, 1) * size
        return np.bincount((rows + cells).ravel(), weights.ravel(), positions.size * size).reshape(
            *positions.shape, size
        )

    @cached_property
    def _barycentric(self) -> Array:
        k = np.arange(2 * self.reach)
        return (-1.0) ** k * comb(2 * self.reach - 1, k)

    def resample(
        self, values: Array, grids: tuple[Array, ...], axis: int, u: Array, wraps: bool = False
    ) -> Array:
        """`values` (k, n₁, …) with space axis `axis` moved to the points `u` (k, n); 0 outside the grid."""
        size = len(grids[axis])
        positions = (u - grids[axis][0]) / spacing(grids[axis])
        if values.ndim == 2:
            cells, weights = self._interpolation(positions, size, wraps)
            return np.einsum("knp,knp->kn", values[np.arange(len(values))[:, None, None], cells], weights)
        matrices = self.interpolation_matrix(positions, size, wraps)
        return np.stack([on_axis(matrix, one, axis) for matrix, one in zip(matrices, values, strict=True)])


@lru_cache
def stencil(reach: int) -> Stencil:
    return Stencil(reach)


def _at_face(centred: Array, parity: int) -> Array:
    """Face weights whose difference is the centred stencil with this right half."""
    right = np.cumsum(centred[::-1])[::-1]
    return np.concatenate([parity * right[::-1], right])
