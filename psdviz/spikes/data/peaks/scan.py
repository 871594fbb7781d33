"""Where the residuals look like a peak, and of what width: their maxima over position and scale."""

from functools import reduce

import numpy as np
from scipy import fft, ndimage

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.scatter import white_floor
from psdviz.spikes.data.peaks.frame import Readings

RATIO = 1.45  # Between one blur's width and the next.
MOST = 40  # Bumps of each sign that each filter proposes.
VISIBLE = 3.0  # In standard deviations of the scatter between neighbours.


def bumps(
    frame: Readings, residuals: Array, widths: tuple[float, float], signs: tuple[int, ...]
) -> tuple[Array, Array]:
    """The positions and log widths (n, d + 1) of the highest in these weighted `residuals`, and their signs.

    A Gaussian blur finds the faintest. Its curvature parts those that overlap, and is blind to a drift.
    """
    field, step = _on_cells(frame, residuals)
    dim, count = frame.dim, int(np.log(widths[1] / widths[0]) / np.log(RATIO)) + 1
    scales = (widths[0] / step * RATIO ** np.arange(count)).reshape(-1, *[1] * dim)
    axes = tuple(range(1, dim + 1))
    squares = reduce(np.add, np.ix_(*((np.pi * np.arange(size) / size) ** 2 for size in field.shape)))
    blurred = fft.dctn(field) * np.exp(np.maximum(squares * (scales**2 / -2), -60))
    blurred *= (2 * np.sqrt(np.pi) * scales) ** (dim / 2)  # White noise keeps its size.
    least = VISIBLE * white_floor(residuals.reshape(frame.y.shape), 2)
    found = [np.zeros((0, dim + 2))]
    # Scaled so, each filter is highest at a Gaussian's own width. The factor turns it into deviations.
    for spectra, factor in (
        (blurred, np.ones(count)),
        (blurred * (squares * scales), scales.ravel() / np.sqrt(dim * (dim + 2) / 4)),
    ):
        layers = fft.idctn(spectra, axes=axes)
        for sign in signs:
            signed = sign * layers
            if not (high := signed > (least / factor).reshape(scales.shape)).any():
                continue
            tops = np.array(np.nonzero(high & (signed >= ndimage.maximum_filter(signed, 3, mode="nearest"))))
            heights = signed[tuple(tops)] * factor[tops[0]]
            if spectra is not blurred:  # Red noise would fill the list with broad ones.
                heights /= np.maximum(np.sqrt(np.mean(layers**2, axis=axes)) * factor, least / VISIBLE)[
                    tops[0]
                ]
            level, *cells = _refined(signed, tops[:, np.argsort(-heights)[:MOST]])
            places = frame.ends[:, 0] + step * np.transpose(cells[::-1])
            found.append(np.c_[places, np.log(widths[0]) + np.log(RATIO) * level, np.full(len(level), sign)])
    rows = np.concatenate(found)
    return rows[:, :-1], rows[:, -1].astype(int)


def _on_cells(frame: Readings, residuals: Array) -> tuple[Array, float]:
    """On an even grid, with noise of the same size; and its step."""
    if frame.dim == 2:
        return residuals.reshape(frame.y.shape), frame.spacing
    step = max(frame.spacing, frame.lengths[0] / (4 * frame.y.size))
    cells = np.rint((frame.axes[0] - frame.axes[0][0]) / step).astype(int)
    return np.bincount(cells, residuals) / np.sqrt(np.maximum(np.bincount(cells), 1)), step


def _refined(values: Array, tops: Array) -> Array:
    """The indices (axes, n) of maxima, moved to the top of a parabola along each axis."""
    steps, last = np.eye(values.ndim, dtype=int)[..., None], np.array(values.shape)[:, None] - 1
    before = values[tuple(np.maximum(tops[:, None] - steps, 0))]
    after = values[tuple(np.minimum(tops[:, None] + steps, last[:, None]))]
    bends = np.minimum(2 * (before - 2 * values[tuple(tops)] + after), -1e-300)
    return (tops + (before - after) / bends).clip(0, last)
