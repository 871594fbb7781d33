"""Moving about the real labs: Back and Forward, links with a zoom, and the keyboard."""

import re

import pytest
from playwright.sync_api import expect

from psdviz.dashboard.history import KEPT_STEPS
from psdviz.dashboard.shell import Page
from tests.driver import PATIENCE, SELECTED

expect.set_options(timeout=PATIENCE)
PAIR = "lab=spikes&width=0.05&layout=custom&spikes=0.3,1;0.7,-1"


def go(app, steps):
    with app.updating():
        app.page.evaluate("(steps) => history.go(steps)", steps)


def box(app, key):
    return app.control(key).locator("[type=text]")


def test_back_steps_through_labs_lessons_and_presets(app):
    app.open(PAIR).set("width", 0.04)
    app.set("operator", "Fejér")
    app.set("lab", "Lessons")
    app.set("lesson", "3. Escape from a well")
    go(app, -1)
    expect(app.control("lesson").locator(":checked")).to_contain_text("1. ")
    go(app, -1)
    expect(app.control("cutoff")).to_be_visible()
    go(app, -1)
    expect(box(app, "width")).to_have_value("0.04")
    assert app.series("Spikes", "True")["x"] == pytest.approx([0.3, 0.7])
    go(app, 3)
    assert app.page.url.endswith("?lab=lessons&lesson=escape")
    app.page.reload()
    app.settle()
    go(app, -3)
    assert app.series("Spikes", "True")["x"] == pytest.approx([0.3, 0.7])


def test_back_brings_an_upload_back(app):
    rows = "".join(f"{t / 10},{2 * 0.9**t + 0.001 * (-1) ** t}\n" for t in range(60))
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": f"t,y\n{rows}".encode()}
    with app.open("lab=data").updating():
        app.page.locator("[type=file]").set_input_files(file)
    go(app, -1)
    assert len(app.series("Decay", "Data")["x"]) > 60
    go(app, 1)
    assert app.series("Decay", "Data")["y"].max() < 2.01
    assert 59 <= len(app.series("Decay", "Data")["x"]) <= 60


def test_a_step_that_is_no_longer_kept_comes_back_from_its_address():
    page = Page({"lab": "spikes", "width": "0.04"})
    entry = {"step": page._history.step, "query": page.link()}
    for count in range(KEPT_STEPS + 1):
        page.lab.state.set(preset="laplace" if count % 2 else "fejer")
    page._return_to(entry)
    page.close()
    assert page.link() == entry["query"] == "lab=spikes&width=0.04"


@pytest.mark.parametrize(("query", "title"), [("", "Density"), ("preset=rotating-ou", "Density")])
def test_a_link_carries_the_zoom(app, visit, query, title):
    app.open(query).drag(title, (-0.8, 0.1), (0.6, 0.5))
    app.page.wait_for_url("**zoom=*")
    zoomed, other = app.ends(title), visit(app.url).open(app.page.url.partition("?")[2])
    assert zoomed[:2] == pytest.approx([-0.8, 0.6], abs=0.4)
    expect(other.page.get_by_role("button", name="Reset zoom")).to_be_visible()
    assert other.ends(title) == pytest.approx(zoomed, abs=0.01)
    assert other.page.url == app.page.url
    other.set("lab", "Data lab")
    go(other, -1)
    other.page.get_by_role("button", name="Reset zoom").click()
    other.page.wait_for_url(lambda url: "zoom" not in url)


@pytest.mark.parametrize("zoom", ["density", "density:1,0,0,1", "density:0,inf,0,1", "density:0,1,0"])
def test_a_bad_zoom_is_left_out(zoom):
    page = Page({"lab": "spikes", "zoom": zoom, "width": "0.04"})
    page.close()
    assert page.link() == "lab=spikes&width=0.04"


def test_the_focus_stays_on_a_menu_or_a_tab_that_changes_the_page(app):
    lessons = app.open("lab=lessons").control("lesson").locator("select")
    lessons.focus()
    for key, lesson in (("ArrowDown", "bandwidth"), ("ArrowDown", "escape"), ("ArrowUp", "bandwidth")):
        with app.updating():
            app.page.keyboard.press(key)
        assert app.page.url.endswith(f"lesson={lesson}")
        expect(lessons).to_be_focused()
    with app.updating():
        app.page.get_by_role("radio", name="Lessons").press("ArrowLeft")
    expect(app.page.get_by_role("radio", name="Data lab")).to_be_focused()


def test_every_stop_of_the_tab_key_has_a_name(app):
    app.open("lab=data")
    tree = app.context.new_cdp_session(app.page).send("Accessibility.getFullAXTree")["nodes"]
    stops = [node for node in tree if any(each["name"] == "focusable" for each in node.get("properties", []))]
    names = [node["name"]["value"] for node in stops]
    assert all(names)
    assert sum(name.startswith("Plot: ") for name in names) == app.page.locator(".readout").count() > 0


@pytest.mark.parametrize("width", [1280, 1024, 800])
def test_the_export_menu_stays_on_the_screen(visit, server, width):
    page = visit(server, size=(width, 720)).open("lab=spikes").page
    page.get_by_text("Export", exact=True).click()
    menu = page.locator(".menu[open] > div")
    expect(menu).to_be_in_viewport(ratio=1)
    assert menu.evaluate("(list) => list.scrollWidth <= list.clientWidth")


@pytest.mark.parametrize("height", [768, 1200])
def test_the_spike_table_stays_put_on_its_first_edit(visit, server, height):
    app = visit(server, size=(1366, height)).open("lab=spikes")
    cell = app.page.get_by_label("Amplitude 1")
    cell.fill("2")
    before = cell.bounding_box()
    with app.updating():
        cell.press("Enter")
    assert cell.bounding_box() == pytest.approx(before, abs=1)


def test_backspace_deletes_the_selected_spike_wherever_the_pointer_is(app):
    app.open(PAIR).page.mouse.click(*app.pixel("Spikes", 0.3, 1))
    app.page.wait_for_function(SELECTED, arg="Spikes")
    app.page.mouse.move(5, 5)
    with app.updating():
        app.page.keyboard.press("Backspace")
    assert app.series("Spikes", "True")["x"] == pytest.approx([0.7])


@pytest.mark.parametrize(
    ("query", "preset"),
    [
        ("preset=decision&view=exit", "Double well"),
        ("lab=many&preset=own&view=stationary&drifts=-x1;-x2;-x3;-2*x4", "Coupled oscillators"),
    ],
)
def test_a_preset_that_forces_another_view_leaves_the_step_before_it_whole(app, query, preset):
    address = app.open(query).page.url
    app.enter("preset", preset)
    app.page.wait_for_url(lambda url: "view=" not in url)
    app.page.go_back()
    app.page.wait_for_url(lambda url: url == address)
    expect(app.control("view").locator("label:has(:checked)")).to_have_text(re.compile("Exit|Stationary"))


def test_a_try_resets_the_zoom_and_is_a_step(app):
    app.open("lab=lessons&lesson=escape").drag("Probability of", (2, 0.05), (6, 0.2))
    app.page.wait_for_url("**zoom=*")
    with app.updating():
        app.page.get_by_role("button", name="Stronger noise").click()
    assert app.page.url.endswith("lesson=escape&sigma=1")
    assert app.ends("Probability of")[1] == pytest.approx(20)
    go(app, -1)
    assert "lesson=escape&zoom=" in app.page.url


def test_views_stand_in_groups_that_remember_where_they_were_left(app):
    app.open("view=quantities&t_end=0.5")
    assert app.control("group").get_by_role("radio").count() <= 5
    app.set("group", "Method")
    assert "view=residual" in app.page.url
    app.set("group", "Law")
    assert "view=quantities" in app.page.url


def test_a_link_names_a_parameter_that_the_equation_lacks_and_keeps_the_others():
    page = Page({"lab": "many", "dim": "4", "parameters": "F:3"})
    page.close()
    assert "F is not a parameter" in page.lab._notice
    assert page.lab._sidebar.items["parameter:k"].spec["value"] == 0.5
    assert page.link() == "lab=many&dim=4"


def test_a_parameter_keeps_its_value_while_its_name_is_out_of_the_formula(app):
    app.open("drift=-k*x&t_end=0.5").set("parameter:k", 0.5)
    app.set("drift", "-c*x")
    app.set("parameter:c", 2)
    assert "parameters=c:2&" in app.page.url
    app.set("drift", "-k*x")
    expect(box(app, "parameter:k")).to_have_value("0.5")
