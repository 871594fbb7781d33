"""The fractional Laplacian on a grid that is even in u."""

from functools import lru_cache

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.psd.expansion import along
from psdviz.sde.grid.densities import on_its_axis, spacing
from psdviz.sde.grid.stencil import stencil
from psdviz.sde.grid.stretch import unstretch

REACH = 8


class StretchedLaplacian:
    """Powers of −Δ for a density of u, where the state is scale · unstretch(u) on each axis.

    The Laplacian is a sum over axes, so each axis is diagonalised once and any power costs 2d products. Its
    ends reflect: a jump past the grid is folded back, and no mass is lost.
    """

    def __init__(self, grids: tuple[Array, ...], boost: float) -> None:
        modes = [_modes(float(grid[0]), float(grid[-1]), len(grid), boost) for grid in grids]
        self.analysis, self.synthesis, self.spectra = zip(*modes, strict=True)

    def symbol(self, scales: Array, power: float) -> Array:
        """The eigenvalues of (−Δ)^power, with 0 for the constant function."""
        dim = len(self.spectra)
        total = sum(
            on_its_axis(spectrum, a, dim)[0] / scales[a] ** 2 for a, spectrum in enumerate(self.spectra)
        )
        return np.power(total, power, out=np.zeros_like(total), where=total > 0)

    def apply(self, density: Array, symbol: Array) -> Array:
        return along(self.synthesis, symbol * along(self.analysis, density))

    def matrix(self, power: float) -> Array:
        """(−Δ)^power in one dimension, at scale 1."""
        return (self.synthesis[0] * self.symbol(np.ones(1), power)) @ self.analysis[0]


@lru_cache(maxsize=16)
def _modes(low: float, high: float, size: int, boost: float) -> tuple[Array, Array, Array]:
    grid, rule = np.linspace(low, high, size), stencil(REACH)
    cells, faces = (np.sqrt(unstretch(u, boost)[1]) for u in (grid, (grid[1:] + grid[:-1]) / 2))
    gradient = rule.to_faces(rule.staggered, size, mirrored=True) / spacing(grid) / np.outer(faces, cells)
    # The singular values keep the long waves' tiny eigenvalues, which an eigensolver would round away.
    _, singular, vectors = linalg.svd(gradient, check_finite=False)
    return vectors / cells, (vectors * cells).T, np.append(singular**2, 0.0)


def flat_laplacian(grid: Array, power: float) -> Array:
    """(−Δ)^power of the whole line, for band-limited functions that vanish outside an even grid."""
    frequencies = 2 * np.pi * np.fft.rfftfreq(2**17, spacing(grid))
    return linalg.toeplitz(np.fft.irfft(frequencies ** (2 * power))[: len(grid)])
