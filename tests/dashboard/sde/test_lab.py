"""The SDE lab without a browser."""

import io
import re
import tracemalloc
from functools import partial

import holoviews as hv
import numpy as np
import pytest
from scipy import stats

import psdviz
from psdviz import SDE, Brownian, Normal, solve
from psdviz.dashboard import SDELab
from psdviz.dashboard.sde import verdicts
from psdviz.dashboard.sde.catalogue import VIEWS
from psdviz.dashboard.sde.presets import PRESETS
from psdviz.dashboard.shell import Page
from psdviz.dashboard.view import run_view
from psdviz.plots.chart import Chart
from psdviz.sde import reference, studies

SPRING = {"preset": "ornstein-uhlenbeck", "t_end": 0.5}
HAND = {"mode": "hand", "eta": 3, "low": -1, "high": 3.5}
NEEDS = {"laplacian": {"noise": "stable"}, "linear": HAND, "exit": {"low_wall": "absorbing", "low_at": 1}}
TABLE = (
    "my data.csv",
    b"time;x;force\n" + b"".join(b"1;%d,0;%d,0\n" % (x, -2 * x) for x in range(-6, 6)),
)


def errors(lab):
    with pytest.raises(ValueError, match=r"\w"):
        _ = lab.result
    return lab._sidebar._errors


def run(script):
    namespace = {}
    exec(script, namespace)
    return namespace


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_converges_and_agrees_with_its_reference(preset):
    lab = SDELab(preset=preset)
    assert lab.result.converged
    assert lab.scene.verdict.level == "good"
    assert lab.state.link() == ({} if preset == "double-well" else {"preset": preset})
    if (lab.state.dim == 2 and lab.state.noise == "state") or lab.state.jumps != "none":
        assert "Simulated paths agree" in lab.scene.verdict.detail
        return
    assert lab.studies["error_over_time"].table["cdf_distance"].max() < 1.5 * lab.state.tol
    measured = re.search(r"\((\S+) against", lab.scene.verdict.detail)[1]
    assert float(measured) == pytest.approx(
        lab.studies["error_over_time"].table["cdf_distance"].max(), rel=0.06
    )


@pytest.fixture
def short_sweeps(monkeypatch):
    """The studies have their own tests. Here only their wiring matters."""
    for kind, few in {
        "convergence_rates": {"sizes": (6, 9)},
        "error_against_size": {"sizes": (4, 6)},
        "error_against_bandwidth": {"etas": (2, 4)},
        "error_against_samples": {"sizes": (10, 100)},
        "drift_table_error": {"sizes": (4, 6)},
        "laplacian_estimators": {"draws": (10, 100)},
        "sampling_precision": {"size": 1000},
    }.items():
        monkeypatch.setattr(studies, kind, partial(getattr(studies, kind), **few))
    monkeypatch.setattr(studies.methods, "PATHS", (1000,))


@pytest.mark.usefixtures("short_sweeps")
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_fills_its_charts_and_its_script_draws_them(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = SDELab(view=view, **SPRING, **NEEDS.get(view, {}))
    charts = [card for card in lab.result and lab.scene.cards if isinstance(card, Chart)]
    assert lab.state.view == view
    assert all(chart.caption and not all(layer.empty for layer in chart.layers) for chart in charts)
    drawn = hv.Layout(run(lab.script())["figures"])
    titles = {overlay.opts.get().kwargs["title"] for overlay in drawn.traverse(specs=[hv.Overlay])}
    assert {chart.title.removeprefix("Stationary ").lower() for chart in charts} <= {
        title.removeprefix("Stationary ").lower() for title in titles
    }
    assert (tmp_path / "psdviz_view.html").exists()


@pytest.mark.usefixtures("short_sweeps")
@pytest.mark.parametrize("view", ["paths", "quantities", "stationary", "sampler"])
def test_a_view_works_in_two_dimensions(view):
    lab = SDELab(preset="rotating-ou", view=view, t_end=0.5)
    charts = [card for card in lab.result and lab.scene.cards if isinstance(card, Chart)]
    assert len(charts) >= 3
    assert not any(all(layer.empty for layer in chart.layers) for chart in charts)


@pytest.mark.parametrize(
    ("values", "field", "cause"),
    [
        ({"drift": "x +* 2"}, "drift", "*"),
        ({"drift": "__import__('os')"}, "drift", ""),
        ({"drift": "x^3"}, "drift", "explode"),
        ({"drift": "sqrt(1 - x^2)"}, "drift", "undefined"),
        ({"dim": 2, "drift_y": "sin("}, "drift_y", "ends too early"),
        ({"noise": "state", "sigma_formula": "0.2*"}, "sigma_formula", "ends too early"),
        ({"start": "mixture", "components": [(1, 0, -1)]}, "start", "above 0"),
        ({"start": "mixture", "components": [(1, 0)]}, "start", "weight"),
        ({"start": "earlier", "earlier": "sigma=-1"}, "start", "at least 0"),
        ({"source": "table", "table": ("a.csv", b"x\n1\n2\n")}, "table", "two columns"),
        ({"source": "saved", "saved": ("a.npz", b"junk")}, "saved", "no psdviz solution"),
        ({"mode": "hand", "low": 1, "high": -1}, "low", "from a lower number to a higher"),
        ({"mode": "hand", "low": 1}, "high", "both"),
        ({"view": "quantities", "above": 2, "below": 1}, "above", "below its upper"),
    ],
)
def test_an_error_goes_beside_its_cause(values, field, cause):
    assert cause in errors(SDELab(**values))[field]


def test_each_free_name_gets_a_slider_in_its_own_units():
    lab = SDELab(
        drift="-400*(x - x0)", parameters={"x0": 5e-6}, sigma=1e-6, mean=5.2e-6, std=2e-8, t_end=0.01
    )
    assert lab.result.at(0.01).mean() == pytest.approx(5e-6 + 2e-7 * np.exp(-4), abs=1e-10)
    for key, value in (("parameter:x0", 5e-6), ("sigma", 1e-6), ("std", 2e-8)):
        assert value <= lab._sidebar.items[key].spec["high"] <= 10 * value


def test_an_earlier_result_is_continued_and_survives_a_link_and_a_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = SDELab(**SPRING, position=0.4)
    assert lab.result.t_end == 0.5
    lab.choose_start("earlier")
    lab.state.set(parameters={"k": 3})
    expected = 2 * np.exp(-0.2) * np.exp(-3 * 0.5)
    assert lab.result.at(0.5).mean() == pytest.approx(expected, abs=2e-3)
    assert Page(lab.state.link()).lab.result.at(0.5).mean() == pytest.approx(expected, abs=2e-3)
    assert run(lab.script())["law"].mean() == pytest.approx(expected, abs=2e-3)


def test_a_table_gives_the_drift_from_the_chosen_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / TABLE[0]).write_bytes(TABLE[1])
    lab = SDELab(source="table", table=TABLE, x_column="x", drift_column="force", t_end=0.5)
    assert lab.result.at(0.5).mean() == pytest.approx(-np.exp(-1), abs=2e-3)
    assert run(lab.script())["law"].mean() == pytest.approx(-np.exp(-1), abs=2e-3)


def test_a_box_under_jumps_reports_the_mass_that_it_loses():
    lab = SDELab(preset="stable-ou", alpha=1, mode="hand", m=24, eta=1, low=-8, high=8)
    assert not lab.result.converged
    assert lab.scene.verdict.level != "good"
    assert f"lost {1 - lab.result.mass(2):.1%} of its mass" in lab.scene.verdict.detail


@pytest.mark.parametrize(("eta", "level"), [(2.2, "good"), (6, "warning"), (40, "bad")])
def test_the_verdict_follows_the_measured_error(eta, level):
    lab = SDELab(mode="hand", eta=eta, low=-2.8, high=2.4, tol=0.01)
    measured = lab.studies["error_over_time"].table["cdf_distance"].max()
    assert lab.scene.verdict.level == level == ["good", "warning", "bad"][np.digitize(measured, [0.01, 0.1])]
    assert "eta" not in lab.scene.verdict.detail


def test_a_fit_that_its_reference_contradicts_is_not_called_converged():
    fit, other = SDELab(**SPRING).result, SDELab(**SPRING, sigma=1.2).result
    errors = studies.error_over_time(fit, reference=reference(other.sde, 0.5))
    assert verdicts.of_solution(fit).level == "good"
    assert verdicts.of_solution(fit, errors).headline == "The reference disagrees"


def test_every_control_has_help():
    states = [{}, {"dim": 2}, {"noise": "stable", "view": "rates"}, {"noise": "state", "start": "mixture"}]
    states += [{"preset": "heston", "circle": True, "low_wall_y": "reflecting"}]
    for values in (*states, {"source": "table", "view": "quantities"}, {"source": "saved"}, HAND):
        items = [item for section in SDELab(**values).controls() if section for item in section.walk()]
        assert [
            item.key for item in items if item.handle and item.kind != "button" and not item.spec["help"]
        ] == []


def test_an_infinite_wasserstein_distance_is_named_and_replaced():
    lab = SDELab(preset="stable-ou", alpha=1, view="residual")
    chart = (lab.result and lab.scene.cards)[-1]
    assert "W₁ is infinite" in chart.caption
    assert "W₁" not in [layer.label for layer in chart.layers]


def test_a_slow_solve_shows_a_coarse_result_first(monkeypatch):
    monkeypatch.setattr("psdviz.dashboard.sde.scenes.WORTH_A_LOOK", 0)  # slow on any machine
    monkeypatch.setattr("psdviz.dashboard.sde.scenes.QUICK", 0)
    lab, seen = SDELab(preset="duffing", t_end=0.7), []

    class Recorder:
        progress = staticmethod(lambda *_: None)
        show = staticmethod(lambda scene: seen.append(scene.verdict.headline))

        def once(self, function, *args, **observers):
            return function(*args, self, **observers)

    run_view(VIEWS["solution"], lab.settings(), Recorder())
    assert seen[0].startswith("Coarse result")
    assert seen[-1] == "Converged"


@pytest.mark.parametrize("dim", [1, 2])
def test_a_solution_saved_without_its_drift_is_drawn_without_it(dim):
    sde = SDE(lambda x, t: -x, Brownian(1), Normal([1] * dim, 0.5))
    solve(sde, 0.3, tol=0.01).save(file := io.BytesIO())
    lab = SDELab(source="saved", saved=("own.npz", file.getvalue()))
    for view in lab.offered():
        lab.state.view = view
        assert lab.result.at(0.3).mean() == pytest.approx(np.exp(-0.3), abs=0.02)
        assert {card.title for card in lab.scene.cards}.isdisjoint({"Residual", "Probability current"})
    assert len(psdviz.plot(lab.result)) == dim + 1


def test_a_million_samples_are_not_kept():
    lab = SDELab(**SPRING, samples=1_000_000)
    tracemalloc.start()
    bars = (lab.result and lab.scene.cards)[0].at(-1).layers[0].data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    exact = stats.norm(2 * np.exp(-0.5), np.sqrt(0.5 - 0.41 * np.exp(-1)))
    np.testing.assert_allclose(bars["top"], exact.pdf((bars["left"] + bars["right"]) / 2), atol=0.02)
    assert peak < 150e6


@pytest.mark.parametrize("drift", ["-x + t²", "-x + sin(2πt)"])
def test_a_drift_in_time_is_offered_no_table(drift):
    assert "table" not in SDELab(drift=drift).offered()
    assert "table" in SDELab(drift="-x + tan(0.1)").offered()


def test_an_unknown_preset_is_refused_by_name():
    with pytest.raises(ValueError, match=r"Preset must be one of.*duffing"):
        SDELab(preset="dufing")


def test_a_saved_solution_opens_in_every_view_on_offer():
    original = SDELab(**SPRING).result
    original.save(file := io.BytesIO())
    lab = SDELab(source="saved", saved=("spring.npz", file.getvalue()))
    for view in lab.offered():
        lab.state.view = view
        assert lab.result.at(0.5).mean() == pytest.approx(original.at(0.5).mean())


def test_by_hand_in_the_plane_minimises_the_residual_where_that_fits():
    lab = SDELab(preset="rotating-ou", t_end=0.3)
    assert "a projection of a grid solution" in (lab.result and lab.scene.verdict.facts)
    lab.choose_mode("hand")
    assert lab.result.method == "interior point"
    assert "minimises the residual on the whole horizon" in lab.scene.verdict.facts
    assert "solver='interior-point'" in lab.script()
    lab.state.set(m=20)
    assert lab.result.method == "low-rank fit"
