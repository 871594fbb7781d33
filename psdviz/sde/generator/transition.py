"""exp(t L), in steps that grow with the time, so that any horizon takes few factorisations.

A step is a sum of five powers of one resolvent. That is of order 4 and stable however stiff L is, and it
leaves a small mass its relative precision.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.generator.base import Generator

# The resolvent's shift, over the inverse of the step.
SHIFT = 4.0
_ORDERS, _POWERS = np.arange(5)[:, None], np.arange(1, 6)
# The weights of the powers: of order 4; and of implicit Euler steps, which make no mass negative.
ACCURATE = np.linalg.solve(special.poch(_POWERS, _ORDERS) / SHIFT**_ORDERS, np.ones(5))
POSITIVE = (_POWERS == SHIFT) * 1.0
# A block of equal steps lasts at most this share of the horizon; less if the equation changes in time.
LONGEST, LONGEST_WITH_TIME = 1 / 4, 1 / 16
# And no longer than it takes to lose or gain this many e-folds.
FOLDS = 2.0
# The tail probability whose change still sets the first step.
WATCHED_TAIL = 1e-5


class Moment(NamedTuple):
    t: float
    values: Array
    # Their integral over the step that ends here, and the generator of that step.
    integral: Array
    generator: Generator


def mean_weights(weights: Array) -> Array:
    """From the weights of the powers at a step's end, to those in its mean over time."""
    return np.cumsum(weights[::-1])[::-1] / SHIFT


def first_time(generator: Generator, masses: Array) -> float:
    """A time in which these masses hardly change, in their tails too."""
    change, leaving = generator.change(masses), generator.exits.sum(axis=(0, 1)) @ np.abs(masses)
    if generator.sde.dim > 1:
        return 0.25 / max(np.abs(change).sum() / 2 + leaving, 1e-300)
    rates = [np.cumsum(change[::way]) / (np.cumsum(masses[::way]) + WATCHED_TAIL) for way in (1, -1)]
    return 1 / max(np.abs(rates).max() + 4 * leaving, 1e-300)


def transition(
    generator: Generator,
    values: Array,
    t_end: float,
    first: float,
    steps: int,
    *,
    backward: bool = False,
    discount: Callable[[Array, float], Any] | None = None,
    stops: Sequence[float] | Array = (),
    marks: Sequence[float] | Array = (),
) -> Iterator[Moment]:
    """After each step, in blocks of so many `steps`. The first block lasts for the time `first`.

    `backward`, the `values` are a function at `t_end`, and t counts back from there. With `stops`, the
    equation changes in time: no step spans one, and each takes the equation as it is halfway. Blocks also end
    at the `marks`, which count as t does. The values may have a second axis.
    """
    t, pace, shift, weights = 0.0, 0.0, 0.0, POSITIVE if generator.is_rough else ACCURATE
    mixes = np.array([weights, mean_weights(weights)])
    ends = np.union1d(t_end - np.array(stops) if backward else stops, [*marks, t_end])
    while t < t_end:
        stop = ends[np.searchsorted(ends, t, side="right")]
        length = min(
            max(t, first), t_end * (LONGEST_WITH_TIME if len(stops) else LONGEST), FOLDS / (pace or 1e-300)
        )
        times = np.linspace(t, stop if t + 1.3 * length > stop else t + length, steps + 1).tolist()
        wanted, size = SHIFT * steps / (times[-1] - t), np.abs(values).sum()
        for start, t in itertools.pairwise(times):
            if len(stops) or abs(wanted - shift) > 1e-12 * wanted:
                shift = wanted
                middle = t_end - (start + t) / 2 if backward else (start + t) / 2
                generator = generator.at(middle) if len(stops) else generator
                solve = generator.resolvent(shift + (discount(generator.points, middle) if discount else 0))
            powers = np.empty((len(_POWERS), *values.shape))
            for power in powers:
                values = np.multiply(solve(values, backward), shift, out=power)
            values, mean = (mixes @ powers.reshape(len(powers), -1)).reshape(2, *values.shape)
            yield Moment(t, values, (t - start) * mean, generator)
        pace = abs(np.log((np.abs(values).sum() + 1e-300) / (size + 1e-300))) / (t - times[0])


def read_at(
    generator: Generator,
    values: Array,
    t_end: float,
    times: Array,
    steps: int,
    backward: bool = False,
    **options: Any,
) -> Array:
    """The values at increasing times: from 0, or `backward` from `t_end`. It goes no further than it must."""
    marks = t_end - times[::-1] if backward else times
    found: list[Array] = []
    for moment in transition(
        generator, values, t_end, marks[0] / 4, steps, backward=backward, marks=marks, **options
    ):
        if moment.t >= marks[len(found)]:
            found.append(moment.values)
            if len(found) == len(marks):
                break
    return np.array(found[:: -1 if backward else 1])
