"""The likelihood of exit times and their walls: the mass that the walls take, for each condition."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.messages import rows_named
from psdviz._core.text import counted
from psdviz._core.times import read_times
from psdviz.sde.equation.formula import canonical_name
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE, changes_in_time
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.equation.walls import SIDES
from psdviz.sde.generator.nodes import INTERPOLATION_POINTS, Lagrange
from psdviz.sde.generator.transition import ACCURATE, SHIFT, mean_weights
from psdviz.sde.inference.chain import MOST_INTERVALS, Grid, extrapolated_logs
from psdviz.sde.inference.domain import Domain
from psdviz.sde.inference.likelihood import (
    AIM,
    TOLERANCE,
    Hypothesis,
    Likelihood,
    Scheme,
    normal_scores,
    total_error,
)
from psdviz.sde.inference.series import MAX_ROWS
from psdviz.sde.refinement import refine_along
from psdviz.sde.results.plain_laws import parts_inside

MOST_CONDITIONS = 200
# For each round, the nodes to the distance that the fastest exit has diffused, and the steps to an e-fold
# of time. Then the same for a rough scheme, and for the lead.
ROUNDS = ((2, 3), (3.3, 5), (6, 9), (12, 16))
ROUGH, LEADING = (9, 6), (3, 4)
# The blur that leads a fit, as a share of the spread of log t; and the most trials that do.
BLUR, MOST_LEADING = 0.3, 10_000
# The share of its peak at which a wall's flux sets in, which is four standard deviations into its tail.
ONSET = 0.01
# Exits that are faster than this share of the median are not followed, but extrapolated to.
FASTEST = 0.01


@dataclass(frozen=True, eq=False)
class Trials:
    """`sides` are 0 for low and 1 for high. `kinds` has each trial's place among the `conditions`."""

    times: Array
    sides: Array
    kinds: Array
    conditions: list[dict[str, float]]
    rows: Array
    unit: str | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, sde: SDE, times: Any, sides: Any, conditions: Mapping[str, Any] | None) -> "Trials":
        if not isinstance(conditions, Mapping | None):
            raise InputError('conditions must be a dict of columns, as in {"c": strengths}.', "conditions")
        (numbers, clock), named = read_times("times", times), dict(conditions or {})
        if clock.origin is not None:
            raise InputError("times must be numbers or durations, not dates.", "times")
        names = [canonical_name(str(name)) for name in named]
        for name in set(names) - sde.parameters.keys():
            raise InputError(
                f"conditions names {name:.30}, which is no parameter of the equation.", "conditions"
            )
        columns = [numbers, _sides(sides), *(checks.gappy_array("conditions", one) for one in named.values())]
        if numbers.ndim != 1 or any(column.shape != numbers.shape for column in columns):
            shapes = ", ".join(str(column.shape) for column in columns)
            raise InputError(f"times, sides and conditions need one value a trial, not {shapes}.", "sides")
        checks.count("The number of trials", len(numbers), least=0, most=MAX_ROWS)
        rows = np.flatnonzero(np.isfinite(columns).all(axis=0))
        table = np.array(columns)[:, rows]
        for index in np.flatnonzero(table[0] <= 0)[:1]:
            raise InputError(
                [rows_named("Row", rows[index]), f" has the time {table[0, index]:g}. Remove it."], "times"
            )
        for side, name in enumerate(SIDES):
            wall = sde.boundaries.get((0, side))
            for index in np.flatnonzero(table[1] == side)[: not (wall and wall.end.tag == "absorbing")]:
                raise InputError(
                    [
                        rows_named("Row", rows[index]),
                        f" leaves by the {name} side, where the equation has no absorbing wall.",
                    ],
                    "sides",
                    [f"add walls=[Absorbing({name}=…)]"],
                )
        distinct, kinds = np.unique(np.r_[table[2:], 0 * table[:1]], axis=1, return_inverse=True)
        if distinct.shape[1] > MOST_CONDITIONS:
            raise InputError(
                f"There are {distinct.shape[1]:,} different conditions, above the limit of "
                f"{MOST_CONDITIONS}. Round their values.",
                "conditions",
            )
        missing = len(numbers) - len(rows)
        notes = (f"{counted(missing, 'trial')} with a missing value did not count.",) * bool(missing)
        listed = [dict(zip(names, values, strict=False)) for values in distinct.T.tolist()]
        return cls(table[0], table[1].astype(int), kinds.ravel(), listed, rows, clock.unit, notes)


def _sides(sides: Any) -> Array:
    given = np.asarray(sides, dtype=object)
    codes = {-1: 0.0, 1: 1.0, "low": 0.0, "high": 1.0}
    found = np.full(given.shape, np.nan)
    for index, side in np.ndenumerate(given):
        key = side.strip().lower() if isinstance(side, str) else side
        if key in codes:
            found[index] = codes[key]
        elif str(key) not in ("nan", "None", "<NA>", ""):
            raise InputError(
                f'sides must be −1 and 1, or "low" and "high", but row {index[0] if index else 0} has '
                f"{side!r:.30}.",
                "sides",
            )
    return found


@dataclass(frozen=True)
class Between(Space):
    """w is the share of the way from `low` to `high`, so nodes follow walls that move or are being fitted."""

    tag = "between"
    low: Any
    high: Any

    @property
    def bounds(self) -> tuple[Any, Any]:
        return self.low, self.high

    def to_line(self, x: Any) -> Any:
        low, high = self.at(0.0).bounds
        return (x - low) / (high - low)

    def from_line(self, w: Any) -> Any:
        low, high = self.at(0.0).bounds
        return low + (high - low) * w

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        # Walls that have met take at once whatever is left.
        return np.maximum(self.high - self.low, 1e-9 * (abs(self.high) + abs(self.low))), 0.0

    def share_of_high(self, w: Any) -> Any:
        return w


@dataclass(frozen=True, eq=False)
class Passage:
    """One condition on some grids, with so many steps to an e-fold of time on the coarsest.

    `onsets` are the times at which each wall begins to take a share that the grids can follow.
    """

    condition: dict[str, float]
    grids: list[Grid]
    onsets: Array
    last: float
    per_fold: float
    changes: bool

    def log_densities(self, sde: SDE, times: Array) -> tuple[Array, Array, Array]:
        """At each wall (2, n), with their errors; and the share (n,) that has left."""
        levels, times = np.zeros((len(self.grids), 2, len(times))), times.clip(1e-9 * self.last, self.last)
        for level, logs in enumerate(levels):
            knots, places, rates, taken = self.flows(sde, level)
            for side in np.flatnonzero(self.grids[0].absorbs):
                logs[side] = self._logs(times, self.onsets[side], places, rates[side])
        cells, weights = Lagrange(knots).weights(self._clock(times))
        left = np.vecdot(np.r_[0, np.cumsum(taken.sum(axis=0))][cells], weights)
        logs, errors = extrapolated_logs(levels)
        return np.where(self.grids[0].absorbs[:, None], logs, -np.inf), errors, left

    def flows(self, sde: SDE, level: int) -> tuple[Array, Array, Array, Array]:
        """The steps' ends on the `_clock`; times, and each wall's rates then; and its take in each step."""
        end, first = self._clock(self.last), self.onsets.min() / 2
        knots = np.linspace(0, end, max(int(self.per_fold * end), 12) * 2**level + 1)
        times = first * np.sinh(knots)
        rates, taken = self._taken(sde.with_parameters(**self.condition), self.grids[level], times)
        if self.changes:  # The equation is frozen in each step, and right only halfway through.
            return knots, first * np.sinh(knots[1:] - knots[1] / 2), taken / np.diff(times), taken
        return knots, times[1:], rates, taken

    def _clock(self, times: Any) -> Any:
        return np.arcsinh(2 * times / self.onsets.min())

    def _logs(self, times: Array, onset: float, places: Array, rates: Array) -> Array:
        """Before the onset, t · log(t^(3/2) · density) is a parabola, as it is under a constant drift."""
        begin = min(np.searchsorted(places, 0.7 * onset), len(places) - INTERPOLATION_POINTS)
        anchors = np.minimum(onset, self.last / 2) * np.array([1, 1.4, 2])
        cells, weights = Lagrange(self._clock(places[begin:])).weights(self._clock(np.r_[anchors, times]))
        near = np.log(np.maximum(rates[begin:], 1e-250))[cells]
        logs = np.minimum(np.vecdot(near, weights), near.max(axis=1) + 0.5)
        shares, early = anchors / anchors[0], times[times < anchors[0]] / anchors[0]
        parabola = np.linalg.solve(np.vander(shares), shares * (logs[:3] + 1.5 * np.log(shares)))
        logs[3:][times < anchors[0]] = np.minimum(
            np.polyval(parabola, early) / early - 1.5 * np.log(early), logs[0] + 1
        )
        return logs[3:]

    def _taken(self, sde: SDE, grid: Grid, times: Array) -> tuple[Array, Array]:
        """The rate at which each wall takes mass at the end of each step, and what it took; both (2, k)."""
        ends = [
            sde.boundaries[0, side].position if np.isnan(end) else end
            for side, end in enumerate(grid.space.bounds)
        ]
        grid = replace(grid, space=Between(*ends))
        generator, masses, at_walls = grid.generator(sde), np.zeros(grid.size), []
        for weight, law in parts_inside(sde):
            if isinstance(law, Point):
                if not 0 <= (w := grid.space.to_line(law.x))[0] <= 1:
                    raise InputError("The start lies beyond a wall.", "initial")
                masses += weight * grid.masses(w[None])[0]
            else:
                x = grid.space.from_line(np.r_[0, (grid.nodes[1:] + grid.nodes[:-1]) / 2, 1])
                masses += weight * np.diff(cdf := law.cdf(x)) / np.ptp(cdf)
        powers, losses = np.empty((len(ACCURATE), grid.size)), grid.losses(SHIFT / times[1])
        for start, end in pairwise(times.tolist()):
            shift = SHIFT / (end - start)
            solve = (generator.at((start + end) / 2) if self.changes else generator).resolvent(shift + losses)
            for power in powers:
                masses = np.multiply(solve(masses), shift, out=power)
            masses = ACCURATE @ powers
            at_walls.append(powers[:, :: grid.size - 1].copy())
        flows = np.transpose(at_walls, (2, 0, 1)) * losses[[0, -1], None, None]
        return flows @ ACCURATE, flows @ mean_weights(ACCURATE) * np.diff(times)


@dataclass(frozen=True, eq=False)
class Passages(Scheme):
    trials: Trials
    passages: list[Passage]
    error: float = np.inf

    def observed(self, hypothesis: Hypothesis, kind: int, times: Array) -> tuple[Array, Array, Array]:
        """As a passage's `log_densities`, with the delay and the lapses."""
        passage, lapses, longest = self.passages[kind], hypothesis.lapses, self.trials.times.max()
        logs, errors, left = passage.log_densities(hypothesis.sde, times - hypothesis.delay)
        walls = passage.grids[0].absorbs[:, None]
        lapsed = lapses * walls / walls.sum() / longest * (times <= longest)
        total = np.log1p(-lapses) + logs
        total = np.where(lapsed != 0, np.log(np.exp(total) + lapsed), total)
        return (
            total,
            errors * np.exp(logs - total),
            (1 - lapses) * left + lapses * np.minimum(times / longest, 1),
        )

    def logs(self, hypothesis: Hypothesis) -> Array:
        return self.of_trials(hypothesis)[0]

    def residuals(self, hypothesis: Hypothesis) -> Array:
        shares = self.of_trials(hypothesis)[2]
        # Lapses end at the longest time by definition, so it is no surprise that none is later.
        return normal_scores(np.minimum(shares, 1 - bool(hypothesis.lapses) / (len(shares) + 1)))

    def of_trials(self, hypothesis: Hypothesis) -> Array:
        """Rows: the log-density, its error, the CDF of the time, and the high wall's chance at that time."""
        found = np.empty((4, len(self.trials.times)))
        for kind, rows in enumerate(self._rows):
            logs, errors, left = self.observed(hypothesis, kind, self.trials.times[rows])
            own = self.trials.sides[rows], np.arange(len(rows))
            found[:, rows] = logs[own], errors[own], left, special.expit(logs[1] - logs[0])
        return found

    @cached_property
    def _rows(self) -> list[Array]:
        return [np.flatnonzero(self.trials.kinds == kind) for kind in range(len(self.passages))]


class Exits(Likelihood):
    def __init__(self, trials: Trials) -> None:
        self.trials, self.last = trials, 1.2 * trials.times.max()

    def leads(self, hypothesis: Hypothesis) -> list[Callable[[Hypothesis], Array]]:
        """The data and the law are blurred alike in log t, so that no trial lies in too thin a tail."""
        trials, onsets = self.trials, np.full(2, np.median(self.trials.times) / 10)
        passages = [
            self._passage(hypothesis, kind, onsets, *LEADING, True) for kind in range(len(trials.conditions))
        ]
        logs, every = np.log(trials.times), len(trials.times) // MOST_LEADING + 1
        blur = max(BLUR * logs.std(), 0.03)
        places = np.linspace(logs.min() - 2 * blur, logs.max() + 2 * blur, 60)

        def blurred(times: Array) -> Array:
            return np.cosh(np.clip((np.log(times)[:, None] - places) / blur, -300, 300)) ** -1.0

        weights = blurred(trials.times[::every])
        weights /= weights.sum(axis=1, keepdims=True)
        lapsed = blurred(np.linspace(0, trials.times.max(), 201)[1::2]).mean(axis=0) / 2

        def blurred_logs(hypothesis: Hypothesis) -> Array:
            found = []
            for passage in passages:
                knots, _, _, taken = passage.flows(hypothesis.sde, 0)
                times = onsets[0] / 2 * np.sinh(knots[1:] - knots[1] / 2) + hypothesis.delay
                found.append(
                    (1 - hypothesis.lapses) * taken.clip(0) @ blurred(times) + hypothesis.lapses * lapsed
                )
            return np.vecdot(
                weights, np.log(np.array(found) + 1e-100)[trials.kinds[::every], trials.sides[::every]]
            )

        def undelayed(hypothesis: Hypothesis) -> Array:
            """While exits are far too fast, a delay would explain the times alone, and hide the way."""
            return blurred_logs(replace(hypothesis, delay=0.0))

        knots, _, _, taken = passages[0].flows(hypothesis.sde, 0)
        is_too_fast = taken[:, np.sinh(knots[1:]) <= 2].sum() > 0.5  # Half have left by the onset.
        return [undelayed, blurred_logs] if hypothesis.delay and is_too_fast else [blurred_logs]

    def near(self, hypothesis: Hypothesis, rough: bool = False) -> Passages:
        trials = self.trials
        for index in np.flatnonzero((trials.times <= hypothesis.delay) & (not hypothesis.lapses))[:1]:
            raise InputError(
                [
                    rows_named("Row", trials.rows[index]),
                    f" has the time {trials.times[index]:g}, which is within the delay of "
                    f"{hypothesis.delay:g}.",
                ],
                "delay",
                ["shorten the delay", "allow for lapses"],
            )
        times = trials.times[trials.times > hypothesis.delay] - hypothesis.delay
        if not len(times):
            raise InputError("The delay is longer than every time. Check its unit.", "delay")
        early = np.clip(times.min(), FASTEST * np.median(times), np.median(times) / 4)
        # Times that are nearly all alike need shorter steps.
        sharpness = float(np.clip(0.5 / np.log(times).std(), 1, 8))
        onsets = []
        for kind in range(len(trials.conditions)):
            first = self._passage(hypothesis, kind, np.full(2, early), *ROUNDS[1], True)
            _, places, rates, _ = first.flows(hypothesis.sde, 0)
            begun = places[np.argmax(rates >= ONSET * rates.max(axis=1, keepdims=True), axis=1)]
            onsets.append(np.where(rates.any(axis=1), begun, np.inf).clip(early, self.last / 2.5))

        def scheme(per_step: float, per_fold: float) -> Passages:
            sizes = per_step * sharpness, per_fold * sharpness
            return Passages(
                trials, [self._passage(hypothesis, *pair, *sizes, rough) for pair in enumerate(onsets)]
            )

        def schemes() -> Iterator[Passages]:
            yield Passages(trials, [])
            for one in starmap(scheme, ROUNDS):
                yield replace(
                    one, error=total_error(np.nan_to_num(one.of_trials(hypothesis)[1], nan=1.0))[-1]
                )

        return (
            scheme(*ROUGH)
            if rough
            else refine_along(schemes(), lambda run, _: run.error, AIM * TOLERANCE).run
        )

    def _passage(
        self, hypothesis: Hypothesis, kind: int, onsets: Array, per_step: float, per_fold: float, rough: bool
    ) -> Passage:
        sde = hypothesis.sde.with_parameters(**(condition := self.trials.conditions[kind]))
        grid = _grid(sde, np.array([onsets.min(), self.last]), per_step)
        return Passage(condition, grid.levels(rough), onsets, self.last, per_fold, changes_in_time(sde))


def _grid(sde: SDE, times: Array, per_step: float) -> Grid:
    """An end that is a wall is NaN, for each equation to fill in."""
    state_space(sde, 1e-3)  # It refuses a start beyond a wall.
    x = np.concatenate(
        [
            law.x if isinstance(law, Point) else law.ppf(np.linspace(1e-4, 1 - 1e-4, 9))
            for _, law in sde.initial.parts()
        ]
    )
    domain = replace(Domain.of(sde, x), spread=np.inf)
    w = np.r_[domain.to_line(x).clip(*domain.walls), domain.walls[domain.absorbs]]
    w = w[np.isfinite(w)]
    nodes = replace(domain, spread=np.ptp(w) / 4).grid(sde, w, times, per_step, MOST_INTERVALS).nodes
    x, walls = domain.space.from_line(nodes), nodes[[0, -1]] == domain.walls
    return Grid(Between(*np.where(walls, np.nan, x[[0, -1]])), (x - x[0]) / (x[-1] - x[0]), domain.absorbs)
