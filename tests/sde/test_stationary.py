import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Point, Stable, stationary
from tests.sde.laws import cdf_error, error_against_density


@pytest.mark.parametrize(
    ("drift", "noise", "start", "exact"),
    [
        ("-1e3*(x - 50)", Brownian(0.02), Normal(0, 1), stats.norm(50, 0.02 / np.sqrt(2e3))),
        ("-sign(x)", Brownian(1), Point(3), stats.laplace(0, 0.5)),
        ("1 - x", Brownian("0.5*sqrt(x)"), Point(3), stats.gamma(8, scale=1 / 8)),
        ("-x", Brownian("sqrt(1 + x^2)"), Point(0), stats.t(3, scale=3**-0.5)),
        ("-2x", Stable(1), Point(3), stats.cauchy(0, 0.5)),
    ],
)
def test_exact_laws_on_the_line(drift, noise, start, exact):
    law = stationary(SDE(drift, noise, start))
    assert law.converged
    assert cdf_error(law, exact) < min(1e-3, 3 * law.error_estimate)


def test_a_well_that_the_start_never_sees():
    law = stationary(SDE("0.02 + x - x^3", Brownian(0.2), Normal(-1, 0.05)))
    assert error_against_density(law, lambda x: np.exp((0.02 * x + x**2 / 2 - x**4 / 4) / 0.02), -2, 2) < 1e-3


def test_cauchy_noise_in_a_quartic_well():
    law = stationary(SDE("-x^3", Stable(1), Normal(0, 1)))
    assert error_against_density(law, lambda x: 1 / (1 - x**2 + x**4), -100, 100) < 1e-3


def test_jumps_fill_symmetric_wells_equally():
    assert stationary(SDE("x - x^3", Stable(1.5, scale=0.2), Point(-1))).cdf(0) == pytest.approx(
        0.5, abs=1e-3
    )


def test_a_weak_pull_makes_the_tail_heavier_than_the_jumps():
    law = stationary(SDE("-tanh(x)", Stable(1.7), Point(0)), tol=3e-3)
    assert np.log(law.sf(30) / law.sf(300)) / np.log(10) == pytest.approx(0.7, abs=0.1)
    assert not law.has_mean


def test_degenerate_noise_in_the_plane():
    law = stationary(SDE(["y", "x - x^3 - 0.5y"], Brownian([0, np.sqrt(0.5)]), Normal([-1, 0], 0.4)))
    assert error_against_density(law.marginal(0), lambda x: np.exp(x**2 - x**4 / 2), -5, 5) < 1e-3
    assert cdf_error(law.marginal(1), stats.norm(0, np.sqrt(0.5))) < 1e-3


def test_a_narrow_law_far_from_the_start():
    law = stationary(SDE(["y", "-100(x - 30) - 5y"], Brownian([0, 0.1]), Normal([0, 0], 1)))
    assert cdf_error(law.marginal(0), stats.norm(30, np.sqrt(1e-5))) < 1e-3


@pytest.mark.parametrize(
    ("drift", "noise"),
    [
        ("0", Brownian(1)),
        ("x", Brownian(1)),
        ("-sin(x)", Brownian(1)),
        ("-0.3x/(1 + x^2)", Brownian(1)),
        ("sin(t) - x", Brownian(1)),
        ("-0.1x", Brownian("x")),
        ("-x/(1 + x^2)", Stable(1.5)),
        (["y", "-x"], Brownian(1)),
        (["-x", "y/2"], Brownian(1)),
        (["-x", "0"], Brownian(1)),
    ],
)
def test_no_stationary_law(drift, noise):
    with pytest.raises(ValueError, match="no stationary law"):
        stationary(SDE(drift, noise, Point([1, 1] if isinstance(drift, list) else 1)))


@pytest.mark.parametrize(("centre", "depth"), [([8, 0], 33), ([5, -5, 3], 31)])
def test_a_well_with_a_small_basin_gets_its_weight(centre, depth):
    offsets = [f"({name} - ({c}))" for name, c in zip("xyz", centre, strict=False)]
    pit = "*".join(f"exp(-{offset}^2/2)" for offset in offsets)
    drift = [f"-{name} - {depth}*{offset}*{pit}" for name, offset in zip("xyz", offsets, strict=False)]
    law = stationary(SDE(drift, Brownian(1), Point([0] * len(centre))))
    grid = np.ix_(*(np.arange(min(c, 0) - 4, max(c, 0) + 2, 0.08) + 0.04 for c in centre))
    bump = np.exp(-sum((x - c) ** 2 for x, c in zip(grid, centre, strict=True)) / 2)
    density = np.exp(2 * depth * bump - sum(x**2 for x in grid))
    assert law.marginal(0).cdf(3.2) == pytest.approx(density[:90].sum() / density.sum(), abs=1e-3)


def test_points_that_chatter_on_a_jump_do_not_count_as_escaping():
    law = stationary(SDE(["-x + 2step(y)", "-y"], Brownian(1), Point([0, 0])))
    assert law.mean() == pytest.approx([1, 0], abs=2e-3)


def test_a_slow_curve_far_out_is_no_equilibrium():
    """At rest d E[x²] = 0, which fixes E[xy] for van der Pol's oscillator."""
    law = stationary(SDE(["y", "0.7(1 - x^2)*y - x"], Brownian([0.5, 0.6]), Point([0, 0])), tol=5e-3)
    assert law.expect(lambda x: x.prod(axis=1)) == pytest.approx(-(0.5**2) / 2, abs=0.01)


def test_paths_that_turn_back_close_to_an_axis_do_not_count_as_escaping():
    """The Brusselator's drifts sum to 1 − x."""
    sde = SDE(["1 - 3x + x^2*y", "2x - x^2*y"], Brownian(["0.1x", "0.1y"]), Point([1, 2]))
    assert stationary(sde, tol=1e-2).mean()[0] == pytest.approx(1, abs=0.01)
