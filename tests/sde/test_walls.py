"""Laws between walls, against images, eigenfunctions and stationary laws."""

import io

import numpy as np
import pytest
from scipy import integrate, special, stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Mixture,
    Normal,
    Periodic,
    Point,
    Reflecting,
    Stable,
    ToleranceWarning,
    load,
    solve,
    stationary,
)
from psdviz.sde import InputError, reference, simulate, studies, wasserstein
from tests.sde.laws import cdf_error

CIRCLE = [Periodic(low=-np.pi, high=np.pi)]
TIMES = np.linspace(0.05, 2, 14)


def decision(drift=1.0, length=1.0, clock=1.0):
    walls = [Absorbing(low=-length, high=length)]
    return SDE(drift * length / clock, Brownian(length / np.sqrt(clock)), Point(0), walls=walls)


def high_exit_cdf(t):
    """Of `decision()`, as a sum over the interval's eigenfunctions."""
    k = np.arange(1, 400)[:, None]
    rates = (1 + (k * np.pi / 2) ** 2) / 2
    return special.expit(2) - np.pi / 4 * np.e * (k * np.sin(k * np.pi / 2) * np.exp(-rates * t) / rates).sum(
        axis=0
    )


@pytest.fixture(scope="module")
def decided():
    return solve(decision(), 2)


@pytest.mark.parametrize(("length", "clock", "tol"), [(1, 1, 1e-5), (1e-7, 1e4, 1e-3)])
def test_each_wall_has_its_exit_time(length, clock, tol):
    solution = solve(decision(1, length, clock), 2 * clock, tol=tol)
    high, low = (solution.exit_time(side).cdf(TIMES * clock) for side in ("high", "low"))
    np.testing.assert_allclose(high, high_exit_cdf(TIMES), atol=tol)
    np.testing.assert_allclose(low, high_exit_cdf(TIMES) * np.exp(-2), atol=tol)
    np.testing.assert_allclose(solution.survival(TIMES * clock), 1 - high - low, atol=tol / 10)


def test_draws_that_have_not_left_that_way_are_infinite(decided):
    draws = decided.exit_time("high").rvs(100_000, rng=0)
    np.testing.assert_allclose((draws[:, None] <= TIMES).mean(axis=0), high_exit_cdf(TIMES), atol=0.005)
    assert np.isinf(draws).mean() == pytest.approx(1 - high_exit_cdf(2)[0], abs=0.005)
    assert np.abs(decided.at(1).rvs(100_000, rng=0)).max() < 1


def test_the_references_know_the_walls():
    exact, paths = high_exit_cdf(TIMES), simulate(decision(), 2, paths=40_000, steps=100, times=[1], rng=0)
    np.testing.assert_allclose(reference(decision(), 2).exit_time("high").cdf(TIMES), exact, atol=1e-4)
    np.testing.assert_allclose((paths.exit_time("high")[:, None] <= TIMES).mean(axis=0), exact, atol=0.01)


def test_the_current_into_a_wall_is_the_exit_density(decided):
    density = (high_exit_cdf(1.001) - high_exit_cdf(0.999))[0] / 0.002
    np.testing.assert_allclose(decided.current([1 - 1e-4, 1], 1) * decided.survival(1), density, rtol=2e-3)


def test_a_moving_threshold():
    solution = solve(SDE("0.5", Brownian(1), Point(0), walls=[Absorbing(high="2 - t")]), 2)
    inverse_gaussian = stats.invgauss(1 / 3, scale=4)
    np.testing.assert_allclose(solution.exit_time().cdf(TIMES), inverse_gaussian.cdf(TIMES), atol=1e-3)


def test_a_reflected_law_is_right_up_to_its_wall():
    solution = solve(SDE("0", Brownian(1), Point(0), walls=[Reflecting(low=0)]), 1)
    near = np.array([-1e-9, 0, 1e-9, 1e-4, 1e-2, 1])
    assert cdf_error(solution.at(1), stats.halfnorm()) < 1e-3
    np.testing.assert_allclose(solution.at(1).pdf(near), stats.halfnorm.pdf(near), rtol=0.02)
    np.testing.assert_allclose(solution.current(near, 1), near * stats.halfnorm.pdf(near) / 2, atol=3e-3)


def test_a_rate_that_reaches_zero():
    law = solve(SDE("0.2 - x", Brownian("sqrt(x)"), Point(0), walls=[Reflecting(low=0)]), 1).at(1)
    exact = stats.chi2(0.8, scale=-np.expm1(-1) / 4)
    assert cdf_error(law, exact) < 1e-3
    np.testing.assert_allclose(law.pdf([1e-12, 1e-6]), exact.pdf([1e-12, 1e-6]), rtol=0.05)


def test_wright_fisher_loses_its_heterozygosity_exponentially():
    solution = solve(SDE("0", Brownian("sqrt(x(1 - x))"), Point(0.3), walls=[Absorbing(low=0, high=1)]), 8)
    mixed = solution.at(1).expect(lambda x: x * (1 - x)) * solution.survival(1)
    assert mixed == pytest.approx(0.21 / np.e, abs=2e-4)
    assert solution.exit_time("high").cdf(8) == pytest.approx(0.3, abs=1e-3)


def test_a_law_wraps_round_its_circle():
    solution, x = (
        solve(SDE("2", Brownian(0.7), Normal(9, 0.3), walls=CIRCLE), 2),
        np.linspace(-np.pi, np.pi, 30),
    )
    exact, turns = stats.norm(13, np.sqrt(0.09 + 0.98)), 2 * np.pi * np.arange(-3, 8)[:, None]
    wrapped = (exact.cdf(x + turns) - exact.cdf(turns - np.pi)).sum(axis=0)
    np.testing.assert_allclose(solution.at(2).cdf(x), wrapped, atol=1e-3)
    draws = solution.at(2).rvs(10_000, rng=0)
    assert ((draws >= -np.pi) & (draws < np.pi)).all()


def test_a_narrow_law_may_cross_the_ends_of_its_circle_often():
    solution = solve(SDE("100", Brownian(0.1), Point(0), walls=[Periodic(low=0, high=1)]), 0.05)
    for t in (0.0199, 0.03, 0.0401):
        exact, x, turns = stats.norm(100 * t, 0.1 * np.sqrt(t)), np.linspace(0, 1, 400), np.arange(6)[:, None]
        wrapped = (exact.cdf(x + turns) - exact.cdf(turns)).sum(axis=0)
        np.testing.assert_allclose(solution.at(t).cdf(x), wrapped, atol=1e-3)


def test_a_motor_turns_at_stratonovichs_speed():
    solution = solve(SDE("0.5 - sin(x)", Brownian(1), Point(0), walls=CIRCLE), 20)
    lags = integrate.quad(lambda y: special.i0(4 * np.sin(y / 2)) * np.exp(-y), 0, 2 * np.pi)[0]
    speed = -np.expm1(-2 * np.pi) / 2 / lags
    assert solution.mean_velocity(20) == pytest.approx(speed, abs=1e-3)
    np.testing.assert_allclose(solution.current([-np.pi, 0, 3.14], 20), speed / (2 * np.pi), atol=3e-4)


def test_distance_on_a_circle_takes_the_short_way():
    one, other = (solve(SDE("0", Brownian(0.01), Normal(x, 0.02), walls=CIRCLE), 1).at(1) for x in (-3, 3))
    assert wasserstein(one, other) == pytest.approx(2 * np.pi - 6, abs=2e-3)


@pytest.mark.parametrize(
    ("drift", "sigma", "walls", "exact"),
    [
        ("-sin(x)", 1, CIRCLE, stats.vonmises(2)),
        ("-1", 1, [Reflecting(low=0)], stats.expon(scale=0.5)),
        ("0.3(1 - x) - 0.4x", "sqrt(x(1 - x))", [Reflecting(low=0, high=1)], stats.beta(0.6, 0.8)),
    ],
)
def test_stationary_laws(drift, sigma, walls, exact):
    assert cdf_error(stationary(SDE(drift, Brownian(sigma), Point(0.3), walls=walls)), exact) < 1e-3


def test_a_start_is_conditioned_on_being_inside():
    start = Mixture([1, 1], [Normal(0, 1), Normal(-50, 1)])
    solution = solve(SDE("0", Brownian(1), start, walls=[Reflecting(low=0)]), 3)
    assert cdf_error(solution.at(3), stats.halfnorm(scale=2)) < 1e-3


def test_a_horizon_long_after_the_last_exit_spoils_only_the_late_laws():
    solution, t = (
        solve(SDE("-3", Brownian(0.3), Point(1), walls=[Absorbing(low=0)]), 5),
        np.linspace(0, 5, 200),
    )
    np.testing.assert_allclose(solution.survival(t), stats.invgauss(0.03, scale=1 / 0.09).sf(t), atol=1e-3)
    assert solution.at(0.4).converged
    with pytest.warns(ToleranceWarning, match="So few paths survive"):
        assert not solution.at(5).converged


def test_a_wall_that_no_noise_crosses_takes_what_the_drift_brings():
    """The velocity stays positive, so a path has left exactly if it would be beyond the wall without one."""
    sde = SDE(["y", "0"], Brownian([0, 0.3]), Normal([0, 2], 0.2), walls=[Absorbing(high=1)])
    t = np.linspace(0, 0.55, 12)
    right = stats.norm.cdf((1 - 2 * t) / np.sqrt(0.04 * (1 + t**2) + 0.03 * t**3))
    np.testing.assert_allclose(solve(sde, 0.55, tol=1e-2).survival(t), right, atol=1e-3)


def test_a_wall_in_the_plane():
    sde = SDE(["-x", "0"], Brownian(1), Point([1, 1]), walls=[Absorbing(low=0, axis=1)])
    solution = solve(sde, 2, tol=5e-3)
    np.testing.assert_allclose(solution.exit_time("low", axis=1).cdf(TIMES), stats.levy.cdf(TIMES), atol=5e-3)
    assert cdf_error(solution.at(2).marginal(0), stats.norm(np.exp(-2), np.sqrt(-np.expm1(-4) / 2))) < 5e-3


def test_walls_survive_a_file():
    sde = SDE("-x", Brownian(0.5) + Stable(1.5), Point(0), walls=[Absorbing(low=-1, high="1 + t")])
    original, file = solve(sde, 1, tol=1e-2), io.BytesIO()
    original.save(file)
    reopened = load(io.BytesIO(file.getvalue()))
    assert repr(reopened) == repr(original)
    np.testing.assert_array_equal(
        reopened.exit_time("low").pdf(TIMES / 2), original.exit_time("low").pdf(TIMES / 2)
    )
    np.testing.assert_array_equal(reopened.at(1).rvs(9, rng=0), original.at(1).rvs(9, rng=0))


def test_a_study_keeps_the_walls():
    assert studies.drift_table_error(decision(), 1, sizes=[8]).table["cdf_distance"].max() < 1e-3


@pytest.mark.parametrize(
    ("drift", "noise", "walls", "options", "cause"),
    [
        ("0", Brownian(1), [Absorbing(low=1)], {}, "beyond the absorbing wall"),
        ("0", Brownian(1), [Absorbing(low=0)], {}, "lies on"),
        ("0", Brownian(1), [Absorbing(low=1, high=-1)], {}, "must be below"),
        ("0", Brownian(1), [Absorbing(low=-1), Reflecting(low=-2)], {}, "two low walls"),
        ("0", Brownian(1), [Reflecting(high="1 + t")], {}, "Only an absorbing wall"),
        ("-x", Brownian(1), CIRCLE, {}, "not periodic"),
        ("0", Stable(1.5), [Reflecting(low=-1)], {}, "stable noise with reflecting walls"),
        ("0", Brownian(1), [Reflecting(low=-1)], {"eta": 2}, "cannot end at a wall"),
    ],
)
def test_what_cannot_be_solved_is_refused_by_name(drift, noise, walls, options, cause):
    with pytest.raises(InputError, match=cause):
        solve(SDE(drift, noise, Point(0), walls=walls), 1, **options)
