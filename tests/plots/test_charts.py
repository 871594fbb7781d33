import io

import numpy as np
import pandas as pd
import pytest

import psdviz
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, TableCard
from psdviz.plots.export import card_csv
from psdviz.plots.typeset import typeset


def chart(*layers, log=False):
    return Chart("Title", Axis("Width"), Axis("Height", log=log), layers)


def ramp(top):
    return chart(marks.line([0, 1], [0, top], "model", "Ramp"))


def test_a_range_ignores_what_cannot_be_drawn():
    line = marks.line(range(5), [0, np.inf, np.nan, 1, 100], "model")
    assert chart(line, log=True).range("y") == pytest.approx((10**-0.1, 10**2.1))
    assert chart(line).range("y") == pytest.approx((-5, 105))
    assert chart().range("x") == pytest.approx((-0.05, 1.05))


def test_frames_of_different_lengths_are_padded():
    layer = marks.frames([marks.points(range(n), 1, "model") for n in (1, 3)])
    np.testing.assert_equal(layer.at(0).data["x"], [0, np.nan, np.nan])
    np.testing.assert_equal(layer.at(-1).data["x"], [0, 1, 2])


def test_csv_holds_the_numbers_and_no_formula():
    image = marks.image([[1, 2], [3, 4]], (0, 2), (0, 4), "model", (0, 4), "Map")
    table = pd.read_csv(io.BytesIO(card_csv(chart(*ramp(0.1).layers, image))))
    assert table.iloc[1, :3].tolist() == ["Ramp", 1, 0.1]
    assert table.iloc[-2].tolist() == ["Map", 0.5, 3, 3]
    assert b"'=1+1,-2" in card_csv(TableCard("Title", ["a", "b"], [["=1+1", -2.0]]))


def test_csv_holds_a_curve_that_has_no_legend_entry_once():
    curve = [marks.line([1, 2], [3, 4], "error"), marks.points([1, 2], [3, 4], "error")]
    extras = [marks.verticals(1.5, "model", "Yours"), marks.line([1, 2], [9, 9], "guide")]
    table = pd.read_csv(io.BytesIO(card_csv(chart(*curve, *extras))))
    assert table.fillna(0).to_numpy().tolist() == [["Yours", 1.5, 0], ["Height", 1, 3], ["Height", 2, 4]]


def test_a_card_of_a_lab_can_be_plotted():
    assert psdviz.plot(ramp(3)).range(1) == (0, 3)


def test_what_has_no_plot_is_refused_by_name():
    with pytest.raises(ValueError, match=r"result is a list.*Solution"):
        psdviz.plot([1, 2])
    with pytest.raises(ValueError, match="kind 'mine'"):
        psdviz.plot(psdviz.Study("mine", (), 0, 0))


@pytest.mark.parametrize(
    ("plain", "book"),
    [
        ("from -2.8e-04 to 1e+06.", "from −2.8×10⁻⁴ to 10⁶."),
        ("(-1, 11e-3)", "(−1, 11×10⁻³)"),
        ("a low-rank 2-D fit of x1e-3", "a low-rank 2-D fit of x1e-3"),
    ],
)
def test_numbers_are_typeset_and_words_are_left(plain, book):
    assert typeset(plain) == book
