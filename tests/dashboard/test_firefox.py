"""Playwright drives only its own build of Firefox, so Mozilla's Marionette drives the installed one."""

import shutil

import numpy as np
import pandas as pd
import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.driver import PATIENCE, READ_SERIES, free_port, required

FIND = """
const search = (root) => [...root.querySelectorAll("*")].flatMap((element) =>
    element.matches(arguments[0]) ? [element] : element.shadowRoot ? search(element.shadowRoot) : [])
return search(document).find((element) => element.textContent.includes(arguments[1]))
"""


@pytest.fixture
def firefox(tmp_path):
    program = required(
        shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox was not found on PATH."
    )
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    driver = Marionette(
        bin=program,
        port=free_port(),
        headless=True,
        prefs=downloads,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
        startup_timeout=PATIENCE / 1000,
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def test_a_plot_a_control_and_a_download(firefox, server, tmp_path):
    def until(condition):
        return Wait(firefox, timeout=PATIENCE / 1000).until(lambda _: condition())

    def find(selector, text=""):
        return until(lambda: firefox.execute_script(FIND, [selector, text], sandbox=None))

    def variance():
        curve = firefox.execute_script(f"return ({READ_SERIES})(['Density', 'PSD model'])", sandbox=None)
        x, y = np.array(curve["x"]), np.array(curve["y"])
        return np.trapezoid(x**2 * y, x) - np.trapezoid(x * y, x) ** 2

    def exact(sigma):
        return pytest.approx(0.3**2 * np.exp(-4) + sigma**2 * (1 - np.exp(-4)) / 2, rel=0.03)

    firefox.set_window_rect(width=1366, height=900)
    firefox.navigate(f"{server}?preset=ornstein-uhlenbeck")
    find(".status[data-busy=false]")
    find(".cards[data-scene]")
    assert variance() == exact(1)
    assert find(".card .body").rect["height"] > 150

    find("[data-key=sigma] [type=text]").send_keys(Keys.END, Keys.BACK_SPACE, "0.5", Keys.ENTER)
    until(lambda: variance() == exact(0.5))
    find(".status[data-busy=false]")

    find("summary", "Export").click()
    find("button", "as CSV").click()
    file = tmp_path / "samples.csv"
    until(lambda: file.exists() and file.stat().st_size)
    assert pd.read_csv(file)["x"].var() == pytest.approx(variance(), rel=0.15)
