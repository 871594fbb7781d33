"""Follow one initial law through time, adapting the step, the frame and the grid. Monitors watch the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.control import StepController
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.adaptation import EDGE, ErrorIndicators
from psdviz.sde.grid.motion import Motion
from psdviz.sde.grid.pilot import AcceptedStep, History
from psdviz.sde.grid.start import first_mesh
from psdviz.sde.grid.steppers.base import STAGES, TO_LEGENDRE, Step, Stepper, Wasteful
from psdviz.sde.grid.tails import TailEmphasis
from psdviz.sde.meshes.densities import cdf_distance_on, cell_volume, marginals, normalised, spacing
from psdviz.sde.meshes.mesh import Mesh, transfer
from psdviz.sde.meshes.starts import start_on
from psdviz.sde.refinement import OverBudget

CONTROLLER = StepController(order=STAGES, safety=0.85, least_factor=0.1, greatest_factor=4.0)
# The last Legendre coefficient overstates a step's error by about this factor.
TIME_SLACK = 8
# A step this far above its allowed error says nothing about the grid.
WILD_EXCESS = 30
MAX_BYTES = 500e6
# A law that has outrun its mesh is likely to do so again. Steps then keep under this share of the one that
# was lost, a bound that rises by the second factor with each that is kept.
AFTER_A_LOSS, RECOVERY = 0.6, 1.07


@dataclass(frozen=True)
class Trial:
    """A step that was taken, and how well its mesh suited it."""

    mesh: Mesh
    step: Step
    indicators: ErrorIndicators


class Monitor:
    """Watches one evolution from outside its loop. Each method may raise to end it."""

    def __init__(self, evolution: "Evolution") -> None:
        self.evolution, self.problem, self.sde = evolution, evolution.problem, evolution.sde

    def is_over(self) -> bool:
        return False

    def longest_span(self, mesh: Mesh) -> float:
        """Less than the mesh's own, if a step of that length would miss something."""
        return np.inf

    def time_error(self, mesh: Mesh, step: Step) -> float:
        return 0.0

    def inspect(self, trial: Trial) -> None:
        """It may change the indicators, to ask for another mesh or to waive one."""

    def record(self, trial: Trial) -> None:
        """The step was accepted, and the evolution stands at its end."""

    def spent(self, work: float) -> None:
        pass


class Evolution:
    """`tick(t, work)` hears of all work beforehand, and may raise."""

    def __init__(
        self,
        problem: Problem,
        stepper: Stepper,
        law: Any,
        accuracy: float,
        emphasis: TailEmphasis,
        tick: Callable[[float, float], None],
        monitors: Sequence[type[Monitor]],
    ) -> None:
        self.problem, self.sde, self.stepper = problem, problem.sde, stepper
        self.law, self.accuracy, self.emphasis, self.tick = law, accuracy, emphasis, tick
        # No step passes `stop`. The density is multiplied at the rate `growth`, for what walls absorb.
        self.t, self.stop, self.growth, self.history = 0.0, problem.t_end, 0.0, History()
        self.safe_span = np.inf
        self.mesh = first_mesh(stepper, law, problem.space.axes, accuracy, accuracy / emphasis.most)
        self.density = normalised(start_on(self.mesh, law)[None], self.mesh.grids)[0]
        self.monitors = [monitor(self) for monitor in monitors]

    def run(self) -> History:
        motion, span = self._first_motion()
        while self.t < self.problem.t_end and not any(monitor.is_over() for monitor in self.monitors):
            span = min(span, self.safe_span)
            span = self.stop - self.t if self.t + 1.15 * span > self.stop else span
            if span < 1e-13 * self.t or span < 1e-100 or self.history.bytes > MAX_BYTES:
                raise OverBudget(self.t)
            trial, span = self._attempt(Mesh(motion.frame(self.mesh.frame, self.t, span), self.mesh.grids))
            if trial is None:
                continue
            self._accept(trial)
            if self.t == self.stop < self.problem.t_end:
                # The equation has jumped, so the law's past motion says nothing of its next.
                self.history.discontinuities.append(self.stop)
                self.stop, (motion, span) = self.problem.t_end, self._first_motion()
            else:
                motion = Motion.observed(trial.mesh, trial.step.values, self.accuracy)
        return self.history

    def spend(self, work: float) -> None:
        for monitor in self.monitors:
            monitor.spent(work)
        self.tick(self.t, work)

    def _first_motion(self) -> tuple[Motion, float]:
        return Motion.first(self.sde, self.mesh, self.density, self.t, self.problem.t_end)

    def _attempt(self, mesh: Mesh) -> tuple[Trial | None, float]:
        """A step if it is good enough, and the length to try next."""
        span = mesh.frame.span
        if (longest := min(monitor.longest_span(mesh) for monitor in self.monitors)) < span:
            return None, longest
        try:
            step = self.stepper.advance(mesh, self.density, self.accuracy, self.spend, self.growth)
        except Wasteful:
            return None, 0.6 * span
        excess = self._time_error(mesh, step) / (TIME_SLACK * self.accuracy)
        factor = CONTROLLER.factor(excess)
        if excess > WILD_EXCESS:
            return None, factor * span
        trial = Trial(mesh, step, indicators := self._indicators(mesh, step))
        for monitor in self.monitors:
            monitor.inspect(trial)
        if indicators.too_coarse.any() or indicators.too_narrow.any():
            self._move(indicators.next_mesh(self.mesh.frame, retry=True), self.mesh, self.density)
            self.safe_span = max(AFTER_A_LOSS * span, step.cheap_span)
            return None, min(factor, 1.0) * span
        return trial if excess <= 1 else None, factor * span

    def _time_error(self, mesh: Mesh, step: Step) -> float:
        values, grids = step.values, mesh.grids
        if not np.isfinite(values).all() or np.abs(values).max() > 1e6 * self.density.max():
            return np.inf
        # A step that loses much of the law says nothing about the grid. Over a very long one, rounding
        # changes the mass long before it changes the shape.
        lost = np.abs(step.lost(mesh.frame.span) * ~self.problem.space.absorbing).sum()
        if lost > 0.05 or abs(values[-1].sum() * cell_volume(grids) - 1) > 0.2:
            return np.inf
        values = normalised(values, grids)
        last = np.tensordot(TO_LEGENDRE[-1:], values, 1)
        pairs = zip(marginals(last, grids), marginals(values, grids), strict=True)
        in_tails = [np.abs(np.cumsum(error) * self.emphasis.weights(masses)).max() for error, masses in pairs]
        watched = [monitor.time_error(mesh, step) for monitor in self.monitors]
        return max(cdf_distance_on(last, grids), step.error, *in_tails, *watched)

    def _indicators(self, mesh: Mesh, step: Step) -> ErrorIndicators:
        dim, span = self.sde.dim, mesh.frame.span
        # Diffusion renews the mass at an edge this many times in a step, and each time some would leave.
        renewals = np.ones((dim, 2))
        for axis, grid in enumerate(mesh.grids):
            diffusion = np.asarray(step.field.diffusion.get((axis, axis), 0.0))
            at_ends = diffusion[-1, [0, -1]] if dim == 1 and diffusion.ndim else diffusion.max()
            renewals[axis] += np.minimum(span * at_ends / (2 * EDGE * len(grid) * spacing(grid)) ** 2, 1e5)
        return ErrorIndicators(self.stepper, step.values, mesh, self.accuracy, renewals, self.emphasis)

    def _accept(self, trial: Trial) -> None:
        mesh, values = trial.mesh, normalised(trial.step.values, trial.mesh.grids)
        end = self.t + mesh.frame.span
        self.t = self.stop if end > self.stop * (1 - 1e-15) else end
        self.safe_span = max(RECOVERY * self.safe_span, trial.step.cheap_span)
        if trial.indicators.errors.max() > self.accuracy:
            self.history.leave_unresolved(trial.indicators.errors.max())
        if self.t > self.problem.t_min:
            self.history.add(AcceptedStep(mesh, values))
        self.mesh, self.density = Mesh(mesh.frame.frozen(self.t), mesh.grids), values[-1]
        for monitor in self.monitors:
            monitor.record(trial)
        if self.t < self.problem.t_end:
            self._move(trial.indicators.next_mesh(self.mesh.frame, retry=False), self.mesh, self.density)

    def _move(self, target: Mesh, source: Mesh, density: Array) -> None:
        target = target.closed_up(self.t)
        if self.t == 0:
            moved = start_on(target, self.law)[None]
        else:
            moved = transfer(density[None], source, target, np.array([self.t]), self.stepper.stencil)
        self.mesh, self.density = target, normalised(moved, target.grids)[0]
