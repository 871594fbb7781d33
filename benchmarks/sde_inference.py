"""Fits of equations to data beside pymle and PyDDM, and how often their errors and cautions are right."""

import contextlib
import io
import logging
import time
import warnings
from functools import partial

import numpy as np
import pyddm
from pymle.core import TransitionDensity as densities
from pymle.fit.AnalyticalMLE import AnalyticalMLE
from pymle.models.CIR import CIR

from benchmarks.table import Row, peak_megabytes, seconds
from psdviz import SDE, Absorbing, Brownian, Normal, Point, estimate_sde, fit_exits, fit_sde
from psdviz.sde import simulated_measurements
from tests.sde.inference.exact import (
    decisions,
    exact_maximum,
    exit_density,
    relaxing_series,
    square_root,
    square_root_law,
    square_root_series,
)

GUESS, SEEDS = (0.5, 0.1, 0.1), 200
CHOICE = SDE(
    "k*c",
    Brownian(1),
    Point(0),
    parameters={"k": 0.5, "c": 1, "a": 1.3},
    walls=[Absorbing(low="-a", high="a")],
)
BEAD = SDE("-k*x", Brownian("s"), Normal(0, 3e-8), parameters={"k": 400, "s": 2e-6})
GENERAL = ["EulerDensity", "OzakiDensity", "ShojiOzakiDensity", "ElerianDensity", "KesslerDensity"]


def rates(gap, count, seed=0):
    return square_root_series(np.full(count, gap), np.random.default_rng(seed))


def fit_rates(t, x):
    return fit_sde(square_root(*GUESS), t, x)


def fit_bead(count, seed=0):
    rng = np.random.default_rng(seed)
    t, x = relaxing_series(np.full(count - 1, 1e-4), rng, 1000, 1e-6)
    return partial(fit_sde, BEAD, t, rng.normal(x, 8e-9), error="r", guess={"r": 3e-9})


def fit_decisions(times, sides, strengths):
    return fit_exits(CHOICE, times, sides, conditions={"c": strengths}, delay="d", guess={"d": 0.1})


def with_pymle(x, gap, density):
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        fit = AnalyticalMLE(x, [(0.01, 10), (0.001, 1), (0.01, 1)], gap, getattr(densities, density)(CIR()))
        return fit.estimate_params(np.array(GUESS)).params


def with_pyddm(times, sides, strengths, step):
    """With its default search."""
    model = pyddm.gddm(
        drift=lambda k, c: k * c,
        bound="a",
        nondecision="d",
        mixture_coef=0,
        parameters={"k": (0.1, 5), "a": (0.3, 3), "d": (0, 0.6)},
        conditions=["c"],
        T_dur=np.ceil(times.max()),
        dt=step,
        dx=step,
    )
    sample = pyddm.Sample.from_numpy_array(np.column_stack([times, sides > 0, strengths]), ["c"])
    model.fit(sample, lossfunction=pyddm.LossRobustLikelihood, verbose=False)
    found = dict(
        zip(model.get_model_parameter_names(), map(float, model.get_model_parameters()), strict=True)
    )
    return [found["k"], found.get("a", found.get("B")), found.get("d", found.get("nondectime"))]


def distance(values, exact):
    """In standard errors."""
    return np.abs((np.array(list(values)) - exact[0]) / exact[1]).max()


def beside_pymle(what, gap, count, target, kinds):
    t, x = rates(gap, count)
    exact = exact_maximum(
        lambda *values: square_root_law(x[:-1], gap, *values).logpdf(x[1:]).sum(), [2, 0.05, 0.2]
    )
    theirs = {kind: distance(with_pymle(x, gap, kind), exact) for kind in kinds}
    best, ours = min(theirs, key=theirs.get), distance(fit_rates(t, x).parameters.values(), exact)
    return Row(
        f"Square-root process, {count:,} {what} values",
        seconds(partial(fit_rates, t, x)),
        f"pymle's {best}",
        seconds(partial(with_pymle, x, gap, best)),
        target,
        f"{ours:.3f} standard errors from the exact maximum, against {theirs[best]:.3f}"
        + f", and up to {max(theirs.values()):.0f} for its other general densities" * (len(kinds) > 1),
    )


def beside_pyddm():
    """At its default step, and at one that makes it about as exact."""
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    times, sides, c = trials = decisions(np.random.default_rng(0), [0.25, 0.5, 1, 2], 600)
    exact = exact_maximum(
        lambda k, a, d: np.log(exit_density(times - d, sides, k * c, a) + 1e-300).sum(), [1.2, 0.9, 0.3]
    )
    off, ours = (
        distance(fit_decisions(*trials).parameters.values(), exact),
        seconds(partial(fit_decisions, *trials), 3),
    )
    for step in (0.005, 0.001):
        started, theirs = time.perf_counter(), distance(with_pyddm(*trials, step), exact)
        baseline = time.perf_counter() - started
        note = f"{off:.3f} standard errors from the exact maximum, against {theirs:.2f}"
        yield Row("2,400 decisions in four conditions", ours, f"PyDDM, step {step}", baseline, "10×", note)


def calibration(what, fit_of, truth):
    fits = []
    each = seconds(lambda: fits.extend(fit_of(seed) for seed in range(SEEDS)), 1) / SEEDS
    covered = [
        np.mean([abs(fit.parameters[name] - value) < 1.96 * fit.errors[name] for fit in fits])
        for name, value in truth.items()
    ]
    doubted = np.mean([bool(fit.cautions) for fit in fits])
    note = f"95% intervals cover {min(covered):.1%} to {max(covered):.1%}; {doubted:.1%} are doubted"
    return Row(f"{what}, each of {SEEDS} seeds", each, target="90%; 5%", note=note)


def speed_rows():
    yield beside_pymle("daily", 1 / 252, 5000, "1×", ["ExactDensity"])
    yield beside_pymle("monthly", 1 / 12, 600, "at most 2× slower", ["ExactDensity"])
    yield beside_pymle("half-yearly", 1 / 2, 600, "0.1 standard errors", GENERAL)
    yield from beside_pyddm()
    yield Row("3,000 noisy values, three parameters", seconds(fit_bead(3000), 3), target="5 s")
    yield Row(
        "Drift and σ of 3,000 values, with no formula",
        seconds(partial(estimate_sde, *simulated_measurements("hopping").values()), 3),
    )


def growth_rows():
    for what, gap in (("daily", 1 / 252), ("half-yearly", 1 / 2)):
        t, x = rates(gap, 10**6)
        large, usual = partial(fit_rates, t, x), partial(fit_rates, t[:100_001], x[:100_001])
        note = f"peak memory {peak_megabytes(large):.0f} MB"
        yield Row(
            f"A million {what} steps",
            seconds(large, 1),
            "a tenth of them",
            seconds(usual, 1),
            "about 10× slower; 500 MB",
            note,
        )


def calibration_rows():
    truth = {"k": 2, "m": 0.05, "s": 0.2}
    yield calibration("600 monthly values", lambda seed: fit_rates(*rates(1 / 12, 600, seed)), truth)
    yield calibration("600 half-yearly values", lambda seed: fit_rates(*rates(1 / 2, 600, seed)), truth)
    yield calibration(
        "500 noisy values", lambda seed: fit_bead(500, seed)(), {"k": 1000, "s": 1e-6, "r": 8e-9}
    )
    yield calibration(
        "600 decisions in two conditions",
        lambda seed: fit_decisions(*decisions(np.random.default_rng(seed), [0.5, 2], 300)),
        {"k": 1.2, "a": 0.9, "d": 0.3},
    )


def rows():
    for part in (speed_rows, growth_rows, calibration_rows):
        yield from part()
