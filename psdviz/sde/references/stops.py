"""The times at which a reference must stop, lest it step over a jump or a pulse of the equation."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import INSIDE, detail
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE

# What is shorter than the horizon over this counts as a pulse.
BOXES = 200


def stops(sde: SDE, t_end: float) -> Array:
    """From 0 to `t_end`. Only what happens everywhere at once is found."""
    boxes = np.linspace(1e-12 * t_end, t_end, BOXES + 1)
    found = detail(sde.all_formulas, "t", boxes, dict.fromkeys(AXES[: sde.dim], np.nan))
    smooth = detail(sde.all_formulas, "t", boxes, dict.fromkeys(AXES[: sde.dim], np.nan), with_jumps=False)
    return np.unique([0.0, *found.jumps, *np.setdiff1d(smooth.edges, boxes), t_end])


def piecewise_solution(
    sde: SDE, rate: Callable[[float, Array], Array], t_end: float, start: Array, **options: Any
) -> Callable[[float], Array]:
    """SciPy's `solve_ivp` with these options, begun afresh at each stop."""
    times, pieces = [0.0], list[Any]()
    for first, last in itertools.pairwise(stops(sde, t_end)):
        low, high = first * (1 + INSIDE), last * (1 - INSIDE)
        piece = scipy.integrate.solve_ivp(
            lambda t, y, low=low, high=high: rate(min(max(t, low), high), y),
            (first, last),
            start,
            dense_output=True,
            **options,
        )
        if not piece.success:
            raise ValueError(f"The reference cannot go beyond t = {piece.t[-1]:.3g}.")
        start, times, pieces = piece.y[:, -1], [*times, *piece.sol.ts[1:]], [*pieces, *piece.sol.interpolants]
    return scipy.integrate.OdeSolution(times, pieces)
