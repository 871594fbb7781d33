"""Tails, moments and expectations: right, or with a warning."""

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, Stable, ToleranceWarning, solve, stationary
from psdviz.sde import reference
from tests.sde.laws import double_well, ornstein_uhlenbeck

pytestmark = pytest.mark.filterwarnings("error::psdviz.ToleranceWarning")
SPRING = SDE(["y", "-x - y"], Brownian([0.6, 1]), Normal([1, 0], 0.6))


def martingale(sigma, t_end):
    return solve(SDE("0", Brownian(f"{sigma}x"), Point(1)), t_end)


@pytest.mark.parametrize(("sigma", "t_end"), [(0.3, 2), (0.5, 5), (0.8, 10)])
def test_a_martingale_keeps_its_mean_and_prices_a_call(sigma, t_end):
    law, call = martingale(sigma, t_end).at(t_end), 2 * stats.norm.cdf(sigma * t_end**0.5 / 2) - 1
    assert law.mean() == pytest.approx(1, rel=0.02)
    assert law.expect(lambda x: np.maximum(x - 1, 0)) == pytest.approx(call, rel=0.02)
    assert law.rvs(2_000_000, rng=0).mean() == pytest.approx(1, rel=0.08)


def test_a_spread_that_lies_beyond_the_reach_is_doubted_everywhere():
    solution = martingale(0.8, 10)
    assert solution.at(1).std() == pytest.approx(np.sqrt(np.expm1(0.64)), rel=0.02)
    with pytest.warns(ToleranceWarning, match="variance may be off"):
        solution.at(10).std()
    with pytest.warns(ToleranceWarning, match="std_x may be off"):
        assert solution.moments([1, 10]).attrs["doubtful"] == {"std_x": [10]}
    with pytest.warns(ToleranceWarning, match="expectation may be off"):
        solution.at(10).expect(lambda x: x**3)


@pytest.mark.parametrize(("start", "std"), [(Normal(-1, 0.4), 0.4), (Point(-1), 0)])
def test_gaussian_tails_are_right_within_reach_and_never_heavy(start, std):
    law, true = solve(SDE("-x", Brownian(1), start), 1).at(1), ornstein_uhlenbeck(1, std=std)
    (low, high), far = law.reach[0], true.mean() + true.std() * np.linspace(3, 9, 25)
    assert max(true.cdf(low), true.sf(high)) <= 1e-5
    x = np.linspace(low, high, 200)
    np.testing.assert_allclose(np.r_[law.sf(x), law.cdf(x)], np.r_[true.sf(x), true.cdf(x)], rtol=0.25)
    with pytest.warns(ToleranceWarning, match="reach"):
        assert (law.sf(far) <= 2 * true.sf(far) + 1e-8).all()


@pytest.mark.parametrize("source", [solve, reference])
def test_a_law_answers_as_scipy_does(source):
    law, true = source(double_well("-x"), 1).at(1), ornstein_uhlenbeck(1)
    x = np.linspace(-2, 1, 24).reshape(2, 3, 4)
    for name in ("pdf", "logpdf", "cdf", "sf"):
        np.testing.assert_allclose(getattr(law, name)(x), getattr(true, name)(x), atol=5e-3)
    assert (law.mean(), law.std(), law.var()) == pytest.approx(
        (true.mean(), true.std(), true.var()), rel=2e-3
    )
    assert law.expect(np.cos) == pytest.approx(true.expect(np.cos), rel=2e-3)
    assert stats.kstest(law.rvs(20_000, rng=0), true.cdf).pvalue > 1e-3


@pytest.mark.parametrize("method", ["solve", "closed form", "grid"])
def test_the_plane_has_the_same_methods(method):
    exact = reference(SPRING, 1).at(1).normal
    law = (solve(SPRING, 1) if method == "solve" else reference(SPRING, 1, method=method)).at(1)
    x, true = (
        np.random.default_rng(0).normal(size=(3, 5, 2)),
        stats.multivariate_normal(exact.mean, exact.cov),
    )
    np.testing.assert_allclose(law.pdf(x), true.pdf(x), atol=3e-3)
    np.testing.assert_allclose(law.marginal([1, 0]).pdf(x[..., ::-1]), true.pdf(x), atol=3e-3)
    np.testing.assert_allclose(law.cov(), exact.cov, atol=5e-3)
    product = exact.cov[0, 1] + exact.mean.prod()
    assert law.expect(lambda p: p[:, 0] * p[:, 1]) == pytest.approx(product, abs=5e-3)


@pytest.mark.parametrize(
    ("f", "words"), [("x^2", "must be a function"), (lambda x: x[:3], "shape"), (lambda x: np.nan * x, "NaN")]
)
def test_a_bad_function_is_refused(f, words):
    with pytest.raises(ValueError, match=words):
        reference(double_well("-x"), 1).at(1).expect(f)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_jumps_have_not_acted_at_the_start():
    table = solve(SDE("-x", Stable(1.5), Normal(2, 0.4)), 2).moments([0, 1])
    assert table["std_x"].tolist() == [pytest.approx(0.4, rel=1e-3), np.inf]


@pytest.mark.parametrize(("dim", "radius"), [(1, 0.001), (1, 0.005), (2, 0.3), (3, 0.8)])
def test_the_chance_of_a_small_ball_is_right(dim, radius):
    law = solve(SDE(["0"] * dim, Brownian(0.8), Normal([0] * dim, 0.6)), 1).at(1)
    chance = law.expect(lambda x: np.square(x).reshape(len(x), -1).sum(axis=1) < radius**2)
    assert chance == pytest.approx(stats.chi(dim).cdf(radius), rel=0.02)


@pytest.mark.parametrize(
    ("method", "argument"),
    [("sf", 7), ("sf", [0, 7]), ("cdf", [-5, -7]), ("logpdf", 7), ("ppf", 1e-12), ("score", 7)],
)
def test_a_tail_beyond_reach_warns(method, argument):
    law = solve(SDE("0", Brownian(1), Point(0)), 1).at(1)
    np.testing.assert_allclose(law.cdf([-7, 0]), [0, 0.5], atol=1e-3)
    with pytest.warns(ToleranceWarning, match="beyond the law's reach"):
        getattr(law, method)(argument)


def test_a_power_tail_is_continued():
    law, x = solve(SDE("0", Stable(1), Point(0)), 1).at(1), np.array([1e3, 1e8, 1e30])
    for method, argument in [("sf", x), ("cdf", -x), ("pdf", x), ("ppf", 1 / x)]:
        np.testing.assert_allclose(
            getattr(law, method)(argument), getattr(stats.cauchy, method)(argument), rtol=0.1
        )


def test_a_stationary_law_has_the_tails_of_its_grid():
    law, x = stationary(SDE("-x^3", Stable(1), Point(0))), np.array([20, 1e5, 1e20])
    np.testing.assert_allclose(law.sf(x), 1 / (3 * np.pi * x**3), rtol=0.05)
    np.testing.assert_allclose(law.pdf(-x), 1 / (np.pi * x**4), rtol=0.05)
    assert law.probability(-2e5, -1e5) == pytest.approx(7 / (24e15 * np.pi), rel=0.05)
