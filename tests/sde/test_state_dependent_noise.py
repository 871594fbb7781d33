import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, solve
from tests.sde.laws import cdf_error


@pytest.mark.parametrize("side", [1, -1])
def test_geometric_brownian_motion_is_read_as_ito(side):
    sde = SDE("0.03*x", Brownian("0.6*x"), Point(100 * side))
    law, levels = solve(sde, 4).at(4), np.linspace(0.01, 0.99, 50)
    exact = stats.lognorm(1.2, scale=100 * np.exp((0.03 - 0.18) * 4))
    np.testing.assert_allclose(law.cdf(side * exact.ppf(levels)), levels[::side], atol=1e-3)
    assert (side * law.rvs(100_000, rng=0) > 0).all()
    assert law.pdf([0, -side]).tolist() == [0, 0]
    assert "Itô" in str(sde)


def test_the_square_root_process():
    law = solve(SDE("1 - x", Brownian("0.8*sqrt(x)"), Point(0.3)), 2).at(2)
    scale = 0.64 * (1 - np.exp(-2)) / 4
    assert cdf_error(law, stats.ncx2(4 / 0.64, 0.3 * np.exp(-2) / scale, scale=scale)) < 1e-3


def test_noise_that_grows_on_the_whole_line():
    law = solve(SDE("-x", Brownian("sqrt(0.5*(1 + x^2))"), Normal(0, 0.5)), 15).at(15)
    assert cdf_error(law, stats.t(5, scale=5**-0.5)) < 1e-3


def test_a_drift_that_guards_a_half_line():
    # The Bessel process of dimension 3 is the distance of a Brownian motion in space from 0.
    law = solve(SDE("1/x", Brownian(1), Point(1)), 1).at(1)
    levels = np.linspace(0.01, 0.99, 50)
    np.testing.assert_allclose(law.cdf(np.sqrt(stats.ncx2(3, 1).ppf(levels))), levels, atol=1e-3)


@pytest.mark.parametrize(
    ("drift", "sigma", "start", "cause"),
    [
        ("0.1 - x", "sqrt(x)", Point(1), r"reaches x = 0.*Reflecting\(low=0\)"),
        ("1 - x", "0.3*sqrt(x)", Normal(0.1, 1), "one side of x = 0"),
        ("0.5 - x", "3*sqrt(x*(1 - x))", Point(0.5), "Feller"),
        ("0", "x", Point(0), "sigma is zero at the start"),
    ],
)
def test_what_needs_a_wall_is_refused_by_name(drift, sigma, start, cause):
    with pytest.raises(ValueError, match=cause):
        solve(SDE(drift, Brownian(sigma), start), 1)


def test_noise_with_a_floor_does_not_vanish():
    law = solve(SDE("0", Brownian("max(x, 0.1)"), Point(4)), 0.25).at(0.25)
    assert law.sf(4) == pytest.approx(stats.norm.sf(0.25), abs=1e-3)


def test_an_end_is_refused_only_once_it_is_reached():
    sde = SDE("0", Brownian("sqrt(x)"), Point(100))
    assert solve(sde, 1).at(1).var() == pytest.approx(100, rel=0.01)
    with pytest.raises(ValueError, match="reaches x = 0"):
        solve(sde, 100)


@pytest.mark.parametrize("noise", [Brownian(1), Brownian("0.1x")])
def test_overflow_is_named(noise):
    with pytest.raises(ValueError, match="floating-point"):
        solve(SDE("100x", noise, Point(1)), 10)


def test_a_kink_in_a_stretched_frame_is_resolved_in_few_steps():
    sde = SDE("0.515cos(0.968x) - 0.15x - x^3/5", Brownian("0.835max(x, 0.4425)"), Normal(0.3, 0.4))
    reports = []
    assert solve(sde, 1, progress=lambda *report: reports.append(report)).converged
    assert len(reports) < 500
