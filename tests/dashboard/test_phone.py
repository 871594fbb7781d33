"""The real labs at 390 × 844, worked with a finger."""

import numpy as np
import pytest
from playwright.sync_api import expect

from psdviz.dashboard.lessons import LESSONS
from tests.driver import FIND_PLOT, PATIENCE, PHONE

expect.set_options(timeout=PATIENCE)
WIDTH, HEIGHT = PHONE["size"]
PAIR = "lab=spikes&width=0.05&layout=custom&spikes=0.3,1;0.7,-1"


@pytest.fixture
def phone(visit, server):
    return visit(server, **PHONE)


def within_width(locator):
    boxes = [each.bounding_box() for each in locator.all()]
    return boxes and all(box["x"] >= 0 and box["x"] + box["width"] <= WIDTH for box in boxes)


def test_every_lab_and_lesson_has_its_tabs_its_status_and_a_plot_on_the_first_screen(phone):
    page = phone.open().page
    stops = [("lab", "Spike lab"), ("lab", "Data lab"), ("lab", "SDE lab"), ("lab", "Lessons")]
    stops += [("lesson", f"{place}. {lesson.title}") for place, lesson in enumerate(LESSONS.values(), 1)][1:]
    for key, label in stops:
        phone.set(key, label)
        boxes = [body.bounding_box() for body in page.locator(".card .body").all()]
        plot = min(boxes, key=lambda box: box["y"])
        drawer = page.get_by_role("button", name="Controls").bounding_box()
        assert plot["width"] > 0.85 * WIDTH, label
        assert plot["y"] + 0.8 * plot["height"] < drawer["y"] < 0.7 * HEIGHT, label
        assert page.get_by_role("status").first.bounding_box()["width"] > 0.7 * WIDTH, label
        assert within_width(page.locator(".tabs label")), label
        assert page.evaluate("document.documentElement.scrollWidth") == WIDTH, label


def test_a_lesson_puts_the_plot_that_it_is_about_first(phone):
    cards = phone.open("lab=lessons&lesson=escape").page.locator(".card").all()
    assert "P(x > 0)" in min(cards, key=lambda card: card.bounding_box()["y"]).inner_text()


def test_held_sideways_every_plot_can_be_seen_whole_beside_the_controls(visit, server):
    page = visit(server, **PHONE | {"size": (HEIGHT, WIDTH)}).open().page
    cards = page.locator(".card").all()
    assert len(cards) == 2
    for card in cards:
        card.evaluate("(card) => card.scrollIntoView({block: 'end'})")
        expect(card).to_be_in_viewport(ratio=0.99)
        expect(page.locator('[data-key="drift"]')).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == HEIGHT


def test_the_outcome_of_a_try_comes_into_view(phone):
    page = phone.open("lab=lessons&lesson=bisection").page
    page.locator("button.try").first.tap()
    expect(page.locator(".note.outcome")).to_be_in_viewport(ratio=0.9)


def test_a_finger_drags_adds_and_deletes_spikes(phone):
    screen = phone.open(PAIR).page.touchscreen
    (x, y), (target, _) = phone.pixel("Spikes", 0.7, -1), phone.pixel("Spikes", 0.85, -1)
    with phone.updating():
        phone.swipe((x + 12, y - 12), (target + 12, y - 12))  # fingers are not exact
    assert phone.series("Spikes", "True")["x"] == pytest.approx([0.3, 0.85], abs=0.01)
    with phone.updating():
        phone.swipe(phone.pixel("Spikes", 0.3, 1), phone.pixel("Spikes", 0.3, 0.4))
    assert phone.series("Spikes", "True")["y"] == pytest.approx([0.4, -1], abs=0.03)
    with phone.updating():
        screen.tap(*phone.pixel("Spikes", 0.55, -0.5))
    screen.tap(*phone.pixel("Spikes", 0.3, 0.4))
    with phone.updating():
        phone.page.get_by_role("button", name="Delete point").tap()
    assert sorted(phone.series("Spikes", "True")["x"]) == pytest.approx([0.55, 0.85], abs=0.01)


def test_a_swipe_scrolls_and_changes_nothing(phone):
    page = phone.open(PAIR).page
    address, slider = page.url, page.get_by_role("slider", name="Width").bounding_box()
    x, y = slider["x"] + 0.9 * slider["width"], slider["y"] + slider["height"] / 2
    phone.swipe((x, y), (x, y - 100))
    page.wait_for_function(
        "(drawer) => drawer.scrollTop > 0", arg=page.locator(".sidebar .root").element_handle()
    )
    x, y = phone.pixel("Spikes", 0.1, -0.8)
    phone.swipe((x, y), (x, y - 120))
    page.wait_for_function("scrollY > 0")
    phone.set("noise", 0.02)
    assert page.url.replace("&noise=0.02", "") == address


def test_the_drawer_folds_and_the_menus_fit(phone):
    page = phone.open().page
    page.get_by_role("button", name="Controls").tap()
    expect(phone.control("drift")).to_be_hidden()
    for menu in (page.get_by_text("Export", exact=True), page.get_by_label("Save Density", exact=True)):
        menu.tap()
        expect(page.locator(".menu[open] > div")).to_be_in_viewport(ratio=1)
        menu.tap()
    page.get_by_role("button", name="Controls").tap()
    expect(phone.control("drift")).to_be_in_viewport()


def test_the_table_of_runs_is_whole_and_a_corner_plots_names_are_clear_of_its_curves(visit, server):
    app = visit(server, **PHONE).open("lab=many&view=cost&dim=4&t_end=0.2&tol=0.02")
    assert app.page.locator(".table .scroll").evaluate("(table) => table.scrollWidth <= table.clientWidth")
    app.open("lab=many&view=stationary&dim=5&axes=1,2,3,4,5")
    curves = app.series("Corner plot", "PSD model")
    names = app.page.evaluate(
        f"({FIND_PLOT})('Corner').model.renderers.filter((r) => r.glyph.type === 'Text')"
        ".map((r) => [r.glyph.text_baseline.value, ...r.data_source.data.y])[0]"
    )
    assert names[0] == "bottom"
    for column, height in enumerate(names[1:]):
        assert np.nanmax(curves["y"][np.floor(curves["x"]) == column]) < height


def test_the_views_of_the_largest_group_share_one_line(phone):
    tabs = phone.open("preset=decision&view=expectation").control("view").locator("label").all()
    assert len(tabs) == 5
    assert len({tab.bounding_box()["y"] for tab in tabs}) == 1
