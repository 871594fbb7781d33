import holoviews as hv
import numpy as np
import pytest
from scipy import stats

import psdviz
from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Normal,
    Periodic,
    Point,
    PSDModel,
    Reflecting,
    Stable,
    first_passage,
    fit_drift,
    solve,
    stationary,
)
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


def test_a_density_ends_at_its_walls_and_the_exits_are_drawn():
    sde = SDE("0", Brownian(1), Point(1), walls=[Absorbing(low=0)])
    solution = solve(sde, 1)
    curves = {curve.label: curve for curve in drawn(psdviz.plot(solution), hv.Curve)[::-1]}
    x, density = curves["PSD model"].array().T
    inside = stats.norm.cdf(1) - stats.norm.cdf(-1)
    assert 0 < x.min() < 0.02
    np.testing.assert_allclose(density, (stats.norm.pdf(x, 1) - stats.norm.pdf(x, -1)) / inside, atol=0.01)
    t, survival = curves["Solution"].array().T
    np.testing.assert_allclose(survival, stats.levy.sf(t), atol=1e-3)
    t, flux = drawn(psdviz.plot(solution.exit_time()), hv.Curve)[0].array().T
    np.testing.assert_allclose(flux, stats.levy.pdf(t), atol=0.005)


def test_a_first_passage_has_a_bar_for_the_paths_that_never_leave():
    passage = first_passage(SDE("1", Brownian(1), Point(1), walls=[Absorbing(low=0)]))
    bars, *_ = drawn(psdviz.plot(passage), hv.Rectangles)
    np.testing.assert_allclose(bars.dimension_values(3), [np.exp(-2), -np.expm1(-2)], atol=1e-3)


def test_a_density_that_is_infinite_at_a_wall_leaves_room_for_the_rest():
    law = stationary(SDE("0.25 - x", Brownian("sqrt(x)"), Point(0.3), walls=[Reflecting(low=0)]))
    (chart,), exact = charts(law), stats.gamma(0.5, scale=0.5)
    assert chart.range("x")[1] > exact.ppf(0.99)
    assert exact.pdf(0.1) < chart.range("y")[1] < exact.pdf(0.01)


def test_a_path_ends_on_the_wall_that_absorbs_it():
    sde = SDE("0", Brownian(1), Point(0), walls=[Absorbing(low=-1, high="1 - t/4")])
    paths = simulate(sde, 2, paths=8, rng=0)
    exits = next(layer for layer in charts(paths)[0].layers if layer.label == "Exit").data
    assert sorted(exits["x"]) == sorted(filter(np.isfinite, paths.exit_time()))
    assert ((exits["y"] == -1) | np.isclose(exits["y"], 1 - exits["x"] / 4)).all()


def test_a_path_round_a_circle_neither_jumps_nor_streaks_across_it():
    paths = simulate(SDE("5", Brownian(0.2), Point(0), walls=[Periodic(low=0, high=1)]), 1, paths=3, rng=0)
    assert not drawn(psdviz.plot(paths), hv.Segments)
    assert max(np.nanmax(np.abs(np.diff(layer.data["y"]))) for layer in charts(paths)[0].layers[:2]) < 0.2
