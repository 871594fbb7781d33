"""One run of paths with even steps, and the rates of the equation that it met on its way."""

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.messages import Message, Term
from psdviz._core.progress import Report, silent
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stops import stops
from psdviz.sde.equation.terms import NoiseSum, PathStep
from psdviz.sde.references.path_walls import PathWalls

# After a long jump the drift is followed in substeps that each cover at most this share of the way back.
SUBSTEP = 0.25
# Enough to return from 1e12 widths. A path that needs more lags behind, but stays finite.
MAX_SUBSTEPS = 120
# The rates are read so many times in a run, on so many paths. All but this share of those must be served.
READINGS, READ_PATHS, FASTEST_SHARE = 12, 64, 0.1
# Steps that grow from a stiff start do so by this share each.
GRADING = 0.1
# Times that differ by less than this share are one.
SAME_TIME = 1e-12
ROUGH_PATHS, ROUGH_STEPS = 200, 4096


class Diverged(ValueError):
    """A path has left the floating-point numbers."""


@dataclass(frozen=True)
class Run:
    steps: int
    t_end: float
    order: int
    times: Array
    values: Array
    # With absorbing walls: when each path met one, and which, as 2 · axis + side.
    exits: tuple[Array, Array] | None
    # The eigenvalues (readings, paths, …) of the drift's slope, and the other rates that a step must resolve.
    rates: list[Array]

    def steps_for(self, bias: float) -> int:
        """For a linear equation with these rates, the steps at which its spread is off by this share."""
        fastest = 0.0
        for rates in self.rates:
            sizes, order = np.abs(rates), self.order
            # A turn gains a little in each step, for as long as the equation remembers it.
            memory = self.t_end / np.maximum(np.abs(rates.real) * self.t_end, 1)
            turning = (bias * 2 * order**2 / np.maximum(memory * np.abs(rates.imag), 1e-300)) ** (
                1 / (2 * order - 1)
            )
            each = (sizes / np.minimum(2 * bias ** (1 / order), turning)).max(axis=1)
            fastest = max(fastest, float(np.quantile(each, 1 - FASTEST_SHARE)))
        return math.ceil(min(fastest * self.t_end, 1e15))

    def distance(self, coarser: "Run", times: Array) -> float:
        """Between the CDFs of each axis and of the exit time. A path that has left counts as at infinity."""
        pairs = [
            np.nan_to_num(run.values[np.isin(run.times, times)], nan=np.inf)
            .transpose(0, 2, 1)
            .reshape(-1, run.values.shape[1])
            for run in (self, coarser)
        ]
        samples = [
            *zip(*pairs, strict=True),
            *([(self.exits[0], coarser.exits[0])] if self.exits and coarser.exits else []),
        ]
        return max(_cdf_gap(*pair) for pair in samples)


@dataclass(frozen=True)
class Walk:
    sde: SDE
    t_end: float
    heun: bool

    @np.errstate(all="ignore")
    def run(self, count: int, steps: int, kept: Array, rng: np.random.Generator, report: Report) -> Run:
        sde, walls = self.sde, PathWalls(self.sde, self.t_end, rng)
        x, t, values = walls.starts(count), 0.0, np.full((len(kept), count, sde.dim), np.nan)
        inside, exit_times, exit_walls = np.arange(count), np.full(count, np.inf), np.full(count, -1)
        stepper = _Stepper(walls, self.heun, x[:1000], self.t_end)
        grid = self._grid(steps, x[:READ_PATHS], stepper)
        # No reading is at the start or the end, where a rate like 1/t makes every step look too long.
        next_reading = self.t_end / READINGS / 2
        rates: list[Array] = []
        # Exits are counted to the horizon, whichever times are kept.
        for index, stop in enumerate(np.union1d(kept, self.t_end) if sde.absorbs else kept):
            between = grid[
                slice(*np.searchsorted(grid, [t * (1 + SAME_TIME), stop * (1 - SAME_TIME)], "right"))
            ]
            for end in [*between, stop] if stop > t else []:
                report(t / self.t_end, f"Simulating paths at t = {t:.3g}")
                for move, start, span, is_continuous in stepper.stages(t, end - t):
                    moved = move(x, start, span)
                    if sde.absorbs:
                        exit_times[inside], exit_walls[inside] = walls.exits(
                            x, moved, start, span, is_continuous
                        )
                        stayed = exit_walls[inside] < 0
                        inside, moved = inside[stayed], moved[stayed]
                    x = walls.returned(moved, min(start + span, end))
                if end >= next_reading and len(x) and np.isfinite(x[:READ_PATHS]).all():
                    # A pulse has short steps of its own, so its rates count for that much less.
                    rates.append(
                        stepper.rates(x[:READ_PATHS], (t + end) / 2) * (end - t) * steps / self.t_end
                    )
                    next_reading += self.t_end / READINGS
                t = end
            if not np.isfinite(x).all():
                raise Diverged(
                    Message(
                        f"A path became infinite or undefined by t = {t:.3g}. ",
                        Term("Use more steps; if that does not help, the drift", "the drift, at any step"),
                        " explodes or is undefined there.",
                    )
                )
            values[index : index + 1, inside if sde.absorbs else slice(None)] = x
        exits = (exit_times, exit_walls) if sde.absorbs else None
        return Run(steps, self.t_end, 1 + self.heun, kept, values, exits, rates)

    def _grid(self, steps: int, start: Array, stepper: "_Stepper") -> Array:
        """Steps also end at jumps and pulses of the equation, and shrink towards a pole at the horizon."""
        grid = np.union1d(np.linspace(0, self.t_end, steps + 1), stops(self.sde, self.t_end))
        if self.sde.depends_on_time and not np.isfinite(self.sde.drift_at(start, self.t_end)).any():
            grid = np.union1d(grid, self.t_end * (1 - np.geomspace(min(10 / steps, 1), 1e-8, 150)))
        # From far out under a steep drift, a path falls back much faster than it ever moves again.
        first = GRADING / np.abs(stepper.rates(start, self.t_end / steps / 2)).max()
        if 0 < first < GRADING * self.t_end / steps:
            last = min(self.t_end / steps / GRADING, self.t_end)
            grid = np.union1d(grid, np.geomspace(first, last, int(np.log(last / first) / GRADING) + 2))
        return grid


def rough_paths(sde: SDE, t_end: float) -> Array:
    """A few, at a few times, to show where the law goes. Shape (times, paths, d)."""
    walk, steps, times = Walk(sde, t_end, True), 64, np.linspace(0, t_end, 9)
    while True:
        with suppress(Diverged) if steps < ROUGH_STEPS else nullcontext():
            run = walk.run(ROUGH_PATHS, steps, times, np.random.default_rng(0), silent)
            if steps >= min(run.steps_for(0.1), ROUGH_STEPS):
                return run.values
        steps *= 4


class _Stepper:
    """Each move gives where the paths go, which may be beyond a wall."""

    def __init__(self, walls: PathWalls, heun: bool, start: Array, t_end: float) -> None:
        self.sde, self.heun, self.rng, self.walls = walls.sde, heun, walls.rng, walls
        noise = self.sde.noise_terms
        self.jumps, self.steady = (
            NoiseSum(noise.jumps),
            NoiseSum(one for one in noise if one not in noise.jumps),
        )
        self.centre = np.median(start, axis=0)
        spans = [np.ptp(noise.landing_range(axis, x, 0.16)) for axis, x in enumerate(start.T)]
        self.size = max(spans) + noise.jump_width(t_end) / 10

    def stages(
        self, t: float, dt: float
    ) -> list[tuple[Callable[[Array, float, float], Array], float, float, bool]]:
        """Moves, with their start, their length, and whether they are continuous. Jumps act halfway."""
        if not self.jumps.terms:
            return [(self._diffuse, t, dt, True)]
        return [
            (self._diffuse, t, dt / 2, True),
            (self._jump, t, dt, False),
            (self._diffuse, t + dt / 2, dt / 2, True),
        ]

    def rates(self, x: Array, t: float) -> Array:
        """For each path, the drift's eigenvalues, how fast sigma's slope spreads, and how often it jumps."""
        low, middle, high = np.quantile(x, [0.25, 0.5, 0.75], axis=0)
        widths = np.where(high > low, high - low, 1e-3 * np.abs(middle) + 1e-30)
        # Differences over a share of the law's width pass over a jump of the drift, which a step can bear.
        moved = [x, *(self.walls.folded(x + shift, t) for shift in np.diag(widths) / 4)]
        shifts = np.column_stack([one[:, axis] - x[:, axis] for axis, one in enumerate(moved[1:])])
        drifts = [self._drift(one, t) for one in moved]
        slopes = np.stack([one - drifts[0] for one in drifts[1:]], axis=2) / shifts[:, None]
        sigmas = [
            [np.sqrt(2 * self.steady.diffusion(list(one.T), t).get((a, a), 0.0)) for one in (x, moved[a + 1])]
            for a in range(self.sde.dim)
        ]
        spreading = [
            np.median(np.square((after - before) / shifts[:, a])) for a, (before, after) in enumerate(sigmas)
        ]
        jumping = np.median([self.jumps.spreading_rate(one, t, widths.min()) for one in x[:5]])
        others = np.nan_to_num(np.full((len(x), 1), max(*spreading, jumping / 4)), posinf=0)
        return np.hstack([np.linalg.eigvals(np.nan_to_num(slopes, posinf=0, neginf=0)), others])

    def _jump(self, x: Array, t: float, dt: float) -> Array:
        inside = partial(self.walls.folded, t=t)
        for index in self.rng.permutation(len(self.jumps.terms)):
            x = x + self.jumps.terms[index].increment(PathStep(x, t + dt / 2, dt, self.rng, None, inside))[0]
        return x

    def _diffuse(self, x: Array, t: float, dt: float) -> Array:
        """The drift is read halfway in time, which keeps the order, and clear of a pole at either end."""
        inside, middle = partial(self.walls.folded, t=t), t + dt / 2
        if self.jumps.tail_index < np.inf:
            x = self._flow(x, middle, dt)
            return (
                x + self.steady.increment(PathStep(x, t, dt, self.rng, None, inside))[0]
                if self.steady.terms
                else x
            )
        drift = self._drift(x, middle)
        drifted = x + dt * drift
        step = PathStep(x, t, dt, self.rng, drifted if self.heun else None, inside)
        kick, correction = self.steady.increment(step) if self.steady.terms else (0.0, 0.0)
        result = drifted + kick
        if self.heun:
            result += dt / 2 * (self._drift(inside(result), middle) - drift) + correction
        return self.walls.near_quiet_ends(x, self.walls.reflected(x, result, middle, dt), drift, middle, dt)

    def _flow(self, x: Array, t: float, dt: float) -> Array:
        """Follow the drift alone. From far out under a cubic drift, one whole step would overshoot."""
        x, active, left = x.copy(), np.arange(len(x)), np.full((len(x), 1), dt)
        for _ in range(MAX_SUBSTEPS if dt else 0):
            here = x[active]
            drift = self._drift(here, t)
            room = np.abs(here - self.centre) + self.size
            h = np.minimum(left, SUBSTEP * (room / np.abs(drift)).min(axis=1, keepdims=True))
            guess = here + h * drift
            x[active] = guess + h / 2 * (self._drift(guess, t) - drift) if self.heun else guess
            unfinished = (left - h)[:, 0] > 0
            active, left = active[unfinished], (left - h)[unfinished]
            if not active.size:
                break
        return x

    def _drift(self, x: Array, t: float) -> Array:
        return np.column_stack(np.broadcast_arrays(x[:, 0], *self.sde.drift_on(x.T, t))[1:])


def _cdf_gap(first: Array, second: Array) -> float:
    """Samples with no spread, as without noise, are compared by their size and not by their order."""
    first, second = np.sort(first), np.sort(second)
    places = np.r_[first, second]
    is_tied = [
        np.searchsorted(one, one, side="right") - np.searchsorted(one, one) > 1 for one in (first, second)
    ]
    slack = 1e-3 * np.abs(np.nan_to_num(places, posinf=0)) * np.concatenate(is_tied)
    below = [np.searchsorted(one, places - slack) / len(one) for one in (first, second)]
    up_to = [np.searchsorted(one, places + slack, side="right") / len(one) for one in (first, second)]
    return float(max(np.abs(below[0] - below[1]).max(), np.abs(up_to[0] - up_to[1]).max()))
