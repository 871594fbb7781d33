"""What the SDE lab says, and where: the status line, the readings, the slider's stops and first guesses."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from psdviz.dashboard import SDELab
from psdviz.dashboard.scene import Verdict
from psdviz.plots.sde.film import round_steps
from tests.driver import PATIENCE

expect.set_options(timeout=PATIENCE)


def test_the_status_line_is_one_sentence_and_the_rest_unfolds(app):
    page = app.open().page
    assert re.fullmatch(
        r"Converged\. Probabilities are right to about \S+ within the tolerance of 0.001\.", app.status
    )
    expect(page.locator(".facts")).to_be_hidden()
    page.get_by_role("button", name="Details").click()
    expect(page.locator(".facts")).to_be_visible()
    assert "against the grid reference" in app.details


def test_the_worst_part_of_a_verdict_gives_its_line_and_colour():
    good = Verdict("good", "Converged", "In full.", gist="In short.").adding("An aside.")
    assert good.on_screen() == {
        "level": "good",
        "headline": "Converged",
        "detail": "In short.",
        "facts": "In full. An aside.",
    }
    worse = good.adding("They differ.", "Your samples differ").adding("They agree.", leads=True).on_screen()
    assert (worse["level"], worse["detail"]) == ("warning", "They differ.")
    assert worse["facts"] == "In full. An aside. They agree."


def test_the_mean_and_spread_follow_the_time_slider(app):
    page = app.open("drift=-x&mean=2&std=0.5").page
    expect(page.locator(".reading").first).to_have_text("mean 0.27, s.d. 0.70")
    page.locator(".player input").press("Home")
    expect(page.locator(".reading").first).to_have_text("mean 2.00, s.d. 0.50")
    app.open("preset=stable-ou&t_end=0.5")
    expect(page.locator(".reading").first).to_contain_text("median")


@pytest.mark.parametrize(("first", "last"), [(0, 2), (0.003, 1), (0, 3.21), (1e-11, 7e-9), (0, 300)])
def test_the_slider_stops_on_round_times(first, last):
    times = round_steps(first, last, 51)
    assert (times[0], times[-1]) == (first, last)
    assert 35 < len(times) < 75
    assert np.diff(times).min() > np.diff(times).max() / 6
    assert all(float(f"{t:.3g}") == t for t in times[1:-1])


def test_a_link_and_a_script_have_the_round_time_on_screen():
    lab = SDELab(preset="point-start", position=0.3)
    assert lab.result is not None
    assert lab.scene.frames[lab.board.frame] == "t = 0.3"
    assert "\nt = 0.3\n" in lab.script()


@pytest.mark.parametrize("preset", ["point-start", "geometric", "stable-ou", "stable-well", "decision"])
def test_by_hand_opens_on_a_fair_fit(preset):
    lab = SDELab(preset=preset, view="quantities")
    assert lab.result.converged
    lab.choose_mode("hand")
    assert "m" in lab.result.options
    assert lab.result.error_estimate < 0.01


def test_a_point_start_by_hand_is_told_to_use_windows():
    lab = SDELab(preset="point-start", mode="hand", view="quantities")
    assert not lab.result.converged
    assert lab.scene.verdict.gist.endswith("use 4 windows or more.")
    lab.state.set(windows=4)
    assert lab.result.converged


def test_exported_exits_have_their_walls_as_the_script_does(app):
    app.open("preset=decision&view=exit&samples=4000")
    table = pd.read_csv(io.BytesIO(app.export("exit times")), keep_default_na=False)
    left = table[np.isfinite(table["exit_time"])]
    assert (left["wall"] == "high").mean() == pytest.approx(1 / (1 + np.exp(-2)), abs=0.02)
    assert set(table["wall"].drop(left.index)) == {""}
    namespace = {}
    exec(app.script().partition("figures = [")[0], namespace)
    assert namespace["exit_walls"].tolist() == table["wall"].tolist()


def test_a_current_in_doubt_colours_the_verdict():
    values = {"dim": 2, "drift": "-10x + 5y", "drift_y": "5x - 3y", "sigma": 1, "view": "quantities"}
    lab = SDELab(preset="rotating-ou", **values, t_end=6, tol=1e-2)
    assert lab.result.converged
    assert (lab.scene.verdict.level, lab.scene.verdict.headline) == ("warning", "Partly in doubt")
    assert any(lab.scene.verdict.gist in card.caption for card in lab.scene.cards)
