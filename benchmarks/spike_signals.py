"""Fits that choose their model: unequal peaks against lmfit, tides in red noise, and ten times the points."""

import warnings
from functools import partial, reduce
from operator import add

import numpy as np
from lmfit.models import GaussianModel, LinearModel
from scipy import stats

from benchmarks.spike_errors import red
from benchmarks.table import Row, seconds, tenfold
from psdviz._core.threads import one_blas_thread
from psdviz.spikes import fit_peaks, fit_tones


def spectrum(count):
    """With 200 points for each peak. Gives x, y, and the true places, widths and areas."""
    rng, x = np.random.default_rng(0), np.arange(200.0 * count)
    true = (
        200 * np.arange(count) + rng.uniform(50, 150, count),
        *rng.uniform([4, 50], [16, 200], (count, 2)).T,
    )
    return x, rng.normal(stats.norm.pdf(x[:, None], *true[:2]) @ true[2] + 1 + x / len(x), 0.05), true


def lmfit(x, y, true):
    """It is told the model, and starts at the truth."""
    model = reduce(add, (GaussianModel(prefix=f"p{index}_") for index in range(len(true[0]))), LinearModel())
    start = {
        f"p{index}_{name}": value
        for name, values in zip(("center", "sigma", "amplitude"), true, strict=True)
        for index, value in enumerate(values)
    }
    with one_blas_thread:
        found = model.fit(y, model.make_params(slope=1 / len(x), intercept=1, **start), x=x).params
    return [found[f"p{index}_center"].value for index in range(len(true[0]))]


def unequal_peaks():
    x, y, true = spectrum(10)
    fit = fit_peaks(y, x)
    apart = np.abs(fit.positions - lmfit(x, y, true)).min(axis=1) / fit.position_errors[:, 0]
    return Row(
        "Ten peaks of unequal width in 2,000 points, nothing told",
        seconds(lambda: fit_peaks(y, x)),
        "lmfit, started at the truth",
        seconds(lambda: lmfit(x, y, true)),
        "2 s",
        f"{len(apart)} found, within {apart.max():.2f} standard errors of lmfit's places",
    )


def tides(hours):
    """Twenty tones near one and two cycles a day, and their frequencies."""
    rng, t = np.random.default_rng(0), np.arange(hours) / 24
    true = np.r_[0.86 + 0.025 * np.arange(10), 1.86 + 0.02 * np.arange(10)] + rng.uniform(0, 0.01, 20)
    waves = np.cos(2 * np.pi * np.outer(t, true) + rng.uniform(0, 2 * np.pi, 20))
    return t, waves @ rng.permutation(np.geomspace(0.02, 1, 20)) + 0.1 * red(rng, hours, 0.97), true


def year_of_tides():
    t, y, true = tides(8760)
    fit = fit_tones(t, y)
    right = (np.abs(fit.frequencies[:, None] - true).min(axis=1) < 4 * fit.frequency_errors).sum()
    return Row(
        "A year of hourly values, 20 tones in red noise",
        seconds(lambda: fit_tones(t, y), 1),
        target="10 s",
        note=f"{right} right among {len(fit.frequencies)} found",
    )


def rows():
    with warnings.catch_warnings(action="ignore"):
        yield unequal_peaks()
        yield year_of_tides()
        fits = (partial(fit_peaks, spectrum(count)[1]) for count in (40, 400))
        yield tenfold("400 peaks of unequal width in 80,000 points", *fits, "about 10× slower")
