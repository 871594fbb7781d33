"""Walls, exits and general noise in the SDE lab, against closed forms."""

import io
from dataclasses import replace
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import integrate, special, stats

from psdviz import SDE, Absorbing, Brownian, Point, first_passage, solve
from psdviz.dashboard import SDELab
from psdviz.dashboard.sde import verdicts, walls
from psdviz.dashboard.shell import Page
from psdviz.sde import simulate
from tests.driver import PATIENCE, PHONE

DECISION = {"preset": "decision", "view": "exit"}
PLANE = {"dim": 2, "tol": 0.02, "t_end": 0.3, "std": 0.15}


def upper_chance(low, high, v=1):
    """For dX = v dt + dW from 0."""
    return np.expm1(2 * v * low) / np.expm1(2 * v * (low - high))


def card(lab, title):
    return next(card for card in lab.result and lab.scene.cards if card.title == title)


def layer(lab, title, label):
    return next(layer for layer in card(lab, title).at(-1).layers if layer.label == label).data


def table(lab):
    exits = card(lab, "Exits")
    return pd.DataFrame(exits.rows, columns=["", "ever", "by_the_end", "simulated"]).set_index("")


def refusal(**values):
    lab = SDELab(**values)
    with pytest.raises(ValueError, match=r"\w"):
        _ = lab.result
    return lab._sidebar._errors


def test_a_decision_has_its_closed_form_on_screen_in_its_link_and_in_its_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = SDELab(**DECISION, low_at=-0.5)
    right, exits = upper_chance(-0.5, 1), table(lab)
    assert exits.ever["High wall"] == round(right, 3)
    assert exits.ever["Mean time"] == pytest.approx(right - 0.5 * (1 - right), abs=1e-3)
    np.testing.assert_allclose(*exits[["by_the_end", "simulated"]][:4].to_numpy(float).T, atol=0.02)
    curve, bars = (layer(lab, "Exit at the high wall", label) for label in ("Solution", "Simulated"))
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(exits.by_the_end["High wall"], abs=2e-3)
    assert bars["top"] @ (bars["right"] - bars["left"]) == pytest.approx(
        exits.simulated["High wall"], abs=1e-3
    )
    assert Page(lab.state.link()).lab.result.sde.boundaries == lab.result.sde.boundaries
    exec(lab.script(), script := {})
    assert script["passage"].probability("high") == pytest.approx(right, abs=1e-4)
    assert script["time_inside"] == pytest.approx(exits.by_the_end["Mean time"], abs=1e-3)


def test_kramers_estimate_stands_beside_the_mean():
    lab = SDELab(preset="kramers", view="exit", sigma=0.15, t_end=2)
    exits, kramers = table(lab), 2 * np.pi / np.sqrt(2) * np.exp(0.5 / 0.15**2)
    assert exits.ever["Kramers"] == pytest.approx(kramers, rel=0.01)
    assert exits.ever["Mean time"] == pytest.approx(kramers, rel=0.03)
    assert exits.by_the_end["High wall"] == "<0.001"
    assert "do not trust this shape" in card(lab, "Exit at the high wall").caption


def test_an_exit_that_is_not_certain_is_said_to_be_so():
    lab = SDELab(**DECISION, low_wall="none", parameters={"v": -0.5, "a": 1}, t_end=0.5)
    assert table(lab).ever[:3].tolist() == [0.368, 0.632, np.inf]
    assert "Exit is not certain: 63% never leave" in lab.scene.verdict.detail


def test_a_moving_wall_is_drawn_where_it_is_and_keeps_its_motion_when_dragged():
    lab = SDELab(**DECISION, drift="0", low_wall="none", high_at="1 - 0.3*t", t_end=1, tol=5e-3)
    left = stats.norm.cdf(-0.7) + np.exp(0.6) * stats.norm.cdf(-1.3)
    assert table(lab).loc["High wall"].tolist()[:2] == ["—", round(left, 3)]
    assert layer(lab, "Density", "Absorbing")["x"] == pytest.approx(0.7)
    assert layer(lab, "Density", "PSD model")["x"].max() < 0.7
    lab.board.receive({"handle": "x high", "start": 0.7, "end": 0.9})
    assert lab.state.high_at == "1 - 0.3*t + 0.2"
    assert walls._shifted(lab.state.high_at, -0.5) == "1 - 0.3*t - 0.3"


def test_a_motor_turns_at_stratonovichs_velocity():
    force, diffusion = 0.8, 0.5

    def uphill(y, x):
        return np.exp((np.cos(x - y) - np.cos(x) - force * y) / diffusion)

    integral = integrate.dblquad(uphill, 0, 2 * np.pi, 0, 2 * np.pi)[0]
    velocity = -2 * np.pi * diffusion * np.expm1(-2 * np.pi * force / diffusion) / integral
    lab = SDELab(preset="motor", view="stationary")
    said = card(lab, "Stationary density").caption.partition("mean velocity of ")[2]
    assert float(said.rstrip(".")) == pytest.approx(velocity, rel=0.01)
    lab.state.set(view="quantities", t_end=20)
    assert card(lab, "Mean velocity").layers[-1].data["y"][-1] == pytest.approx(velocity, rel=0.01)
    np.testing.assert_allclose(
        layer(lab, "Probability current", "Current")["y"], velocity / 2 / np.pi, rtol=0.03
    )


def test_a_matrix_of_formulas_is_read_as_stratonovich_and_checked_against_paths():
    noise = {"sigma_formula": "0.4*x", "sigma_yx": "0.3*y", "sigma_formula_y": "0.4*y"}
    lab = SDELab(
        **PLANE, **noise, noise="state", calculus="stratonovich", drift="0", drift_y="0", mean=1, mean_y=2
    )
    assert lab.result.at(0.3).mean() == pytest.approx([np.exp(0.024), 2 * np.exp(0.0375)], rel=0.005)
    assert lab.result.at(0.3).cov()[0, 1] == pytest.approx(2 * np.exp(0.0615) * np.expm1(0.036), rel=0.1)
    assert "no independent reference. Simulated paths agree" in lab.scene.verdict.detail
    assert layer(lab, "Marginal of y", "Simulated")["y"].size


def test_brownian_and_stable_noise_add_up():
    lab = SDELab(drift="0", noise="both", alpha=1, scale=0.5, mean=0, t_end=1, view="quantities")
    assert lab.result.at(1).pdf(0.7) == pytest.approx(
        special.voigt_profile(0.7, np.hypot(1, 0.4), 0.5), rel=0.01
    )
    assert "psdviz.Brownian(1.0) + psdviz.Stable(1.0, scale=0.5)" in lab.script()


@pytest.mark.parametrize(
    ("values", "field", "cause"),
    [
        ({"mean": 2}, "start", "beyond the absorbing wall at 1"),
        ({"low_at": 2}, "walls", "must be below the high one"),
        ({"high_at": ""}, "high_at", "Say where"),
        ({"high_at": "1 +"}, "high_at", "Cannot read the wall’s place"),
        ({"high_at": "__import__('os')"}, "high_at", "Cannot read"),
        ({"preset": "motor", "drift": "-x"}, "drift", "not periodic"),
        ({"preset": "motor", "noise": "stable"}, "walls", "not supported"),
        ({"preset": "wright-fisher", "low_wall": "none"}, "walls", "an absorbing wall under Walls"),
        ({"preset": "heston", "sigma_yx": "("}, "sigma_yx", "Cannot read σ"),
    ],
)
def test_a_refusal_goes_beside_its_cause(values, field, cause):
    assert cause in refusal(**{"preset": "decision"} | values)[field]


def test_the_slider_that_crossed_the_walls_stays_to_put_them_right():
    lab = SDELab(preset="decision", parameters={"v": 1, "a": -1})
    assert "parameter:a" in {item.key for root in lab.controls() if root for item in root.walk()}


def test_a_new_wall_cuts_into_the_law_in_its_own_units_and_leaves_the_start_inside():
    lab = SDELab(preset="geometric", view="quantities")
    before = lab.result.at(2)
    for wall in walls.WALLS[0]:
        lab.choose_wall(wall, "absorbing")
    assert 0.01 < before.cdf(float(lab.state.low_at)) <= 0.05
    assert 0.01 < before.sf(float(lab.state.high_at)) <= 0.05
    lab.state.set(view="exit")
    lab.choose_circle(0, True)
    assert lab.state.view == "solution"


def test_a_saved_solution_shows_its_exits_and_its_walls_stay_put():
    SDELab(**DECISION, low_at=-0.5).result.save(file := io.BytesIO())
    lab = SDELab(source="saved", saved=("decision.npz", file.getvalue()), view="exit")
    assert table(lab).ever["High wall"] == round(upper_chance(-0.5, 1), 3)
    lab.board.receive({"handle": "x high", "start": 1, "end": 2})
    assert lab.state.high_at == ""


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
def test_the_verdict_covers_the_paths_the_mean_and_the_last_survivors():
    one, other = (SDE(v, Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)]) for v in ("1", "0.5"))
    fit, none = solve(one, 3), ValueError("None.")
    own, wrong = (simulate(sde, 3, paths=2000, times=[3], rng=0) for sde in (one, other))
    assert verdicts.of_exit(fit, first_passage(one), none, own).level == "good"
    assert verdicts.of_exit(fit, None, none, wrong).headline == "Simulated paths disagree"
    rough = replace(first_passage(one), error_estimate=0.02)
    assert verdicts.of_exit(fit, rough, None, None).headline == "Tolerance missed"
    exits = replace(fit.exits, late_errors=0.05 + fit.exits.late_errors)
    doubtful = replace(fit, _laws=replace(fit.laws, exits=exits), exits=exits)
    assert verdicts.of_solution(doubtful).headline == "Few paths are left"


def test_dragging_a_wall_moves_the_exit_probability_to_its_closed_form(app):
    page = app.open("preset=decision&view=exit").page
    chance = page.get_by_role("row", name="High wall").get_by_role("cell").nth(1)
    expect(chance).to_have_text("0.881", timeout=PATIENCE)
    with app.updating():
        app.drag("Density", (-1, 0.5), (-0.4, 0.5))
    low = float(app.control("low_at").locator("input").input_value())
    assert low == pytest.approx(-0.4, abs=0.02)
    assert float(chance.inner_text()) == pytest.approx(upper_chance(low, 1), abs=1e-3)
    assert dict(parse_qsl(page.url.partition("?")[2])) == DECISION | {"low_at": str(low)}

    # A wall that is dragged past the start is refused, and all that is shown stays the last result's.
    app.drag("Density", (low, 0.5), (0.5, 0.5))
    assert "beyond the absorbing wall" in app.error("start")
    assert app.series("Density", "Absorbing")["x"] == low
    times = pd.read_csv(io.BytesIO(app.export("exit times")))["exit_time"]
    assert times.clip(upper=2).mean() == pytest.approx(low + (1 - low) * upper_chance(low, 1), abs=0.04)
    app.drag("Density", (0.1, 0.2), (0.7, 0.8))
    page.wait_for_url("**zoom=density*")


def test_a_finger_drags_a_wall_that_a_preset_brought_into_view(visit, server):
    app = visit(server, **PHONE).open("view=stationary")
    expect(app.control("low_wall")).to_be_hidden()
    app.enter("preset", "A firing neuron")
    expect(app.control("low_wall")).to_be_visible()
    assert app.control("preset").locator("optgroup:has(:checked)").get_attribute("label") == "Walls and exits"
    app.set("view", "Solution")
    with app.updating():
        app.swipe(app.pixel("Density", 1, 1), app.pixel("Density", 0.7, 1))
    assert app.series("Density", "Absorbing")["x"] == pytest.approx(0.7, abs=0.02)
