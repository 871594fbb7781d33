import numpy as np
import pytest
from scipy import special, stats

from psdviz import SDE, Brownian, Normal, Point, Stable, ToleranceWarning, load, solve
from psdviz.sde import Noise, cdf_distance, reference, simulate, wasserstein
from tests.sde.laws import cdf_error, error_against_density, ornstein_uhlenbeck, stable_cdf

X = np.sinh(np.linspace(-3.5, 3.5, 41))


def spring(alpha):
    return SDE("-x", Stable(alpha), Normal(-1, 0.4))


def spring_scale(alpha, t):
    return ((1 - np.exp(-alpha * t)) / alpha) ** (1 / alpha)


@pytest.mark.parametrize("alpha", [1, 1.001, 1.3, 1.7, 1.999, 2])
def test_a_linear_drift_for_every_index(alpha):
    solution = solve(spring(alpha), 2)
    assert solution.converged
    for t in (0.1, 2):
        exact = stable_cdf(X, alpha, -np.exp(-t), spring_scale(alpha, t), 0.4 * np.exp(-t))
        assert np.abs(solution.at(t).cdf(X) - exact).max() < min(1e-3, 3 * solution.error_estimate)
        assert solution.mass(t) == pytest.approx(1, abs=2e-3)


def test_index_two_is_brownian_noise():
    assert cdf_error(solve(spring(2), 1).at(1), ornstein_uhlenbeck(1, sigma=np.sqrt(2))) < 1e-3


def test_a_cauchy_flight_in_other_units():
    solution = solve(SDE("2e5", Stable(1, scale=3e4), Point(1e6)), 50)
    for t in (solution.t_min, 50):
        assert cdf_error(solution.at(t), stats.cauchy(1e6 + 2e5 * t, 3e4 * t)) < 1e-3


def test_the_tail_follows_its_power_law_out_to_the_reach():
    law = solve(spring(1.5), 2).at(2)
    x = np.geomspace(20, law.reach[0, 1], 8)
    assert x[-1] > 200
    exact = special.gamma(1.5) * np.sin(0.75 * np.pi) / np.pi * (spring_scale(1.5, 2) / x) ** 1.5
    np.testing.assert_allclose(law.sf(x), exact, rtol=0.3)


def test_a_cubic_drift_splits_cauchy_noise_in_two_peaks():
    law = solve(SDE("-x^3", Stable(1), Normal(0, 0.5)), 10).at(10)
    assert error_against_density(law, lambda x: 1 / (1 - x**2 + x**4), -100, 100) < 1e-3
    assert law.pdf(0) < 0.8 * law.pdf(np.sqrt(0.5))
    assert law.mean() == pytest.approx(0, abs=0.01)


def test_escape_by_jumps_agrees_with_paths():
    sde = SDE("x - x^3", Stable(1.5, scale=0.2), Point(-1))
    solution, paths = solve(sde, 5), simulate(sde, 5, paths=40_000, steps=100, times=[5], rng=0)
    assert solution.converged
    assert cdf_distance(solution.at(5), paths.at(5)) < 0.01


def test_missing_moments_are_not_invented():
    cauchy, heavy = (solve(spring(alpha), 1).at(1) for alpha in (1, 1.5))
    with pytest.warns(RuntimeWarning, match="no mean"):
        assert np.isnan(cauchy.mean())
    with pytest.warns(RuntimeWarning, match="no variance"):
        assert np.isinf(heavy.cov()[0, 0])
    assert heavy.mean() == pytest.approx(-np.exp(-1), abs=0.02)
    assert wasserstein(cauchy, cauchy.rvs(100, rng=0)) == np.inf


def test_the_plain_model_on_a_box_reports_its_loss():
    with pytest.warns(ToleranceWarning, match="cannot hold power-law tails"):
        solution = solve(spring(1), 2, m=(40, 4), domain=[(-10, 10)], windows=4)
    assert 0.8 < solution.mass(2) < 0.96


class JumpDiffusion(Noise):
    def __init__(self, sigma, alpha):
        self.sigma, self.alpha = sigma, alpha

    def terms(self, dim, parameters):
        return Brownian(self.sigma).terms(dim, parameters) + Stable(self.alpha).terms(dim, parameters)


def test_a_new_noise_is_one_class(tmp_path):
    sde, exact = SDE("0", JumpDiffusion(2, 1.5), Normal(0, 1)), stable_cdf(X, 1.5, 0, 1, np.sqrt(5))
    solve(sde, 1).save(tmp_path / "both.npz")
    for result in (load(tmp_path / "both.npz"), reference(sde, 1, method="grid")):
        np.testing.assert_allclose(result.at(1).cdf(X), exact, atol=1e-3)
    paths = simulate(sde, 1, paths=40_000, steps=2, rng=0).at(1)
    np.testing.assert_allclose(stats.ecdf(paths).cdf.evaluate(X), exact, atol=0.01)


def test_jumps_meet_a_drift_that_jumps():
    sde = SDE("-sign(x)", Stable(1.7), Normal(0.3, 0.4))
    solution, paths = solve(sde, 1), simulate(sde, 1, paths=40_000, steps=100, times=[1], rng=0)
    assert solution.converged
    assert cdf_distance(solution.at(1), paths.at(1)) < 0.01
