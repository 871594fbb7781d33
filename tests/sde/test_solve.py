"""Automatic solves with Brownian noise in one dimension, against exact laws."""

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Mixture, Normal, Point, solve
from psdviz.sde import cdf_distance, reference
from tests.sde.laws import LEVELS, cdf_error, double_well, error_against_density, ornstein_uhlenbeck

pytestmark = pytest.mark.filterwarnings("error")


def assert_right_and_honest(solution, error):
    assert solution.converged
    assert error <= solution.tol
    assert error <= 3 * solution.error_estimate


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-5, 1e-7])
def test_the_error_meets_the_tolerance(tol):
    solution = solve(double_well("-x"), 2, tol=tol)
    errors = [cdf_error(solution.at(t), ornstein_uhlenbeck(t)) for t in np.linspace(0, 2, 23)]
    assert_right_and_honest(solution, max(errors))


@pytest.mark.parametrize(
    ("drift", "sigma", "start", "t_end", "exact"),
    [
        ("0", 1, Normal(0, 0.01), 1e4, lambda t: stats.norm(0, np.sqrt(1e-4 + t))),
        ("500", 0.1, Normal(0, 0.1), 10, lambda t: stats.norm(500 * t, 0.1 * np.sqrt(1 + t))),
        ("x", 1, Normal(-1, 0.4), 12, lambda t: ornstein_uhlenbeck(t, rate=-1)),
        ("-x", 1, Normal(-1, 0.4), 1e9, ornstein_uhlenbeck),
        ("-x", 1e-3, Normal(5, 2), 15, lambda t: ornstein_uhlenbeck(t, 1, 1e-3, 5, 2)),
        ("-x", 1, Point(3), 2, lambda t: ornstein_uhlenbeck(t, mean=3, std=0)),
        ("-1e6*x", 1e-6, Normal(5e-9, 1e-9), 3e-6, lambda t: ornstein_uhlenbeck(t, 1e6, 1e-6, 5e-9, 1e-9)),
        ("4cos(5t)", 1, Point(0), 3, lambda t: stats.norm(0.8 * np.sin(5 * t), np.sqrt(t))),
        ("3step(t - 1)", 1, Point(0), 2, lambda t: stats.norm(3 * max(t - 1, 0), np.sqrt(t))),
        (lambda x, t: -x, 1, Normal(-1, 0.4), 2, ornstein_uhlenbeck),
    ],
    ids=[
        "spread",
        "travel",
        "unstable",
        "long",
        "collapse",
        "point",
        "units",
        "driven",
        "switch",
        "callable",
    ],
)
def test_kinds_of_law(drift, sigma, start, t_end, exact):
    solution = solve(SDE(drift, Brownian(sigma), start), t_end)
    assert solution.t_min <= t_end / 100
    times = np.geomspace(max(solution.t_min, 1e-10 * t_end), t_end, 25)
    assert_right_and_honest(solution, max(cdf_error(solution.at(t), exact(t)) for t in times))
    assert solution.mass(t_end) == pytest.approx(1, abs=1e-3)


def test_a_mixture_start_stays_a_mixture():
    solution = solve(SDE("-x", Brownian(0.3), Mixture([1, 3], [Point(-4), Normal(3, 0.5)])), 2)
    x, errors = np.linspace(-5, 5, 2001), []
    for t in (0.02, 0.5, 2):
        left, right = ornstein_uhlenbeck(t, 1, 0.3, -4, 0), ornstein_uhlenbeck(t, 1, 0.3, 3, 0.5)
        errors.append(np.abs(solution.at(t).cdf(x) - (left.cdf(x) + 3 * right.cdf(x)) / 4).max())
    assert_right_and_honest(solution, max(errors))


def test_a_nonlinear_drift_with_an_exact_law():
    # Beneš's equation: from 0, the drift tanh x gives equal Gaussians at ±t.
    solution = solve(SDE("tanh(x)", Brownian(1), Point(0)), 5)
    error = error_against_density(solution.at(5), lambda x: np.cosh(x) * np.exp(-x * x / 10), -25, 25)
    assert_right_and_honest(solution, error)


@pytest.mark.parametrize(
    ("drift", "sigma", "t_end", "potential"),
    [("x - x^3", 0.4, 3000, lambda x: x**4 / 4 - x**2 / 2), ("-sign(x)", 1, 80, np.abs)],
)
def test_the_law_ends_at_the_gibbs_law(drift, sigma, t_end, potential):
    solution = solve(SDE(drift, Brownian(sigma), Normal(-1, 0.2)), t_end)
    error = error_against_density(solution.at(t_end), lambda x: np.exp(-2 * potential(x) / sigma**2), -9, 9)
    assert_right_and_honest(solution, error)


def test_a_short_pulse_is_not_stepped_over():
    solution = solve(SDE("100*exp(-((t - 7)/0.01)^2)", Brownian(0.1), Normal(0, 1)), 10)
    assert solution.at(10).mean() == pytest.approx(np.sqrt(np.pi), abs=0.01)


@pytest.mark.parametrize("drift", ["x - x^3 + sin(3t)", "0.5 - sin(2x)"])
def test_agreement_with_the_grid_reference(drift):
    solution, truth = solve(double_well(drift), 4), reference(double_well(drift), 4)
    assert_right_and_honest(solution, max(cdf_distance(solution.at(t), truth.at(t)) for t in (0.3, 2, 4)))


def test_a_law_answers_as_scipy_does():
    law, exact = solve(double_well("-x"), 1, tol=1e-5).at(1), ornstein_uhlenbeck(1)
    x = exact.ppf(LEVELS)
    np.testing.assert_allclose(law.pdf(x), exact.pdf(x), atol=1e-4)
    np.testing.assert_allclose(law.sf(x), 1 - LEVELS, atol=1e-5)
    np.testing.assert_allclose(law.cdf(law.ppf(LEVELS)), LEVELS, atol=1e-7)
    np.testing.assert_allclose(law.from_model(law.to_model(x)), x)
    assert (law.mean(), law.cov()[0, 0]) == pytest.approx((exact.mean(), exact.var()), abs=1e-4)
    assert law.ppf([0, 1]).tolist() == [-np.inf, np.inf]
    assert np.ndim(law.pdf(0.3)) == 0
    assert law.marginal(0) is law
    assert stats.kstest(law.rvs(200_000, rng=0), exact.cdf).pvalue > 1e-3


def test_each_draw_is_the_exact_quantile_of_its_uniform():
    """A test of the distribution would miss an error inside the fast sampler's narrow cells."""
    draws = solve(double_well("-x"), 1, tol=1e-5).at(1).rvs(100_000, rng=0)
    uniforms = np.random.default_rng(0).random(len(draws))
    np.testing.assert_allclose(ornstein_uhlenbeck(1).cdf(draws), uniforms, atol=1e-5)


def test_a_solve_continues_from_an_earlier_law():
    first = solve(double_well("-x"), 1, tol=1e-4).at(1)
    second = solve(SDE("-x", Brownian(1), first), 1)
    assert_right_and_honest(second, cdf_error(second.at(1), ornstein_uhlenbeck(2)))


def test_progress_rises_and_can_stop_the_work():
    fractions = []
    solve(double_well(), 2, progress=lambda fraction, message: fractions.append(fraction))
    assert fractions[-1] == 1
    assert np.diff(fractions).min() >= 0

    def stop(fraction, message):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        solve(double_well(), 2, progress=stop)


def test_times_outside_the_solution_are_refused():
    solution = solve(SDE("-x", Brownian(1), Point(0)), 1)
    with pytest.raises(ValueError, match="has an atom"):
        solution.at(0)
    with pytest.raises(ValueError, match="t must be between"):
        solution.at(1.01)


@pytest.mark.parametrize(
    ("drift", "cause"),
    [
        ("x^3", "explodes"),
        ("exp(x)", "explodes"),
        ("sqrt(x)", "undefined or infinite near x = 0"),
        ("log(1 - t)", "undefined|singular"),
    ],
)
def test_an_impossible_drift_is_refused_by_its_cause(drift, cause):
    with pytest.raises(ValueError, match=cause):
        solve(SDE(drift, Brownian(1), Normal(0.5, 0.3)), 5)


def test_a_coarse_result_comes_first_and_leaves_the_final_one_as_it_is():
    updates, sde = [], double_well("-x")
    final = solve(sde, 2, on_update=updates.append)
    (coarse,) = updates
    assert cdf_error(coarse.at(2), ornstein_uhlenbeck(2)) < 3e-3
    assert final.objective == solve(sde, 2).objective
    solve(sde, 2, m=16, on_update=updates.append)
    assert updates == [coarse]
