"""The interface of a method, and of the candidate of one time window that it is asked to fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation.problem import Problem
from psdviz.sde.methods.layout import AxisLayout
from psdviz.sde.methods.target import Target
from psdviz.sde.pilot import Pilot
from psdviz.sde.results.window import Window

# A fit may follow its tails this many times less deep than they were laid out for, and miss their goal by the
# second factor or by the third over what its centres allow.
FOLLOWED_SLACK, TAIL_SLACK, CENTRES_SLACK = 4.0, 2.0, 6.0


class Method(ABC):
    """A way to give each time window its PSD model. The planner chooses the windows."""

    @abstractmethod
    def for_size(self, counts: tuple[int, ...], time_count: int | None) -> "DirectMethod":
        """Which method a window with these centres is laid out for."""

    @abstractmethod
    def fit(self, candidate: "Candidate", plan: "Plan") -> Window:
        """The window's model, with its measured error."""


class DirectMethod(Method):
    """A method that makes models itself, and does not choose among others."""

    # The centres in time that it gets unless they are given, and the quadrature points that it needs.
    time_centres: int
    points_per_centre: int

    def for_size(self, counts: tuple[int, ...], time_count: int | None) -> "DirectMethod":
        return self

    @abstractmethod
    def best_in_time(self, candidate: "Candidate") -> Array:
        """The closest that its model could come to the target, if only time were limited by its centres."""


@dataclass(frozen=True)
class Candidate:
    """A window before its fit: a layout with the pilot's density at `times`, and the method that it suits."""

    method: DirectMethod
    target: Target
    time: AxisLayout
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
        grid_error, some = np.zeros_like(values), [0, len(values) // 2, -1]
        if twin:  # The difference is mostly the coarser twin's error.
            grid_error[some] = (target.values[some] - twin.sample(target.layout.mesh, self.times[some])) / 2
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


def misfit(window: Window, candidate: Candidate, goal: float) -> float:
    """A window's error over its goal, or that of its tails over theirs or over what its centres allow."""
    target = candidate.target
    attainable = max(TAIL_SLACK, CENTRES_SLACK * target.space_tail_excesses.max())
    followed = window.followed_tail / (FOLLOWED_SLACK * target.goal.depth)
    return max(window.error / goal, followed, window.tail_excess / attainable)


class Plan(Protocol):
    """What a method may ask of the planner."""

    problem: Problem
    # The error that a window should stay within.
    goal: float
    # Those that are done.
    windows: list[Window]

    def tick(self, t: float) -> None:
        """Report progress at a time. It may raise."""

    def enlarged(self, candidate: Candidate) -> Candidate | None:
        """With more centres in space, or None at the limit."""

    def laid_out_for(self, candidate: Candidate, method: DirectMethod, time_count: int) -> Candidate:
        """For another method."""
