"""The peaks of a density on a line or a circle, told apart from the ripples of its model."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.results.law import Law

POINTS = 1000  # evenly over the law, and as many again at its quantiles
SMOOTHING = 0.015  # the probability on each side of a point over which its density is averaged
# Of the law's height: a bump that stands out by less, or by less than so many CDF errors, may be a ripple.
FAINTEST, PER_ERROR = 0.01, 30
# A peak's width 1% below its top, over that halfway down: 0.12 for a Gaussian, and 0.35 at a pitchfork.
TOP, FLAT = 0.01, 0.3


def peaks(law: Law) -> tuple[tuple[float, ...], bool]:
    """Their places, which may be at a wall, and whether their number is sure."""
    from scipy.signal import find_peaks, peak_widths

    low, high = law.support[0]
    if periodic := law.is_periodic[0]:
        x = np.linspace(low, high, 2 * POINTS, endpoint=False)
        x = x + x[law.pdf(x).argmin()] - low  # cut the circle open where the law is lowest
    else:
        bulk = law.ppf(np.linspace(0, 1, POINTS + 2)[1:-1])
        x = np.union1d(bulk, np.linspace(bulk[0], bulk[-1], POINTS))

    def wrapped(x: Array) -> Array:
        return low + (x - low) % (high - low) if periodic else x

    # Beside a wall or a circle's seam the model has fine ripples, which an average takes out.
    reach = SMOOTHING / np.maximum(law.pdf(wrapped(x)), 1 / np.ptp(x))
    near = x[:, None] + reach[:, None] * np.linspace(-1, 1, 11)
    smooth = (
        law.pdf(wrapped(near if periodic else near.clip(x[0], x[-1])).ravel())
        .reshape(near.shape)
        .mean(axis=1)
    )
    # The tilt breaks ties: of two equal bumps, each would stand out by its whole height.
    x, density = np.r_[x[0], x, x[-1]], np.r_[0, smooth * np.linspace(1, 1 + 1e-9, len(x)), 0]
    # The median keeps a density that is infinite at a wall from hiding its other peaks.
    height = min(density.max(), 10 * np.median(law.pdf(law.ppf(np.linspace(0.05, 0.95, 19)))))
    least = height * max(FAINTEST, min(PER_ERROR * law.error_estimate, 0.5))
    bumps, shapes = find_peaks(density, height=least, prominence=least / 3)
    found = bumps[shapes["prominences"] >= least]
    tops, halves = (
        np.interp(peak_widths(density, found, depth)[2:], np.arange(len(x)), x) for depth in (TOP, 0.5)
    )
    inner = (tops[0] > x[0]) & (tops[1] < x[-1])
    flat = np.ptp(tops, axis=0) > FLAT * np.ptp(halves, axis=0)
    places = x[found]
    for index in np.flatnonzero(inner):
        places[index] = tops[:, index].mean() if flat[index] else _summit(x, density, *tops[:, index])
    return tuple(sorted(wrapped(places).tolist())), len(found) == len(bumps) and not flat.any()


def _summit(x: Array, density: Array, left: float, right: float) -> float:
    """That of a cubic through a peak's top, since the highest point itself may be a ripple's."""
    near = np.linspace(left, right, 201)
    return float(near[np.polynomial.Polynomial.fit(near, np.interp(near, x, density), 3)(near).argmax()])
