"""Points as users give them: with a last axis of coordinates, or on a line in any shape."""

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array


def as_points(name: str, x: ArrayLike, dim: int) -> Array:
    """Shape (n, d)."""
    array = checks.real_array(name, x)
    flat = dim == 1 or array.shape[-1:] == (dim,)
    return checks.points(name, array.reshape(-1, dim) if flat else array, dim)


def shaped(values: Array, x: ArrayLike, dim: int) -> Array:
    """One value (n,) for each point, in the shape that the points `x` had."""
    shape = np.shape(x)
    return values.reshape(shape[:-1] if dim > 1 or shape[1:] == (1,) else shape)[()] if np.size(x) else values
