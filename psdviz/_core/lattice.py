"""Even grids of points."""

from collections.abc import Iterable

import numpy as np
import scipy

from psdviz._core.checks import Array


def lattice_points(axes: Iterable[Array]) -> Array:
    """All points of a tensor grid, shape (n₁ ⋯ n_d, d), with the last axis running fastest."""
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return points.reshape(-1, points.shape[-1])


def filling_points(box: Array, count: int) -> Array:
    """Points (count, d) of equal weight in a box (d, 2): even on a line, and else Sobol's.

    A lattice of that size would be too coarse for a function that jumps.
    """
    if len(box) == 1:
        return cell_centres(box[0, 0], box[0, 1], count)[:, None]
    return box[:, 0] + np.ptp(box, axis=1) * scipy.stats.qmc.Sobol(len(box), seed=0).random(count)


def cell_centres(low: float, high: float, count: int) -> Array:
    return low + (np.arange(count) + 0.5) * (high - low) / count


def gauss_rule(edges: Array) -> tuple[Array, Array]:
    """Gauss–Legendre points and weights (boxes, 3) between increasing edges."""
    widths = np.diff(edges)[:, None]
    return edges[:-1, None] + widths * (1 + np.sqrt(0.6) * np.array([-1, 0, 1])) / 2, widths * np.array(
        [5, 8, 5]
    ) / 18
