"""Plots that follow a slider, a wall or a spike while it is held."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from psdviz.dashboard import ManyDimLab, SDELab
from psdviz.dashboard.record import Record
from psdviz.dashboard.sde.catalogue import VIEWS
from psdviz.dashboard.sde.presets import PRESETS
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Job
from tests.driver import FIND_PLOT, PATIENCE, PHONE, READ_SERIES

expect.set_options(timeout=PATIENCE)
SPRING = "drift=-x&mean=0&t_end=8"
VISIBLE = f"(title) => ({FIND_PLOT})(title).model.renderers.filter((r) => r.visible).map((r) => r.name)"


def follows(app, sigma):
    """Wait until the density is the spring's for this σ."""
    peak = stats.norm(0, sigma / np.sqrt(2)).pdf(0)
    near = f"([names, peak]) => Math.abs(Math.max(...({READ_SERIES})(names).y) / peak - 1) < 0.04"
    app.page.wait_for_function(near, arg=[["Density", "PSD model"], peak])


def previewed(lab, **changes):
    assert lab.result is not None
    settings = Settings({**lab.settings(), "position": 1.0, **changes})
    job = Job(WORKER, "preview", keep=False)
    job.listeners.append(lambda: None)
    return lab.views[lab.state.view].preview(settings, Record(job, settings), lab.scene)


def test_a_held_slider_is_previewed_over_kept_results_and_changes_nothing_until_it_is_let_go(app):
    page = app.open(SPRING).page
    with app.updating():
        page.get_by_role("button", name="Keep").click()
    address, ends, steps = page.url, app.ends("Density"), page.evaluate("history.length")
    app.hold("sigma", 0.75)
    follows(app, 1.5)
    page.mouse.move(*app.track("sigma", 0.4), steps=5)
    follows(app, 0.8)
    expect(page.locator(".status")).to_have_attribute("data-level", "info")
    assert app.status.startswith("Preview")
    expect(page.locator(".previewed mark").first).to_be_visible()
    expect(page.locator(".card .menu").first).to_be_hidden()
    assert (page.url, app.ends("Density"), page.evaluate("history.length")) == (address, ends, steps)
    shown = " ".join(page.evaluate(VISIBLE, "Density"))
    assert "Kept" in shown
    assert "Samples" not in shown
    with app.updating():
        page.mouse.up()
    assert "sigma=0.8" in page.url
    assert app.status.startswith("Converged")
    assert "Samples" in page.evaluate(VISIBLE, "Density")
    assert not page.locator(".previewed, .stale").count()


def test_one_request_is_in_flight_and_the_newest_value_wins(app):
    app.delay_messages()
    page = app.open(SPRING).page
    page.evaluate("hold()")
    app.hold("sigma", 0.3)
    page.mouse.move(*app.track("sigma", 0.9), steps=12)
    assert json.dumps(page.evaluate("held.map(([, data]) => String(data))")).count("held") == 1
    page.evaluate("release()")
    follows(app, 1.8)
    assert page.locator(".cards").get_attribute("data-previews") == "2"


def test_a_drag_that_comes_back_restores_the_result_and_a_refused_value_says_why(app):
    page = app.open(f"{SPRING}&view=stationary").page
    before = app.series("Stationary", "PSD model")
    app.hold("sigma", 0.75)
    page.mouse.move(*app.track("sigma", -0.1))
    expect(page.locator(".status")).to_contain_text("No preview")
    page.mouse.move(*app.track("sigma", 0.5))
    page.mouse.up()
    expect(page.locator(".status")).to_contain_text("Converged")
    expect(page.locator(".previewed, .stale")).to_have_count(0)
    np.testing.assert_array_equal(app.series("Stationary", "PSD model")["y"], before["y"])


def test_a_held_key_previews(app):
    page = app.open(SPRING).page
    app.control("sigma").get_by_role("slider").focus()
    for _ in range(30):
        page.keyboard.down("ArrowRight")
    follows(app, 1.3)
    assert "sigma" not in page.url
    page.keyboard.up("ArrowRight")
    page.wait_for_url("**sigma=1.3*")


def test_a_finger_previews(visit, server):
    app = visit(server, **PHONE).open(SPRING)
    lift = app.swipe(app.track("sigma", 0.5), app.track("sigma", 1.02), lift=False)
    follows(app, 2)
    assert "sigma" not in app.page.url
    lift()
    app.page.wait_for_url("**sigma=2*")


@pytest.mark.parametrize(
    ("query", "title", "label", "start", "end"),
    [
        ("preset=decision&view=exit", "Density", "PSD model", (1, 0.3), (0.6, 0.3)),
        ("lab=spikes&layout=custom&spikes=0.2,1;0.9,-1", "Spikes", "Recovered", (0.9, -1), (0.6, -1)),
    ],
)
def test_a_held_wall_or_spike_is_previewed(app, query, title, label, start, end):
    page = app.open(query).page
    address = page.url
    page.mouse.move(*app.pixel(title, *start))
    page.mouse.down()
    page.mouse.move(*app.pixel(title, *end), steps=4)
    reached = f"(names) => Math.abs(Math.max(...({READ_SERIES})(names).x) - {end[0]}) < 0.02"
    page.wait_for_function(reached, arg=[title, label])
    assert page.url == address
    with app.updating():
        page.mouse.up()
    assert page.url != address
    assert app.series(title, label)["x"].max() == pytest.approx(end[0], abs=0.02)


@pytest.mark.parametrize("view", [key for key, view in VIEWS.items() if view.preview])
def test_a_preview_has_the_axes_of_its_view_and_leaves_nothing_in_the_cache(view):
    lab = SDELab(view=view, preset="decision" if view == "exit" else "ornstein-uhlenbeck", tol=0.01)
    assert lab.result is not None
    lab._channel.job.finished.wait()
    cached = set(WORKER.cache._entries)
    charts = previewed(lab, sigma=1.2345)
    assert set(WORKER.cache._entries) <= cached
    on_screen = {(card.title, card.x.label, card.y.label) for card in lab.scene.cards if hasattr(card, "x")}
    assert charts
    assert {(chart.title, chart.x.label, chart.y.label) for chart in charts} <= on_screen


@pytest.mark.parametrize(
    "preset", [key for key, preset in PRESETS.items() if preset.values.get("dim", 1) == 1]
)
def test_a_preview_looks_like_the_result_that_follows(preset):
    lab = SDELab(preset=preset, view="quantities", tol=0.01)
    later = 1.1 * lab.state.t_end
    centre, chance = (chart.layers[-1].data["y"][-1] for chart in previewed(lab, t_end=later))
    lab.state.set(t_end=later)
    law = lab.result.at(later)
    exact = lab.scene.cards[0].layers[1].data["y"][-1]
    assert centre == pytest.approx(exact, abs=0.06 * np.ptp(law.ppf([0.25, 0.75])))
    assert chance == pytest.approx(law.sf(lab.state.above), abs=0.03)


def test_a_hand_at_rest_begins_the_result_that_letting_go_takes_over():
    lab = SDELab(view="quantities", tol=0.01)
    before = lab.result
    lab.board.receive({"held": {"key": "sigma", "value": 0.876}})
    lab.board.receive({"resting": True})
    begun = lab._previews._ahead.job
    begun.finished.wait()
    assert lab.result is before
    lab.state.set(sigma=0.876)
    lab.board.receive({"released": True})
    assert lab.result is begun.status.value.result
    assert not lab.board.previewing


def test_a_preview_in_many_dimensions_keeps_the_panels_on_screen():
    lab = ManyDimLab(dim=4, t_end=0.3, tol=0.02)
    (corner,) = previewed(lab, sigma=0.4)
    assert corner.x.panels == lab.scene.cards[0].x.panels
