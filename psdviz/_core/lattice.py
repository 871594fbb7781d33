"""Even grids of points."""

from collections.abc import Iterable

import numpy as np

from psdviz._core.checks import Array


def lattice_points(axes: Iterable[Array]) -> Array:
    """All points of a tensor grid, shape (n₁ ⋯ n_d, d), with the last axis running fastest."""
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return points.reshape(-1, points.shape[-1])


def cell_centres(low: float, high: float, count: int) -> Array:
    return low + (np.arange(count) + 0.5) * (high - low) / count
