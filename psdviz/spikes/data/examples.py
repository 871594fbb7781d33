"""Simulated data to try the fits on. None of it was measured."""

import numpy as np
from scipy import special, stats

from psdviz._core.checks import Array, Seed, choice, generator

Columns = dict[str, Array]


def simulated_data(name: str, *, rng: Seed = 0) -> Columns:
    """Simulate a data set to try the fits on.

    Parameters
    ----------
    name : str
        For `fit_decay`: "relaxation", with rates 0.5, 3 and 20; "fluorescence", photon counts with rates
        0.25 and 1.6 over a background of 20; "close rates", 1 and 1.4; and "lifetimes", counts with rates
        0.4 and 2.5 and the instrument's response.

        For `fit_peaks`: "spectrum", with Gaussian lines of width 3 at 452, 520, 525, 583 and 641;
        "chromatogram", with five tailing peaks of unequal width, on a drift; and
        "emitters", an image of the photon counts from 14 emitters, of which six are in close pairs.

        For `fit_tones`: "beats", at 7.3, 20 and 20.35 Hz; "ringing", at 20, 22.5 and 61 Hz, which fade
        at 1, 4 and 0.5 a second; and "star", at uneven times, with 0.31, 0.62
        and 0.83 cycles a day.

        For `fit_mixture`: "clusters", four in 2-D, and "peaks", three in 1-D.
    rng : int or numpy.random.Generator, default 0
        Draws the noise or the points.

    Returns
    -------
    dict of str to ndarray
        The columns, or the one image, by name.

    Examples
    --------
    >>> from psdviz.spikes import simulated_data
    >>> list(simulated_data("fluorescence"))
    ['time (ns)', 'counts', 'sigma']
    """
    return EXAMPLES[choice("name", name, EXAMPLES)](generator(rng))


def _decay(t: Array, rates: list[float], amplitudes: list[float]) -> Array:
    return np.exp(-np.outer(t, rates)) @ amplitudes


def _relaxation(rng: np.random.Generator) -> Columns:
    t = np.geomspace(0.005, 10, 120)
    return {"time (s)": t, "signal": rng.normal(_decay(t, [0.5, 3, 20], [0.5, 1, 0.7]), 0.004)}


def _fluorescence(rng: np.random.Generator) -> Columns:
    t = np.linspace(0, 30, 400)
    mean = _decay(t, [0.25, 1.6], [3000, 7000]) + 20
    return {"time (ns)": t, "counts": rng.poisson(mean).astype(float), "sigma": np.sqrt(mean)}


def _close_rates(rng: np.random.Generator) -> Columns:
    t = np.linspace(0, 5, 100)
    return {"time (s)": t, "signal": rng.normal(_decay(t, [1, 1.4], [1, 1]), 0.002)}


def _lifetimes(rng: np.random.Generator) -> Columns:
    t, pulse, width = np.linspace(0, 20, 801), 2.0, 0.15
    lives, heights = 1 / np.array([0.4, 2.5]), np.array([1500, 4000])
    mean = stats.exponnorm.pdf(t[:, None], lives / width, pulse + 0.04, width) @ (heights * lives) + 3
    counts, response = rng.poisson([mean, 1e4 * stats.norm.pdf(t, pulse, width)]).astype(float)
    return {"time (ns)": t, "counts": counts, "response": response}


def _spectrum(rng: np.random.Generator) -> Columns:
    x = np.linspace(400, 700, 751)
    lines = stats.norm.pdf(x[:, None], [452, 520, 525, 583, 641], 3) @ [30, 100, 70, 12, 50]
    return {"wavelength (nm)": x, "intensity": rng.normal(lines + 3 + 0.004 * (x - 400), 0.08)}


def _chromatogram(rng: np.random.Generator) -> Columns:
    t, widths = np.linspace(0, 12, 900), np.array([0.04, 0.06, 0.07, 0.11, 0.17])
    peaks = stats.exponnorm.pdf(t[:, None], 1.6, [1.6, 3.5, 3.95, 6.4, 9.1], widths) @ [6, 20, 9, 4, 14]
    return {"time (min)": t, "absorbance (mAU)": rng.normal(peaks + 2 + 0.3 * t, 0.2)}


def _emitters(rng: np.random.Generator) -> Columns:
    y = [6.3, 19.6, 33.2, 9.1, 11.2, 23.4, 23.9, 34.5, 5.8, 16.7, 27.6, 29.3, 41.4, 42.1]
    x = [6.8, 5.2, 8.9, 17.5, 18.6, 15.1, 17.4, 21.3, 31.4, 28.2, 32.8, 31.1, 14.6, 33.5]
    across, down = (
        np.diff(special.ndtr((np.arange(size + 1)[:, None] - 0.5 - np.array(places)) / 1.4), axis=0)
        for size, places in ((40, x), (48, y))
    )
    return {"counts": rng.poisson(down * np.linspace(4000, 2000, len(x)) @ across.T + 20).astype(float)}


def _tones(t: Array, frequencies: list[float], amplitudes: list[float], phases: list[float]) -> Array:
    return np.cos(2 * np.pi * np.outer(t, frequencies) + phases) @ amplitudes


def _beats(rng: np.random.Generator) -> Columns:
    t = np.arange(256) / 128
    mean = _tones(t, [7.3, 20, 20.35], [0.5, 1, 0.8], [1, 0.3, -2])
    return {"time (s)": t, "voltage": rng.normal(mean, 0.05)}


def _ringing(rng: np.random.Generator) -> Columns:
    t = np.arange(768) / 256
    waves = np.exp(-np.outer(t, [1, 4, 0.5])) * np.cos(2 * np.pi * np.outer(t, [20, 22.5, 61]) + [0.4, -1, 2])
    return {"time (s)": t, "acceleration": rng.normal(waves @ [1, 1.8, 0.3], 0.04)}


def _star(rng: np.random.Generator) -> Columns:
    t, sigma = np.sort(rng.uniform(0, 40, 160)), rng.uniform(0.01, 0.03, 160)
    mean = 11 + _tones(t, [0.31, 0.62, 0.83], [0.3, 0.1, 0.04], [0.5, 2, -1])
    return {"time (days)": t, "magnitude": rng.normal(mean, sigma), "error": sigma}


def _clusters(rng: np.random.Generator) -> Columns:
    means = np.array([[2, 20], [4.5, 28], [2.5, 46], [5.8, 52]])
    points = rng.choice(means, 3000, p=[0.35, 0.3, 0.2, 0.15])
    points += rng.multivariate_normal([0, 0], [[0.2, 0.8], [0.8, 16]], len(points))
    return {"length": points[:, 0], "mass": points[:, 1]}


def _peaks(rng: np.random.Generator) -> Columns:
    return {"value": rng.normal(rng.choice([-2, 0, 3], 2000, p=[0.3, 0.5, 0.2]), 0.45)}


EXAMPLES = {
    "relaxation": _relaxation,
    "fluorescence": _fluorescence,
    "close rates": _close_rates,
    "lifetimes": _lifetimes,
    "spectrum": _spectrum,
    "chromatogram": _chromatogram,
    "emitters": _emitters,
    "beats": _beats,
    "ringing": _ringing,
    "star": _star,
    "clusters": _clusters,
    "peaks": _peaks,
}
