"""Models whose knobs are set by hand."""

import numpy as np
import pytest

from psdviz import SDE, Brownian, Normal, ToleranceWarning, solve
from tests.sde.laws import cdf_error, double_well, ornstein_uhlenbeck

PAPER = {"m": (8, 4), "eta": (0.9, 0.5), "domain": [(-2.8, 2.4)], "windows": 1}

pytestmark = pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")


def test_what_is_given_is_kept():
    (window,) = solve(double_well(), 2, **PAPER).windows
    assert window.shape == (8, 4)
    np.testing.assert_allclose(window.model.eta, (0.9, 0.5))
    np.testing.assert_allclose(window.centres[[0, -1]], [(-2.8, 0), (2.4, 2)])
    assert np.linalg.eigvalsh(window.model.matrix)[0] > -1e-9 * window.model.matrix.max()


@pytest.mark.parametrize(
    ("name", "value", "found"),
    [
        ("m", 20, lambda windows: [window.shape[0] for window in windows]),
        ("eta", 3, lambda windows: [window.model.eta[0] for window in windows]),
        ("domain", [(-4, 4)], lambda windows: [[window.centres[[0, -1], 0]] for window in windows]),
        ("windows", 3, len),
    ],
)
def test_the_rest_is_chosen(name, value, found):
    solution = solve(double_well("-x"), 2, **{name: value})
    assert solution.converged
    assert cdf_error(solution.at(2), ornstein_uhlenbeck(2)) < 1e-3
    assert np.allclose(found(solution.windows), value)


def test_cvxpy_finds_the_same_minimum():
    ours, theirs = (solve(double_well(), 2, **PAPER, solver=name) for name in ("auto", "cvxpy"))
    assert (ours.method, theirs.method) == ("interior point", "cvxpy")
    assert ours.gap <= 1e-3
    assert ours.objective == pytest.approx(theirs.objective, rel=2e-3)


def test_an_optimiser_that_stops_short_is_named_as_a_cause(monkeypatch):
    assert "optimiser" not in solve(double_well(), 2, **PAPER).message
    monkeypatch.setattr("psdviz.psd.cone.MAX_ITERATIONS", 3)
    stalled = solve(double_well(), 2, **PAPER)
    assert stalled.gap > 1e-3
    assert "The optimiser stopped short" in stalled.message


def test_the_error_falls_fast_with_the_size():
    def error(count):
        solution = solve(double_well("-x"), 0.5, m=(count, count // 2), domain=[(-4, 3)], windows=1)
        return cdf_error(solution.at(0.5), ornstein_uhlenbeck(0.5))

    errors = np.array([error(count) for count in (8, 12, 18)])
    assert (errors[1:] < errors[:-1] / 5).all()


@pytest.mark.parametrize(
    "options",
    [
        {"m": (2, 2)},
        {"eta": (1e-4, 1e-4)},
        {"eta": (500, 500)},
        {"domain": [(2, 5)]},
        {"domain": [(-300, 300)], "eta": 1e-4},
    ],
)
def test_a_bad_choice_is_flagged_and_still_a_law(options):
    with pytest.warns(ToleranceWarning, match="Raise m"):
        solution = solve(double_well("-x"), 2, **PAPER | options)
    assert not solution.converged
    law = solution.at(1)
    assert cdf_error(law, ornstein_uhlenbeck(1)) <= 3 * solution.error_estimate
    assert np.isfinite(law.rvs(100, rng=0)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"t_end": 0}, "t_end must be above 0"),
        ({"t_end": np.nan}, "NaN"),
        ({"tol": 1e-12}, "1e-09 or more would fit"),
        ({"m": 10**6}, "above the limit"),
        ({"m": (12, 6, 3)}, "time last"),
        ({"m": 7.5}, "whole number"),
        ({"m": (40, 10), "solver": "cvxpy"}, "limit of 130"),
        ({"eta": -1}, "eta must be above 0"),
        ({"domain": [(1, -1)]}, "low < high"),
        ({"solver": "scs"}, "solver must be one of"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        solve(double_well(), **{"t_end": 1} | options)


def test_a_model_too_large_for_memory_says_what_would_fit():
    sde = SDE(["-x", "-y", "-z"], Brownian(1), Normal([0, 0, 0], 1))
    with pytest.raises(ValueError, match="would fit"):
        solve(sde, 1, m=(36, 36, 36, 40))
