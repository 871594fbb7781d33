"""`simulate` chooses its steps from the equation, and says when steps are too long."""

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, Reflecting, ToleranceWarning
from psdviz.sde import simulate

pytestmark = pytest.mark.filterwarnings("error::psdviz.ToleranceWarning")


@pytest.mark.parametrize(
    ("sde", "t_end"),
    [
        (SDE("-x", Brownian(2**0.5), Point(0)), 600),
        (SDE("-1e9x", Brownian(2e9**0.5), Point(0)), 6e-7),
        (SDE(["y", "-x - 0.01y"], Brownian([0, 0.02**0.5]), Normal([0, 0], 1)), 300),
    ],
)
def test_a_long_horizon_keeps_the_spread(sde, t_end):
    paths = simulate(sde, t_end, paths=3000, rng=0)
    assert paths.converged
    assert len(paths.times) == 257 < paths.steps
    np.testing.assert_allclose(paths.at(t_end).std(axis=0), 1, atol=0.04)


def test_steps_that_are_given_are_kept_and_flagged_if_unstable():
    sde = SDE("-x", Brownian(1), Point(0))
    assert simulate(sde, 5, steps=20, rng=0).converged
    with pytest.warns(ToleranceWarning, match="unstable"):
        paths = simulate(sde, 520, steps=256, rng=0)
    assert (paths.steps, paths.converged) == (256, False)


def test_paths_end_at_the_pole_of_a_bridge():
    ends = simulate(SDE("(1 - x)/(1 - t)", Brownian(1), Point(0)), 1, rng=0).at(1)
    assert np.abs(ends - 1).max() < 1e-3


def test_a_wall_where_the_noise_vanishes_has_no_bias():
    sde = SDE("0.2 - x", Brownian("sqrt(x)"), Point(0), walls=[Reflecting(low=0)])
    ends = simulate(sde, 1, paths=40_000, times=[1], rng=0).at(1)
    assert stats.kstest(ends, stats.chi2(0.8, scale=-np.expm1(-1) / 4).cdf).statistic < 0.008


def test_without_noise_the_steps_are_checked_too():
    paths = simulate(SDE("-x", Brownian(0), Point(1)), 2, paths=3)
    assert paths.converged
    np.testing.assert_allclose(paths.at(2), np.exp(-2), rtol=1e-3)


@pytest.mark.parametrize(
    ("sde", "law"),
    [
        (SDE("-x^3", Brownian(1), Point(100)), stats.gennorm(4, scale=2**0.25)),
        (SDE("-50", Brownian(1), Point(0), walls=[Reflecting(low=0)]), stats.expon(scale=0.01)),
    ],
    ids=["from far out", "pressed against a wall"],
)
def test_a_brief_or_thin_layer_needs_no_short_steps_throughout(sde, law):
    paths = simulate(sde, 5, paths=4000, times=[5], rng=0)
    assert stats.kstest(paths.at(5), law.cdf).statistic < 0.03
    assert paths.steps < 3000
