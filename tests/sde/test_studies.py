import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from psdviz import PSDModel, solve
from psdviz.sde import studies
from psdviz.sde.pilots import Pilots
from psdviz.sde.references import grids
from tests.sde.laws import cdf_error, double_well, ornstein_uhlenbeck

SPRING = double_well("-x")


@pytest.fixture(scope="module")
def solution():
    return solve(SPRING, 1)


def slope(table, x, y):
    return np.polyfit(np.log(table[x]), np.log(table[y]), 1)[0]


def test_the_error_over_time_is_the_true_error(solution):
    for row in studies.error_over_time(solution, [0.2, 1]).rows:
        expected = cdf_error(solution.at(row["t"]), ornstein_uhlenbeck(row["t"]))
        assert row["cdf_distance"] == pytest.approx(expected, rel=0.3)


def test_the_error_of_samples_falls_as_their_root(solution):
    table = studies.error_against_samples(solution, 1, [30, 100, 300, 1000, 3000]).table
    assert slope(table, "samples", "wasserstein") == pytest.approx(-0.5, abs=0.1)
    np.testing.assert_allclose(table["floor"], table["wasserstein"], rtol=0.05)


def test_the_best_bandwidth_is_neither_end():
    errors = studies.error_against_bandwidth(SPRING, 1, [0.02, 1, 50], m=(10, 4)).table["wasserstein"]
    assert errors[1] < min(errors[0], errors[2]) / 5


def test_the_residual_falls_at_the_rate_that_beta_and_s_give():
    slopes = {}
    for beta, alpha, sizes in ((2.5, 2, [12, 18, 24]), (5, 2, [12, 18, 24]), (2.5, 1.4, [15, 21, 33])):
        table = studies.convergence_rates(sizes, alpha=alpha, beta=beta).table
        smooth, rough = (table[table["problem"] == name] for name in ("smooth", "rough"))
        slopes[beta, alpha] = slope(rough, "m", "residual")
        assert slopes[beta, alpha] == pytest.approx(-(beta - alpha) / 2, abs=0.4)
        assert slope(smooth, "m", "residual") < slopes[beta, alpha]
    assert slopes[5, 2] < slopes[2.5, 1.4] < slopes[2.5, 2]
    with pytest.raises(ValueError, match="beta must be at least"):
        studies.convergence_rates(beta=1.5)


def test_the_sampler_costs_a_level_per_halving_and_keeps_its_bound(solution):
    table = studies.sampling_precision(solution.at(1), [1, 1 / 4, 1 / 16]).table
    assert np.diff(table["levels"]).tolist() == [2, 2]
    assert (table["wasserstein"] < table["precision"]).all()


def test_more_points_in_a_table_bring_the_law_closer():
    few, many = studies.drift_table_error(double_well("-x - sin(2x)"), 1, [5, 20]).rows
    assert many["drift_error"] < few["drift_error"] / 10
    assert many["wasserstein"] < few["wasserstein"] / 10


def test_more_work_helps_every_method():
    table = studies.error_against_work(SPRING, 1).table
    errors = table.groupby("method")["cdf_distance"]
    assert set(errors.groups) == {"PSD", "grid", "Heun", "Euler–Maruyama"}
    assert (errors.last() < errors.first() / 3).all()


def test_only_the_linear_fit_goes_negative():
    linear, psd = studies.linear_against_psd(double_well(), 2, m=(6, 3), eta=0.5, domain=[(-3, 3)]).rows
    assert linear["negative_mass"] > 1e-4
    assert psd["negative_mass"] == 0


def test_a_study_fills_in_and_can_be_stopped():
    seen = []

    def watch(study):
        seen.append((study.done, study.complete))
        if study.done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        studies.laplacian_estimators(PSDModel([0], 1, [[1]]), 0.7, [10, 100], on_update=watch)
    assert seen == [(1, False), (2, False)]


def test_a_sweep_past_the_limit_is_refused(solution):
    with pytest.raises(ValueError, match="limit of 500"):
        studies.error_over_time(solution, np.linspace(0, 1, 501))


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        distributed = pytest.importorskip("distributed")
        options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None, "host": "127.0.0.1"}
        with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
            yield client.get_executor()
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        with ThreadPoolExecutor(2) as pool:
            yield pool


def test_every_executor_gives_the_same_numbers(solution, executor):
    for run in (
        lambda **how: studies.error_against_samples(solution, 1, [1000, 5000, 20_000], **how),
        lambda **how: studies.error_against_size(double_well(), 1, [6, 9], time_centres=3, **how),
    ):
        pd.testing.assert_frame_equal(run(executor=executor).table, run().table, rtol=1e-9)


def test_the_race_charges_the_grid_for_its_own_two_resolutions_alone(monkeypatch):
    """The clock here counts cells, and jumps whenever the pilot that places the box runs."""
    spent, line_grid, first = [0], grids.LineGrid, Pilots.first

    def counted(sde, t_end, frame, ends, cells, tick):
        spent[0] += cells
        return line_grid(sde, t_end, frame, ends, cells, tick)

    def piloted(self):
        spent[0] += 10**6
        return first(self)

    monkeypatch.setattr(grids, "LineGrid", counted)
    monkeypatch.setattr(Pilots, "first", piloted)
    monkeypatch.setattr("psdviz.sde.studies.methods.time", SimpleNamespace(thread_time=lambda: spent[0]))
    monkeypatch.setattr("psdviz.sde.studies.methods.PATHS", (10,))
    table = studies.error_against_work(double_well("-x"), 0.5).table
    assert table[table["method"] == "grid"]["seconds"].tolist() == [300, 600, 1200]
