from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from psdviz.spikes import Fejer, experiment, layout, studies
from tests.spikes.oracles import Cubed

OP = Fejer(30, m=80, rng=0)
TRUTH = layout(OP, count=3, separation=6)


def slope(study, x, y):
    medians = study.table.groupby(x)[y].median()
    return np.polyfit(np.log(medians.index), np.log(medians), 1)[0]


@pytest.mark.parametrize("signs", ["random", "phase"])
def test_more_spikes_need_more_measurements(signs):
    study = studies.success_over_measurements(OP, [2, 20, 150], [2, 8], signs=signs, trials=10, rng=0)
    rates = study.table.pivot_table("success", "spikes", "m")
    assert rates[2].max() <= 0.1
    assert rates[150].min() >= 0.9
    assert rates[20][2] > rates[20][8] + 0.4


@pytest.mark.parametrize("lam", [None, 1e-4])
def test_success_sets_in_at_the_kernels_threshold(lam):
    table = studies.success_against_separation(Fejer(30), [1.35, 1.5], lam=lam, trials=1, rng=0).table
    assert table.success.tolist() == table.limit_success.tolist() == [False, True]


def test_the_region_of_exact_recovery_is_a_triangle():
    table = studies.recovery_region(OP, TRUTH, [0.001, 0.1, 3], [0.0005, 0.05], trials=1, rng=0).table
    assert table.success.tolist() == ((table.noise < table.lam) & (table.lam < 1)).tolist()


def test_the_region_agrees_with_solves_from_no_spikes():
    table = studies.recovery_region(OP, TRUTH, [0.01, 0.5, 1], [0.03, 0.06, 1, 2], trials=3, rng=0).table
    cold = [experiment(OP, TRUTH, row.lam, noise=row.noise, rng=row.seed) for row in table.itertuples()]
    assert table.success.tolist() == [result.score.exact for result in cold]


def test_errors_are_linear_in_the_noise():
    study = studies.error_against_noise(OP, TRUTH, [1e-5, 1e-4, 1e-3], trials=2, rng=0)
    for column in ("amplitude_error", "position_error", "rate"):
        assert slope(study, "noise", column) == pytest.approx(1, abs=0.02)


def test_the_precertificate_converges_as_one_over_root_m():
    study = studies.certificate_convergence(OP, TRUTH, [100, 400, 1600], rng=0)
    assert slope(study, "m", "distance") == pytest.approx(-0.5, abs=0.15)


def test_the_path_fills_in_and_can_be_cancelled():
    seen = []

    def watch(study):
        seen.append(study.table.spikes.tolist())
        if study.done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        studies.lambda_path(OP, OP.measure(TRUTH), [0.01, 10, 0.001], on_update=watch)
    assert seen == [[0], [0, 3]]


def test_another_executor_gives_the_same_numbers():
    calls = [
        lambda **how: studies.success_over_measurements(OP, [8, 16], [2], lam=0.01, trials=2, rng=1, **how),
        lambda **how: studies.error_against_noise(OP, TRUTH, [0.01], trials=2, rng=1, **how),
        lambda **how: studies.certificate_convergence(OP, TRUTH, [50], trials=2, rng=1, **how),
    ]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for call in calls:
            assert call(executor=pool).rows == call().rows


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: studies.recovery_region(OP, TRUTH, trials=1000), "above the limit"),
        (lambda: studies.error_against_noise(OP, TRUTH, [0]), "noises must be above 0"),
        (lambda: studies.success_over_measurements(OP, counts=[50]), "do not fit"),
        (lambda: studies.success_over_measurements(Cubed()), "redraw"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
