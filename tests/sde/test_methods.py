"""Which method made a model, and that the result says so."""

import io
import itertools

import numpy as np
import pytest
from scipy import linalg, stats

from psdviz import SDE, Brownian, Normal, Stable, load, solve
from psdviz.psd import cone
from tests.sde.laws import cdf_error, double_well, ornstein_uhlenbeck, stable_cdf

SPRING = SDE(["y", "-x - y"], Brownian([0.6, 1]), Normal([1, 0], 0.6))


@pytest.mark.parametrize("drift", ["-x", "x - x^3", "0.5 - sin(2x)", "-x + sin(3t)"])
def test_smooth_problems_minimise_the_residual(drift):
    """A broken residual would fall back to the projection, and every other test would still pass."""
    solution = solve(double_well(drift), 2)
    assert (solution.method, solution.residual_share, solution.converged) == ("interior point", 1, True)
    assert "minimises the residual on the whole horizon; each window starts from a grid" in str(solution)


def test_jumps_enter_the_residual():
    solution, x = solve(SDE("0", Stable(1.8), Normal(0, 1)), 0.3, tol=3e-3), np.linspace(-6, 6, 25)
    assert solution.residual_share == 1
    np.testing.assert_allclose(solution.at(0.3).cdf(x), stable_cdf(x, 1.8, 0, 0.3 ** (1 / 1.8), 1), atol=3e-3)


def test_the_plane_is_a_projection_unless_the_cone_is_asked_for():
    solution = solve(SPRING, 0.5, tol=0.01)
    assert (solution.method, solution.residual_share, solution.gap) == ("low-rank fit", 0, None)
    assert "a projection of a grid solution on the whole horizon" in str(solution)


def test_a_fallback_is_told_and_saved(monkeypatch):
    solver, calls = cone.interior_point, itertools.count()

    def failing_once(problem, gap, tick):
        if next(calls) == 0:
            raise np.linalg.LinAlgError
        return solver(problem, gap, tick)

    monkeypatch.setattr(cone, "interior_point", failing_once)
    solution = solve(double_well("-x"), 2)
    fitted = [window for window in solution.windows if window.report.solver == "interior point"]
    assert solution.residual_share == pytest.approx(sum(w.end - w.start for w in fitted) / 2)
    assert solution.objective == pytest.approx(sum(w.report.objective for w in fitted))
    assert "projection of a grid solution on the rest. The residual fit was tried and failed" in str(solution)
    solution.save(file := io.BytesIO())
    assert load(file).method_summary == solution.method_summary


def test_a_solver_that_breaks_down_is_not_passed_off_as_the_residual_fit(monkeypatch):
    def broken(problem, gap, tick):
        raise np.linalg.LinAlgError

    monkeypatch.setattr("psdviz.psd.cone.interior_point", broken)
    solution = solve(double_well("-x"), 1, solver="interior-point")
    assert "tried and failed on 100%" in solution.method_summary
    assert cdf_error(solution.at(1), ornstein_uhlenbeck(1)) <= 3 * solution.error_estimate


@pytest.mark.parametrize("options", [{"windows": 2}, {"windows": 1, "domain": [(-1.8, 3.2), (-2.8, 2.3)]}])
def test_the_residual_fit_in_the_plane_finds_a_gaussian(options):
    solution = solve(SPRING, 0.4, tol=0.02, m=(8, 8, 2), solver="interior-point", **options)
    assert (solution.method, solution.converged) == ("interior point", True)
    assert solution.gap <= 1e-3
    drift = np.array([[0, 1], [-1, -1]])
    flow, steady = linalg.expm(0.4 * drift), linalg.solve_continuous_lyapunov(drift, -np.diag([0.36, 1]))
    cov = steady + flow @ (0.36 * np.eye(2) - steady) @ flow.T
    for axis in range(2):
        exact = stats.norm(flow[axis, 0], np.sqrt(cov[axis, axis]))
        assert cdf_error(solution.at(0.4).marginal(axis), exact) < 0.02
    joint = stats.multivariate_normal(flow[:, 0], cov)
    points = joint.rvs(4000, random_state=0)
    assert np.abs(solution.at(0.4).pdf(points) / joint.pdf(points) - 1).mean() < 20 * 0.02


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
@pytest.mark.parametrize("noise", [Brownian([0.6, 1]), Stable(1.7)])
def test_cvxpy_finds_the_same_minimum_in_the_plane(noise):
    sde, options = (
        SDE(SPRING.drift, noise, SPRING.initial),
        {"domain": [(-0.5, 2.5), (-2, 1.5)], "windows": 1},
    )
    ours, theirs = (
        solve(sde, 0.3, m=(4, 3, 2), solver=name, **options) for name in ("interior-point", "cvxpy")
    )
    assert (ours.method, theirs.method) == ("interior point", "cvxpy")
    assert ours.objective == pytest.approx(theirs.objective, rel=2e-3)


def test_a_cone_that_is_too_large_is_refused_with_a_size_that_fits():
    with pytest.raises(ValueError, match=r"2,700 nodes. m=\(12, 12, 3\) would fit"):
        solve(SPRING, 1, m=(14, 14, 3), solver="interior-point")
