"""A function of the state: a curve on a line, and a map in the plane."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.sde.laws import plane_of
from psdviz.plots.sde.walls import with_walls
from psdviz.sde import SDE

# The points of a curve, and on each axis of a map.
POINTS, MAP_POINTS = 300, 64


def state_grid(box: Array) -> Array:
    """Points (p,) along a line, or (rows, columns, 2) at the middles of a map's pixels."""
    if len(box) == 1:
        return np.linspace(box[0, 0], box[0, 1], POINTS)
    shares = (np.arange(MAP_POINTS) + 0.5) / MAP_POINTS
    return np.stack(np.meshgrid(*(low + (high - low) * shares for low, high in box)), axis=-1)


def state_chart(title: str, label: str, sde: SDE, box: Array, frames: Array, caption: str) -> Chart:
    """A function of the state, as a curve or a map. `frames` has its values on `state_grid`, at each time."""
    across, up = (box[0, 0], box[0, 1]), (box[-1, 0], box[-1, 1])
    x = Axis("State x", across)
    if sde.dim == 1:
        curves = marks.frames([marks.line(state_grid(box), values, "model") for values in frames])
        return with_walls(Chart(title, x, Axis(label), [curves], caption), sde)
    low, high = frames.min(), frames.max()
    is_signed, size = low < -0.02 * high and high > -0.02 * low, max(high, -low)
    scale, limits = (
        ("signed", (-size, size)) if is_signed else ("model", (low, high if high > low else low + 1))
    )
    maps = marks.frames([marks.image(values, across, up, scale, limits, label) for values in frames])
    return with_walls(plane_of(title, across, up, [maps], caption), sde)
