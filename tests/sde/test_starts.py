"""Starts from SciPy and from earlier solves, whose doubt is carried on."""

import io

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Mixture, Normal, Point, ToleranceWarning, load, solve
from tests.sde.laws import double_well


@pytest.mark.parametrize(
    ("start", "later"),
    [
        (stats.expon(), stats.exponnorm(2, scale=0.5)),
        (stats.norm(3, scale=2), stats.norm(3, np.hypot(2, 0.5))),
    ],
)
def test_a_scipy_start_spreads_and_is_saved(start, later):
    solution, x = solve(SDE("0", Brownian(0.5), start), 1), later.ppf(np.linspace(0.01, 0.99, 30))
    assert solution.converged
    assert solution.t_min <= 0.005
    assert np.abs(solution.at(1).cdf(x) - later.cdf(x)).max() < 1e-3
    solution.save(file := io.BytesIO())
    np.testing.assert_allclose(load(file).sde.initial.cdf(x), start.cdf(x))


@pytest.mark.parametrize("start", [stats.poisson(3), stats.norm, stats.norm([0, 1]), stats.gamma(-1)])
def test_other_objects_of_scipy_are_refused(start):
    with pytest.raises(ValueError, match=r"frozen continuous|single numbers"):
        SDE("0", Brownian(1), start)


@pytest.mark.parametrize("mixed", [False, True])
def test_a_flagged_start_flags_what_follows(mixed):
    with pytest.warns(ToleranceWarning):
        poor = solve(double_well(), 2, m=(4, 3), windows=1).at(2)
    start = Mixture([1, 1], [poor, Normal(0, 1)]) if mixed else poor
    with pytest.warns(ToleranceWarning, match="The start's own error"):
        later = solve(SDE("-x", Brownian(1), start), 0.1)
    assert later.error_estimate >= poor.error_estimate / (1 + mixed)


def test_errors_add_up_along_a_chain_that_stays_within_tol():
    first = solve(double_well(), 1).at(1)
    second = solve(SDE("x - x^3", Brownian(1), first), 1)
    assert first.error_estimate < second.error_estimate <= 1e-3


@pytest.mark.parametrize(("rate", "start"), [(1, 3), (-30, 0), (1e4, 1)])
def test_a_point_is_right_from_the_first_time_on(rate, start):
    solution = solve(SDE("-a*x", Brownian(1), Point(start), parameters={"a": rate}), 1, tol=1e-5)
    for t in (solution.t_min, 1):
        exact = stats.norm(start * np.exp(-rate * t), np.sqrt(-np.expm1(-2 * rate * t) / (2 * rate)))
        x = exact.ppf(np.linspace(0.01, 0.99, 50))
        assert solution.at(t).cdf(x) == pytest.approx(exact.cdf(x), abs=1e-5)
