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
from psdviz.sde.grid.steady.density import Steady, no_stationary_law
from psdviz.sde.grid.steady.potential import log_density

# The search covers sinh(u) widths of the start for |u| up to this: twelve decades.
SEARCH, SEARCH_POINTS = 28.0, 2**15 + 1
CELLS = 2**13 + 1
# How far below its peak the log density must fall to be left out.
DEPTH = 32.0
# Peaks that the grid cannot resolve are blurred over this many cells, so that a model can at least show them.
BLUR = 25
PEAKS_REMEDY = "Its peaks are too narrow for their distance apart. Use more noise, or study one well alone."


def gibbs(sde: SDE, frame: Frame) -> Steady:
    """`frame` is anchored on the start."""
    # A logarithm has already compressed a half-line.
    frame = replace(frame, stretched=True)
    (space,), scale = frame.spaces, np.exp(frame.log_scale.item())
    reach = np.arcsinh(np.clip([-200, 200], *(space.limits - frame.centre.item())) / scale)
    reach = reach if space.is_bounded else SEARCH * np.array([-1, 1])
    grid = np.linspace(reach[0], reach[1], SEARCH_POINTS)
    for zoom in range(3):
        grid, logs = _trusted(sde, frame, grid) if zoom == 0 else (grid, log_density(sde, frame, grid))
        # A peak between two points can stand above them by as much as the curve bends there.
        held = np.flatnonzero(logs + _peak_bends(logs) > logs.max() - DEPTH)
        if zoom == 0:
            tail_index = min(_tail_index(frame, grid, logs, side) for side in (-1, 1))
        margin = 1 + (held[-1] - held[0]) // 500
        ends = grid[[max(held[0] - margin, 0), min(held[-1] + margin, len(grid) - 1)]]
        if zoom == 1:
            frame, ends = _anchored(frame, grid, logs, ends)
        grid = np.linspace(ends[0], ends[1], CELLS * (4 if zoom < 2 else 1)) + 1e-7 * np.ptp(ends)
    logs = log_density(sde, frame, grid)
    density = np.exp(logs - logs.max())
    # The even and the odd cells are two quadratures of it.
    even, odd = (np.cumsum(part) / part.sum() for part in (density[::2], density[1::2]))
    error = np.abs(np.convolve(even, [-1, 9, 9, -1], "valid") / 16 - odd[1:-1]).max() if odd[-1] > 0 else 1.0
    if unresolved := (_peak_bends(logs)[logs + _peak_bends(logs) > logs.max() - DEPTH] > 1).any():
        density, error = scipy.ndimage.gaussian_filter1d(np.pad(density, 8 * BLUR), BLUR), 1.0
        grid = grid[0] + spacing(grid) * (np.arange(len(density)) - 8 * BLUR)
    density /= density.sum() * spacing(grid)
    beyond = float(density[0] + density[-1]) / min(tail_index, 1)
    return Steady(
        Mesh(frame, (grid,)),
        density,
        float(error + beyond),
        tail_index,
        max(beyond, 1e-12),
        remedy=PEAKS_REMEDY * bool(unresolved),
    )


def _peak_bends(logs: Array) -> Array:
    peaks = (logs[1:-1] >= logs[:-2]) & (logs[1:-1] >= logs[2:])
    # Where sigma jumps, so does the density. That is no peak, since it stays level on one side.
    padded = np.pad(logs, 1, "edge")
    falls = np.abs(logs[1:-1] - np.maximum(padded[:-4], padded[4:]))
    return np.pad(np.minimum(-np.diff(logs, 2), 2 * falls) * peaks, 1)


def _greatest_so_far(values: Array, middle: int) -> Array:
    """Going outwards from the `middle`."""
    return np.r_[np.maximum.accumulate(values[middle::-1])[:0:-1], np.maximum.accumulate(values[middle:])]


def _trusted(sde: SDE, frame: Frame, grid: Array) -> tuple[Array, Array]:
    """The stretch around the start on which the quadrature resolves the drift."""
    fine, coarse = log_density(sde, frame, grid)[::2], log_density(sde, frame, grid[::2])
    middle = int(np.abs(grid[::2]).argmin())
    # Each sum starts at its own point.
    fine, coarse = fine - fine[middle], coarse - coarse[middle]
    with np.errstate(invalid="ignore"):
        failed = np.flatnonzero(
            ~(np.abs(fine - coarse) < 0.5 + 0.05 * _greatest_so_far(np.abs(fine), middle))
        )
    low, high = (
        failed[failed <= middle].max(initial=-1),
        failed[failed > middle].min(initial=len(fine)),
    )
    if high - low < 64 or low == middle:
        raise InputError("The drift or sigma is undefined, or sigma is zero, at the start.", "drift")
    return grid[::2][low + 1 : high], fine[low + 1 : high]


def _tail_index(frame: Frame, grid: Array, logs: Array, side: int) -> float:
    """The power with which this tail's probability falls. Raises if it does not."""
    u, log = grid[::side], logs[::side]
    inner = max(len(u) - 1 - int(1 / spacing(grid)), 0)
    x = frame.to_state(0, u[[inner, -1]])
    fall = log[inner] - log[-1]
    near, far = frame.spaces[0].bounds[::side]
    if frame.spaces[0].ends[side > 0].is_wall:
        return np.inf
    if not fall > 1e-3 or log[-1] > log.max() - 3:
        where = f"x = {far:g}" if np.isfinite(far) else f"{'+' if side > 0 else '−'}∞"
        raise no_stationary_law(f"the drift does not hold the law back from {where}")
    if np.isfinite(far):
        return np.inf
    if np.isfinite(near):
        # The density of log x is that of u, less the slope of the stretch.
        fall += np.log(np.cosh(u[-1]) / np.cosh(u[inner]))
        x = x - near
    index = fall / abs(np.log(np.abs(x[1] / x[0])))
    return float(np.round(index, 3)) if index < 100 else np.inf


def _anchored(frame: Frame, grid: Array, logs: Array, ends: Array) -> tuple[Frame, Array]:
    """A frame centred on the stationary law, and `ends` in it."""
    cdf = np.cumsum(np.exp(logs - logs.max()))
    far_low, low, high, far_high = np.sinh(np.interp([1e-6, 0.03, 0.97, 1 - 1e-6], cdf / cdf[-1], grid))
    middle, scale = (low + high) / 2, (high - low) / 2
    heavy = bool(far_high - far_low > 20 * scale) and not frame.spaces[0].has_wall
    z = (np.sinh(ends) - middle) / scale
    centre = frame.centre + np.exp(frame.log_scale) * middle
    moved = replace(frame, centre=centre, log_scale=frame.log_scale + np.log(scale), stretched=heavy)
    return moved, np.arcsinh(z) if heavy else z
