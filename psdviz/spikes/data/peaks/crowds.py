"""A signal's maxima and shoulders, as a start for peaks that fill it and leave no baseline."""

import numpy as np
from scipy import ndimage, signal

from psdviz._core.checks import Array

# Differences of this order are blind even to peaks that are only a sample and a half wide.
ORDER = 8
# In standard deviations of the noise: the height of a top, and a misfit that leaves room for more peaks.
VISIBLE, UNEXPLAINED = 3.0, 1.3
FINEST, RATIO = 0.8, 1.4  # The narrowest blur, in samples, and the step to the next.
CURVED_WIDTH = 1.6  # Of a Gaussian's downward curvature at half its prominence, in its σ.
LEAST_SAMPLES = 30


def tops(values: Array, deviations: Array) -> tuple[Array, float]:
    """Where the values bend down most, under the blur that shows most such places; and their σ in samples."""
    best = np.zeros(0, int), 0.0
    for blur in FINEST * RATIO ** np.arange(np.log(len(values) / 20 / FINEST) / np.log(RATIO)):
        curvature = -np.diff(np.pad(ndimage.gaussian_filter1d(values, blur), 1, "edge"), 2)
        curvature = np.pad(curvature, 1, "minimum")  # So that a peak which an end cuts has a top too.
        least = VISIBLE * np.pad(deviations, 1, "edge") * np.sqrt(3 / (8 * np.sqrt(np.pi) * blur**5))
        found = signal.find_peaks(curvature, height=least, prominence=1.5 * least)[0]
        if len(found) > len(best[0]):
            width = np.median(signal.peak_widths(curvature, found)[0]) / CURVED_WIDTH
            best = found - 1, float(np.sqrt(max(width**2 - blur**2, width**2 / 2)))
    return best
