"""How many centres each space axis needs."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.budget import BUDGETS
from psdviz.sde.methods.target import Target

# Few sizes, so that their bases are reused.
SIZES = (*range(6, 21, 2), 23, 26, *np.geomspace(30, BUDGETS[1].centres, 17).round().astype(int).tolist())
FIRST_SIZE = 12
# An axis that misses its goal by this factor skips a size.
FAR_MISS = 30
# The tails' share of their goal that space may use. Since they bind no verdict, an axis grows for them alone
# only so often, and only while that helps.
TAIL_SHARE, TAIL_ENLARGEMENTS = 0.5, 3

Sized = TypeVar("Sized")


def moved(counts: tuple[int, ...], places: Array | int) -> tuple[int, ...]:
    """The sizes that stand so many places higher, or lower, within the budget."""
    indices = np.clip(np.searchsorted(SIZES, counts) + places, 0, len(SIZES) - 1)
    return tuple(min(SIZES[index], BUDGETS[len(counts)].centres) for index in indices)


def grown(
    sized: Sized,
    target: Callable[[Sized], Target],
    goal: float,
    enlarge: Callable[[Sized, Array], Sized | None],
) -> Sized:
    """Enlarge each axis until its error and its tails meet their goals, or `enlarge` gives None."""
    for_tails = 0
    while True:
        excess = target(sized).space_errors / goal
        if excess.max() <= 1 and for_tails < TAIL_ENLARGEMENTS:
            for_tails, excess = for_tails + 1, target(sized).space_tail_excesses / TAIL_SHARE
        larger = enlarge(sized, (excess > 1) * (1 + (excess > FAR_MISS))) if excess.max() > 1 else None
        if larger is None:
            return sized
        if (
            for_tails
            and target(larger).space_tail_excesses.max() > 0.8 * target(sized).space_tail_excesses.max()
        ):
            return sized
        sized = larger
