"""Modes, committors, bridges and expectations in the SDE lab, against closed forms."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from psdviz.dashboard import SDELab
from tests.driver import FIND_PLOT, PATIENCE, READ_SERIES

expect.set_options(timeout=PATIENCE)


def curve(lab, title, frame=-1):
    chart = next(card for card in lab.result and lab.scene.cards if card.title == title)
    return [layer for layer in chart.at(frame).layers if layer.role == "model"][-1].data.values()


def test_a_law_that_turns_has_its_rates_in_the_complex_plane():
    lab = SDELab(preset="motor", drift="2", view="modes")
    fading, turning = curve(lab, "Rates")
    assert (fading[1], abs(turning[1])) == pytest.approx((0.5, 2), rel=0.01)


def test_a_continuous_spectrum_shows_the_modes_that_there_are():
    lab = SDELab(drift="-3*tanh(x)", view="modes")
    assert 1 <= len(lab.result.rates) < 6
    assert "Spectrum of x" in [card.title for card in lab.scene.cards]


def test_the_gap_can_be_swept():
    lab = SDELab(preset="ornstein-uhlenbeck", view="sweep", quantity="gap", sweep_points=2)
    assert lab.result.table["value"].tolist() == pytest.approx([0.25, 2], rel=2e-3)


def test_the_exit_view_has_the_committor_and_the_mean_time():
    lab = SDELab(preset="decision", drift="0", view="exit", t_end=0.3, tol=0.01)
    x, chance = curve(lab, "Committor")
    np.testing.assert_allclose(chance, (1 + x) / 2, atol=0.01)
    x, time = curve(lab, "Mean exit time")
    np.testing.assert_allclose(time, 1 - x**2, atol=0.01)


def test_a_bridge_follows_either_end(app):
    page = app.open("drift=0&start=point&mean=0&t_end=1&view=bridge&bridge_end=1&position=0.5").page
    page.mouse.move(*app.pixel("Bridge", 1, 1))
    page.mouse.down()
    page.mouse.move(*app.pixel("Bridge", 0.8, -0.5), steps=4)
    arrived = f"(names) => Math.abs(({READ_SERIES})(names).y.at(-1) + 0.5) < 0.05"
    page.wait_for_function(arrived, arg=["Bridge", "Widest path"])
    with app.updating():
        page.mouse.up()
    with app.updating():
        app.drag("Bridge", (0, 0), (0, 0.5))
    ends = app.series("Bridge", "Ends")
    assert [*ends["x"], *ends["y"]] == pytest.approx([0, 1, 0.5, -0.5], abs=0.05)
    law = app.series("Density", "PSD model")
    np.testing.assert_allclose(law["y"], stats.norm(ends["y"].mean(), 0.5).pdf(law["x"]), atol=0.01)
    page.mouse.click(*app.pixel("Bridge", 0.5, 0))
    assert len(app.series("Bridge", "Ends")["x"]) == 2


def test_in_the_plane_the_end_that_is_chosen_can_be_reached():
    assert SDELab(preset="duffing", view="bridge", tol=0.03).result.converged


def value_on_screen(app):
    columns = app.page.evaluate(
        f"Object.values(({FIND_PLOT})('Value').model.renderers[1].data_source.data).map((c) => [...c])"
    )
    return dict(zip("xy", np.array(columns), strict=True))


def test_a_payoff_is_played_backward_to_black_and_scholes(app):
    app.open("preset=geometric&t_end=1&view=expectation&payoff=x").set("payoff", "max(x - 100, 0)")
    value = value_on_screen(app)
    assert np.interp(100, value["x"], value["y"]) == pytest.approx(10.45, abs=0.03)
    assert "\nt = 0.0\n" in app.script()
    app.page.locator(".player input").press("Home")
    expect(app.page.locator(".player output")).to_have_text("t = 1")
    value = value_on_screen(app)
    np.testing.assert_allclose(value["y"], np.maximum(value["x"] - 100, 0))


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"view": "expectation", "payoff": "x +"}, "payoff"),
        ({"view": "expectation", "payoff": "log(x)"}, "payoff"),
        ({"view": "expectation", "discount": "q"}, "discount"),
        ({"view": "bridge", "preset": "decision", "bridge_end": 3}, "bridge_end"),
    ],
)
def test_a_refusal_stands_beside_its_control(values, field):
    lab = SDELab(**values)
    with pytest.raises(ValueError, match=r"\w"):
        _ = lab.result
    assert list(lab._sidebar._errors) == [field]


def kept_layers(lab, title):
    chart = next(card for card in lab.result and lab.scene.cards if card.title == title)
    return [layer.data for layer in chart.at(-1).layers if layer.role == "kept"]


def figures_of(lab):
    exec(lab.script().partition("hv.save")[0], names := {})
    return names["figures"]


def test_kept_rates_and_spectra_lie_under_the_present_ones():
    lab = SDELab(preset="ornstein-uhlenbeck", view="modes", parameters={"k": 2})
    lab.keep()
    lab.state.set(parameters={"k": 3})
    assert kept_layers(lab, "Rates")[0]["y"] == pytest.approx(2 * np.arange(6), abs=0.02)
    frequency, power = kept_layers(lab, "Spectrum of x")[0].values()
    assert power == pytest.approx(2 / (4 + (2 * np.pi * frequency) ** 2), rel=0.01)
    assert len(figures_of(lab)) == 4


def test_a_kept_expectation_has_its_own_end_time():
    lab = SDELab(drift="0", view="expectation", payoff="x^2", t_end=1)
    lab.keep()
    lab.state.set(t_end=2)
    x, value = kept_layers(lab, "Value")[0].values()
    assert value == pytest.approx(x**2 + 1, rel=0.01)
    assert len(figures_of(lab)) == 2


def test_a_map_of_values_stands_alone_and_says_so():
    lab = SDELab(preset="rotating-ou", view="expectation", t_end=0.5, tol=0.02)
    lab.keep()
    assert kept_layers(lab, "Value") == []
    assert "is not drawn" in lab.scene.verdict.detail


@pytest.mark.parametrize("view", ["modes", "expectation"])
def test_between_walls_no_curve_leaves_its_chart(view):
    lab = SDELab(preset="motor", view=view, payoff="cos(x)")
    chart = lab.result and lab.scene.cards[view == "modes"]
    low, high = chart.range("y")
    for layer in chart.layers:
        if layer.role != "wall":
            assert low < layer.data["y"].min() < layer.data["y"].max() < high
