"""Whole log-likelihoods against closed forms, to their tolerance of 0.05."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Jumps,
    Normal,
    Periodic,
    Point,
    Reflecting,
    Stable,
    ToleranceWarning,
    log_likelihood,
)
from psdviz.sde.inference.series import MAX_ROWS
from tests.sde.inference.exact import (
    kalman,
    relaxing_series,
    square_root,
    square_root_law,
    square_root_series,
)

pytestmark = pytest.mark.filterwarnings("error")
RELAXING = SDE("-x", Brownian(1), Normal(0, 1))
IMAGES = np.arange(-20, 21)[:, None]


def right(logs):
    return pytest.approx(np.sum(logs), abs=0.05)


@pytest.mark.parametrize("gap", [1 / 252, 1 / 12, 2])
@pytest.mark.parametrize("s", [0.2, 0.7], ids=["never at 0", "reaching 0"])
def test_a_square_root_process(gap, s):
    t, x = square_root_series(np.full(500, gap), np.random.default_rng(0), s=s)
    assert log_likelihood(square_root(s=s), t, x) == right(square_root_law(x[:-1], gap, s=s).logpdf(x[1:]))


@pytest.mark.parametrize(("gap", "score"), [(1 / 252, 15), (1 / 12, 9), (0.5, 9)])
def test_a_far_step_counts_for_what_it_is(gap, score):
    t, x = square_root_series(np.full(200, gap), np.random.default_rng(1))
    x[100] = square_root_law(x[99], gap).isf(special.ndtr(-score))
    assert log_likelihood(square_root(), t, x) == right(square_root_law(x[:-1], gap).logpdf(x[1:]))


@pytest.mark.parametrize("drift", ["1e6 - x", lambda x, t: 1e6 - x], ids=["formula", "function"])
def test_gaps_over_many_decades_far_from_zero(drift):
    rng = np.random.default_rng(2)
    t, x = relaxing_series(gaps := rng.lognormal(-1, 3, 500), rng, s=1e-3)
    law = stats.norm(x[:-1] * np.exp(-gaps), 1e-3 * np.sqrt(-np.expm1(-2 * gaps) / 2))
    assert log_likelihood(SDE(drift, Brownian(1e-3), Point(0)), t, 1e6 + x) == right(law.logpdf(x[1:]))


def test_growth_over_many_decades_as_stratonovich_reads_it():
    steps = np.random.default_rng(3).normal(0.05, 0.2, 1000)
    x, sde = np.exp(np.cumsum(steps)), SDE("0.05x", Brownian("0.2x", stratonovich=True), Point(1))
    assert log_likelihood(sde, np.arange(1000), x) == right(
        stats.norm(0.05, 0.2).logpdf(steps[1:]) - np.log(x[1:])
    )


@pytest.mark.parametrize("gap", [1e-4, 0.01, 1])
def test_walls_and_circles(gap):
    t, step = gap * np.arange(1000), stats.norm(0, np.sqrt(gap)).pdf
    free = np.cumsum(np.random.default_rng(4).normal(0, np.sqrt(gap), 1000))

    def found(x, wall, drift="0"):
        return log_likelihood(SDE(drift, Brownian(1), Point(0.5), walls=[wall]), t, x)

    x = np.abs((free + 1) % 2 - 1)
    mirrored = step(x[1:] - x[:-1] + 2 * IMAGES) + step(x[1:] + x[:-1] + 2 * IMAGES)
    assert found(x, Reflecting(low=0, high=1)) == right(np.log(mirrored.sum(axis=0)))
    x = np.abs(free) + 1e-3
    assert found(x, Absorbing(low=0)) == right(np.log(step(x[1:] - x[:-1]) - step(x[1:] + x[:-1])))
    x = (free + 2 * t) % 3
    assert found(x, Periodic(low=0, high=3), "2") == right(
        np.log(step(np.diff(x) - 2 * gap + 3 * IMAGES).sum(axis=0))
    )


def test_a_drift_that_jumps():
    """The density is that of Karatzas and Shreve (1984)."""
    t, x = relaxing_series(np.full(300, 0.5), np.random.default_rng(5))
    a, c = np.abs(x[:-1]), x[1:] * np.sign(x[:-1])
    density = np.exp(a - abs(c) - 0.25) * stats.norm(a, 0.5**0.5).pdf(c)
    density += np.exp(-2 * abs(c)) * special.ndtr((0.5 - a - abs(c)) / 0.5**0.5)
    assert log_likelihood(SDE("-sign(x)", Brownian(1), Point(0)), t, x) == right(np.log(density))


def test_poisson_and_stable_jumps():
    rng, counts = np.random.default_rng(6), np.arange(12)
    jumps = rng.poisson(0.1, 500)
    steps = rng.normal(0.2 - 2 * jumps, np.sqrt(1 + 9 * jumps))
    mixed = stats.norm(0.2 - 2 * counts, np.sqrt(1 + 9 * counts)).pdf(steps[1:, None]) @ stats.poisson(
        0.1
    ).pmf(counts)
    merton = SDE("0.2", Brownian(1) + Jumps(0.1, stats.norm(-2, 3)), Point(0))
    assert log_likelihood(merton, np.arange(500), np.cumsum(steps)) == right(np.log(mixed))
    cauchy = SDE("0", Stable(1), Point(0))
    assert log_likelihood(cauchy, np.arange(100), np.cumsum(steps[:100])) == right(
        stats.cauchy.logpdf(steps[1:100])
    )


@pytest.mark.parametrize(
    ("gaps", "error"),
    [
        ("short", 1e-4),
        ("short", 0.05),
        ("long", 1e-4),
        ("long", 0.5),
        ("long", 5),
        ("uneven", 0.5),
        ("repeated", 0.5),
    ],
)
def test_measurement_error_with_missing_values(gaps, error):
    rng = np.random.default_rng(7)
    choices = {"short": [1e-3], "long": [2.0], "uneven": rng.exponential(0.2, 100), "repeated": [0, 0, 0.2]}
    t, x = relaxing_series(rng.choice(choices[gaps], 300), rng)
    y = np.where(np.arange(301) % 9 == 4, np.nan, rng.normal(x, error))
    law = kalman(t, y, 1, 1, error, 1)[0]
    assert log_likelihood(RELAXING, t, y, error=error) == right(law.logpdf(y[np.isfinite(y)]))


def test_dates_in_any_order_count_in_days():
    t, x = relaxing_series(np.tile([1, 1, 1, 1, 3], 10), np.random.default_rng(8))
    order = np.random.default_rng(8).permutation(len(t))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(t, "D")
    assert log_likelihood(RELAXING, dates[order], x[order]) == pytest.approx(log_likelihood(RELAXING, t, x))


def test_a_likelihood_beyond_the_grids_says_so():
    with pytest.warns(ToleranceWarning, match="may be off"):
        log_likelihood(SDE("-sign(x)", Brownian(1), Point(0)), [0, 1, 2], [0.1, 60, 0.2])


@pytest.mark.parametrize(
    ("sde", "t", "y", "words"),
    [
        (square_root(), [2, 0, 1], [-0.1, 0.1, 0.2], "Row 0 has the value -0.1"),
        (SDE("0", Brownian(1), Point(0), walls=[Reflecting(high=1)]), [0, 1, 2], [0, 1, 2], "Row 2 .* wall"),
        (RELAXING, [0, 1, 1], [1, 2, 3], "Rows 1 and 2 have the same time"),
        (RELAXING, [0, 1], [1, np.nan], "has 1 value"),
        (RELAXING, [0, 1], [1, 2, 3], "one length"),
        (RELAXING, [0, 1], [1, np.inf], "infinite"),
        (RELAXING, np.zeros(MAX_ROWS + 1), np.zeros(MAX_ROWS + 1), "above the limit"),
        (SDE("sin(t)", Brownian(1), Point(0)), [0, 1], [1, 2], "must not depend on t"),
        (SDE("-x", Jumps(1, stats.norm()), Point(0)), [0, 1], [1, 2], "without Brownian"),
        (SDE(["y", "x"], Brownian(1), Point([0, 0])), [0, 1], [1, 2], "one dimension"),
    ],
)
def test_what_is_refused(sde, t, y, words):
    with pytest.raises(ValueError, match=words):
        log_likelihood(sde, t, y)
