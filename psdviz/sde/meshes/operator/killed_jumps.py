"""Stable jumps on a line with absorbing walls, as rates between the cells of any mesh.

The rate from x to y is c |x − y|^(−1−α). Summing it over the other cells is the trapezoid rule on a singular
integral, whose error is a series in zeta values (Navot, 1961). The nearest cells' weights cancel that series.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.stable import StableJumps
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh

CORRECTED_NEIGHBOURS = 4


def killed_jumps(jumps: StableJumps, mesh: Mesh, t: float) -> tuple[Array, Array]:
    """The matrix (n, n), and the rates (2, n) at which each cell jumps over the low and the high wall."""
    (grid,), step, space = mesh.grids, spacing(mesh.grids[0]), mesh.frame.spaces[0].at(t)
    x, jacobian, _, _ = mesh.frame.local_map(0, grid, t)
    cells, outer = np.arange(len(grid)), mesh.frame.to_state(0, grid[[0, -1]] + [-step / 2, step / 2], t)
    apart = np.minimum(np.abs(np.subtract.outer(cells, cells)), CORRECTED_NEIGHBOURS + 1)
    # Next to a wall, x itself may have rounded onto it.
    least = jacobian * step / 4
    distance = np.maximum(np.abs(np.subtract.outer(x, x)), least)
    to_walls, to_edges = (
        np.maximum(np.abs(np.subtract.outer(ends, x)), least) for ends in (np.array(space.bounds), outer)
    )
    alpha, intensity = jumps.alpha, jumps.intensity
    matrix = intensity * _weights(alpha)[apart] * (jacobian * step)[:, None] * distance ** (-1 - alpha)
    exits = intensity / alpha * to_walls**-alpha
    # What lands between the grid and a wall goes to the last cell.
    matrix[[0, -1]] += intensity / alpha * to_edges**-alpha - exits
    matrix[cells, cells] = 0
    matrix[cells, cells] = -matrix.sum(axis=0) - exits.sum(axis=0)
    return matrix, exits


@lru_cache(maxsize=16)
def _weights(alpha: float) -> Array:
    """By the number of cells apart; the last stands for all further ones."""
    k = np.arange(1.0, CORRECTED_NEIGHBOURS + 1)
    powers = 2 * k - 1 - alpha
    return np.r_[0, 1 + np.linalg.solve(k ** powers[:, None], -special.zeta(-powers)), 1]
