"""`solve` above three dimensions: run at two accuracies or more, until the last two agree."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from psdviz._core.messages import Message, marked
from psdviz._core.progress import Report, part
from psdviz._core.threads import one_blas_thread
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import LEAST_SHARE, POINT_DELAY
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stops import stops
from psdviz.sde.errors import SHORTEN, SIMULATE, poor_start
from psdviz.sde.refinement import OverBudget, Refined, refine
from psdviz.sde.results.accuracy import PER_TOL
from psdviz.sde.results.solution import Solution
from psdviz.sde.trains import path_check
from psdviz.sde.trains.integration import Aims, RankExplosion, TrainRun, integrate
from psdviz.sde.trains.laws import TrainErrors, TrainLaws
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

RANK = marked(
    "The axes depend on each other too strongly: the rank that they need is beyond the budget. Raise `tol`, "
    "shorten `t_end`, add noise, or put coupled axes next to each other."
)
CELLS = marked(
    f"The law has finer detail than {TRAIN_BUDGET.cells} cells on an axis can hold. Raise `tol`, add "
    f"noise, or "
    "widen the start."
)
WORK = marked("A finer run would pass the work budget. Raise `tol`, or shorten `t_end`.")
PATHS = marked(
    "Simulated paths disagree with it, so something has fallen between its steps or cells. `Use simulate`."
)


@dataclass
class _Judged:
    """A run, and once it has been compared with a coarser one, its laws and their roots by time."""

    run: TrainRun
    accuracy: float
    laws: TrainLaws | None = None
    roots: dict[float, Root] = field(default_factory=dict)


@one_blas_thread
def solve_by_trains(
    sde: SDE, t_end: float, tol: float, report: Report, on_update: Callable[[Solution], object] | None = None
) -> Solution:
    require_covered(sde, "Above three dimensions")
    Products.of(sde)
    runs, started = _Runs(sde, t_end, tol, report), time.perf_counter()
    # The errors of the axes add up in the joint density, about as independent ones do.
    accuracy = runs.goal * min(1, np.sqrt(6 / sde.dim))
    coarse_accuracy = min(TWIN_RATIO * accuracy, COARSEST)
    if on_update and coarse_accuracy < COARSEST / 2:
        # Its work is not counted, so that the final result does not depend on it.
        rough, runs.left = runs.first(COARSEST)[0], TRAIN_BUDGET.work
        on_update(runs.preview(rough))
        on_update = None
    coarse = _Judged(*runs.first(coarse_accuracy))
    if on_update and tol < COARSEST:
        on_update(runs.preview(coarse.run))
    allowed = ROOM * runs.goal

    def finer(best: Refined[_Judged]) -> _Judged | None:
        last = best.run
        if best.twin is None:
            wanted, hopeless = min(accuracy, last.accuracy / 3), PER_TOL * tol
        else:
            wanted, hopeless = (
                last.accuracy / np.clip(1.5 * best.distance / allowed, 2.5, 8),
                PER_TOL * tol / 2,
            )
        if last.run.truncation_error > hopeless or wanted <= runs.goal / 100:
            return None
        return _Judged(runs.run(wanted, runs.left), wanted)

    best = refine(
        Refined(coarse), finer, lambda fine, twin: runs.judge(fine, twin.run, 0.4), allowed, patience=1
    )
    if best.twin is None:
        runs.judge(coarse, runs.twin_of(coarse.accuracy), 1.0)
    assert best.run.laws is not None
    laws = runs.checked(
        replace(best.run.laws, remedy=runs.remedy(best.run, best.twin or coarse)), best.run.roots
    )
    return Solution(sde, t_end, tol, laws, seconds=time.perf_counter() - started)


class _Runs:
    """The runs of one solve, and their common budget."""

    def __init__(self, sde: SDE, t_end: float, tol: float, report: Report) -> None:
        self.sde, self.t_end, self.tol, self.report = sde, t_end, tol, report
        self.left, self.progress = TRAIN_BUDGET.work, 0.0
        self.t_min = POINT_DELAY * t_end * any(isinstance(law, Point) for _, law in sde.initial.parts())
        self.inherited = float(sum(weight * law.error_estimate for weight, law in sde.initial.parts()))
        self.goal = max(tol - self.inherited, LEAST_SHARE * tol) if self.inherited < tol else tol
        self.stops = np.union1d(stops(sde, t_end), self.t_min)

    def preview(self, run: TrainRun) -> Solution:
        guess = TrainErrors(COARSEST, min(PER_TOL * COARSEST + run.truncation_error, 2.0))
        goal = PER_TOL * COARSEST / TWIN_RATIO
        laws = TrainLaws(self._from_t_min(run), guess, guess, goal, "It is a coarse first result.")
        return Solution(self.sde, self.t_end, self.tol, laws)

    def first(self, accuracy: float) -> tuple[TrainRun, float]:
        """At this accuracy, or at the coarsest if that takes too long."""
        try:
            return self.run(
                accuracy, (FIRST_WORK if accuracy < COARSEST else LAST_WORK) * TRAIN_BUDGET.work
            ), accuracy
        except RankExplosion as error:
            raise ValueError(
                Message(
                    f"The rank explodes: by t = {error.t:.3g} the axes depend on each other too strongly "
                    "for a tensor train within the budget.",
                    remedies=[SHORTEN, "add noise", SIMULATE],
                )
            ) from None
        except OverBudget as error:
            if accuracy < COARSEST:
                return self.first(COARSEST)
            raise ValueError(
                Message(
                    f"The law cannot be followed beyond t = {error.t:.3g} within the work budget: it "
                    "changes too fast, grows too thin or explodes, or its axes depend on each other too "
                    "strongly.",
                    remedies=[SHORTEN, "add noise", SIMULATE],
                )
            ) from None

    def twin_of(self, accuracy: float) -> TrainRun | None:
        """A coarser run, for one that cannot be refined."""
        try:
            return self.run(3 * accuracy, FIRST_WORK * TRAIN_BUDGET.work / 3)
        except OverBudget:
            return None

    def run(self, accuracy: float, allowance: float) -> TrainRun:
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
        return integrate(Equation(self.sde, typical, self.t_end), density, times, aims, allowance, tick)

    def judge(self, judged: _Judged, coarse: TrainRun | None, share: float) -> float:
        """Its own error.

        This `share` of their difference is taken as the finer one's, and both may have some.
        """
        fine, accuracy = judged.run, judged.accuracy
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
            float(share * cdf + SHARED * accuracy + CUT_OFF_IN_CDF * fine.truncation_error + self.inherited),
            share * joint + fine.truncation_error + PER_TOL * self.inherited,
        )
        rooted = [own.with_root(root) for root in roots.values()]
        errors = TrainErrors(min(max(one.cdf for one in rooted), 1.0), max(one.joint for one in rooted))
        judged.laws, judged.roots = (
            TrainLaws(self._from_t_min(fine), own, errors, PER_TOL * self.goal, ""),
            roots,
        )
        return errors.combined - self.inherited

    def remedy(self, fine: _Judged, coarse: _Judged) -> str:
        if fine.laws and self.inherited > fine.laws.error_estimate / 2:
            return poor_start(self.inherited)
        is_truncated = max(fine.run.truncation_error, coarse.run.truncation_error) > PER_TOL * self.tol / 4
        root_is_full = any(
            max(root.law.model.ranks) == TRAIN_BUDGET.root_rank for root in fine.roots.values()
        )
        return RANK if is_truncated or root_is_full else CELLS if fine.run.lacks_cells else WORK

    def checked(self, laws: TrainLaws, roots: dict[float, Root]) -> TrainLaws:
        steps = int(np.clip(6 * len(laws.run.legs), 60, path_check.MOST_STEPS / 4))
        gap = path_check.unexplained_gap(self.sde, roots, steps, part(self.report, 0.9, 1))
        if gap and gap > laws.errors.cdf:
            errors = TrainErrors(gap, max(laws.errors.joint, 2 * gap))
            remedy = PATHS if laws.error_estimate <= self.tol else laws.remedy
            laws = replace(laws, step_errors=errors, errors=errors, remedy=remedy)
        return replace(laws, checked_paths=0 if gap is None else path_check.PATHS)

    def _from_t_min(self, run: TrainRun) -> TrainRun:
        return replace(run, legs=tuple(leg for leg in run.legs if leg.start >= self.t_min))
