"""A first look at the data, through blurs of many widths: how wide its peaks are, and where the best is."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from scipy import fft, ndimage, special

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.peaks.frame import Frame

FINEST, RATIO = 0.5, 1.3  # The narrowest blur, in samples, and the step to the next.
SURE = 6.0  # Standard deviations of the noise at which a bump is taken for a peak.
INSIDE = 1.5  # Widths from the edge within which a bump may only be the background's slope.


def strongest_place(frame: Frame, width: float) -> Array:
    evened = _evened(frame)
    (sharpness,) = _sharpness(evened, [width / frame.steps.mean()])
    return _place(frame, np.unravel_index(sharpness.argmax(), sharpness.shape))


def rough_width(frame: Frame, report: Report) -> float:
    """That of the tallest bump, preferring a narrow one, as the background is broad.

    A Gaussian bump is sharpest under a blur of its own width, once the curvature is scaled as here.
    """
    evened = _evened(frame)
    scales = FINEST * RATIO ** np.arange(max(np.log(min(evened.shape) / 5 / FINEST) / np.log(RATIO), 2) + 1)
    noise = np.median(np.abs(np.diff(evened, 2))) / (special.ndtri(0.75) * np.sqrt(6))
    layers, best = _sharpness(evened, scales), (False, 0.0, 2.0)
    finer, layer = next(layers), next(layers)
    for done, (scale, coarser) in enumerate(zip(scales[1:], layers, strict=False)):
        report(done / len(scales), "Measuring the peaks’ width")
        tops = (layer >= ndimage.maximum_filter(np.maximum(layer, np.maximum(finer, coarser)), 3)) * layer
        edge = int(np.ceil(INSIDE * scale))
        height = tops[(slice(edge, -edge),) * frame.dim].max(initial=0)
        # The filter's norm, by which it multiplies white noise.
        norm = (
            np.sqrt(3 / (8 * np.sqrt(np.pi))) / scale if frame.dim == 1 else 1 / (np.sqrt(2 * np.pi) * scale)
        )
        sure = height > SURE * noise * norm
        best = max(best, (sure, height / scale ** ((frame.dim - 1) / 2) if sure else height / norm, scale))
        finer, layer = layer, coarser
    return float(best[2] * frame.steps.mean())


def _evened(frame: Frame) -> Array:
    """The values at even steps, without their slope. Counts get noise of one size."""
    values = np.sqrt(frame.y + 3 / 8) if frame.noise == "poisson" else frame.y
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
