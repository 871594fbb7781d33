"""Poisson jumps and resetting, against closed forms and simulated paths."""

import io

import numpy as np
import pytest
from scipy import integrate, stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Jumps,
    Normal,
    Periodic,
    Point,
    Reflecting,
    Resetting,
    Stable,
    first_passage,
    load,
    solve,
    stationary,
)
from psdviz.sde import InputError, cdf_distance, reference, simulate, studies
from psdviz.sde.equation.terms import NoiseTerm
from tests.sde.laws import cdf_error

pytestmark = pytest.mark.filterwarnings("error::psdviz.ToleranceWarning")

X = np.linspace(-3, 2, 101)
CLAIMS = stats.weibull_max(1, scale=0.5)  # minus an exponential


def merton_cdf(x, expected, unit=1.0):
    n = np.arange(80)
    return stats.norm(0.05 - 0.2 * n, np.sqrt(0.04 + 0.0225 * n)).cdf(x[:, None] / unit) @ stats.poisson(
        expected
    ).pmf(n)


@pytest.mark.parametrize(("rate", "expected", "unit"), [(2, 2, 1), (0.03, 0.03, 1e-6), ("6t", 3, 1)])
def test_mertons_model(rate, expected, unit):
    noise = Brownian(0.2 * unit) + Jumps(rate, stats.norm(-0.2 * unit, 0.15 * unit))
    law = solve(SDE(0.05 * unit, noise, Point(0)), 1).at(1)
    error = np.abs(law.cdf(X * unit) - merton_cdf(X * unit, expected, unit)).max()
    assert error < min(1e-3, 3 * law.error_estimate)


def test_the_residual_and_the_current_have_the_jumps():
    solution = solve(SDE("0.05", Brownian(0.2) + Jumps(2, stats.norm(-0.2, 0.15)), Point(0)), 1)
    change = (solution.at(0.51).cdf(X) - solution.at(0.49).cdf(X)) / 0.02
    np.testing.assert_allclose(solution.current(X, 0.5), -change, atol=2e-3)
    assert np.abs(solution.residual(X, 0.5)).max() < 0.03 * np.abs(np.gradient(change, X)).max()


@pytest.mark.parametrize("rate", [0.4, 3])
def test_bursts_without_diffusion_have_a_gamma_law(rate):
    law = stationary(SDE("-x", Jumps(rate, stats.expon(scale=2)), Point(3)))
    assert cdf_error(law, stats.gamma(rate, scale=2)) < 1e-3
    assert law.support[0, 0] == 0


def test_the_classical_chance_of_ruin():
    """Cramér and Lundberg's, with no diffusion and no upper wall."""
    found = first_passage(SDE("1.5", Jumps(2, CLAIMS), Point(1), walls=[Absorbing(low=0)]))
    assert (found.probability(), found.mean) == (pytest.approx(np.exp(-2 / 3) / 1.5, abs=1e-3), np.inf)


def test_exits_by_jumps_agree_with_paths():
    noise = Brownian(0.3) + Jumps("1 + x^2", stats.laplace(0, 0.8))
    sde, t = SDE("-x", noise, Point(0), walls=[Absorbing(low=-1.5, high=1)]), np.linspace(0, 2, 9)
    solution, paths = solve(sde, 2), simulate(sde, 2, paths=40_000, steps=100, times=[2], rng=0)
    for side in ("low", "high"):
        simulated = (paths.exit_time(side)[:, None] <= t).mean(axis=0)
        np.testing.assert_allclose(solution.exit_time(side).cdf(t), simulated, atol=0.008)
    assert cdf_distance(solution.at(2), paths.at(2)) < 0.015


def test_resetting_makes_a_search_finite_and_has_a_best_rate():
    search = SDE("0", Brownian(1) + Resetting(1, 0), Point(0), walls=[Absorbing(high=1)])
    rates = np.array([0.3, 1.27, 5])
    found = studies.parameter_sweep(search, "rate", rates, "exit_time").table["value"]
    np.testing.assert_allclose(found, np.expm1(np.sqrt(2 * rates)) / rates, rtol=1e-3)


def test_resetting_in_time_is_a_renewal():
    law = solve(SDE("0", Brownian(1) + Resetting(2, 1), Point(-1)), 1).at(1)
    since = integrate.quad_vec(lambda s: 2 * np.exp(-2 * s) * stats.norm.cdf(X, 1, np.sqrt(s)), 0, 1)[0]
    np.testing.assert_allclose(law.cdf(X), since + np.exp(-2) * stats.norm.cdf(X, -1), atol=1e-3)


def test_resetting_a_geometric_motion_gives_a_power_tail():
    law = stationary(SDE("0.5x", Brownian("x") + Resetting(1.125, 1), Point(1)))
    assert cdf_error(law, stats.loglaplace(1.5)) < 1e-3
    assert law.tail_index == pytest.approx(1.5, abs=0.02)


def test_resetting_in_the_plane():
    sde = SDE(["0", "0"], Brownian(1) + Resetting(0.5, [0, 0]), Normal([0, 0], 0.7))
    law = solve(sde, 1, tol=1e-2).at(1)
    since = integrate.quad_vec(lambda s: np.exp(-s / 2) / 2 * stats.norm.cdf(X, 0, np.sqrt(s)), 0, 1)[0]
    exact = since + np.exp(-0.5) * stats.norm.cdf(X, 0, np.sqrt(1.49))
    np.testing.assert_allclose(law.marginal(1).cdf(X), exact, atol=1e-2)


def test_jumps_on_one_axis_at_rest():
    noise = Brownian(1) + Jumps(1, stats.norm(1, 0.5), axis=1)
    law = stationary(SDE(["y - x", "-y"], noise, Point([0, 0])), tol=3e-3)
    assert (*law.mean(), law.moment(2)[0][1]) == pytest.approx((1, 1, 1.125), rel=0.01)


def test_an_atom_is_named_or_waited_out():
    bursts = SDE("-x", Jumps(3, stats.expon()), Point(1))
    with pytest.raises(InputError, match=r"has an atom.* 9% of the paths"):
        solve(bursts, 1)
    later = solve(bursts, 12)
    assert cdf_error(later.at(12), stats.gamma(3)) < 1e-3
    with pytest.raises(ValueError, match="has an atom"):
        later.at(1)
    with pytest.raises(InputError, match="has an atom at 0"):
        stationary(SDE("-x", Resetting(1, 0), Point(1)))


def test_a_file_holds_the_size_by_name():
    noise = Brownian(1) + Jumps("2 + sin(x)", stats.gamma(2.0, scale=0.2)) + Resetting(0.5, 0.3)
    original, file = solve(SDE("-x", noise, Normal(0, 0.5)), 1, tol=1e-2), io.BytesIO()
    original.save(file)
    reopened = load(io.BytesIO(file.getvalue()))
    assert repr(reopened.sde) == repr(original.sde)
    np.testing.assert_array_equal(reopened.residual(X, 1), original.residual(X, 1))


class Shaken(Brownian):
    """Its term says how to move a path, and nothing else."""

    class Term(NoiseTerm):
        name = "shaking"

        def increment(self, step):
            return step.rng.choice([-1, 1], step.x.shape) * step.dt**0.5, 0.0

        def describe(self, axis):
            return " + shaking"

    def terms(self, dim, parameters):
        return [self.Term()]


def with_noise(noise, dim=1, **options):
    return SDE(["-x"] * dim, noise, Normal([0.5] * dim, 0.1), **options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Jumps(-1, stats.norm()), "must not be negative"),
        (lambda: Jumps(1, 0.5), "frozen continuous distribution"),
        (lambda: Jumps(1, stats.poisson(2)), "frozen continuous distribution"),
        (lambda: Jumps(1, stats.norm(0, -1)), "must be single numbers, and valid"),
        (lambda: with_noise(Jumps(1, stats.norm(), axis=1)), "on axis 1"),
        (lambda: with_noise(Resetting(1, [0, 0])), "one coordinate for each"),
        (lambda: solve(with_noise(Brownian(1) + Jumps("x", stats.norm())), 1), "negative or undefined"),
        (lambda: simulate(with_noise(Brownian(1) + Jumps("x", stats.norm())), 1), "negative or undefined"),
        (lambda: solve(with_noise(Jumps(1, stats.norm()), walls=[Reflecting(low=0)]), 1), "reflecting"),
        (
            lambda: solve(SDE("0", Jumps(1, stats.norm()), Point(0.5), walls=[Periodic(low=0, high=1)]), 1),
            "periodic",
        ),
        (lambda: solve(with_noise(Jumps(1, stats.norm()), walls=[Absorbing(low="t - 1")]), 1), "moving wall"),
        (
            lambda: solve(with_noise(Resetting(1, 1)), 1, solver="cvxpy"),
            "residual fit does not support resetting",
        ),
        (lambda: solve(with_noise(Jumps(1, stats.norm()), 4), 1), "does not support jumps"),
        (lambda: reference(with_noise(Stable(1.5) + Jumps(1, stats.norm())), 1), "does not support jumps"),
        (lambda: solve(with_noise(Shaken(1)), 1), "does not support shaking"),
        (lambda: stationary(with_noise(Shaken(1) + Brownian(1))), "does not support shaking"),
    ],
)
def test_what_makes_no_sense_or_is_not_taken_is_refused_by_name(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
