"""What is read off a power spectrum, and what simulated records make of it."""

import numpy as np
import scipy

from psdviz._core.checks import Array, InputError
from psdviz.sde import Paths
from psdviz.sde.dynamics import Autocorrelation

PROBES = 600
SETTLING = 0.2  # of a simulated record, which still remembers its start
UNALIASED = 0.3  # of the highest frequency of a record


def corner(correlation: Autocorrelation) -> float:
    """The frequency beyond which the spectrum stays below half of its peak."""
    frequencies = np.geomspace(*correlation.band, PROBES)
    power = correlation.spectrum(frequencies)
    last = min(np.flatnonzero(power >= power.max() / 2)[-1], len(power) - 2)
    return float(np.interp(-power.max() / 2, -power[last : last + 2], frequencies[last : last + 2]))


def periodogram(paths: Paths, axis: int) -> tuple[Array, Array]:
    """Frequencies, and the mean power of the paths at each."""
    gaps = np.diff(paths.times)
    if len(gaps) < 16 or not np.allclose(gaps, gaps[0], atol=0):
        raise InputError("paths must be kept at even times, and more than 16 of them.", "paths")
    records = paths.values[int(SETTLING * len(paths.times)) :, :, axis]
    frequencies, power = scipy.signal.periodogram(
        records - records.mean(), 1 / gaps[0], "hann", detrend=False, axis=0
    )
    shown = (frequencies > 0) & (frequencies <= UNALIASED * frequencies[-1])
    return frequencies[shown], power.mean(axis=1)[shown]
