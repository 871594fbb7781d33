"""How many centres each space axis needs."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.budget import BUDGETS

# Few sizes, so that their bases are reused.
SIZES = (*range(6, 21, 2), 23, 26, *np.geomspace(30, BUDGETS[1].centres, 17).round().astype(int).tolist())
FIRST_SIZE = 12
# An axis that misses its goal by this factor skips a size.
FAR_MISS = 30

Sized = TypeVar("Sized")


def moved(counts: tuple[int, ...], places: Array | int) -> tuple[int, ...]:
    """The sizes that stand so many places higher, or lower, within the budget."""
    indices = np.clip(np.searchsorted(SIZES, counts) + places, 0, len(SIZES) - 1)
    return tuple(min(SIZES[index], BUDGETS[len(counts)].centres) for index in indices)


def grown(
    first: Sized,
    errors: Callable[[Sized], Array],
    goal: float,
    enlarge: Callable[[Sized, Array], Sized | None],
) -> Sized:
    """Enlarge each axis until its error is within the goal, or `enlarge` gives None at a limit."""
    while (missed := errors(first) > goal).any():
        larger = enlarge(first, missed * (1 + (errors(first) > FAR_MISS * goal)))
        if larger is None:
            break
        first = larger
    return first
