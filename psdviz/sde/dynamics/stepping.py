"""Refinement for a result that has steps in time as well as states."""

import itertools
from collections.abc import Callable
from typing import Protocol, Self, TypeVar

from psdviz.sde.generator.base import Covering, Generator
from psdviz.sde.refinement import OverBudget, Refined, refine_along

# The steps in a block of a transition that are tried.
STEPS = (2, 3, 5, 8, 12, 18, 27, 40)
# On a line, the first generator's steps may be this many times too long, as there are more to come.
FIRST_SLACK = 20
# The most states times steps in a block, on a line and in the plane; and by how much less with t.
MOST_WORK, WITH_TIME = (300_000, 160_000), 8


class Comparable(Protocol):
    def extrapolated(self, coarser: Self) -> Self: ...


Result = TypeVar("Result", bound=Comparable)


def refined(
    covering: Covering,
    compute: Callable[[Generator, int], Result],
    distance: Callable[[Result, Result], float],
    goal: float,
    is_timed: bool,
) -> Refined[Result]:
    """The steps are chosen on the coarsest generator, where they are cheap, and then grow with the states."""
    coarsest = next(covering.generators())
    trials = ((steps, compute(coarsest, steps)) for steps in STEPS)
    is_line = coarsest.sde.dim == 1
    chosen = refine_along(
        trials, lambda fine, coarse: distance(fine[1], coarse[1]), goal * (FIRST_SLACK if is_line else 2)
    )
    # An equation with t is frozen in each step, which is of second order like a line's nodes.
    growth, first = (2 if is_timed else 1.4) if is_line else 1.15, (chosen.twin or chosen.run)[0]
    covering, levels = covering.balanced(lambda one: compute(one, first), distance), itertools.count()

    def affordable(generator: Generator) -> Result:
        steps = round(first * growth ** (level := next(levels)))
        if (
            len(generator.points) * steps * (WITH_TIME if is_timed else 1) > MOST_WORK[not is_line]
            and level > 2
        ):
            raise OverBudget
        return compute(generator, steps)

    return refine_along(
        covering.results(affordable, lambda fine, coarse: fine.extrapolated(coarse)), distance, goal
    )
