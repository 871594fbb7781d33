"""Functions of the Laplacian on a mesh, which is how jumps act on a density."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from psdviz._core.checks import Array
from psdviz.psd.expansion import along_last
from psdviz.sde.meshes.densities import on_its_axis, spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.stencil import stencil
from psdviz.sde.meshes.stretch import unstretch

REACH = 8


class Waves(NamedTuple):
    """One axis's waves at unit scale: the maps from cells to their amplitudes and back, and their k²."""

    analysis: Array
    synthesis: Array
    spectrum: Array


class Laplacian:
    """−Δ is a sum over the axes, so each is diagonalised once, and any function of it costs 2d products."""

    def __init__(self, mesh: Mesh) -> None:
        frame, self.frame = mesh.frame, mesh.frame
        modes = [
            _stretched_modes(float(grid[0]), float(grid[-1]), len(grid), frame.magnification)
            if frame.stretched
            else _fourier_modes(spacing(grid), len(grid))
            for grid in mesh.grids
        ]
        self.analysis, self.synthesis, self.spectra = zip(*modes, strict=True)

    def eigenvalues(self, function: Callable[[Array], Array], t: float) -> Array:
        """Of function(−Δ) in the user's units at time t, with 0 for the constant wave."""
        dim, scales = len(self.spectra), self.frame.scales(t)
        squared = sum(on_its_axis(one, a, dim)[0] / scales[a] ** 2 for a, one in enumerate(self.spectra))
        return np.where(squared > 0, function(np.where(squared > 0, squared, 1.0)), 0.0)

    def apply(self, densities: Array, eigenvalues: Array) -> Array:
        return along_last(self.synthesis, eigenvalues * along_last(self.analysis, densities))

    def matrix(self, eigenvalues: Array) -> Array:
        """In one dimension."""
        return (self.synthesis[0] * eigenvalues) @ self.analysis[0]


@lru_cache(maxsize=16)
def _stretched_modes(low: float, high: float, size: int, magnification: float) -> Waves:
    """Such a grid reaches so far that a jump past its ends can be folded back, which keeps the mass."""
    grid, rule = np.linspace(low, high, size), stencil(REACH)
    cells, faces = (np.sqrt(unstretch(u, magnification)[1]) for u in (grid, (grid[1:] + grid[:-1]) / 2))
    gradient = rule.to_faces(rule.staggered, size, mirrored=True) / spacing(grid) / np.outer(faces, cells)
    # The singular values keep the long waves' tiny eigenvalues, which an eigensolver would round away.
    _, singular, vectors = linalg.svd(gradient, check_finite=False)
    return Waves(vectors / cells, (vectors * cells).T, np.append(singular**2, 0.0))


@lru_cache(maxsize=16)
def _fourier_modes(step: float, size: int) -> Waves:
    """The whole line's, for a density that vanishes outside the grid. A jump past its ends is lost.

    The Fourier integral is taken by Gauss–Legendre, whose nodes crowd at k = 0, where a symbol has its cusp.
    """
    nodes, weights = special.roots_legendre(size + 20)
    phases = np.outer(np.pi * (nodes + 1) / 2, np.arange(size))
    waves = np.vstack([np.cos(phases), np.sin(phases)])
    return Waves(waves, waves.T * np.tile(weights / 2, 2), np.tile(np.pi * (nodes + 1) / 2 / step, 2) ** 2)
