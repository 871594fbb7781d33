"""Kept results, several times, the user's samples and sweeps."""

import io
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from psdviz.dashboard import SDELab, SpikeLab, ghosts
from psdviz.dashboard.sde import sweep_view
from psdviz.dashboard.shell import Page

# It starts in its stationary law for σ = 1.
SPRING = {"drift": "-x/2", "mean": 0, "std": 1, "t_end": 1, "tol": 0.005}
TABLE = ("spring.csv", b"x,drift\n" + b"".join(b"%d,%d\n" % (x, -x) for x in range(-6, 7)))


def layers(lab, title="Density"):
    assert lab.result is not None
    return {layer.label: layer for layer in next(c for c in lab.scene.cards if c.title == title).layers}


def assert_is_spring(layer, sigma, t):
    spread = np.sqrt(np.exp(-t) + sigma**2 * (1 - np.exp(-t)))
    np.testing.assert_allclose(layer.data["y"], stats.norm(0, spread).pdf(layer.data["x"]), atol=0.01)


def press(lab, key, value=None):
    form = lab._toolbar if key in lab._toolbar.items else lab._sidebar
    form.receive({"key": key, "value": value})


def reopened(lab, /, **fields):
    page = Page(fields)
    page.lab.state.param.update(**lab.state.settings())
    return Page(dict(parse_qsl(page.link()))).lab


def run(lab):
    namespace = {}
    exec(lab.script().rpartition("hv.save")[0], namespace)
    return namespace


def csv_of(**columns):
    return "mine.csv", pd.DataFrame(columns).to_csv().encode()


def test_a_kept_law_plays_along_and_comes_back_from_the_link_and_the_script():
    lab = SDELab(**SPRING, sigma=2)
    lab.keep()
    lab.state.set(sigma=0.5)
    lab.keep("a|b&label=<c>")
    lab.state.set(sigma=1, t_end=2)
    for one in (lab, reopened(lab)):
        found = layers(one)
        kept = found["Kept: σ = 2, T = 1 (stops at t = 1)"]
        assert_is_spring(kept.at(10), 2, 0.4)
        assert_is_spring(kept.at(-1), 2, 1)
        assert_is_spring(found["Kept: a|b&label=<c> (stops at t = 1)"].at(-1), 0.5, 1)
    assert lab.scene.verdict.level == "good"
    script = run(lab)
    assert (script["solution"].t_end, script["kept_solution"].t_end) == (2, 1)
    assert len(script["figures"][-1]) == 3


def test_keep_holds_what_is_on_screen_and_refuses_a_fifth_or_a_twin():
    lab = SDELab(**SPRING, view="stationary")
    assert lab.result.converged
    lab.state.set(drift="x +* 2")
    press(lab, "button:Keep")
    press(lab, "button:Show:0")
    assert lab.state.drift == "-x/2"
    with pytest.raises(ValueError, match="kept already"):
        lab.keep()
    for sigma in (2, 3, 4):
        lab.state.set(sigma=sigma)
        lab.keep()
    lab.state.set(sigma=5)
    with pytest.raises(ValueError, match="At most 4"):
        lab.keep()
    press(lab, "button:Drop:1")
    press(lab, "ghost:0", "first")
    found = layers(lab, "Stationary density")
    assert [name for name in found if "Kept" in name] == ["Kept: first", "Kept: σ = 3", "Kept: σ = 4"]
    assert_is_spring(found["Kept: σ = 3"], 3, np.inf)


def test_the_verdict_covers_a_kept_result_that_missed_its_tolerance():
    lab = SDELab(**SPRING, mode="hand", m=3, eta=9, low=-1, high=1)
    lab.keep("rough")
    lab.state.set(mode="auto")
    assert "Kept: rough (in doubt)" in layers(lab)
    assert lab.result.converged
    assert (lab.scene.verdict.level, lab.scene.verdict.headline) == ("warning", "A kept result is in doubt")


@pytest.mark.parametrize(
    ("ghost", "cause"),
    [
        ("sigma=-1", "must be at least 0"),
        ("drift=x^3", "explode"),
        ("preset=rotating-ou&t_end=0.1", "other axes"),
    ],
)
def test_a_kept_result_that_cannot_be_drawn_is_reported_and_the_present_one_stays(ghost, cause):
    lab = SDELab(**SPRING, ghosts=ghost)
    assert_is_spring(layers(lab)["PSD model"].at(-1), 1, 1)
    assert "is not drawn" in lab.scene.verdict.detail
    assert cause in lab.scene.verdict.detail


def test_a_result_from_an_upload_is_never_replaced_by_another_file():
    lab = SDELab(**SPRING, source="table", table=TABLE, view="stationary")
    lab.keep("table")
    lab.state.set(source="formula", table=None)
    assert "Kept: table" in layers(lab, "Stationary density")
    assert lab.state.holds_files()
    other = reopened(lab)
    for table, drawn in (
        (None, False),
        (("spring.csv", TABLE[1] + b"7,-9\n"), False),
        (("copy.csv", TABLE[1]), True),
    ):
        other.state.set(table=table)
        assert ("Kept: table" in layers(other, "Stationary density")) == drawn
        assert ("Upload that file" in other.scene.verdict.detail) != drawn


def test_kept_results_outlive_presets_and_continuing_and_stay_out_of_the_earlier_link():
    lab = SDELab(**SPRING, times=[0.5])
    lab.keep("first")
    assert lab.result.converged
    lab.choose_start("earlier")
    assert "ghosts" not in lab.state.earlier
    lab.keep("second")
    lab.go_back()
    assert_is_spring(layers(lab)["Kept: second"].at(-1), 1, 2)
    lab.state.set(preset="motor")
    assert [ghost.label for ghost in lab.state.ghosts] == ["first", "second"]


def test_several_times_stand_still_and_one_beyond_the_end_is_named():
    lab = SDELab(**SPRING, sigma=2, times="0.7 0.2, 5")
    found = layers(lab)
    for t in (0.2, 0.7):
        assert_is_spring(found[f"t = {t}"], 2, t)
    assert "t = 5 is not drawn" in lab._sidebar._errors["times"]
    with pytest.raises(ValueError, match="at most 6"):
        lab.state.set(times=range(7))


@pytest.mark.parametrize(
    ("size", "spread", "level", "words"),
    [(200, 1, "good", "agree"), (200, 2, "warning", "differ"), (12, 1, "warning", "too few")],
)
def test_samples_on_one_line_all_count_and_colour_the_verdict(size, spread, level, words):
    line = ",".join(map(str, np.random.default_rng(1).normal(0, spread, size)))
    lab = SDELab(**SPRING, data=("mine.csv", line.encode()), data_name="mine.csv")
    assert lab.studies["distance_to_samples"].rows[0]["samples"] == size
    assert lab.scene.verdict.level == level
    assert words in lab.scene.verdict.detail


def test_own_samples_are_measured_and_the_script_agrees(tmp_path, monkeypatch):
    x = np.random.default_rng(1).normal(size=500)
    name, content = csv_of(position=np.r_[x, np.nan])
    lab = SDELab(**SPRING, data=(name, content), data_name=name)
    (row,) = lab.studies["distance_to_samples"].rows
    assert row["cdf_distance"] == pytest.approx(stats.kstest(x, "norm").statistic, abs=0.005)
    assert "Your samples at t = 1 agree" in lab.scene.verdict.detail
    assert "without 1 that" in lab.scene.cards[1].caption
    assert {"Your samples at t = 1", "Samples"} & layers(lab).keys() == {"Your samples at t = 1"}
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content)
    assert run(lab)["distances"].rows[0] == pytest.approx(row)
    lab.state.set(sigma=2, view="stationary")
    assert not lab.studies["distance_to_samples"].rows[0]["consistent"]
    other = reopened(lab)
    assert other.result.converged
    assert "mine.csv" in other._sidebar._errors["data"]


@pytest.mark.parametrize(
    ("values", "field", "cause"),
    [
        ({"data": ("a.csv", b"x,n\n1,5\nabc,5\n2,5\n3,5\n")}, "data", "Line 3"),
        (
            {"data": ("a.csv", b"x\n" + b"1.5\n" * 9 + b"abc\n" + b"2.5\n" * 9)},
            "data_block",
            "Type its number",
        ),
        ({"data": ("a.csv", b"n;x\n1;1,234\n2;2,345\n")}, "data_decimal", "decimal mark"),
        ({"data": ("a.csv", b"n,v\n1,(0.5)\n2,(0.2)\n3,(0.1)\n4,0.3\n")}, "data", "Line 2 of column 'v'"),
        ({"data": csv_of(x=[1, 2]), "data_time": 4}, "data_time", "from 0 to 1"),
    ],
)
def test_bad_samples_get_a_message_and_the_result_stays(values, field, cause):
    lab = SDELab(**SPRING, **values)
    assert lab.result.converged
    assert cause in lab._sidebar._errors[field]
    assert lab.scene.verdict.headline == "Your samples are missing"


def test_a_sweep_takes_the_kept_equation_along_and_exports_its_points():
    lab = SDELab(
        **SPRING | {"drift": "-k*x"}, view="sweep", quantity="variance", sweep_points=3, sweep_from=1
    )
    lab.keep()
    lab.state.set(sigma=2, parameters={"k": 1.5}, sweep_to=3)
    found, k = layers(lab, "Variance of x against k"), np.array([1, 2, 3])
    np.testing.assert_allclose(found["Variance of x: σ = 2"].data["y"], 2 / k, rtol=0.01)
    np.testing.assert_allclose(found["Kept: σ = 1"].data["y"], 0.5 / k, rtol=0.01)
    table = pd.read_csv(io.BytesIO(sweep_view.csv_of(lab.result)))
    np.testing.assert_allclose(table[["Parameter k", "Variance of x"]].T, [k, 2 / k], rtol=0.01)
    assert run(lab)["sweep"].rows == lab.result.rows


def test_a_kept_result_that_differs_only_in_the_swept_number_is_said_to_be_the_same_curve():
    lab = SDELab(**SPRING, view="sweep", quantity="std", sweep_points=2)
    lab.keep()
    lab.state.set(sigma=2)
    assert not [label for label in layers(lab, "Standard deviation of x against σ") if "Kept" in label]
    assert "is this same curve" in lab.scene.verdict.on_screen()["detail"]


def test_labels_show_what_differs():
    def labels(*changes):
        lab = SDELab()
        for change in changes[:-1]:
            lab.state.set(**change)
            lab.state.set(ghosts=ghosts.keeping(lab.state, lab.settings()))
        lab.state.set(**changes[-1])
        return ghosts.labels(type(lab.state), lab.settings())

    long = [
        {"drift": f"x - x^3 + 0.1*sin(x) + 0.2*cos(x) - {end}"} for end in ("0.25", "0.35", "tanh(x)", "x")
    ]
    assert [label[-6:] for label in labels(*long)] == ["- 0.25", "- 0.35", "anh(x)"]
    assert labels({"drift": "-k*x", "parameters": {"k": 3}}, {"drift": "-c*x"}) == ["μ = -k*x, k = 3"]


def test_a_sweep_opens_on_what_suits_the_equation():
    growth = SDELab(preset="geometric", view="sweep", sweep_points=2)
    assert growth.result.details["t"] == growth.state.t_end
    assert growth.scene.verdict.level == "good"
    choice = SDELab(preset="decision", view="sweep", sweep_points=3)
    np.testing.assert_allclose(choice.result.table["value"], 1 / (1 + np.exp([6, 0, -6])), atol=1e-3)
    for preset, barrier in (("decision", False), ("kramers", True)):
        lab = SDELab(preset=preset, view="sweep", sweep="sigma", quantity="exit_time", sweep_points=3)
        assert ("Arrhenius plot" in [card.title for card in lab.result and lab.scene.cards]) == barrier


def test_a_sweep_marks_its_points_without_a_value():
    lab = SDELab(drift="-k*x", view="sweep", sweep_from=-1, sweep_to=1, sweep_points=2)
    assert layers(lab, "Stationary density against k")["No value"].data["x"].tolist() == [-1]
    assert lab.scene.verdict.level == "warning"
    assert "At k = -1" in lab.scene.verdict.detail
    assert "Choose “At the end time”" in lab.scene.verdict.detail
    lab.state.set(sweep_from=2)
    with pytest.raises(ValueError, match="upwards"):
        _ = lab.result
    assert "sweep_from" in lab._sidebar._errors


def test_the_spike_lab_keeps_recoveries():
    """Far apart, each amplitude shrinks by λ."""
    lab = SpikeLab(operator="fejer", complete=True, lam=0.3, noise=0)
    lab.keep()
    lab.state.set(lam=0.1)
    other = reopened(lab, lab="spikes")
    found = layers(other, "Spikes")
    np.testing.assert_allclose(np.abs(found["Kept: λ = 0.3"].data["y"]), 0.7, atol=0.01)
    np.testing.assert_allclose(np.abs(found["Recovered: λ = 0.1"].data["y"]), 0.9, atol=0.01)
    assert "Kept: λ = 0.3" in layers(other, "Precertificate η")
    assert run(other)["kept_result"].recovery.lam == 0.3


@pytest.mark.parametrize("times", ["0,5; 1", "0,5 1,5", "0,5, 1"])
def test_times_with_decimal_commas_are_not_read_as_other_times(times):
    with pytest.raises(ValueError, match="decimal points"):
        SDELab(times=times)


def test_a_slide_has_the_whole_legend_of_four_kept_results(app):
    kept = "|".join(
        f"preset=double-well%26tol=0.01%26sigma=0.{digit}%26label={'Long+name+' * 3}{digit}"
        for digit in "6789"
    )
    page = app.open(f"tol=0.01&ghosts={kept}").page
    page.get_by_label("Save Density", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG for slides").first.click()
    page.set_content(Path(download.value.path()).read_text("utf-8"))
    ends = page.get_by_text("Kept: Long").evaluate_all(
        "(all) => all.map((one) => one.getBoundingClientRect().right)"
    )
    assert len(ends) >= 4
    assert max(ends) < page.locator("svg").bounding_box()["width"]
