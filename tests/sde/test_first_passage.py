import numpy as np
import pytest
from scipy import integrate, special

from psdviz import SDE, Absorbing, Brownian, Normal, Point, Reflecting, Stable, first_passage, solve

BOTH, ORIGIN = [Absorbing(low=-1, high=1)], [Absorbing(low=0)]


@pytest.mark.parametrize(
    ("sde", "mean", "std"),
    [
        (SDE("0", Brownian(1), Point(0), walls=BOTH), 1, np.sqrt(2 / 3)),
        (SDE("0", Brownian(1), Point(0), walls=[Reflecting(low=0), Absorbing(high=1)]), 1, np.sqrt(2 / 3)),
        (SDE("-0.01", Brownian(1), Point(1), walls=ORIGIN), 100, 1000),
        (SDE("-2", Brownian(1), Normal(5, 0.5), walls=ORIGIN), 2.5, np.sqrt(5 / 8 + 1 / 16)),
        (SDE("0", Brownian(1), Point(1), walls=ORIGIN), np.inf, np.inf),
        (SDE("0", Stable(1.5), Point(1), walls=ORIGIN), np.inf, np.inf),
    ],
)
def test_the_mean_and_the_spread(sde, mean, std):
    found = first_passage(sde)
    assert (found.mean, found.std, found.probability()) == pytest.approx((mean, std, 1), rel=1e-3)


def test_a_barrier_of_25_kt():
    diffusion = 0.01
    sde = SDE("x - x^3", Brownian(np.sqrt(2 * diffusion)), Point(-1), walls=[Absorbing(high=1)])
    x = np.linspace(-3, 1, 400_001)
    gibbs = np.exp((x**2 / 2 - x**4 / 4) / diffusion, where=x > -2, out=np.zeros_like(x))
    behind, ahead = integrate.cumulative_trapezoid(gibbs, x, initial=0), x >= -1
    mean = integrate.trapezoid(behind[ahead] / gibbs[ahead], x[ahead]) / diffusion
    found = first_passage(sde)
    assert (found.mean, found.barrier) == pytest.approx((mean, 25), rel=1e-3)
    assert found.kramers == pytest.approx(np.sqrt(2) * np.pi * np.exp(25), rel=1e-3)
    assert solve(sde, mean).survival(mean) == pytest.approx(1 / np.e, abs=1e-3)


def test_an_exit_that_is_not_certain():
    found = first_passage(SDE("1", Brownian(1), Point(1), walls=ORIGIN))
    assert found.probability("low") == pytest.approx(np.exp(-2), abs=1e-4)
    assert found.mean == np.inf
    assert "86% of the paths never leave" in found.message


@pytest.mark.parametrize(("alpha", "x"), [(1, 0), (1.5, 0.9), (1.8, 0.9)])
def test_jumps_over_a_wall(alpha, x):
    """The mean is Getoor's, and the chance Blumenthal, Getoor and Ray's."""
    found = first_passage(SDE("0", Stable(alpha), Point(x), walls=BOTH))
    error = max(
        abs(found.mean * special.gamma(1 + alpha) / (1 - x * x) ** (alpha / 2) - 1),
        abs(found.probability("high") - special.betainc(alpha / 2, alpha / 2, (1 + x) / 2)),
    )
    assert error < min(1e-3, 3 * found.error_estimate)


def test_leaving_a_square():
    walls = [Absorbing(low=-1, high=1, axis=axis) for axis in (0, 1)]
    found, k = (
        first_passage(SDE(["0", "0"], Brownian(1), Point([0, 0]), walls=walls), tol=5e-3),
        np.arange(1, 20, 2),
    )
    torsion = 1 - 32 / np.pi**3 * np.sum(np.sin(k * np.pi / 2) / k**3 / np.cosh(k * np.pi / 2))
    assert (found.mean, found.probability("low", axis=1)) == pytest.approx((torsion, 0.25), rel=5e-3)


@pytest.mark.parametrize(
    ("drift", "walls", "cause"), [("t", BOTH, "without t"), ("0", [], "no absorbing wall")]
)
def test_what_has_no_answer_is_refused(drift, walls, cause):
    with pytest.raises(ValueError, match=cause):
        first_passage(SDE(drift, Brownian(1), Point(0), walls=walls))
