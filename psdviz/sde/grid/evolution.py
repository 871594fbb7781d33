"""Follow one initial law through time, adapting the step, the frame and the grid."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.control import StepController
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid import escape
from psdviz.sde.grid.adaptation import EDGE, ErrorIndicators
from psdviz.sde.grid.densities import cdf_distance_on, normalised, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import Mesh, transfer
from psdviz.sde.grid.motion import Motion
from psdviz.sde.grid.operator.coefficients import on_mesh
from psdviz.sde.grid.pilot import AcceptedStep, History
from psdviz.sde.grid.start import first_mesh
from psdviz.sde.grid.steppers.base import NODES, STAGES, TO_LEGENDRE, Step, Stepper, blend

CONTROLLER = StepController(order=STAGES, safety=0.85, least_factor=0.1, greatest_factor=4.0)
# The last Legendre coefficient overstates a step's error by about this factor.
TIME_SLACK = 8
# A step this far above its allowed error says nothing about the grid.
WILD_EXCESS = 30
MAX_BYTES = 500e6
# A drift is looked at this often over the horizon, so that no step jumps over a pulse.
DRIFT_SCANS = {"formula": 8000, "callable": 1000}
# The share of `tol` that may escape to infinity, or be where the equation is undefined.
STRAY_SHARE = 0.2
# After this much work, in nominal seconds, the solver checks whether it is chasing an explosion.
SUSPICIOUS_WORK = 1.0


class OverBudget(Exception):
    """The horizon cannot be reached at this accuracy. `t` is how far the solver came."""

    def __init__(self, t: float) -> None:
        self.t = t


class Evolution:
    """`tick(t, work)` hears of all work before it is done, and may raise."""

    def __init__(
        self,
        problem: Problem,
        stepper: Stepper,
        law: Any,
        accuracy: float,
        tick: Callable[[float, float], None],
    ) -> None:
        self.problem, self.sde, self.stepper = problem, problem.sde, stepper
        self.law, self.accuracy, self.tick = law, accuracy, tick
        self.t = self.escaped = self.shortfall = self.stored = self.work = 0.0
        self.steps: list[AcceptedStep] = []
        self.mesh = first_mesh(stepper, law, problem.space.axes, accuracy)
        self.density = self.mesh.density_of(law, 0.0)

    def run(self) -> History:
        motion, span = self._first_motion()
        t_end = self.problem.t_end
        while self.t < t_end:
            span = t_end - self.t if self.t + 1.15 * span > t_end else span
            if span < 1e-13 * self.t or span < 1e-100 or self.stored > MAX_BYTES:
                raise OverBudget(self.t)
            mesh = Mesh(motion.frame(self.mesh.frame, self.t, span), self.mesh.grids)
            if self.sde.depends_on_time and self._skips_drift(mesh.frame):
                span /= 2
                continue
            step = self.stepper.advance(mesh, self.density, self.accuracy, self._spend)
            excess = self._time_error(step) / (TIME_SLACK * self.accuracy)
            factor = CONTROLLER.factor(excess)
            if excess > WILD_EXCESS:
                span *= factor
                continue
            indicators, exits = self._judge_grid(mesh, step)
            if indicators.too_coarse.any() or indicators.too_narrow.any():
                self._move(indicators.next_mesh(self.mesh.frame, retry=True), self.mesh, self.density)
                span *= min(factor, 1.0)
                continue
            if excess <= 1:
                self._accept(mesh, step, indicators, exits)
                motion = Motion.observed(mesh, step.values, self.accuracy)
            span *= factor
        return History(self.steps, self.shortfall + self.escaped)

    def _spend(self, work: float) -> None:
        self.work += work
        if self.work - work <= SUSPICIOUS_WORK < self.work:
            escape.require_no_blow_up(self.sde, self.mesh, self.density, self.t, self.problem.t_end)
        self.tick(self.t, work)

    def _first_motion(self) -> tuple[Motion, float]:
        """The mean velocity, and a fraction of the time in which the law changes its shape."""
        frame, field = self.mesh.frame, on_mesh(self.sde, self.mesh, np.array([1e-9 * self.problem.t_end]))
        # Squared, so that a thin tail with a huge speed counts for little.
        weights = np.square(self.density) / np.square(self.density).sum()
        mean = np.array([(v * weights).sum() for v in field.velocity])
        rate = sum((np.abs(v - m) * weights).sum() for v, m in zip(field.velocity, mean, strict=True))
        rate += sum((np.abs(value) * weights).sum() for value in field.diffusion.values())
        scales = frame.scales(0.0)
        rate += 2 * np.sum(self.sde.noise_terms.symbol(scales**-2))
        return Motion.steady(frame, mean * scales), 1 / (3 * rate + 4 / self.problem.t_end)

    def _skips_drift(self, frame: Frame) -> bool:
        """Whether the drift does something between the nodes that would move the law."""
        self._spend(budget.DRIFT_SCAN.overhead)
        scans = DRIFT_SCANS["formula" if self.sde.formulas else "callable"]
        count = max(int(scans * frame.span / self.problem.t_end), 12)
        fractions = (np.arange(count) + 0.5) / count
        times = frame.start + frame.span * np.concatenate([np.maximum(NODES, 1e-9), fractions])[:, None]
        probes = np.array([-1.13, 0.07, 0.91])
        maps = [frame.local_map(axis, probes, frame.start) for axis in range(self.sde.dim)]
        for drift, one in zip(self.sde.drift_on([one.x for one in maps], times), maps, strict=True):
            speed = np.nan_to_num(drift / one.jacobian + 0 * times + 0 * probes, posinf=0, neginf=0)
            missed = speed[len(NODES) :] - blend(fractions) @ speed[: len(NODES)]
            rounding = 1e-13 * np.abs(speed).max() * frame.span
            if (
                np.abs(np.cumsum(missed, axis=0)).max() * frame.span / count
                > TIME_SLACK * self.accuracy + rounding
            ):
                return True
        return False

    def _time_error(self, step: Step) -> float:
        values, grids = step.values, self.mesh.grids
        if not np.isfinite(values).all() or np.abs(values).max() > 1e6 * self.density.max():
            return np.inf
        # Over a very long step, rounding changes the mass but not the shape.
        last = np.tensordot(TO_LEGENDRE[-1:], normalised(values, grids), 1)
        # A step that loses much of the law says nothing about the grid.
        return np.inf if np.abs(step.lost).sum() > 0.05 else cdf_distance_on(last, grids)

    def _judge_grid(self, mesh: Mesh, step: Step) -> tuple[ErrorIndicators, Array]:
        """The indicators, and which sides are exits to infinity that no wider grid would close."""
        dim, span = self.sde.dim, mesh.frame.span
        # Diffusion renews the mass at an edge this many times in a step, and each time some would leave.
        renewals, exits = np.ones((dim, 2)), np.zeros((dim, 2), dtype=bool)
        for axis, grid in enumerate(mesh.grids):
            diffusion = np.asarray(step.field.diffusion.get((axis, axis), 0.0))
            at_ends = diffusion[-1, [0, -1]] if dim == 1 and diffusion.ndim else diffusion.max()
            renewals[axis] += np.minimum(span * at_ends / (2 * EDGE * len(grid) * spacing(grid)) ** 2, 1e5)
        indicators = ErrorIndicators(self.stepper, step.values, mesh.grids, self.accuracy, renewals)
        indicators.too_narrow |= step.lost > self.accuracy
        for axis, side in np.argwhere(indicators.too_narrow):
            exits[axis, side] = escape.flees(
                self.sde, mesh, step.values[-1], axis, side, self.t, self.problem.t_end
            )
        indicators.too_narrow &= ~exits
        return indicators, exits

    def _accept(self, mesh: Mesh, step: Step, indicators: ErrorIndicators, exits: Array) -> None:
        problem, allowed = self.problem, STRAY_SHARE * self.problem.tol
        escape.require_defined(self.sde, mesh, step, problem.space.poles, max(allowed, 3 * self.accuracy))
        end = self.t + mesh.frame.span
        self.t = problem.t_end if end > problem.t_end * (1 - 1e-14) else end
        self.escaped += step.lost[exits].sum()
        if self.escaped > allowed:
            raise escape.explosion(self.t, self.escaped)
        if indicators.roughness.max() > self.accuracy:
            self.shortfall = max(self.shortfall, indicators.roughness.max())
        values = normalised(step.values, mesh.grids)
        if self.t > problem.t_min:
            self.steps.append(AcceptedStep(mesh, values))
            self.stored += values.nbytes
        if self.t < problem.t_end:
            frozen = mesh.frame.frozen(self.t)
            self._move(indicators.next_mesh(frozen, retry=False), Mesh(frozen, mesh.grids), values[-1])

    def _move(self, target: Mesh, source: Mesh, density: Array) -> None:
        if self.t == 0:
            moved = target.density_of(self.law, 0.0)[None]
        else:
            moved = transfer(density[None], source, target, np.array([self.t]), self.stepper.stencil)
        self.mesh, self.density = target, normalised(moved, target.grids)[0]
