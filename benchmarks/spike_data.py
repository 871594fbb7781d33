"""Fits to data: the mixture sketch against scikit-learn's EM, and the cost of ten times the rows."""

import io
from functools import partial

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from benchmarks.table import Row, seconds, tenfold
from psdviz._core.threads import one_blas_thread
from psdviz.spikes import fit_decay, fit_mixture
from psdviz.tables import csv_text, read_table

MEANS = np.array([[0, 0], [5, 1], [1, 6], [7, 7]])


def cloud(rows):
    rng = np.random.default_rng(0)
    return MEANS[rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])] + rng.standard_normal((rows, 2))


def decay(rows):
    t = np.linspace(0, 5, rows)
    return t, np.exp(-t) + np.exp(-6 * t) + np.random.default_rng(0).normal(0, 0.01, rows)


def against_em(rows, repeats):
    data = cloud(rows)
    em = GaussianMixture(len(MEANS), covariance_type="tied", n_init=3, random_state=0)
    with one_blas_thread:
        baseline = seconds(lambda: em.fit(data), repeats)
    fits = []
    time = seconds(lambda: fits.append(fit_mixture(data, rng=0)), repeats)
    ours, theirs = (
        np.linalg.norm(means[:, None] - MEANS, axis=2).min(axis=0).max()
        for means in (fits[0].means, em.means_)
    )
    return Row(
        f"Mixture of 4 in 2-D, {rows:,} rows",
        time,
        "scikit-learn EM, 3 starts, told there are 4",
        baseline,
        note=f"largest error of a mean {ours:.3f} σ against {theirs:.3f} σ",
    )


def more_rows(what, prepare, rows):
    return tenfold(f"{what}, {10 * rows:,} rows", prepare(rows), prepare(10 * rows), "about 10× slower")


def rows():
    yield against_em(10_000, repeats=3)
    yield against_em(1_000_000, repeats=1)
    yield more_rows("fit_mixture", lambda n: partial(fit_mixture, cloud(n), 1.0, rng=0), 100_000)
    yield more_rows("fit_decay", lambda n: partial(fit_decay, *decay(n)), 100_000)

    def file(n):
        return csv_text(dict(zip("ty", decay(n), strict=True))).encode()

    def reading(n):
        return partial(lambda data: read_table(data).columns(["t", "y"]), file(n))

    plain = seconds(partial(lambda data: pd.read_csv(io.BytesIO(data)), file(200_000)), 9)
    yield Row(
        "Reading a CSV file, 200,000 rows", seconds(reading(200_000), 9), "pandas", plain, "at most 3× slower"
    )
    yield more_rows("Reading a CSV file", reading, 100_000)
