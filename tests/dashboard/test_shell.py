"""The shell in a browser, around a toy lab whose numbers are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from psdviz.plots.ticks import LABEL, LOG_TICKS
from tests.dashboard.toy import ToyLab, X
from tests.driver import FIND_PLOT, PATIENCE, SELECTED, served

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def server():
    with served("from tests.dashboard.toy import main; main()") as process:
        yield process.url


def wave(app):
    return app.series("Waves", "Wave")["y"]


def test_a_control_changes_the_plot_and_the_link(app, visit):
    app.open().set("height", 3)
    np.testing.assert_allclose(wave(app), 3 * np.sin(6 * X + 1))
    assert app.page.url.endswith("?height=3")
    other = visit(app.url)
    np.testing.assert_allclose(wave(other.open("height=3")), wave(app))
    np.testing.assert_allclose(wave(other.open()), np.sin(6 * X + 1))


def test_controls_keep_their_edits_while_an_earlier_one_is_answered(app):
    app.delay_messages()
    page = app.open().page
    page.evaluate("hold()")
    app.enter("height", 3)
    first = page.evaluate("held.length")
    for key, value in {"loud": True, "word": "later", "count": 7}.items():
        app.enter(key, value)

    def shown():
        boxes = [app.control(key).locator("[type=text]").input_value() for key in ("word", "count")]
        return [app.control("loud").get_by_role("switch").is_checked(), *boxes]

    with app.updating():
        page.evaluate(f"pass({first})")
    assert shown() == [True, "later", "7"]
    page.evaluate("release()")
    page.wait_for_url(lambda url: "count=7" in url)
    assert shown() == [True, "later", "7"]


def test_a_figure_updates_in_place_and_its_axes_do_not_jump(app):
    def plot():
        return app.page.evaluate(f"(({{model}}) => [model.id, model.y_range.end])(({FIND_PLOT})('Waves'))")

    app.open("height=10")
    first, top = plot()
    assert top == pytest.approx(11, abs=0.01)
    for height, expected in ((9, top), (2, top / 5), (20, 2 * top)):
        app.set("height", height)
        assert plot() == [first, pytest.approx(expected)]


def test_a_refused_drag_puts_the_points_back(app):
    app.open("pins=0.2,0.5;0.4,0.5;0.6,0.5;0.8,0.5")
    with app.updating():
        app.page.mouse.click(*app.pixel("Waves", 0.5, -0.5))
    assert "at most 4 rows" in app.page.locator(".notice").inner_text()
    assert app.series("Waves", "Pins")["x"].tolist() == [0.2, 0.4, 0.6, 0.8]


def test_figures_that_leave_the_page_are_let_go(app):
    app.page.clock.install()
    app.open().enter("view", "Endless")
    app.series("Sweep", "Error")
    app.page.evaluate(f"void (window.sweep = new WeakRef(({FIND_PLOT})('Sweep')))")
    app.set("view", "Waves")
    assert app.page.evaluate("[Bokeh.documents.length, Bokeh.index.roots.length]") == [3, 3]
    app.page.clock.fast_forward(60_000)  # a timer of Bokeh's holds a document for half a minute
    app.page.request_gc()
    assert app.page.evaluate("sweep.deref() === undefined")


def test_a_slider_answers_to_its_marks_and_to_the_keyboard(app):
    with app.open().updating():
        app.page.get_by_role("button", name="two").click()
    assert app.page.url.endswith("?height=2")
    with app.updating():
        app.page.get_by_role("slider", name="Count").press("ArrowRight")
    assert app.page.url.endswith("?height=2&count=4")


def test_the_keyboard_reaches_and_works_the_menus(app):
    page = app.open().page
    page.get_by_text("Export", exact=True).focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog pre")).to_have_text("print(1.0)")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Play")).to_be_focused()


def test_a_plot_reads_out_the_point_under_the_pointer(app):
    app.open().page.mouse.move(*app.pixel("Map", 0.25, 1.5))
    label = app.page.locator(".readout:not(:empty)")
    assert list(map(float, label.inner_text().split(","))) == pytest.approx([0.25, 1.5], abs=0.03)
    place = label.bounding_box()
    hidden = app.page.screenshot(clip=place, style=".readout { visibility: hidden }")
    assert app.page.screenshot(clip=place) != hidden


def test_a_zoom_outlives_a_new_result_until_it_is_reset(app):
    def ends():
        view = f"({FIND_PLOT})('Map').model"
        return app.page.evaluate(
            f"[{view}.x_range, {view}.y_range].flatMap(({{start, end}}) => [start, end])"
        )

    app.open().drag("Map", (0.2, 0.5), (0.6, 1.5))
    app.set("height", 2)
    assert ends() == pytest.approx([0.2, 0.6, 0.5, 1.5], abs=0.02)
    app.page.get_by_role("button", name="Reset zoom").click()
    assert ends() == [0, 1, 0, 2]
    expect(app.page.get_by_role("button", name="Reset zoom")).to_have_count(0)


def test_a_narrow_log_axis_has_ticks(app):
    app.open()
    ticks = app.page.evaluate("(code) => new Function('cb_data', code)({start: 52.5, end: 59})", LOG_TICKS)
    assert ticks == [54, 56, 58]


def test_dates_are_written_in_full_and_other_large_ticks_as_powers(app):
    labels = """([code, ticks]) =>
        ticks.map((tick) => new Function("tick", "ticks", "log", code)(tick, ticks, false))"""
    assert app.page.evaluate(labels, [LABEL, [2459000, 2459100]]) == ["2459000", "2459100"]
    assert app.page.evaluate(labels, [LABEL, [0, 1e6, 2e6]]) == ["0", "10⁶", "2×10⁶"]


def test_a_drag_moves_only_the_point_under_the_pointer(app):
    app.open().page.mouse.click(*app.pixel("Waves", 0.2, 0.5))
    app.page.wait_for_function(SELECTED, arg="Waves")
    with app.updating():
        app.drag("Waves", (0.7, -0.5), (0.9, -0.2))
    assert app.series("Waves", "Pins")["x"] == pytest.approx([0.2, 0.9], abs=0.01)


def test_a_result_that_arrives_during_a_drag_waits_for_its_end(app):
    mouse, target = app.open().page.mouse, app.pixel("Waves", 0.4, -0.8)
    mouse.move(*app.pixel("Waves", 0.2, 0.5))
    mouse.down()
    mouse.move(*app.pixel("Waves", 0.3, 0), steps=4)
    app.set("height", 5)
    with app.updating():
        mouse.move(*target, steps=4)
        mouse.up()
    pins = app.series("Waves", "Pins")
    np.testing.assert_allclose([pins["x"][0], pins["y"][0]], [0.4, -0.8], atol=0.03)
    np.testing.assert_allclose(wave(app), 5 * np.sin(6 * X + 1))


def test_a_press_that_ends_outside_a_plot_does_not_hold_results_back(app):
    mouse = app.open().page.mouse
    mouse.move(*app.pixel("Waves", 0.5, -0.9))
    mouse.down(button="middle")
    mouse.move(5, 5, steps=4)
    mouse.up(button="middle")
    app.set("height", 5)
    np.testing.assert_allclose(wave(app), 5 * np.sin(6 * X + 1))


def test_the_numbers_saved_while_playing_are_those_of_the_frame_on_screen(app):
    page = app.open().page
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(1500)
    page.get_by_label("Save Waves").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "waves-t-0.3.csv"
    saved = pd.read_csv(download.value.path()).query("series == 'Wave'")
    np.testing.assert_allclose(saved["Height"], np.sin(6 * X + 0.3))


def test_the_player_works_in_the_browser_and_keeps_its_place(app):
    app.open().page.get_by_label("Time t").fill("3")
    np.testing.assert_allclose(wave(app), np.sin(6 * X + 0.3))
    np.testing.assert_allclose(
        app.series("Map", "Heat")["image"], 0.3 * np.outer(X[:40], X).ravel(), rtol=1e-6
    )
    app.set("height", 2)
    np.testing.assert_allclose(wave(app), 2 * np.sin(6 * X + 0.3))
    assert "position=0.3" in app.page.url
    app.page.get_by_role("button", name="Play").click()
    expect(app.page.locator(".player output")).to_have_text("t = 1.0")
    np.testing.assert_allclose(wave(app), 2 * np.sin(6 * X + 1))


def test_errors_show_beside_their_cause_and_keep_the_last_result(app):
    app.open().enter("word", "bad")
    assert app.error("word") == "word must not be bad."
    assert "Showing the last result" in app.status
    app.enter("count", "1e9")
    assert "at most 1,000" in app.error("count")
    np.testing.assert_allclose(wave(app), np.sin(6 * X + 1))
    app.set("word", "<img src=x>")
    expect(app.page.get_by_role("cell", name="<img src=x>")).to_be_visible()
    expect(app.page.locator(".error:not(:empty)")).to_have_count(0)


def test_a_bad_link_field_is_reported_as_text(app):
    app.open("height=4&count=<b>many</b>&lab=nowhere")
    notice = app.page.locator(".notice").inner_text()
    assert "<b>many</b>" in notice
    assert "nowhere" in notice
    np.testing.assert_allclose(wave(app), 4 * np.sin(6 * X + 1))


def test_points_can_be_dragged_and_edited_in_a_table(app):
    with app.open().updating():
        app.drag("Waves", (0.2, 0.5), (0.4, -0.8))
    pins = app.series("Waves", "Pins")
    np.testing.assert_allclose([pins["x"][0], pins["y"][0]], [0.4, -0.8], atol=0.03)
    with app.updating():
        app.page.get_by_label("Delete row 1").click()
    assert app.series("Waves", "Pins")["x"].tolist() == [0.7]


def test_a_sweep_fills_in_and_can_be_stopped(app):
    app.open().enter("view", "Endless")
    expect(app.page.locator(".status")).to_contain_text("Filling in")
    app.page.get_by_role("button", name="Stop").click()
    expect(app.page.locator(".status")).to_contain_text("Stopped")
    sweep = app.series("Sweep", "Error")
    np.testing.assert_allclose(sweep["y"], 1 / sweep["x"])


def test_a_file_goes_up_in_pieces_and_comes_back(app):
    content = np.random.default_rng(0).bytes(7_000_000)
    chooser = app.open().page.get_by_label("File")
    with app.updating():
        chooser.set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": content})
    assert app.export("The upload") == content
    chooser.set_input_files({"name": "b.txt", "mimeType": "text/plain", "buffer": content * 2})
    assert "limit of 8 MB" in app.error("upload:File")


@pytest.mark.parametrize(
    ("entry", "mark"), [("PNG", b"\x89PNG"), ("SVG", b"Position x</text>"), ("CSV", b"Pins,0.2,0.5")]
)
def test_a_figure_can_be_saved(app, entry, mark):
    app.open().page.get_by_label("Save Waves").click()
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name=entry).click()
    assert mark in Path(download.value.path()).read_bytes()


def test_work_stops_when_its_tab_closes_and_a_lost_server_is_announced(visit):
    watch = (
        "import threading, time; from tests.dashboard.toy import main\n"
        "from psdviz.dashboard.worker import WORKER\n"
        "def watch():\n"
        "    while not WORKER.jobs: time.sleep(0.01)\n"
        "    while WORKER.jobs: time.sleep(0.01)\n"
        "    import os; os._exit(7)\n"
        "threading.Thread(target=watch, daemon=True).start(); main()"
    )
    with served(watch) as process:
        tab, other = visit(process.url), visit(process.url)
        tab.page.goto(f"{process.url}?view=endless")
        expect(tab.page.locator(".status")).to_contain_text("Filling in")
        other.open()
        expect(other.page.get_by_role("link", name="Reload")).to_be_hidden()
        assert process.poll() is None
        tab.page.close()
        assert process.wait(PATIENCE / 1000) == 7
        expect(other.page.get_by_role("link", name="Reload")).to_be_visible()


def test_a_lab_gives_its_result_without_a_browser():
    lab = ToyLab(height=2)
    assert lab.result == 2
    lab.state.height = 3
    assert lab.result == 3
    lab.state.word = "bad"
    with pytest.raises(ValueError, match="must not be bad"):
        _ = lab.result
