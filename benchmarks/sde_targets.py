"""The fit against cvxpy, solving and sampling against simulation, and the cost of further draws."""

import warnings
from functools import partial

import numpy as np

from benchmarks.sde_problems import (
    DOUBLE_WELL,
    DUFFING,
    EXCITABLE,
    FITZHUGH,
    MILLION,
    T_END,
    heun_double_well,
    heun_duffing,
    heun_fitzhugh,
)
from benchmarks.table import Row, seconds
from psdviz import ToleranceWarning, solve
from psdviz.sde import cdf_distance, reference


def against_cvxpy():
    import cvxpy  # noqa: F401  Loaded first, so that its import is not timed.

    objectives = {}

    def fit(solver):
        options = {"m": (12, 6), "eta": (2.2, 1.5), "domain": [(-2.8, 2.4)], "windows": 1, "solver": solver}
        with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
            solution = solve(DOUBLE_WELL, T_END, **options)
        assert solution.residual_share == 1, f"{solver} fell back on a projection"
        objectives[solver] = solution.objective

    # In turns, because a shared machine's speed drifts within one run of cvxpy.
    rounds = [(seconds(partial(fit, "auto"), 21), seconds(partial(fit, "cvxpy"), 1)) for _ in range(5)]
    ours, theirs = np.median(rounds, axis=0)
    note = f"objectives differ by {abs(objectives['auto'] / objectives['cvxpy'] - 1):.0e}"
    return Row("12 × 6 fit", ours, "cvxpy with Clarabel", theirs, "400×", note)


def against_heun(name, sde, tol, heun, steps, target, solver="auto"):
    def law():
        return solve(sde, T_END, tol=tol, solver=solver).at(T_END)

    truth = reference(sde, T_END, tol=tol / 10).at(T_END)
    model, paths = (cdf_distance(one, truth) for one in (law(), heun(steps)))
    return Row(
        f"{name} to {tol:.0e} and a million samples",
        seconds(lambda: law().rvs(MILLION, rng=0), 9),
        f"{steps} Heun steps",
        seconds(partial(heun, steps), 3),
        target,
        f"CDF error {model:.0e} of the model, {paths:.0e} of the paths",
    )


def excitable():
    laws, paths = [], []
    ours = seconds(
        lambda: laws.append(solve(FITZHUGH, 50, tol=1e-2).at(50)) or laws[-1].rvs(MILLION, rng=0), 3
    )
    theirs = seconds(lambda: paths.append(heun_fitzhugh(500, 50)), 1)
    note = f"CDF distance between them {cdf_distance(laws[0], paths[0]):.0e}"
    yield Row("FitzHugh–Nagumo to 1e-02 and a million samples", ours, "500 Heun steps", theirs, "6×", note)
    early, late = seconds(partial(solve, EXCITABLE, 100), 3), seconds(partial(solve, EXCITABLE, 300), 1)
    yield Row("An excitable system to t = 300", late, "to t = 100", early, "10 s")


def further_draws(sde, target):
    law, rng = solve(sde, T_END).at(T_END), np.random.default_rng(0)
    ours, theirs = (seconds(partial(draw, MILLION), 15) for draw in (law.rvs, rng.standard_normal))
    return Row(f"A further million draws in {sde.dim}-D", ours, "standard_normal", theirs, target)


def rows():
    yield against_cvxpy()
    yield against_heun("Double well", DOUBLE_WELL, 1e-3, heun_double_well, 32, "10×")
    yield against_heun(
        "Double well, by projections alone,", DOUBLE_WELL, 1e-3, heun_double_well, 32, "", "low-rank"
    )
    yield against_heun("Double well", DOUBLE_WELL, 1e-5, heun_double_well, 128, "10×")
    yield against_heun("Duffing", DUFFING, 1e-3, heun_duffing, 64, "1×")
    yield from excitable()
    yield further_draws(DOUBLE_WELL, "at most 2× slower")
    yield further_draws(DUFFING, "at most 30× slower")
