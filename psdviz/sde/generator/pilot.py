"""A pilot from a line's generator: the law over time on fixed nodes, extrapolated from two grids."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.messages import marked
from psdviz._core.progress import Report
from psdviz.sde import budget
from psdviz.sde.budget import HALF_LINE_DEPTH
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.spaces import HalfLine
from psdviz.sde.equation.stops import stops
from psdviz.sde.generator.atoms import after_the_atom
from psdviz.sde.generator.line import LineGenerator
from psdviz.sde.generator.line_covering import LineCovering
from psdviz.sde.generator.line_profile import LineProfile
from psdviz.sde.generator.transition import first_time, transition
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.pilot import Pilot
from psdviz.sde.refinement import OverBudget, refine_along
from psdviz.sde.results.exits import ExitTable
from psdviz.sde.results.plain_laws import parts_inside

# The tail probability at which the nodes end, and that down to which two runs are to agree, to this share.
DEPTH, COMPARED_DEPTH, TAIL_AGREEMENT = 1e-12, 2e-6, 0.3
# The share of `tol` by which the last two runs may differ. The finer one is many times closer than that.
DISAGREEMENT = 0.25
# Fewer survivors than this are not followed, and the nodes do not look for fewer than the second share.
LEAST_SURVIVAL, COVERED_SURVIVAL = 1e-10, 1e-4
# The steps to a block on the first grid. They grow more slowly than the nodes, since their order is higher.
FIRST_STEPS, MORE_STEPS = 2, 1.5
# From one of the pilot's breaks to the next, this power of the density turns by about this angle.
CHANGE_PER_BREAK, TAIL_POWER = 0.2, 0.1
COMPARED_TIMES = 16
# A point's first block is so many times shorter than `t_min`, and than its time to the nearest wall.
BEFORE_SEEN, BEFORE_ABSORBED = 4, 100
RUNAWAY = "Part of the law runs off to infinity or to where the equation is undefined. Check the drift."
TOO_FINE = marked(
    "The law is too narrow for how far it travels, on a grid that stands still: raise `tol`, or add noise."
)


@dataclass(frozen=True, eq=False)
class ChainPilot(Pilot):
    """The survivors' `densities` at the `times`, from 0."""

    problem: Problem
    times: Array
    densities: LineProfile
    table: ExitTable | None
    accuracy: float = 0.0
    edge: float = DEPTH
    twin: "ChainPilot | None" = None
    known_error: tuple[float, str] = (0.0, "")

    @property
    def unresolved(self) -> float:
        return self.known_error[0]

    @property
    def remedy(self) -> str:
        return self.known_error[1]

    @property
    def exits(self) -> ExitTable | None:
        return self.table

    @property
    def horizon(self) -> float:
        return float(self.times[-1])

    @cached_property
    def template(self) -> Frame:
        frames = [self.at(np.array([t])).frames[0] for t in (self.problem.t_min, self.covered_until)]
        return replace(frames[-1], stretched=any(frame.stretched for frame in frames))

    @cached_property
    def discontinuities(self) -> Sequence[float]:
        sde = self.problem.sde
        return stops(sde, self.problem.t_end)[1:-1].tolist() if sde.depends_on_time else []

    @cached_property
    def breaks(self) -> Array:
        """A low power of the density gives the tails their say, as the models must follow those too."""
        roots = self.densities.values**TAIL_POWER * np.sqrt(np.gradient(self.densities.nodes))
        roots /= np.linalg.norm(roots, axis=1, keepdims=True)
        lengths = (
            np.r_[0, np.cumsum(np.linalg.norm(np.diff(roots, axis=0), axis=1) + 0.01)] / CHANGE_PER_BREAK
        )
        first = np.interp(self.problem.t_min, self.times, lengths)
        even = np.interp(np.linspace(first, lengths[-1], int(lengths[-1] - first) + 2), lengths, self.times)
        return np.union1d([self.problem.t_min, *even[1:-1]], self.discontinuities)

    def at(self, times: Array) -> LineProfile:
        values = self.in_time(np.minimum(times, self.horizon))
        return replace(self.densities, values=values)

    def sample(self, mesh: Mesh, times: Array) -> Array:
        return self.at(times).on(mesh, times)

    def spans(self, times: Array, tails: Sequence[float]) -> Array:
        levels = np.column_stack([tails, 1 - np.array(tails)])
        ends = self.at(times).quantiles(levels.ravel())
        return np.moveaxis(ends.reshape(len(times), 1, -1, 2), 2, 0)

    def core(self, t: float) -> Frame:
        return replace(self.at(np.array([t])).frames[1], stretched=True)

    def late_errors(self, times: Array) -> Array:
        """Beyond the horizon the last law stays, which is right if it had stopped changing."""
        late = self.times[self.times >= self.covered_until]
        gaps = [self.at(t).distance(self.twin.at(t)) if self.twin else 0.0 for t in late[:, None]]
        errors = np.interp(times, late, np.maximum.accumulate(gaps)) / 2
        change = self.at(self.times[-1:]).distance(self.at(self.times[-1:] / 2))
        return np.where(
            times > self.horizon, np.where(change < self.problem.tol / 10, errors + change, 1.0), errors
        )

    def extrapolated(self, coarser: "ChainPilot") -> "ChainPilot":
        table, theirs = self.table, coarser.table
        if table and theirs:
            times = table.times
            log_survival = table.log_survival + (table.log_survival - theirs._log_survival(times)) / 3
            table = replace(
                table,
                cdfs=np.maximum.accumulate(np.clip(table.cdfs + (table.cdfs - theirs.cdf(times)) / 3, 0, 1)),
                log_survival=np.minimum.accumulate(np.minimum(log_survival, 0)),
                hazards=np.maximum(table.hazards + (table.hazards - theirs._hazards(times)) / 3, 0),
            )
        return replace(self, densities=self.densities.extrapolated(coarser.at(self.times)), table=table)

    def distance(self, coarser: "ChainPilot", depth: float = 1.0) -> float:
        """With tails down to `depth` counted in."""
        t_min, until = self.problem.t_min, max(self.covered_until, self.problem.t_min)
        times = self.times[(self.times > t_min) & (self.times < until)]
        times = np.r_[t_min, times[:: len(times) // COMPARED_TIMES + 1], until]
        ours, theirs = self.at(times), coarser.at(times)
        in_bulk, in_tails = ours.distances(theirs, depth)
        in_exits = self.table.distance(coarser.table) if self.table and coarser.table else 0.0
        return max(in_bulk, in_exits, in_tails / TAIL_AGREEMENT * DISAGREEMENT * self.problem.tol)

    @cached_property
    def in_time(self) -> Any:
        """A spline of the densities. It has a kink where the equation jumps."""
        ends = np.searchsorted(
            self.times, [0, *(t for t in self.discontinuities if t < self.horizon), self.horizon]
        )
        pieces = [
            scipy.interpolate.CubicSpline(self.times[a : b + 1], self.densities.values[a : b + 1]).c
            for a, b in itertools.pairwise(ends)
        ]
        return scipy.interpolate.PPoly.construct_fast(np.concatenate(pieces, axis=1), self.times)


def chain_pilot(problem: Problem, report: Report, work: float, tails: bool) -> tuple[ChainPilot, float]:
    """The best within this `work`, in nominal seconds, and an estimate of its error."""
    problem = after_the_atom(problem)
    sde, goal, left = problem.sde, DISAGREEMENT * problem.tol, work
    times = problem.t_end * np.linspace(0.003, 0.997, 7) if sde.depends_on_time else [0.0]

    def run(generator: LineGenerator, steps: int) -> ChainPilot:
        def spend(t: float, cost: float) -> None:
            nonlocal left
            if (left := left - cost) < 0:
                raise OverBudget(t)
            report(1 - np.sqrt(left / work), f"Following the law to t = {t:.3g}")

        return _followed(problem, generator, steps, spend)

    def laws_on(generator: LineGenerator) -> Array:
        rough = run(generator, FIRST_STEPS)
        kept = (rough.times >= problem.t_min / 2) | (np.arange(len(rough.times)) == len(rough.times) - 1)
        if rough.table:
            survival = rough.table.log_survival[: len(kept)]
            kept = (kept | (np.r_[survival[1:], -1] < -problem.tol / 10)) & (
                survival > np.log(COVERED_SURVIVAL)
            )
        kept[: FIRST_STEPS * (problem.t_min > 0)] = False  # No nodes resolve a point.
        return rough.densities.values[kept, : generator.size] * generator.widths

    covering = LineCovering.of(sde, problem.space.axes[0], times=tuple(times)).around(laws_on, DEPTH)
    # An equation with t is frozen in each step, which is of second order like the nodes.
    steps = (
        round(FIRST_STEPS * (2 if sde.depends_on_time else MORE_STEPS) ** level)
        for level in itertools.count()
    )
    runs = covering.results(lambda generator: run(generator, next(steps)), ChainPilot.extrapolated)
    space = problem.space.axes[0]
    depth = COMPARED_DEPTH * (HALF_LINE_DEPTH if isinstance(space, HalfLine) and not space.has_wall else 1)
    best = refine_along(runs, partial(ChainPilot.distance, depth=depth if tails else 1.0), goal)
    gap = best.run.distance(best.twin) if best.twin else 1.0
    known = max((covering.spill, RUNAWAY), (gap * (gap > goal), TOO_FINE))
    pilot = replace(
        best.run, accuracy=gap / 10, twin=best.twin, known_error=known if known[0] > goal else (0.0, "")
    )
    return pilot, min(gap / 2 + covering.spill, 1.0)


def _followed(
    problem: Problem, generator: LineGenerator, steps: int, spend: Callable[[float, float], None]
) -> ChainPilot:
    sde, start, absorbs = problem.sde, generator.start, problem.sde.absorbs
    changes = stops(sde, problem.t_end) if sde.depends_on_time else ()
    cost = (budget.CHAIN_STEP if sde.has_potential else budget.FULL_CHAIN_STEP)(generator.size)
    times, masses, lost, flows = [0.0], [start], [np.zeros((1, 2))], [generator.exits @ start]
    for moment in transition(
        generator, start, problem.t_end, _first_block(problem, generator), steps, stops=changes
    ):
        spend(moment.t, cost * (steps if len(changes) else 1) ** 0.5)
        times.append(moment.t)
        masses.append(moment.values)
        if absorbs:
            lost.append(moment.generator.exits @ moment.integral)
            flows.append(moment.generator.exits @ moment.values)
            if moment.values.sum() < LEAST_SURVIVAL and moment.t > problem.t_min:
                break
    survival = np.maximum(np.sum(masses, axis=1), 1e-300)
    table = None
    if absorbs:
        hazards, knots = np.maximum(np.array(flows) / survival[:, None, None], 0), np.array(times)
        cdfs, logs = np.cumsum(lost, axis=0), np.minimum.accumulate(np.minimum(np.log(survival), 0))
        if knots[-1] < problem.t_end:
            last = logs[-1] - hazards[-1].sum() * (problem.t_end - knots[-1])
            knots, logs = np.append(knots, problem.t_end), np.append(logs, last)
            cdfs, hazards = (np.concatenate([one, one[-1:]]) for one in (cdfs, hazards))
        table = ExitTable(knots, cdfs, logs, hazards, np.zeros(len(knots)))
    return ChainPilot(
        problem, np.array(times), generator.profile(np.maximum(masses / survival[:, None], 0)), table
    )


def _first_block(problem: Problem, generator: LineGenerator) -> float:
    """A point needs no steps of its own until just before it is seen, or can be absorbed."""
    sde, times = problem.sde, [problem.t_end]
    walls = np.array(generator.space.bounds)[problem.space.absorbing[0]]
    for _, law in parts_inside(sde):
        if not isinstance(law, Point):
            times.append(first_time(generator, generator.masses(law)))
            continue
        gap = np.abs(walls - law.x).min(initial=np.inf)
        pace = (
            np.abs(sde.drift_at(law.x)).item() / gap
            + sde.noise_terms.diffusion_at(law.x, 0.0).item() / gap**2
        )
        pace += sde.noise_terms.spreading_rate(law.x, 0.0, gap) if np.isfinite(gap) else 0.0
        times.append(1 / max(BEFORE_SEEN / problem.t_min, BEFORE_ABSORBED * pace))
    return min(times)
