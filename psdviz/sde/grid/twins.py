"""Run the grid solver twice, as a pilot and its coarser twin, and tighten both until they agree."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import USUAL_TOL, Problem
from psdviz.sde.grid.densities import cdf_distance_on
from psdviz.sde.grid.evolution import Evolution, OverBudget
from psdviz.sde.grid.exits import covered_until, exit_table
from psdviz.sde.grid.head_start import head_start
from psdviz.sde.grid.mesh import transfer
from psdviz.sde.grid.pilot import History, Pilot
from psdviz.sde.grid.start import blurred, parts_inside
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
        self.stepper = stepper_for(problem.sde, problem.space.axes)
        self.progress, self.ratio = 0.0, self.stepper.twin_ratio
        # Jumps fill the tails so well that the grids reach far anyway.
        limits = BUDGETS[problem.sde.dim]
        tail = limits.walled_tail if problem.sde.walls else limits.grid_tail
        deeper = ACCURACY_SHARE * min(problem.tol, USUAL_TOL) / tail
        self.emphasis = TailEmphasis(max(deeper, 1.0) if tails and problem.sde.noise_terms.is_local else 1.0)

    def first(self) -> Pilot:
        """At the accuracy that `tol` needs, or a coarser one if that would take too long."""
        accuracy = min(ACCURACY_SHARE * self.problem.tol, COARSEST / self.ratio)
        while True:
            try:
                return self.run(accuracy, self.left * 0.6)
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
            twin = self.run(pilot.accuracy * self.ratio, self.left)
        except OverBudget:
            return pilot, 1.0
        allowed, difference = DISAGREEMENT * self.problem.tol, _difference(pilot, twin, self.problem)
        while difference > allowed and pilot.accuracy > FINEST and pilot.shortfall < allowed:
            try:
                finer = self.run(pilot.accuracy / np.clip(difference / allowed, self.ratio, 100), self.left)
            except OverBudget:
                break
            pilot, twin, difference = finer, pilot, _difference(finer, pilot, self.problem)
        # The difference is mostly the coarser twin's error.
        return replace(pilot, twin=twin), difference / 2 + pilot.shortfall

    def run(self, accuracy: float, allowance: float) -> Pilot:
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
            begun, start = 0.0, law
            if isinstance(law, Point):
                begun, start = head_start(problem, law, accuracy) or (0.0, blurred(problem, law, accuracy))
            histories.append(
                Evolution(problem, self.stepper, start, accuracy, self.emphasis, tick, begun).run()
            )
        return Pilot(
            np.array(weights), histories, self.stepper.stencil, accuracy, accuracy / self.emphasis.most
        )


def late_errors(pilot: Pilot, problem: Problem, times: Array) -> Array:
    """An estimate of the error in the survivors' law at each time."""
    errors = np.zeros(len(times))
    twins = pilot.twin.parts() if pilot.twin else [None] * len(pilot.histories)
    for shares, history, twin in zip(pilot.shares(times), pilot.histories, twins, strict=True):
        worst = np.maximum.accumulate(_gaps(history, twin, problem, problem.t_end)) if twin else [0.0]
        steps = np.clip(np.searchsorted(history.starts, times) - 1, 0, len(worst) - 1)
        errors += shares * np.where(times > history.given_up, 1.0, np.take(worst, steps) / 2)
    return errors


def _difference(fine: Pilot, coarse: Pilot, problem: Problem) -> float:
    if not problem.sde.absorbs:
        return _law_difference(fine, coarse, problem, problem.t_end)
    ours, theirs = (exit_table(pilot, problem.t_end) for pilot in (fine, coarse))
    gaps = (ours.cdfs - theirs.cdf(ours.times)).reshape(len(ours.times), -1)
    in_law = _law_difference(fine, coarse, problem, covered_until(fine, problem.t_end))
    return max(np.abs(gaps).max(), np.abs(gaps.sum(axis=1)).max(), in_law)


def _law_difference(fine: Pilot, coarse: Pilot, problem: Problem, until: float) -> float:
    shares = fine.shares(np.linspace(0, until, 20)).max(axis=1)
    return sum(
        share * max(_gaps(history, twin, problem, until), default=0.0)
        for share, history, twin in zip(shares, fine.histories, coarse.parts(), strict=True)
    )


def _gaps(history: History, twin: Pilot, problem: Problem, until: float) -> list[float]:
    """The CDF distance to the twin in each step."""
    gaps = []
    for step in history.steps[: int(np.searchsorted(history.starts, until))]:
        times = step.mesh.frame.start + step.mesh.frame.span * np.array([0.4, 1.0])
        times = times.clip(problem.t_min, max(until, problem.t_min))
        # The twin may have closed a circle a little sooner.
        mesh, values = step.mesh.closed_up(times[-1], share=0.5), step.at(times)
        if mesh is not step.mesh:
            values = transfer(values, step.mesh, mesh, times, twin.stencil)
        gaps.append(cdf_distance_on(values - twin.sample(mesh, times), mesh.grids))
    return gaps
