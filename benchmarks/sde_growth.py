"""Time and memory at ten times the usual size."""

import warnings
from functools import partial

from benchmarks.sde_problems import DOUBLE_WELL, DUFFING, MILLION, T_END
from benchmarks.table import tenfold
from psdviz import SDE, Brownian, Normal, ToleranceWarning, solve

DRIVEN = SDE("x - x^3 + sin(3t)", Brownian(1), Normal(-1, 0.4))


def rows():
    warnings.simplefilter("ignore", ToleranceWarning)
    by_hand = partial(solve, DOUBLE_WELL, T_END, domain=[(-2.8, 2.4)], windows=1)
    yield tenfold("The whole cone at m = 40 × 15", partial(by_hand, m=(12, 5)), partial(by_hand, m=(40, 15)))
    for name, sde in (("Double well", DOUBLE_WELL), ("Driven double well", DRIVEN), ("Duffing", DUFFING)):
        yield tenfold(f"{name} to t = 20", partial(solve, sde, T_END), partial(solve, sde, 10 * T_END))
    for sde in (DOUBLE_WELL, DUFFING):
        draw = solve(sde, T_END).at(T_END).rvs
        what = f"Ten million draws in {sde.dim}-D"
        yield tenfold(what, partial(draw, MILLION), partial(draw, 10 * MILLION), "at most 11× slower")
