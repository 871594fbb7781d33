"""Jumps and resetting as choices of noise."""

from urllib.parse import parse_qsl

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from psdviz.dashboard import SDELab
from psdviz.dashboard.shell import Page
from tests.driver import PATIENCE

expect.set_options(timeout=PATIENCE)
QUICK = {
    "drift": "0",
    "mean": 0,
    "t_end": 0.5,
    "tol": 0.005,
    "view": "quantities",
    "jumps": "poisson",
    "rate": 2,
}


@pytest.mark.parametrize(
    ("law", "mean", "square"), [("normal", 0.5, 0.34), ("uniform", -0.5, 0.34), ("exponential", -0.5, 0.5)]
)
def test_jumps_have_the_mean_and_spread_of_their_controls_in_the_lab_the_link_and_the_script(
    law, mean, square
):
    page = Page({name: str(value) for name, value in (QUICK | {"jump_law": law, "jump_mean": mean}).items()})
    lab = Page(dict(parse_qsl(page.link()))).lab
    end = lab.result.at(0.5)
    assert (end.mean(), end.var()) == pytest.approx((mean, 0.16 + 0.5 + square), abs=0.02)
    namespace = {}
    exec(lab.script().partition("solution =")[0], namespace)
    assert repr(namespace["sde"].noise) == repr(lab.result.sde.noise)


def test_bursts_settle_into_a_gamma_law_whose_mean_can_be_swept_with_a_kept_one():
    lab, x = SDELab(preset="bursts", view="stationary"), np.linspace(0.1, 5, 20)
    np.testing.assert_allclose(lab.result.cdf(x), stats.gamma(3, scale=0.5).cdf(x), atol=2e-3)
    lab.keep()
    lab.state.set(jump_mean=1, view="sweep", quantity="mean", sweep_from=2, sweep_to=4, sweep_points=2)
    assert lab.result.table["value"].tolist() == pytest.approx([2, 4], rel=0.01)
    kept = next(layer for layer in lab.scene.cards[0].layers if layer.label.startswith("Kept"))
    assert kept.label == "Kept: exponential jumps of 0.5"
    assert kept.data["y"] == pytest.approx([1, 2], rel=0.01)


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"rate": -1}, "rate"),
        ({"rate": "1 +"}, "rate"),
        ({"jump_law": "exponential", "jump_mean": 0}, "jump_mean"),
    ],
)
def test_a_refusal_stands_beside_its_control(values, field):
    lab = SDELab(**QUICK | values)
    with pytest.raises(ValueError, match=r"rate|mean"):
        _ = lab.result
    assert list(lab._sidebar._errors) == [field]


def test_resetting_is_chosen_and_its_rate_may_be_a_formula(app):
    app.open("drift=0&mean=0&t_end=1&tol=0.005").set("jumps", "Resetting")
    app.set("view", "Stationary")
    curve = app.series("Stationary", "PSD model")
    np.testing.assert_allclose(curve["y"], stats.laplace(0, 1 / np.sqrt(2)).pdf(curve["x"]), atol=0.06)
    app.set("rate", "r*(1 + x^2)")
    expect(app.control("parameter:r")).to_be_visible()
    assert app.series("Stationary", "PSD model")["y"].max() > 1.05 * curve["y"].max()


def test_the_equation_names_the_sizes_as_the_controls_do():
    items = (item for root in SDELab(preset="ruin").controls() if root for item in root.walk())
    assert any("jumps at the rate 1, exponential, of −1\n" in item.spec.get("text", "") for item in items)
