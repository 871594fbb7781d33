"""Reference grids: where each stands, and how it is solved at one resolution.

The pilot only says where to put the box.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.messages import Message, marked
from psdviz._core.progress import Report
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Interval, is_finite
from psdviz.sde.equation.state_space import box_inside
from psdviz.sde.equation.stops import stops
from psdviz.sde.equation.tails import tail_index
from psdviz.sde.errors import COMPARE
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.methods.frames import covering
from psdviz.sde.pilot import Pilot
from psdviz.sde.pilots import Pilots
from psdviz.sde.references.closed_form import TAKES
from psdviz.sde.references.fourier_grid import CHECKPOINTS, SLOWED_MASS, FourierGrid
from psdviz.sde.references.line_grid import LineGrid, extrapolated
from psdviz.sde.references.walled_grid import Extrapolated, Span, WalledGrid

# Jumps fill a line's matrices.
MAX_JUMP_CELLS = 800

LawAt: TypeAlias = Callable[[float], Any]


class ReferenceGrid(Protocol):
    # The resolutions, coarsest first, and the error that no finer one would remove.
    cells: tuple[int, ...]
    floor: float

    def solved(self, cells: int, report: Report, reusing: dict[int, Any]) -> LawAt:
        """`reusing` holds the work of earlier resolutions, and gets this one's."""


def placed_grid(sde: SDE, t_end: float, report: Report) -> ReferenceGrid:
    sde.noise_terms.require(TAKES, "A grid reference", [COMPARE])
    if lacking := _unsupported(sde):
        raise ValueError(Message("There is no grid reference for ", marked(lacking), ".", remedies=[COMPARE]))
    problem = Problem.of(sde, t_end, 1e-3 if sde.dim == 1 else 3e-3)
    if sde.dim > 1 and problem.t_min:
        raise ValueError(
            Message("There is no grid reference for a point start in several dimensions.", remedies=[COMPARE])
        )
    pilot = Pilots(problem, lambda fraction, message: report(0, "Placing the reference grid")).first()
    if (np.diff(box_inside(sde, t_end)) <= 0).any():
        raise ValueError(Message("There is no grid reference for walls that meet.", remedies=[COMPARE]))
    if pilot.remedy:
        raise ValueError("There is no grid reference. " + pilot.remedy)
    if sde.dim > 1 and np.diff(stops(sde, t_end)).min() < t_end / CHECKPOINTS:
        raise ValueError(
            Message("There is no grid reference for short pulses in several dimensions.", remedies=[COMPARE])
        )
    times = np.union1d(np.linspace(problem.t_min, t_end, 21), pilot.breaks.clip(problem.t_min))
    return (_BetweenWalls if sde.walls else _OnALine if sde.dim == 1 else _InABox)(sde, pilot, times)


def _unsupported(sde: SDE) -> str:
    if sde.dim not in BUDGETS:
        return "more than three dimensions"
    if sde.dim > 1 and (sde.walls or sde.noise_terms.formulas):
        return f"{'walls' if sde.walls else 'a formula for `sigma`'} in several dimensions"
    if sde.walls and not sde.has_potential:
        return "walls with any noise but Brownian"
    return ""


def _ticking(report: Report, t_end: float) -> Callable[[float], object]:
    return lambda t: report(t / t_end, "Solving the reference on a grid")


class _OnALine:
    floor = 0.0

    def __init__(self, sde: SDE, pilot: Pilot, times: Array) -> None:
        self.sde, self.t_end, (self.frame, self.ends) = sde, times[-1], _line_box(sde, pilot, times)
        most = MAX_JUMP_CELLS if sde.noise_terms.tail_index < np.inf else np.inf
        self.cells = tuple(count for count in BUDGETS[1].reference_cells if count <= most)

    def solved(self, cells: int, report: Report, reusing: dict[int, Any]) -> LawAt:
        """Richardson's extrapolation needs the grid with half the cells too."""
        for count in sorted({cells // 2, cells} - reusing.keys()):
            reusing[count] = LineGrid(
                self.sde, self.t_end, self.frame, self.ends, count, _ticking(report, self.t_end)
            )
        index = tail_index(self.sde, self.t_end)
        return partial(extrapolated, reusing[cells // 2], reusing[cells], self.frame, index)


class _BetweenWalls:
    floor, cells = 0.0, BUDGETS[1].reference_cells

    def __init__(self, sde: SDE, pilot: Pilot, times: Array) -> None:
        self.sde, self.t_end, (self.space,) = sde, times[-1], pilot.template.spaces
        starts = [
            law.x if isinstance(law, Point) else law.ppf([1e-6, 1 - 1e-6]) for _, law in sde.initial.parts()
        ]
        reached = np.concatenate([pilot.spans(times, [2e-5]).ravel(), *starts])
        far = np.array([reached.min(), reached.max()]) + np.ptp(reached) * np.array([-0.3, 0.3])
        low, high = (
            bound if is_finite(bound) else end for bound, end in zip(self.space.bounds, far, strict=True)
        )
        interval = Interval(low, high, ends=self.space.ends)
        noise = sde.noise_terms.diffusion([np.linspace(*interval.at(0.0).bounds, 3)], self.t_end)[
            0, 0
        ] + np.zeros(3)
        self.span = Span(
            interval, (bool(not noise[0] > 1e-9 * noise[1]), bool(not noise[2] > 1e-9 * noise[1]))
        )

    def solved(self, cells: int, report: Report, reusing: dict[int, Any]) -> LawAt:
        for count in sorted({cells // 2, cells} - reusing.keys()):
            reusing[count] = WalledGrid(self.sde, self.t_end, self.span, count, _ticking(report, self.t_end))
        return Extrapolated(reusing[cells // 2], reusing[cells], self.space)


class _InABox:
    def __init__(self, sde: SDE, pilot: Pilot, times: Array) -> None:
        self.sde, self.pilot, self.times, self.cells = sde, pilot, times, BUDGETS[sde.dim].reference_cells
        tail = 2e-3 if pilot.template.stretched else 2e-5
        self.floor = tail if pilot.template.stretched else SLOWED_MASS
        self.core = covering(Frame.identity(sde.dim), pilot.spans(times, [tail])[0], times)

    def solved(self, cells: int, report: Report, reusing: dict[int, Any]) -> LawAt:
        t_end, box = self.times[-1], self.core + np.ptp(self.core, axis=1, keepdims=True) * [-0.25, 0.25]
        grid = FourierGrid(self.sde, t_end, box, self.core, cells, self._occupancy, _ticking(report, t_end))
        return partial(grid.at, tail_index(self.sde, t_end))

    def _occupancy(self, axes: tuple[Array, ...]) -> Array:
        return (
            self.pilot.sample(Mesh(Frame.identity(len(axes)), axes), self.times[::2]).max(axis=0).clip(min=0)
        )


def _line_box(sde: SDE, pilot: Pilot, times: Array) -> tuple[Frame, Array]:
    """Even cells, or cells that widen away from where the law is narrowest if that saves many."""
    template, core, (space,) = pilot.template, pilot.core(times[-1]), pilot.template.spaces
    bulk, outer = space.to_line(pilot.spans(times, [0.1, 2e-5]))[:, :, 0]
    # The pilot is kept only from t_min, and by then the law may have left its start far behind.
    starts = [
        law.x if isinstance(law, Point) else law.ppf([2e-5, 1 - 2e-5]) for _, law in sde.initial.parts()
    ]
    outer = np.append(outer, space.to_line(np.concatenate(starts)))
    low, high = outer[np.isfinite(outer)].min(), outer[np.isfinite(outer)].max()
    narrowest = bulk[np.ptp(bulk, axis=1).argmin()]
    centre, scale = narrowest.mean(), max(2 * np.ptp(narrowest), abs(narrowest.mean() - bulk[-1].mean()) / 4)
    if sde.noise_terms.tail_index < np.inf:
        centre, scale = (bulk.min() + bulk.max()) / 2, max(np.ptp(narrowest) / 2, np.ptp(bulk.mean(axis=1)))
        ends = np.array([min(low - centre, -1e3 * scale), max(high - centre, 1e3 * scale)]) * 30
    else:
        ends = (
            np.array([low, high])
            - centre
            + (high - low) * np.array([-0.3, 0.3]) * (10 if template.stretched else 1)
        )
    frame = replace(template, centre=np.array([[centre]]), log_scale=np.log([[scale]]), stretched=True)
    frame = core if core.stretched and core.magnification else frame
    return frame, frame.to_model(0, space.from_line(centre + ends))[0]
