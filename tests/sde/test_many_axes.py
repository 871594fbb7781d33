import io
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Mixture,
    Normal,
    Point,
    Stable,
    ToleranceWarning,
    load,
    solve,
    stationary,
)
from psdviz.sde import InputError, cdf_distance, free_parameters, reference, wasserstein
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.trains import integration, path_check, solver
from psdviz.sde.trains.products import Products

SPRINGS = ["-x1 + 0.4x2", "0.4x1 - x2 + 0.4x3", "0.4x2 - x3 + 0.4x4", "0.4x3 - x4"]
START = Normal([1, 0, -1, 2], 0.5)


def springs(noise=None, start=START, **more):
    return SDE(SPRINGS, noise or Brownian(1), start, **more)


@pytest.fixture(scope="module")
def solution():
    return solve(springs(), 1)


def assert_exact(solution, times):
    truth = reference(solution.sde, solution.t_end)
    assert solution.converged
    for t in times:
        law, exact = solution.at(t), truth.at(t)
        x = law.rvs(3000, rng=1)
        assert cdf_distance(law, exact) <= min(solution.tol, 2 * solution.error_estimate)
        assert np.abs(1 - exact.pdf(x) / law.pdf(x)).mean() <= 2 * solution.joint_error


def test_linear_springs_are_gaussian_at_every_time(solution):
    assert_exact(solution, [0, 0.31, 1])
    assert "tensor train" in repr(solution)
    assert "4,000 simulated paths" in solution.method_summary


@pytest.mark.parametrize(
    "sde",
    [
        springs(start=Point([1, 0, -1, 2])),
        springs(start=Mixture([0.3, 0.7], [START, Normal([-1, 1, 0, 1], 0.4)])),
        springs(start=Normal([0] * 4, cov=0.2 * np.eye(4) + 0.1)),
        springs(Brownian(np.eye(4) + 0.4 * np.eye(4, k=-1))),
        SDE(["x2", "-x1 - x2 + 0.3x3", "x4", "-x3 - x4 + cos(3t)"], Brownian([0, 1, 0, 1]), START),
        SDE(["-x1 + 100 step(t - 0.3) step(0.31 - t)", *SPRINGS[1:]], Brownian(1), START),
        SDE(
            ["1e6 - x1", "1e-5*(x1 - 1e6) - x2", "-x3", "-x4"],
            Brownian([1, 1e-5, 1e4, 1]),
            Normal([1e6, 0, 0, 0], [1, 1e-5, 1e4, 1]),
        ),
    ],
    ids=["point", "mixture", "correlated start", "correlated noise", "inertia", "pulse", "units"],
)
def test_other_linear_systems(sde):
    solution = solve(sde, 0.6, tol=3e-3)
    assert_exact(solution, [solution.t_min, 0.6])


@pytest.mark.filterwarnings("error")
def test_a_smooth_pulse_far_shorter_than_a_step():
    drift = ["100exp(-((t - 50.3)/0.01)^2)", "-x2", "-x3", "-x4"]
    law = solve(SDE(drift, Brownian(0.1), Normal([0] * 4, 0.2)), 100).at(100)
    assert law.marginal(0).ppf(0.5) == pytest.approx(np.sqrt(np.pi), abs=3e-3)


def test_inertia_from_a_point():
    sde = SDE(["x2", "-x1 - x2", "-x3", "x3 - x4"], Brownian([0, 1, 1, 1]), Point([-1, 0, 1, 0]))
    assert_exact(solve(sde, 0.5, tol=0.02), [0.5])


def test_two_nonlinear_pairs_match_the_grid_solver():
    pair = ["{x} - {x}^3 + 0.5*sin({y} - {x})", "-{y} + 0.3*{x}*cos({y})"]
    drift = [one.format(x=x, y=y) for one in pair for x, y in (("x1", "x3"), ("x2", "x4"))]
    law = solve(SDE(drift, Brownian(1), Normal([-1] * 4, 0.4)), 1, tol=2e-3).at(1)
    plane = SDE([one.format(x="x", y="y") for one in pair], Brownian(1), Normal([-1] * 2, 0.4))
    exact = solve(plane, 1, tol=2e-4).at(1)
    x = law.rvs(3000, rng=0)
    assert cdf_distance(law.marginal([1, 3]), exact) < 2e-3
    assert np.abs(1 - exact.pdf(x[:, ::2]) * exact.pdf(x[:, 1::2]) / law.pdf(x)).mean() < 0.04


@pytest.mark.filterwarnings("error")
def test_the_law_has_every_method(solution):
    law, exact = solution.at(1), reference(solution.sde, 1).at(1)
    mean, cov, corner = exact.normal.mean, exact.normal.cov, np.array([0.5, 0.2, 0.3, 1])
    assert law.mean() == pytest.approx(mean, abs=2e-3)
    assert law.cov() == pytest.approx(cov, abs=3e-3)
    assert np.cov(law.rvs(100_000, rng=0).T) == pytest.approx(cov, abs=0.012)
    assert law.cdf(corner) == pytest.approx(exact.cdf(corner), abs=1e-3)
    assert law.probability(corner - 1, corner) == pytest.approx(
        exact.probability(corner - 1, corner), abs=1e-3
    )
    assert law.marginal([3, 0, 1]).pdf(corner[:3]) == pytest.approx(
        exact.marginal([3, 0, 1]).pdf(corner[:3]), rel=0.02
    )
    assert law.expect(lambda x: (x**2).sum(axis=1)) == pytest.approx(mean @ mean + cov.trace(), rel=0.01)
    assert law.expectation(lambda x: np.exp(6 * x[:, 0]))[1]
    assert wasserstein(law, exact.rvs(20_000, rng=0)) < 0.015
    assert solution.moments().iloc[-1]["mean_x4"] == pytest.approx(mean[3], abs=2e-3)


def test_the_current_and_the_residual(solution):
    exact = reference(solution.sde, 1).at(0.5)
    x = exact.normal.mean + np.random.default_rng(0).normal(0, 0.4, (10, 4))
    velocity = solution.sde.drift_at(x) + np.linalg.solve(exact.normal.cov, (x - exact.normal.mean).T).T / 2
    assert solution.current(x, 0.5) == pytest.approx(velocity * exact.pdf(x)[:, None], abs=2e-3)
    assert np.abs(solution.residual(x, 0.5)).max() < 0.03 * exact.pdf(x).max()


def test_it_reopens_and_pickles_as_it_was(solution):
    file = io.BytesIO()
    solution.save(file)
    for copy in (load(file), pickle.loads(pickle.dumps(solution))):
        assert copy.message == solution.message
        assert copy.at(0.4).rvs(5, rng=0) == pytest.approx(solution.at(0.4).rvs(5, rng=0))


def test_a_saved_train_opens():
    assert_exact(load(Path(__file__).parent / "saved" / "v2-train.npz"), [0.2, 0.3])


def test_a_solve_goes_on_from_a_law(solution):
    file = io.BytesIO()
    solve(springs(start=solution.at(1)), 0.5, tol=3e-3).save(file)
    later = load(file)
    assert later.error_estimate > solution.error_estimate
    assert cdf_distance(later.at(0.5), reference(springs(), 1.5).at(1.5)) < later.error_estimate < 3e-3
    assert cdf_distance(later.sde.initial, solution.at(1)) < 1e-9


def test_a_first_result_is_flagged_and_changes_nothing(solution):
    seen = []
    assert solve(springs(), 1, on_update=seen.append).error_estimate == solution.error_estimate
    assert "coarse first result" in seen[0].message
    assert cdf_distance(seen[0].at(1), solution.at(1)) < seen[0].error_estimate


def test_too_low_a_rank_is_flagged_with_its_cause(monkeypatch):
    monkeypatch.setattr(integration, "TRAIN_BUDGET", replace(TRAIN_BUDGET, rank=2))
    with pytest.warns(ToleranceWarning, match="rank"):
        solution = solve(springs(), 1)
    assert cdf_distance(solution.at(1), reference(springs(), 1).at(1)) < solution.error_estimate


def test_too_little_work_is_refused(monkeypatch):
    monkeypatch.setattr(solver, "TRAIN_BUDGET", replace(TRAIN_BUDGET, work=0.01))
    with pytest.raises(ValueError, match="cannot be followed beyond"):
        solve(springs(), 1)


def test_paths_catch_what_both_runs_miss(monkeypatch):
    pushed = SDE(["-x1 + 0.4x2 + 0.5", *SPRINGS[1:]], Brownian(1), START)
    walk = path_check.Walk
    monkeypatch.setattr(path_check, "Walk", lambda sde, *more, **named: walk(pushed, *more, **named))
    with pytest.warns(ToleranceWarning, match="Simulated paths disagree"):
        assert solve(springs(), 1, tol=1e-2).error_estimate > 0.1


@pytest.mark.parametrize(
    "text",
    ["(x1 - x2 + t)^3", "sin(x1 - 2x2 + x3)*x4", "exp(-x1^2 - x2^2)/(1 + x3^2)", "cosh(x2 + x4)/(x1*x3)"],
)
def test_a_drift_equals_its_products(text):
    sde = SDE([text, "0", "0", "0"], Brownian(1), START)
    products, x = Products.of(sde), np.random.default_rng(0).uniform(0.5, 1.5, (6, 4))
    factors = [products.on_axis(a, x[:, a], 0.7)[:, products.choices[:, a]] for a in range(4)]
    assert np.prod(factors, axis=0) @ products.coefficients == pytest.approx(sde.drift_at(x, 0.7)[:, 0])


@pytest.mark.parametrize(
    ("sde", "options", "cause"),
    [
        (springs(Stable(1.5)), {}, "stable noise"),
        (springs(Brownian(["x1", 1, 1, 1])), {}, "sigma must be constant"),
        (springs(walls=[Absorbing(low=-3)]), {}, "walls"),
        (springs(), {"m": 10}, "takes no m"),
        (springs(Brownian([1, 0, 0, 0]), Point([0] * 4)), {}, "too thin"),
        (SDE(lambda x, t: -x, Brownian(1), START), {}, "formulas"),
        (SDE(["tanh(x1 + x2)", *SPRINGS[1:]], Brownian(1), START), {}, "x1 and x2 together inside tanh"),
        (SDE(["log(x1)", *SPRINGS[1:]], Brownian(1), START), {}, "undefined"),
    ],
)
def test_the_rest_is_refused_by_name(sde, options, cause):
    with pytest.raises(InputError, match=cause):
        solve(sde, 1, **options)


def test_numbered_axes_leave_declared_parameters_alone():
    assert free_parameters("x1 - x") == ["x1"]
    assert SDE("x1 - x", Brownian(1), Point(0), parameters={"x1": 3}).drift_at([1])[0] == 2
    assert SDE(["x2", "-x1"], Brownian(1), Point([0, 0])).drift_at([1, 2])[0] == pytest.approx([2, -1])
    with pytest.raises(InputError, match="limit of 20"):
        SDE(["0"] * 21, Brownian(1), Point([0] * 21))


def test_chaos_is_refused_for_its_rank(monkeypatch):
    monkeypatch.setattr(integration, "TRAIN_BUDGET", replace(TRAIN_BUDGET, rank=3))
    lorenz = [
        f"(x{(i + 1) % 4 + 1} - x{(i - 2) % 4 + 1})*x{(i - 1) % 4 + 1} - x{i + 1} + 8" for i in range(4)
    ]
    with pytest.raises(ValueError, match="The rank explodes"):
        solve(SDE(lorenz, Brownian(1), START), 3)


def test_a_rare_set_that_draws_miss_is_doubted():
    law = stationary(SDE([f"-x{i + 1}" for i in range(7)], Brownian(2**0.5), Point([0] * 7)))
    assert law.expectation(lambda x: 1 + 1e7 * (x > 1.2).all(axis=1))[1]
    assert law.expectation(lambda x: np.exp(x[:, 0] / 2)) == (pytest.approx(np.exp(1 / 8), rel=0.01), False)
