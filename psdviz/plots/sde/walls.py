"""An equation's walls, drawn on any chart that has a state on one of its axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Chart, Layer, Range
from psdviz.sde import SDE
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.walls import SIDES, Boundary, Side

TIME = "Time t"
MARGIN = 0.14  # of the view: the room beyond a wall, into which it can be dragged
NEAR = 1.0  # of the view: a wall that is further from it would squeeze the law, and stays out of sight
TRACK_POINTS = 200
LOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "absorbing": ("Absorbing", {"line_dash": "dashed"}),
    "reflecting": ("Reflecting", {}),
    "periodic": ("Joined ends", {"line_dash": "dotted", "line_width": 1.6}),
}


def wall_name(side: Side, dim: int) -> str:
    return f"{SIDES[side[1]]} wall" + f" of {AXES[side[0]]}" * (dim > 1)


def handle_of(side: Side) -> str:
    return f"{AXES[side[0]]} {SIDES[side[1]]}"


def circles(sde: SDE) -> list[int]:
    """The axes that are periodic."""
    return [axis for (axis, side), wall in sde.boundaries.items() if side and wall.end.tag == "periodic"]


def with_walls(chart: Chart, sde: SDE | None, times: Sequence[float] | Array = (0.0,)) -> Chart:
    """`times` are those of the chart's frames."""
    for name in "xy":
        for side, wall in sde.boundaries.items() if sde else ():
            if getattr(chart, name).label == f"State {AXES[side[0]]}":
                chart = _with_wall(chart, name, side, wall, np.asarray(times, dtype=float))
    return chart


def _with_wall(chart: Chart, name: str, side: Side, wall: Boundary, times: Array) -> Chart:
    timed = chart.x.label == TIME
    times = np.linspace(*chart.range("x"), TRACK_POINTS) if timed else times
    places, (low, high), outward = wall.at(times), chart.range(name), 2 * side[1] - 1
    near = places[(low - NEAR * (high - low) < places) & (places < high + NEAR * (high - low))]
    if not near.size:
        return chart
    joined = wall.end.tag == "periodic"
    ends = [low, high, *(near + outward * MARGIN * (high - low) / (6 if joined or timed else 1))]
    view = min(ends), max(ends)
    # Well past the axes, which may show a little more than is asked of them.
    far, across = _beyond(view)[side[1]], _beyond(_extent(chart, "y" if name == "x" else "x"))
    label, style = LOOKS[wall.end.tag]
    if timed and wall.moves:
        shade = marks.band(times, places, far, "wall", fill_alpha=0.1)
        line = marks.line(times, places, "wall", label, **style)
    else:
        places = places if wall.moves else places[:1]
        span = marks.verticals if name == "x" else marks.horizontals
        shade = marks.frames([_shade(name, (place, far), across) for place in places])
        line = marks.frames([span(place, "wall", label, **style) for place in places])
        line = replace(line, handle="" if joined else handle_of(side))
    # Whatever else fitted the data must not grow to hold the shade.
    axes = {other: replace(getattr(chart, other), range=chart.range(other)) for other in "xy"}
    axes[name] = replace(axes[name], range=view)
    return replace(chart, **axes, layers=[*chart.layers, replace(shade, shading=True), line])


def _extent(chart: Chart, name: str) -> Range:
    low, high = chart.range(name)
    return low, max([high, *getattr(chart, name).tops])


def _beyond(view: Range) -> Range:
    low, high = view
    return low - 3 * (high - low), high + 3 * (high - low)


def _shade(name: str, along: Range, across: Range) -> Layer:
    x, y = (along, across) if name == "x" else (across, along)
    return marks.boxes(min(x), max(x), min(y), max(y), "wall", fill_alpha=0.1)
