"""The probability current: a curve on a line, and a map with arrows in the plane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.text import percent
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.sde.fields import PIXELS, between_walls, off_the_walls
from psdviz.plots.sde.film import Film, ceiling
from psdviz.plots.sde.laws import arrows, plane, plane_of
from psdviz.plots.sde.walls import with_walls
from psdviz.sde import Solution
from psdviz.sde.results.currents import ALLOWED, Current

TITLE = "Probability current"


@dataclass(frozen=True)
class Currents:
    """One for each frame of the film."""

    solution: Solution
    film: Film
    frames: Sequence[Current]

    @classmethod
    def of(cls, solution: Solution, film: Film) -> Self:
        return cls(solution, film, [solution.current_field(t) for t in film.times])

    @property
    def doubt(self) -> str:
        """All frames have one scale, so the error of a current that has died away does not show."""
        peaks, errors = np.transpose([(frame.peak, frame.error) for frame in self.frames])
        worst = np.max(errors / np.maximum(peaks, ceiling(peaks) or np.finfo(float).tiny))
        if worst <= ALLOWED:
            return ""
        size = f"{percent(worst)} of its peak" if worst < 1 else "all of its size"
        return f"The current may be off by {size}. Lower the tolerance to see it better."

    def chart(self) -> Chart:
        chart = self._curves() if self.film.dim == 1 else self._map()
        return replace(chart, caption=f"{chart.caption} {self.doubt}".strip())

    def _curves(self) -> Chart:
        film = self.film
        values = np.array(
            [frame.at(x[:, None])[:, 0] for x, frame in zip(film.grids, self.frames, strict=True)]
        )
        bottom, top = -ceiling(-np.minimum(values, 0).min(axis=1)), ceiling(np.maximum(values, 0).max(axis=1))
        view = bottom - (top - bottom) / 20, top + (top - bottom) / 20
        curves = [marks.line(x, flow, "model", "Current") for x, flow in zip(film.grids, values, strict=True)]
        layers = [marks.horizontals(0, "guide"), marks.frames(curves)]
        caption = "The probability that crosses x in unit time; positive is to the right."
        axes = Axis("State x", film.view), Axis("Current J(x)", view)
        return with_walls(Chart(TITLE, *axes, layers, caption), self.solution.sde, film.times)

    def _map(self) -> Chart:
        film, sde = self.film, self.solution.sde
        by_time = dict(zip(film.times, self.frames, strict=True))

        def sure(points: Array, t: float) -> Array:
            """Each frame's arrows have their own scale, which would magnify a mere error."""
            vectors = by_time[t].at(points)
            return np.asarray(vectors * (np.linalg.norm(vectors, axis=1, keepdims=True) > by_time[t].error))

        x, y, points = plane(film, PIXELS)
        values = np.linalg.norm(off_the_walls(lambda at, t: by_time[t].at(at), sde, film, points), axis=2)
        limits = 0, ceiling(np.nanmax(values, axis=1))
        images = [marks.image(frame.reshape(PIXELS, -1), x, y, "model", limits, "|J|") for frame in values]
        caption = "J is the flow of probability: darker is stronger, and arrows show where it surely goes."
        chart = plane_of(TITLE, x, y, [marks.frames(images), arrows(film, sure, "Direction")], caption)
        return between_walls(chart, sde, film)
