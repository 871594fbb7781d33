"""Units, origins and starts change no verdict and no answer."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import stats

from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Point,
    Reflecting,
    Stable,
    ToleranceWarning,
    first_passage,
    solve,
    stationary,
)

units, shifts = st.integers(-12, 12).map(lambda power: 10.0**power), st.sampled_from([0, 3, -1e3, 1e5])
X = np.linspace(-2, 2, 17)


def tilted_well(length=1.0, clock=1.0, shift=0, start=-1, wall=None):
    u = f"(x/{length} - {shift})"
    walls = [] if wall is None else [Absorbing(high=(wall + shift) * length)]
    noise, at = Brownian(0.7 * length / clock**0.5), Point((start + shift) * length)
    return SDE(f"{length / clock}*({u} - {u}^3 + 0.1)", noise, at, walls=walls)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(units, units, shifts, st.sampled_from([-1, 0, 30, -1e4]))
def test_on_a_line(length, clock, shift, start):
    x = (X + shift) * length
    rest = stationary(tilted_well(length, clock, shift, start))
    np.testing.assert_allclose(rest.cdf(x), stationary(tilted_well()).cdf(X), atol=1e-3)
    law = solve(tilted_well(length, clock, shift), 2 * clock).at(2 * clock)
    np.testing.assert_allclose(law.cdf(x), solve(tilted_well(), 2).at(2).cdf(X), atol=1e-3)
    leaving = first_passage(tilted_well(length, clock, shift, wall=1))
    assert leaving.mean / clock == pytest.approx(first_passage(tilted_well(wall=1)).mean, rel=1e-3)


@settings(max_examples=6, derandomize=True, deadline=None, phases=[Phase.generate])
@given(units, units, units, shifts, st.sampled_from([0, 1, 30]))
def test_at_rest_in_the_plane(length, speed, clock, shift, start):
    u, v = f"(x/{length} - {shift})", f"(y/{speed})"
    drift = [f"{length / clock}*{v}", f"{speed / clock}*(-{u} - {v})"]
    sde = SDE(drift, Brownian([0, speed * (2 / clock) ** 0.5]), Point([(start + shift) * length, 0]))
    np.testing.assert_allclose(stationary(sde).std() / [length, speed], 1, rtol=0.01)


def test_walls_alone_hold_a_law_in_the_plane():
    walls = [Reflecting(low=0, high=1), Reflecting(low=0, high=2e6, axis=1)]
    law = stationary(SDE(["0", "0"], Brownian([1, 1e6]), Point([0.5, 1]), walls=walls), tol=1e-2)
    assert law.cdf([0.5, 5e5]) == pytest.approx(1 / 8, abs=1e-2)


@pytest.mark.parametrize(("a", "width"), [(3, 0.005), (-2.2, 1e-6)])
def test_a_narrow_well_in_the_plane_is_found_from_the_formula(a, width):
    pull = f"{26 / width}*exp(-((x - {a})^2 + (y - 2)^2)/{width})"
    with pytest.warns(ToleranceWarning, match="well that is too narrow"):
        stationary(SDE([f"-x - (x - {a})*{pull}", f"-y - (y - 2)*{pull}"], Brownian(1), Point([0, 0])))


def test_a_law_between_two_poles():
    x = np.linspace(-1.5, 1.5, 13)
    law = stationary(SDE("-tan(x)", Brownian(1), Point(0)))
    np.testing.assert_allclose(law.cdf(x), 0.5 + (x + np.sin(2 * x) / 2) / np.pi, atol=1e-3)


@pytest.mark.parametrize("size", [1e-60, 1e-9, 1e15, 1e40])
def test_a_start_at_zero_gives_no_length(size):
    for noise, law in [(Stable(1, scale=size), stats.cauchy()), (Brownian(size * 2**0.5), stats.norm())]:
        np.testing.assert_allclose(
            stationary(SDE("-x", noise, Point(0))).cdf(size * X), law.cdf(X), atol=1e-3
        )


def test_noise_that_the_solvers_would_cap_is_refused():
    with pytest.raises(ValueError, match="Use larger units"):
        solve(SDE("-x", Brownian(1e60), Point(0)), 1)
