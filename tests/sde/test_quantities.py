"""Residuals, currents, probabilities and moments of a solution."""

import numpy as np
import pytest
from scipy import integrate, linalg, stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Normal,
    Periodic,
    Point,
    Reflecting,
    Stable,
    ToleranceWarning,
    solve,
)
from tests.sde.laws import double_well, ornstein_uhlenbeck

X, STEP = np.linspace(-2, 2, 21), 1e-3


def slope(function, x, step=STEP):
    return (function(x + step) - function(x - step)) / (2 * np.linalg.norm(step))


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
@pytest.mark.parametrize(
    "options", [{"m": (8, 3)}, {"m": (10, 4), "eta": (1.5, 0.5), "domain": [(-2.8, 2.4)]}]
)
def test_the_residual_of_a_poor_fit_matches_differences(options):
    solution = solve(double_well(), 2, windows=1, **options)
    pdf = solution.at(0.7).pdf
    change = slope(lambda t: solution.at(t).pdf(X), 0.7)
    expected = change + slope(lambda x: (x - x**3) * pdf(x) - slope(pdf, x) / 2, X)
    np.testing.assert_allclose(solution.residual(X, 0.7), expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
def test_the_residual_with_jumps_matches_the_closed_form():
    solution = solve(SDE("-x", Stable(1.4), Normal(0, 0.6)), 1, m=(12, 3), domain=[(-5, 5)], windows=1)
    law = solution.at(0.5)
    change = slope(lambda t: solution.at(t).pdf(X), 0.5)
    expected = change - slope(lambda x: x * law.pdf(x), X) + law.model.fractional_laplacian(X, 0.7)
    np.testing.assert_allclose(solution.residual(X, 0.5), expected, atol=0.01 * np.abs(expected).max())


@pytest.mark.parametrize(
    "sde",
    [
        double_well(),
        SDE("-x", Stable(1.5), Normal(-1, 0.4)),
        SDE("-x", Stable(1), Normal(-1, 0.4)),
        SDE("1 - x", Brownian("0.5*sqrt(x)"), Point(2)),
    ],
    ids=["Brownian", "stable", "Cauchy", "half-line"],
)
def test_the_current_is_the_flow_of_probability(sde):
    solution = solve(sde, 1, tol=1e-4)
    flow = -slope(lambda t: solution.at(t).cdf(X), 0.43)
    np.testing.assert_allclose(solution.current(X, 0.43), flow, atol=0.02 * np.abs(flow).max())


def test_the_current_in_the_plane_circles():
    # The standard normal law is stationary, and only the rotation moves it.
    solution = solve(SDE(["-x - 2y", "2x - y"], Brownian(np.sqrt(2)), Normal([0, 0], 1)), 1, tol=1e-4)
    points = np.random.default_rng(0).standard_normal((20, 2))
    density = np.exp(-np.square(points).sum(axis=1, keepdims=True) / 2) / (2 * np.pi)
    np.testing.assert_allclose(
        solution.current(points, 0.5), 2 * points[:, ::-1] * [-1, 1] * density, atol=2e-3
    )
    assert np.abs(solution.residual(points, 0.5)).max() < 5e-3


def test_probabilities_and_moments_over_time():
    solution, times = solve(double_well("-x"), 2, tol=1e-4), np.linspace(0, 2, 5)
    exact, moments = ornstein_uhlenbeck(times), solution.moments(times)
    np.testing.assert_allclose(solution.probability(0, np.inf, times), exact.sf(0), atol=1e-4)
    np.testing.assert_allclose(moments["mean_x"], exact.mean(), atol=1e-3)
    np.testing.assert_allclose(moments["std_x"], exact.std(), atol=1e-3)


@pytest.mark.parametrize(
    ("sigma", "walls"),
    [(0.15, []), (0.2, []), (0.25, []), (0.2, [Reflecting(low=-2, high=2)]), (0.2, [Absorbing(high=1.0)])],
)
def test_a_faint_current_over_a_barrier_is_that_of_kramers(sigma, walls):
    """One well is still full, so it is the inverse of that well's weight times the barrier's resistance."""
    x = np.linspace(-2, 2, 4001)
    gibbs = np.exp((x**2 - x**4 / 2) / sigma**2)
    weight, resistance = (integrate.trapezoid(y, dx=1e-3) for y in (gibbs[x <= 0], 1 / gibbs[abs(x) <= 1]))
    solution = solve(SDE("x - x^3", Brownian(sigma), Normal(-1, 0.1), walls=walls), 40)
    assert solution.current(0, 40) == pytest.approx(sigma**2 / 2 / weight / resistance, rel=0.02)


@pytest.mark.parametrize(("force", "sigma"), [(0.3, 0.6), (-0.3, 0.4), (0.02, 0.5)])
def test_a_slow_motors_current_is_that_of_stratonovich(force, sigma):
    x = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    ahead, diffusion = np.linspace(0, 2 * np.pi, 2001)[:, None], sigma**2 / 2
    rises = (np.cos(x) - np.cos(x + ahead) - force * ahead) / diffusion
    resistance = 2 * np.pi * integrate.trapezoid(np.exp(rises).mean(axis=1), ahead[:, 0]) / diffusion
    flux = -np.expm1(-2 * np.pi * force / diffusion) / resistance
    ring = SDE(f"{force} - sin(x)", Brownian(sigma), Normal(0, 0.3), walls=[Periodic(low=-np.pi, high=np.pi)])
    np.testing.assert_allclose(solve(ring, 60).current([-3, -1, 0, 2, 7], 60), flux, rtol=0.03)


def test_a_current_that_is_lost_in_its_error_warns_until_tol_is_lower():
    """A fast pull onto a slow line: drift and spreading across it all but cancel."""
    pull, t = np.array([[-10, 5], [5, -3]]), 3.6
    sde = SDE(["-10x + 5y", "5x - 3y"], Brownian(1), Normal([1, 2], 0.3))
    decay, steady = linalg.expm(pull * t), -np.linalg.inv(pull) / 2
    law = stats.multivariate_normal(decay @ [1, 2], steady + decay @ (0.09 * np.eye(2) - steady) @ decay)
    x = law.rvs(300, random_state=0)
    exact = (x @ pull + (x - law.mean) @ np.linalg.inv(law.cov) / 2) * law.pdf(x)[:, None]
    with pytest.warns(ToleranceWarning, match="current may be off"):
        rough = solve(sde, 6, tol=1e-2).current(x, t)
    assert np.abs(rough - exact).max() > 0.05 * np.abs(exact).max()
    assert np.abs(solve(sde, 6, tol=1e-5).current(x, t) - exact).max() < 0.05 * np.abs(exact).max()
