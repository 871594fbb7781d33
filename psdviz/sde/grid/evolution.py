"""Follow one initial law through time, adapting the step, the frame and the grid."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.control import StepController
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid import ending, escape, rare, scans
from psdviz.sde.grid.adaptation import EDGE, ErrorIndicators
from psdviz.sde.grid.densities import cdf_distance_on, cell_volume, marginals, normalised, spacing
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.mesh import Mesh, transfer
from psdviz.sde.grid.motion import Motion
from psdviz.sde.grid.pilot import AcceptedStep, History, Shortfall
from psdviz.sde.grid.start import first_mesh, start_on
from psdviz.sde.grid.steppers.base import INTEGRAL, NODES, STAGES, TO_LEGENDRE, Step, Stepper, Wasteful
from psdviz.sde.grid.tails import TailEmphasis
from psdviz.sde.results.exits import FEW_SURVIVORS

CONTROLLER = StepController(order=STAGES, safety=0.85, least_factor=0.1, greatest_factor=4.0)
# The last Legendre coefficient overstates a step's error by about this factor.
TIME_SLACK = 8
# A step this far above its allowed error says nothing about the grid.
WILD_EXCESS = 30
MAX_BYTES = 500e6
# The share of `tol` that may escape to infinity, or be where the equation is undefined.
STRAY_SHARE = 0.2
# After this much work, in nominal seconds, the solver checks whether it is chasing an explosion.
SUSPICIOUS_WORK = 1.0
# Counted in the times that the law takes to relax within its wells: when the solver looks for barriers, and
# a horizon so long that rounding would spoil an implicit step even without one.
SETTLED, ENDLESS = 200, 1e10
# The times at which an equation with t is frozen, to look for barriers.
SURVEYS = 24
BARRIER_REMEDY = (
    "The law may cross a barrier of {:.0f} times the noise's energy, too rarely for a grid to follow. "
    "Shorten t_end, or use more noise."
)
CRAMPED_REMEDY = (
    "Part of the law is closer to {} = {:.6g} than floating-point numbers can tell. Put that end at 0."
)
# Once the survivors are extinct, they get only so many more tries at a step.
LAST_TRIES = 60
FEATURE_REMEDY = "The drift has a feature near {} = {:.4g} that is too narrow for the grid. Widen it."


class OverBudget(Exception):
    """The horizon cannot be reached at this accuracy. `t` is how far the solver came."""

    def __init__(self, t: float) -> None:
        self.t = t


class Evolution:
    """`law` is that at the time `begun`. `tick(t, work)` hears of all work beforehand, and may raise."""

    def __init__(
        self,
        problem: Problem,
        stepper: Stepper,
        law: Any,
        accuracy: float,
        emphasis: TailEmphasis,
        tick: Callable[[float, float], None],
        begun: float = 0.0,
    ) -> None:
        self.problem, self.sde, self.stepper = problem, problem.sde, stepper
        self.law, self.accuracy, self.emphasis, self.tick = law, accuracy, emphasis, tick
        self.t = self.begun = begun
        self.escaped = self.stored = self.work = self.relaxations = 0.0
        self.shortfall = Shortfall()
        self.steps: list[AcceptedStep] = []
        self.jumps: list[float] = []
        self.hazard, self.absorbing = Hazard(), problem.space.absorbing
        if begun:
            self.hazard.add(begun, np.zeros((STAGES, self.sde.dim, 2)))
        self.last_tries, self.given_up = LAST_TRIES, np.inf
        self.mesh = first_mesh(stepper, law, problem.space.axes, accuracy, accuracy / emphasis.most)
        self.density = normalised(start_on(self.mesh, law)[None], self.mesh.grids)[0]

    def run(self) -> History:
        t_end = stop = self.problem.t_end
        motion, span = Motion.first(self.sde, self.mesh, self.density, self.t, t_end)
        while self.t < t_end and not self._is_over():
            span = stop - self.t if self.t + 1.15 * span > stop else span
            if span < 1e-13 * self.t or span < 1e-100 or self.stored > MAX_BYTES:
                raise OverBudget(self.t)
            mesh = Mesh(motion.frame(self.mesh.frame, self.t, span), self.mesh.grids)
            if self.sde.depends_on_time:
                self._spend(budget.DRIFT_SCAN.overhead)
                scan = scans.scan_time(self.sde, mesh, self.density, t_end)
                if scan.jump or scan.missed > TIME_SLACK * self.accuracy:
                    stop, span = (scan.jump, span) if scan.jump else (stop, span / 2)
                    continue
            try:
                step = self.stepper.advance(
                    mesh, self.density, self.accuracy, self._spend, self.hazard.latest
                )
            except Wasteful:
                span *= 0.6
                continue
            excess = self._time_error(step, span) / (TIME_SLACK * self.accuracy)
            factor = CONTROLLER.factor(excess)
            if excess > WILD_EXCESS:
                span *= factor
                continue
            indicators, exits = self._judge_grid(mesh, step)
            if indicators.too_coarse.any() or indicators.too_narrow.any():
                self._move(indicators.next_mesh(self.mesh.frame, retry=True), self.mesh, self.density)
                span *= min(factor, 1.0)
                continue
            span *= factor
            if excess <= 1:
                self._accept(mesh, step, indicators, exits, stop)
                if self.t == stop < t_end:
                    # The equation has jumped, so the law's past motion says nothing of its next.
                    self.jumps.append(stop)
                    stop, (motion, span) = (
                        t_end,
                        Motion.first(self.sde, self.mesh, self.density, self.t, t_end),
                    )
                else:
                    motion = Motion.observed(mesh, step.values, self.accuracy)
        hazard = self.hazard if self.sde.absorbs else None
        return History(self.steps, self.shortfall.plus(self.escaped), self.jumps, hazard, self.given_up)

    def _is_over(self) -> bool:
        """Whether what walls have left is not worth following. It then keeps its shape to the horizon."""
        if self.problem.open_ended:
            return bool(self.steps) and ending.is_foreseeable(
                self.problem, self.hazard, self.accuracy, self.steps[0].mesh.frame, self.mesh.frame
            )
        self.last_tries -= ending.is_extinct(self.hazard, self.accuracy)
        negative_mass = -np.minimum(self.density, 0).sum() * cell_volume(self.mesh.grids)
        if self.last_tries > 0 and not ending.is_swamped(self.hazard, self.accuracy, negative_mass):
            return False
        self.given_up = self.t
        self._hold()
        return True

    def _fall_short(self, error: float, *remedy: str) -> None:
        """An error in the survivors' law counts for less once `tol` no longer covers them."""
        weight = min(np.exp(self.hazard.log_survivors) / FEW_SURVIVORS, 1.0)
        self.shortfall = self.shortfall.at_least(weight * error, *remedy)

    def _hold(self) -> None:
        frame = replace(self.mesh.frame.frozen(self.t), start=self.t, span=self.problem.t_end - self.t)
        self.steps.append(AcceptedStep(Mesh(frame, self.mesh.grids), np.stack([self.density] * len(NODES))))
        self.hazard.add(self.problem.t_end, self.hazard.rates[-1][[-1] * STAGES])

    def _hazards(self, step: Step) -> Array:
        masses = step.values[1:].reshape(STAGES, -1).sum(axis=1) * cell_volume(self.mesh.grids)
        return step.outflows * self.absorbing / masses[:, None, None]

    def _spend(self, work: float) -> None:
        self.work += work
        if self.work - work <= SUSPICIOUS_WORK < self.work:
            escape.require_no_blow_up(self.sde, self.mesh, self.density, self.t, self.problem.t_end)
        self.tick(self.t, work)

    def _time_error(self, step: Step, span: float) -> float:
        values, grids = step.values, self.mesh.grids
        if not np.isfinite(values).all() or np.abs(values).max() > 1e6 * self.density.max():
            return np.inf
        # A step that loses much of the law says nothing about the grid. Over a very long one, rounding
        # changes the mass long before it changes the shape.
        if (
            np.abs(step.lost(span) * ~self.absorbing).sum() > 0.05
            or abs(values[-1].sum() * cell_volume(grids) - 1) > 0.2
        ):
            return np.inf
        values = normalised(values, grids)
        last = np.tensordot(TO_LEGENDRE[-1:], values, 1)
        pairs = zip(marginals(last, grids), marginals(values, grids), strict=True)
        in_tails = max(
            np.abs(np.cumsum(error) * self.emphasis.weights(masses)).max() for error, masses in pairs
        )
        in_exits = np.abs(np.tensordot(TO_LEGENDRE[-1] @ INTEGRAL, self._hazards(step), 1)).max() * span
        return max(cdf_distance_on(last, grids), in_tails, in_exits, step.error)

    def _judge_grid(self, mesh: Mesh, step: Step) -> tuple[ErrorIndicators, Array]:
        """The indicators, and which sides are exits that no wider grid would close."""
        dim, span = self.sde.dim, mesh.frame.span
        # Diffusion renews the mass at an edge this many times in a step, and each time some would leave.
        renewals = np.ones((dim, 2))
        for axis, grid in enumerate(mesh.grids):
            diffusion = np.asarray(step.field.diffusion.get((axis, axis), 0.0))
            at_ends = diffusion[-1, [0, -1]] if dim == 1 and diffusion.ndim else diffusion.max()
            renewals[axis] += np.minimum(span * at_ends / (2 * EDGE * len(grid) * spacing(grid)) ** 2, 1e5)
        indicators = ErrorIndicators(self.stepper, step.values, mesh, self.accuracy, renewals, self.emphasis)
        exits = self.problem.space.reachable.copy()
        indicators.too_narrow |= (step.lost(span) > self.accuracy) & ~exits & ~self.absorbing
        for axis, side in np.argwhere(indicators.cramped & ~exits & ~self.absorbing):
            remedy = CRAMPED_REMEDY.format(AXES[axis], mesh.frame.spaces[axis].bounds[side])
            self._fall_short(indicators.edge_mass[axis, side], remedy)
        walled = np.array([[end.is_wall for end in space.ends] for space in mesh.frame.spaces])
        for axis, side in np.argwhere(indicators.too_narrow & ~exits & ~walled):
            if escape.flees(self.sde, mesh, step.values[-1], axis, side, self.t, self.problem.t_end):
                exits[axis, side], indicators.too_narrow[axis, side] = True, False
        for axis in range(dim):
            scan = scans.scan_space(self.sde, mesh, step.values, axis)
            if scan.missed > self.accuracy and not indicators.refine_for(axis, scan.cell, scan.width):
                self._fall_short(scan.missed, FEATURE_REMEDY.format(AXES[axis], scan.place))
        return indicators, exits

    def _accept(self, mesh: Mesh, step: Step, indicators: ErrorIndicators, exits: Array, stop: float) -> None:
        problem, allowed = self.problem, STRAY_SHARE * self.problem.tol
        escape.require_defined(self.sde, mesh, step, problem.space.poles, max(allowed, 3 * self.accuracy))
        end = self.t + mesh.frame.span
        self.t = stop if end > stop * (1 - 1e-15) else end
        escape.require_representable(mesh, self.t)
        lost = step.lost(mesh.frame.span) * exits
        self.escaped += lost.sum()
        if self.escaped > allowed:
            raise escape.loss(problem.space, lost, self.t, self.escaped)
        if indicators.errors.max() > self.accuracy:
            self._fall_short(indicators.errors.max())
        if self.sde.absorbs:
            self.hazard.add(self.t, self._hazards(step))
        values = normalised(step.values, mesh.grids)
        if self.t > problem.t_min:
            self.steps.append(AcceptedStep(mesh, values))
            self.stored += values.nbytes
        if self.t < problem.t_end:
            frozen = mesh.frame.frozen(self.t)
            self._move(indicators.next_mesh(frozen, retry=False), Mesh(frozen, mesh.grids), values[-1])
            if self.sde.dim == 1 and self.sde.noise_terms.is_local and self.relaxations < SETTLED:
                self._watch_for_barriers(mesh, step, values[-1])

    def _watch_for_barriers(self, mesh: Mesh, step: Step, density: Array) -> None:
        """Once the law has settled in its wells, what is left to happen may be too rare for this grid."""
        rate, t_end = rare.relaxation_rate(mesh, step.field, density, self.t), self.problem.t_end
        self.relaxations += rate * mesh.frame.span
        if self.relaxations < SETTLED or rate * t_end < 2 * SETTLED:
            return
        times = np.linspace(self.t, t_end, SURVEYS) if self.sde.depends_on_time else [self.t]
        worst = max(
            (rare.survey(self.sde, self.mesh, self.density, t, rate, t_end) for t in times),
            key=lambda one: one.crossing,
        )
        if worst.crossing < self.accuracy and rate * t_end < ENDLESS:
            return
        fixed = (
            None
            if self.sde.depends_on_time or mesh.frame.spaces[0].is_periodic
            else rare.chain_mesh(self.sde, self.mesh, worst.ends, self.accuracy)
        )
        if fixed:
            self._move(fixed, self.mesh, self.density)
            self._follow_chain()
        elif worst.barrier > -np.log(self.accuracy / self.emphasis.most) - 4:
            self._fall_short(worst.crossing, BARRIER_REMEDY.format(worst.barrier))

    def _follow_chain(self) -> None:
        t_end = self.problem.t_end
        for step, hazards in rare.chain_steps(self.sde, self.mesh, self.density, self.t, t_end, self._spend):
            self.t, self.density = 2 * self.t, step.values[-1]
            if self.t > self.problem.t_min:
                self.steps.append(step)
            self.hazard.add(self.t, hazards)
            if self.t < t_end and self.hazard.log_survivors < rare.LEAST_LOG_SURVIVAL:
                self._hold()
                break
        self.t = t_end

    def _move(self, target: Mesh, source: Mesh, density: Array) -> None:
        target = target.closed_up(self.t)
        if self.t == self.begun:
            moved = start_on(target, self.law)[None]
        else:
            moved = transfer(density[None], source, target, np.array([self.t]), self.stepper.stencil)
        self.mesh, self.density = target, normalised(moved, target.grids)[0]
