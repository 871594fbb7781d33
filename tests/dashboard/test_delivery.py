"""A result reaches the page, whichever thread runs the session. Where it cannot, the page says so."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from psdviz.dashboard.board import Board
from tests.dashboard.second_verdict import NEVER_ASK, SECOND_VERDICTS, reach_second_verdict
from tests.dashboard.toy import ToyLab
from tests.driver import PATIENCE, App, free_port, served

expect.set_options(timeout=PATIENCE)

# The lab is made before any session, and a thread of the user's changes it once the page has shown it.
OWN_SERVER = """
import threading, time, panel as pn
from tests.dashboard.toy import ToyLab

lab = ToyLab()

def drive():
    while lab.state.count != 4: time.sleep(0.01)
    lab.state.set(height=7)

threading.Thread(target=drive, daemon=True).start()
server = pn.serve(lab, port={port}, address="localhost", show=False, start=False, verbose=False)
server.start()
print("http://localhost:{port}/", flush=True)
server.io_loop.start()
"""


def height(app):
    return app.series("Waves", "Wave")["y"].max()


@pytest.mark.smoke
@pytest.mark.parametrize("lab", SECOND_VERDICTS)
def test_each_lab_answers_a_control(app, lab):
    reach_second_verdict(app.open(f"lab={lab}"), lab)


@pytest.mark.smoke
def test_a_lab_that_was_made_outside_any_session_answers_in_one(browser):
    with served(OWN_SERVER.format(port=free_port())) as process:
        app = App(browser, process.url).open()
        app.page.evaluate(NEVER_ASK)
        app.set("height", 3)
        assert height(app) == pytest.approx(3, abs=0.01)
        app.enter("count", 4)
        app.page.get_by_role("cell", name="7", exact=True).wait_for()
        app.context.close()


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs a way to pause a process")
def test_a_server_that_does_not_answer_is_announced_until_it_does(visit):
    with served("from tests.dashboard.toy import main; main()") as process:
        app = visit(process.url).open()
        process.send_signal(signal.SIGSTOP)
        app.enter("height", 3)
        expect(app.page.get_by_text("Waiting for psdviz")).to_be_visible()
        expect(app.page.locator(".cards")).to_have_css("opacity", "0.45")
        with app.updating():
            process.send_signal(signal.SIGCONT)
        expect(app.page.get_by_text("Waiting for psdviz")).to_be_hidden()
        assert height(app) == pytest.approx(3, abs=0.01)


def test_a_result_that_cannot_be_drawn_is_an_error_and_no_wait(monkeypatch):
    def broken(*arguments):
        raise RuntimeError("cannot be packed")

    monkeypatch.setattr(Board, "display", broken)
    lab = ToyLab(height=4.25)
    with pytest.raises(RuntimeError, match="cannot be packed"):
        _ = lab.result
    assert lab._verdict().level == "bad"
    assert not lab.board.busy


def test_labs_on_many_threads_each_get_their_own_result():
    def results(first):
        lab = ToyLab()
        found = []
        for step in range(10):
            lab.state.set(height=first + step)
            found.append(lab.result)
        return found

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(results, range(1, 9))) == [list(range(n, n + 10)) for n in range(1, 9)]
