"""Cut the horizon into windows and have a method fit each in turn, shortening any that misses its goal."""

import numpy as np

from psdviz._core.progress import Report
from psdviz.sde.control import StepController
from psdviz.sde.equation.problem import POINT_DELAY, Problem
from psdviz.sde.methods.base import Candidate, DirectMethod, Method
from psdviz.sde.methods.design import Designer
from psdviz.sde.methods.options import MAX_WINDOWS, Options
from psdviz.sde.methods.timeline import Timeline
from psdviz.sde.pilot import Pilot
from psdviz.sde.results.window import Window

# The share of `tol` for a window's error; the rest is the pilot's.
GOAL = 0.7
# A pilot that missed its own goal raises that of a window to this many times its noise.
NOISE_MARGIN = 2.5
# In pilot steps.
FIRST_LENGTH, SHORTEST = 2.0, 0.1
# A model's circle is cut open, and the pilot's is not. So a narrow law can cross the cut often in one step.
SHORTEST_ON_CIRCLES = 1e-3
CONTROLLER = StepController(order=1 / 0.17, safety=0.9, least_factor=0.4, greatest_factor=1.6)
# The factor on the length of a window whose fit missed, though its candidate promised well.
AFTER_A_MISS = 0.6


class Planner:
    def __init__(
        self, problem: Problem, pilot: Pilot, method: Method, options: Options, report: Report
    ) -> None:
        self.problem, self.method, self.options, self.report = problem, method, options, report
        self.timeline = Timeline(pilot.breaks, pilot.discontinuities, problem.t_min, pilot.horizon)
        self.designer = Designer(problem, pilot, method, options, self.timeline, self.tick)
        self.goal = max(GOAL * problem.tol, NOISE_MARGIN * self.designer.pilot_noise)
        on_circle = any(space.is_periodic for space in problem.space.axes)
        self.shortest = SHORTEST_ON_CIRCLES if on_circle else SHORTEST
        self.windows: list[Window] = []

    def run(self) -> list[Window]:
        start, steps = self.timeline.t_min, FIRST_LENGTH
        while start < self.timeline.t_end:
            left = self.timeline.steps_left(start)
            shortest = left / ((self.options.windows or MAX_WINDOWS) - len(self.windows))
            if self.options.windows:
                window, _ = self._longest_window(start, shortest, shortest)
            else:
                # Even lengths leave no sliver at the end.
                to_stop = left - self.timeline.steps_left(self.timeline.next_stop(start))
                even = to_stop / max(np.ceil(to_stop / steps - 0.15), 1)
                window, steps = self._longest_window(
                    start, even, min(max(shortest, self.shortest), max(to_stop, shortest))
                )
            self.windows.append(window)
            start = window.end
        return self.windows[self._unsmoothed() :]

    def enlarged(self, candidate: Candidate) -> Candidate | None:
        return self.designer.enlarged(candidate)

    def laid_out_for(self, candidate: Candidate, method: DirectMethod, time_count: int) -> Candidate:
        return self.designer.laid_out_for(candidate, method, time_count)

    def tick(self, t: float) -> None:
        self.report(self.timeline.share_done(t), f"Fitting window {len(self.windows) + 1}, from t = {t:.3g}")

    def _unsmoothed(self) -> int:
        """How many first windows to leave out. Like a point, a jump in the start needs a moment to blur."""
        if self.options.windows or all(law.is_smooth for _, law in self.problem.sde.initial.parts()):
            return 0
        early = [window for window in self.windows if window.end <= POINT_DELAY * self.problem.t_end]
        return max((index + 1 for index, window in enumerate(early) if window.error > self.goal), default=0)

    def _longest_window(self, start: float, steps: float, shortest: float) -> tuple[Window, float]:
        """A window of at most `steps` pilot steps, and a length to try for the next."""
        while True:
            steps = max(steps, shortest)
            candidate = self.designer.design(
                start, self.timeline.after(start, steps), may_shrink=steps > shortest
            )
            excess = self.designer.time_excess(candidate)
            factor = CONTROLLER.factor(excess)
            if excess <= 1 or steps == shortest:
                window = self.method.fit(candidate, self)
                in_space = candidate.target.space_errors.max() > self.designer.space_goal
                if (
                    window.error <= self.goal
                    or steps == shortest
                    or in_space
                    or self.options.by_hand
                    or start > self.designer.covered
                ):
                    return window, steps * factor
                factor = AFTER_A_MISS
            steps *= factor
