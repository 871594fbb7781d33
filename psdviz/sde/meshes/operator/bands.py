"""Drift and diffusion along one axis, as banded matrices: one for each line of cells.

Entry [r + p, c] of a line's bands (2p + 1, n) is row c + r of column c.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import End
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.stencil import Stencil


@dataclass(frozen=True)
class AxisRule:
    """The differences on one axis of a mesh.

    Beyond an end the density is 0. But next to a wall, diffusion times density is not small, so there the
    last cell's value goes on.
    """

    stencil: Stencil
    step: float
    ends: tuple[End, End]
    at_walls: tuple[bool, bool]
    wraps: bool

    @classmethod
    def of(cls, mesh: Mesh, axis: int, stencil: Stencil) -> "AxisRule":
        low, high = mesh.next_to_walls(axis, mesh.frame.start)
        ends = mesh.frame.spaces[axis].ends
        return cls(stencil, spacing(mesh.grids[axis]), ends, (low[0], high[-1]), mesh.wraps[axis])

    def drains(self, velocity: Array) -> Array:
        """The rates (lines, 2) at which the first and the last cell drain."""
        low, high = self.ends
        return (
            np.column_stack([low.outflow(-velocity[:, 0]), high.outflow(velocity[:, -1])])
            * (not self.wraps)
            / self.step
        )

    def bands(self, velocity: Array, diffusion: Array | None, mobility: Array | float = 1.0) -> Array:
        """For coefficients (lines, n), with the `drains`. `mobility` scales each inner face's flux."""
        rule, reach, (count, size) = self.stencil, self.stencil.reach, velocity.shape
        # The speed at each face, and in a last row its mobility, which is 0 outside the grid.
        faces = np.zeros((count + 1, size + 2 * reach - 1))
        if self.wraps:
            around = velocity.take(np.arange(-reach, size + reach), axis=1, mode="wrap")
            faces[:-1], faces[-1] = np.abs(around[:, 1:] + around[:, :-1]) / 2, 1
        else:
            faces[:-1, reach : reach + size - 1] = np.abs(velocity[:, 1:] + velocity[:, :-1]) / 2
            faces[-1, reach : reach + size - 1] = mobility
        # Upwinding would take the end of the cells for a ripple.
        faces[:-1, : 2 * reach * self.at_walls[0]] = 0
        faces[:-1, faces.shape[1] - 2 * reach * self.at_walls[1] :] = 0
        # Entry [:, r + p, c] is face c + r, for r from −p to p − 1.
        seen = as_strided(
            faces, (count + 1, 2 * reach, size), (faces.strides[0], faces.itemsize, faces.itemsize)
        )
        flux = self._weights(rule.average, size) * velocity[:, None] + rule.damping[::-1, None] * seen[:-1]
        if diffusion is not None:
            flux -= self._weights(rule.gradient / self.step, size) * diffusion[:, None]
        flux *= seen[-1] / self.step
        result = np.zeros((count, 2 * reach + 1, size))
        result[:, :-1] -= flux
        result[:, 1:] += flux
        result[:, reach, [0, -1]] -= self.drains(velocity)
        return result

    def first_differences(self, size: int) -> tuple[Array, Array]:
        """Two matrices (n, n): the derivative, and the divergence of a flux that does not cross the ends."""
        rule = self.stencil
        if self.wraps:
            faces = rule.to_ring_faces(rule.average, size) / self.step
            return (faces - np.roll(faces, 1, axis=0),) * 2
        faces = rule.to_faces(rule.average, size, mirrored=True) / self.step
        outer = np.eye(size)[[0, -1]] / self.step
        return np.diff(faces, axis=0, prepend=outer[:1], append=outer[1:]), np.diff(
            faces, axis=0, prepend=0, append=0
        )

    def _weights(self, at_face: Array, size: int) -> Array:
        """The weight (2p, n) of each cell at the faces around it."""
        weights = at_face[::-1, None]
        if any(self.at_walls):
            weights = weights.repeat(size, axis=1)
            if self.at_walls[0]:
                weights[:, 0] = np.cumsum(at_face)[::-1]
            if self.at_walls[1]:
                weights[:, -1] = np.cumsum(at_face[::-1])
        return weights


def dense(bands: Array, wraps: bool) -> Array:
    """The matrices (lines, n, n)."""
    count, width, size = bands.shape
    padded, reach = np.zeros((count, size + width - 1, size)), width // 2
    padded[:, np.add.outer(np.arange(width), np.arange(size)), np.arange(size)] = bands
    if wraps:
        padded[:, reach : 2 * reach] += padded[:, -reach:]
        padded[:, -2 * reach : -reach] += padded[:, :reach]
    return padded[:, reach : reach + size]


def straightened(bands: Array, wraps: bool) -> tuple[Array, Array | slice]:
    """Bands that do not wrap round, and the order of the cells in which they hold.

    A ring's cells are taken in turns from its two ends, which makes its matrix banded at twice the width.
    """
    if not wraps:
        return bands, slice(None)
    count, width, size = bands.shape
    cells = np.arange(size)
    place = np.minimum(2 * cells, 2 * (size - cells) - 1)
    rows = place[(np.arange(width)[:, None] - width // 2 + cells) % size]
    result = np.zeros((count, 2 * width - 1, size))
    result[:, rows - place + width - 1, place] = bands
    return result, np.argsort(place)
