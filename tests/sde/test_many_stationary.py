import numpy as np
import pytest
from scipy import integrate

from psdviz import SDE, Brownian, Point, ToleranceWarning, stationary
from psdviz.sde import InputError

ORIGIN = Point([0, 0, 0])


def chain(dim, spring, tilt, sigma):
    def pulls(i):
        return "".join(f" + {spring}*(x{j} - x{i})" for j in (i - 1, i + 1) if 1 <= j <= dim)

    return SDE(
        [f"x{i} - x{i}^3 + {tilt}{pulls(i)}" for i in range(1, dim + 1)], Brownian(sigma), Point([-1] * dim)
    )


@pytest.mark.parametrize(("dim", "spring", "tilt", "sigma"), [(12, 0.5, 0.03, 0.8), (6, 3, 0.003, 0.25)])
def test_a_chain_matches_its_transfer_matrix(dim, spring, tilt, sigma):
    """The second has two wells, which no single axis can pass between."""
    law, x = stationary(chain(dim, spring, tilt, sigma)), np.linspace(-3, 3, 1001)
    own = np.exp((x**2 - x**4 / 2 + 2 * tilt * x) / sigma**2)
    link, weights = np.exp(-spring * np.subtract.outer(x, x) ** 2 / sigma**2), own
    for _ in range(dim - 1):
        weights = own * (link @ weights)
    assert law.converged
    assert law.marginal(0).cdf(x) == pytest.approx(
        (np.cumsum(weights) - weights / 2) / weights.sum(), abs=1e-3
    )


@pytest.mark.filterwarnings("error")
def test_correlated_noise_far_from_the_start():
    """The drift is D times the gradient of −(x − 300)² − y² − 1e4 z²."""
    sigma = [[1, 0, 0], [0.6, 0.8, 0], [0, 0, 1]]
    law = stationary(SDE(["300 - x - 0.6y", "0.6(300 - x) - y", "-1e4*z"], Brownian(sigma), ORIGIN))
    assert law.mean()[0] == pytest.approx(300, abs=1e-3)
    assert law.var() == pytest.approx([0.5, 0.5, 0.5e-4], rel=2e-3)


def test_a_shell():
    law = stationary(SDE([f"{x}*(1 - x^2 - y^2 - z^2)" for x in "xyz"], Brownian(0.5), ORIGIN))
    moments = [integrate.quad(lambda r, k=k: r**k * np.exp(4 * r**2 - 2 * r**4), 0, 4)[0] for k in (2, 4)]
    assert law.var() == pytest.approx([moments[1] / moments[0] / 3] * 3, rel=2e-3)


def test_long_tails_are_doubted():
    with pytest.warns(ToleranceWarning, match="variance"):
        stationary(SDE(["-2x/(1 + x^2)", "-y", "-z"], Brownian(1), ORIGIN)).var()
    with pytest.warns(ToleranceWarning, match="longer tails"):
        assert not stationary(SDE(["-x/(1 + x^2)", "-y", "-z"], Brownian(1), ORIGIN)).converged


@pytest.mark.parametrize(
    ("drift", "sigma", "cause"),
    [
        (["y - x", "-x - y", "-z"], 1, "circulates between x and y"),
        (["-x + 2step(y)", "-y", "-z"], 1, "circulates where it changes sharply"),
        (["-x", "-y + 0.3step(x - 1)", "-z"], 1, "circulates where it changes sharply"),
        (["y", "-x - y", "-z"], [0, 1, 1], "noise in every direction"),
        (["y - x", "x - 2y + z", "y - z"], 1, "no stationary law"),
        (["-x + x^3/25", "-y", "-z"], 1, "no stationary law"),
        (["-x + sin(t)", "-y", "-z"], 1, "depends on t"),
    ],
)
def test_the_rest_is_refused_by_name(drift, sigma, cause):
    with pytest.raises(InputError, match=cause):
        stationary(SDE(drift, Brownian(sigma), ORIGIN))
