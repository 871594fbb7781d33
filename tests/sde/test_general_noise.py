import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, Stable, solve, stationary
from psdviz.sde import simulate
from tests.sde.laws import cdf_error, stable_cdf


@pytest.mark.parametrize(("stratonovich", "median"), [(False, np.exp(-0.25)), (True, 1)])
def test_ito_against_stratonovich(stratonovich, median):
    sde = SDE("0", Brownian("x/2", stratonovich=stratonovich), Point(1))
    exact = stats.lognorm(np.sqrt(0.5), scale=median)
    assert cdf_error(solve(sde, 2).at(2), exact) < 1e-3
    assert stats.kstest(simulate(sde, 2, paths=20_000, steps=50, rng=0).at(2), exact.cdf).pvalue > 1e-3


def test_a_noise_schedule():
    law = solve(SDE("-(0.1 + 5t) x/2", Brownian("sqrt(0.1 + 5t)"), Point(3)), 1).at(1)
    assert cdf_error(law, stats.norm(3 * np.exp(-1.3), np.sqrt(-np.expm1(-2.6)))) < 1e-3


def test_two_correlated_assets_on_two_half_lines():
    sde = SDE(["0", "0"], Brownian([["0.3x", 0], ["0.24y", "0.32y"]]), Point([1, 2]))
    law = solve(sde, 1, tol=3e-3).at(1)
    assert cdf_error(law.marginal(1), stats.lognorm(0.4, scale=2 * np.exp(-0.08))) < 3e-3
    assert law.cov()[0, 1] == pytest.approx(2 * np.expm1(0.072), rel=0.02)


def test_a_stationary_variance_process():
    law = stationary(SDE(["2(1 - x)", "-y"], Brownian(["sqrt(x)", "sqrt(x)"]), Point([1, 0])), tol=3e-3)
    assert cdf_error(law.marginal(0), stats.gamma(4, scale=0.25)) < 3e-3
    assert law.marginal(1).var() == pytest.approx(0.5, rel=0.02)


def test_brownian_and_stable_noise_add():
    x = np.linspace(-8, 8, 17)
    law = solve(SDE("0", Brownian(1) + Stable(1.3, scale=0.5), Normal(0, 1)), 1).at(1)
    np.testing.assert_allclose(law.cdf(x), stable_cdf(x, 1.3, 0, 0.5, np.sqrt(2)), atol=1e-3)


def test_kubos_oscillator_loses_its_phase_and_keeps_its_energy():
    noise = Brownian([["-0.3y"], ["0.3x"]], stratonovich=True)
    law = solve(SDE(["-y", "x"], noise, Normal([1, 0], 0.3)), 2).at(2)
    assert law.mean() == pytest.approx(np.exp(-0.09) * np.array([np.cos(2), np.sin(2)]), abs=1e-3)
    assert law.expect(lambda x: np.square(x).sum(axis=1)) == pytest.approx(1.18, rel=3e-3)


def test_stratonovich_refuses_a_sigma_that_jumps_in_the_state_but_not_in_time():
    with pytest.raises(ValueError, match="slope of sigma"):
        SDE("0", Brownian("1 + step(x)", stratonovich=True), Point(0))
    law = solve(SDE("0", Brownian("x step(1 - t)/2", stratonovich=True), Point(1)), 2).at(2)
    assert cdf_error(law, stats.lognorm(0.5)) < 1e-3


def test_a_stationary_density_jumps_where_sigma_does():
    law = stationary(SDE("-x", Brownian("1 + step(x)"), Point(0.1)), tol=5e-3)
    assert law.converged
    assert law.cdf(0) == pytest.approx(2 / 3, abs=5e-3)
