"""What the charts of the equation's terms share: the residual's and the current's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots.chart import Chart
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.walls import with_walls
from psdviz.sde import SDE

PIXELS = 48
BESIDE_A_WALL = 0.04  # of the view: there the model's slopes are loose, and so is whatever is made of them


def off_the_walls(field: Callable[[Array, float], Array], sde: SDE, film: Film, points: Array) -> Array:
    """`field` in each frame, and NaN beside a wall or beyond it."""
    frames = []
    for t in film.times:
        values = np.array(field(points, t))
        for (axis, side), wall in sde.boundaries.items():
            distance = (1 - 2 * side) * (points.reshape(len(points), -1)[:, axis] - wall.at(t))
            low, high = film.marginals[axis].view
            values[distance < BESIDE_A_WALL * (high - low)] = np.nan
        frames.append(values)
    return np.array(frames)


def between_walls(chart: Chart, sde: SDE, film: Film) -> Chart:
    left_out = " Near the ends it is too loose to draw." * bool(sde.walls)
    return with_walls(replace(chart, caption=chart.caption + left_out), sde, film.times)
