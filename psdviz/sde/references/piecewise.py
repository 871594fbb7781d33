"""SciPy's solvers of ordinary equations, begun afresh wherever the equation jumps."""

import itertools
from collections.abc import Callable
from typing import Any

import scipy

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stops import stops


def piecewise_solution(
    sde: SDE, rate: Callable[[float, Array], Array], t_end: float, start: Array, method: str, **options: Any
) -> Callable[[float], Array]:
    """SciPy's solver of that name with these options, begun afresh at each stop."""
    times, pieces = [0.0], list[Any]()
    for first, last in itertools.pairwise(stops(sde, t_end)):
        low, high = first * (1 + INSIDE), last * (1 - INSIDE)
        solver = getattr(scipy.integrate, method)(
            lambda t, y, low=low, high=high: rate(min(max(t, low), high), y), first, start, last, **options
        )
        try:
            while solver.status == "running":
                if solver.step():
                    raise ValueError(f"The reference cannot go beyond t = {solver.t:.3g}.")
                times.append(solver.t)
                pieces.append(solver.dense_output())
            start = solver.y
        finally:
            # It is in a reference cycle, and SuperLU leaks factors that are collected on another thread.
            vars(solver).clear()
    return scipy.integrate.OdeSolution(times, pieces)
