"""What the charts of many dimensions show at each time: a law, its draws, and simulated states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Layer, Range
from psdviz.plots.sde.agreement import USUAL, Agreement
from psdviz.plots.sde.film import round_steps, visible
from psdviz.sde import Law, Solution
from psdviz.sde.equation.formula import GRID_AXES, axis_names

MOST_FRAMES = 12  # each costs a square root of the density
MOST_TICKS = 12
POINTS, BINS = 80, 28  # of a marginal's curve, and of a histogram


@dataclass(frozen=True)
class Snapshot:
    """Draws have shape (n, d). Until a model is solved, there are only the simulated ones."""

    law: Law | None
    samples: Array | None = None
    simulated: Array | None = None

    def span(self, axis: int) -> Range:
        if self.law:
            return visible(self.law.marginal(axis))
        assert self.simulated is not None
        low, high = np.quantile(self.simulated[:, axis], [0.001, 0.999])
        margin = 0.05 * (high - low) or 0.5
        return low - margin, high + margin

    def curve(self, axis: int, view: Range) -> Array:
        """Points (n, 2) of a marginal density."""
        assert self.law
        low, high = np.clip(self.span(axis), *view)
        x = np.linspace(low, high, POINTS)
        return np.column_stack([x, self.law.marginal(axis).pdf(x)])


@dataclass(frozen=True)
class Frames:
    moments: Sequence[Snapshot]
    dim: int
    held: Sequence[Range] = ()  # views to keep, in place of those that would fit

    @property
    def has_laws(self) -> bool:
        return self.moments[0].law is not None

    @property
    def names(self) -> Sequence[str]:
        return axis_names(self.dim)

    @cached_property
    def views(self) -> list[Range]:
        """For each axis, the range that holds every frame."""
        if self.held:
            return list(self.held)
        spans = np.array([[moment.span(axis) for moment in self.moments] for axis in range(self.dim)])
        return [(float(ends.min()), float(ends.max())) for ends in spans]


@dataclass(frozen=True)
class AxesAgreement(Agreement):
    """Its distances are the largest of `dim` axes, so noise alone takes them further than on one."""

    dim: int

    @property
    def noise(self) -> Array:
        return np.asarray(special.kolmogi(special.kolmogorov(USUAL) / self.dim) / np.sqrt(self.counts))


def step_times(solution: Solution, most: int = MOST_FRAMES) -> list[float]:
    """The start, and ends of steps, where a law is cheapest. Of many, those nearest to even times."""
    if solution.sde.dim <= GRID_AXES:  # where any time is as cheap
        return list(round_steps(solution.t_min, solution.t_end, most - 1).tolist())
    times = np.array([solution.t_min, *(window.end for window in solution.windows)])
    if len(times) > most:
        even = np.linspace(times[0], times[-1], most)
        times = np.unique(times[np.abs(times - even[:, None]).argmin(axis=1)])
    return list(times.tolist())


def steps(draws: Array, view: Range) -> Array:
    """The outline (n, 2) of a histogram, scaled as a density."""
    low, high = np.clip([draws.min(), draws.max()], *view)
    counts, edges = np.histogram(draws, BINS, (low, high) if low < high else view)
    heights = counts / (len(draws) * np.diff(edges))
    return np.column_stack([np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]])


def counted_ticks(count: int) -> dict[float, str]:
    """At 1, 2, …, or at every other one where a phone would have no room."""
    stride = 1 if count <= MOST_TICKS else 2
    return {float(place): str(place) for place in range(stride, count + 1, stride)}


def columns_of(points: Array) -> tuple[Array, Array]:
    return points[:, 0], points[:, 1]


def bar_layer(outlines: Sequence[Array], label: str = "") -> Layer:
    return marks.polygons(outlines, "samples", label, fill_alpha=0.4)


def outline_layer(outlines: Sequence[Array]) -> Layer:
    return marks.lines(outlines, "reference", "Simulated", line_dash="solid", line_width=0.8)
