"""How each kind of jump acts on a density on a mesh. Nothing else on a mesh knows the kinds."""

import math
from functools import reduce
from typing import Any, Protocol

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.psd.expansion import along_last, on_axis
from psdviz.sde.equation.poisson import PoissonTerm
from psdviz.sde.equation.stable import StableJumps
from psdviz.sde.equation.terms import JumpTerm, NoiseSum
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.landings import landing_weights
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.killed_jumps import killed_jumps
from psdviz.sde.meshes.operator.laplacian import Laplacian
from psdviz.sde.meshes.stencil import Stencil

# The kinds that a mesh takes; and those that a line takes on which the cells are as wide as they like.
ON_MESHES, ON_MOVING_LINES = (StableJumps, PoissonTerm), (StableJumps,)
# Landing places are found on a grid that is so many times finer, and interpolated from there.
FINER = 3


class MeshJumps(Protocol):
    """One term at several times. Its `tables` have time first, and may be blended."""

    tables: list[Array]
    # A bound on the size of its eigenvalues.
    radius: float

    def gain(self, density: Array, tables: list[Array]) -> Array:
        """The density's rate of change. Its space axes come last."""

    def matrix(self) -> Any:
        """At the first time, for all cells in a row."""


class DampedWaves:
    """Stable jumps are a function of the Laplacian."""

    def __init__(self, term: StableJumps, mesh: Mesh, times: Array, dtype: Any) -> None:
        laplacian, self.shape = Laplacian(mesh), mesh.shape
        self.analysis, self.synthesis = (
            [matrix.astype(dtype) for matrix in way] for way in (laplacian.analysis, laplacian.synthesis)
        )
        self.tables = [np.stack([laplacian.eigenvalues(term.symbol, t) for t in times]).astype(dtype)]
        self.radius = float(self.tables[0].max())

    def gain(self, density: Array, tables: list[Array]) -> Array:
        return -along_last(self.synthesis, tables[0] * along_last(self.analysis, density))

    def matrix(self) -> Any:
        columns = np.eye(math.prod(self.shape))
        for part in np.array_split(columns, self.shape[0]):
            part[:] = self.gain(part.reshape(-1, *self.shape), [self.tables[0][0]]).reshape(part.shape)
        return columns.T


class Landings:
    """Poisson jumps take mass at their rate, and spread it along each axis by one matrix."""

    def __init__(self, term: JumpTerm, mesh: Mesh, times: Array, stencil: Stencil, dtype: Any) -> None:
        self.axes, self.shape = term.axes, mesh.shape
        rates = [term.rate(list(mesh.points(t).T), t) + np.zeros(math.prod(mesh.shape)) for t in times]
        kernels = [[_kernel(term, mesh, axis, t, stencil) for t in times] for axis in term.axes]
        self.tables = [np.array(one, dtype) for one in (np.reshape(rates, (-1, *mesh.shape)), *kernels)]
        self.radius = 2 * float(self.tables[0].max())

    def gain(self, density: Array, tables: list[Array]) -> Array:
        leaving = arriving = tables[0] * density
        for axis, kernel in zip(self.axes, tables[1:], strict=True):
            arriving = on_axis(kernel, arriving, density.ndim - len(self.shape) + axis)
        return arriving - leaving

    def matrix(self) -> Any:
        sparse = scipy.sparse
        factors = [sparse.eye_array(size) for size in self.shape]
        for axis, kernels in zip(self.axes, self.tables[1:], strict=True):
            factors[axis] = sparse.csr_array(kernels[0] * (np.abs(kernels[0]) > 1e-15))
        rates = sparse.diags_array(self.tables[0][0].ravel())
        return reduce(sparse.kron, factors) @ rates - rates


def mesh_jumps(
    noise: NoiseSum, mesh: Mesh, times: Array, stencil: Stencil, dtype: Any = np.float64
) -> list[MeshJumps]:
    return [
        DampedWaves(term, mesh, times, dtype)
        if isinstance(term, StableJumps)
        else Landings(term, mesh, times, stencil, dtype)
        for term in noise.jumps
    ]


def line_jumps(noise: NoiseSum, mesh: Mesh, times: Array) -> list[list[tuple[Array, Array]]]:
    """For each term and time: a matrix, and the rates (2, n) at which each cell jumps over each wall."""
    terms = [term for term in noise.jumps if isinstance(term, ON_MOVING_LINES)]
    if mesh.frame.spaces[0].is_bounded or not terms:
        return [[killed_jumps(term, mesh, t) for t in times] for term in terms]
    laplacian, exits = Laplacian(mesh), np.zeros((2, *mesh.shape))
    return [
        [(-laplacian.matrix(laplacian.eigenvalues(term.symbol, t)), exits) for t in times] for term in terms
    ]


def _kernel(term: JumpTerm, mesh: Mesh, axis: int, t: float, stencil: Stencil) -> Array:
    """Column j has where the mass from cell j lands. What would pass the mesh ends at its edge."""
    grid = mesh.grids[axis]
    places = np.arange(FINER * (len(grid) - 1) + 1) / FINER
    x = mesh.frame.to_state(axis, grid[0] + spacing(grid) * places, t)
    to_cells = stencil.interpolation_matrix(places, len(grid), mesh.wraps[axis])
    return (landing_weights(term, axis, x[::FINER], x) @ (to_cells / to_cells.sum(axis=1, keepdims=True))).T
