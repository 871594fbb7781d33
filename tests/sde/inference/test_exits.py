import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Absorbing, Brownian, Point, fit_exits
from psdviz.plots.registry import charts
from tests.sde.inference.exact import assert_at_the_maximum, decisions, exit_density

pytestmark = pytest.mark.filterwarnings("error::psdviz.ToleranceWarning", "error::RuntimeWarning")
CHOICE = SDE(
    "k*c", Brownian(1), Point(0), parameters={"k": 4, "c": 1, "a": 0.3}, walls=[Absorbing(low="-a", high="a")]
)


def to_one_wall(a, v, s=1):
    return stats.invgauss(s * s / (a * v), scale=(a / s) ** 2)


def test_conditions_a_delay_and_lapses():
    rng = np.random.default_rng(0)
    times, sides, c = decisions(rng, [0.5, 2], 400)
    times[::25], sides[::25] = rng.uniform(0, 4, 32), rng.choice([-1, 1], 32)
    fit = fit_exits(CHOICE, times, sides, conditions={"c": c}, delay="d", lapses="q")

    def density(k, a, d, q):
        return (1 - q) * exit_density(times - d, sides, k * c, a) + q / 2 / times.max()

    assert_at_the_maximum(fit, lambda *values: np.log(density(*values)).sum(), k=1.2, a=0.9, d=0.3, q=0.04)
    assert fit.cautions == []
    own = (c == 2) & (sides < 0)
    np.testing.assert_allclose(
        fit.density(times[own], "low", {"c": 2}), density(**fit.parameters)[own], rtol=0.01
    )
    assert [chart.title for chart in charts(fit)][:2] == ["c = 0.5", "c = 2"]


def test_milliseconds_with_guesses_for_seconds():
    times, sides, c = decisions(np.random.default_rng(0), [0.5, 2], 200)
    fit = fit_exits(CHOICE, 1000 * times, sides, conditions={"c": c}, delay="d", guess={"k": 1, "a": 1})
    assert_at_the_maximum(
        fit,
        lambda k, a, d: np.log(exit_density(1000 * times - d, sides, k * c, a) + 1e-300).sum(),
        k=0.04,
        a=28,
        d=300,
    )


def test_the_slowest_lapse_is_no_outlier():
    times, sides, _ = decisions(np.random.default_rng(0), [1], 200, delay=0)
    times[0] = 20
    assert fit_exits(CHOICE, times, sides, free=["k", "a"], lapses=0.01).cautions == []


def test_one_wall_in_milliseconds_and_millivolts():
    times = to_one_wall(20, 0.03, 0.6).rvs(500, random_state=1)
    neuron = SDE(
        "v", Brownian("s"), Point(-70), parameters={"v": 0.12, "s": 0.15}, walls=[Absorbing(high=-50)]
    )
    fit = fit_exits(neuron, np.r_[times, np.nan], ["high"] * 501)
    assert_at_the_maximum(fit, lambda v, s: to_one_wall(20, v, s).logpdf(times).sum(), v=0.03, s=0.6)
    np.testing.assert_allclose(
        fit.residuals, stats.norm.ppf(to_one_wall(20, **fit.parameters).cdf(times)), atol=0.05
    )
    assert "1 trial with a missing value" in str(fit)


def test_a_wall_that_closes_in_is_a_drift():
    times = to_one_wall(1, 1.5).rvs(300, random_state=2)
    sde = SDE("0.5", Brownian(1), Point(0), parameters={"a": 2, "b": 0.3}, walls=[Absorbing(high="a - b*t")])
    fit = fit_exits(sde, times, np.ones(300))
    assert_at_the_maximum(fit, lambda a, b: to_one_wall(a, b + 0.5).logpdf(times).sum(), a=1, b=1)


def test_a_delay_that_was_left_out_and_slow_errors():
    times, sides, _ = decisions(np.random.default_rng(3), [1], 1000, delay=0.6)
    cautions = " ".join(fit_exits(CHOICE, times + 0.4 * (sides < 0), sides, free=["k", "a"]).cautions)
    assert "times do not follow" in cautions
    assert "rarer choice comes later" in cautions


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sides": [1, 0] * 4}, "row 1 has 0"),
        ({"sides": [1] * 7}, "one value a trial"),
        ({"times": np.arange(8.0)}, "Row 0 has the time 0"),
        ({"delay": 1.5}, "Row 0 .* within the delay"),
        ({"lapses": 1}, "a share"),
        ({"conditions": {"z": np.ones(8)}}, "no parameter"),
        (
            {"sde": SDE("v", Brownian(1), Point(0), parameters={"v": 1}, walls=[Absorbing(high=1)])},
            "no absorbing wall",
        ),
    ],
)
def test_what_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        fit_exits(**{"sde": CHOICE, "times": np.arange(1.0, 9), "sides": [1, -1] * 4} | options)
