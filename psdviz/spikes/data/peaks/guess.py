"""A first look at the data, through blurs of many widths: how wide its peaks are, and where the best is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import fft, ndimage, special

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.peaks.frame import Frame

FINEST, RATIO = 0.5, 1.3  # The narrowest blur, in samples, and the step to the next.
SURE = 6.0  # Standard deviations of the noise at which a bump is taken for a peak.
BLOCK = (32, 12)  # The side of the blocks in which noise is measured, in a signal and in an image.
# A lone sample is this many standard deviations above its neighbours, which rise by under this share of it.
ALONE, FLANK = 8.0, 0.15
INSIDE = 1.5  # Widths from the edge within which a bump may only be the background's slope.


def strongest_place(frame: Frame, width: float) -> Array:
    evened = _evened(frame)
    (sharpness,) = _sharpness(evened, [width / frame.steps.mean()])
    return _place(frame, np.unravel_index(sharpness.argmax(), sharpness.shape))


def rough_width(frame: Frame, report: Report) -> tuple[float, bool]:
    """That of the tallest bump, preferring a narrow one, as the background is broad; and if it is sure.

    A Gaussian bump is sharpest under a blur of its own width, once the curvature is scaled as here.
    """
    evened = _evened(frame)
    scales = FINEST * RATIO ** np.arange(max(np.log(min(evened.shape) / 5 / FINEST) / np.log(RATIO), 2) + 1)
    noise = _local_noise(evened, frame.noise)
    layers, best = _sharpness(evened, scales), (False, 0.0, 2.0)
    finer, layer = next(layers), next(layers)
    for done, (scale, coarser) in enumerate(zip(scales[1:], layers, strict=False)):
        report(done / len(scales), "Measuring the peaks’ width")
        tops = (layer >= ndimage.maximum_filter(np.maximum(layer, np.maximum(finer, coarser)), 3)) * layer
        edge = int(np.ceil(INSIDE * scale))
        inside = (slice(edge, -edge),) * frame.dim
        # The filter's norm, by which it multiplies white noise.
        norm = (
            np.sqrt(3 / (8 * np.sqrt(np.pi))) / scale if frame.dim == 1 else 1 / (np.sqrt(2 * np.pi) * scale)
        )
        tops, levels = tops[inside], norm * noise[inside]
        if height := tops[tops > SURE * levels].max(initial=0):
            best = max(best, (True, height / scale ** ((frame.dim - 1) / 2), scale))
        best = max(best, (False, (tops / levels).max(initial=0), scale))
        finer, layer = layer, coarser
    return float(best[2] * frame.steps.mean()), best[0]


def lone_samples(frame: Frame) -> Array:
    """Those that stand far above their neighbours in the row, with no flanks: hot pixels, or cosmic rays."""
    values = _steadied(frame)
    padded = np.pad(values, [(0, 0)] * (frame.dim - 1) + [(2, 2)], "reflect")
    flank, foot = np.maximum(padded[..., 1:-3], padded[..., 3:-1]), (padded[..., :-4] + padded[..., 4:]) / 2
    return (values - flank > ALONE * _local_noise(values, frame.noise)) & (
        flank - foot < FLANK * (values - foot)
    )


def without(frame: Frame, lone: Array) -> Frame:
    """With the `lone` samples replaced by the mean of their neighbours in the row."""
    return replace(
        frame, y=np.where(lone, ndimage.convolve1d(frame.y, [0.5, 0, 0.5], mode="mirror"), frame.y)
    )


def white_scatter(frame: Frame) -> float:
    """Of y/sigma, from its fourth differences along the rows, which peaks hardly affect."""
    bends = (np.diff(frame.y, 4) / frame.sigma[..., 2:-2])[np.isfinite(frame.sigma[..., 2:-2])]
    return float(np.median(np.abs(bends)) / (special.ndtri(0.75) * np.sqrt(70))) if bends.size else np.inf


def _local_noise(values: Array, noise: str) -> Array:
    """By the median bend in blocks of samples. It is more where they are bright, never less than usual."""
    bends = np.abs(ndimage.convolve1d(values, [1.0, -2, 1], mode="mirror")) / (
        special.ndtri(0.75) * np.sqrt(6)
    )
    side = BLOCK[values.ndim - 1]
    padded = np.pad(bends, [(0, -size % side) for size in values.shape], "reflect")
    blocks = padded.reshape([length for size in padded.shape for length in (size // side, side)])
    medians = ndimage.maximum_filter(np.median(blocks, axis=tuple(range(1, blocks.ndim, 2))), 2)
    # Values that are rounded coarsely mostly repeat, and then only their mean bend shows any noise.
    least = 0.5 if noise == "poisson" else np.median(bends) or bends.mean() or 1.0
    return np.maximum(medians, least)[np.ix_(*(np.arange(size) // side for size in values.shape))]


def _steadied(frame: Frame) -> Array:
    """Counts get noise of one size, which is ½."""
    return np.sqrt(frame.y + 3 / 8) if frame.noise == "poisson" else frame.y


def _evened(frame: Frame) -> Array:
    """The values at even steps, without their slope."""
    values = _steadied(frame)
    if frame.dim == 1:
        (x,) = frame.axes
        values = np.interp(np.linspace(x[0], x[-1], len(x)), x, values)
    values = values - values.mean()
    for ramp in np.ix_(*(np.linspace(-1, 1, size) for size in values.shape)):
        values = values - ramp * np.mean(values * ramp) / np.mean(ramp**2)
    return values


def _sharpness(values: Array, scales: Array | list[float]) -> Iterator[Array]:
    """The downward curvature after a Gaussian blur of each scale, in samples."""
    spectrum = fft.dctn(values)
    squares = reduce(np.add, np.ix_(*((np.pi * np.arange(size) / size) ** 2 for size in values.shape)))
    for scale in scales:
        blur = np.exp(-np.minimum(squares * scale**2 / 2, 100))
        yield fft.idctn(spectrum * squares * blur) * scale ** (1 + values.ndim / 2)


def _place(frame: Frame, index: tuple[np.intp, ...]) -> Array:
    return frame.ends[:, 0] + frame.steps * index[::-1]
