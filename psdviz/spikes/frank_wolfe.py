"""The convex half of sliding Frank–Wolfe: add spikes where η exceeds 1, until it provably does nowhere."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.measure import MAX_SPIKES, height, sign
from psdviz.spikes.search import bound_height, climb, grid_peaks
from psdviz.spikes.slide import ScaledBlasso, State, settle

MAX_ITERATIONS = 100  # For each λ on the way down.
# Newton's method crawls if it starts far from the solution at a small λ, so λ comes down in stages.
FIRST_STAGE, LATER_STAGES = 300.0, 10.0
STAGE_TOLERANCE = 1e-2  # Enough for a stage that only prepares the next.
# An iteration adds every peak whose excess over 1 is at least this share of the highest peak's.
PEAK_SHARE = 0.5
PEAK_SEPARATION = 1.0  # The least Fisher–Rao distance between spikes that are added together.
PATIENCE = 3  # Iterations in a row that may fail to lower the objective.


@dataclass
class FrankWolfe:
    """One run. `history` holds the λ in force and the spikes, at the start and after each iteration.

    With `candidates` (n, d), new spikes are sought from those points only, and not on the whole domain.
    The run gives up, and its bound says so, if it needs more than `most` spikes. A `share` of 0 adds
    every peak at once, which suits features that are local.
    """

    problem: ScaledBlasso
    tolerance: float
    report: Report
    candidates: Array | None = None
    one_by_one: bool = False
    most: int = MAX_SPIKES
    share: float = PEAK_SHARE
    history: list[tuple[float, State]] = field(default_factory=list)

    def run(self, state: State) -> tuple[State, float]:
        """The solution from a starting `state`, and a bound on its η's height (infinite with candidates)."""
        stages = self._stages(state)
        self.history.append((stages[0], state))
        for done, lam in enumerate(stages[:-1]):
            state, _ = self._stage(replace(self.problem, lam=lam), state, done / len(stages), last=False)
        return self._stage(self.problem, state, 1 - 1 / len(stages), last=True)

    def _stages(self, state: State) -> list[float]:
        """The values of λ to solve for in turn, from one that is easy from `state` to the problem's own."""
        largest = self._peaks(FeatureField(self.problem.op, state.residual), 0.0)[1].max(initial=0)
        stages = [max(largest / (LATER_STAGES if len(state.u) else FIRST_STAGE), self.problem.lam)]
        while stages[-1] > self.problem.lam:
            stages.append(max(stages[-1] / LATER_STAGES, self.problem.lam))
        return stages

    def _stage(self, problem: ScaledBlasso, state: State, fraction: float, last: bool) -> tuple[State, float]:
        level = 1 + (self.tolerance / 4 if last else STAGE_TOLERANCE)
        additions, idle = state.u[:0], 0

        def report(_: float, message: str) -> None:
            self.report(fraction, f"{message}: iteration {len(self.history)}")

        for iteration in range(MAX_ITERATIONS + 1):
            report(0.0, "Searching")
            before = state
            state = self._advance(problem, state, additions, (level - 1) / 100, report)
            idle = idle + 1 if iteration and problem.no_worse(before, state) else 0
            eta = FeatureField(problem.op, state.residual / problem.lam)
            room = self.most - len(state.u)
            additions = self._separated(*self._peaks(eta, level), self.share)[
                : 1 if self.one_by_one else room
            ]
            stuck = idle > PATIENCE or iteration == MAX_ITERATIONS or room <= 0
            if len(additions) and not stuck:
                continue
            if not last or self.candidates is not None:
                break
            bound = bound_height(eta, problem.kind, level, report=report)
            if bound.lower <= level:
                return state, bound.upper
            point, peak = climb(eta, problem.kind, bound.point[None])
            if stuck:  # Give up, with a bound at most twice as far above 1 as the peak found.
                return state, bound_height(eta, problem.kind, 2 * peak[0] - 1, report=report).upper
            additions = point
        return state, np.inf

    def _advance(
        self, problem: ScaledBlasso, state: State, additions: Array, tolerance: float, report: Report
    ) -> State:
        signs = sign(problem.op.values(additions).conj() @ state.residual, problem.kind)
        state = problem.best_sizes(np.concatenate([state.u, additions]), np.concatenate([state.signs, signs]))
        state = settle(problem, state, tolerance, report)
        if len(state.u) or len(self.history[-1][1].u):
            self.history.append((problem.lam, state))
        return state

    def _peaks(self, eta: FeatureField, above: float) -> tuple[Array, Array]:
        kind = self.problem.kind
        if self.candidates is None:
            return grid_peaks(eta, kind, above)
        heights = height(self._candidate_features @ eta.dual.conj(), kind)
        order = np.argsort(-heights)
        points, heights = climb(eta, kind, self._separated(self.candidates[order], heights[order], share=0.0))
        order = np.argsort(-heights)[: (heights > above).sum()]
        return points[order], heights[order]

    @cached_property
    def _candidate_features(self) -> Array:
        assert self.candidates is not None
        return self.problem.op.values(self.candidates)

    def _separated(self, points: Array, heights: Array, share: float) -> Array:
        """Keep the high peaks that are not close to a higher one. They must come highest first."""
        if share and len(points):
            points = points[heights - 1 >= share * (heights[0] - 1)]
        points = points[: min(self.problem.op.m, MAX_SPIKES)]
        if len(points) < 2:
            return points
        return points[~np.tril(self.problem.op.distances(points, points) < PEAK_SEPARATION, -1).any(axis=1)]
