"""Every axis's marginal in one chart, side by side."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Layer
from psdviz.plots.panels import Arranged
from psdviz.plots.sde.many_frames import (
    Frames,
    Snapshot,
    bar_layer,
    columns_of,
    counted_ticks,
    outline_layer,
    steps,
)

WIDEST = 0.85  # of the room between two axes, the width of a peak
# An axis this many times narrower than all of them together could not be read on a shared scale.
SQUASHED = 6
NAMED = 10  # axes whose names fit; more are numbered


def marginals_chart(frames: Frames) -> Arranged:
    views = np.array(frames.views)
    shared = np.ptp(views) < SQUASHED * np.ptp(views, axis=1).min()
    curves = [[_curves(moment, frames, axis) for axis in range(frames.dim)] for moment in frames.moments]

    def placed(kind: str, axis: int, same_axis: dict[str, Array]) -> Array:
        state, density = same_axis[kind].T
        peak = max(curve[:, 1].max() for curve in same_axis.values())
        up = state if shared else np.interp(state, views[axis], (0, 1))
        return np.column_stack([axis + 1 + WIDEST * density / peak, up])

    def drawn(kind: str, frame: list[dict[str, Array]]) -> Layer:
        parts = [placed(kind, axis, same_axis) for axis, same_axis in enumerate(frame)]
        if kind == "PSD model":
            return marks.lines(parts, "model", kind, line_width=1.6)
        return bar_layer(parts, kind) if kind == "Samples" else outline_layer(parts)

    own = [
        marks.frames(
            [
                marks.line(*columns_of(frame[axis][kind]), "model", f"{kind}: {name} across, density up")
                for frame in curves
            ]
        )
        for axis, name in enumerate(frames.names)
        for kind in curves[0][0]
    ]
    layers = [marks.frames([drawn(kind, frame) for frame in curves]) for kind in curves[0][0]]
    if frames.has_laws and "Samples" not in curves[0][0]:
        fills = ([placed("PSD model", *pair) for pair in enumerate(frame)] for frame in curves)
        layers.insert(0, marks.frames([marks.polygons(parts, "model", fill_alpha=0.12) for parts in fills]))
    ticks = {place: "x" * (frames.dim <= NAMED) + text for place, text in counted_ticks(frames.dim).items()}
    x = Axis("Axis", (0.8, frames.dim + 1), ticks=ticks)
    y = Axis("State", (views.min(), views.max())) if shared else Axis("Share of the axis’s own range", (0, 1))
    caption = "The density of each axis alone, turned on its side and scaled to its peak."
    return Arranged("Marginals", x, y, layers, caption, own=own)


def _curves(moment: Snapshot, frames: Frames, axis: int) -> dict[str, Array]:
    """One histogram is all that fits. Simulated states are the better check."""
    view, curves = frames.views[axis], {}
    if moment.simulated is not None:
        curves["Simulated"] = steps(moment.simulated[:, axis], view)
    elif moment.samples is not None:
        curves["Samples"] = steps(moment.samples[:, axis], view)
    return curves | ({"PSD model": moment.curve(axis, view)} if moment.law else {})
