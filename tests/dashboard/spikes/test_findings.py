"""What a study says is read back from its words, and checked against its table."""

import re

import numpy as np
import pytest

from psdviz.dashboard.spikes import SpikeLab
from psdviz.dashboard.spikes.findings import finding
from psdviz.dashboard.spikes.state import PRESETS
from psdviz.dashboard.spikes.views import SINGLE, VIEWS
from psdviz.spikes import Fejer, Spikes, experiment, studies

NUMBER = r"(-?[\d.]*\d(?:e[+-]\d+)?)"


def numbers(text):
    return [float(number) for number in re.findall(NUMBER, text)]


def check_success(words, rates):
    """`rates` is a Series over the levels of one setting."""
    if "every trial succeeds at every" in words:
        assert (rates == 1).all()
    elif "no trial succeeds" in words:
        assert (rates == 0).all()
    elif "at every" in words:
        assert 100 * rates.min() == pytest.approx(numbers(words)[0], abs=0.5)
    elif "only" in words:
        assert numbers(words) == pytest.approx([100 * rates.iloc[-1], rates.index[-1]], abs=0.5)
    else:
        (start,) = numbers(words)
        least, slack = (1, 0) if "every trial" in words else (0.5, 0.06 * start)
        assert (rates[rates.index >= start + slack] >= least).all()
        assert rates[rates.index < start - slack].iloc[-2:].min() < least


def check_trend(words, medians):
    said = numbers(words.partition(". ")[0])
    if "stays near" in words:
        np.testing.assert_allclose(medians, said[0], rtol=0.55)
    elif "not as a power" in words:
        ends = [medians.iloc[0], medians.index[0], medians.iloc[-1], medians.index[-1]]
        assert said == pytest.approx(ends, rel=0.06)
    else:
        factors = medians / medians.index ** said[0]
        assert factors.max() < 4.5 * factors.min()


def check(view, words, table, count):
    if "threshold" in table:
        assert f"Side by side a pair needs a distance of {table.threshold[0]:.2g}" in words
    elif view == "measurements":
        spikes, _, rest = words.partition(", ")
        check_success(rest, table[table.spikes == numbers(spikes)[0]].groupby("m").success.mean())
    elif view == "separation":
        for sentence, column in zip(words.split(". "), ("success", "limit_success"), strict=True):
            check_success(sentence, table.groupby("separation")[column].mean())
    elif view == "path":
        stretches = [numbers(part) for part in words.partition("only")[2].split(" and ")]
        assert all(len(set(ends)) == len(ends) for ends in stretches)
        said = [
            any(ends and 0.94 * ends[0] < lam < 1.06 * ends[-1] for ends in stretches) for lam in table.lam
        ]
        assert said == (table.spikes == count).tolist()
    elif view == "region":
        sure = table.groupby(["lam", "noise"]).success.all().loc[lambda exact: exact].index
        assert words.startswith("No λ") if sure.empty else tuple(numbers(words)[:2]) == sure.max()
    else:
        setting, column = {"noise": ("noise", "amplitude_error"), "limit": ("m", "distance")}[view]
        check_trend(words, table.groupby(setting)[column].median())


def test_no_power_is_quoted_for_a_bent_curve_and_no_invented_spikes_where_there_are_none():
    bent = SpikeLab(preset="too-close", view="noise", trials=3)
    assert "not as a power" in finding(bent.result)
    assert "to the power 1.0" in finding(SpikeLab(view="noise", trials=3).result).replace("0.9", "1.0")
    for preset in ("blur", "gaussian"):
        lab = SpikeLab(preset=preset, view="path")
        invented = (lab.result.table["spikes"] > lab.state.count).any()
        assert ("invent" in lab.scene.cards[-1].caption) == invented


@pytest.mark.parametrize("preset", PRESETS)
def test_every_study_says_what_its_table_holds(preset, monkeypatch):
    whole_path = studies.path_lambdas
    # Its last λ fit the noise, which is slow in the plane.
    monkeypatch.setattr(
        studies, "path_lambdas", lambda op, *rest: whole_path(op, *rest)[: 25 - 5 * (op.dim - 1)]
    )
    lab = SpikeLab(preset=preset, trials=3 - SpikeLab(preset=preset).state.dim)
    count, nondegenerate = len(lab.result.truth), lab.result.precertificate.nondegenerate
    for view in VIEWS.keys() - SINGLE:
        lab.state.view = view
        words = finding(lab.result)
        assert lab.scene.verdict.detail.startswith(words)
        check(view, words, lab.result.table, count)
        if view in ("noise", "region"):
            assert ("does not apply" in words) != nondegenerate


def test_a_quadrature_is_not_described_as_random_draws():
    for sampling, random in (("log", False), ("random", True)):
        lab = SpikeLab(preset="laplace", view="limit", trials=2, sampling=sampling)
        (chart,) = lab.result and lab.scene.cards
        assert ("Random sampling" in lab.scene.verdict.detail) == ("fresh draws" in chart.caption) == random
        assert chart.range("y")[1] > 5 * chart.range("y")[0]
        assert ("1/√m" in [layer.label for layer in chart.layers]) == random


@pytest.mark.parametrize("view", ["path", "region", "noise", "limit"])
@pytest.mark.parametrize("values", [{"count": 0}, {"layout": "custom", "spikes": "0.5,1;0.5,-1"}], ids=str)
def test_a_study_of_no_spikes_gets_no_tick(view, values):
    lab = SpikeLab(view=view, trials=1, **values)
    assert (lab.result and lab.scene.verdict.level, lab.scene.verdict.headline) == ("warning", "No spikes")


@pytest.mark.parametrize("m", [None, 3, 200])
def test_more_measurements_are_not_advised_where_the_cut_off_is_the_limit(m):
    crowd = Spikes(np.arange(6) / 6.5, [1, -1] * 3)
    explanation = experiment(Fejer(2, m=m, rng=0), crowd, 0.01).explanation
    assert "higher cut-off" in explanation
    assert "more measurements" not in explanation.lower()
