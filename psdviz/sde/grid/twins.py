"""Run the grid solver twice, as a pilot and its coarser twin, and tighten both until they agree."""

from dataclasses import replace

import numpy as np

from psdviz._core.progress import Report
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import USUAL_TOL, Problem
from psdviz.sde.grid.densities import cdf_distance_on
from psdviz.sde.grid.evolution import Evolution, OverBudget
from psdviz.sde.grid.pilot import History, Pilot
from psdviz.sde.grid.start import blurred
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.grid.tails import TailEmphasis

# A pilot's local accuracy over `tol`, and the limits on it.
ACCURACY_SHARE = 0.02
COARSEST, FINEST = 2e-3, 1e-12
# The share of `tol` by which the twins may differ.
DISAGREEMENT = 0.5
# After this share of its allowance, a run is given up if at its pace it would need so many allowances.
TRIAL_SHARE, HOPELESS = 0.12, 2.5


class Pilots:
    """The pilots of one solve, and their common budget."""

    def __init__(self, problem: Problem, report: Report, tails: bool = False) -> None:
        """With `tails`, they follow the law far beyond a probability of `tol`."""
        self.problem, self.report, self.left = problem, report, BUDGETS[problem.sde.dim].grid_work
        self.stepper = stepper_for(problem.sde)
        self.progress, self.ratio = 0.0, self.stepper.twin_ratio
        # Jumps fill the tails so well that the grids reach far anyway.
        deeper = ACCURACY_SHARE * min(problem.tol, USUAL_TOL) / BUDGETS[problem.sde.dim].grid_tail
        self.emphasis = TailEmphasis(max(deeper, 1.0) if tails and problem.sde.noise_terms.is_local else 1.0)

    def first(self) -> Pilot:
        """At the accuracy that `tol` needs, or a coarser one if that would take too long."""
        accuracy = min(ACCURACY_SHARE * self.problem.tol, COARSEST / self.ratio)
        while True:
            try:
                return self._run(accuracy, self.left * 0.6)
            except OverBudget as error:
                if accuracy * self.ratio >= COARSEST:
                    raise ValueError(
                        f"The law cannot be followed beyond t = {error.t:.3g} within the work budget: it "
                        "changes too fast or grows too thin, or the drift is singular there. Shorten t_end, "
                        "add noise, or check the drift."
                    ) from None
                accuracy = min(accuracy * 100, COARSEST / self.ratio)

    def verified(self, pilot: Pilot) -> tuple[Pilot, float]:
        """The best pilot, and an estimate of its error."""
        try:
            twin = self._run(pilot.accuracy * self.ratio, self.left)
        except OverBudget:
            return pilot, 1.0
        allowed, difference = DISAGREEMENT * self.problem.tol, _difference(pilot, twin, self.problem)
        while difference > allowed and pilot.accuracy > FINEST and pilot.shortfall < allowed:
            try:
                finer = self._run(pilot.accuracy / np.clip(difference / allowed, self.ratio, 100), self.left)
            except OverBudget:
                break
            pilot, twin, difference = finer, pilot, _difference(finer, pilot, self.problem)
        # The difference is mostly the coarser twin's error.
        return replace(pilot, twin=twin), difference / 2 + pilot.shortfall

    def _run(self, accuracy: float, allowance: float) -> Pilot:
        problem, floor, base = self.problem, self.left - allowance, self.progress
        weights, laws = zip(*problem.sde.initial.parts(), strict=True)
        histories: list[History] = []

        def tick(t: float, work: float) -> None:
            used = 1 - (self.left - work - floor) / allowance
            if used > min(1, max(TRIAL_SHARE, HOPELESS * (len(histories) + t / problem.t_end) / len(laws))):
                raise OverBudget(t)
            self.left -= work
            # Nobody knows how many runs there will be, so each takes a share of what is left of the bar.
            done = (len(histories) + np.sqrt(t / problem.t_end)) / len(laws)
            self.progress = base + 0.6 * (1 - base) * done
            self.report(self.progress, f"Following the law to t = {t:.3g}")

        for law in laws:
            start = blurred(problem.sde, law, problem.t_min, accuracy) if isinstance(law, Point) else law
            histories.append(Evolution(problem, self.stepper, start, accuracy, self.emphasis, tick).run())
        return Pilot(
            np.array(weights), histories, self.stepper.stencil, accuracy, accuracy / self.emphasis.most
        )


def _difference(fine: Pilot, coarse: Pilot, problem: Problem) -> float:
    total = 0.0
    for weight, history, twin in zip(fine.weights, fine.histories, coarse.parts(), strict=True):
        worst = 0.0
        for step in history.steps:
            times = step.mesh.frame.start + step.mesh.frame.span * np.array([0.4, 1.0])
            times = times.clip(problem.t_min, problem.t_end)
            worst = max(
                worst, cdf_distance_on(step.at(times) - twin.sample(step.mesh, times), step.mesh.grids)
            )
        total += weight * worst
    return total
