"""How long a user waits, measured in Chromium against a real server. No timed request is in the cache."""

import compileall
import statistics
import time
from functools import partial

from benchmarks.table import Row
from psdviz.dashboard.sde.presets import PRESETS
from tests.driver import ROOT, App, launched, served

BROWNIAN = ["double-well", "ornstein-uhlenbeck", "driven-well", "washboard", "two-bumps", "point-start"]
MOVES = 3
COMMAND = "from psdviz.cli import main; main(['--port', '0', '--no-browser'])"

# Records the seconds from the next release of a control until a new scene has been through a paint.
STOPWATCH = """(cards) => {
    const frame = () => new Promise(requestAnimationFrame)
    const before = cards.dataset.scene, root = cards.getRootNode()
    window.elapsed = null
    addEventListener("pointerup", async ({timeStamp}) => {
        while (root.querySelector(".cards").dataset.scene === before) await frame()
        await frame()
        await frame()
        window.elapsed = (performance.now() - timeStamp) / 1000
    }, {once: true, capture: true})
}"""
PAINTED = """() => window.Bokeh?.index && [...Bokeh.index.all_views()].some(
    (view) => view.model.type === "Plot" && view.has_finished() && view.frame.bbox.width > 0)"""


def timed(app, act):
    app.page.locator(".cards").evaluate(STOPWATCH)
    act()
    seconds = app.page.wait_for_function("window.elapsed", polling=100).json_value()
    app.settle()
    return seconds


def slide(app, key, pixels):
    """Click a slider's track, a little to the left of its thumb."""
    slider = app.control(key).get_by_role("slider")
    share, box = slider.evaluate("(range) => range.value / range.max"), slider.bounding_box()
    slider.click(position={"x": 7 + share * (box["width"] - 14) - pixels, "y": box["height"] / 2})


def release_to_paint(browser, url, preset):
    app = App(browser, url).open(f"preset={preset}")
    seconds = [timed(app, lambda: slide(app, "t_end", 9)) for _ in range(MOVES)]
    app.context.close()
    return statistics.median(seconds)


def dragged_spike(browser, url):
    from psdviz.dashboard import SpikeLab

    lab = SpikeLab()
    title = next(card.title for card in lab.result and lab.scene.cards if SpikeLab.editable in labels(card))
    app = App(browser, url).open("lab=spikes")

    def stretch(factor):
        spikes = app.series(title, SpikeLab.editable)
        x, y = spikes["x"][0], spikes["y"][0]
        app.drag(title, (x, y), (x, factor * y))

    seconds = [timed(app, partial(stretch, factor)) for factor in [0.5, 1.9] * MOVES]
    app.context.close()
    return statistics.median(seconds)


def labels(card):
    return [layer.label for layer in getattr(card, "layers", ())]


def first_plot(app):
    app.page.goto(app.url, wait_until="commit")
    app.page.wait_for_function(PAINTED, polling=50)


def start_up(browser):
    """Seconds from the command to the first plot, and for a later visit with an empty browser cache."""
    first, later = App(browser, ""), App(browser, "")
    started = time.perf_counter()
    with served(COMMAND) as server:
        first.url = later.url = server.url
        first_plot(first)
        cold = time.perf_counter() - started
        first.settle()
        started = time.perf_counter()
        first_plot(later)
        warm = time.perf_counter() - started
    for app in (first, later):
        app.context.close()
    return cold, warm


def rows():
    compileall.compile_dir(ROOT / "psdviz", quiet=1)  # as pip does when it installs
    with launched() as browser:
        cold, warm = map(statistics.median, zip(*(start_up(browser) for _ in range(3)), strict=True))
        yield Row("Command to first plot", cold, target="4 s")
        yield Row("A later visit, to first plot", warm, target="1.5 s", note="empty browser cache")
        with served() as server:
            others = [preset for preset in PRESETS if preset not in BROWNIAN]
            for what, presets, target in (
                ("1-D Brownian", BROWNIAN, "400 ms"),
                ("other SDE presets", others, "1 s"),
            ):
                seconds = {preset: release_to_paint(browser, server.url, preset) for preset in presets}
                slowest = max(seconds, key=seconds.get)
                note = f"median of {len(presets)} presets; slowest {slowest}, {seconds[slowest]:.2f} s"
                yield Row(
                    f"Control released to plot painted, {what}",
                    statistics.median(seconds.values()),
                    target=target,
                    note=note,
                )
            yield Row("Spike released to plot painted", dragged_spike(browser, server.url), target="200 ms")
