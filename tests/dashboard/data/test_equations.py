"""The Series and Decisions tabs, and the lesson on Euler's likelihood."""

import io
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

from psdviz.dashboard import DataLab
from psdviz.dashboard.data.fits.decisions import Decisions
from psdviz.dashboard.data.fits.series import SeriesTab
from psdviz.dashboard.data.sources import File
from psdviz.dashboard.data.tables import with_error
from psdviz.dashboard.lessons import LESSONS
from psdviz.dashboard.shell import Page
from psdviz.sde import simulated_measurements


def card(lab, title):
    return next(card for card in lab.result and lab.scene.cards if card.title == title)


def press(lab, label):
    next(item for item in lab.result and lab.actions() if item.spec["label"] == label).handle(None)


def with_file(text, view, **fields):
    lab = DataLab(view=view)
    lab.take(File("data.csv", text.encode()))
    lab.state.set(**fields)
    return lab


def test_from_a_dated_workbook_to_a_forecast_and_the_sde_lab(app):
    rates, book = simulated_measurements("rate")["rate (%)"], io.BytesIO()
    pd.DataFrame({"Date": pd.date_range("1965", periods=720, freq="MS"), "<b>Rate</b>": rates}).to_excel(
        book, index=False
    )
    app.open("lab=data&view=series")
    with app.updating():
        app.page.locator("input[type=file]").set_input_files(
            {"name": "rates.xlsx", "mimeType": "", "buffer": book.getvalue()}
        )
    assert app.series("Series", "Data")["x"][[0, -1]] == pytest.approx([1965, 2024.92], abs=0.01)
    app.set("equation", "Square-root")
    assert app.status.startswith("Fitted to 720 values.")
    fitted = pd.read_csv(io.BytesIO(app.export("The parameters"))).iloc[0]
    assert fitted["k"] == pytest.approx(0.5 / 365, abs=2 * fitted["k error"])
    app.set("horizon", 365)
    forecast = pd.read_csv(io.BytesIO(app.export("The forecast"))).iloc[-1]
    assert forecast["t"] == "2025-12-01T00:00:00"
    assert forecast["2.5%"] < rates[-1] < forecast["97.5%"]
    app.enter("drift", "k*(m - ")
    assert "Cannot read" in app.error("drift")
    with app.updating():
        app.page.get_by_role("button", name="Open in the SDE lab").click()
    assert app.control("sigma_formula").get_by_role("textbox").input_value() == "s*sqrt(x)"
    box = app.control("parameter:k").get_by_role("textbox")
    assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    assert app.control("t_end").get_by_role("textbox").input_value() == "365"


def test_kept_fits_are_ranked_whether_or_not_they_have_measurement_error():
    """In metres, the first value's density alone would be worth 30 of the AIC."""
    position = 1e-9 * simulated_measurements("spring")["position"][::10][:300]
    lab = with_file(pd.DataFrame({"x": position}).to_csv(index=False), "series", gap=0.2, drift="-k*x")
    assert lab.result.parameters["k"] == pytest.approx(1, abs=3 * lab.result.errors["k"])
    press(lab, "Keep")
    lab.state.set(error="known", error_size=1e-12)
    assert [float(row[1]) for row in card(lab, "Kept fits").rows] == pytest.approx([0, 0], abs=0.2)
    lab.state.set(error="none", guesses={"k": 5}, held=["k"])
    assert [row[0] for row in card(lab, "Kept fits").rows] == [
        "1. μ = -k*x, σ = s",
        "μ = -k*x, σ = s, k held (on screen)",
    ]
    received = DataLab()
    assert received.state.follow(lab.state.link()) == []
    assert (received.state.ranked, received.state.held) == (lab.state.ranked, ("k",))


def test_an_impossible_value_is_named_by_its_line():
    values = [*map(str, simulated_measurements("rate")["rate (%)"][:40])]
    values[3], values[10] = "n/a", "-1"
    text = "Run 7\n\nt,x\n" + "".join(f"{t},{x}\n" for t, x in enumerate(values))
    lab = with_file(text, "series", drift="k*(m - x)", sigma="s*sqrt(x)")
    with pytest.raises(ValueError, match="Line 14 has the value -1"):
        _ = lab.result


def test_decisions_from_a_file_and_their_script(tmp_path, monkeypatch):
    times, correct, strength = (column[::3] for column in simulated_measurements("decisions").values())
    table = {
        "trial": range(400),
        "coherence": strength,
        "answer": np.where(correct, "right", "left"),
        "RT (ms)": 1e3 * times,
    }
    lab = with_file(text := pd.DataFrame(table).to_csv(index=False), "decisions")
    assert lab.result.parameters["delay"] == pytest.approx(300, abs=3 * lab.result.errors["delay"])
    assert lab.result.parameters["v"] == pytest.approx(1.2 / 1e3**0.5, abs=3 * lab.result.errors["v"])
    assert "= right is drawn upwards" in card(lab, "c = 2").caption
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(text)
    exec(lab.script().partition("figures =")[0], names := {})
    assert names["fit"].parameters == lab.result.parameters


def test_jumps_go_to_the_sde_lab():
    page = Page(dict(parse_qsl("lab=data&view=series&process=prices&drift=v&jumps=true&every=2")))
    fit = page.lab.result
    press(page.lab, "Open in the SDE lab")
    assert page.tab == "sde"
    assert page.lab.state.jump_std == pytest.approx(fit.parameters["jump_scale"])
    assert dict(page.lab.state.parameters) == fit.sde.parameters
    page.close()


def test_eulers_bias_grows_as_the_lesson_says():
    lesson = LESSONS["euler"]
    for change, bias in zip([{}, *(one.settings for one in lesson.tries)], [0.01, 0.09, 1 / 3], strict=True):
        fit = DataLab(**{**lesson.settings, **change}).result
        for name, value in fit.euler().parameters.items():
            assert 1 - value / fit.parameters[name] == pytest.approx(bias, rel=0.15)
            assert fit.parameters[name] == pytest.approx(1, abs=3 * fit.errors[name])


def exported(lab, name):
    return pd.read_csv(io.StringIO(SeriesTab().more_exports(lab.result and lab.scene)[name]()))


def decisions(**columns):
    times, correct, strength = (column[::3] for column in simulated_measurements("decisions").values())
    table = {"subject": np.arange(400) % 2, "response": np.where(correct, "hit", "miss"), "rt": times}
    return pd.DataFrame(table | {name: make(strength) for name, make in columns.items()})


@pytest.mark.parametrize("missing", ["", "NaN"])
def test_with_no_time_column_a_missing_value_leaves_a_longer_gap(missing):
    values = [*map(str, simulated_measurements("rate")["rate (%)"][:60])]
    values[3] = missing
    lab = with_file("\n".join(["x", *values]), "series", gap=0.5)
    assert lab.result.series.t[:5].tolist() == [0, 0.5, 1, 2, 2.5]
    assert ("1 row with a gap left out" in lab.scene.verdict.detail) == bool(missing)


def test_a_list_on_one_line_is_a_series_too():
    values = simulated_measurements("rate")["rate (%)"][:60]
    assert with_file(",".join(map(str, values)), "series").result.series.t.tolist() == list(range(60))


def test_a_second_measurement_is_not_taken_for_the_time():
    x, y = simulated_measurements("spring")["position"][::10][:200].reshape(2, -1)
    series = with_file(pd.DataFrame({"x": x, "y": y}).to_csv(index=False), "series").result.series
    assert (series.t.tolist(), series.y.tolist()) == (list(range(100)), x.tolist())


def test_a_forecast_is_given_at_whole_days_and_named_by_its_dates():
    days, book = pd.bdate_range("2024-01-01", periods=100), io.BytesIO()
    pd.DataFrame({"Date": days, "Rate": simulated_measurements("rate")["rate (%)"][:100]}).to_excel(
        book, index=False
    )
    lab = DataLab(view="series")
    lab.take(File("rates.xlsx", book.getvalue()))
    lab.state.set(drift="k*(m - x)", horizon=30)
    rows, chart = exported(lab, "forecast"), card(lab, "Forecast")
    assert pd.to_datetime(rows["t"]).tolist() == pd.date_range("2024-05-18", "2024-06-16").tolist()
    assert list(chart.x.ticks.values())[1:] == ["2024-05-17", "2024-06-16"]
    assert f"near {rows['50.0%'].iloc[-1]:.1f}," in chart.caption
    assert card(lab, "rates.xlsx").rows[0][0] == "2024-01-01"


def test_timeouts_are_left_out_and_the_subject_is_never_the_choice():
    table = decisions(coherence=np.asarray).replace({"hit": "correct", "miss": "error"})
    table.loc[:59, "response"], table.loc[60, "response"] = "timeout", "space"
    lab = with_file(table.to_csv(index=False), "decisions")
    assert lab.result.trials.sides.tolist() == (table["response"][61:] == "correct").tolist()
    assert "61 trials with a gap or neither choice left out" in lab.scene.verdict.detail
    table.loc[:150, "response"] = "unsure"
    with pytest.raises(ValueError, match="“response” has 3 different values"):
        _ = with_file(table.to_csv(index=False), "decisions").result


def test_conditions_that_are_words_each_get_a_drift(tmp_path, monkeypatch):
    table = decisions(level=lambda strength: np.where(strength == 2, "very easy", "hard"))
    lab = with_file(text := table.to_csv(index=False), "decisions")
    _ = lab.result
    menu = next(item for root in lab.controls() if root for item in root.walk() if item.key == "conditions")
    menu.handle(menu.spec["options"].index("level"))
    assert lab.state.evidence == "v_hard*is_hard + v_very_easy*is_very_easy"
    assert lab.result.parameters["v_very_easy"] == pytest.approx(
        2.4, abs=3 * lab.result.errors["v_very_easy"]
    )
    assert card(lab, "is_very_easy = 1").caption.startswith("100 trials")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(text)
    exec(lab.script().partition("figures =")[0], names := {})
    assert names["fit"].parameters == lab.result.parameters
    residuals = pd.read_csv(io.StringIO(Decisions().exports(lab.result, ())["residuals"]()))
    assert residuals["time"].tolist() == pytest.approx(table["rt"].tolist())


def test_a_value_that_rounds_to_zero_has_no_sign():
    assert with_error(-0.01, 4) == "0 ±\xa04"
