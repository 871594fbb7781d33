"""March one initial law through time, adapting the step, the frame and the grid."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid import escape
from psdviz.sde.grid.adaptation import RIM, Mesh, Review, transfer
from psdviz.sde.grid.densities import cdf_distance_on, normalised, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.motion import Motion
from psdviz.sde.grid.operator.coefficients import on_grid
from psdviz.sde.grid.pilot import Slab, Track
from psdviz.sde.grid.start import density_on, first_mesh
from psdviz.sde.grid.steppers.step import NODES, STAGES, TO_LEGENDRE, Step, advance, blend, rule_for

# The last Legendre coefficient overstates a step's error by about this factor.
TIME_SLACK = 8
MAX_GROWTH = 4.0
MAX_BYTES = 500e6
# A drift is looked at this often over the horizon, so that no step jumps over a pulse.
DRIFT_SCANS = {"formula": 8000, "callable": 1000}
# The share of `tol` that may escape to infinity, or be where the equation is undefined.
STRAY_SHARE = 0.2
# After this much work, in nominal seconds, a march checks whether it is chasing an explosion.
SUSPICIOUS_WORK = 1.0


class OverBudget(Exception):
    """The pilot cannot reach the horizon at this accuracy. `t` is how far it came."""

    def __init__(self, t: float) -> None:
        self.t = t


class March:
    """`tick(t, work)` hears of all work before it is done, and may raise."""

    def __init__(
        self, problem: Problem, law: Any, accuracy: float, tick: Callable[[float, float], None]
    ) -> None:
        self.problem, self.sde, self.law, self.accuracy, self.tick = problem, problem.sde, law, accuracy, tick
        self.t = self.escaped = self.shortfall = self.stored = self.work = 0.0
        self.slabs: list[Slab] = []
        self.mesh = first_mesh(self.sde, law, problem.space.half_line, accuracy)
        self.density = density_on(law, self.mesh, 0.0)

    def run(self) -> Track:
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
            step = advance(self.sde, mesh.frame, mesh.grids, self.density, self.accuracy, self._spend)
            error = self._time_error(step) / (TIME_SLACK * self.accuracy)
            factor = float(np.clip(0.85 * max(error, 1e-9) ** (-1 / STAGES), 0.1, MAX_GROWTH))
            if error > 30:
                span *= factor
                continue
            review, exits = self._review(mesh, step)
            if review.too_coarse.any() or review.crowded.any():
                self._move(review.next_mesh(self.mesh.frame, retry=True), self.mesh, self.density)
                span *= min(factor, 1.0)
                continue
            if error <= 1:
                self._accept(mesh, step, review, exits)
                motion = Motion.observed(mesh, step.values, self.accuracy)
            span *= factor
        return Track(self.slabs, self.shortfall + self.escaped)

    def _spend(self, work: float) -> None:
        self.work += work
        if self.work - work <= SUSPICIOUS_WORK < self.work:
            escape.require_no_blow_up(self.sde, self.mesh, self.density, self.t, self.problem.t_end)
        self.tick(self.t, work)

    def _first_motion(self) -> tuple[Motion, float]:
        """The mean velocity, and a fraction of the time in which the law changes its shape."""
        frame, forcing = self.mesh.frame, self.sde.forcing
        field = on_grid(self.sde, frame, self.mesh.grids, np.array([1e-9 * self.problem.t_end]))
        # Squared, so that a thin tail with a huge speed counts for little.
        weights = np.square(self.density) / np.square(self.density).sum()
        mean = np.array([(v * weights).sum() for v in field.velocity])
        rate = sum((np.abs(v - m) * weights).sum() for v, m in zip(field.velocity, mean, strict=True))
        rate += sum((np.abs(value) * weights).sum() for value in field.diffusion.values())
        scales = np.exp(frame.log_scale[:, 0])
        rate += 2 * np.sum((forcing.jump_scale / scales) ** forcing.alpha)
        return Motion.steady(frame, mean * scales), 1 / (3 * rate + 4 / self.problem.t_end)

    def _skips_drift(self, frame: Frame) -> bool:
        """Whether the drift does something between the nodes that would move the law."""
        self._spend(2e-4)
        scans = DRIFT_SCANS["formula" if self.sde.formulas else "callable"]
        count = max(int(scans * frame.span / self.problem.t_end), 12)
        fractions = (np.arange(count) + 0.5) / count
        times = frame.start + frame.span * np.concatenate([np.maximum(NODES, 1e-9), fractions])[:, None]
        probes = np.array([-1.13, 0.07, 0.91])
        jets = [frame.jet(axis, probes, frame.start) for axis in range(self.sde.dim)]
        for drift, jet in zip(self.sde.drift_on([jet[0] for jet in jets], times), jets, strict=True):
            speed = np.nan_to_num(drift / jet[1] + 0 * times + 0 * probes, posinf=0, neginf=0)
            missed = speed[len(NODES) :] - blend(fractions) @ speed[: len(NODES)]
            noise = 1e-13 * np.abs(speed).max() * frame.span
            if (
                np.abs(np.cumsum(missed, axis=0)).max() * frame.span / count
                > TIME_SLACK * self.accuracy + noise
            ):
                return True
        return False

    def _time_error(self, step: Step) -> float:
        values, grids = step.values, self.mesh.grids
        if not np.isfinite(values).all() or np.abs(values).max() > 1e6 * self.density.max():
            return np.inf
        # Over a very long step, rounding changes the mass but not the shape.
        values = normalised(values, grids)
        last = (TO_LEGENDRE[-1] @ values.reshape(len(values), -1)).reshape(1, *values.shape[1:])
        # A step that loses much of the law says nothing about the grid.
        return np.inf if np.abs(step.lost).sum() > 0.05 else cdf_distance_on(last, grids)

    def _review(self, mesh: Mesh, step: Step) -> tuple[Review, Array]:
        """The review, and which sides are exits to infinity that no wider grid would close."""
        dim, span = self.sde.dim, mesh.frame.span
        exposure, exits = np.ones((dim, 2)), np.zeros((dim, 2), dtype=bool)
        for axis, grid in enumerate(mesh.grids):
            diffusion = np.asarray(step.field.diffusion.get((axis, axis), 0.0))
            at_ends = diffusion[-1, [0, -1]] if dim == 1 and diffusion.ndim else diffusion.max()
            exposure[axis] += np.minimum(span * at_ends / (2 * RIM * len(grid) * spacing(grid)) ** 2, 1e5)
        review = Review(self.sde, step.values, mesh.grids, self.accuracy, exposure)
        review.crowded |= step.lost > self.accuracy
        for axis, side in np.argwhere(review.crowded):
            exits[axis, side] = escape.flees(
                self.sde, mesh, step.values[-1], axis, side, self.t, self.problem.t_end
            )
        review.crowded &= ~exits
        return review, exits

    def _accept(self, mesh: Mesh, step: Step, review: Review, exits: Array) -> None:
        problem, allowed = self.problem, STRAY_SHARE * self.problem.tol
        escape.require_defined(self.sde, mesh, step, problem.space.poles, max(allowed, 3 * self.accuracy))
        end = self.t + mesh.frame.span
        self.t = problem.t_end if end > problem.t_end * (1 - 1e-14) else end
        self.escaped += step.lost[exits].sum()
        if self.escaped > allowed:
            raise escape.explosion(self.t, self.escaped)
        if review.roughness.max() > self.accuracy:
            self.shortfall = max(self.shortfall, review.roughness.max())
        values = normalised(step.values, mesh.grids)
        if self.t > problem.t_min:
            self.slabs.append(Slab(mesh, values))
            self.stored += values.nbytes
        if self.t < problem.t_end:
            frozen = mesh.frame.frozen(self.t)
            self._move(review.next_mesh(frozen, retry=False), Mesh(frozen, mesh.grids), values[-1])

    def _move(self, target: Mesh, source: Mesh, density: Array) -> None:
        if self.t == 0:
            moved = density_on(self.law, target, 0.0)[None]
        else:
            moved = transfer(density[None], source, target, np.array([self.t]), rule_for(self.sde))
        self.mesh, self.density = target, normalised(moved, target.grids)[0]
