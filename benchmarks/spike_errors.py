"""How often the fits' 95% intervals cover, and how often noise gives a term."""

import statistics
import time
import warnings
from functools import partial

import numpy as np
from scipy import optimize, signal, special, stats
from scipy.spatial.distance import cdist

from benchmarks.table import Row
from psdviz.spikes import fit_decay, fit_mixture, fit_peaks, fit_tones

SEEDS = 200
Z = stats.norm.ppf(0.975)
EVEN = np.arange(300) / 100


def scores(found, errors, true):
    """Each row's misses in standard errors, matched by the first column. A missing row counts as missed."""
    found, errors, true = (np.column_stack(columns) for columns in (found, errors, true))
    rows, match = optimize.linear_sum_assignment(cdist(true[:, :1], found[:, :1]))
    misses = np.full(true.shape, np.inf)
    misses[rows] = (found[match] - true[rows]) / errors[match]
    return misses


def decay(rng):
    t, rates, sizes = np.geomspace(0.005, 10, 120), [0.5, 3, 20], [0.5, 1, 0.7]
    fit = fit_decay(t, rng.normal(np.exp(-np.outer(t, rates)) @ sizes, 0.004))
    return scores([fit.rates, fit.amplitudes], [fit.rate_errors, fit.amplitude_errors], [rates, sizes])


def counted_decay(rng):
    t, lives, sizes = 0.04 * np.arange(400), np.array([2.5, 0.4]), np.array([500, 1000])
    mean = stats.exponnorm.pdf(t[:, None], lives / 0.12, 2.03, 0.12) @ (sizes * lives) + 2
    counts, response = rng.poisson([mean, 3e4 * stats.norm.pdf(t, 2, 0.12)])
    fit = fit_decay(t, counts, response=response, noise="poisson", offset=True)
    return scores([fit.rates, fit.amplitudes], [fit.rate_errors, fit.amplitude_errors], [1 / lives, sizes])


def spectrum(rng, shape):
    x, places, areas = np.linspace(0, 120, 300), [30, 70, 75.5], [30, 100, 80]
    profile = {"gaussian": stats.norm, "lorentzian": stats.cauchy}[shape]
    fit = fit_peaks(
        rng.normal(profile.pdf(x[:, None], places, 3) @ areas + 3 + 0.01 * x, 0.1), x, shape=shape
    )
    return scores(
        [fit.positions, fit.amplitudes], [fit.position_errors, fit.amplitude_errors], [places, areas]
    )


def image(rng):
    places = np.array([[5, 6], [11, 17], [13.5, 18], [22, 8]]) + rng.uniform(0, 0.3, (4, 2))
    photons, edges = [800, 3000, 2000, 1500], np.arange(29)[:, None] - 0.5
    across, down = (np.diff(special.ndtr((edges - column) / 1.3), axis=0) for column in places.T)
    fit = fit_peaks(rng.poisson((down * photons) @ across.T + 5), width=1.3, noise="poisson")
    return scores(
        [fit.positions, fit.amplitudes], [fit.position_errors, fit.amplitude_errors], [places, photons]
    )


def tones(rng, even):
    t = np.arange(128) / 64 if even else rng.uniform(0, 2, 128)
    true = [7.3, 20, 20.35], [0.5, 1, 0.8], [1, 0.3, -2]
    fit = fit_tones(t, rng.normal(np.cos(2 * np.pi * np.outer(t, true[0]) + true[2]) @ true[1], 0.1))
    found = [fit.frequencies, fit.amplitudes, fit.phases]
    return scores(found, [fit.frequency_errors, fit.amplitude_errors, fit.phase_errors], true)


def red(rng, size, memory):
    """Of variance 1."""
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=2 * size))[size:]


def untold_peaks(rng, profile, widths, areas=(30, 100, 80), step=0.0):
    x, places = np.linspace(0, 120, 300), np.array([25, 65, 85])
    mean = profile(x[:, None] - places, np.array(widths)) @ areas + 30 + step * (x > 45)
    fit = fit_peaks(rng.normal(mean, 0.05), x)
    found, errors = [fit.positions, fit.amplitudes], [fit.position_errors, fit.amplitude_errors]
    return scores([*found, fit.widths], [*errors, fit.width_errors], [places, areas, widths])


def gaussian(x, widths):
    return stats.norm.pdf(x, 0, widths)


def voigt(x, widths):
    return special.voigt_profile(x, widths, 1.2)


def tailed(x, widths):
    return stats.exponnorm.pdf(x, 3 / widths, 0, widths)


def camera(rng, moffat):
    """With an offset of 100, a gain of 4 and read noise."""
    places, photons = np.array([[6, 7], [17, 16]]) + rng.uniform(0, 1, (2, 2)), np.array([20_000, 8000])
    across, down = (np.arange(24)[:, None] - column for column in places.T)
    if moffat:
        light = (1 + (across[None] ** 2 + down[:, None] ** 2) / 6) ** -3 / (3 * np.pi)
    else:
        across, down = (special.ndtr((z + 0.5) / 1.3) - special.ndtr((z - 0.5) / 1.3) for z in (across, down))
        light = across[None] * down[:, None]
    fit = fit_peaks(rng.normal(100 + 4 * rng.poisson(light @ photons + 10), 3))
    return scores(
        [fit.positions, fit.amplitudes], [fit.position_errors, fit.amplitude_errors], [places, 4 * photons]
    )


def untold_tones(rng, t, frequencies, rates=(0, 0), trend=0.0, memory=0.0):
    sizes, phases = [1, 0.6], rng.uniform(0, 2 * np.pi, 2)
    mean = (np.cos(2 * np.pi * np.outer(t, frequencies) + phases) * np.exp(-np.outer(t, rates))) @ sizes
    fit = fit_tones(t, mean + trend * t + 0.15 * red(rng, len(t), memory))
    kept = 2 + any(rates)
    return scores(
        [fit.frequencies, fit.amplitudes, fit.decay_rates][:kept],
        [fit.frequency_errors, fit.amplitude_errors, fit.decay_rate_errors][:kept],
        [frequencies, sizes, rates][:kept],
    )


def nightly(rng):
    t = np.sort(rng.choice(1000, 60, replace=False) + rng.uniform(0, 0.3, 60))
    return untold_tones(rng, t, [1.73, 3.46])


def clipped_decay(rng):
    t, rates, sizes = np.linspace(0, 12, 200), [0.5, 2.5], [3000, 8000]
    fit = fit_decay(t, np.minimum(rng.poisson(np.exp(-np.outer(t, rates)) @ sizes + 20), 6000))
    return scores([fit.rates, fit.amplitudes], [fit.rate_errors, fit.amplitude_errors], [rates, sizes])


def mixture(rng, rows):
    means, widths, weights = np.array([0, 4, 12]), np.array([0.5, 1, 1.5]), [0.5, 0.3, 0.2]
    labels = rng.choice(3, rows, p=weights)
    fit = fit_mixture(rng.normal(means[labels], widths[labels]), m=100, rng=rng)
    return scores([fit.means, fit.weights], [fit.mean_errors, fit.weight_errors], [means, weights])


PLANTED = {
    "three rates": decay,
    "two rates in counts, through a response": counted_decay,
    "Gaussian peaks of unknown width": partial(spectrum, shape="gaussian"),
    "Lorentzian peaks of unknown width": partial(spectrum, shape="lorentzian"),
    "emitters in an image": image,
    "tones at even times": partial(tones, even=True),
    "tones at uneven times": partial(tones, even=False),
    "peaks of unequal width": partial(untold_peaks, profile=gaussian, widths=[1, 5, 2.5]),
    "Voigt lines": partial(untold_peaks, profile=voigt, widths=[2, 2, 2]),
    "tailing peaks": partial(untold_peaks, profile=tailed, widths=[1.5, 1.5, 1.5]),
    "dips, on a step": partial(untold_peaks, profile=gaussian, widths=[2] * 3, areas=[-9, -30, -20], step=1),
    "spots through a camera": partial(camera, moffat=False),
    "stars with wings, through a camera": partial(camera, moffat=True),
    "fading tones": partial(untold_tones, t=EVEN, frequencies=[7.3, 20], rates=[1, 0.6]),
    "tones on a trend": partial(untold_tones, t=EVEN, frequencies=[7.3, 20], trend=1.0),
    "tones in red noise": partial(untold_tones, t=EVEN, frequencies=[7.3, 20], memory=0.9),
    "a star and its harmonic on 60 nights": nightly,
    "a saturated decay with dark counts": clipped_decay,
    "unequal clusters, 1,000 rows": partial(mixture, rows=1000),
    "unequal clusters, 30,000 rows": partial(mixture, rows=30_000),
}
# The number of terms that each fit finds where there is none.
NOISE = {
    "decay": lambda rng: len(fit_decay(range(200), rng.normal(5, 1, 200), offset=True).rates),
    "decay in counts": lambda rng: len(
        fit_decay(range(200), rng.poisson(3, 200), noise="poisson", offset=True).rates
    ),
    "peaks of unknown width": lambda rng: len(fit_peaks(rng.normal(5, 1, 300)).positions),
    "image": lambda rng: len(fit_peaks(rng.poisson(2, (32, 32)), width=1.3, noise="poisson").positions),
    "tones": lambda rng: len(fit_tones(rng.uniform(0, 1, 200), rng.normal(5, 1, 200)).frequencies),
    "image, with nothing told": lambda rng: len(fit_peaks(rng.normal(100, 5, (24, 24))).positions),
    "a second cluster": lambda rng: len(fit_mixture(rng.normal(size=500), m=100, rng=rng).weights) - 1,
}
RED_NOISE = {
    "peaks in red noise": lambda rng: len(fit_peaks(red(rng, 300, 0.9)).positions),
    "tones in red noise": lambda rng: len(fit_tones(EVEN, red(rng, 300, 0.9)).frequencies),
    "tones in a random walk": lambda rng: len(fit_tones(EVEN, rng.normal(size=300).cumsum()).frequencies),
}


def repeated(trial):
    """Its result for each seed, and its median time."""
    results, times = [], []
    for seed in range(SEEDS):
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            results.append(trial(np.random.default_rng(seed)))
        times.append(time.process_time() - started)
    return np.array(results), statistics.median(times)


def rows():
    for name, trial in PLANTED.items():
        misses, seconds = repeated(trial)
        covered = (np.abs(misses) < Z).mean(axis=0)
        note = f"{covered.mean():.1%} cover; {covered.min():.1%} for the worst of {covered.size} unknowns"
        yield Row(f"95% intervals: {name}", seconds, target="90%", note=note)
    for name, trial in (NOISE | RED_NOISE).items():
        terms, seconds = repeated(trial)
        yield Row(
            f"Pure noise: {name}",
            seconds,
            target=f"at most {1 if name in NOISE else 2}%",
            note=f"a term for {(terms > 0).sum()} of {SEEDS} seeds",
        )
