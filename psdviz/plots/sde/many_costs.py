"""Charts of the study of cost against dimension. They also draw one that has few rows yet, or none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psdviz._core.study import Row, Study
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.sde.studies.dimension import GRID, SIMULATION, TRAIN

ROLES = {GRID: "reference", SIMULATION: "samples", TRAIN: "model"}
# How far above the other methods the axis follows the grid. Any further, and they could not be told apart.
HEADROOM = 1e4
LEGEND = "Filled marks are measured, and hollow ones extrapolated."


@draws("cost_against_dimension")
def cost_charts(study: Study) -> list[Chart]:
    paths = study.details.get("paths", 0)
    timed = f"Simulation has {paths:,} paths of {study.details['steps']} steps." if paths else ""
    return [
        _chart(study, "Time against d", "seconds", "CPU seconds", timed),
        _chart(study, "Size against d", "numbers", "Numbers that hold the law", ""),
    ]


def _chart(study: Study, title: str, column: str, label: str, remark: str) -> Chart:
    rows = [row for row in study.rows if np.isfinite(row[column])]
    layers = [layer for method in ROLES for layer in _series(rows, method, column)]
    if missed := [row for row in rows if not row["converged"]]:
        style: dict[str, Any] = {"marker": "circle_x", "size": 15, "fill_alpha": 0}
        layers.append(marks.points(*_points(missed, column), "error", "Tolerance missed", **style))
    view = None
    if within := [row[column] for row in rows if row["measured"] or row["method"] != GRID]:
        last = max(rows, key=lambda row: row[column])
        view = min(within) / 2, min(HEADROOM * max(within), 3 * last[column])
        if last[column] > view[1]:
            remark += f" The grid goes on to {last[column]:.0e} at d = {last['dim']}."
    dims = study.details.get("dims", [2, 4])
    x = Axis("Dimension d", (dims[0] - 0.5, dims[-1] + 0.5), ticks={float(dim): str(dim) for dim in dims})
    return Chart(title, x, Axis(label, view, log=True), layers, f"{LEGEND} {remark.strip()}".strip())


def _series(rows: Sequence[Row], method: str, column: str) -> list[Layer]:
    own, role, name = [row for row in rows if row["method"] == method], ROLES[method], method.capitalize()
    measured, extrapolated = ([row for row in own if row["measured"] == kind] for kind in (True, False))
    layers = [marks.line(*_points(measured, column), role, line_dash="solid", line_width=1.8)]
    if extrapolated:
        onward = _points([*measured[-1:], *extrapolated], column)
        layers.append(marks.line(*onward, role, line_dash="dashed", line_width=1.4))
        hollow = f"{name}, extrapolated"
        layers.append(marks.points(*_points(extrapolated, column), role, hollow, fill_color="white"))
    return [*layers, marks.points(*_points(measured, column), role, name if measured else "")]


def _points(rows: Sequence[Row], column: str) -> tuple[list[float], list[float]]:
    return [row["dim"] for row in rows], [row[column] for row in rows]
