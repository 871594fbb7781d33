import numpy as np
import pytest

from psdviz import SDE, Brownian, Normal, ToleranceWarning, fit_drift, relaxation_modes, solve, stationary
from psdviz.sde import cdf_distance, reference, simulate
from tests.sde.laws import double_well


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_an_uneven_unsorted_table_in_any_unit(unit):
    x, between = np.random.default_rng(0).uniform(-3, 3, 40), np.linspace(-2.5, 2.5, 50)
    drift = fit_drift(unit * (x + 100), np.sin(2 * x) / unit)
    np.testing.assert_allclose(drift(unit * (between + 100)) * unit, np.sin(2 * between), atol=2e-3)


def test_noise_is_smoothed_and_estimated():
    x = np.linspace(-2, 2, 400)
    drift = fit_drift(x, x - x**3 + 0.3 * np.random.default_rng(0).standard_normal(400))
    assert np.std(drift(x) - (x - x**3)) < 0.08
    assert 0.5 < drift.error_estimate / np.sqrt(np.mean((drift(x) - (x - x**3)) ** 2)) < 2


def test_a_table_gives_the_law_of_its_formula():
    x = np.linspace(-3, 3, 25)
    solution = solve(SDE(fit_drift(x, x - x**3), Brownian(1), Normal(-1, 0.4)), 2)
    assert cdf_distance(solution.at(2), reference(double_well(), 2).at(2)) < 1e-3


@pytest.mark.parametrize(
    ("x", "values", "cause"),
    [
        ([1, 2, 3, 3], [1] * 4, "at least 4"),
        ([1, 2, 3, 4], [1], "must match"),
        ([1, 2, 3, 4], [1, 2, np.nan, 4], "NaN"),
    ],
)
def test_bad_tables_are_refused(x, values, cause):
    with pytest.raises(ValueError, match=cause):
        fit_drift(x, values)


@pytest.mark.parametrize("seed", range(3))
def test_the_increments_of_a_series_give_a_drift_that_pulls_back(seed):
    x = simulate(SDE("x - x^3", Brownian(0.7), Normal(-1, 0.3)), 20, paths=50, steps=2000, rng=seed).values[
        ..., 0
    ]
    drift = fit_drift(x[:-1].ravel(), np.diff(x, axis=0).ravel() / 0.01)
    far = np.array([-10, -3, 3, 10])
    assert (drift(far) * far < 0).all()
    true_error = np.sqrt(np.mean(np.square(drift(x.ravel()) - (x - x**3).ravel())))
    assert 1 / 3 < drift.error_estimate / true_error < 3


@pytest.mark.parametrize(("drift", "repeats"), [(lambda x: -x, 1), (lambda x: x - x**3, 2)])
def test_the_error_estimate_is_of_the_right_size(drift, repeats):
    x, ratios = np.linspace(-2, 2, 100), []
    for rng in np.random.default_rng(0).spawn(10):
        found = fit_drift(np.repeat(x, repeats), np.repeat(rng.normal(drift(x), 0.5), repeats))
        ratios.append(np.sqrt(np.mean((found(x) - drift(x)) ** 2)) / found.error_estimate)
    assert 0.5 < np.median(ratios) < max(ratios) < 3


@pytest.mark.parametrize(
    "call", [lambda sde: solve(sde, 4), lambda sde: simulate(sde, 4, rng=0), stationary, relaxation_modes]
)
def test_a_law_that_leaves_the_table_is_flagged(call):
    x = np.linspace(-0.5, 0.5, 30)
    with pytest.warns(ToleranceWarning, match="beyond the drift's table"):
        call(SDE(fit_drift(x, -x), Brownian(1), Normal(0, 0.1)))
