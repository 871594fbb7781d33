import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, Stable
from psdviz.sde import cdf_distance, reference, simulate
from tests.sde.laws import cdf_error, double_well, ornstein_uhlenbeck, stable_cdf


@pytest.mark.parametrize(("method", "allowed"), [("closed form", 1e-7), ("grid", 1e-5)])
def test_brownian_references(method, allowed):
    assert (
        cdf_error(reference(double_well("-x"), 2, method=method).at(1.3), ornstein_uhlenbeck(1.3)) < allowed
    )


@pytest.mark.parametrize("alpha", [1, 1.6])
@pytest.mark.parametrize(("method", "allowed"), [("closed form", 1e-6), ("grid", 3e-4)])
def test_stable_references(alpha, method, allowed):
    law, x = (
        reference(SDE("1", Stable(alpha), Normal(0, 0.4)), 2, method=method).at(2),
        np.linspace(-60, 60, 61),
    )
    assert np.abs(law.cdf(x) - stable_cdf(x, alpha, 2, 2 ** (1 / alpha), 0.4)).max() < allowed


@pytest.mark.parametrize(
    "sde",
    [
        SDE("0.1x", Brownian("0.4x"), Point(5)),
        SDE(["y", "sin(t) - x - y"], Brownian([0, 1]), Normal([1, 0], 0.5)),
    ],
    ids=["half-line", "plane"],
)
def test_the_grid_agrees_with_the_closed_form(sde):
    exact, grid = reference(sde, 1), reference(sde, 1, method="grid")
    assert (exact.name, grid.name) == ("closed form", "grid")
    assert cdf_distance(exact.at(0.8), grid.at(0.8)) < 3 * grid.error_estimate + 1e-6


@pytest.mark.parametrize(("scheme", "order"), [("euler", 1), ("heun", 2)])
def test_the_order_of_each_scheme(scheme, order):
    sde, counts = SDE("-x^3", Brownian(0), Point(1)), np.array([20, 40, 80])
    ends = np.array([simulate(sde, 1, paths=1, steps=n, scheme=scheme).at(1)[0] for n in counts])
    assert np.polyfit(np.log(counts), np.log(np.abs(ends - 3**-0.5)), 1)[0] == pytest.approx(-order, abs=0.15)


@pytest.mark.parametrize(
    ("sde", "exact"),
    [
        (double_well("-x"), ornstein_uhlenbeck(1)),
        (SDE("0", Brownian("0.8x"), Point(1)), stats.lognorm(0.8, scale=np.exp(-0.32))),
        (SDE("-x", Stable(1), Point(0)), stats.cauchy(0, 1 - np.exp(-1))),
    ],
    ids=["additive", "Itô", "Cauchy"],
)
def test_paths_have_the_law(sde, exact):
    assert stats.kstest(simulate(sde, 1, paths=50_000, steps=40, rng=0).at(1), exact.cdf).pvalue > 1e-3


@pytest.mark.parametrize("drift", [["-x^3"], ["y", "x - x^3 - y"]])
def test_stable_paths_stay_finite_under_a_cubic_drift(drift):
    paths = simulate(SDE(drift, Stable(1), Point([0] * len(drift))), 2, paths=3000, steps=20, rng=0)
    assert np.isfinite(paths.values).all()
    assert np.median(np.abs(paths.at(2))) < 2


def test_exploding_paths_are_refused():
    with pytest.raises(ValueError, match="explodes"):
        simulate(SDE("x^3", Brownian(1), Point(2)), 5, rng=0)


def test_the_grid_covers_a_start_that_the_law_leaves_at_once():
    law = reference(SDE("-x", Brownian(0.1), Point(3)), 200, method="grid", tol=1e-4).at(4)
    assert cdf_error(law, ornstein_uhlenbeck(4, sigma=0.1, mean=3, std=0)) < 1e-3


def test_a_point_start_has_no_closed_form_at_the_start():
    with pytest.raises(ValueError, match="no density at t = 0"):
        reference(SDE("-x", Brownian(1), Point(0)), 1).at(0)
