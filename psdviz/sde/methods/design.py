"""For one span of time, choose whatever the user left open: the frame, the centres and the kind of fit."""

from collections.abc import Callable, Iterator

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.methods import frames
from psdviz.sde.methods.layout import SPACE_GAMMA, Layout, time_gamma
from psdviz.sde.methods.options import MAX_CENTRES, MAX_CONE_SIZE, Options
from psdviz.sde.methods.target import Target
from psdviz.sde.methods.timeline import Timeline

# Shares of `tol`: what space and time may each add to a window's error, and the tail past the outer centres.
# Heavy tails are what their users came to see, so they are followed further.
SPACE_SHARE, TIME_SHARE, TAIL_SHARE, HEAVY_TAIL_SHARE = 0.3, 0.1, 0.1, 0.01
# A box in the user's units cannot follow a heavy tail, and must not lose the core by trying.
BOXED_TAIL = 0.01
# Few sizes, so that their bases are reused.
SIZES = (*range(6, 21, 2), 23, 26, *np.geomspace(30, MAX_CENTRES[1], 17).round().astype(int).tolist())
TIME_SIZES = (4, 6, 8, 12, 16)
CONE_TIME_SIZE, LOW_RANK_TIME_SIZE = 4, 6
# Unasked, the cone gets windows of at most this many centres in all.
AUTOMATIC_CONE_SIZE = 120


class Designer:
    """Each window starts from the sizes of the last. Clear `cone_allowed` for low-rank fits from then on."""

    def __init__(
        self,
        problem: Problem,
        pilot: Pilot,
        options: Options,
        timeline: Timeline,
        tick: Callable[[float], None],
    ) -> None:
        self.dim, self.tol, self.pilot, self.options = problem.sde.dim, problem.tol, pilot, options
        self.timeline, self.tick = timeline, tick
        self.counts = options.counts or (12,) * self.dim
        self.cone_allowed = True
        # No model can be closer to the pilot than the pilot is smooth.
        self.noise = pilot.accuracy + pilot.shortfall
        self.space_goal = (SPACE_SHARE * self.tol + self.noise) / np.sqrt(self.dim)

    def design(self, start: float, end: float, may_shrink: bool) -> Target:
        """If `may_shrink`, a span that is too long comes back early, with a `time_excess` above 1."""
        best = self._in_best_frame(start, end)
        if may_shrink and self.time_excess(best) > 1:
            return best
        if not self.options.by_hand:
            tried, best = best.layout.counts, self._with_enough_centres(best)
            if np.prod(best.layout.counts[:-1]) > 2.5**self.dim * np.prod(tried[:-1]):
                # With far too few centres every frame looked equally bad, so choose again.
                self.counts = tuple(SIZES[np.searchsorted(SIZES, n / 2.4)] for n in best.layout.counts[:-1])
                return self.design(start, end, may_shrink)
        if self.options.windows and not self.options.time_count:
            for size in TIME_SIZES:
                if size > best.layout.counts[-1] and self.time_excess(best) > 1:
                    best = self.resized(best, time_count=size)
        return best

    def time_excess(self, target: Target) -> float:
        """The error in time over what is allowed."""
        allowed = TIME_SHARE * self.tol + self.noise
        if self.options.by_hand or self.options.in_user_units:
            # Short windows cannot make up for what the user has fixed in space.
            allowed = max(allowed, target.space_errors.max() / 10)
        return target.time_error / allowed

    def resized(
        self, target: Target, counts: tuple[int, ...] | None = None, time_count: int | None = None
    ) -> Target:
        layout = target.layout
        return self._target(layout.frame, layout.box, counts or layout.counts[:-1], time_count)

    def enlarged(self, target: Target, rungs: Array | int = 1) -> Target | None:
        """With the next sizes in space, or None at the limit."""
        limit = MAX_CONE_SIZE.get(self.options.solver, 10**6) // target.layout.counts[-1]
        higher = np.minimum(np.searchsorted(SIZES, target.layout.counts[:-1]) + rungs, len(SIZES) - 1)
        self.counts = tuple(min(SIZES[rung], limit, MAX_CENTRES[self.dim]) for rung in higher)
        return None if self.counts == target.layout.counts[:-1] else self.resized(target, self.counts)

    def _in_best_frame(self, start: float, end: float) -> Target:
        """The first frame that meets the goals at the present sizes, or else the cheapest."""
        targets = []
        for frame, box in self._frames(start, end):
            targets.append(self._target(frame, np.vstack([box, [start, end]]), self.counts))
            if self.time_excess(targets[-1]) <= 1 and targets[-1].space_errors.max() <= self.space_goal:
                return targets[-1]
        return min(targets, key=self._cost)

    def _with_enough_centres(self, target: Target) -> Target:
        """Climb the sizes on each axis until its error is within its share."""
        # No number of centres can hold the mass beyond a domain that the user gave.
        goal = max(self.space_goal, target.mass_outside if self.options.in_user_units else 0)
        while (target.space_errors > goal).any():
            larger = self.enlarged(
                target, (target.space_errors > goal) * (1 + (target.space_errors > 30 * goal))
            )
            if larger is None:
                break
            target = larger
        # The next window starts lower where this one had much to spare.
        rungs = np.searchsorted(SIZES, target.layout.counts[:-1]) - (target.space_errors < goal / 5)
        self.counts = tuple(
            min(SIZES[max(rung, 0)], n) for rung, n in zip(rungs, target.layout.counts, strict=False)
        )
        return target

    def _cost(self, target: Target) -> float:
        """Centres grow with the logarithm of the accuracy in space, and windows with a root of it in time."""
        space = np.clip(target.space_errors, self.space_goal / 2, 0.9)
        if self.options.by_hand and self.options.windows:
            return float(space.sum() + target.time_error)
        return float(np.prod(-1 / np.log(space)) ** (2 / self.dim) * max(self.time_excess(target), 1) ** 0.2)

    def _frames(self, start: float, end: float) -> Iterator[tuple[Frame, Array]]:
        heavy, times = self.pilot.template.stretched, self._times(start, end, LOW_RANK_TIME_SIZE)
        tail = max(self.tol * (HEAVY_TAIL_SHARE if heavy else TAIL_SHARE), self.pilot.accuracy / 3)
        if not self.options.in_user_units:
            return frames.candidates(self.pilot, times, tail)
        frame, box = Frame.identity(self.dim), self.options.domain
        if box is None:
            box = frames.covering(frame, self.pilot.spans(times, [BOXED_TAIL if heavy else tail])[0], times)
        return iter([(frame, box)])

    def _times(self, start: float, end: float, time_count: int) -> Array:
        return self.timeline.check_times(start, end, max(2 * time_count + 1, 11), 200 // self.dim**3)

    def _uses_cone(self, counts: tuple[int, ...], time_count: int) -> bool:
        options = self.options
        if options.solver != "auto" or self.dim > 1:
            return options.solver in MAX_CONE_SIZE
        limit = (
            MAX_CONE_SIZE["interior-point"] if options.by_hand else AUTOMATIC_CONE_SIZE * self.cone_allowed
        )
        return counts[0] * time_count <= limit

    def _target(
        self, frame: Frame, box: Array, counts: tuple[int, ...], time_count: int | None = None
    ) -> Target:
        self.tick(box[-1, 0])
        options, spans = self.options, np.ptp(box, axis=1)
        if options.eta is not None and options.counts is None:
            matched = np.ceil(spans[:-1] * np.sqrt(options.eta / SPACE_GAMMA)) + 1
            counts = tuple(int(n) for n in np.clip(matched, 2, MAX_CENTRES[self.dim]))
        time_count = options.time_count or time_count
        cone = self._uses_cone(counts, time_count or CONE_TIME_SIZE)
        time_count = time_count or (CONE_TIME_SIZE if cone else LOW_RANK_TIME_SIZE)
        options.require_affordable(counts, time_count)
        gammas = np.array([SPACE_GAMMA] * self.dim + [time_gamma(time_count)])
        if options.eta is not None:
            gammas[:-1] = options.eta * (spans[:-1] / (np.array(counts) - 1)) ** 2
        if options.time_eta is not None:
            gammas[-1] = options.time_eta * (spans[-1] / (time_count - 1)) ** 2
        if not 1e-16 < gammas.min() <= gammas.max() < 1e16:
            raise ValueError(
                "eta is out of all proportion to the spacing of the centres. Try 0.4 / spacing²."
            )
        layout = Layout(frame, box, (*counts, time_count), tuple(gammas), cone)
        times = self._times(box[-1, 0], box[-1, 1], time_count)
        return Target(layout, times, self.pilot.sample(layout.mesh, times))
