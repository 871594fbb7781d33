"""With Brownian noise in one dimension, the stationary density is exp(∫ μ/D) / D."""

from dataclasses import replace

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import on_mesh
from psdviz.sde.grid.steady.density import Steady, no_stationary_law

# The search covers sinh(u) widths of the start for |u| up to this: twelve decades.
SEARCH, SEARCH_POINTS = 28.0, 2**17 + 1
CELLS = 2**13 + 1
# How far below its peak the log density must fall to be left out.
DEPTH = 32.0


def gibbs(sde: SDE, frame: Frame) -> Steady:
    """`frame` is anchored on the start."""
    # A logarithm has already compressed a half-line.
    frame = replace(frame, stretched=True)
    reach = np.arcsinh(200 / np.exp(frame.log_scale.item())) if frame.spaces[0].is_bounded else SEARCH
    grid = np.linspace(-reach, reach, SEARCH_POINTS)
    for zoom in range(3):
        grid, log_density = (
            _trusted(sde, frame, grid) if zoom == 0 else (grid, _log_density(sde, frame, grid))
        )
        held = np.flatnonzero(log_density > log_density.max() - DEPTH)
        if zoom == 0:
            tail_index = min(_tail_index(frame, grid, log_density, side) for side in (-1, 1))
        ends = grid[[max(held[0] - 1, 0), min(held[-1] + 1, len(grid) - 1)]]
        if zoom == 1:
            frame, ends = _anchored(frame, grid, log_density, ends)
        grid = np.linspace(ends[0], ends[1], CELLS * (8 if zoom < 2 else 1)) + 1e-7 * np.ptp(ends)
    fine, coarse = (
        np.exp(log - log.max()) for log in (_log_density(sde, frame, grid[::step]) for step in (1, 2))
    )
    error = np.abs(np.cumsum(fine[::2] / fine[::2].sum() - coarse / coarse.sum())).max()
    beyond = (fine[0] + fine[-1]) / (fine.sum() * spacing(grid)) / min(tail_index, 1)
    return Steady(
        Mesh(frame, (grid,)), fine / (fine.sum() * spacing(grid)), float(error + beyond), tail_index
    )


def _log_density(sde: SDE, frame: Frame, grid: Array) -> Array:
    """Of u, up to a constant; NaN from the first point, seen from the middle, where the equation fails."""
    field = on_mesh(sde, Mesh(frame, (grid,)), np.zeros(1))
    diffusion = (field.diffusion[0, 0] + 0 * field.velocity[0])[0]
    with np.errstate(all="ignore"):
        slope = np.where(
            False if field.undefined is None else field.undefined[0], np.nan, field.velocity[0][0] / diffusion
        )
        # Integrating outwards keeps the huge values of the tails out of the sums near the peak.
        middle, step = int(np.clip(np.abs(grid).argmin(), 2, len(grid) - 3)), spacing(grid)
        left, right = (
            scipy.integrate.cumulative_simpson(part, dx=step, initial=0)
            for part in (slope[middle::-1], slope[middle:])
        )
        return np.concatenate([-left[:0:-1], right]) - np.log(diffusion)


def _trusted(sde: SDE, frame: Frame, grid: Array) -> tuple[Array, Array]:
    """The stretch around the start on which the quadrature resolves the drift."""
    fine, coarse = _log_density(sde, frame, grid)[::2], _log_density(sde, frame, grid[::2])
    with np.errstate(invalid="ignore"):
        failed = np.flatnonzero(~(np.abs(fine - coarse) < 0.5 + 0.05 * np.abs(fine - fine[len(fine) // 2])))
    low, high = (
        failed[failed <= len(fine) // 2].max(initial=-1),
        failed[failed > len(fine) // 2].min(initial=len(fine)),
    )
    if high - low < 64 or low == len(fine) // 2:
        raise InputError("The drift or sigma is undefined, or sigma is zero, at the start.", "drift")
    return grid[::2][low + 1 : high], fine[low + 1 : high]


def _tail_index(frame: Frame, grid: Array, log_density: Array, side: int) -> float:
    """The power with which this tail's probability falls. Raises if it does not."""
    u, log = grid[::side], log_density[::side]
    inner = max(len(u) - 1 - int(1 / spacing(grid)), 0)
    x = frame.to_state(0, u[[inner, -1]])
    fall = log[inner] - log[-1]
    near, far = frame.spaces[0].bounds[::side]
    if not fall > 1e-3 or log[-1] > log.max() - 3:
        where = "the end of its half-line" if np.isfinite(far) else f"{'+' if side > 0 else '−'}∞"
        raise no_stationary_law(f"the drift does not hold the law back from {where}")
    if np.isfinite(far):
        return np.inf
    if np.isfinite(near):
        # The density of log x is that of u, less the slope of the stretch.
        fall += np.log(np.cosh(u[-1]) / np.cosh(u[inner]))
        x = x - near
    index = fall / abs(np.log(np.abs(x[1] / x[0])))
    return float(np.round(index, 3)) if index < 100 else np.inf


def _anchored(frame: Frame, grid: Array, log_density: Array, ends: Array) -> tuple[Frame, Array]:
    """A frame centred on the stationary law, and `ends` in it."""
    cdf = np.cumsum(np.exp(log_density - log_density.max()))
    far_low, low, high, far_high = np.sinh(np.interp([1e-6, 0.03, 0.97, 1 - 1e-6], cdf / cdf[-1], grid))
    middle, scale = (low + high) / 2, (high - low) / 2
    heavy = bool(far_high - far_low > 20 * scale)
    z = (np.sinh(ends) - middle) / scale
    centre = frame.centre + np.exp(frame.log_scale) * middle
    moved = replace(frame, centre=centre, log_scale=frame.log_scale + np.log(scale), stretched=heavy)
    return moved, np.arcsinh(z) if heavy else z
