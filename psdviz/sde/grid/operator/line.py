"""The operator as matrices, in one dimension."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from psdviz._core.checks import Array
from psdviz.sde.equation.noise import Forcing
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.operator.coefficients import Coefficients
from psdviz.sde.grid.operator.laplacian import StretchedLaplacian, flat_laplacian
from psdviz.sde.grid.stencil import Stencil


def outflow(velocity: Array, step: float) -> Array:
    """The rates (k, 2) at which the first and the last cell drain out of the grid."""
    return np.maximum(velocity[:, [0, -1]] * [-1, 1], 0) / step


def bands(field: Coefficients, grid: Array, rule: Stencil) -> Array:
    """Drift and diffusion at each time, shape (k, 2p + 1, n): entry [r + p, c] is row c + r of column c."""
    velocity, step, reach = field.velocity[0], spacing(grid), rule.reach
    count, size = velocity.shape
    # Face c + r, for r from −p to p − 1, as seen from cell c. Faces outside the grid carry nothing.
    faces = np.zeros((count + 1, size + 2 * reach - 1))
    faces[:-1, reach : reach + size - 1] = np.abs(velocity[:, 1:] + velocity[:, :-1]) / 2
    faces[-1, reach : reach + size - 1] = 1
    seen = as_strided(faces, (count + 1, 2 * reach, size), (faces.strides[0], faces.itemsize, faces.itemsize))
    flux = rule.average[::-1, None] * velocity[:, None] + rule.damping[::-1, None] * seen[:-1]
    if field.diffusion:
        flux -= rule.gradient[::-1, None] / step * (field.diffusion[0, 0] + 0 * velocity)[:, None]
    flux *= seen[-1] / step
    result = np.zeros((count, 2 * reach + 1, size))
    result[:, :-1] -= flux
    result[:, 1:] += flux
    result[:, reach, [0, -1]] -= outflow(velocity, step)
    return result


def matrices(banded: Array, forcing: Forcing, frame: Frame, grid: Array, times: Array) -> Array:
    """The whole operator at each time, jumps included, shape (k, n, n)."""
    count, width, size = banded.shape
    padded = np.zeros((count, size + width - 1, size))
    padded[:, np.add.outer(np.arange(width), np.arange(size)), np.arange(size)] = banded
    dense = padded[:, width // 2 : width // 2 + size]
    if forcing.jumps:
        power = forcing.alpha / 2
        unit = (
            StretchedLaplacian((grid,), frame.boost).matrix(power)
            if frame.stretched
            else flat_laplacian(grid, power)
        )
        dense -= np.multiply.outer(
            (forcing.jump_scale / frame.place(0, times)[1]) ** forcing.alpha + 0 * times, unit
        )
    return dense
