"""The interface of a method, and of the draft of one time window that it is asked to fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.methods.layout import Axis
from psdviz.sde.methods.target import Target
from psdviz.sde.results.window import Window

# A fit may follow its tails this many times less deep than they were drafted for: at best, and at worst.
FOLLOWED_SLACK = (4.0, 25.0)
# Beyond its reach it may have this many times the floor. Gaussian tails, which the centres hold exactly, get
# the least slack; under others, what the centres cannot hold piles up at the outer ones.
FLOOR_SLACK = (2.0, 500.0)
# The centres' own excess in the tails, at the two ends of those ranges.
HARDNESS = (0.03, 0.5)


class Method(ABC):
    """A way to give each time window its PSD model. The planner chooses the windows."""

    @abstractmethod
    def for_size(self, counts: tuple[int, ...], time_count: int | None) -> "DirectMethod":
        """Which method a window with these centres is drafted for."""

    @abstractmethod
    def fit(self, draft: "Draft", plan: "Plan") -> Window:
        """The window's model, with its measured error."""


class DirectMethod(Method):
    """A method that makes models itself, and does not choose among others."""

    # The centres in time that it gets unless they are given, and the quadrature points that it needs.
    time_centres: int
    points_per_centre: int

    def for_size(self, counts: tuple[int, ...], time_count: int | None) -> "DirectMethod":
        return self

    @abstractmethod
    def best_in_time(self, draft: "Draft") -> Array:
        """The closest that its model could come to the target, if only time were limited by its centres."""


@dataclass(frozen=True)
class Draft:
    """A window before its fit: a layout with the pilot's density at `times`, and the method that it suits."""

    method: DirectMethod
    target: Target
    time: Axis
    times: Array
    pilot: Pilot

    @cached_property
    def time_error(self) -> float:
        return self.target.shape_error(self._best_in_time)

    @cached_property
    def time_tail_excess(self) -> float:
        return self.target.tail_excess(self._best_in_time, floor=False)

    def window(self, model: LatticeModel, report: SolverReport) -> Window:
        """With `model`, measured against the pilot."""
        target, twin = self.target, self.pilot.twin
        values = np.moveaxis(model.on_grid([*target.grids, self.times]), -1, 0)
        # The difference is mostly the coarser twin's error.
        grid_error = (
            (target.values[-1:] - twin.sample(target.layout.mesh, self.times[-1:])) / 2
            if twin
            else 0 * values[-1:]
        )
        return Window(
            model,
            target.layout.frame,
            report,
            target.error(values),
            target.followed_tail(values, grid_error, self.pilot.edge),
            discrepancy=target.discrepancy(values, grid_error),
            tail_excess=target.tail_excess(values),
        )

    @cached_property
    def _best_in_time(self) -> Array:
        return self.method.best_in_time(self)


def misfit(window: Window, draft: Draft, goal: float) -> float:
    """A window's error over its goal, or that of its tails over theirs or over what its centres allow."""
    hardness = np.log(draft.target.space_tail_excesses.max() + 1e-9)
    depth, floor = (
        np.exp(np.interp(hardness, np.log(HARDNESS), np.log(slack)))
        for slack in (FOLLOWED_SLACK, FLOOR_SLACK)
    )
    return max(
        window.error / goal,
        window.followed_tail / (depth * draft.target.goal.depth),
        window.tail_excess / floor,
    )


class Plan(Protocol):
    """What a method may ask of the planner."""

    problem: Problem
    # The error that a window should stay within.
    goal: float
    # Those that are done.
    windows: list[Window]

    def tick(self, t: float) -> None:
        """Report progress at a time. It may raise."""

    def enlarged(self, draft: Draft) -> Draft | None:
        """With more centres in space, or None at the limit."""

    def redrafted(self, draft: Draft, method: DirectMethod, time_count: int) -> Draft:
        """For another method."""
