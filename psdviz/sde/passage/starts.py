"""The mean exit time and the chance of each wall, as functions of the start."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.formula import AXES
from psdviz.sde.generator.base import Generator
from psdviz.sde.passage.backward import Exit, Passage
from psdviz.sde.refinement import refine_along

# Beside a wall, a time's error is measured against this share of the usual one.
SHORTEST = 0.01
# The share of their time that paths spend beyond their range, on a side.
WAITING_TAIL = 3e-3


@dataclass(frozen=True)
class FromStarts:
    """`times` (p,) and `chances` (d, 2, p), with estimates of their errors."""

    times: Array
    chances: Array
    time_error: float = 0.0
    chance_error: float = 0.0

    def extrapolated(self, coarser: "FromStarts") -> "FromStarts":
        """A barrier's error is a factor on the times."""
        ratios = np.divide(self.times, coarser.times, out=np.ones_like(self.times), where=coarser.times > 0)
        return FromStarts(self.times * np.cbrt(ratios), self.chances + (self.chances - coarser.chances) / 3)

    def errors(self, coarser: "FromStarts") -> tuple[float, float]:
        sizes = np.maximum(self.times, SHORTEST * np.median(self.times)) + 1e-300
        return float((np.abs(self.times - coarser.times) / sizes).max()), float(
            np.abs(self.chances - coarser.chances).max()
        )


def from_starts(passage: Passage, starts: Array, tol: float) -> FromStarts:
    sde, space = passage.sde, passage.space
    if sde.dim > 2:
        raise InputError("The exit from every start is limited to two dimensions.", "x")
    space.require_unreachable()
    bounds = np.array([axis.bounds if not axis.is_periodic else (-np.inf, np.inf) for axis in space.axes])
    for row, axis in np.argwhere(
        ~((starts >= bounds[:, 0]) & (starts <= bounds[:, 1]) & np.isfinite(starts))
    )[:1]:
        raise InputError(
            f"{AXES[axis]} = {starts[row, axis]:g} is not between {bounds[axis, 0]:g} and "
            f"{bounds[axis, 1]:g}.",
            "x",
        )
    on_wall = (starts.T[:, None] == bounds[..., None]) & space.absorbing[..., None]
    inside = ~on_wall.any(axis=(0, 1))
    times, chances = np.where(inside, np.inf, 0.0), on_wall / np.maximum(on_wall.sum(axis=(0, 1)), 1)
    if passage.wanders or not inside.any():
        return FromStarts(times, chances + space.absorbing[..., None] * inside)
    points = starts[inside]

    def compute(generator: Generator) -> FromStarts:
        leaving = Exit.on(generator)
        means = generator.interpolate(leaving.times, points) if passage.order > 1 else np.ones(len(points))
        return FromStarts(means, generator.interpolate(leaving.chances, points) * space.absorbing[..., None])

    covering = passage.covering(points)
    best = refine_along(
        covering.results(compute, FromStarts.extrapolated),
        lambda *runs: max(runs[0].errors(runs[1])),
        tol / 2,
    )
    chances[..., inside] = best.run.chances
    if passage.order > 1:
        times[inside] = best.run.times
    # Beyond the states, the chances are taken to have reached their limits, and nothing is known of the time.
    beyond = ~next(covering.generators()).covers(points)
    undecided = np.minimum(best.run.chances, 1 - best.run.chances)[..., beyond].max(initial=0)
    unseen = covering.unseen + np.array([beyond.any() and passage.order > 1, undecided])
    time_error, chance_error = np.add(best.run.errors(best.twin) if best.twin else (1, 1), unseen)
    return FromStarts(times, chances, time_error, chance_error)


def waiting_range(passage: Passage) -> Array:
    """Where paths may wander without end, it goes a few times as far from the wall as they start."""
    sde, bounds = passage.sde, np.array([axis.bounds for axis in passage.space.axes])
    if np.isfinite(bounds).all():
        return bounds
    if sde.dim == 1 and passage.order <= 2:
        wall, x = bounds[passage.space.absorbing], sde.initial._draw(99, np.random.default_rng(0))
        box = np.sort([[wall[0], wall[0] + 4 * np.median(x - wall[0])]])
    else:
        generator = next(passage.covering().generators())
        box = generator.span(
            np.array([generator.start, generator.resolvent(0.0)(generator.start)]), WAITING_TAIL
        )
    return np.where(passage.space.absorbing, bounds, box.clip(bounds[:, :1], bounds[:, 1:]))
