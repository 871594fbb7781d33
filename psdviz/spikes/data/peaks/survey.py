"""A first look at the data, through blurs of many widths: how wide its peaks are, and where the best is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, special

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.fitting.scatter import rounding_step
from psdviz.spikes.data.peaks.frame import Readings

FINEST, RATIO = 0.5, 1.3  # The narrowest blur, in samples, and the step to the next.
SURE = 6.0  # Standard deviations of the noise at which a bump is taken for a peak.
BLOCK = (32, 12)  # The side of the blocks in which noise is measured, in a signal and in an image.
# A lone sample is this many standard deviations above its neighbours, which rise by under this share of it.
ALONE, FLANK = 8.0, 0.15
INSIDE = 1.5  # Widths from the edge within which a bump may only be the background's slope.


class Bumps(NamedTuple):
    """The `widths` of the bumps that surely are peaks, and that of the tallest bump, sure or not."""

    widths: Array
    tallest: float


def strongest_place(frame: Readings, counts: bool, width: float) -> Array:
    (sharpness,) = _sharpness(_evened(frame, counts), [width / frame.steps.mean()])
    return (
        frame.ends[:, 0] + frame.steps * np.unravel_index(np.abs(sharpness).argmax(), sharpness.shape)[::-1]
    )


def survey(frame: Readings, counts: bool, report: Report) -> Bumps:
    """Of the bumps that point as the tallest does. A narrow one is preferred, as the background is broad.

    A Gaussian bump is sharpest under a blur of its own width, once the curvature is scaled as here.
    """
    evened, dim = _evened(frame, counts), frame.dim
    scales = FINEST * RATIO ** np.arange(max(np.log(min(evened.shape) / 5 / FINEST) / np.log(RATIO), 2) + 1)
    noise, layers = (
        np.maximum(_local_noise(evened, counts), rounding_step(frame.y) / 2 * (not counts)),
        _sharpness(evened, scales),
    )
    finer, layer, best = next(layers), next(layers), (False, 0.0, 2.0, 1)
    sure: dict[int, list[float]] = {1: [], -1: []}
    for done, (scale, coarser) in enumerate(zip(scales[1:], layers, strict=False)):
        report(done / len(scales), "Measuring the peaks’ width")
        inside = (slice(edge := int(np.ceil(INSIDE * scale)), -edge),) * dim
        # The filter's norm, by which it multiplies white noise.
        levels = (
            noise[inside]
            / scale
            * (np.sqrt(3 / (8 * np.sqrt(np.pi))) if dim == 1 else 1 / np.sqrt(2 * np.pi))
        )
        highest = ndimage.maximum_filter(
            np.maximum(np.abs(layer), np.maximum(np.abs(finer), np.abs(coarser))), 3
        )
        for sign, found in sure.items():
            tops = (sign * layer * (sign * layer >= highest))[inside]
            if len(heights := tops[tops > SURE * levels]):
                best = max(best, (True, heights.max() / scale ** ((dim - 1) / 2), scale, sign))
                found += [scale] * len(heights)
            best = max(best, (False, (tops / levels).max(initial=0), scale, sign))
        finer, layer = layer, coarser
    return Bumps(np.array(sure[best[3]]) * frame.steps.mean(), float(best[2] * frame.steps.mean()))


def lone_samples(frame: Readings, counts: bool) -> Array:
    """Those that stand far from their neighbours in the row, with no flanks: bad pixels, or cosmic rays."""
    steadied = _steadied(frame, counts)
    noise, lone = _local_noise(steadied, counts), np.zeros(steadied.shape, bool)
    for values in (steadied, -steadied):
        padded = np.pad(values, [(0, 0)] * (frame.dim - 1) + [(2, 2)], "reflect")
        flank, foot = (
            np.maximum(padded[..., 1:-3], padded[..., 3:-1]),
            (padded[..., :-4] + padded[..., 4:]) / 2,
        )
        alone = (values - flank > ALONE * noise) & (np.abs(flank - foot) < FLANK * (values - foot))
        lone |= alone & (values - np.maximum(padded[..., :-4], padded[..., 4:]) > ALONE / 2 * noise)
    return lone & np.isfinite(frame.sigma)


def bridged(frame: Readings, lone: Array) -> Readings:
    """With the `lone` samples replaced by the mean of their neighbours in the row."""
    return replace(
        frame, y=np.where(lone, ndimage.convolve1d(frame.y, [0.5, 0, 0.5], mode="mirror"), frame.y)
    )


def _local_noise(values: Array, counts: bool) -> Array:
    """By the median bend in blocks of samples. It is more where they are bright, never less than usual."""
    bends = np.abs(ndimage.convolve1d(values, [1.0, -2, 1], mode="mirror")) / (
        special.ndtri(0.75) * np.sqrt(6)
    )
    side = BLOCK[values.ndim - 1]
    padded = np.pad(bends, [(0, -size % side) for size in values.shape], "reflect")
    blocks = padded.reshape([length for size in padded.shape for length in (size // side, side)])
    medians = ndimage.maximum_filter(np.median(blocks, axis=tuple(range(1, blocks.ndim, 2))), 2)
    # Values that are rounded coarsely mostly repeat, and then only their step shows any noise.
    least = 0.5 if counts else max(np.median(bends), rounding_step(values) / 2) or 1.0
    return np.maximum(medians, least)[np.ix_(*(np.arange(size) // side for size in values.shape))]


def _steadied(frame: Readings, counts: bool) -> Array:
    """Counts get noise of one size, which is ½."""
    return np.sqrt(frame.y + 3 / 8) if counts else frame.y


def _evened(frame: Readings, counts: bool) -> Array:
    """The values at even steps, without their slope."""
    values = _steadied(frame, counts)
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
