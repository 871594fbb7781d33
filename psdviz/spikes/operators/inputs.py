"""Check the covariances and the data that the Gaussian operators are given."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, finite_array, gappy_array, points
from psdviz.spikes.operators.base import BLOCK

LEAST_EIGENVALUE = 1e-10  # Of a correlation matrix. Below it, the inverse has too few digits to be a metric.


def chunks(
    data: ArrayLike | Iterator[ArrayLike], dim: int | None = None, *, gaps: bool = False
) -> Iterable[Array]:
    """Checked blocks of points (n, d), from an array, which may be mapped from disk, or from an iterator.

    With `gaps`, missing and masked values pass as NaN.
    """
    checked = gappy_array if gaps else finite_array
    for piece in data if isinstance(data, Iterator) else [data]:
        rows = np.atleast_1d(piece if isinstance(piece, np.ndarray) else checked("data", piece))
        dim = dim or (rows.shape[-1] if rows.ndim > 1 else 1)
        for start in range(0, len(rows), BLOCK // 4):
            block = checked("data", rows[start : start + BLOCK // 4])
            yield block.reshape(points("data", np.zeros(block.shape), dim).shape)


def covariance(cov: ArrayLike, dim: int) -> Array:
    """A variance, one per axis, or a matrix, as a symmetric positive definite matrix."""
    matrix = finite_array("cov", cov)
    if matrix.shape in ((), (1,), (dim,)):
        matrix = np.eye(dim) * matrix
    if matrix.shape != (dim, dim):
        raise InputError(
            f"cov must be a variance or a {dim} × {dim} matrix, but has shape {matrix.shape}.", "cov"
        )
    if (np.diag(matrix) <= 0).any():
        raise InputError(f"cov must have variances above 0, not {np.diag(matrix).tolist()}.", "cov")
    spread = np.sqrt(np.diag(matrix))
    correlation = matrix / np.outer(spread, spread)
    if not np.allclose(correlation, correlation.T) or np.linalg.eigvalsh(correlation)[0] < LEAST_EIGENVALUE:
        raise InputError("cov must be symmetric and positive definite. Check its correlations.", "cov")
    return (matrix + matrix.T) / 2
