import io
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from scipy import stats

from psdviz import load
from tests.driver import PATIENCE, PHONE

SPRINGS = "-x1\n-2*x2\n-x3\n-x4\n3 - x5"


def test_from_a_system_to_formulas_an_error_the_exports_and_a_phone(app, visit, tmp_path, monkeypatch):
    page = app.open("lab=many&dim=5&t_end=0.3&tol=0.02&centre=0&axes=2,5").page
    app.set("dim", 4)
    assert "leaves out x5" in page.locator("figcaption").first.inner_text()
    with app.updating():
        page.get_by_role("button", name="Edit as formulas").click()
    box = page.get_by_role("textbox", name="Drifts")
    expect(box).to_have_value(
        "x1 - x1^3 + k*(x2 - x1)\nx2 - x2^3 + k*(x1 + x3 - 2*x2)\n"
        "x3 - x3^3 + k*(x2 + x4 - 2*x3)\nx4 - x4^3 + k*(x3 - x4)",
        timeout=PATIENCE,
    )
    with app.updating():
        box.fill(SPRINGS)
        page.get_by_role("button", name="Apply").click()
    assert app.status.startswith("Converged")
    link = urlsplit(page.url).query

    # The pointer reads the panel's own axes. The middle of the pair's panel is near their means.
    page.mouse.move(*app.pixel("Corner plot", 0.5, 0.5))
    reading = page.locator(".readout").first.inner_text().replace("−", "-")
    read = dict(pair.split(" = ") for pair in reading.split(", "))
    assert abs(float(read["x2"])) < 0.2 < float(read["x5"]) < 1

    box.fill(SPRINGS + " +")
    box.press("Control+Enter")
    assert "the drift of x5" in app.error("drifts")
    expect(box).to_have_value(SPRINGS + " +")
    page.locator(".player input").press("ArrowLeft")
    samples = pd.read_csv(io.BytesIO(app.export("samples at t")))
    saved = load(io.BytesIO(app.export("Solution, as .npz")))
    monkeypatch.chdir(tmp_path)
    exec(app.script(), script := {})
    t = script["t"]
    assert f"t = {t:.3g}" == page.locator(".player output").inner_text() != "t = 0.3"
    np.testing.assert_allclose(samples, script["samples"], atol=1e-6)
    exact = stats.norm(3 * (1 - np.exp(-t)), np.sqrt(0.5 - 0.34 * np.exp(-2 * t)))
    assert stats.kstest(samples["x5"], exact.cdf).statistic < 0.04
    assert abs(saved.at(t).marginal(4).cdf(exact.mean()) - 0.5) < 0.02

    phone = visit(app.url, **PHONE | {"size": (320, 700)}).open(link)
    np.testing.assert_array_equal(phone.series("Ranks", "root")["y"], [1] * 4)
    tabs = [label.bounding_box() for label in phone.control("lab").locator("label").all()]
    copy = phone.page.get_by_role("button", name="Copy link").bounding_box()
    assert tabs[-1]["x"] + tabs[-1]["width"] <= copy["x"]
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 320
