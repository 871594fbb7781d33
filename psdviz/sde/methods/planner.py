"""Cut the horizon into windows and fit each in turn, refining any that misses its goal."""

from dataclasses import replace

import numpy as np

from psdviz._core.progress import Report
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.methods.design import LOW_RANK_TIME_SIZE, Designer
from psdviz.sde.methods.options import MAX_WINDOWS, Options
from psdviz.sde.methods.residual import residual_fit
from psdviz.sde.methods.target import Target
from psdviz.sde.methods.timeline import Timeline
from psdviz.sde.results.window import Window

# The share of `tol` for a window's error; the rest is the pilot's.
GOAL = 0.7
# In pilot steps.
FIRST_LENGTH, SHORTEST = 2.0, 0.1
# Unasked, the cone gets this much work in nominal seconds, and each fit that fails costs a part of it.
CONE_BUDGET, FAILURE_COST = 1.5, 0.5
# The duality gap over the objective. An automatic fit is judged by its measured error, so it can stop sooner.
GAP_BY_HAND, GAP_AUTOMATIC = 1e-3, 0.05


class Planner:
    def __init__(self, problem: Problem, pilot: Pilot, options: Options, report: Report) -> None:
        self.sde, self.options, self.report = problem.sde, options, report
        self.timeline = Timeline(pilot.breaks, problem.t_min, problem.t_end)
        self.designer = Designer(problem, pilot, options, self.timeline, self._tick)
        self.goal = GOAL * problem.tol + self.designer.noise
        self.windows: list[Window] = []
        self.cone_budget = CONE_BUDGET

    def run(self) -> list[Window]:
        start, steps = self.timeline.t_min, FIRST_LENGTH
        while start < self.timeline.t_end:
            left = self.timeline.steps_left(start)
            shortest = left / ((self.options.windows or MAX_WINDOWS) - len(self.windows))
            if self.options.windows:
                window, _ = self._longest_window(start, shortest, shortest)
            else:
                # Even lengths leave no sliver at the end.
                window, steps = self._longest_window(
                    start, left / max(np.ceil(left / steps - 0.15), 1), max(shortest, SHORTEST)
                )
            self.windows.append(window)
            start = window.end
        return self.windows

    def _longest_window(self, start: float, steps: float, shortest: float) -> tuple[Window, float]:
        """A window of at most `steps` pilot steps, and a length to try for the next."""
        while True:
            steps = max(steps, shortest)
            target = self.designer.design(
                start, self.timeline.after(start, steps), may_shrink=steps > shortest
            )
            excess = self.designer.time_excess(target)
            factor = float(np.clip(0.9 * max(excess, 1e-9) ** -0.17, 0.4, 1.6))
            if excess <= 1 or steps == shortest:
                window = self._fit(target)
                in_space = target.space_errors.max() > self.designer.space_goal
                if window.error <= self.goal or steps == shortest or in_space or self.options.by_hand:
                    return window, steps * factor
                factor = 0.6
            steps *= factor

    def _fit(self, target: Target) -> Window:
        window = self._fit_once(target)
        if self.options.by_hand or not target.layout.full_rank:
            return window
        if self.goal < window.error < 10 * self.goal and (larger := self.designer.enlarged(target)):
            target, window = larger, self._fit_once(larger)
        # Over a very long window, the least residual can be that of a model with almost no mass.
        kept_mass = window.model._slice(1, window.end).integral() > 0.5
        if (window.error <= self.goal and kept_mass) or self.options.solver != "auto":
            return window
        # The least residual is not the least error: over a barrier or a kink the two can be far apart.
        self._spend(FAILURE_COST)
        if target.layout.full_rank:
            target = self.designer.resized(target, time_count=LOW_RANK_TIME_SIZE + 2)
        return self._measured(target, *target.low_rank_fit())

    def _fit_once(self, target: Target) -> Window:
        layout, options = target.layout, self.options
        if not layout.full_rank:
            return self._measured(target, *target.low_rank_fit())
        # By hand the model alone carries the law on, as in the paper. Otherwise errors need not add up.
        start = (
            self.windows[-1].final_density(layout.mesh)
            if options.by_hand and self.windows
            else target.values[0]
        )
        gap = GAP_BY_HAND if options.by_hand or options.solver == "cvxpy" else GAP_AUTOMATIC
        self._spend(4e-3 + 1e-7 * np.prod(layout.counts) ** 3)
        try:
            fit = residual_fit(
                self.sde, layout, start, options.solver, gap, lambda: self._tick(layout.box[-1, 0])
            )
        except np.linalg.LinAlgError:
            model, report = target.low_rank_fit()
            fit = model, replace(report, converged=False)
        return self._measured(target, *fit)

    def _spend(self, work: float) -> None:
        self.cone_budget -= work
        self.designer.cone_allowed = self.cone_budget > 0

    def _measured(self, target: Target, model: LatticeModel, report: SolverReport) -> Window:
        values = target.values_of(model)
        return Window(model, target.layout.frame, report, target.error(values), target.followed_tail(values))

    def _tick(self, t: float) -> None:
        self.report(self.timeline.share_done(t), f"Fitting window {len(self.windows) + 1}, from t = {t:.3g}")
