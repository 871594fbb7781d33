"""Laws at several times, with the range of space that is worth looking at."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots.chart import Range
from psdviz.plots.sde.spread import centre_and_spread
from psdviz.sde import Solution

FRAMES = {1: 51, 2: 21, 3: 11}  # about, by dimension
ROUND_STEPS = (1, 2, 4, 5, 10)
FAINT = 0.006  # of a law's peak: a lower density cannot be told from zero on screen
PROBES = 1 / (1 + np.exp(-np.linspace(-7.5, 7.5, 41)))  # quantiles, closer together in the tails
SCOUTS = 9  # frames whose quantiles set the view; the frames between them differ little
HEADROOM = 1.7  # above the peaks of the later frames
POINTS = 130  # across the view, and as many again across each law, which may be far narrower
SINGULAR = 0.04  # of a law's span: how far from a wall its height is read, if it rises towards that wall
OFF_THE_WALL = 2e-3  # of a law's span: nearer to a wall the model is loose, and the density may be infinite


class Film:
    """One law for each frame. A film of one frame gives still layers."""

    def __init__(self, laws: Sequence[Any], times: Sequence[float] | Array = (0.0,)) -> None:
        self.laws, self.times = list(laws), np.asarray(times, dtype=float)
        self.dim: int = laws[0].dim

    @classmethod
    def of(cls, solution: Solution, frames: int | None = None) -> "Film":
        """At so many even times, or by default at those of `round_times`."""
        times = np.linspace(solution.t_min, solution.t_end, frames) if frames else round_times(solution)
        return cls([solution.at(t) for t in times], times)

    @cached_property
    def marginals(self) -> list["Film"]:
        if self.dim == 1:
            return [self]
        return [Film([law.marginal(axis) for law in self.laws], self.times) for axis in range(self.dim)]

    @cached_property
    def spans(self) -> Array:
        """Where each law of a 1-D film is visible, shape (frames, 2)."""
        frames = np.arange(len(self.laws))
        scouts = np.unique(np.round(np.linspace(0, 1, SCOUTS) ** 2 * frames[-1]).astype(int))
        ends = np.array([visible(self.laws[scout]) for scout in scouts])
        spans = np.column_stack([np.interp(frames, scouts, end) for end in ends.T])
        return self.supports if self.laws[0].is_periodic[0] else spans.clip(*self.supports.T[..., None])

    @cached_property
    def supports(self) -> Array:
        """The ends between which each law of a 1-D film lives, shape (frames, 2)."""
        return np.array([law.support[0] for law in self.laws])

    @property
    def view(self) -> Range:
        return float(self.spans[:, 0].min()), float(self.spans[:, 1].max())

    @cached_property
    def grids(self) -> Array:
        """The points at which to draw each law of a 1-D film, shape (frames, points)."""
        grids, view = [], self.view
        for (low, high), support in zip(self.spans, self.supports, strict=True):
            first, last = np.clip(view, *(support + OFF_THE_WALL * (high - low) * np.array([1, -1])))
            points = np.r_[np.linspace(first, last, POINTS), np.linspace(low, high, POINTS + 2)[1:-1]]
            grids.append(np.sort(points))
        return np.array(grids)

    @cached_property
    def densities(self) -> Array:
        return np.array([law.pdf(x) for law, x in zip(self.laws, self.grids, strict=True)])

    @cached_property
    def readings(self) -> list[str]:
        """The centre and the spread of each law of a 1-D film."""
        return [*map(centre_and_spread, self.laws)]

    @cached_property
    def peaks(self) -> Array:
        """The height that each law of a 1-D film needs."""
        return np.array([*map(peak, self.grids, self.densities)])


def round_times(solution: Solution) -> Array:
    """Both ends of the solution, and between them the multiples of a round step."""
    return round_steps(solution.t_min, solution.t_end, FRAMES[solution.sde.dim])


def round_steps(first: float, last: float, about: int) -> Array:
    wanted = (last - first) / (about - 1)
    steps = 10 ** np.floor(np.log10(wanted)) * np.array(ROUND_STEPS)
    step = steps[np.abs(np.log(steps / wanted)).argmin()]
    multiples = np.arange(np.floor(first / step + 1.25), np.ceil(last / step - 0.25))
    return np.array([first, *(float(f"{t:.12g}") for t in step * multiples), last])


def visible(law: Any) -> Range:
    x = law.ppf(PROBES)
    density = law.pdf(x)
    shown = x[density >= FAINT * peak(x, density)]
    margin = 0.04 * (shown[-1] - shown[0])
    return float(shown[0] - margin), float(shown[-1] + margin)


def peak(x: Array, density: Array) -> float:
    """The largest of these values, unless it is at a wall, where a density can rise without bound."""
    if 0 < density.argmax() < len(density) - 1:
        return float(density.max())
    away = np.abs(x - x[density.argmax()]) >= SINGULAR * np.ptp(x)
    return float(min(density.max(), HEADROOM * density[away].max()))


def ceiling(peaks: Array) -> float:
    """The top of a scale for most frames. A start may be a spike, so later frames' peaks limit it."""
    return float(min(np.nanmax(peaks), HEADROOM * np.nanmax(peaks[len(peaks) // 2 :])))
