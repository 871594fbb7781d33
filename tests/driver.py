"""Start the app and drive it in Chromium, for the browser tests and the benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
SERVE = "from psdviz.dashboard import serve; serve(port=0, show=False)"
PATIENCE = 120_000  # milliseconds: generous, for a loaded machine
PHONE = {"size": (390, 844), "has_touch": True, "is_mobile": True}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

FIND_PLOT = """(title) => [...Bokeh.index.all_views()].find(
    (view) => view.model.type === "Plot" && view.el.isConnected && view.model.name.includes(title))"""
READ_SERIES = f"""([title, label]) => {{
    const renderer = ({FIND_PLOT})(title)?.model.renderers.find((renderer) => renderer.name.includes(label))
    const plain = (column) => column[0]?.shape ? Array.from(column[0]) : Array.from(column)
    const columns = Object.entries(renderer?.data_source.data ?? {{}})
    return renderer && Object.fromEntries(columns.map(([name, column]) => [name, plain(column)]))
}}"""
SELECTED = (
    f"(title) => ({FIND_PLOT})(title).model.renderers.some((r) => r.data_source.selected.indices.length)"
)
TO_SCREEN = f"""([title, x, y]) => {{
    const view = ({FIND_PLOT})(title), box = view.canvas_view.el.getBoundingClientRect()
    return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)]
}}"""
SLOW_NETWORK = """
    const send = WebSocket.prototype.send
    window.hold = () => { window.held = [] }
    window.pass = (count) => {
        for (const [socket, data] of window.held.splice(0, count)) send.call(socket, data)
    }
    window.release = () => {
        window.pass(Infinity)
        window.held = null
    }
    WebSocket.prototype.send = function (data) {
        window.held ? window.held.push([this, data]) : send.call(this, data)
    }
"""


def chromium():
    """The headless shell comes first, since it opens a page in half the time."""
    first = os.environ.get("PSDVIZ_CHROMIUM", "chromium-headless-shell")
    names = (first, "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def required(program, reason):
    """A missing program skips the test, except in CI."""
    if program is None:
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=FLAGS)


@contextmanager
def served(code=SERVE):
    """Run `code`, which prints the address that it serves. Yields the process, with that address as `url`."""
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.url = next(filter(None, map(re.compile(r"http://\S+").search, process.stdout))).group()
            yield process
        finally:
            process.kill()


class App:
    """One visitor's tab. `problems` collects console errors and requests to other hosts."""

    def __init__(self, browser, url, size=(1366, 768), **options):
        self.url, self.problems = url, []
        self.context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        self.page = self.context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.problems.append(f"{error}\n{error.stack}"))
        self.page.on(
            "console", lambda message: message.type == "error" and self.problems.append(message.text)
        )

    def block_outside_requests(self):
        def refuse(route):
            self.problems.append(f"outside request: {route.request.url}")
            route.abort()

        self.context.route(re.compile(rf"^https?://(?!{re.escape(urlsplit(self.url).netloc)}/)"), refuse)

    def delay_messages(self):
        """In pages opened after this, what is sent between `hold()` and `release()` waits, in `held`.

        `pass(count)` lets the oldest go.
        """
        self.page.add_init_script(SLOW_NETWORK)

    def open(self, query=""):
        assert self.page.goto(f"{self.url}?{query}").ok
        self.settle()
        return self

    def settle(self):
        """Wait until the status line says that no work is running, and the plots are drawn."""
        # Twice, since a first scene can arrive just before the status that says there is more to come.
        for _ in range(2):
            self.page.locator(".status[data-busy=false]").wait_for()
            self.page.locator(".cards[data-scene]").wait_for()
            self.page.wait_for_function(
                "[...Bokeh.index.all_views()].every((one) => one.model.type !== 'Plot' || one.has_finished())"
            )

    @contextmanager
    def updating(self):
        """Wait, after the block, for the new scene that it asks for."""
        self._shown = self._scene()
        yield
        self._settle_after(self._shown)

    def _settle_after(self, scene):
        self.page.wait_for_function(
            "([old, scene]) => !old.isConnected || old.dataset.scene !== scene", arg=scene
        )
        self.page.locator(".cards[data-scene]:not(.dimmed)").wait_for()
        self.settle()

    def control(self, key):
        return self.page.locator(f'[data-key="{key}"]')

    def enter(self, key, value):
        """Set a field through its control, without waiting. For a choice, `value` is the option's label."""
        if key == "view" and self._enter_group(value):
            return
        control = self.control(key)
        control.evaluate("(element) => element.closest('details')?.setAttribute('open', '')")
        if control.locator("select").count():
            control.locator("select").select_option(label=value)
        elif control.get_by_role("radio").count():
            control.get_by_role("radio", name=value, exact=True).check()
        elif isinstance(value, bool):
            control.get_by_role("switch").set_checked(value)
        else:
            control.locator("[type=text]").fill(str(value))
            control.locator("[type=text]").press("Enter")

    def _enter_group(self, title):
        """Open the group that a view stands under. True if that shows the view."""
        groups = self.control("group").locator("label")
        for group in groups.all():
            titles = group.get_attribute("title").split(", ")
            if title in titles and not group.get_by_role("radio").is_checked():
                before = self._scene()
                group.get_by_role("radio").check()
                if len(titles) == 1:
                    return True
                view = self.control("view").get_by_role("radio", name=title, exact=True)
                if view.is_checked():
                    return True
                self._settle_after(before)
                self._shown = self._scene()
        return False

    def _scene(self):
        cards = self.page.locator(".cards").element_handle()
        return [cards, cards.get_attribute("data-scene")]

    def set(self, key, value):
        with self.updating():
            self.enter(key, value)

    def error(self, key):
        """The message beside a control, once there is one."""
        return self.control(key).locator(".error:not(:empty)").inner_text()

    @property
    def status(self):
        return self.page.get_by_role("status").first.inner_text()

    @property
    def details(self):
        """What unfolds under the status line."""
        return self.page.locator(".status .facts").text_content()

    def series(self, title, label):
        """The columns that the browser has plotted, by parts of a chart's title and a legend's label."""
        data = self.page.wait_for_function(READ_SERIES, arg=[title, label]).json_value()
        return {
            name: np.array(column, dtype=None if name == "text" else float) for name, column in data.items()
        }

    def pixel(self, title, x, y):
        return self.page.evaluate(TO_SCREEN, [title, x, y])

    def drag(self, title, start, end):
        """Drag between two points, given in the chart's own units."""
        self.page.mouse.move(*self.pixel(title, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(title, *end), steps=6)
        self.page.mouse.up()

    def track(self, key, share):
        """The pixel at this share of a slider's length."""
        slider = self.control(key).get_by_role("slider")
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        return box["x"] + 7 + share * (box["width"] - 14), box["y"] + box["height"] / 2

    def hold(self, key, share):
        """Press a slider's track, and keep the button down."""
        self.page.mouse.move(*self.track(key, share))
        self.page.mouse.down()

    def swipe(self, start, end, steps=8, lift=True):
        """Move a finger between two pixels. It returns what lifts the finger, if that is still to do."""
        screen = self.context.new_cdp_session(self.page)
        for step, (x, y) in enumerate(np.linspace(start, end, steps + 1).tolist()):
            kind = "touchMove" if step else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        up = partial(screen.send, "Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return up() if lift else up

    def ends(self, title):
        """The ends of a plot's x axis, and then those of its y axis."""
        read = "({model}) => [model.x_range, model.y_range].flatMap(({start, end}) => [start, end])"
        return self.page.evaluate(f"(title) => ({read})(({FIND_PLOT})(title))", title)

    def export(self, label):
        """Choose an entry of the Export menu, and return the file's content."""
        self.page.get_by_text("Export", exact=True).click()
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=label).click()
        return Path(download.value.path()).read_bytes()

    def script(self):
        self.page.get_by_text("Export", exact=True).click()
        self.page.get_by_role("button", name="Copy as Python").click()
        text = self.page.locator("dialog pre").inner_text()
        self.page.get_by_role("button", name="Close").click()
        return text
