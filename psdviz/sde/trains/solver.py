"""`solve` above three dimensions: march at two accuracies or more, until the last two agree."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from psdviz._core.progress import Report, part
from psdviz._core.threads import one_blas_thread
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import LEAST_SHARE, POINT_DELAY
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.evolution import OverBudget
from psdviz.sde.references.stops import stops
from psdviz.sde.results.accuracy import PER_TOL
from psdviz.sde.results.train_solution import TrainErrors, TrainSolution
from psdviz.sde.trains import path_check
from psdviz.sde.trains.march import Aims, RankExplosion, Run, march
from psdviz.sde.trains.products import Products
from psdviz.sde.trains.root import Root, joint_distance, root_of
from psdviz.sde.trains.scope import require_covered
from psdviz.sde.trains.start import first_state
from psdviz.sde.trains.stepping import Equation

# The accuracy of the first run over that of the second, and the coarsest that still gives a law.
TWIN_RATIO, COARSEST = 6.0, 0.03
# As a share of its accuracy, the CDF error of a run that its twin may not show.
SHARED = 0.2
# Of the joint error from too low a rank, the most that shows in a marginal CDF: springs at rank 2 reach 0.16.
CUT_OFF_IN_CDF = 1 / 6
# The share of the work that the first run may take, and that of a run at the coarsest accuracy.
FIRST_WORK, LAST_WORK = 0.3, 0.45
# The most times at which two runs are compared.
CHECKS = 4
# Errors within this share of the tolerance leave room for the square roots of other times.
ROOM = 0.9

RANK = (
    "The axes depend on each other too strongly: the rank that they need is beyond the budget. Raise tol, "
    "shorten t_end, add noise, or put coupled axes next to each other."
)
CELLS = (
    f"The law has finer detail than {TRAIN_BUDGET.cells} cells on an axis can hold. Raise tol, add noise, or "
    "widen the start."
)
WORK = "A finer run would pass the work budget. Raise tol, or shorten t_end."
PATHS = "Simulated paths disagree with it, so something has fallen between its steps or cells. Use simulate."


@one_blas_thread
def solve_by_trains(
    sde: SDE,
    t_end: float,
    tol: float,
    report: Report,
    on_update: Callable[[TrainSolution], object] | None = None,
) -> TrainSolution:
    require_covered(sde, "Above three dimensions")
    Products.of(sde)
    ladder = _Ladder(sde, t_end, tol, report)
    accuracy = ladder.goal * min(1, np.sqrt(6 / sde.dim))
    coarse_accuracy = min(TWIN_RATIO * accuracy, COARSEST)
    if on_update and coarse_accuracy < COARSEST / 2:
        # Its work is not counted, so that the final result does not depend on it.
        rough, ladder.left = ladder.first(COARSEST)[0], TRAIN_BUDGET.work
        on_update(ladder.preview(rough))
        on_update = None
    coarse, coarse_accuracy = ladder.first(coarse_accuracy)
    if on_update and tol < COARSEST:
        on_update(ladder.preview(coarse))
    best, accuracy, remedy = None, min(accuracy, coarse_accuracy / 3), WORK
    while not coarse.rank_shortfall > PER_TOL * tol and accuracy > ladder.goal / 100:
        try:
            fine = ladder.run(accuracy, ladder.left)
        except OverBudget:
            break
        found = ladder.compared(fine, accuracy, coarse, 0.4)
        if best and found[0].error_estimate > best[0].error_estimate:
            break
        best, excess = found, (found[0].error_estimate - ladder.inherited) / (ROOM * ladder.goal)
        if excess <= 1 or fine.rank_shortfall > PER_TOL * tol / 2:
            break
        coarse, coarse_accuracy, accuracy = fine, accuracy, accuracy / np.clip(1.5 * excess, 2.5, 8)
    solution, roots = best or ladder.compared(coarse, coarse_accuracy, ladder.twin_of(coarse_accuracy), 1.0)
    if max(solution.run.rank_shortfall, coarse.rank_shortfall) > PER_TOL * tol / 4 or ladder.root_is_full(
        roots
    ):
        remedy = RANK
    elif solution.run.lacks_cells:
        remedy = CELLS
    if ladder.inherited > solution.error_estimate / 2:
        remedy = f"The start's own error is {ladder.inherited:.1e}: solve for it with a smaller tol."
    return ladder.checked(replace(solution, remedy=remedy), roots)


class _Ladder:
    """The runs of one solve, and their common budget."""

    def __init__(self, sde: SDE, t_end: float, tol: float, report: Report) -> None:
        self.sde, self.t_end, self.tol, self.report = sde, t_end, tol, report
        self.started, self.left, self.progress = time.perf_counter(), TRAIN_BUDGET.work, 0.0
        self.t_min = POINT_DELAY * t_end * any(isinstance(law, Point) for _, law in sde.initial.parts())
        self.inherited = float(sum(weight * law.error_estimate for weight, law in sde.initial.parts()))
        self.goal = max(tol - self.inherited, LEAST_SHARE * tol) if self.inherited < tol else tol
        self.stops = np.union1d(stops(sde, t_end), self.t_min)

    def preview(self, run: Run) -> TrainSolution:
        guess = TrainErrors(COARSEST, min(PER_TOL * COARSEST + run.rank_shortfall, 2.0))
        solution = self.solution(run, guess, guess, "It is a coarse first result.")
        return replace(solution, root_goal=PER_TOL * COARSEST / TWIN_RATIO)

    def first(self, accuracy: float) -> tuple[Run, float]:
        """At this accuracy, or at the coarsest if that takes too long."""
        try:
            return self.run(
                accuracy, (FIRST_WORK if accuracy < COARSEST else LAST_WORK) * TRAIN_BUDGET.work
            ), accuracy
        except RankExplosion as error:
            raise ValueError(
                f"The rank explodes: by t = {error.t:.3g} the axes depend on each other too strongly for a "
                "tensor train within the budget. Shorten t_end, add noise, or use simulate."
            ) from None
        except OverBudget as error:
            if accuracy < COARSEST:
                return self.first(COARSEST)
            raise ValueError(
                f"The law cannot be followed beyond t = {error.t:.3g} within the work budget: it changes too "
                "fast, grows too thin or explodes, or its axes depend on each other too strongly. Shorten "
                "t_end, add noise, or use simulate."
            ) from None

    def twin_of(self, accuracy: float) -> Run | None:
        """A coarser run, for one that cannot be refined."""
        try:
            return self.run(3 * accuracy, FIRST_WORK * TRAIN_BUDGET.work / 3)
        except OverBudget:
            return None

    def run(self, accuracy: float, allowance: float) -> Run:
        diffusion = self.sde.noise_terms.diffusion_at(np.zeros(self.sde.dim), 0.0)
        aims, base = Aims(accuracy, not diffusion.diagonal().all()), self.progress
        start, density = first_state(self.sde, min(self.t_min, self.stops[1]), aims)
        levels = np.linspace(0.02, 0.98, 25)
        typical = np.column_stack(
            [
                np.interp(levels, np.cumsum(masses), cells.x)
                for cells, masses in zip(density.cells, density.marginals, strict=True)
            ]
        )

        def tick(t: float, work: float) -> None:
            self.left -= work
            # Nobody knows how many runs there will be, so each takes a share of what is left of the bar.
            self.progress = base + (0.7 if base else 0.25) * (0.9 - base) * np.sqrt(t / self.t_end)
            self.report(self.progress, f"Following the law to t = {t:.3g}")

        times = np.append(start, self.stops[self.stops > start])
        return march(Equation(self.sde, typical, self.t_end), density, times, aims, allowance, tick)

    def compared(
        self, fine: Run, accuracy: float, coarse: Run | None, share: float
    ) -> tuple[TrainSolution, dict[float, Root]]:
        """This `share` of their difference is taken as the finer one's error. Some of that, both may have."""
        ends = np.array([leg.end for leg in fine.legs if leg.end >= self.t_min])
        roots, cdf, joint = {}, 0.0, 0.0
        for t in np.unique(ends[np.linspace(len(ends) - 1, 0, CHECKS, endpoint=False).astype(int)]):
            self.report(self.progress, f"Measuring the error at t = {t:.3g}")
            density = fine.at(t)
            root = roots[float(t)] = root_of(density, PER_TOL * self.goal)
            other = coarse and coarse.at(t)
            cdf = max(cdf, density.cdf_distance(other) if other else 1.0)
            joint = max(
                joint, joint_distance(root.target, other.pdf(root.probes), root.pdf) if other else 2.0
            )
        own = TrainErrors(
            float(share * cdf + SHARED * accuracy + CUT_OFF_IN_CDF * fine.rank_shortfall + self.inherited),
            share * joint + fine.rank_shortfall + PER_TOL * self.inherited,
        )
        rooted = [own.with_root(root) for root in roots.values()]
        errors = TrainErrors(min(max(one.cdf for one in rooted), 1.0), max(one.joint for one in rooted))
        return self.solution(fine, own, errors, ""), roots

    def root_is_full(self, roots: dict[float, Root]) -> bool:
        return any(max(root.law.model.ranks) == TRAIN_BUDGET.root_rank for root in roots.values())

    def checked(self, solution: TrainSolution, roots: dict[float, Root]) -> TrainSolution:
        steps = int(np.clip(6 * len(solution.run.legs), 60, path_check.MOST_STEPS / 4))
        gap = path_check.unexplained_gap(self.sde, roots, steps, part(self.report, 0.9, 1))
        if gap and gap > solution.errors.cdf:
            errors = TrainErrors(gap, max(solution.errors.joint, 2 * gap))
            solution = self.solution(
                solution.run, errors, errors, PATHS if solution.converged else solution.remedy
            )
        paths = 0 if gap is None else path_check.PATHS
        return replace(solution, checked_paths=paths, seconds=time.perf_counter() - self.started)

    def solution(self, run: Run, own: TrainErrors, errors: TrainErrors, remedy: str) -> TrainSolution:
        run = replace(run, legs=tuple(leg for leg in run.legs if leg.start >= self.t_min))
        seconds = time.perf_counter() - self.started
        return TrainSolution.of(self.sde, run, self.tol, own, errors, PER_TOL * self.goal, remedy, seconds)
