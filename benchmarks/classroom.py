"""A class of 30 Chromium tabs on one server, while one of them runs a heavy fit."""

import statistics
import time

import psutil

from benchmarks.dragging import dragged, row
from benchmarks.table import Row
from tests.driver import App, launched, served

VISITORS, DRAGGING = 30, 5
HEAVY = "preset=limit-cycle&tol=1e-5&t_end=20&view=errors"
GRACE = 15  # seconds for the server to notice that the tabs have closed


def answer(app, sigma):
    started = time.perf_counter()
    app.set("sigma", sigma)
    return time.perf_counter() - started


def lecture(browser, url, server):
    """The median wait for a new solve, the wait when all ask at once, the errors and the memory."""
    students = [App(browser, url).open() for _ in range(VISITORS - 1)]
    heavy = App(browser, url)
    heavy.page.goto(f"{url}?{HEAVY}")
    heavy.page.locator(".status[data-busy=true]").wait_for()
    waits = [answer(app, 0.7 + index / 100) for index, app in enumerate(students[:7])]
    assert heavy.page.locator(".status[data-busy=true]").count(), "the heavy fit ended too soon"
    before = [app.page.locator(".cards").get_attribute("data-scene") for app in students]
    started = time.perf_counter()
    for index, app in enumerate(students):
        app.enter("t_end", 1.5 + index / 100)
    for app, scene in zip(students, before, strict=True):
        app.page.locator(f'.cards:not([data-scene="{scene}"])').wait_for()
        app.settle()
    together = time.perf_counter() - started
    errors = sum(
        len(app.problems) + app.page.locator(".status[data-level=bad]").count() for app in (*students, heavy)
    )
    peak = server.memory_info().rss
    for app in (*students, heavy):
        app.context.close()
    time.sleep(GRACE)
    return statistics.median(waits), together, errors, peak


def dragging_row(browser, url):
    """Each drags the noise of an equation of its own, so that none is spared any work."""
    apps = [App(browser, url).open(f"t_end={2 + index / 100}") for index in range(DRAGGING + 1)]
    alone = dragged(apps[:1], "sigma")
    apps += [App(browser, url).open() for _ in range(VISITORS - len(apps))]
    together = dragged(apps[1 : DRAGGING + 1], "sigma")
    for app in apps:
        app.context.close()
    what = f"Lag behind a slider, among {VISITORS} tabs of which {DRAGGING} drag"
    return row(what, together, f"alone, at {1 / alone[0]:.0f} a second", alone[1])


def rows():
    with launched() as browser, served() as process:
        server = psutil.Process(process.pid)
        lone = App(browser, process.url).open()
        alone = statistics.median(answer(lone, 1.1 + index / 100) for index in range(7))
        lone.context.close()
        idle = server.memory_info().rss
        wait, together, errors, peak = lecture(browser, process.url, server)
        after, busy = server.memory_info().rss, server.cpu_percent(interval=1)
        dragging = dragging_row(browser, process.url)
    yield dragging
    memory = " → ".join(f"{size / 2**20:.0f}" for size in (idle, peak, after))
    yield Row(
        f"A new solve and its error curves, among {VISITORS} tabs and a heavy fit",
        wait,
        "the same, alone",
        alone,
    )
    yield Row(
        f"{VISITORS - 1} different solves at once, beside the heavy fit",
        together,
        "one after another, alone",
        (VISITORS - 1) * alone,
        target="no error; memory returns",
        note=f"{errors} errors; server MB before, during, after: {memory}; {busy:.0f}% CPU after",
    )
