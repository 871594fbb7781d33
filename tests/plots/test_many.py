"""Charts above three dimensions, held against a linear equation, whose law is normal."""

import io

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import psdviz
from psdviz import SDE, Brownian, Normal, solve, stationary
from psdviz.plots.export import card_csv
from psdviz.plots.registry import charts
from psdviz.sde import InputError, reference, simulate

T = 0.5
CASCADE = SDE(["-x1", "x1 - x2", "-x3", "-x4"], Brownian(1), Normal([2, 0, -1, 5], 0.5))


@pytest.fixture(scope="module")
def solution():
    return solve(CASCADE, T, tol=3e-3)


@pytest.fixture(scope="module")
def truth():
    return reference(CASCADE, T).at(T)


def numbers(chart):
    table = pd.read_csv(io.BytesIO(card_csv(chart)), encoding="utf-8-sig")
    return {name: part.iloc[:, 1:].to_numpy() for name, part in table.groupby("series")}


def test_the_corner_plot_has_the_marginals_and_contours_that_hold_half_and_nine_tenths(solution, truth):
    series = numbers(charts(solution, axes=[1, 0, 3])[0])
    x, density = series["PSD model: x4 across, density up"].T
    np.testing.assert_allclose(density, truth.marginal(3).pdf(x), atol=0.01)
    pair = truth.marginal([1, 0])
    offsets = series["Contours: x2 across, x1 up"] - pair.mean()
    masses = stats.chi2(2).cdf(np.sum(offsets @ np.linalg.inv(pair.cov()) * offsets, axis=1))
    assert set(masses.round(1)) == {0.5, 0.9}
    np.testing.assert_allclose(masses, masses.round(1), atol=0.025)
    np.testing.assert_allclose(series["Samples: x2 across, x1 up"].mean(axis=0), pair.mean(), atol=0.1)


def test_a_panels_ticks_read_what_is_drawn_in_it(solution, truth):
    corner = charts(solution, axes=[3, 2])[0]
    curve = next(layer.data for layer in corner.layers if layer.label == "PSD model")
    for column, axis in enumerate([3, 2]):
        peak = curve["x"][np.nanargmax(np.where(np.floor(curve["x"]) == column, curve["y"], np.nan))]
        ticks = {
            at: float(text.replace("−", "-")) for at, text in corner.x.ticks.items() if int(at) == column
        }
        scale = np.polyfit([*ticks], [*ticks.values()], 1)
        assert np.polyval(scale, peak) == pytest.approx(truth.mean()[axis], abs=0.06)


def test_every_axis_has_its_marginal_beside_simulated_paths(solution, truth):
    paths = simulate(CASCADE, T, paths=20_000, steps=20, times=[T], rng=0)
    series = numbers(charts(solution, paths=paths)[1])
    for axis in range(4):
        for kind, error in (("PSD model", 0.01), ("Simulated", 0.1)):
            x, density = series[f"{kind}: x{axis + 1} across, density up"].T
            np.testing.assert_allclose(density, truth.marginal(axis).pdf(x), atol=error)


def test_only_the_cut_between_coupled_axes_has_a_rank_above_one(solution):
    for t, coupled in ((0, False), (T, True)):
        for ranks in numbers(charts(solution, t=t)[2]).values():
            assert (ranks[:, 1] > 1).tolist() == [coupled, False, False]


def test_axes_in_other_units_are_not_squashed():
    law = stationary(SDE(["-x1", "-x2", "-x3", "1000 - x4"], Brownian(1), Normal([0, 0, 0, 1000], 1)))
    marginals = charts(law)[1]
    curve = marginals.layers[-1].data
    assert "own range" in marginals.y.label
    assert all(np.ptp(curve["y"][np.floor(curve["x"]) == axis]) > 0.9 for axis in range(1, 5))


def test_solutions_laws_and_their_marginals_are_drawn(solution):
    law = solution.at(T)
    hv.render(psdviz.plot(solution))
    assert [chart.title for chart in charts(law, samples=0)] == ["Corner plot", "Marginals", "Ranks"]
    assert [chart.title for chart in charts(law.marginal([3, 2, 1, 0]))] == ["Corner plot", "Marginals"]
    assert charts(law.marginal([0, 1]))[0].title == charts(law.marginal(2))[0].title == "Density"


@pytest.mark.parametrize("axes", [[0], [0, 0], [1, 4], "x1", 2])
def test_bad_axes_are_refused(solution, axes):
    with pytest.raises(InputError, match="axes must be 2 to 5 different axes from 0 to 3"):
        psdviz.plot(solution, axes=axes)
