"""For one span of time, choose whatever the user left open: the frame and the centres."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.problem import Problem
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.methods import frames, sizes
from psdviz.sde.methods.base import Candidate, DirectMethod, Method
from psdviz.sde.methods.layout import SPACE_GAMMA, AxisLayout, Layout
from psdviz.sde.methods.options import Options, fits_solver
from psdviz.sde.methods.target import TailGoal, Target
from psdviz.sde.methods.timeline import Timeline
from psdviz.sde.pilot import Pilot

# The shares of `tol` that space and time may each add to a window's error.
SPACE_SHARE, TIME_SHARE = 0.3, 0.1
# A box in the user's units cannot follow a heavy tail, and must not lose the core by trying.
BOXED_TAIL = 0.01
TIME_SIZES = (4, 6, 8, 12, 16)
# The fewest times at which a window is compared with the pilot, and those that a frame is fitted to.
CHECK_TIMES, FRAME_TIMES = 11, 13
# With far too few centres every frame looks equally bad. So if an axis had to grow by more than the first
# factor, the frame is chosen again, with the new sizes divided by the second.
OUTGROWN, HEAD_START = 2.5, 2.4
# The next window starts one size lower on an axis whose error was this many times under its goal.
SPARE = 5
# The number of windows grows as about this power of the error in time.
WINDOWS_POWER = 0.2
# Once too few survive for `tol` to cover them, a model may grow only by this factor.
LATE_GROWTH = 4


class Designer:
    """Each window starts from the sizes of the last."""

    def __init__(
        self,
        problem: Problem,
        pilot: Pilot,
        method: Method,
        options: Options,
        timeline: Timeline,
        tick: Callable[[float], None],
    ) -> None:
        self.dim, self.tol, self.pilot, self.method = problem.sde.dim, problem.tol, pilot, method
        self.options, self.timeline, self.tick = options, timeline, tick
        usual = (sizes.FIRST_SIZE,) * self.dim
        time_count = options.time_count or method.for_size(usual, None).time_centres
        self.counts = options.counts or options.affordable(usual, time_count)
        # No model can be closer to the pilot than the pilot is smooth.
        self.pilot_noise = pilot.accuracy + pilot.unresolved
        may_be_gaussian = all(formula.is_affine for formula in problem.sde.formulas) and not (
            self.dim > 1 and problem.sde.noise_terms.varies_in_space
        )
        self.tail_goal = TailGoal.of(problem.tol, pilot.template, pilot.edge, may_be_gaussian)
        if options.in_user_units:
            self.tail_goal = replace(self.tail_goal, beyond=1.0)
        self.covered, self.most_late = pilot.covered_until, 0
        self.space_goal = (SPACE_SHARE * self.tol + self.pilot_noise) / np.sqrt(self.dim)

    def design(self, start: float, end: float, may_shrink: bool) -> Candidate:
        """If `may_shrink`, a span that is too long comes back early, with a `time_excess` above 1."""
        if start <= self.covered:
            self.most_late = LATE_GROWTH * math.prod(self.counts)
        best = self._in_best_frame(start, end)
        if may_shrink and self.time_excess(best) > 1:
            return best
        if not self.options.by_hand:
            tried, best = best.target.layout.counts, self._with_enough_centres(best)
            if math.prod(needed := best.target.layout.counts) > OUTGROWN**self.dim * math.prod(tried):
                self.counts = sizes.moved(tuple(math.ceil(n / HEAD_START) for n in needed), 0)
                return self.design(start, end, may_shrink)
        if self.options.windows and not self.options.time_count:
            for size in TIME_SIZES:
                fits = fits_solver(self.options.solver, (*best.target.layout.counts, size))
                if fits and size > best.time.basis.size and self.time_excess(best) > 1:
                    best = self.laid_out_for(best, time_count=size)
        return best

    def time_excess(self, candidate: Candidate) -> float:
        """The error in time over what is allowed."""
        allowed = TIME_SHARE * self.tol + self.pilot_noise
        if self.options.by_hand or self.options.in_user_units:
            # Short windows cannot make up for what the user has fixed in space.
            allowed = max(allowed, candidate.target.space_errors.max() / 10)
        return max(candidate.time_error / allowed, candidate.time_tail_excess)

    def laid_out_for(
        self, candidate: Candidate, method: DirectMethod | None = None, time_count: int | None = None
    ) -> Candidate:
        layout = candidate.target.layout
        return self._candidate(
            layout.frame, layout.box, candidate.time.ends, layout.counts, time_count, method
        )

    def enlarged(self, candidate: Candidate, places: Array | int = 1) -> Candidate | None:
        """With the next sizes in space, or None at the limit."""
        layout = candidate.target.layout
        self.counts = self.options.affordable(sizes.moved(layout.counts, places), candidate.time.basis.size)
        if candidate.time.low > self.covered and math.prod(self.counts) > self.most_late:
            self.counts = layout.counts
        if math.prod(self.counts) <= math.prod(layout.counts):
            return None
        return self._candidate(layout.frame, layout.box, candidate.time.ends, self.counts)

    def _in_best_frame(self, start: float, end: float) -> Candidate:
        """The first frame that meets the goals at the present sizes, or else the cheapest."""
        candidates = []
        for frame, box in self._frames(start, end):
            candidates.append(candidate := self._candidate(frame, box, np.array([start, end]), self.counts))
            if self.time_excess(candidate) <= 1 and candidate.target.space_errors.max() <= self.space_goal:
                return candidate
        return min(candidates, key=self._cost)

    def _with_enough_centres(self, candidate: Candidate) -> Candidate:
        # No number of centres can hold the mass beyond a domain that the user gave.
        goal = max(self.space_goal, candidate.target.mass_outside if self.options.in_user_units else 0)
        candidate = sizes.grown(candidate, lambda one: one.target, goal, self.enlarged)
        counts, target = candidate.target.layout.counts, candidate.target
        spare = np.maximum(target.space_errors / goal, target.space_tail_excesses) < 1 / SPARE
        self.counts = tuple(map(min, sizes.moved(counts, -1 * spare), counts))
        return candidate

    def _cost(self, candidate: Candidate) -> float:
        """Centres grow with the logarithm of the accuracy in space, and windows with a root of it in time."""
        space = np.clip(candidate.target.space_errors, self.space_goal / 2, 0.9)
        if self.options.by_hand and self.options.windows:
            return float(space.sum() + candidate.time_error)
        windows = max(self.time_excess(candidate), 1) ** WINDOWS_POWER
        return float(np.prod(-1 / np.log(space)) ** (2 / self.dim) * windows)

    def _frames(self, start: float, end: float) -> Iterator[tuple[Frame, Array]]:
        heavy, times = self.pilot.template.stretched, self._times(start, end, FRAME_TIMES)
        tail = max(frames.tail_left_out(self.tol, heavy, self.tail_goal.beyond), self.pilot.edge / 3)
        if not self.options.in_user_units:
            return frames.candidates(self.pilot, times, tail)
        frame, box = Frame.identity(self.dim), self.options.domain
        if box is None:
            box = frames.covering(frame, self.pilot.spans(times, [BOXED_TAIL if heavy else tail])[0], times)
        return iter([(frame, box)])

    def _times(self, start: float, end: float, count: int) -> Array:
        return self.timeline.check_times(start, end, count, BUDGETS[self.dim].checked_steps)

    def _candidate(
        self,
        frame: Frame,
        box: Array,
        span: Array,
        counts: tuple[int, ...],
        time_count: int | None = None,
        method: DirectMethod | None = None,
    ) -> Candidate:
        self.tick(span[0])
        options = self.options
        if options.eta is not None and options.counts is None:
            matched = np.ceil(np.ptp(box, axis=1) * np.sqrt(options.eta / SPACE_GAMMA)) + 1
            counts = tuple(int(n) for n in np.clip(matched, 2, BUDGETS[self.dim].centres))
        time_count = options.time_count or time_count
        method = method or self.method.for_size(counts, time_count)
        time_count = time_count or method.time_centres
        options.require_affordable(counts, time_count)
        etas = [None] * self.dim if options.eta is None else options.eta
        space = tuple(
            AxisLayout.in_space(ends, count, eta, method.points_per_centre)
            for ends, count, eta in zip(box, counts, etas, strict=True)
        )
        time = AxisLayout.in_time(span, time_count, options.time_eta)
        layout, times = (
            Layout(frame, space, time),
            self._times(span[0], span[1], max(2 * time_count + 1, CHECK_TIMES)),
        )
        return Candidate(
            method,
            Target(layout, self.pilot.sample(layout.mesh, times), self.tail_goal),
            time,
            times,
            self.pilot,
        )
