"""How closely the plots follow a held slider, wall or spike, in Chromium against a real server."""

import numpy as np

from benchmarks.interface import BARE, bare_slider
from benchmarks.table import Row
from tests.driver import App, launched, served

SECONDS, SMOOTH = 4, "20 a second"
# What is held: the link, a slider's key or a place on a plot, and the target.
DRAGS = {
    "a slider, 1-D": ("", "sigma", SMOOTH),
    "a slider, 1-D with t": ("preset=driven-well", "sigma", SMOOTH),
    "a wall": ("preset=decision&view=exit", ("Density", 1, 0.3), SMOOTH),
    "a spike": ("lab=spikes", ("Spikes", 0.68, -1), SMOOTH),
    "a slider, 2-D": ("preset=limit-cycle", "sigma", ""),
    "a slider, 8-D": ("lab=many", "sigma", ""),
}
# The page itself moves the pointer at every frame, so that no driver sets the pace and tabs can drag at once.
# The nth picture answers the nth request, and its lag runs from the move that this carried to its paint.
WIGGLE = """([cards, target, x, y, seconds]) => {
    const frame = () => new Promise(requestAnimationFrame), asked = [], painted = [], lags = []
    const send = WebSocket.prototype.send, first = target.valueAsNumber
    let moved = performance.now()
    const earlier = Number(cards.dataset.previews)
    WebSocket.prototype.send = function (data) {
        if (String(data).includes("held")) asked.push(moved)
        send.call(this, data)
    }
    new MutationObserver(async () => {
        const since = asked[cards.dataset.previews - earlier - 1]
        const shownAt = await frame()
        await new Promise((resolve) => setTimeout(resolve))
        if (since && shownAt !== painted.at(-1)) painted.push(shownAt) && lags.push(performance.now() - since)
    }).observe(cards, {attributeFilter: ["data-previews"]})
    window.measured = (async () => {
        for (const start = performance.now(); moved < start + 1000 * seconds; await frame()) {
            moved = performance.now()
            const swing = 30 * Math.sin((moved - start) / 300)
            if (target.type === "range") {
                target.value = first + swing
                target.dispatchEvent(new Event("input"))
            } else {
                const pointer = {pointerId: 1, buttons: 1, clientX: x + swing, clientY: y}
                target.dispatchEvent(new PointerEvent("pointermove", pointer))
            }
        }
        return [seconds / painted.length, lags.sort((a, b) => a - b)[lags.length >> 1] / 1000]
    })()
}"""


def take_hold(app, grip):
    """Returns what starts the drag."""
    if isinstance(grip, str):
        x, y = app.track(grip, 0.6)
        app.page.mouse.move(*app.track(grip, 0.55))
        target = app.control(grip).get_by_role("slider")
    else:
        x, y = app.pixel(*grip)
        app.page.mouse.move(x, y)
        x, target = x - 40, app.page.locator(".card .body").first
    app.page.mouse.down()
    app.page.mouse.move(x, y)
    app.page.locator(".previewed").first.wait_for()
    app.page.wait_for_timeout(1000)  # for the request that may still be in flight
    handles = [app.page.locator(".cards").element_handle(), target.element_handle()]
    return lambda: app.page.evaluate(WIGGLE, [*handles, x, y, SECONDS])


def dragged(apps, grip):
    """The median seconds between pictures, and of lag, while all these tabs drag."""
    for start in [take_hold(app, grip) for app in apps]:
        start()
    return np.median([app.page.evaluate("window.measured") for app in apps], axis=0)


def row(what, measured, against, baseline, target=""):
    between, lag = measured
    return Row(what, lag, against, baseline, target, f"{1 / between:.1f} pictures a second")


def rows():
    with launched() as browser:
        bare = bare_slider(browser)
        with served() as server:
            for what, (query, grip, target) in DRAGS.items():
                app = App(browser, server.url).open(query)
                yield row(f"Lag behind {what}", dragged([app], grip), BARE, bare, target)
                app.context.close()
