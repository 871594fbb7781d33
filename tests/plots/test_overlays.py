"""Several results in one figure, in HoloViews and on Matplotlib axes."""

import io

import holoviews as hv
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import psdviz
from psdviz import SDE, Absorbing, Brownian, Normal, Point, solve, stationary
from psdviz.plots.registry import charts
from psdviz.sde.studies import parameter_sweep
from psdviz.spikes import Fejer, Spikes, experiment

SPREADS = {"wide": 1.0, "narrow": 0.4}


@pytest.fixture(scope="module")
def laws():
    return {name: stationary(SDE("-x/2", Brownian(s), Point(0))) for name, s in SPREADS.items()}


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    return {line.get_label(): line for line in ax.lines if line.get_label()}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("way", ["dict", "list", "one by one"])
def test_laws_on_one_axes_are_told_apart_and_all_in_view(laws, ax, way):
    if way == "one by one":
        for name, law in laws.items():
            assert psdviz.plot(law, ax=ax, label=name) is ax
    else:
        psdviz.plot(laws, ax=ax) if way == "dict" else psdviz.plot([*laws.values()], labels=[*laws], ax=ax)
    assert legend(ax) == [*laws]
    for name, line in curves(ax).items():
        np.testing.assert_allclose(
            line.get_ydata(), stats.norm(0, SPREADS[name]).pdf(line.get_xdata()), atol=2e-3
        )
    wide, narrow = curves(ax).values()
    assert wide.get_color() != narrow.get_color()
    assert wide.get_linestyle() != narrow.get_linestyle()
    assert ax.get_xlim()[1] > 3
    assert ax.get_ylim()[1] > stats.norm(0, 0.4).pdf(0)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("State x", "Density p(x)")


def test_holoviews_overlays_have_a_colour_for_each_result(laws):
    wide, narrow = (psdviz.plot(law, label=name) for name, law in laws.items())
    for figure in map(hv.render, (psdviz.plot(laws), wide * narrow)):
        assert len({renderer.glyph.line_color for renderer in figure.renderers}) == 2
        assert [item.label.value for item in figure.legend[0].items] == [*laws]
        assert figure.y_range.end >= 0.99 * stats.norm(0, 0.4).pdf(0)


def test_several_times_of_one_solution(ax):
    solution = solve(SDE("0", Brownian(1), Normal(0, 1)), 3)
    psdviz.plot(solution, t=[3, 0, 1], ax=ax)
    assert legend(ax) == ["t = 0", "t = 1", "t = 3"]
    peaks = [line.get_ydata().max() for line in curves(ax).values()]
    assert peaks == pytest.approx(stats.norm(0, np.sqrt([1, 2, 4])).pdf(0), abs=2e-3)
    with pytest.raises(ValueError, match="samples needs one time"):
        psdviz.plot(solution, t=[1, 2], samples=100)


def test_an_array_of_samples_is_drawn_where_it_lies(laws):
    (chart,) = charts(laws["wide"], samples=np.random.default_rng(0).normal(8, 0.1, 5000))
    bars = next(layer for layer in chart.layers if layer.label == "Your samples").data
    assert np.sum(bars["top"] * (bars["right"] - bars["left"])) == pytest.approx(1, abs=0.02)
    assert chart.range("x")[1] > 8.2
    assert chart.range("y")[1] > bars["top"].max()


def test_laws_in_the_plane_become_outlines_of_half_and_nine_tenths(ax):
    law = stationary(SDE(["-x/2", "-y/2"], Brownian(1), Normal([0, 0], 1)), tol=5e-3)
    psdviz.plot({"round": law}, ax=ax)
    radii = np.hypot(*curves(ax)["round"].get_data())
    expected = stats.rayleigh.ppf([0.5, 0.9])
    assert np.nanmax(np.abs(radii[:, None] - expected).min(axis=1)) < 0.03


def test_a_curve_joins_one_whose_axis_is_logarithmic(ax):
    sde = SDE("v", Brownian(1), Point(0), parameters={"v": 0}, walls=[Absorbing(low=-1, high=1)])
    sweeps = [parameter_sweep(sde, "sigma", sigmas, "exit_time") for sigmas in ([0.1, 1], [2, 3])]
    psdviz.plot(sweeps, ax=ax)
    assert (ax.get_yscale(), ax.get_xlabel()) == ("log", "σ")
    assert curves(ax)["Result 2"].get_ydata() == pytest.approx([1 / 4, 1 / 9], rel=1e-3)
    assert 0 < ax.get_ylim()[0] < 1 / 9


def test_a_label_stays_text_and_the_users_own_artists_stay(laws, ax):
    ax.plot([0, 9], [0, 0], label="mine")
    ax.set_xlabel("Voltage")
    psdviz.plot(laws["wide"], ax=ax, label=r"_a $\nonsense$")
    ax.figure.savefig(io.BytesIO(), format="pdf")
    assert legend(ax) == [r"_a $\nonsense$", "mine"]
    assert (ax.get_xlabel(), ax.get_xlim()[1] >= 9) == ("Voltage", True)


def test_every_kind_of_mark_reaches_a_pdf_on_the_charts_own_axes():
    leaving = SDE("v", Brownian(1), Point(0), parameters={"v": 1}, walls=[Absorbing(low=-1, high=1)])
    plane = experiment(Fejer(6, dim=2), Spikes([[0.2, 0.3], [0.7, 0.6]], [1, -1]), 0.01)
    line = experiment(Fejer(10), Spikes([0.2, 0.7], [1, -1]), 0.01)
    results = solve(leaving, 0.5), plane, line, parameter_sweep(leaving, "sigma", [0.5, 1], "exit_time")
    drawn = [chart for result in results for chart in charts(result)]
    assert len({layer.glyph for chart in drawn for layer in chart.layers}) == 9
    figure = Figure()
    for chart, ax in zip(drawn, figure.subplots(len(drawn)), strict=True):
        psdviz.plot(chart, ax=ax)
        assert (*ax.get_xlim(), *ax.get_ylim()) == pytest.approx((*chart.range("x"), *chart.range("y")))
        assert (ax.get_yscale() == "log") == chart.y.log
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert pdf.getvalue().startswith(b"%PDF")


def test_a_chart_is_chosen_by_its_title(laws, ax):
    psdviz.plot(laws, tails=True, chart="tails", ax=ax)
    r, tail = (values[:60] for values in curves(ax)["narrow"].get_data())
    np.testing.assert_allclose(np.nan_to_num(tail), 2 * stats.norm(0, 0.4).sf(r), atol=1e-3)


def test_bad_requests_are_refused(laws):
    law = laws["wide"]
    for cause, result, options in [
        ("ax must be Matplotlib axes", law, {"ax": Figure()}),
        ("chart must be one of 'Density'", law, {"chart": "Survival"}),
        ("labels must be 2 different names", [law, law], {"labels": ["a", "a"]}),
        ("label names one result", laws, {"label": "a"}),
        ("takes 1 to 8", [law] * 9, {}),
        ("no curve in common", [law, Spikes([0.5], [1])], {}),
    ]:
        with pytest.raises(ValueError, match=cause):
            psdviz.plot(result, **options)


def test_matplotlibs_line_options_style_the_result_and_a_wrong_option_lists_the_right_ones():
    law = psdviz.stationary(psdviz.SDE("-x", psdviz.Brownian(1), psdviz.Point(0)))
    ax = psdviz.plot(law, ax=Figure().subplots(), color="red", ls="--", linewidth=4, samples=100)
    (line,) = ax.get_lines()
    assert (line.get_color(), line.get_linestyle(), line.get_linewidth()) == ("red", "--", 4)
    with pytest.raises(ValueError, match=r"colour is not an option for a Law\. It takes samples, tails"):
        psdviz.plot(law, ax=ax, colour="red")
    with pytest.raises(ValueError, match="color is not one that Matplotlib takes"):
        psdviz.plot(law, ax=ax, color="reddish")
    assert len(ax.get_lines()) == 1
