"""Pulses and ledges that a step or a cell could hide."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, solve
from psdviz.sde import reference, simulate
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.formula.bounds import bounds


@pytest.mark.parametrize(("begin", "length", "t_end"), [(3600, 1, 86400), (0.7, 1e-9, 1), (0, 1e-3, 50)])
def test_a_pulse_of_any_length_moves_the_law(begin, length, t_end):
    drift = f"step(t - {begin})*step({begin + length!r} - t)/{length}"
    sde = SDE(drift, Brownian(0.3 / t_end**0.5), Normal(0, 0.1))
    solution = solve(sde, t_end)
    assert solution.converged
    assert solution.at(t_end).mean() == pytest.approx(1, abs=2e-3)
    assert reference(sde, t_end).at(t_end).mean() == pytest.approx(1, abs=2e-3)
    assert simulate(sde, t_end, paths=4000, rng=0).at(t_end).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("start", [-0.31, 0.37, 0.55])
def test_a_point_start_stays_in_place_beside_a_jump_of_the_drift(start):
    law = solve(SDE("0.6sign(x)", Brownian(1), Point(start)), 1).at(0.01)
    assert law.cdf(start + 0.006 * np.sign(start)) == pytest.approx(0.5, abs=1e-3)


def test_a_pulse_in_the_plane():
    sde = SDE(["-0x", "1e4*step(t - 3)*step(3.0001 - t)"], Brownian(0.1), Normal([0, 0], 0.3))
    np.testing.assert_allclose(solve(sde, 10).at(10).mean(), [0, 1], atol=2e-3)


def test_a_smooth_pulse_on_one_tail_is_followed():
    """Without noise, the flow of 1 + tanh(4x − 8) for a unit of time keeps x − exp(16 − 8x)/8 − 2t."""
    drift = "1e4/sqrt(pi)*exp(-(1e4*(t - 0.4))^2)*(1 + tanh(4x - 8))/2"
    law = solve(SDE(drift, Brownian(0.02), Normal(0, 1)), 1).at(1)
    before = np.linspace(0, 4, 4001)
    invariant = before - np.exp(16 - 8 * before) / 8
    came_from = np.interp(np.interp(2.5, before, invariant) - 1, invariant, before)
    assert law.sf(2.5) == pytest.approx(stats.norm.sf(came_from), abs=1e-3)


@pytest.mark.parametrize("width", [0.03, 1e-5])
def test_a_ledge_of_any_width_is_solved(width):
    """A step of h in the potential lets the share 2/(1 + exp(2h)) of a Brownian motion across."""
    drift = f"-1/({width}*sqrt(pi))*exp(-((x - 1)/{width})^2)"
    law = solve(SDE(drift, Brownian(1), Normal(0, 0.2)), 2, tol=3e-3).at(2)
    assert law.sf(1.1) == pytest.approx(2 / (1 + np.e**2) * stats.norm.sf(1.1 / 2.04**0.5), abs=3e-3)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(
        ["sin(3x)*cos(x)", "exp(-x^2)/(x - 5)", "tan(x)", "max(x, 1 - x^3)", "sech(x) - 2^x", "1/x^2"]
    ),
    st.floats(-4, 4),
    st.floats(1e-3, 3),
)
def test_bounds_hold_every_value(text, low, width):
    formula, ends = Formula(text, 1, {}, "drift"), (np.float64(low), np.float64(low + width))
    with np.errstate(all="ignore"):
        least, most = bounds(formula.expression, {"x": ends})
    values = formula([np.linspace(*ends, 200)], 0.0)
    values = values[np.isfinite(values)]
    slack = 1e-12 * np.abs(values)
    assert ((values >= least - slack) & (values <= most + slack)).all()
