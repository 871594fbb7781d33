from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.spike_hard_cases import outcome
from psdviz._core.checks import ToleranceWarning
from psdviz.spikes import (
    Fejer,
    GaussianFourier,
    Laplace,
    MixtureSketch,
    Spikes,
    blasso,
    blasso_path,
    experiment,
    frank_wolfe,
    largest_lambda,
    layout,
    score,
)
from tests.spikes.oracles import grid_objective, sdp_objective

OP = Fejer(30, m=80, rng=0)
TRUTH = Spikes([0.2, 0.5, 0.7], [1, -1, 0.8])
Y = OP.measure(TRUTH)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("m", "separation"), [(None, 3), (12, 0.7)])
def test_the_objective_is_that_of_the_dual_sdp(m, separation):
    op = Fejer(6, m=m, rng=0)
    truth = layout(op, "cluster", count=3, separation=separation, signs="phase", rng=0)
    result = experiment(op, truth, 0.01, noise=0.02, kind="complex", rng=0).recovery
    assert result.objective == pytest.approx(sdp_objective(op, result.y, 0.01), rel=1e-6)


@pytest.mark.parametrize("kind", ["real", "complex", "positive"])
@pytest.mark.parametrize(
    ("op", "step"),
    [
        (GaussianFourier(0.1**2, [(0, 1)], m=12, rng=0), 0.03),
        (Laplace(1, [(0, 1000)], m=12), 0.02),
        (MixtureSketch([[0.03, 0.01], [0.01, 0.02]], [(0, 1)] * 2, m=12, rng=0), 0.12),
    ],
    ids=["gaussian", "laplace", "mixture in 2-D"],
)
def test_the_objective_is_just_below_a_fine_grid_lasso(op, step, kind):
    signs = {"real": "alternating", "complex": "phase", "positive": "positive"}[kind]
    truth = layout(op, count=2, separation=1.5, signs=signs, rng=0)
    result = experiment(op, truth, 0.05, noise=0.05, kind=kind, rng=0).recovery
    assert -1e-6 < grid_objective(op, result.y, 0.05, kind, step) / result.objective - 1 < step**2


def test_hard_cases_are_never_falsely_converged():
    converged, claimed, independent, _ = np.transpose([outcome(seed) for seed in range(60)])
    assert (independent <= claimed + 1e-8).all()
    assert converged.sum() >= 57


def test_one_spike_shrinks_by_lambda():
    found = blasso(Fejer(10), Fejer(10).measure(Spikes([0.999], [2j])), 0.3, kind="complex").spikes
    assert (found.positions.item(), found.amplitudes.item()) == pytest.approx((0.999, 1.7j))


def test_three_dimensions():
    op = GaussianFourier(0.12**2, [(0, 1)] * 3, m=200, rng=0)
    assert experiment(op, layout(op, "random", count=3, separation=4, rng=0), 0.01).certified


@pytest.mark.parametrize(("size", "unit", "origin"), [(1e-100, 1e-9, 0), (1e100, 1e6, -3e9)])
def test_units_do_not_matter(size, unit, origin):
    op = GaussianFourier((0.02 * unit) ** 2, [(origin, origin + unit)], m=80, rng=0)
    truth = Spikes(origin + unit * TRUTH.positions, size * TRUTH.amplitudes)
    assert experiment(op, truth, 0.01 * size).certified


@pytest.mark.parametrize("places", [[0, 1], [0, 0.4], [1e-4, 0.9999]])
def test_spikes_on_the_edge(places):
    result = experiment(GaussianFourier(0.05**2, [(0, 1)], m=100, rng=0), Spikes(places, [1, -1]), 1e-4)
    assert result.certified
    assert result.score.position_error < 1e-3


@pytest.mark.parametrize(("y", "lam"), [(0 * Y, 0.01), (Y, 1e300), (OP.measure(Spikes([], [])), 1e-300)])
def test_nothing_comes_back_for_no_signal_or_a_huge_lambda(y, lam):
    result = blasso(OP, y, lam)
    assert result.converged
    assert (result.spikes.positions.shape, result.spikes.amplitudes.shape) == ((0, 1), (0,))


@pytest.mark.parametrize("m", [1, 2, 3])
@pytest.mark.parametrize("kind", ["real", "complex", "positive"])
def test_too_few_measurements_still_give_a_minimiser(m, kind):
    op = Fejer(30, m=m, rng=1)
    result = blasso(op, op.measure(TRUTH), 0.01, kind=kind)
    assert result.converged
    assert not score(op, TRUTH, result.spikes).exact


def test_the_path_starts_empty_and_matches_cold_solves():
    top = largest_lambda(OP, Y)
    assert [len(blasso(OP, Y, factor * top).spikes) for factor in (1.0001, 0.9999)] == [0, 1]
    path = blasso_path(OP, Y)
    assert [len(path[0].spikes), len(path[-1].spikes)] == [0, 3]
    for result in path[::4]:
        assert result.objective == pytest.approx(blasso(OP, Y, result.lam).objective, rel=1e-6)


def test_a_warm_start_may_be_right_or_wrong():
    cold = blasso(OP, Y, 0.01)
    assert len(blasso(OP, Y, 0.01, start=cold.spikes).iterations) == 2
    wrong = Spikes([0.2, 0.2, 0.5, 0.9], [5, 5, 1j, 0])
    assert blasso(OP, Y, 0.01, start=wrong).objective == pytest.approx(cold.objective)


def test_iterations_replay_a_descent():
    result = blasso(OP, OP.measure(Spikes([0.5, 0.517], [1, -1])), 1e-4)
    assert len(result.iterations[0].spikes) == 0
    assert result.iterations[-1].objective == result.objective
    for before, after in pairwise(result.iterations):
        assert after.objective <= replace(before, lam=after.lam).objective * (1 + 1e-12)


def test_one_by_one_reaches_the_same_minimum():
    result = blasso(OP, Y, 0.01, one_by_one=True)
    assert [len(step.spikes) for step in result.iterations] == [0, 1, 2, 3]
    assert result.objective == pytest.approx(blasso(OP, Y, 0.01).objective)


def test_a_solver_that_is_cut_short_says_so(monkeypatch):
    best = blasso(OP, Y, 0.01).objective
    monkeypatch.setattr(frank_wolfe, "MAX_ITERATIONS", 0)
    with pytest.warns(ToleranceWarning, match="duality gap"):
        result = blasso(OP, Y, 0.01)
    assert "NOT converged" in repr(result)
    assert 1 - best / result.objective <= result.gap


def test_progress_can_stop_the_work():
    def stop(fraction, message):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        blasso(OP, Y, 0.01, progress=stop)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lam": 0}, "lam must be above 0"),
        ({"lam": 1e-20}, "lost in the rounding"),
        ({"y": Y[:5]}, "y has 5 entries, but op takes 80"),
        ({"y": Y * np.nan}, "y contains NaN"),
        ({"kind": "signed"}, "kind must be one of"),
        ({"op": "fejer"}, "op must be an operator"),
        ({"start": [0.2]}, "start must be Spikes"),
        ({"op": Fejer(30, dim=4, m=80)}, "search grid"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        blasso(**{"op": OP, "y": Y, "lam": 0.01} | changes)
