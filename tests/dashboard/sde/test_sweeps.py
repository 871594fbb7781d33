"""By hand, the sweeps over m and η pass through the model that the user set."""

import numpy as np
import pytest

from psdviz import SDE, Brownian, Normal, solve
from psdviz.dashboard import SDELab
from psdviz.plots.registry import charts
from psdviz.sde import studies
from psdviz.sde.studies.held import Held

pytestmark = pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")

SPRING = {"preset": "ornstein-uhlenbeck", "t_end": 0.3, "mode": "hand", "view": "errors", "m_time": 3}
BOX = {"low": -1, "high": 3.5}
SDE_1D = SDE("-x", Brownian(1), Normal(2, 0.3))


@pytest.fixture(autouse=True)
def few_cases(monkeypatch):
    monkeypatch.setattr(Held, "sizes", lambda held: [4])
    monkeypatch.setattr(Held, "bandwidths", lambda held: np.array([0.7]))
    monkeypatch.setattr(studies.sampling, "sweep", lambda *_: [10])


def layer(lab, title, label):
    chart = next(card for card in lab.scene.cards if title in card.title)
    return chart, [layer.data for layer in chart.layers if layer.label == label]


@pytest.mark.parametrize(
    "values",
    [
        {"eta": 17, **BOX},
        {"m": 25, "eta": 9, "eta_time": 5, "windows": 2, **BOX},
        {"eta": 3},
        BOX,
        {"preset": "rotating-ou", "m": 5, "m_time": 2, "eta": 1, "low": -1, "high": 3},
    ],
    ids=str,
)
def test_your_model_is_on_both_curves_with_its_own_error(values):
    lab = SDELab(**SPRING | values)
    worst = lab.studies["error_over_time"].table["wasserstein"][:: {1: 1, 2: 4}[lab.state.dim]].max()
    for title, x in (("model size", lab.state.m), ("bandwidth", lab.result.windows[0].model.eta[0])):
        chart, (mark,) = layer(lab, title, "Your model")
        curve = chart.layers[0].data
        assert (mark["x"].item(), mark["y"].item()) == pytest.approx((x, worst))
        assert np.interp(x, curve["x"], curve["y"]) == pytest.approx(worst)
        assert f"yours is {worst:.3g}. Fixed:" in chart.caption
    assert set(lab.studies["error_against_size"].table["method"]) == {lab.result.method}


def test_another_point_of_a_curve_is_what_its_control_would_give():
    lab = SDELab(**SPRING, **BOX, eta=3, eta_time=5, windows=2)
    size, bandwidth = (lab.studies[f"error_against_{name}"].rows[0] for name in ("size", "bandwidth"))
    assert "η = 3, span -1 to 3.5, 3 centres in time, η = 5 in time, 2 windows" in lab.scene.cards[2].caption
    for row, change in ((size, {"m": 4}), (bandwidth, {"eta": 0.7})):
        other = SDELab(**SPRING | BOX | {"eta": 3, "eta_time": 5, "windows": 2, "view": "solution"} | change)
        assert row["wasserstein"] == pytest.approx(
            other.studies["error_over_time"].table.wasserstein.max(), 0.01
        )


def test_a_model_without_an_eta_in_the_users_units_is_not_marked_against_eta():
    lab = SDELab(**SPRING)
    assert lab.result
    assert [len(layer(lab, title, "Your model")[1]) for title in ("model size", "bandwidth")] == [1, 0]


@pytest.mark.parametrize(("m", "eta"), [(4, 1e-3), (32, 900)])
def test_the_sweeps_reach_past_a_model_at_either_end(m, eta, monkeypatch):
    monkeypatch.undo()
    held = Held.of(solve(SDE_1D, 0.1, m=(m, 2), eta=eta, domain=[(0, 4)], windows=1, tol=0.5))
    assert held.sizes()[0] < m < held.sizes()[-1]
    assert held.bandwidths()[0] < eta < held.bandwidths()[-1]


def test_a_chosen_size_counts_all_centres_and_is_marked_at_those_in_space():
    (chart,) = charts(studies.error_against_size(SDE_1D, 0.1, [4], time_centres=3), chosen=24)
    assert chart.layers[0].data["x"] == pytest.approx([8])
