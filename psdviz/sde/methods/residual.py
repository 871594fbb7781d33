"""The paper's method: minimise the Fokker–Planck residual over the whole PSD cone."""

from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import cone
from psdviz.psd.expansion import on_axis
from psdviz.sde.methods.base import Candidate, DirectMethod, Plan, misfit
from psdviz.sde.methods.objective import cone_problem
from psdviz.sde.methods.projection import Projection
from psdviz.sde.methods.target import Target
from psdviz.sde.results.window import Window

# The duality gap over the objective. A fit that is judged by its measured error can stop sooner.
TIGHT_GAP, LOOSE_GAP = 1e-3, 0.2
# A fit that misses its goal by less than this factor gets a second try with more centres.
NEAR_MISS = 10
# Where tails have no goal, the residual's weight levels off at this share of the density's peak.
WIDEST_FLOOR = 1e-3


@dataclass(frozen=True)
class ResidualFit(DirectMethod):
    """`by_hand`, the norm is the paper's plain one, and the model alone carries the law between windows."""

    solver: cone.Solver
    gap: float
    by_hand: bool

    # The residual holds second derivatives, so it needs twice the points that a model's integral does.
    time_centres, points_per_centre = 4, 4

    def best_in_time(self, candidate: Candidate) -> Array:
        orthonormal = np.linalg.qr(
            candidate.time.basis.cardinal(candidate.time.position(candidate.times))[0]
        )[0]
        return on_axis(orthonormal @ orthonormal.T, candidate.target.values, 0)

    def fit(self, candidate: Candidate, plan: Plan) -> Window:
        window = self._minimised(candidate, plan)
        near_miss = not self.by_hand and 1 < misfit(window, candidate, plan.goal) < NEAR_MISS
        if near_miss and (larger := plan.enlarged(candidate)):
            return self._minimised(larger, plan) if larger.method is self else larger.method.fit(larger, plan)
        return window

    def _minimised(self, candidate: Candidate, plan: Plan) -> Window:
        layout, start = candidate.target.layout, candidate.target.values[0]
        if self.by_hand and plan.windows:
            start = plan.windows[-1].final_density(layout.mesh)
        weight = None if self.by_hand else _weight(candidate.target)
        try:
            problem = cone_problem(plan.problem.sde, layout, candidate.time, start, weight)
            factor, report = self.solver(problem, self.gap, lambda: plan.tick(candidate.time.low))
        except np.linalg.LinAlgError:
            window = Projection().fit(candidate, plan)
            return replace(window, report=replace(window.report, converged=False), fell_back=True)
        shape = [axis.basis.to_kernels.shape[1] for axis in layout.axes]
        return candidate.window(layout.model(factor.reshape(*shape, -1)), report)


def _weight(target: Target) -> Array:
    """About 1/density.

    A plain L² norm does not see the tails, and an interior point leaves a floor under them.
    """
    density = np.abs(target.values).max(axis=0)
    return 1 / (density / density.max() + min(target.goal.floor, WIDEST_FLOOR))
