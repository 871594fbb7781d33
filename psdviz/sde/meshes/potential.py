"""Integrals of the drift over the diffusion, which are exact across its jumps and narrow features."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.equation.detail import detail
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.operator.coefficients import coefficients


def rises(
    slope: Callable[[Array], Array], sde: SDE, frame: Frame, axis: int, grid: Array, others: dict[str, Any]
) -> Array:
    """The integral of `slope` (…, points) from each point of an axis's grid to the next."""
    x, t = frame.to_state(axis, grid, others.get("t", 0.0)), others.get("t", 0.0)
    extra = np.setdiff1d(detail(sde.all_formulas, AXES[axis], x, others | {"t": t}).edges, x)
    edges = np.union1d(grid, frame.to_model(axis, extra, t)[0].clip(grid[0], grid[-1]))
    points, weights = gauss_rule(edges)
    values = slope(points.ravel())
    pieces = (values.reshape(*values.shape[:-1], *points.shape) * weights).sum(axis=-1)
    return np.add.reduceat(pieces, np.searchsorted(edges, grid[:-1]), axis=-1)


def log_density(sde: SDE, frame: Frame, grid: Array, t: float = 0.0) -> Array:
    """In one dimension, log(exp(∫ v/D) / D) for u, up to a constant.

    It is NaN from the first point, seen from u = 0, where the equation fails.
    """

    def slope(u: Array) -> Array:
        field = coefficients(sde, frame, [u], t)
        return np.where(
            False if field.undefined is None else field.undefined,
            np.nan,
            field.velocity[0] / field.diffusion[0, 0],
        )

    with np.errstate(all="ignore"):
        steps, middle = rises(slope, sde, frame, 0, grid, {"t": t}), np.abs(grid).argmin()
        # Summing outwards keeps the huge values of the tails out of the sums near the peak.
        integral = np.r_[-np.cumsum(steps[:middle][::-1])[::-1], 0, np.cumsum(steps[middle:])]
        return integral - np.log(coefficients(sde, frame, [grid], t).diffusion[0, 0])


def log_resistivity(sde: SDE, frame: Frame, grid: Array, log: Array, t: float = 0.0) -> Array:
    """log 1/(D π), from the `log` of π. Its integral is the scale function, in which paths have no drift."""
    with np.errstate(all="ignore"):
        return -log - np.log(coefficients(sde, frame, [grid], t).diffusion[0, 0])


def log_pieces(logs: Array, grid: Array) -> Array:
    """The log of the integral of exp(`logs`) from each point to the next. Exact for an exponential."""
    with np.errstate(all="ignore"):
        fall = np.nan_to_num(np.abs(np.diff(logs)), nan=0.0, posinf=1e300)
        return np.maximum(logs[1:], logs[:-1]) + np.log(np.abs(np.diff(grid)) * special.exprel(-fall))
