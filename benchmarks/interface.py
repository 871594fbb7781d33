"""How long a user waits, measured in Chromium against a real server. No timed request is in the cache."""

import compileall
import time
from functools import partial

import numpy as np

from benchmarks.table import Row
from psdviz.dashboard.sde.presets import PRESETS
from tests.driver import ROOT, App, launched, served

BROWNIAN = ["double-well", "ornstein-uhlenbeck", "driven-well", "washboard", "two-bumps", "point-start"]
WALLED = [key for key, preset in PRESETS.items() if preset.group == "Walls and exits"]
MOVES, STARTS = 5, 5
REST = 300  # milliseconds for which a hand that has found its value stays there
COMMAND = "from psdviz.cli import main; main(['--port', '0', '--no-browser'])"
BARE, BARE_COMMAND = "a bare Panel app", "from benchmarks.bare_app import main; main()"
BROWSER_START = 3  # seconds for a new window to finish its own work

# From the next release of a control, the seconds until a new scene has been through a paint, and until one
# has whose verdict is more than "still working".
STOPWATCH = """([board, status]) => {
    const frame = () => new Promise(requestAnimationFrame)
    window.elapsed = null
    addEventListener("pointerup", ({timeStamp}) => {
        const times = [], observer = new MutationObserver(async () => {
            const judged = status?.dataset.level !== "info"
            if (judged) observer.disconnect()
            for (let count = 0; count < 3; count++) await frame()
            times.push((performance.now() - timeStamp) / 1000)
            if (judged) window.elapsed = [times[0], times.at(-1)]
        })
        observer.observe(board, {attributeFilter: ["data-scene"]})
    }, {once: true, capture: true})
}"""
PAINTED = """() => window.Bokeh?.index && [...Bokeh.index.all_views()].some(
    (view) => /Plot|Figure/.test(view.model.type) && view.has_finished() && view.frame.bbox.width > 0)"""


def timed(page, act, *watched):
    page.evaluate(STOPWATCH, [page.query_selector(selector) for selector in watched])
    act()
    return page.wait_for_function("window.elapsed", polling=100).json_value()


def moves(app, acts):
    """The median seconds to the first paint, and to the first with a verdict."""
    seconds = []
    for act in acts:
        seconds.append(timed(app.page, act, ".cards", ".status"))
        app.settle()
    app.context.close()
    return np.median(seconds, axis=0)


def slide(app, key, pixels, rest=0):
    """Press a slider's track, a little to the left of its thumb, for `rest` milliseconds."""
    slider = app.control(key).get_by_role("slider")
    slider.scroll_into_view_if_needed()
    share, box = slider.evaluate("(range) => range.value / range.max"), slider.bounding_box()
    slider.click(position={"x": 7 + share * (box["width"] - 14) - pixels, "y": box["height"] / 2}, delay=rest)


def moved_slider(browser, url, preset, key="t_end", rest=0):
    app = App(browser, url).open(f"preset={preset}")
    return moves(app, [partial(slide, app, key, 9, rest)] * MOVES)


def dragged_spike(browser, url):
    app = App(browser, url).open("lab=spikes")

    def stretch(factor):
        spikes = app.series("Spikes", "True")
        x, y = spikes["x"][0], spikes["y"][0]
        app.drag("Spikes", (x, y), (x, factor * y))

    return moves(app, [partial(stretch, factor) for factor in [0.5, 1.9] * MOVES])[0]


def dragged_wall(browser, url):
    app = App(browser, url).open("preset=decision&view=exit")

    def widen():
        wall = app.series("Density", "Absorbing")["x"][0]
        app.drag("Density", (wall, 0.3), (wall - 0.15, 0.3))

    return moves(app, [widen] * MOVES)[0]


def bare_slider(browser):
    with served(BARE_COMMAND) as server:
        app = App(browser, server.url)
        first_plot(app)
        track, seconds = app.page.locator(".noUi-base"), []
        for x in [50, 200] * MOVES:
            time.sleep(1)  # the slider ignores a click while its thumb is gliding
            seconds.append(timed(app.page, partial(track.click, position={"x": x, "y": 3}), "body")[0])
        app.context.close()
    return np.median(seconds)


def first_plot(app):
    app.page.goto(app.url, wait_until="commit")
    app.page.wait_for_function(PAINTED, polling=50)


def start_up(browser, command):
    """Seconds from the command to the first plot, and for a later visit with an empty browser cache."""
    first, later = App(browser, ""), App(browser, "")
    time.sleep(BROWSER_START)
    started = time.perf_counter()
    with served(command) as server:
        first.url = later.url = server.url
        first_plot(first)
        cold = time.perf_counter() - started
        if command == COMMAND:
            first.settle()
        started = time.perf_counter()
        first_plot(later)
        warm = time.perf_counter() - started
    for app in (first, later):
        app.context.close()
    return cold, warm


def start_up_rows(browser):
    compileall.compile_dir(ROOT / "psdviz", quiet=1)  # as pip does when it installs
    runs = [[start_up(browser, command) for command in (COMMAND, BARE_COMMAND)] for _ in range(STARTS)]
    (cold, warm), (bare_cold, bare_warm) = np.median(runs, axis=0)
    yield Row("Command to first plot", cold, BARE, bare_cold, "4 s")
    yield Row("A later visit, to first plot", warm, BARE, bare_warm, "1.5 s", "empty browser cache")


def release_rows(browser):
    bare, others = bare_slider(browser), [preset for preset in PRESETS if preset not in BROWNIAN + WALLED]
    groups = {"1-D Brownian": (BROWNIAN, "400 ms", "1.5× slower"), "1-D with walls": (WALLED, "400 ms", "")}
    groups["other presets"] = others, "1 s", ""
    with served(COMMAND) as server:
        for what, (presets, soon, done) in groups.items():
            first, judged = np.transpose([moved_slider(browser, server.url, preset) for preset in presets])
            for event, seconds, aim in (("first plot", first, soon), ("plot and verdict", judged, done)):
                slowest = f"slowest {presets[seconds.argmax()]}, {seconds.max():.2f} s"
                note = f"median of {len(presets)} presets; {slowest}"
                yield Row(f"Control released to {event}, {what}", np.median(seconds), BARE, bare, aim, note)
        rested = np.median([moved_slider(browser, server.url, one, "sigma", REST)[1] for one in BROWNIAN])
        what = f"Control released after a rest of {REST} ms to plot and verdict, 1-D Brownian"
        yield Row(what, rested, BARE, bare, "1.5× slower")
        yield Row(
            "Wall released to first plot, Exit view", dragged_wall(browser, server.url), BARE, bare, "400 ms"
        )
        spike = dragged_spike(browser, server.url)
        yield Row("Spike released to plot and verdict", spike, BARE, bare, "200 ms")


def rows():
    with launched() as browser:
        yield from start_up_rows(browser)
        yield from release_rows(browser)
