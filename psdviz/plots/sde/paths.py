"""Charts of simulated paths, and of a drift that was fitted to a table."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.theme import DARK_ORANGE
from psdviz.sde import Paths, TableDrift
from psdviz.sde.equation.formula import AXES

JUMP = 15  # a step this many times the median step is a jump: ten standard deviations of a Brownian one


@draws(Paths)
def paths_charts(paths: Paths, *, shown: int = 8) -> list[Chart]:
    """The first `shown` paths against time, and in the plane if they have two axes."""
    values = paths.values[:, :shown]
    values = values[:, np.argsort(-np.ptp(values[..., 0], axis=0))]
    sizes = np.abs(np.diff(values[:, 0], axis=0))
    jumps = (sizes > JUMP * np.median(sizes, axis=0)).any(axis=1)
    times = np.broadcast_to(paths.times[:, None], values.shape[:2])
    caption = "Each line is one run of the equation, simulated step by step."
    charts = [
        Chart(
            f"Paths of {name}",
            Axis("Time t", (times.min(), times.max())),
            Axis(f"State {name}"),
            _layers(times, along, jumps),
            caption,
        )
        for name, along in zip(AXES, np.moveaxis(values, 2, 0), strict=False)
    ]
    if values.shape[2] == 2:
        layers = _layers(values[..., 0], values[..., 1], jumps)
        layers.append(
            marks.points(values[-1, :, 0], values[-1, :, 1], "reference", "End", marker="circle", size=6)
        )
        charts.insert(0, Chart("Paths in the plane", Axis("State x"), Axis("State y"), layers, caption))
    return charts


def _layers(x: Array, y: Array, jumps: Array) -> list[Layer]:
    """The first path stands out with its jumps marked: many equal ones could not be told apart."""
    first, *others = np.stack([x, y], axis=-1).transpose(1, 0, 2)
    steps = np.flatnonzero(jumps)
    (x0, y0), (x1, y1) = first[steps].T, first[steps + 1].T
    return [
        marks.lines(others, "samples", "Paths", line_width=1, line_alpha=0.5),
        marks.lines(
            np.split(first, steps + 1), "samples", "Widest path", line_width=1.6, line_color=DARK_ORANGE
        ),
        marks.segments(x0, y0, x1, y1, "reference", "Its jumps" if steps.size else "", line_dash="dotted"),
    ]


@draws(TableDrift)
def drift_chart(drift: TableDrift) -> Chart:
    low, high = np.min(drift.x), np.max(drift.x)
    x = np.linspace(low - (high - low) / 10, high + (high - low) / 10, 300)
    every = -(-len(drift.x) // 2000)  # a screen cannot show more points
    layers = [
        marks.horizontals(0, "guide"),
        marks.line(x, drift(x[:, None], 0.0), "model", "Fitted drift"),
        marks.points(drift.x[::every], drift.values[::every], "samples", "Table", size=7),
    ]
    caption = "A sum of Gaussian kernels through the table. Beyond the table it is a guess."
    return Chart("Drift from a table", Axis("State x"), Axis("Drift μ(x)"), layers, caption)
