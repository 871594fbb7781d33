"""The operator as matrices, in one dimension."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import Coefficients
from psdviz.sde.grid.operator.laplacian import Laplacian
from psdviz.sde.grid.stencil import Stencil


class LineOperator:
    """At each of the k `times` at which `field` is given."""

    def __init__(self, sde: SDE, field: Coefficients, mesh: Mesh, times: Array, stencil: Stencil) -> None:
        self.noise, self.field, self.mesh, self.times = sde.noise_terms, field, mesh, times
        self.stencil, self.step = stencil, spacing(mesh.grids[0])
        (low, high), velocity = mesh.frame.spaces[0].ends, field.velocity[0]
        # The rates (k, 2) at which the first and the last cell drain.
        self.drains = (
            np.column_stack([low.outflow(-velocity[:, 0]), high.outflow(velocity[:, -1])]) / self.step
        )

    def bands(self) -> Array:
        """Drift and diffusion, shape (k, 2p + 1, n): entry [r + p, c] is row c + r of column c."""
        velocity, rule, reach = self.field.velocity[0], self.stencil, self.stencil.reach
        count, size = velocity.shape
        # The speed at each face, and in a last row whether the face is inside the grid.
        faces = np.zeros((count + 1, size + 2 * reach - 1))
        faces[:-1, reach : reach + size - 1] = np.abs(velocity[:, 1:] + velocity[:, :-1]) / 2
        faces[-1, reach : reach + size - 1] = 1
        # Entry [:, r + p, c] is face c + r, for r from −p to p − 1.
        strides = (faces.strides[0], faces.itemsize, faces.itemsize)
        seen = as_strided(faces, (count + 1, 2 * reach, size), strides)
        flux = rule.average[::-1, None] * velocity[:, None] + rule.damping[::-1, None] * seen[:-1]
        if self.field.diffusion:
            flux -= (
                rule.gradient[::-1, None] / self.step * (self.field.diffusion[0, 0] + 0 * velocity)[:, None]
            )
        flux *= seen[-1] / self.step
        result = np.zeros((count, 2 * reach + 1, size))
        result[:, :-1] -= flux
        result[:, 1:] += flux
        result[:, reach, [0, -1]] -= self.drains
        return result

    def matrices(self, first: int = 0) -> Array:
        """The whole operator, jumps included, from the time with this index on; shape (k, n, n)."""
        banded = self.bands()[first:]
        count, width, size = banded.shape
        padded = np.zeros((count, size + width - 1, size))
        padded[:, np.add.outer(np.arange(width), np.arange(size)), np.arange(size)] = banded
        dense = padded[:, width // 2 : width // 2 + size]
        if not self.noise.is_local:
            laplacian = Laplacian(self.mesh)
            for matrix, t in zip(dense, self.times[first:], strict=True):
                matrix -= laplacian.matrix(laplacian.eigenvalues(self.noise.symbol, t))
        return dense
