"""A banded matrix as dense blocks of rows, so that a product skips the zeros and still runs in BLAS."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis

# Smaller matrices are faster whole.
ROWS, SPLIT_FROM = 24, 72


class Blocks:
    def __init__(self, matrix: Array) -> None:
        self.matrix, self.blocks = matrix, []
        for start in range(0, len(matrix), ROWS) if len(matrix) >= SPLIT_FROM else ():
            rows = slice(start, start + ROWS)
            used = np.flatnonzero(matrix[rows].any(axis=0))
            columns = slice(used[0], used[-1] + 1)
            self.blocks.append((rows, columns, matrix[rows, columns].copy(), matrix[rows, columns].T.copy()))

    def along(self, values: Array, axis: int) -> Array:
        """Applied to an axis that is counted from the end."""
        if not self.blocks or axis < -2:
            return on_axis(self.matrix, values, axis)
        shape = list(values.shape)
        shape[axis] = len(self.matrix)
        result = np.empty(shape, values.dtype)
        for rows, columns, block, transposed in self.blocks:
            if axis == -1:
                np.matmul(values[..., columns], transposed, out=result[..., rows])
            else:
                np.matmul(block, values[..., columns, :], out=result[..., rows, :])
        return result
