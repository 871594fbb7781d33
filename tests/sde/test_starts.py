"""Starts from SciPy and from earlier solves, whose doubt is carried on."""

import io

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Mixture, Normal, ToleranceWarning, load, solve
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
