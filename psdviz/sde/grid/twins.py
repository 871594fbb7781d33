"""Run the grid solver twice, as a pilot and its coarser twin, and tighten both until they agree."""

from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.progress import Report
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import USUAL_TOL, Problem
from psdviz.sde.grid.evolution import Evolution
from psdviz.sde.grid.monitors import monitors_for
from psdviz.sde.grid.pilot import GridPilot, History
from psdviz.sde.grid.start import blurred
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.grid.tails import TailEmphasis
from psdviz.sde.refinement import OverBudget, Refined, beyond_the_budget, refine
from psdviz.sde.results.plain_laws import parts_inside

# A pilot's local accuracy over `tol`, and the limits on it.
ACCURACY_SHARE = 0.02
COARSEST, FINEST = 2e-3, 1e-12
# The share of `tol` by which the twins may differ.
DISAGREEMENT = 0.5
# After this share of its allowance, a run is given up if at its pace it would need so many allowances.
TRIAL_SHARE, HOPELESS = 0.12, 2.5


class MovingGrids:
    """The pilots of one solve, and their common budget."""

    def __init__(self, problem: Problem, report: Report, tails: bool = False) -> None:
        """With `tails`, they follow the law far beyond a probability of `tol`."""
        self.problem, self.report, self.left = problem, report, BUDGETS[problem.sde.dim].grid_work
        self.stepper = stepper_for(problem.sde, problem.space.axes)
        self.progress, self.ratio = 0.0, self.stepper.twin_ratio
        # Heavy tails are so full that the grids reach far anyway.
        light = problem.sde.noise_terms.tail_index == np.inf
        limits = BUDGETS[problem.sde.dim]
        tail = limits.walled_tail if problem.sde.walls else limits.grid_tail
        deeper = ACCURACY_SHARE * min(problem.tol, USUAL_TOL) / tail
        self.emphasis = TailEmphasis(max(deeper, 1.0) if tails and light else 1.0)

    def first(self) -> GridPilot:
        """At the accuracy that `tol` needs, or a coarser one if that would take too long."""
        accuracy = min(ACCURACY_SHARE * self.problem.tol, COARSEST / self.ratio)
        while True:
            try:
                return self.run(accuracy, self.left * 0.6)
            except OverBudget as error:
                if accuracy * self.ratio >= COARSEST:
                    raise beyond_the_budget(error) from None
                accuracy = min(accuracy * 100, COARSEST / self.ratio)

    def verified(self, pilot: Any) -> tuple[GridPilot, float]:
        """The best pilot, and an estimate of its error."""
        try:
            twin = self.run(pilot.accuracy * self.ratio, self.left)
        except OverBudget:
            return pilot, 1.0
        allowed = DISAGREEMENT * self.problem.tol

        def finer(best: Refined[GridPilot]) -> GridPilot | None:
            if best.run.accuracy <= FINEST or best.run.unresolved >= allowed:
                return None
            return self.run(best.run.accuracy / np.clip(best.distance / allowed, self.ratio, 100), self.left)

        best = refine(Refined(pilot, twin, pilot.distance(twin)), finer, GridPilot.distance, allowed)
        # The difference is mostly the coarser twin's error.
        return replace(best.run, twin=best.twin), best.distance / 2 + best.run.unresolved

    def run(self, accuracy: float, allowance: float) -> GridPilot:
        problem, floor, base = self.problem, self.left - allowance, self.progress
        weights, laws = zip(*parts_inside(problem.sde), strict=True)
        histories: list[History] = []

        def tick(t: float, work: float) -> None:
            used = 1 - (self.left - work - floor) / allowance
            # Where walls absorb, most of the work comes early.
            ahead = 1.0 if problem.sde.absorbs else t / problem.t_end
            if used > min(1, max(TRIAL_SHARE, HOPELESS * (len(histories) + ahead) / len(laws))):
                raise OverBudget(t)
            self.left -= work
            # Nobody knows how many runs there will be, so each takes a share of what is left of the bar.
            done = (len(histories) + np.sqrt(t / problem.t_end)) / len(laws)
            self.progress = base + 0.6 * (1 - base) * done
            self.report(self.progress, f"Following the law to t = {t:.3g}")

        for law in laws:
            start = blurred(problem, law, accuracy) if isinstance(law, Point) else law
            monitors = monitors_for(problem.sde)
            histories.append(
                Evolution(problem, self.stepper, start, accuracy, self.emphasis, tick, monitors).run()
            )
        edge = accuracy / self.emphasis.most
        return GridPilot(problem, np.array(weights), histories, self.stepper.stencil, accuracy, edge)
