"""Follow a train through time, adapting the step, the cells and the ranks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.sde import budget
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.control import StepController
from psdviz.sde.refinement import OverBudget
from psdviz.sde.trains.cells import EvenCells
from psdviz.sde.trains.density import Density
from psdviz.sde.trains.stepping import MOST_TERMS, Equation, Rounding, TooLong, TrainStep

CONTROLLER = StepController(order=3, safety=0.85, least_factor=0.3, greatest_factor=2.5)
# The tail whose motion says where the edges will go, and how much faster they may be.
WATCHED, OUTRUN = 0.01, 1.8
# A step that leaves this many times too much at an edge, or needs cells this much finer, is taken again.
CROWDED, COARSE = 10.0, 0.8
# More substeps than this would only widen the cells that a step needs.
SUBSTEPS = 10
QUIET_ROUNDING = 1e-3
# A step's work grows as this power of the rank. To stay within its allowance, a run goes no lower than this.
RANK_POWER, LEAST_RANK = 2.5, 6
# A run is given up when even that rank would have to shrink by this factor.
HOPELESS = 0.6


class RankExplosion(OverBudget):
    """The affordable ranks have cut off so much that no law is left."""


@dataclass(frozen=True)
class Aims:
    """What one run allows, all derived from a CDF error that it should about reach."""

    accuracy: float
    has_quiet_axis: bool

    @property
    def step_error(self) -> float:
        """Of the second-order step, which extrapolation improves on."""
        return 0.03 * self.accuracy**0.6

    @property
    def rounding(self) -> float:
        """Along an axis without noise nothing damps the ripples that rounding leaves, so it drops less."""
        return (
            min(self.accuracy, np.sqrt(QUIET_ROUNDING * self.accuracy))
            if self.has_quiet_axis
            else self.accuracy
        )

    @property
    def roughness(self) -> float:
        return 0.1 * self.accuracy**0.6

    @property
    def tail(self) -> float:
        return 0.05 * self.accuracy


@dataclass(frozen=True, repr=False)
class Leg:
    """One step: the `density` at its `start`, on the cells that it was taken on."""

    start: float
    end: float
    density: Density
    rounding: Rounding

    @property
    def ranks(self) -> list[int]:
        return trains.ranks(self.density.train)

    def __repr__(self) -> str:
        return f"Step([{self.start:.4g}, {self.end:.4g}], rank {max(self.ranks)})"


@dataclass(frozen=True)
class TrainRun:
    equation: Equation
    legs: tuple[Leg, ...]
    final: Density
    # An estimate of the joint error that too low a rank has added, and whether an axis ran out of cells.
    truncation_error: float = 0.0
    lacks_cells: bool = False

    def at(self, t: float) -> Density:
        return self.final if t >= self.legs[-1].end else self.within(self.leg_at(t), t)

    def leg_at(self, t: float) -> Leg:
        return self.legs[max(int(np.searchsorted([leg.start for leg in self.legs], t, "right")) - 1, 0)]

    def within(self, leg: Leg, t: float) -> Density:
        def step(density: Density, start: float, end: float) -> Density:
            try:
                return self.equation.step(
                    density, start, end - start, leg.rounding, lambda work: None
                ).density
            except TooLong:
                return step(step(density, start, (start + end) / 2), (start + end) / 2, end)

        return step(leg.density, leg.start, t) if t > leg.start else leg.density


def integrate(
    equation: Equation,
    density: Density,
    stops: Array,
    aims: Aims,
    allowance: float,
    tick: Callable[[float, float], None],
) -> TrainRun:
    """From the first of the `stops` to the last, ending a step on each. `tick(t, work)` hears of all work.

    Where the work would pass its `allowance`, the ranks are held down.
    """
    t, horizon, legs, works, excesses = float(stops[0]), float(stops[-1]), list[Leg](), [0.0], [0.0]
    most, stored, longest = TRAIN_BUDGET.rank, 0, 0.0

    def spend(work: float) -> None:
        works[-1] += work
        if sum(works) > allowance:
            raise OverBudget(t)
        tick(t, work)

    for stop in stops[1:]:
        # The drift may have jumped.
        speeds, span = _first_motion(equation, density, t, stop, horizon)
        while t < stop:
            span = (stop - t) / max(np.ceil((stop - t) / span - 0.1), 1)
            if stored > TRAIN_BUDGET.memory or span < 1e-13 * t:
                raise OverBudget(t)
            # Short steps add little, and rounding must not take it all away again.
            rounding = Rounding(aims.rounding * float(np.clip(np.sqrt(10 * span / (t + span)), 0.3, 1)), most)
            works.append(0.0)
            spend(budget.TRAIN_STEP(len(density.cells)))
            moved, step, factor = _attempt(equation, density, t, span, speeds, rounding, aims, spend)
            if step:
                speeds = (_watched(step.density) - _watched(density)) / span
                end = float(stop) if t + span > stop - 1e-9 * span else t + span
                legs.append(Leg(t, end, moved, rounding))
                t, density, stored = end, step.density, stored + sum(core.nbytes for core in moved.train)
                excesses.append(step.cut_off)
                if (unresolved := float(np.sqrt((len(speeds) - 1) * np.square(excesses).sum()))) > 1:
                    raise RankExplosion(t)
                # Steps tend to grow with the time that has passed.
                longest = max(span, 0.9 * longest)
                ahead = 1 + min((horizon - t) / longest, np.log(horizon / t) / np.log1p(longest / t))
                growth = ((allowance - sum(works)) / ahead / works[-1]) ** (1 / RANK_POWER)
                rank = max(trains.ranks(density.train))
                if growth < HOPELESS and rank <= LEAST_RANK and sum(works) > 0.1 * allowance:
                    raise OverBudget(t)
                # At low ranks the work hardly depends on them, so a run with room to spare may leap.
                wanted = rank * growth * max(growth, 1) ** 2
                most = int(np.clip(wanted, max(LEAST_RANK, 0.8 * rank), TRAIN_BUDGET.rank))
            span *= factor
    lacks_cells = any(cells.count == TRAIN_BUDGET.cells for leg in legs for cells in leg.density.cells)
    return TrainRun(equation, tuple(legs), density, unresolved, lacks_cells)


def _attempt(
    equation: Equation,
    density: Density,
    t: float,
    span: float,
    speeds: Array,
    rounding: Rounding,
    aims: Aims,
    spend: Callable[[float], None],
) -> tuple[Density, TrainStep | None, float]:
    """The density on its new cells, the step if it is good, and the factor on the next one's length."""
    boxes = np.array(
        [
            cells.reach(masses, aims.tail)
            for cells, masses in zip(density.cells, density.marginals, strict=True)
        ]
    )
    steps = np.minimum(density.needed_steps(aims.roughness), [1.6 * cells.step for cells in density.cells])
    outward = np.array([-1, 1])
    growth = np.maximum(OUTRUN * span * speeds * outward, 0)
    if (excess := (growth.sum(axis=1) / np.ptp(boxes, axis=1)).max()) > 1.2:
        return density, None, 0.85 / excess
    boxes += outward * (growth + 1.5 * steps[:, None])
    for _ in range(3):
        moved = density.on(tuple(map(_recut, density.cells, boxes, steps)))
        try:
            step = equation.step(moved, t, span, rounding, spend)
        except TooLong:
            return moved, None, 0.5
        excess = step.error / aims.step_error
        if not excess < 1.5:
            return moved, None, CONTROLLER.factor(excess)
        crowded = np.abs([masses[[0, -1]] for masses in step.density.marginals]) > CROWDED * aims.tail
        needed = np.array(step.density.needed_steps(aims.roughness))
        coarse = needed < COARSE * np.array(
            [cells.step * (cells.count < TRAIN_BUDGET.cells) for cells in moved.cells]
        )
        if not crowded.any() and not coarse.any():
            return (
                moved,
                step,
                min(
                    CONTROLLER.factor(excess),
                    (MOST_TERMS - 1.5) / max(step.terms, 1),
                    max(SUBSTEPS / step.substeps, 0.7),
                ),
            )
        boxes = np.array([(cells.low, cells.high) for cells in moved.cells])
        boxes += outward * crowded * 0.2 * np.ptp(boxes, axis=1, keepdims=True)
        steps = np.where(coarse, 0.9 * needed, steps)
    return moved, None, 0.5


def _recut(cells: EvenCells, box: Array, step: float) -> EvenCells:
    """Cells that keep their places keep the density exact."""
    if not 0.97 < step / cells.step < 1.15:
        return EvenCells.covering(box[0], box[1], step)
    return EvenCells.covering(
        cells.low + cells.step * np.round((box[0] - cells.low) / cells.step), box[1], cells.step
    )


def _watched(density: Density) -> Array:
    return np.array(
        [cells.reach(masses, WATCHED) for cells, masses in zip(density.cells, density.marginals, strict=True)]
    )


def _first_motion(
    equation: Equation, density: Density, t: float, stop: float, horizon: float
) -> tuple[Array, float]:
    """The speeds (d, 2) of the watched tails, and a first step."""
    ends = _watched(density)
    middle, half = ends.mean(axis=1), np.ptp(ends, axis=1) / 2
    probes = np.vstack([middle - np.diag(half), middle + np.diag(half)])
    drifts = np.nan_to_num(equation.sde.drift_at(probes, t + 1e-3 * (stop - t))).reshape(2, len(middle), -1)
    speeds = np.diagonal(drifts, axis1=1, axis2=2).T + np.outer(
        5.4 * equation.diffusion.diagonal() / half, [-1, 1]
    )
    return speeds, 1 / (
        4 * np.abs(drifts / half).max() + 2 * np.abs(speeds / half[:, None]).max() + 4 / horizon
    )
