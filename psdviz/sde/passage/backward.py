"""First passage by the generator: the chances and the moments of the exit solve backward equations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Report
from psdviz.sde.equation.far_field import FarField, far_field
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace, box_inside
from psdviz.sde.generator.base import Covering, Generator, Resolvent
from psdviz.sde.generator.line import BirthDeath, LineGenerator
from psdviz.sde.generator.line_covering import LineCovering
from psdviz.sde.generator.nodes import halved
from psdviz.sde.generator.plane import PlaneCovering
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.passage.forward import time_to_a_wall
from psdviz.sde.passage.kramers import kramers
from psdviz.sde.passage.moments import Moments
from psdviz.sde.refinement import refine_along

# The share of the time before the exit that may be spent beyond the nodes.
DEPTH = 1e-11
# A spread below this share of the mean would be lost in the difference of two moments.
SHARP = 0.1
KRAMERS_NODES = 4000


@dataclass(frozen=True)
class Exit:
    """On a generator's states: the `chances` (d, 2, n) of each end, and the mean `times` (n,) to any."""

    generator: Generator
    solve: Resolvent
    chances: Array
    times: Array

    @classmethod
    def on(cls, generator: Generator) -> "Exit":
        solve, exits = generator.resolvent(0.0), generator.exits
        chances = solve(exits.reshape(-1, exits.shape[-1]).T, backward=True).T.reshape(exits.shape)
        return cls(generator, solve, chances, solve(np.ones(exits.shape[-1]), backward=True))

    def moments(self) -> Moments:
        start = self.generator.start
        held = np.flatnonzero(start)
        mean = float(start[held] @ self.times[held])
        # The time that paths spend at each state, and their mean time from there, in units of the mean.
        spent, times = self.solve(start) / mean, np.nan_to_num(self.times / mean)
        variance = 2 * spent @ times - 1
        if variance < SHARP**2 and isinstance(chain := self.generator, BirthDeath):
            # By Itô's formula it gathers at the rate 2 D T′², which owes nothing to the chain's own
            # spreading.
            gathered = 2 * mean * spent @ (chain.diffusion * np.gradient(times, chain.nodes) ** 2)
            variance = gathered + start @ np.square(times - 1)
        return Moments(mean, mean * float(np.sqrt(np.maximum(variance, 0))), self.chances @ start)


@dataclass(frozen=True)
class Passage:
    """An equation with absorbing walls in one or two dimensions, and what its far field says of the exit."""

    sde: SDE
    space: StateSpace

    @cached_property
    def far(self) -> list[FarField]:
        return [far_field(self.sde, self.space.axes[0], side) for side in (0, 1)] if self.sde.dim == 1 else []

    @property
    def order(self) -> float:
        """The exit time has the moments below this. In the plane, a covering is found only if it has two."""
        return min((field.return_order for field in self.far), default=np.inf)

    @property
    def wanders(self) -> bool:
        """Whether every path comes back to a line's only absorbing wall, but takes too long on average."""
        return self.order <= 1 and all(field.returns for field in self.far)

    def covering(self, starts: Array | None = None) -> Covering:
        """For the equation's own start, or for these points (p, d)."""

        def laws_on(generator: Any) -> Array:
            leaving = Exit.on(generator)
            masses = generator.start if starts is None else _spread(generator, starts)
            spent = np.abs(leaving.solve(masses)) if self.sde.dim == 1 else leaving.solve(masses)
            if not self.sde.has_potential and self.sde.dim == 1:
                spent[masses > 0.05 * masses.sum()] = 0  # Paths may wait at a point for their first jump.
            if self.order <= 1:
                # Only the paths that come back matter, and only how often they pass, not for how long.
                back = (leaving.chances * self.space.absorbing[..., None]).sum(axis=(0, 1))
                return np.array([spent * back * _pace(generator)])
            weighted = [
                spent * np.nan_to_num(leaving.times / (np.abs(masses) @ np.nan_to_num(leaving.times)))
            ]
            return np.array([spent, *weighted * bool(self.order > 2)])

        if self.sde.dim > 1:
            return PlaneCovering.of(self.sde, self.space.axes, self._first_box()).around(laws_on)
        drains = tuple(
            bool(wall or not field.returns)
            for wall, field in zip(self.space.absorbing[0], self.far, strict=True)
        )
        return LineCovering.of(self.sde, self.space.axes[0], drains=drains).around(laws_on, DEPTH)

    def moments(self, tol: float, report: Report) -> tuple[Moments, float]:
        """With an estimate of their error."""
        if self.wanders:
            return Moments(np.inf, np.inf, self.space.absorbing * 1.0), 0.0
        covering = self.covering()

        def compute(generator: Generator) -> Moments:
            report(0.5, "Finding the exit time")
            found = Exit.on(generator).moments()
            if self.order > 1 and not np.isfinite(found.mean):
                raise InputError(
                    "The mean exit time is beyond 1e308. Use more noise, or a lower barrier.", "sigma"
                )
            mean, std = (
                value if self.order > k else np.inf for k, value in ((1, found.mean), (2, found.std))
            )
            return Moments(mean, std, found.chances * self.space.absorbing)

        goal = tol / 10 if self.sde.has_potential else tol / 2
        best = refine_along(covering.results(compute, Moments.extrapolated), Moments.distance, goal)
        found = best.run
        if isinstance(covering, LineCovering) and self.sde.has_potential and np.isfinite(found.mean):
            found = replace(found, **self._kramers(covering))
        return found, best.distance + covering.unseen

    def _kramers(self, covering: LineCovering) -> dict[str, Any]:
        nodes = covering.nodes
        while len(nodes) < KRAMERS_NODES:
            nodes = halved(nodes)
        chain = covering.generator(nodes)
        assert isinstance(chain, BirthDeath)
        middle = nodes[np.searchsorted(np.cumsum(chain.start), 0.5)]
        frame = Frame(np.array([[middle]]), np.zeros((1, 1)), self.space.axes)
        potential = chain.potential
        return kramers(
            frame, nodes - middle, potential - np.log(chain.diffusion), -potential, self.space.absorbing[0]
        )

    @np.errstate(invalid="ignore")
    def _first_box(self) -> Array:
        """Round the start, and as far as the noise or the drift carries a path before it meets a wall."""
        points = self.sde.initial._draw(99, np.random.default_rng(0))
        walls, duration = box_inside(self.sde), time_to_a_wall(self.sde, self.space)
        middle = np.median(points, axis=0).clip(*walls.T)
        reach = np.sqrt(duration * self.sde.noise_terms.diffusion_at(middle, 0.0).diagonal()) + points.std(
            axis=0
        )
        reach = reach + duration * np.abs(self.sde.drift_at([middle, middle + reach])).max(axis=0)
        bounds = np.array([axis.bounds for axis in self.space.axes])
        near = np.where(np.isfinite(bounds), bounds + (middle[:, None] - bounds) / 100, bounds)
        return np.where(np.isfinite(near), near, middle[:, None] + 3 * np.outer(reach, [-1, 1]))


def _spread(generator: Generator, points: Array) -> Array:
    """Masses at the outermost of these points, and at some between."""
    chosen = np.unique([np.argsort(x)[np.linspace(0, len(x) - 1, 9).astype(int)] for x in points.T])
    return np.mean([generator.masses(Point(x)) for x in points[chosen]], axis=0)


def _pace(generator: LineGenerator) -> Array:
    """About the inverse of the time that a path takes to double its distance from the start."""
    x, noise = generator.points[:, 0], generator.sde.noise_terms
    middle = x[generator.start.argmax()]
    distances = np.abs(x - middle) + np.abs(np.array(generator.space.bounds) - middle).min()
    diffusion = noise.diffusion([x], 0.0).get((0, 0), 0.0)
    return np.nan_to_num(
        np.abs(generator.sde.drift_at(x)[:, 0]) / distances + diffusion / distances**2 + 1e-100
    )
