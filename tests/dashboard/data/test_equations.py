"""The Series and Decisions tabs, and the lesson on Euler's likelihood."""

import io
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

from psdviz.dashboard import DataLab
from psdviz.dashboard.data.sources import File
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
