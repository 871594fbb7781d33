"""The BLASSO against a semidefinite program and a grid Lasso, and its growth with the measurements."""

from functools import partial

import numpy as np
from sklearn.linear_model import LassoLars

from benchmarks.table import Row, peak_megabytes, seconds
from psdviz._core.threads import one_blas_thread
from psdviz.spikes import Fejer, GaussianFourier, blasso, experiment, layout
from tests.spikes.oracles import grid, sdp_objective

LAM = 0.01


def problem(op, count, kind="real"):
    truth = layout(
        op, "random", count=count, separation=4, signs="phase" if kind == "complex" else "random", rng=0
    )
    return experiment(op, truth, LAM, noise=LAM / 2, kind=kind, rng=0).recovery


def solve_time(result, repeats=21):
    return seconds(partial(blasso, result.op, result.y, LAM, kind=result.kind), repeats)


def against_sdp():
    result, objectives = problem(Fejer(16), 4, "complex"), []
    import cvxpy  # noqa: F401  Loaded first, so that its import is not timed.

    baseline = seconds(lambda: objectives.append(sdp_objective(result.op, result.y, LAM)), 1)
    note = f"objectives differ by {abs(result.objective / objectives[0] - 1):.0e}; gap {result.gap:.0e}"
    return Row("BLASSO, fc = 16, 4 spikes", solve_time(result), "cvxpy SDP", baseline, "500×", note)


def against_lars():
    result = problem(GaussianFourier(0.05**2, [(0, 1)] * 2, m=300, rng=0), 10)
    features = result.op.features(grid(result.op, 0.25))  # Not timed.
    design, y = np.asfortranarray(np.r_[features.real, features.imag]), np.r_[result.y.real, result.y.imag]
    lars = LassoLars(alpha=LAM / len(y), fit_intercept=False, fit_path=False)
    with one_blas_thread:
        baseline = seconds(lambda: lars.fit(design, y))
    weights = lars.coef_.ravel()
    objective = np.linalg.norm(design @ weights - y) ** 2 / 2 + LAM * np.abs(weights).sum()
    note = (
        f"objective {result.objective:.5f} with {len(result.spikes)} spikes, "
        f"against {objective:.5f} with {np.count_nonzero(weights)}"
    )
    return Row(
        "BLASSO, 2-D, 10 spikes, m = 300",
        solve_time(result),
        "LassoLars, grid step 0.25",
        baseline,
        "5×",
        note,
    )


def growth(name, build, count, usual):
    small, large = problem(build(usual), count), problem(build(10 * usual), count)
    peaks = [peak_megabytes(partial(blasso, result.op, result.y, LAM)) for result in (large, small)]
    note = "peak memory {:.1f} MB against {:.1f} MB".format(*peaks)
    return Row(
        f"BLASSO, {name}, m = {10 * usual:,}", solve_time(large), f"m = {usual}", solve_time(small), note=note
    )


def rows():
    yield against_sdp()
    yield against_lars()
    yield growth("1-D", lambda m: Fejer(30, m=m, rng=0), 5, 80)
    yield growth("2-D", lambda m: GaussianFourier(0.05**2, [(0, 1)] * 2, m=m, rng=0), 10, 300)
