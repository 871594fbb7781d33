"""Densities on even tensor grids, held as arrays (k, n₁, …, n_d) with one entry for each time."""

import math

import numpy as np

from psdviz._core.checks import Array

# The joint density's L¹ error may be this many times the CDF error.
JOINT_SLACK = 20


def spacing(grid: Array) -> float:
    return float(grid[-1] - grid[0]) / (len(grid) - 1)


def cell_volume(grids: tuple[Array, ...]) -> float:
    return math.prod(map(spacing, grids))


def on_its_axis(array: Array, axis: int, dim: int) -> Array:
    """An array (n,) or (k, n), shaped to broadcast against (k, n₁, …, n_d)."""
    return array.reshape(-1, *(1,) * axis, array.shape[-1], *(1,) * (dim - 1 - axis))


def marginals(values: Array, grids: tuple[Array, ...]) -> list[Array]:
    """For densities (k, n₁, …, n_d), the mass in each slice of each axis, shape (k, nₐ)."""
    volume, axes = cell_volume(grids), range(1, values.ndim)
    return [values.sum(axis=tuple(other for other in axes if other != axis)) * volume for axis in axes]


def normalised(values: Array, grids: tuple[Array, ...]) -> Array:
    return values / (values.sum(axis=tuple(range(1, values.ndim)), keepdims=True) * cell_volume(grids))


def cdf_distance_on(difference: Array, grids: tuple[Array, ...]) -> float:
    """The size of a difference of densities (k, n₁, …) on the scale of `tol`."""
    worst = max(np.abs(np.cumsum(mass, axis=1)).max() for mass in marginals(difference, grids))
    joint = np.abs(difference).reshape(len(difference), -1).sum(axis=1).max() * cell_volume(grids)
    return float(max(worst, joint / JOINT_SLACK))
