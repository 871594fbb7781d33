"""Choose whatever the user left open (windows, frames, centres, solver) and fit each window in turn."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.fit import frames
from psdviz.sde.fit.layout import SPACE_GAMMA, Layout, time_gamma
from psdviz.sde.fit.options import MAX_CENTRES, MAX_CONE_SIZE, MAX_WINDOWS, Options
from psdviz.sde.fit.residual_fit import residual_fit
from psdviz.sde.fit.target import Target
from psdviz.sde.fit.window import Window
from psdviz.sde.frame import Frame
from psdviz.sde.problem import Problem
from psdviz.sde.pilot.track import Pilot

# Shares of `tol`: a window's whole error, what space and time may each add to it, and the tail that lies
# beyond the outer centres. Heavy tails are what their users came to see, so they are followed further.
GOAL, SPACE_SHARE, TIME_SHARE, TAIL_SHARE, HEAVY_TAIL_SHARE = 0.7, 0.3, 0.2, 0.1, 0.01
SIZES = (
    6,
    8,
    10,
    12,
    14,
    16,
    18,
    20,
    23,
    26,
    30,
    36,
    42,
    48,
    56,
    66,
    78,
    92,
    108,
    128,
    160,
    200,
    260,
    340,
    440,
    560,
)
TIME_SIZES = (3, 4, 6, 8, 12, 16)
CONE_TIME_SIZE, LOW_RANK_TIME_SIZE = 4, 6
# Unasked, the cone gets windows of at most this many centres, and this much work in nominal seconds.
AUTOMATIC_CONE_SIZE, CONE_BUDGET = 120, 1.5
# The duality gap over the objective. An automatic fit is judged by its measured error, so it can stop sooner.
GAP_BY_HAND, GAP_AUTOMATIC = 1e-3, 0.05


class Planner:
    def __init__(self, problem: Problem, pilot: Pilot, options: Options, report: Report) -> None:
        self.problem, self.pilot, self.options, self.report = problem, pilot, options, report
        self.sde, self.tol = problem.sde, problem.tol
        self.windows: list[Window] = []
        self.counts = options.counts or (12,) * self.sde.dim
        self.cone_budget = CONE_BUDGET
        self.by_hand = options.counts is not None or options.eta is not None

    def run(self) -> list[Window]:
        start, t_end = self.problem.t_min, self.problem.t_end
        if self.options.windows:
            edges = self._steps_after(
                start, np.linspace(0, self._steps_left(start), self.options.windows + 1)
            )
            edges[0], edges[-1] = start, t_end
            for start, end in zip(edges[:-1], edges[1:], strict=True):
                self.windows.append(self._fit(self._plan(start, end)[0]))
            return self.windows
        steps = 1.5
        while start < t_end:
            # Windows are measured in pilot steps, which are short exactly where the law changes fast.
            left = self._steps_left(start)
            steps = max(steps, left / (MAX_WINDOWS - len(self.windows)))
            target, steps = self._longest_window(start, left / max(np.ceil(left / steps - 0.15), 1))
            self.windows.append(self._fit(target))
            start = self.windows[-1].end
        return self.windows

    def _longest_window(self, start: float, steps: float) -> tuple[Target, float]:
        """A window of at most `steps` pilot steps, and a length to try for the next."""
        left = self._steps_left(start)
        shortest = max(0.1, left / (MAX_WINDOWS - len(self.windows)))
        while True:
            end = self.problem.t_end if steps >= left else float(self._steps_after(start, steps))
            target, excess = self._plan(start, end, may_shrink=steps > shortest)
            factor = float(np.clip(0.9 * max(excess, 1e-9) ** -0.17, 0.4, 1.6))
            if excess <= 1 or steps <= shortest:
                return target, max(steps * factor, 0.1)
            steps = max(steps * factor, shortest)

    def _steps_left(self, t: float) -> float:
        edges = np.append(self.pilot.breaks, self.problem.t_end)
        return float(np.interp(t, edges, np.arange(len(edges))[::-1]))

    def _steps_after(self, t: float, steps: float | Array) -> Array:
        edges = np.append(self.pilot.breaks, self.problem.t_end)
        return np.interp(len(edges) - 1 - self._steps_left(t) + steps, np.arange(len(edges)), edges)

    def _plan(self, start: float, end: float, may_shrink: bool = False) -> tuple[Target, float]:
        """The best target for this span, and its error in time over what is allowed."""
        self._tick(start)
        cone = self._wants_cone(self.counts, self.options.time_count or CONE_TIME_SIZE)
        time_count = self.options.time_count or (CONE_TIME_SIZE if cone else LOW_RANK_TIME_SIZE)
        times, tried = self._check_times(start, end, time_count), []
        for frame, box in self._frames(times):
            target = self._target(frame, np.vstack([box, [start, end]]), self.counts, time_count, cone)
            tried.append((self._time_excess(target, cone), target))
            if tried[-1][0] <= 0.5:
                break
        excess, target = min(tried, key=lambda pair: pair[0])
        if excess > 1 and may_shrink:
            return target, excess
        if not self.by_hand:
            target = self._enough_centres(target, cone)
        if self.options.windows and not self.options.time_count:
            for size in TIME_SIZES:
                if size > time_count and self._time_excess(target, cone) > 1:
                    target = self._resized(target, target.layout.counts[:-1], size, cone)
        return target, self._time_excess(target, cone)

    def _time_excess(self, target: Target, cone: bool) -> float:
        allowed = TIME_SHARE * self.tol + self.pilot.accuracy + self.pilot.shortfall
        if self.by_hand or self.options.in_user_units:
            # Short windows cannot make up for what the user has fixed in space.
            allowed = max(allowed, target.space_errors().max() / 10)
        return target.time_error(cone) / allowed

    def _frames(self, times: Array) -> "frames.Iterator[tuple[Frame, Array]]":
        tail = max(
            self.tol * (HEAVY_TAIL_SHARE if self.pilot.template.stretched else TAIL_SHARE),
            self.pilot.accuracy / 3,
        )
        if not self.options.in_user_units:
            return frames.candidates(self.pilot, times, tail)
        frame, box = Frame.identity(self.sde.dim), self.options.domain
        if box is None:
            tail = max(tail, 0.01 * self.pilot.template.stretched)
            box = frames.covering(frame, self.pilot.spans(times, [tail])[0], times)
        return iter([(frame, box)])

    def _check_times(self, start: float, end: float, time_count: int) -> Array:
        """Chebyshev points, and the middle of each pilot step that could hide between them."""
        times = start + (end - start) * (1 - np.cos(np.linspace(0, np.pi, max(2 * time_count + 1, 11)))) / 2
        times[-1] = end
        breaks = self.pilot.breaks[(self.pilot.breaks > start) & (self.pilot.breaks < end)]
        middles = (breaks[1:] + breaks[:-1]) / 2
        return np.union1d(times, middles[:: len(middles) * self.sde.dim**3 // 200 + 1])

    def _target(
        self, frame: Frame, box: Array, counts: tuple[int, ...], time_count: int, cone: bool
    ) -> Target:
        options, spans = self.options, np.ptp(box, axis=1)
        gammas = np.array([SPACE_GAMMA] * len(counts) + [time_gamma(time_count)])
        if options.eta is not None:
            if options.counts is None:
                matched = np.ceil(spans[:-1] * np.sqrt(options.eta / SPACE_GAMMA)) + 1
                counts = self.counts = tuple(int(n) for n in np.clip(matched, 2, MAX_CENTRES[self.sde.dim]))
            gammas[:-1] = options.eta * (spans[:-1] / (np.array(counts) - 1)) ** 2
        if options.time_eta is not None:
            gammas[-1] = options.time_eta * (spans[-1] / (time_count - 1)) ** 2
        if gammas.min() < 1e-12 or gammas.max() > 1e12:
            raise ValueError(
                "eta is out of all proportion to the spacing of the centres. Try η near 0.4/spacing²."
            )
        options.require_affordable(counts, time_count)
        layout = Layout(frame, box, (*counts, time_count), tuple(gammas), 4 if cone else 2)
        times = self._check_times(*box[-1], time_count)
        return Target(layout, times, self.pilot.sample(layout.mesh, times))

    def _resized(self, target: Target, counts: tuple[int, ...], time_count: int, cone: bool) -> Target:
        self._tick(target.times[0])
        return self._target(target.layout.frame, target.layout.box, counts, time_count, cone)

    def _enough_centres(self, target: Target, cone: bool) -> Target:
        """Climb the sizes on each axis until its error is within its share, or stops falling."""
        time_count = target.layout.counts[-1]
        limit = min(MAX_CENTRES[self.sde.dim], MAX_CONE_SIZE.get(self.options.solver, 10**6) // TIME_SIZES[1])
        allowed = (SPACE_SHARE * self.tol + self.pilot.accuracy + self.pilot.shortfall) / np.sqrt(
            self.sde.dim
        )
        top = np.searchsorted(SIZES, limit, side="right") - 1
        while True:
            errors, rungs = target.space_errors(), np.searchsorted(SIZES, target.layout.counts[:-1])
            if self.options.domain is not None:
                allowed = max(allowed, 1.2 * self._outside(target))
            climb = np.where(errors > allowed, 1 + (errors > 30 * allowed), 0)
            higher = np.minimum(rungs + climb, top)
            if (higher <= rungs).all():
                break
            target = self._resized(target, tuple(SIZES[rung] for rung in higher), time_count, cone)
        # The next window starts lower where this one had much to spare.
        self.counts = tuple(
            SIZES[max(rung - (error < allowed / 4), 0)] for rung, error in zip(rungs, errors, strict=True)
        )
        return target

    def _outside(self, target: Target) -> float:
        """The mass beyond the user's domain, which no number of centres can hold."""
        beyond = [
            (grid < low) | (grid > high)
            for grid, (low, high) in zip(target.grids, target.layout.box, strict=False)
        ]
        from psdviz.sde.operator.stencil import marginals

        return float(
            max(
                1 - mass[:, ~out].sum(axis=1).min()
                for mass, out in zip(marginals(target.values, target.grids), beyond, strict=True)
            )
        )

    def _wants_cone(self, counts: tuple[int, ...], time_count: int) -> bool:
        if self.options.solver != "auto" or self.sde.dim > 1:
            return self.options.solver in MAX_CONE_SIZE
        if self.by_hand:
            return counts[0] * time_count <= MAX_CONE_SIZE["interior-point"]
        return counts[0] * time_count <= AUTOMATIC_CONE_SIZE and self.cone_budget > 0

    def _fit(self, target: Target) -> Window:
        *counts, time_count = target.layout.counts
        goal = GOAL * self.tol + self.pilot.accuracy + self.pilot.shortfall
        free = self.options.solver == "auto" and not self.by_hand
        if target.layout.density == 4 and self._wants_cone(tuple(counts), time_count):
            window = self._cone_window(target)
            for _ in range(0 if self.by_hand else 1 if free else 3):
                larger = (SIZES[np.searchsorted(SIZES, target.layout.counts[0]) + 1],)
                affordable = larger[0] * time_count <= MAX_CONE_SIZE.get(
                    self.options.solver, AUTOMATIC_CONE_SIZE
                )
                if window.error <= goal or not affordable or (free and window.error > 10 * goal):
                    break
                target, self.counts = self._resized(target, larger, time_count, True), larger
                window = self._cone_window(target)
            if window.error <= goal or not free:
                return window
            self.cone_budget -= CONE_BUDGET / 3
        if target.layout.density == 4 and not self.options.time_count:
            target = self._resized(
                target, target.layout.counts[:-1], max(time_count, LOW_RANK_TIME_SIZE + 2), False
            )
        return self._window(target, *target.low_rank_fit())

    def _cone_window(self, target: Target) -> Window:
        layout, start = target.layout, target.values[0]
        if self.by_hand and self.windows:
            # As in the paper's method, the model alone carries the law on.
            start = self.windows[-1].final_density(layout.mesh)
        self.cone_budget -= 3e-3 + 1.2e-7 * np.prod(layout.counts) ** 3
        gap = GAP_BY_HAND if self.by_hand or self.options.solver == "cvxpy" else GAP_AUTOMATIC
        try:
            fit = residual_fit(
                self.sde, layout, start, self.options.solver, gap, lambda: self._tick(layout.box[-1, 0])
            )
        except np.linalg.LinAlgError:
            model, report = target.low_rank_fit()
            fit = model, replace(report, converged=False)
        return self._window(target, *fit)

    def _window(self, target: Target, model: LatticeModel, report: SolverReport) -> Window:
        values = target.values_of(model)
        return Window(model, target.layout.frame, report, target.error(values), target.followed_tail(values))

    def _tick(self, t: float) -> None:
        done = 1 - self._steps_left(t) / self._steps_left(self.problem.t_min)
        self.report(done, f"Fitting window {len(self.windows) + 1}, from t = {t:.3g}")
