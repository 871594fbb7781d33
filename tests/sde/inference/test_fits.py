import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import psdviz
from psdviz import SDE, Brownian, Jumps, Normal, Point, Reflecting, estimate_sde, fit_sde, solve
from psdviz.plots.registry import charts
from psdviz.sde import simulated_measurements
from tests.sde.inference.exact import (
    assert_at_the_maximum,
    kalman,
    relaxing_series,
    square_root,
    square_root_law,
    square_root_series,
)

pytestmark = pytest.mark.filterwarnings("error::psdviz.ToleranceWarning", "error::RuntimeWarning")
RELAXING = SDE("-k*x", Brownian("s"), Normal(0, 1), parameters={"k": 0.3, "s": 3})
WALK = SDE("v", Brownian("s"), Point(0), parameters={"v": 0, "s": 1})


def example(name):
    return simulated_measurements(name).values()


def doubts(fit):
    return " ".join(fit.cautions)


@pytest.mark.parametrize("gaps", [1 / 252, 1 / 12, 0.5, "uneven"])
def test_a_square_root_process_from_bad_guesses(gaps):
    rng = np.random.default_rng(0)
    gaps = rng.exponential(0.1, 300) if gaps == "uneven" else np.full(600, gaps)
    t, x = square_root_series(gaps, rng)
    fit = fit_sde(square_root(0.5, 0.2, 0.05), t, x)
    assert_at_the_maximum(
        fit, lambda *a: square_root_law(x[:-1], gaps, *a).logpdf(x[1:]).sum(), k=2, m=0.05, s=0.2
    )
    scores = special.ndtri(square_root_law(x[:-1], gaps, **fit.parameters).cdf(x[1:]))
    np.testing.assert_allclose(fit.residuals, scores, atol=0.02)
    assert fit.cautions == []
    assert fit.aic == pytest.approx(6 - 2 * fit.log_likelihood)


@pytest.mark.parametrize(("gap", "error"), [(1e-4, 8e-9), (2e-6, 1e-9)], ids=["on one grid", "in windows"])
def test_measurement_error_in_seconds_and_metres(gap, error):
    rng = np.random.default_rng(1)
    t, x = relaxing_series(np.full(700, gap), rng, 1000, 1e-6)
    y, sde = (
        rng.normal(x, error),
        SDE("-k*x", Brownian("s"), Normal(0, 3e-8), parameters={"k": 300, "s": 4e-6}),
    )
    fit = fit_sde(sde, t, y, error="r")
    assert_at_the_maximum(fit, lambda *a: kalman(t, y, *a, 9e-16)[0].logpdf(y).sum(), k=1000, s=1e-6, r=error)
    law, filtered = kalman(t, y, *fit.parameters.values(), 9e-16)
    np.testing.assert_allclose(fit.residuals, special.ndtri(law.cdf(y)), atol=0.02)
    assert fit.conditional_aic == pytest.approx(6 - 2 * law.logpdf(y)[1:].sum(), abs=0.1)
    times, means, spreads = fit.track.outline
    assert (times[-1], means[-1], spreads[-1]) == pytest.approx((t[-1], *filtered[-1]), rel=0.02, abs=1e-11)
    assert np.std((means - x) / spreads) == pytest.approx(1, abs=0.15)
    ahead = fit.forecast(gap, parameter_error=False).at(gap)
    assert ahead.mean() == pytest.approx(
        filtered[-1][0] * np.exp(-fit.parameters["k"] * gap), abs=error / 100
    )
    assert "undo the last" in doubts(fit_sde(sde, t, y))


def test_guesses_of_one_in_any_units():
    t, x = relaxing_series(np.full(500, 1e-4), np.random.default_rng(2), 1000, 1e-6)
    fit = fit_sde(RELAXING.with_parameters(k=1, s=1), t, x)
    assert fit.parameters["k"] == pytest.approx(-np.log(x[1:] @ x[:-1] / (x[:-1] @ x[:-1])) / 1e-4, rel=0.01)


def test_guesses_too_far_off_to_be_felt():
    t, x = relaxing_series(np.full(300, 1e-4), np.random.default_rng(0), 1000, 3e-7)
    trap = SDE("-x/tau", Brownian("sqrt(2*D)"), Point(0), parameters={"tau": 1, "D": 1})
    rate = -np.log(x[1:] @ x[:-1] / (x[:-1] @ x[:-1])) / 1e-4
    assert fit_sde(trap, t, x).parameters["tau"] == pytest.approx(1 / rate, rel=0.02)
    t, x = (column[:600] for column in example("hopping"))
    well = SDE("a*x - b*x^3", Brownian("s"), Point(0), parameters={"a": 1, "b": 1, "s": 1})
    assert fit_sde(well, t, 1e-8 * x).parameters["b"] == pytest.approx(
        1e16 * fit_sde(well, t, x).parameters["b"], rel=0.02
    )


def test_a_rate_crosses_0_though_its_level_must_pass_infinity():
    gaps = np.full(200, 0.25)
    t, x = square_root_series(gaps, np.random.default_rng(0), k=-0.03, m=-30, s=0.15, start=30)
    sde = SDE("k*(m - x)", Brownian("s*sqrt(x)"), Point(30), parameters={"k": 1e-4, "m": 400, "s": 0.04})
    fit = fit_sde(sde, t, x)
    assert fit.log_likelihood > square_root_law(x[:-1], gaps, -0.03, -30, 0.15).logpdf(x[1:]).sum()


def test_a_mistyped_value_does_not_stall_the_climb():
    t, x = relaxing_series(np.full(100, 0.1), np.random.default_rng(0))
    x[50] = 100
    sde = SDE("k*(m - x)", Brownian("s"), Point(0), parameters={"k": 1, "m": 0.1, "s": 1})
    fit = fit_sde(sde, t, x)
    assert fit.log_likelihood == pytest.approx(
        stats.norm(x[1:].mean(), x[1:].std()).logpdf(x[1:]).sum(), abs=0.1
    )
    assert "row 50" in doubts(fit)


def test_the_start_of_noisy_values():
    rng = np.random.default_rng(0)
    t, x = relaxing_series(np.full(150, 0.1), rng)
    y = rng.normal(x + 5, 0.15)

    def fitted(start):
        sde = SDE("5 - x", Brownian("s"), start, parameters={"s": 1})
        return fit_sde(sde, t, y, error="r")

    # At a point on the first value, the likelihood would be highest with no error at all.
    assert fitted(Point(y[0])).parameters == pytest.approx(fitted(Normal(5, 1)).parameters, rel=0.01)
    assert "far from the equation's start" in doubts(fitted(Normal(y[0] + 2, 0.3)))
    with pytest.raises(ValueError, match=r"first value, .*, is far"):
        fitted(Point(0))


def test_steps_of_0_are_told_to_be_rounding_or_copies():
    t, x = relaxing_series(np.full(300, 0.1), np.random.default_rng(0))
    assert fit_sde(RELAXING, t, x.round(1)).cautions == []
    assert "rounded to 0.5" in doubts(fit_sde(RELAXING, t, np.round(2 * x) / 2))
    days = np.arange(301)
    weekends = x[days - (days % 7 - 4).clip(0)]
    assert "copied" in doubts(fit_sde(RELAXING, t, weekends))
    jumping = SDE("0", Brownian("s") + Jumps(1, stats.norm()), Point(0), parameters={"s": 1})
    with pytest.raises(ValueError, match="grows without end"):
        fit_sde(jumping, t, weekends)


def test_a_value_that_was_rounded_onto_a_wall_is_no_outlier():
    x = np.abs(relaxing_series(np.full(300, 0.1), np.random.default_rng(0))[1]).round(1)
    assert not x.all()
    sde = SDE("-x", Brownian("s"), Point(1), parameters={"s": 2}, walls=[Reflecting(low=0)])
    assert fit_sde(sde, np.arange(301) / 10, x).cautions == []


def test_a_ridge_that_bends():
    """Far from 0, a power's exponent and its factor are nearly one parameter. In other units they are not."""
    t, x = square_root_series(np.full(500, 0.1), np.random.default_rng(3), m=300, s=1)
    sde = SDE("2(m - x)", Brownian("s*(x/c)^g"), Point(1), parameters={"m": 200, "s": 1, "g": 1, "c": 1})
    bent, straight = (fit_sde(sde, t, x, free=["m", "s", "g"], guess={"c": c}) for c in (1, 300))
    assert bent.parameters["g"] == pytest.approx(straight.parameters["g"], abs=0.1 * straight.errors["g"])
    assert bent.errors["g"] == pytest.approx(straight.errors["g"], rel=0.1)


def test_the_sizes_of_jumps():
    t, x = example("prices")
    sde, n = (
        SDE("0.3", Brownian("s") + Jumps("q", stats.norm(0, 0.2)), Point(0), parameters={"s": 0.5, "q": 2}),
        np.arange(9),
    )

    def exact(s, q, jump_scale):
        laws = stats.norm(0.3 / 52, np.sqrt(s * s / 52 + jump_scale**2 * n))
        return np.log(laws.pdf(np.diff(x)[:, None]) @ stats.poisson(q / 52).pmf(n)).sum()

    assert_at_the_maximum(
        fit_sde(sde, t, x, free=["s", "q", "jump_scale"]), exact, s=0.2, q=5, jump_scale=0.1
    )
    assert "tails are too heavy" in doubts(fit_sde(WALK, t, x))


def test_a_wrong_shape_is_named():
    assert "2 wells" in doubts(fit_sde(RELAXING, *example("hopping")))
    constant = SDE("k*(4 - x)", Brownian("s"), Point(1), parameters={"k": 1, "s": 1})
    assert "noise has the wrong shape" in doubts(fit_sde(constant, *example("rate")))
    smoothed = np.convolve(
        relaxing_series(np.full(500, 0.1), np.random.default_rng(4))[1], np.ones(3), "valid"
    )
    assert "memory" in doubts(fit_sde(RELAXING, np.arange(499), smoothed))


def test_parameters_that_are_loose_or_on_a_bound():
    t, x = relaxing_series(np.full(300, 0.1), np.random.default_rng(5))
    twice = fit_sde(SDE("-a*b*x", Brownian("s"), Point(0), parameters={"a": 1, "b": 1, "s": 1}), t, x)
    assert "cannot tell a and b apart" in doubts(twice)
    assert twice.errors["a"] == np.inf
    assert twice.errors["s"] == pytest.approx(fit_sde(RELAXING, t, x).errors["s"], rel=0.01)
    held = fit_sde(RELAXING, t, x, bounds={"k": (None, 0.2)})
    assert held.parameters["k"] == 0.2
    assert np.isnan(held.errors["k"])
    assert "on a bound, at k = 0.2" in str(held)


def test_an_end_that_the_fit_reaches_gets_its_wall():
    fit = fit_sde(square_root(), *square_root_series(np.full(300, 0.1), np.random.default_rng(6), s=0.8))
    assert "Reflecting(low=0.0)" in doubts(fit)
    assert solve(fit.sde, 1).converged


def test_a_forecast_has_the_doubt_about_the_parameters():
    dates, x = pd.date_range("2024-01-01", periods=50), np.cumsum(np.random.default_rng(7).normal(1, 2, 50))
    fit = fit_sde(WALK, dates, x, free="v", guess={"s": 2})
    mean, forecast = x[-1] + 49 * fit.parameters["v"], fit.forecast(pd.Timedelta(weeks=7))
    q = np.array([0.05, 0.3, 0.5, 0.95])
    # After as long again, the drift's error has added as much variance as the noise.
    np.testing.assert_allclose(forecast.at(49).cdf(stats.norm(mean, 14 * 2**0.5).ppf(q)), q, atol=0.01)
    assert fit.forecast(49, parameter_error=False).at(
        dates[-1] + pd.Timedelta(days=49)
    ).std() == pytest.approx(14, rel=0.01)
    with pytest.raises(ValueError, match="beyond the horizon"):
        forecast.at(50)
    drawn = {chart.title: chart for chart in charts(fit, forecast=forecast)}
    assert list(drawn["Forecast"].x.ticks.values())[1:] == ["2024-02-19", "2024-04-08"]
    assert drawn["Forecast"].layers[-1].data["y"][-1] == pytest.approx(mean, abs=0.1)


def test_a_forecast_has_the_doubt_about_a_rate_that_may_be_0():
    x = 320 + np.cumsum(np.random.default_rng(2).normal(0.05, 0.5, 1000))
    sde = SDE("k*(m - x)", Brownian("s"), Point(0), parameters={"k": 1, "m": 1, "s": 1})
    fit = fit_sde(sde, np.arange(1000), x)
    # The drift is a line through the steps, whose error halfway there adds to the noise.
    covariance = np.polyfit(x[:-1] - (x[-1] + 100 * 0.05), np.diff(x), 1, cov=True)[1]
    spread = np.sqrt(200 * fit.parameters["s"] ** 2 + 200**2 * covariance[1, 1])
    assert fit.forecast(200).at(200).std() == pytest.approx(spread, rel=0.1)


def test_eulers_bias():
    fit = fit_sde(RELAXING, *relaxing_series(np.ones(500), np.random.default_rng(8)))
    assert fit.euler().parameters["k"] == pytest.approx(-np.expm1(-fit.parameters["k"]), rel=2e-3)


def test_an_estimate_at_a_gap_where_moments_fail():
    t, x = (column[::2] for column in example("hopping"))
    estimate, places = estimate_sde(t, x), np.linspace(-1.2, 1.2, 13)
    assert np.abs((estimate.drift(places) - places + places**3) / estimate.drift_error(places)).max() < 3
    assert np.abs((estimate.sigma(places) - 0.7) / estimate.sigma_error(places)).max() < 3
    assert estimate.sigma_error(places).mean() < 0.03 < 0.7 - np.diff(x).std() / 0.4**0.5
    law = psdviz.stationary(estimate.sde)
    assert law.pdf(0) < min(law.pdf([-1, 1])) / 2
    assert [chart.title for chart in charts(estimate)] == ["Series", "Drift", "Noise"]


def test_an_estimate_of_a_positive_series():
    estimate, places = estimate_sde(*example("rate")), np.array([2.0, 4, 6])
    assert np.abs((estimate.sigma(places) - 0.6 * places**0.5) / estimate.sigma_error(places)).max() < 3
    assert estimate.cautions == []


def test_an_estimate_says_if_the_gaps_are_too_long_to_show_a_pace():
    assert "hardly remember" in doubts(estimate_sde(range(60), np.random.default_rng(0).normal(size=60)))


def test_progress_can_stop_a_fit():
    def stop(fraction, message):
        if fraction > 0.5:
            raise ValueError("stopped")

    with pytest.raises(ValueError, match="stopped"):
        fit_sde(square_root(), *example("rate"), progress=stop)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": np.ones(8)}, "constant"),
        ({"y": np.arange(8.0)}, "straight line"),
        ({"t": range(4), "y": [1, 2, 1, 3]}, "too few values"),
        ({"free": ["q"]}, "free names q"),
        ({"guess": {"q": 1}}, "guess names q"),
        ({"bounds": {"k": (2, 1)}}, "low bound of k"),
        ({"bounds": {"k": 2}}, "a pair"),
        ({"error": -1}, "must not be negative"),
        ({"sde": SDE("-x", Brownian(1), Point(0))}, "from 1 to"),
        (
            {"sde": SDE("0", Brownian(1), Point(0), parameters={"b": 9}, walls=[Reflecting(high="b")])},
            "places a wall",
        ),
    ],
)
def test_what_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        fit_sde(**{"sde": RELAXING, "t": range(8), "y": np.sin(range(8))} | options)
