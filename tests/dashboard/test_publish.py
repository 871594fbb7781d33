"""A saved page, and a lab under the user's own widgets, in a browser."""

import re

import numpy as np
import pytest
from scipy import stats

from psdviz.dashboard import SDELab, SpikeLab
from tests.driver import ROOT, served

SPREADING = "drift=0&mean=0&std=1&t_end=3&tol=0.005"
MARKUP = "</script><img src=x onerror=alert(1)>"


def assert_is_normal(curve, variance):
    np.testing.assert_allclose(curve["y"], stats.norm(0, np.sqrt(variance)).pdf(curve["x"]), atol=0.01)


def opened(visit, path):
    """The saved page, with no network. Every request but for the file itself is a problem."""
    tab = visit("", offline=True)
    tab.page.on(
        "request",
        lambda request: request.url.startswith(("blob:", path.as_uri())) or tab.problems.append(request.url),
    )
    tab.page.goto(path.as_uri())
    tab.page.locator(".cards[data-scene]").wait_for()
    return tab


def test_a_saved_page_shows_the_result_on_screen_and_plays_offline(app, visit, tmp_path):
    app.open(f"{SPREADING}&sigma=2&position=0.5&zoom=density:-3,3,0,0.5")
    with app.updating():
        app.page.get_by_role("button", name="Keep").click()
    app.set("ghost:0", MARKUP)
    app.set("sigma", 1)
    app.enter("drift", "x +* 2")
    assert "*" in app.error("drift")
    (path := tmp_path / "view.html").write_bytes(app.export("This view, as HTML"))

    saved = opened(visit, path)
    assert "μ = 0" in saved.page.locator("body > header").inner_text()
    assert saved.status.startswith("Converged")
    assert f"Kept: {MARKUP}" in saved.page.locator(".legend").first.inner_text()
    assert_is_normal(saved.series("Density", "PSD model"), 1 + 1.5)
    saved.page.wait_for_function("Bokeh.documents.length === 2")
    assert saved.ends("Density") == pytest.approx([-3, 3, 0, 0.5])
    saved.page.get_by_role("button", name="Play").click()
    saved.page.locator(".player output", has_text=re.compile("^t = 3$")).wait_for()
    assert_is_normal(saved.series("Density", "PSD model"), 1 + 3)
    assert_is_normal(saved.series("Density", "Kept"), 1 + 4 * 3)


def test_a_saved_spike_view_invites_no_dragging(visit, tmp_path):
    lab = SpikeLab(view="iterations")
    (path := tmp_path / "view.html").write_text(lab.html(), "utf-8")
    saved = opened(visit, path)
    found = saved.series("Spikes", "Recovered")["x"]
    assert np.sort(found[np.isfinite(found)]) == pytest.approx(lab.result.truth.positions.ravel(), abs=1e-3)
    assert not saved.page.get_by_text("Drag a square").count()


def test_the_manuals_app_drives_a_lab_with_its_own_widgets(visit, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/publish.md").read_text("utf-8"), re.DOTALL)
    (path := tmp_path / "spring.py").write_text(next(one for one in blocks if "from_param" in one), "utf-8")
    serve = f"""
import panel as pn
server = pn.serve({{"/": {str(path)!r}}}, address="localhost", show=False, start=False, verbose=False)
server.start()
print(f"http://localhost:{{server.port}}/", flush=True)
server.run_until_shutdown()
"""
    with served(serve) as server:
        tab = visit(server.url).open()
        assert not tab.control("sigma").count()
        with tab.updating():
            tab.page.locator(".noUi-handle").first.press("End")
        with tab.updating():
            tab.page.get_by_label("Stiffness k").fill("4")
            tab.page.get_by_label("Stiffness k").press("Enter")
        assert_is_normal(tab.series("Stationary density", "PSD model"), 2**2 / (2 * 4))
        tab.context.close()


def test_widgets_from_param_follow_the_lab_and_have_its_ranges():
    import panel as pn

    lab = SDELab(view="stationary")
    sigma = pn.widgets.FloatSlider.from_param(lab.state.param.sigma)
    drift = pn.widgets.TextInput.from_param(lab.state.param.drift)
    assert (sigma.start, sigma.end) == (0, 2)
    sigma.value, drift.value, lab.state.parameters = 1.5, "-k*x", {"k": 2}
    assert lab.result.var() == pytest.approx(1.5**2 / 4, rel=1e-3)
    lab.state.set(preset="driven-well")
    assert (sigma.value, drift.value) == (0.8, "x - x^3 + A*sin(w*t)")
