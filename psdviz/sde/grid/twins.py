"""Run the pilot at two accuracies, and tighten it until they agree."""

import numpy as np

from psdviz._core.progress import Report
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.densities import cdf_distance_on
from psdviz.sde.grid.evolution import March, OverBudget
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.grid.start import blurred
from psdviz.sde.grid.steppers.step import rule_for

# The work that all pilots of one solve may do, in seconds of a nominal machine, by dimension. Work is
# counted, not timed, so that a result does not depend on the machine.
BUDGET = {1: 20.0, 2: 90.0, 3: 240.0}
# A pilot's local accuracy over `tol`, and the ratio to its coarser twin.
ACCURACY_SHARE, TWIN_RATIO = 0.02, {1: 6.0, 2: 4.0, 3: 4.0}
COARSEST, FINEST = 2e-3, 1e-12
# The share of `tol` by which the twins may differ.
DISAGREEMENT = 0.5
# After this share of its allowance, a run is given up if at its pace it would need so many allowances.
TRIAL_SHARE, HOPELESS = 0.12, 2.5


class Pilots:
    """The pilots of one solve, and their common budget."""

    def __init__(self, problem: Problem, report: Report) -> None:
        self.problem, self.report, self.left = problem, report, BUDGET[problem.sde.dim]
        self.progress, self.ratio = 0.0, TWIN_RATIO[problem.sde.dim]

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
            difference = _difference(pilot, self._run(pilot.accuracy * self.ratio, self.left), self.problem)
        except OverBudget:
            return pilot, 1.0
        allowed = DISAGREEMENT * self.problem.tol
        while difference > allowed and pilot.accuracy > FINEST and pilot.shortfall < allowed:
            try:
                finer = self._run(pilot.accuracy / np.clip(difference / allowed, self.ratio, 100), self.left)
            except OverBudget:
                break
            pilot, difference = finer, _difference(finer, pilot, self.problem)
        # The difference is mostly the coarser twin's error.
        return pilot, difference / 2 + pilot.shortfall

    def _run(self, accuracy: float, allowance: float) -> Pilot:
        problem, floor, base = self.problem, self.left - allowance, self.progress
        weights, laws = zip(*problem.sde.initial.parts(), strict=True)
        tracks: list = []

        def tick(t: float, work: float) -> None:
            used = 1 - (self.left - work - floor) / allowance
            if used > min(1, max(TRIAL_SHARE, HOPELESS * (len(tracks) + t / problem.t_end) / len(laws))):
                raise OverBudget(t)
            self.left -= work
            # Nobody knows how many runs there will be, so each takes a share of what is left of the bar.
            done = (len(tracks) + np.sqrt(t / problem.t_end)) / len(laws)
            self.progress = base + 0.6 * (1 - base) * done
            self.report(self.progress, f"Following the law to t = {t:.3g}")

        for law in laws:
            start = blurred(problem.sde, law, problem.t_min, accuracy) if isinstance(law, Point) else law
            tracks.append(March(problem, start, accuracy, tick).run())
        return Pilot(np.array(weights), tracks, rule_for(problem.sde), accuracy)


def _difference(fine: Pilot, coarse: Pilot, problem: Problem) -> float:
    total = 0.0
    for weight, track, twin in zip(fine.weights, fine.tracks, coarse.tracks, strict=True):
        other, worst = Pilot(np.ones(1), [twin], coarse.rule, coarse.accuracy), 0.0
        for slab in track.slabs:
            times = np.maximum(
                slab.mesh.frame.start + slab.mesh.frame.span * np.array([0.4, 1.0]), problem.t_min
            )
            worst = max(
                worst, cdf_distance_on(slab.at(times) - other.sample(slab.mesh, times), slab.mesh.grids)
            )
        total += weight * worst
    return total
