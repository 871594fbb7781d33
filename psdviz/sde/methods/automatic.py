"""The default in one dimension: the residual fit where it is affordable and good, and else the projection."""

import math
from dataclasses import replace

from psdviz.sde import budget
from psdviz.sde.methods.base import Candidate, DirectMethod, Method, Plan, misfit
from psdviz.sde.methods.options import MAX_CONE_SIZE
from psdviz.sde.methods.projection import Projection
from psdviz.sde.methods.residual import ResidualFit
from psdviz.sde.results.window import Window

# Unasked, the residual fit gets windows of at most this many centres in all.
LARGEST_UNASKED = 144
# Below this tolerance it fails on every third window, and takes three times as long as projections.
FINEST_UNASKED = 1e-4
# It also gets only this much work, in nominal seconds, and each fit that fails costs a part of that.
ALLOWANCE, FAILURE_COST = 1.5, 0.5
# A square root needs more centres in time than the residual fit had for the same window.
FALLBACK_TIME_CENTRES = 8


class Automatic(Method):
    def __init__(self, residual: ResidualFit) -> None:
        self.residual, self.projection, self.allowance = residual, Projection(), ALLOWANCE
        self.largest = MAX_CONE_SIZE["interior-point"] if residual.by_hand else LARGEST_UNASKED

    def for_size(self, counts: tuple[int, ...], time_count: int | None) -> DirectMethod:
        size = math.prod(counts) * (time_count or self.residual.time_centres)
        return self.residual if size <= self.largest and self.allowance > 0 else self.projection

    def fit(self, candidate: Candidate, plan: Plan) -> Window:
        window = candidate.method.fit(candidate, plan)
        if window.is_projection or self.residual.by_hand:
            return window
        self.allowance -= budget.CONE_FIT(math.prod(window.shape))
        # The least residual is not always the least error. Across a barrier a tiny residual moves much mass,
        # and over a very long window the least one is that of a model with almost none.
        if misfit(window, candidate, plan.goal) <= 1 and window.at(window.end).integral() > 0.5:
            return window
        self.allowance -= FAILURE_COST
        candidate = plan.laid_out_for(candidate, self.projection, FALLBACK_TIME_CENTRES)
        return replace(self.projection.fit(candidate, plan), fell_back=True)
