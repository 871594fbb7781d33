import io

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from psdviz.dashboard.spikes.views import VIEWS
from tests.driver import PATIENCE, SELECTED

DOUBLE_CLICK = 400  # Milliseconds within which Bokeh would join two clicks.
PAIR = "lab=spikes&width=0.05&lam=0.001&noise=0.0001&layout=custom&spikes=0.3,1;0.7,-1"


def test_dragging_opposite_spikes_together_flips_the_verdict_and_the_link_keeps_it(app, visit, server):
    app.open(PAIR)
    assert app.status.startswith("Recovered")
    with app.updating():
        app.drag("Spikes", (0.7, -1), (0.35, -1))
    assert app.status.startswith("Not recovered")
    assert "too close" in app.status
    dragged = app.series("Spikes", "True")["x"]
    assert dragged == pytest.approx([0.3, 0.35], abs=0.005)
    assert np.abs(app.series("Precertificate", "η")["y"]).max() > 2

    app.page.wait_for_url(lambda url: "0.7" not in url)
    other = visit(server).open(app.page.url.partition("?")[2])
    assert other.status == app.status
    assert other.series("Spikes", "True")["x"] == pytest.approx(dragged)

    with app.updating():
        app.drag("Spikes", (dragged[1], -1), (0.8, -1))
    assert app.status.startswith("Recovered")


def test_spikes_can_be_deleted_typed_added_and_downloaded(app):
    app.open(PAIR)
    app.page.mouse.click(*app.pixel("Spikes", 0.3, 1))
    app.page.wait_for_function(SELECTED, arg="Spikes")
    with app.updating():
        app.page.keyboard.press("Backspace")
    with app.updating():
        app.page.get_by_label("Amplitude 1").fill("-2")
        app.page.keyboard.press("Enter")
    app.page.wait_for_timeout(DOUBLE_CLICK)
    with app.updating():
        app.page.mouse.click(*app.pixel("Spikes", 0.52, 0.6))
    table = pd.read_csv(io.BytesIO(app.export("True and recovered spikes")))
    assert table[table.spike == "recovered"].amplitude.tolist() == pytest.approx([0.6, -2], abs=0.03)


def test_dragging_in_the_plane_and_in_flat_coordinates(app):
    app.open("lab=spikes&preset=laplace-2d")
    with app.updating():
        app.drag("Spikes", (65, 50), (80, 80))
    assert app.series("Spikes", "True")["x"].max() == pytest.approx(80, abs=2)
    app.set("flat", True)
    assert app.series("Spikes", "True")["x"] == pytest.approx(np.log([3, 81, 41]) / 2, abs=0.02)


def test_widening_a_narrow_line_by_dragging_merges_it_with_the_broad_one(app):
    plane = "Spikes on the precertificate η"
    app.open("lab=spikes&preset=widths&spikes=0.5,0.008,1;0.5,0.15,-1")
    assert app.status.startswith("Recovered")
    with app.updating():
        app.drag(plane, (0.5, 0.008), (0.5, 0.06))
    assert app.status.startswith("Not recovered")
    assert app.series(plane, "True")["y"] == pytest.approx([0.06, 0.15], abs=0.003)
    assert app.series(plane, "Geodesic")["y"][[0, -1]].sum() == pytest.approx(0.21, abs=0.003)


def test_an_odd_cutoff_is_explained_and_the_last_result_stays(app):
    app.open("lab=spikes")
    app.set("operator", "Fejér")
    app.enter("cutoff", 31)
    assert "must be even" in app.error("cutoff")
    assert len(app.series("Spikes", "Recovered")["x"]) == 4


def test_the_iterations_can_be_stepped_through_by_keyboard(app):
    app.open("lab=spikes&view=iterations&position=0")
    assert np.isnan(app.series("Spikes", "Recovered")["x"]).all()
    app.page.get_by_role("slider", name="Iteration").press("End")
    app.page.get_by_text("4 spikes, λ").wait_for()


def test_every_view_is_drawn(app):
    app.open("lab=spikes&trials=1")
    for view in [*VIEWS.values()][::-1]:
        app.set("view", view.title)
        assert app.status.startswith("Recovered") or "cases done" in app.status
        if view.title == "Separation":
            assert app.series("Success against separation", "Limit kernel")["y"][[0, -1]].tolist() == [0, 1]


def test_the_table_and_the_squares_agree_through_edits_an_error_and_a_drag(app):
    page = app.open("lab=spikes&layout=custom&spikes=0.2,1;0.4,0;0.6,1.23456").page
    for button in ("Add a spike", "Delete row 1", "Add a spike"):
        with app.updating():
            page.get_by_role("button", name=button).click()
    assert len(set(app.series("Spikes", "True")["x"])) == 4
    page.get_by_label("x 4").fill("7")
    page.keyboard.press("Enter")
    assert "Row 4 is at 7" in app.error("spikes")
    app.drag("Spikes", (0.4, 0), (0.45, -1))
    expect(page.get_by_label("Amplitude 1")).not_to_have_value("0", timeout=PATIENCE)
    assert page.get_by_label("x 4").input_value() == "7"
    page.wait_for_url(lambda url: "0.4,0" not in url)
    assert "0.6,1.23456" in page.url


def test_exports_are_of_the_iteration_on_screen(app):
    page = app.open("lab=spikes&view=iterations&position=0").page
    page.get_by_role("slider", name="Iteration").press("ArrowRight")
    table = pd.read_csv(io.BytesIO(app.export("spikes at iteration 1")))
    shown = app.series("Spikes", "Recovered")["x"]
    assert table[table.spike == "recovered"].x.tolist() == pytest.approx(shown[np.isfinite(shown)])
    assert "iteration = 1\n" in app.script()
    page.get_by_label("Save Spikes").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Numbers as CSV").first.click()
    assert set(pd.read_csv(download.value.path()).series) == {"True", "Recovered"}


def test_a_stopped_study_says_so_in_its_exports_and_resumes_where_it_was(app):
    page = app.open("lab=spikes&trials=300&seed=11").page
    app.enter("view", "λ and noise")
    expect(page.locator(".status")).to_contain_text("Filling in", timeout=PATIENCE)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".status")).to_contain_text("Stopped", timeout=PATIENCE)
    first = pd.read_csv(io.BytesIO(app.export("cases so far")))
    assert set(first.note) == {f"Unfinished: {len(first)} of 19200 cases."}
    assert app.script().startswith("# Unfinished")
    page.get_by_label("Save Where recovery").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Numbers as CSV").click()
    assert pd.read_csv(download.value.path()).note.str.startswith("Unfinished").all()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".status")).to_contain_text("Filling in", timeout=PATIENCE)
    page.get_by_role("button", name="Stop").click()
    assert len(pd.read_csv(io.BytesIO(app.export("cases so far")))) > len(first)


def table(app):
    cells = app.control("spikes").locator("td input").evaluate_all("(cells) => cells.map((c) => c.value)")
    return np.reshape(cells, (-1, 2)).tolist()


def test_the_table_follows_the_plot_again_after_a_refused_cell(app):
    app.open("lab=spikes&layout=custom&spikes=0.2,1;0.5,1;0.8,-1")
    app.page.get_by_label("x 2").fill("0,25")
    app.page.keyboard.press("Enter")
    assert "0,25" in app.error("spikes")
    with app.updating():
        app.drag("Spikes", (0.2, 1), (0.3, 0.5))
    assert np.array(table(app), float) == pytest.approx(np.array([[0.3, 0.5], [0.5, 1], [0.8, -1]]), abs=0.02)
    expect(app.control("spikes").locator(".error")).to_be_empty()


def test_no_edit_of_the_table_is_lost_on_a_slow_network(app):
    app.delay_messages()
    page = app.open("lab=spikes&layout=custom&spikes=0.1,1;0.2,1;0.5,1;0.8,-1").page
    page.evaluate("hold()")
    page.get_by_label("Delete row 1").click()
    page.get_by_label("x 2").focus()
    for text in ("0.25", "2", None, "0.55", "-3"):
        page.keyboard.press("Control+a")
        page.keyboard.type(text or "")
        page.keyboard.press("Tab")
    page.evaluate("release()")
    page.wait_for_url("**spikes=0.25,2;0.55,-3;0.8,-1")
    assert table(app) == [["0.25", "2"], ["0.55", "-3"], ["0.8", "-1"]]


def test_a_close_pair_is_set_in_a_zoomed_plot_beside_its_table(app):
    app.open("lab=spikes&layout=custom&spikes=0.5,1;0.51,-1").drag("Spikes", (0.47, -1.2), (0.54, 1.2))
    app.page.wait_for_url("**zoom=*")
    with app.updating():
        app.drag("Spikes", (0.51, -1), (0.503, -1))
    assert float(table(app)[1][0]) == pytest.approx(0.503, abs=3e-4)
    plot, beside = (app.page.locator(".card").nth(index).bounding_box() for index in (0, 1))
    assert beside["y"] == plot["y"]
    expect(app.page.locator(".card").nth(1)).to_contain_text("True spikes")
