"""Barriers that are crossed once in an age, and wells that hide one another."""

import numpy as np
import pytest
from scipy import integrate, stats

from psdviz import SDE, Brownian, Normal, Point, ToleranceWarning, solve, stationary


def integral(f, low, high):
    return integrate.quad(f, low, high, epsabs=0, limit=200)[0]


@pytest.mark.parametrize("sigma", [0.2, 0.14, 0.1])
def test_escape_keeps_kramers_rate(sigma):
    def energy(x):
        return (x**4 / 2 - x**2) / sigma**2

    lifetime = (
        integral(lambda x: np.exp(-energy(x)), -3, 0)
        * integral(lambda x: np.exp(energy(x)), -1, 1)
        / sigma**2
    )
    solution = solve(SDE("x - x^3", Brownian(sigma), Normal(-1, 0.1)), lifetime)
    assert solution.converged
    crossed = solution.probability(0, np.inf, lifetime * np.array([0.1, 1]))
    np.testing.assert_allclose(crossed, -np.expm1([-0.1, -1]) / 2, atol=1e-3)


def test_a_variance_that_a_few_escapees_dominate_is_right_and_seldom_doubted():
    sigma, tilt, t_end = 0.1864, -0.02734, 4.03e6

    def weight(x):
        return np.exp((x**2 - x**4 / 2 + 2 * tilt * x) / sigma**2)

    sums = np.array(
        [[integral(lambda x, k=k: x**k * weight(x), *well) for k in range(3)] for well in ((-3, 0), (0, 3))]
    )
    rate = sigma**2 / 2 / integral(lambda x: 1 / weight(x), -1, 1) * (1 / sums[:, 0]).sum()
    solution = solve(SDE(f"x - x^3 + {tilt}", Brownian(sigma), Normal(-0.88, 0.08)), t_end)
    doubts = 0
    for t in t_end * np.geomspace(0.01, 1, 30):
        crossed = -np.expm1(-rate * t) * sums[1, 0] / sums[:, 0].sum()
        _, mean, square = [1 - crossed, crossed] @ (sums / sums[:, :1])
        (variance,), (doubted,) = solution.at(t).moment(2)
        assert doubted or variance == pytest.approx(square - mean**2, rel=0.02)
        doubts += doubted
    assert doubts <= 10


def test_an_endless_horizon_ends_at_the_stationary_law():
    law = solve(SDE("-x", Brownian(0.1), Normal(-1, 0.1)), 1e22).at(1e22)
    assert law.sf(0.1 / np.sqrt(2)) == pytest.approx(stats.norm.sf(1), abs=1e-3)


def test_a_barrier_under_a_changing_drift_is_named():
    with pytest.warns(ToleranceWarning, match="barrier"):
        solve(SDE("x - x^3 + 1e-3*t/3e11", Brownian(0.14), Normal(-1, 0.1)), 3e11)


@pytest.mark.parametrize("tilt", [0.002, -0.004])
def test_wells_in_the_plane_get_their_weights(tilt):
    def weight(x):
        return np.exp((x**2 - x**4 / 2 + 2 * tilt * x) / 0.01)

    law = stationary(SDE([f"x - x^3 + {tilt}", "-y"], Brownian(0.1), Normal([-1, 0], 0.3)))
    left, right = integral(weight, -2, 0), integral(weight, 0, 2)
    assert law.converged
    assert law.marginal(0).sf(0) == pytest.approx(right / (left + right), abs=1e-3)


@pytest.mark.parametrize("drift", ["-sin(x) - y/2", "-x + x^3/25 - y", "-x"])
def test_a_pendulum_a_leaking_well_and_no_friction_have_no_law(drift):
    with pytest.raises(ValueError, match="no stationary law"):
        stationary(SDE(["y", drift], Brownian([0, 0.3]), Normal([0, 0], 0.3)))


def test_wells_far_from_the_start_are_found():
    law = stationary(SDE("300*tanh(x) - x", Brownian(3), Point(1)))
    np.testing.assert_allclose(law.cdf([-300, 0, 300]), [0.25, 0.5, 0.75], atol=1e-3)
