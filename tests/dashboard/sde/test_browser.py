"""The SDE lab in Chromium. What the browser has plotted is compared with closed forms."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import stats

from psdviz import SDE, Brownian, Normal, load, solve
from tests.driver import FIND_PLOT, PATIENCE, served

expect.set_options(timeout=PATIENCE)

# Panel's command logs its address, and with port 0 would not accept its own page's connection.
PANEL_SERVE = """
import logging, socket, sys
from panel.command import main
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
logging.getLogger("bokeh.command").addHandler(logging.StreamHandler(sys.stdout))
sys.argv = ["panel", "serve", "app.py", "--address", "127.0.0.1", "--port", str(port)]
sys.argv += ["--allow-websocket-origin", f"127.0.0.1:{port}"]
main()
"""
SIZES = [(1366, 768), (1920, 1080), (820, 1180)]
CLIPPED = """(root) => [...root.querySelectorAll(".label, .segments, .tabs, .legend, h3, .status p")]
    .filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.textContent)"""


def spring(k, t):
    """The law of dX = −kX dt + dW from the lab's usual start."""
    decay = np.exp(-k * t)
    return stats.norm(-decay, np.sqrt(0.16 * decay**2 + (1 - decay**2) / (2 * k)))


def assert_plotted(app, pdf, atol=0.005, title="Density", label="PSD model"):
    curve = app.series(title, label)
    assert np.abs(curve["y"] - pdf(curve["x"])).max() < atol


def test_typing_a_drift_and_moving_eta_and_m(app):
    app.open().set("drift", "−2k x")
    expect(app.page.locator(".formula")).to_contain_text("2·k·x")
    assert_plotted(app, spring(2, 2).pdf)
    app.set("parameter:k", 0.5)
    assert_plotted(app, spring(1, 2).pdf)
    assert_plotted(app, spring(1, 2).pdf, label="Reference")

    app.set("mode", "By hand")
    low, high = (float(app.control(end).locator("input").input_value()) for end in ("low", "high"))
    sde, curves = SDE("-x", Brownian(1), Normal(-1, 0.4)), []
    for key, press in (("eta", "PageUp"), ("m", "PageDown")):
        with app.updating():
            app.control(key).get_by_role("slider").press(press)
        eta, m = (float(app.control(name).locator("[type=text]").input_value()) for name in ("eta", "m"))
        by_hand = solve(sde, 2, m=(m, 6), eta=eta, domain=[(low, high)], windows=1, tol=0.5)
        assert_plotted(app, by_hand.at(2).pdf, atol=1e-4)
        assert len(app.series("Residual", "Centres")["x"]) == m * 6
        curves.append(by_hand.at(2).pdf(np.linspace(-2, 2, 9)))
    assert np.abs(curves[0] - curves[1]).max() > 0.01
    assert "Converged" not in app.status


def test_a_bad_formula_keeps_the_last_result(app):
    app.open("drift=-x").enter("drift", "-x +")
    assert app.error("drift")
    assert "Showing the last result" in app.status
    assert_plotted(app, spring(1, 2).pdf)
    expect(app.control("preset").locator("option:checked")).to_have_text("Your own equation")
    app.set("preset", "Double well")
    assert "Converged" in app.status


def test_panel_serves_the_page_and_the_time_slider_scrubs_without_it(visit):
    with served(PANEL_SERVE) as process:
        app = visit(process.url).open("drift=-x")
    slider = app.page.get_by_label("Time t", exact=True)
    slider.evaluate("(range) => { range.value = 10; range.oninput() }")
    assert_plotted(app, spring(1, 0.4).pdf)


def test_the_density_axis_makes_room_for_a_sharp_start(app):
    def peak_height():
        """As a share of the axis."""
        peak = app.series("Density", "PSD model")["y"].max()
        return peak / app.page.evaluate(f"({FIND_PLOT})('Density').model.y_range.end")

    app.open("preset=point-start")
    for key in ("Home", "ArrowRight", "End"):
        app.page.locator(".player input").press(key)
        assert 0.4 < peak_height() < 1


def test_the_player_keeps_its_place_through_a_coarse_result(app):
    page, slider = app.open("preset=duffing&position=0.5").page, app.page.locator(".player input")
    page.evaluate("window.setInterval = () => -1")  # the player runs, but never steps
    page.get_by_role("button", name="Play").click()
    app.set("t_end", 3.21)
    assert slider.evaluate("(range) => range.value / range.max") == 0.5
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_cauchy_noise_gives_the_two_peaked_stationary_law(app):
    app.open().set("preset", "Cauchy jumps, drift −x³")
    expect(app.control("alpha")).to_contain_text("s = α/2 = 0.5")
    app.set("view", "Stationary")
    assert_plotted(app, lambda x: 1 / (np.pi * (1 - x**2 + x**4)), title="Stationary")
    app.set("view", "Paths and tails")
    assert len(app.series("Paths", "jumps")["x0"]) > 0


def test_a_planar_preset_rotates_as_it_should(app):
    app.open().set("preset", "Rotating Ornstein–Uhlenbeck")
    app.page.get_by_label("Time t", exact=True).fill("10")
    mean = 1.5 * np.exp(-0.5) * np.array([np.cos(1), np.sin(1)])
    std = np.sqrt(0.16 * np.exp(-1) + 0.36 * (1 - np.exp(-1)))
    for axis, centre in zip("xy", mean, strict=True):
        assert_plotted(app, stats.norm(centre, std).pdf, atol=0.02, title=f"Marginal of {axis}")
    dots = app.series("Density", "Samples")
    np.testing.assert_allclose([dots["x"].mean(), dots["y"].mean()], mean, atol=0.1)
    assert app.series("Density", "Density")["image"].max() == pytest.approx(
        1 / (2 * np.pi * std**2), rel=0.05
    )
    x_low, x_high, y_low, y_high = app.ends("Density")
    (left, top), (right, bottom) = app.pixel("Density", x_low, y_high), app.pixel("Density", x_high, y_low)
    assert (right - left) / (x_high - x_low) == pytest.approx((bottom - top) / (y_high - y_low), rel=0.01)
    app.set("view", "Residual")
    assert np.nanmax(app.series("Error over time", "Sliced W₁")["y"]) < 0.02


def test_the_command_serves_a_visitor_who_comes_while_it_is_still_loading(visit):
    slow = (
        "import time, psdviz.dashboard.catalogue as labs; resolve = labs.resolve_name;"
        "labs.resolve_name = lambda name: time.sleep(2) or resolve(name);"
        "from psdviz.cli import main; main(['--port', '0', '--no-browser'])"
    )
    with served(slow) as process:
        app = visit(process.url).open("preset=ornstein-uhlenbeck")
        app.set("t_end", 1)
        curve = app.series("Density", "PSD model")
        assert curve["x"][curve["y"].argmax()] == pytest.approx(2 / np.e, abs=0.05)


def test_a_table_goes_in_and_results_come_out(app, tmp_path):
    table = "x\tμ\n" + "".join(f"{x}\t{-x}\n" for x in range(-6, 7))
    app.open("source=table&position=0.5&seed=3")
    with app.updating():
        app.page.get_by_label("Table of x").set_input_files(
            {"name": "μ.tsv", "mimeType": "text/plain", "buffer": table.encode()}
        )
    assert_plotted(app, spring(1, 1).pdf)
    samples = pd.read_csv(io.BytesIO(app.export("samples at t = 1")))["x"]
    assert stats.kstest(samples, spring(1, 1).cdf).pvalue > 1e-3

    (tmp_path / "μ.tsv").write_text(table, encoding="utf-8")
    (tmp_path / "view.py").write_text(app.script() + "print(samples[-1])", encoding="utf-8")
    printed = subprocess.run(
        [sys.executable, "view.py"], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert float(printed.stdout.splitlines()[-1]) == pytest.approx(samples.iloc[-1], abs=1e-6)

    saved = app.export(".npz")
    assert load(io.BytesIO(saved)).at(1).mean() == pytest.approx(-np.exp(-1), abs=2e-3)
    app.open().enter("source", "Saved")
    with app.updating():
        app.page.get_by_label("Saved solution").set_input_files(
            {"name": "a.npz", "mimeType": "", "buffer": saved}
        )
    assert_plotted(app, spring(1, 2).pdf)


def test_one_click_finds_the_metastable_states(app):
    assert not app.open().page.get_by_role("button", name="Find metastable states").count()
    app.open("sigma=0.5&mean=0&t_end=5")
    with app.updating():
        app.page.get_by_role("button", name="Find metastable states").click()
    assert "lab=data" in app.page.url
    expect(app.page.locator(".sidebar")).to_contain_text("SDE samples at t = 5")
    expect(app.page.locator(".status")).to_contain_text("components")


@pytest.mark.parametrize("query", ["", "preset=stable-ou&mode=hand", "preset=rotating-ou", "lab=lessons"])
def test_nothing_is_clipped_and_the_main_plots_fit(app, query):
    page = app.open(query).page
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        for part in (".sidebar .root", ".toolbar .root", ".cards"):
            assert page.locator(part).evaluate(CLIPPED) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if width > 1000:
            assert page.locator(".cards").evaluate("(cards) => cards.scrollHeight <= cards.clientHeight")


def test_a_run_of_letters_is_doubted_and_mended_in_one_click(app):
    app.open("drift=-kx")
    expect(app.page.locator(".sidebar")).to_contain_text("kx is read as one constant, not as k*x")
    with app.updating():
        app.page.get_by_role("button", name="Use -k*x").click()
    assert_plotted(app, spring(1, 2).pdf)


def test_during_play_exports_links_and_earlier_take_the_frame_on_screen(app):
    page = app.open("drift=-x&position=0").page

    def play_to(frame):
        page.evaluate("window.setInterval = (step) => { window.step = step; return -1 }")
        page.get_by_role("button", name="Play").click()
        page.evaluate("(steps) => { while (steps--) step() }", frame - int(slider.input_value()))

    slider = page.locator(".player input")
    play_to(5)
    samples = pd.read_csv(io.BytesIO(app.export("samples at t = 0.2,")))["x"]
    assert stats.kstest(samples, spring(1, 0.2).cdf).pvalue > 1e-3
    play_to(8)
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => { window.copied = text } }")
    page.get_by_role("button", name="Copy link").click()
    page.wait_for_function("window.copied?.includes('position=0.16&')")
    play_to(10)
    app.set("start", "Earlier")
    assert_plotted(app, spring(1, 2.4).pdf)


def test_the_samplers_level_and_the_time_each_keep_their_place(app):
    app.open("position=0.2&t_end=0.5").set("view", "Sampler")
    app.page.get_by_role("slider", name="Level").press("ArrowLeft")
    app.page.wait_for_url(lambda url: "position=0.9" in url)
    for view, reading in (("Solution", "t = 0.1"), ("Sampler", "9: ")):
        app.set("view", view)
        expect(app.page.locator(".player output")).to_contain_text(reading)
