"""Sweeps of a parameter, and the distance to the user's samples, against closed forms."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy import integrate, special, stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Normal,
    Periodic,
    Point,
    Stable,
    ToleranceWarning,
    stationary,
)
from psdviz.sde.studies import distance_to_samples, parameter_sweep

SPRING = SDE("-k*x", Brownian(1), Normal(1, 0.5), parameters={"k": 1})
WELL = SDE("x - x^3", Brownian(1), Point(-1), walls=[Absorbing(high=1)])
CIRCLE = [Periodic(low=-np.pi, high=np.pi)]


def assert_within_its_errors(study, exact):
    table = study.table
    assert not table["doubtful"].any()
    assert (np.abs(table["value"] - exact) <= 3 * table["error"] + 1e-9).all()
    np.testing.assert_allclose(table["value"], exact, rtol=5e-3, atol=1e-3)


def test_noise_splits_the_peak_of_the_genetic_model_at_sigma_two():
    """Horsthemke and Lefever: the peaks are at ½ (1 ± √(1 − 4/σ²)), though the drift has one fixed point."""
    sde = SDE("1/2 - x", Brownian("s*x*(1 - x)", stratonovich=True), Point(0.5), parameters={"s": 1})
    with pytest.warns(ToleranceWarning, match="1 of 5 points is in doubt. At s = 2:"):
        table = parameter_sweep(sde, "s", [1, 1.7, 2, 2.3, 3], "density").table
    assert table["doubtful"].tolist() == [False, False, True, False, False]
    for row in table[~table["doubtful"]].itertuples():
        root = np.sqrt(max(1 - 4 / row.parameter**2, 0))
        assert row.peaks == pytest.approx(sorted({(1 - root) / 2, (1 + root) / 2}), abs=3e-3)


def test_noise_pushes_the_logistic_peak_to_zero_and_then_leaves_no_law():
    """The law is a gamma with its mode at 1 − σ², and exists while σ² < 2."""
    sde = SDE("x - x^2", Brownian("s*x"), Point(1), parameters={"s": 1})
    with pytest.warns(ToleranceWarning, match="without a value. At s = 1.6: .*no stationary law"):
        low, edge, gone = parameter_sweep(sde, "s", [0.6, 1.2, 1.6], "density").rows
    assert (*low["peaks"], *edge["peaks"]) == pytest.approx((0.64, 0), abs=3e-3)
    assert low["law"].cdf(1) == pytest.approx(stats.gamma(2 / 0.36 - 1, scale=0.18).cdf(1), abs=1e-3)
    assert gone["doubtful"]
    assert np.isnan(gone["value"])


def test_a_peak_on_the_seam_of_a_circle_counts_once():
    sde = SDE("k*sin(x)", Brownian(1), Point(0), parameters={"k": 1}, walls=CIRCLE)
    table = parameter_sweep(sde, "k", [1, -1], "density").table
    seam, middle = table["peaks"]
    assert not table["doubtful"].any()
    assert np.abs([*seam, *middle]) == pytest.approx([np.pi, 0], abs=0.01)


def test_the_mean_exit_time_has_the_arrhenius_slope_and_kramers_prefactor():
    """The barrier is 1/4, so T → π √2 exp(1 / (2σ²))."""
    sigmas = np.array([0.15, 0.17, 0.2])
    table = parameter_sweep(WELL, "σ", sigmas, "exit_time").table
    slope, intercept = np.polyfit(sigmas**-2, np.log(table["value"]), 1)
    assert slope == pytest.approx(0.5, rel=0.005)
    assert np.exp(intercept) == pytest.approx(np.pi * np.sqrt(2), rel=0.08)
    np.testing.assert_allclose(table["kramers"], np.pi * np.sqrt(2) * np.exp(0.5 / sigmas**2), rtol=1e-3)


def test_a_parameter_in_a_wall_moves_that_wall():
    sde = SDE("1/2", Brownian(1), Point(0), parameters={"a": 1}, walls=[Absorbing(low="-a", high="a")])
    a = np.array([0.5, 2])
    assert_within_its_errors(parameter_sweep(sde, "a", a, "exit_time"), 2 * a * np.tanh(a / 2))
    assert_within_its_errors(parameter_sweep(sde, "a", a, "exit_probability", side="high"), special.expit(a))


def test_moments_and_probabilities_at_a_time_and_at_rest():
    k = np.array([0.5, 2])
    mean, rest = np.exp(-k), 1 / (2 * k)
    variance = rest + (0.25 - rest) * mean**2
    assert_within_its_errors(parameter_sweep(SPRING, "k", k, "mean", t=1), mean)
    assert_within_its_errors(parameter_sweep(SPRING, "k", k, "std", t=1), np.sqrt(variance))
    assert_within_its_errors(parameter_sweep(SPRING, "k", k, "variance"), rest)
    assert_within_its_errors(parameter_sweep(SPRING, "k", k, lambda x: x**4), 3 * rest**2)
    above = parameter_sweep(SPRING, "k", k, "probability", interval=(0.5, None))
    assert_within_its_errors(above, stats.norm.sf(0.5 / np.sqrt(rest)))


def test_the_velocity_on_a_washboard_is_stratonovichs():
    def exact(force, d=0.5):
        def weight(y):
            return np.exp(-force * y / d) * special.i0(2 * np.sin(y / 2) / d)

        return (
            d
            * 2
            * np.pi
            * -np.expm1(-2 * np.pi * force / d)
            / (2 * np.pi * integrate.quad(weight, 0, 2 * np.pi)[0])
        )

    sde = SDE("F - sin(x)", Brownian(1), Point(0), parameters={"F": 1}, walls=CIRCLE)
    assert_within_its_errors(parameter_sweep(sde, "F", [0.4, 1.5], "velocity"), [exact(0.4), exact(1.5)])


def test_alpha_is_swept_and_a_moment_that_does_not_exist_is_marked():
    sde = SDE("-x", Stable(1.5), Point(0))
    inside = parameter_sweep(sde, "alpha", [1, 2], "probability", interval=(-1, 1))
    assert_within_its_errors(inside, [0.5, 2 * stats.norm.cdf(1) - 1])
    with pytest.warns(ToleranceWarning, match="no finite variance"):
        table = parameter_sweep(sde, "α", [1.5, 2], "variance").table
    assert table["value"].tolist() == pytest.approx([np.inf, 1], rel=1e-3)
    assert table["doubtful"].tolist() == [True, False]


def test_sigma_leaves_an_axis_without_noise_alone_and_yields_to_a_parameter():
    """An oscillator at equilibrium has Var x = σ² / (2 c)."""
    sde = SDE(["y", "-x - sigma*y"], Brownian([0, 1]), Normal([0, 0], 1), parameters={"sigma": 1})
    assert_within_its_errors(parameter_sweep(sde, "noise.sigma", [2], "variance"), [2])
    assert_within_its_errors(parameter_sweep(sde, "sigma", [2], "variance", axis=1), [0.25])


def test_every_executor_gives_the_same_table():
    def swept(executor):
        return parameter_sweep(SPRING, "sigma", [0.5, 1, 2], "std", executor=executor).rows

    spawned = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with ThreadPoolExecutor(2) as threads, spawned:
        assert swept(None) == swept(threads) == swept(spawned)


def test_an_error_from_progress_stops_the_sweep_which_can_resume():
    seen = []

    def stop(fraction, message):
        if fraction > 0.5:
            raise ValueError("enough")

    arguments = SPRING, "k", [1, 2, 4], "variance"
    with pytest.raises(ValueError, match="enough"):
        parameter_sweep(*arguments, progress=stop, on_update=seen.append)
    assert [study.done for study in seen] == [1]
    assert_within_its_errors(parameter_sweep(*arguments, resume=seen[0]), [0.5, 0.25, 0.125])


@pytest.mark.parametrize(
    ("sde", "changes", "cause"),
    [
        (SPRING, {"parameter": "alpha"}, "one of 'k', 'sigma'"),
        (SPRING, {"values": []}, "values"),
        (SPRING, {"values": np.arange(501)}, "limit of 500"),
        (SPRING, {"quantity": "median"}, "quantity must be one of"),
        (SPRING, {"quantity": "exit_time"}, "absorbing"),
        (SPRING, {"quantity": "velocity"}, "needs a circle"),
        (SPRING, {"quantity": "probability"}, "at least one end"),
        (SPRING, {"quantity": "probability", "interval": (1, 0)}, "low < high"),
        (SPRING, {"quantity": lambda x: x[:3]}, "one number for each point"),
        (WELL, {}, "no stationary law.*Give a time t"),
        (WELL, {"quantity": "exit_time", "t": 1}, "Leave out t"),
    ],
)
def test_what_no_value_could_mend_is_refused(sde, changes, cause):
    with pytest.raises(ValueError, match=cause):
        parameter_sweep(sde, **{"parameter": "sigma", "values": [1], "quantity": "mean"} | changes)


@pytest.fixture(scope="module")
def normal():
    return stationary(SDE("-x/2", Brownian(1), Point(0)))


def test_distances_to_samples_match_scipy_and_the_floors_match_simulation(normal):
    rng, fine = np.random.default_rng(0), stats.norm.ppf(np.linspace(0, 1, 20_002)[1:-1])
    x, *others = rng.normal(size=(301, 400))
    (row,) = distance_to_samples(normal, x).rows
    assert row["cdf_distance"] == pytest.approx(stats.kstest(x, "norm").statistic, abs=1e-3)
    assert row["wasserstein"] == pytest.approx(stats.wasserstein_distance(x, fine), abs=1e-3)
    assert row["floor"] == pytest.approx(
        np.median([stats.wasserstein_distance(o, fine) for o in others]), rel=0.08
    )
    assert row["cdf_floor"] == pytest.approx(
        np.median(stats.kstest(others, stats.norm.cdf, axis=1).statistic), rel=0.08
    )
    assert row["consistent"]
    assert not distance_to_samples(normal, x + 0.3).rows[0]["consistent"]


def test_samples_are_wrapped_round_a_circle():
    law = stationary(SDE("-sin(x)", Brownian(1), Point(0), walls=CIRCLE))
    angles = stats.vonmises(2).rvs(2000, random_state=0)
    assert distance_to_samples(law, angles % (2 * np.pi)).rows[0]["consistent"]
    assert not distance_to_samples(law, angles + 0.3).rows[0]["consistent"]


@pytest.mark.parametrize(
    ("samples", "cause"), [([], "empty"), ([1, np.nan], "NaN"), (np.ones((5, 2)), "shape")]
)
def test_bad_samples_are_refused(normal, samples, cause):
    with pytest.raises(ValueError, match=f"samples .*{cause}"):
        distance_to_samples(normal, samples)


@pytest.mark.parametrize("way", [1, -1])
def test_a_slow_motor_has_its_tiny_velocity(way):
    sde = SDE(f"{way / 2} - sin(x)", Brownian(1), Point(0), walls=[Periodic(low=0, high="2pi")])
    row = parameter_sweep(sde, "sigma", [0.3, 0.4], "velocity").table.iloc[0]
    # Stratonovich's formula, with a Bessel function of imaginary order.
    assert (row.value, row.doubtful) == (pytest.approx(way * 2.083e-7, rel=2e-3), False)
