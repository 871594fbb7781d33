import holoviews as hv
import numpy as np
import pytest
from scipy import stats

import psdviz
from psdviz import SDE, Brownian, Normal, Point, PSDModel, Stable, fit_drift, solve
from psdviz.plots.registry import charts
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.solutions import moments_chart, moments_table
from psdviz.sde import simulate


def spring(dim):
    """It starts in its stationary law, the standard normal."""
    sde = SDE([f"-{axis}" for axis in "xyz"[:dim]], Brownian(np.sqrt(2)), Normal([0] * dim, 1))
    return solve(sde, 0.2, tol=1e-2)


def drawn(figure, kind):
    hv.render(figure)
    return figure.traverse(specs=[kind])


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_a_solution_and_its_law_show_every_marginal(dim):
    solution = spring(dim)
    for result in (solution, solution.at(0.1)):
        curves = [
            curve for curve in drawn(psdviz.plot(result, samples=500), hv.Curve) if curve.label == "PSD model"
        ]
        assert len(curves) == dim
        for x, y in (curve.array().T for curve in curves):
            np.testing.assert_allclose(y, stats.norm.pdf(x), atol=0.02)


def test_a_map_is_the_right_way_up():
    model = PSDModel([[1, 2], [-3, -3]], 2.0, np.diag([1.0, 0.0]))
    (image,) = drawn(psdviz.plot(model), hv.Image)
    x, y, values = image.array().T
    assert (x[values.argmax()], y[values.argmax()]) == pytest.approx((1, 2), abs=0.1)


def test_a_histogram_matches_the_density_though_the_tails_leave_the_view():
    law = solve(SDE("-x", Stable(1), Normal(0, 1)), 1, tol=1e-2).at(1)
    bars = charts(law, samples=200_000)[0].layers[0].data
    assert (area := bars["top"] @ (bars["right"] - bars["left"])) < 0.98
    assert area == pytest.approx(law.probability(bars["left"][0], bars["right"][-1]), abs=0.003)


@pytest.mark.parametrize(("noise", "jumps"), [(Brownian(1), False), (Stable(1.2), True)])
def test_only_jumps_are_marked_as_jumps(noise, jumps):
    paths = simulate(SDE("-x", noise, Normal(0, 1)), 1, paths=8, steps=1000, rng=0)
    assert bool(drawn(psdviz.plot(paths), hv.Segments)) == jumps


def test_a_table_drift_passes_through_its_points():
    x = np.linspace(-2, 2, 30)
    (curve,) = drawn(psdviz.plot(fit_drift(x, np.sin(x))), hv.Curve)
    along, values = curve[-2:2].array().T
    np.testing.assert_allclose(values, np.sin(along), atol=1e-3)


def test_the_table_of_moments_marks_those_in_doubt():
    solution = solve(SDE("0", Brownian("0.8x"), Point(1)), 10)
    film = Film.of(solution)
    table = moments_table(solution, film)
    assert table.columns[-1] == "In doubt"
    assert [row[-1] for row in table.rows[:: len(table.rows) - 1]] == ["", table.columns[2]]
    assert "too far out in the tails" in moments_chart(solution, film).caption
