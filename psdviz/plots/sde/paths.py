"""Charts of simulated paths, and of a drift that was fitted to a table."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.sde.exits import by_wall, exits_of
from psdviz.plots.sde.walls import TIME, circles, with_walls
from psdviz.plots.theme import DARK_ORANGE
from psdviz.sde import SDE, Paths, TableDrift
from psdviz.sde.equation.formula import AXES

JUMP = 15  # a step this many times the median step is a jump: ten standard deviations of a Brownian one


@draws(Paths)
def paths_charts(paths: Paths, *, shown: int = 8) -> list[Chart]:
    """The first `shown` paths against time, and in the plane if they have two axes."""
    sde, dim = paths.sde, paths.values.shape[2]
    x = paths.values[:, :shown, 0]
    order = np.argsort(np.nanmin(x, axis=0, initial=np.inf) - np.nanmax(x, axis=0, initial=-np.inf))
    runs = [_run(paths, index) for index in order]
    jumps = np.zeros(len(runs[0]) - 1, bool) if sde and not sde.noise_terms.jumps else _jumps(runs[0])
    caption = "Each line is one run of the equation, simulated step by step."
    charts = []
    for axis, name in enumerate(AXES[:dim]):
        layers = _layers(runs, [0, axis + 1], jumps, sde)
        if paths._exits:
            exits = np.array([run[-1] for run in runs])[np.isfinite(paths.exit_time()[order])]
            layers.append(_ends(exits[:, [0, axis + 1]], "Exit"))
        time = Axis(TIME, (paths.times[0], paths.times[-1]))
        charts.append(Chart(f"Paths of {name}", time, Axis(f"State {name}"), layers, caption))
    if dim == 2:
        layers = [*_layers(runs, [1, 2], jumps, sde), _ends(np.array([run[-1, 1:] for run in runs]), "End")]
        charts.insert(0, Chart("Paths in the plane", Axis("State x"), Axis("State y"), layers, caption))
    return [with_walls(chart, sde) for chart in charts]


def _run(paths: Paths, index: int) -> Array:
    """One path as rows (t, x, …). If a wall absorbs it, the last row is on that wall."""
    rows = np.column_stack([paths.times, paths.values[:, index]])
    inside = rows[~np.isnan(rows[:, 1])]
    if paths.sde is None or not paths._exits:
        return inside
    for side in exits_of(paths.sde):
        if np.isfinite(t := by_wall(paths, side)[index]):
            last = (inside if len(inside) else rows)[-1].copy()
            last[[0, side[0] + 1]] = t, paths.sde.boundaries[side].at(t)
            return np.vstack([inside, last])
    return inside


def _jumps(run: Array) -> Array:
    sizes = np.abs(np.diff(run[:, 1:], axis=0))
    return np.asarray((sizes > JUMP * np.median(sizes, axis=0) if len(sizes) else sizes).any(axis=1))


def _wraps(run: Array, sde: SDE | None) -> Array:
    """The steps that cross the joined ends of a circle."""
    if sde is None:
        return np.zeros(len(run) - 1, bool)
    half_turns = np.full(sde.dim, np.inf)
    for axis in circles(sde):
        half_turns[axis] = (sde.boundaries[axis, 1].position - sde.boundaries[axis, 0].position) / 2
    return np.asarray((np.abs(np.diff(run[:, 1:], axis=0)) > half_turns).any(axis=1))


def _layers(runs: list[Array], columns: list[int], jumps: Array, sde: SDE | None) -> list[Layer]:
    """The first path stands out with its jumps marked: many equal ones could not be told apart."""

    def pieces(run: Array, breaks: Array) -> list[Array]:
        return np.split(run[:, columns], np.flatnonzero(breaks) + 1)

    first, *others = runs
    steps = np.flatnonzero(jumps)
    (x0, y0), (x1, y1) = first[steps][:, columns].T, first[steps + 1][:, columns].T
    faint = [piece for run in others for piece in pieces(run, _wraps(run, sde))]
    bold = pieces(first, jumps | _wraps(first, sde))
    return [
        marks.lines(faint, "samples", "Paths", line_width=1, line_alpha=0.5),
        marks.lines(bold, "samples", "Widest path", line_width=1.6, line_color=DARK_ORANGE),
        marks.segments(x0, y0, x1, y1, "reference", "Its jumps" if steps.size else "", line_dash="dotted"),
    ]


def _ends(points: Array, label: str) -> Layer:
    return marks.points(points[:, 0], points[:, 1], "reference", label, marker="circle", size=6)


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
