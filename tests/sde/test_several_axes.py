from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, linalg, stats

from psdviz import SDE, Brownian, Normal, Point, Stable, solve
from psdviz.sde import cdf_distance, reference, simulate
from tests.sde.laws import cdf_error, error_against_density, stable_cdf


def linear_law(jacobian, sigma, mean, cov, t):
    jacobian, sigma = np.array(jacobian), np.array(sigma)

    def spread(s):
        return linalg.expm(jacobian * s) @ sigma @ sigma.T @ linalg.expm(jacobian * s).T

    flow = linalg.expm(jacobian * t)
    return SimpleNamespace(mean=flow @ mean, cov=flow @ cov @ flow.T + integrate.quad_vec(spread, 0, t)[0])


@pytest.mark.parametrize(
    ("jacobian", "sigma", "mean", "std", "tol"),
    [
        ([[-0.5, -1], [1, -0.5]], [[0.6, 0], [0.3, 0.5]], [1.5, 0], 0.4, 1e-3),
        ([[-0.5, -1], [1, -0.5]], [[0.6, 0], [0.3, 0.5]], [1.5, 0], 0.4, 1e-5),
        ([[0, 1], [-1, -0.5]], [[0, 0], [0, 1]], [1, 0], 0, 1e-3),
        ([[0, 1e-6], [-1e6, -0.5]], [[0, 0], [0, 1e3]], [1e-3, 0], [2e-4, 300], 1e-3),
        ([[-1, 0.5, 0], [0, -1, 0.5], [0, 0, -1]], np.eye(3), [1, 0, -1], 0.6, 1e-2),
    ],
    ids=["matrix noise", "fine", "degenerate from a point", "unequal units", "three axes"],
)
def test_linear_equations(jacobian, sigma, mean, std, tol):
    drift = [" + ".join(f"({a})*{name}" for a, name in zip(row, "xyz", strict=False)) for row in jacobian]
    start = Normal(mean, std) if np.any(std) else Point(mean)
    solution = solve(SDE(drift, Brownian(sigma), start), 1.5, tol=tol)
    assert solution.converged
    for t in (0.1, 1.5):
        law, exact = solution.at(t), linear_law(jacobian, sigma, mean, np.eye(len(mean)) * np.square(std), t)
        widths = np.sqrt(exact.cov.diagonal())
        for axis, width in enumerate(widths):
            error = cdf_error(law.marginal(axis), stats.norm(exact.mean[axis], width))
            assert error < min(tol, 3 * solution.error_estimate)
        draws = law.rvs(50_000, rng=0)
        standard = stats.multivariate_normal(cov=exact.cov / np.outer(widths, widths))
        ratio = standard.pdf((draws - exact.mean) / widths) / widths.prod() / law.pdf(draws)
        assert np.abs(ratio - 1).mean() < 20 * tol
        np.testing.assert_allclose(np.corrcoef(draws.T), standard.cov, atol=0.02)


def test_a_drift_that_depends_on_time():
    law = solve(SDE(["cos(t)", "x"], Brownian([0.3, 0]), Normal([0, 0], 0.3)), 2).at(2)
    np.testing.assert_allclose(law.mean(), [np.sin(2), 1 - np.cos(2)], atol=3e-3)


def test_duffing_ends_at_the_maxwell_boltzmann_law():
    sde = SDE(["y", "x - x^3 - y"], Brownian([0, 1.2]), Normal([0, 0], 0.5))
    law = solve(sde, 20).at(20)
    assert error_against_density(law.marginal(0), lambda x: np.exp((x**2 - x**4 / 2) / 1.44), -5, 5) < 1e-3
    assert cdf_error(law.marginal(1), stats.norm(0, 1.2 / np.sqrt(2))) < 1e-3


def test_van_der_pol_agrees_with_the_grid_and_with_paths():
    sde = SDE(["y", "0.5*(1 - x^2)*y - x"], Brownian([0.5, 0.7]), Normal([1, 0], 0.4))
    law = solve(sde, 1.5).at(1.5)
    assert cdf_distance(law, reference(sde, 1.5).at(1.5)) < 1e-3
    assert cdf_distance(law, simulate(sde, 1.5, paths=40_000, steps=60, times=[1.5], rng=0).at(1.5)) < 0.01


def test_stable_noise_is_isotropic():
    law = solve(SDE(["-x - y", "x - y"], Stable(1.6), Normal([0, 0], 0.5)), 1, tol=3e-3).at(1)
    x = np.linspace(-8, 8, 33)
    exact = stable_cdf(x, 1.6, 0, ((1 - np.exp(-1.6)) / 1.6) ** (1 / 1.6), 0.5 / np.e)
    assert np.abs(law.marginal(1).cdf(x) - exact).max() < 3e-3
    assert law.pdf([3, 4]) == pytest.approx(law.pdf([5, 0]), rel=0.1)


def test_a_coarse_result_comes_first_and_says_so():
    updates = []
    final = solve(SDE(["y", "-x - y"], Brownian(1), Normal([1, 0], 0.4)), 1, on_update=updates.append)
    (coarse,) = updates
    assert not coarse.converged
    assert "coarse" in coarse.message
    assert cdf_distance(coarse.at(1), final.at(1)) < 0.02


def test_an_axis_that_noise_never_reaches_is_refused():
    with pytest.raises(ValueError, match="No noise reaches y"):
        solve(SDE(["-x", "-y"], Brownian([1, 0]), Point([0, 0])), 1)


@pytest.mark.parametrize("drift", [["x^2", "-y"], ["y", "x^3"]], ids=["along an axis", "along a curve"])
def test_an_explosion_is_named(drift):
    with pytest.raises(ValueError, match="explodes"):
        solve(SDE(drift, Brownian(0.5), Normal([1, 0], 0.3)), 3)
