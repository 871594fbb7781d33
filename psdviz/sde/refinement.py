"""The one loop behind every verdict: refine until two runs agree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from psdviz._core.messages import Message, marked

Run = TypeVar("Run")

# Runs that differ by this many times more than the last two did have met rounding.
ROUNDING_WINS = 30


class OverBudget(Exception):
    """A run would take too much work. `t` is how far it came."""

    def __init__(self, t: float = 0.0) -> None:
        self.t = t


@dataclass(frozen=True)
class Refined(Generic[Run]):
    """The best `run`, and its `distance` from the coarser `twin` that checks it."""

    run: Run
    twin: Run | None = None
    distance: float = np.inf


def refine(
    best: Refined[Run],
    finer: Callable[[Refined[Run]], Run | None],
    distance: Callable[[Run, Run], float],
    goal: float,
    patience: float = ROUNDING_WINS,
) -> Refined[Run]:
    """`finer` gives the next run. Where none would help it gives None, or raises `OverBudget`.

    A run that is `patience` times worse than the last is dropped, and ends the loop.
    """
    while best.distance > goal:
        try:
            run = finer(best)
        except OverBudget:
            break
        if run is None:
            break
        found = Refined(run, best.run, float(np.nan_to_num(distance(run, best.run), nan=1.0)))
        if found.distance > patience * best.distance:
            break
        best = found
    return best


def refine_along(runs: Iterable[Run], distance: Callable[[Run, Run], float], goal: float) -> Refined[Run]:
    """For runs whose sizes do not depend on how far the last two were apart."""
    remaining = iter(runs)
    return refine(Refined(next(remaining)), lambda _: next(remaining, None), distance, goal)


def beyond_the_budget(error: OverBudget) -> ValueError:
    """For a law over time of which not even a coarse run can be had."""
    return ValueError(
        Message(
            f"The law cannot be followed beyond t = {error.t:.3g} within the work budget: it changes too "
            "fast or grows too thin, or the drift is singular there.",
            remedies=[marked("shorten `t_end`"), "add noise", "check the drift"],
        )
    )
