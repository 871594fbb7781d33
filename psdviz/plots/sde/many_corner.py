"""The corner plot of a law in many dimensions: each chosen axis alone, and each pair of them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from contourpy import contour_generator

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Layer
from psdviz.plots.panels import Arranged, Panel, panel_axis
from psdviz.plots.sde.many_frames import Frames, Snapshot, bar_layer, columns_of, outline_layer, steps
from psdviz.plots.theme import GUIDE
from psdviz.sde import Law

NODES = 44  # on each side of the lattice that contours are read from
DOTS = 500  # in one panel; more would hide the contours
MASSES = (0.9, 0.5)  # inside the contours
TALLEST = 0.8  # of a panel, the height of a marginal's peak
HEADING = 0.07  # of the chart: the room above it, for the name of the first axis
DOT_STYLE: dict[str, Any] = {"marker": "circle", "size": 2.6, "line_color": None, "fill_alpha": 0.7}


@dataclass(frozen=True)
class _Piece:
    """Points (n, 2) in their own units, with NaN between strokes, for the panel where two stretches meet."""

    kind: str
    points: Array
    across: Panel
    up: Panel

    @property
    def placed(self) -> Array:
        return np.column_stack([self.across.place(self.points[:, 0]), self.up.place(self.points[:, 1])])


def corner_chart(frames: Frames, axes: Sequence[int]) -> Arranged:
    count = len(axes)
    columns = [Panel(frames.names[axis], frames.views[axis], index) for index, axis in enumerate(axes)]
    rows = [replace(column, index=count - 1 - column.index) for column in columns]
    pieces = [_pieces(moment, axes, columns, rows) for moment in frames.moments]
    kinds = dict.fromkeys(piece.kind for piece in pieces[0])
    layers = [
        marks.frames(
            [_drawn(kind, [piece.placed for piece in frame if piece.kind == kind]) for frame in pieces]
        )
        for kind in kinds
    ]
    own = [marks.frames([*map(_in_own_units, same)]) for same in zip(*pieces, strict=True)]
    caption = "On the diagonal, each axis alone. Below it, each pair of axes"
    caption += ", with contours round 50% and 90% of the model’s law." if frames.has_laws else "."
    downwards = ", ".join(row.name for row in rows[1:]) + ", from the top" * (count > 2)
    return Arranged(
        "Corner plot",
        panel_axis(f"{', '.join(column.name for column in columns)}, from the left", columns, count),
        replace(panel_axis(downwards, rows[1:], count), range=(0, count * (1 + HEADING))),
        [*_furniture(columns, rows), *layers],
        caption,
        own=own,
    )


def _pieces(moment: Snapshot, axes: Sequence[int], columns: list[Panel], rows: list[Panel]) -> list[_Piece]:
    pieces = []
    dots, kind = (moment.samples, "Samples") if moment.law else (moment.simulated, "States")
    for first, second in itertools.combinations(range(len(axes)), 2):
        pair, across, up = [axes[first], axes[second]], columns[first], rows[second]
        if dots is not None:
            pieces.append(_Piece(kind, dots[:DOTS, pair], across, up))
        if moment.law:
            pieces.append(_Piece("Contours", _contours(moment.law.marginal(pair)), across, up))
    for axis, across, row in zip(axes, columns, rows, strict=True):
        curves = {
            kind: steps(draws[:, axis], across.view)
            for kind, draws in (("Bars", moment.samples), ("Simulated", moment.simulated))
            if draws is not None
        }
        if moment.law:
            curves["PSD model"] = moment.curve(axis, across.view)
        top = max(curve[:, 1].max() for curve in curves.values()) / TALLEST
        pieces += [
            _Piece(kind, curve, across, Panel("density", (0, top), row.index))
            for kind, curve in curves.items()
        ]
    order = ["Bars", "Samples", "States", "Simulated", "Contours", "PSD model"]
    return sorted(pieces, key=lambda piece: order.index(piece.kind))


def _contours(pair: Law) -> Array:
    """On a lattice over this one law, which may be far narrower than the view."""
    low, high = np.transpose([pair.marginal(axis).ppf([1e-4, 1 - 1e-4]) for axis in (0, 1)])
    x, y = np.linspace(low, high, NODES).T
    density = pair.pdf(np.stack(np.meshgrid(x, y), axis=-1))
    falling = np.sort(density, axis=None)[::-1]
    levels = np.interp(MASSES, np.cumsum(falling) / falling.sum(), falling)
    tracer = contour_generator(x, y, density, line_type="Separate")
    return _points(
        marks.lines([np.asarray(line) for level in levels for line in tracer.lines(level)], "model")
    )


def _points(layer: Layer) -> Array:
    return np.column_stack([layer.data["x"], layer.data["y"]])


def _drawn(kind: str, parts: Sequence[Array]) -> Layer:
    match kind:
        case "Samples":
            return marks.points(*columns_of(np.vstack(parts)), "samples", kind, **DOT_STYLE)
        case "States":
            return marks.points(
                *columns_of(np.vstack(parts)), "reference", "", **DOT_STYLE | {"fill_alpha": 0.4}
            )
        case "Bars":
            return bar_layer(parts)
        case "Simulated":
            return outline_layer(parts)
        case "Contours":
            return marks.lines(parts, "model", line_width=1.6)
    return marks.lines(parts, "model", kind, line_width=2)


def _in_own_units(piece: _Piece) -> Layer:
    name = {"Bars": "Samples", "States": "Simulated"}.get(piece.kind, piece.kind)
    return marks.line(
        *columns_of(piece.points), "model", f"{name}: {piece.across.name} across, {piece.up.name} up"
    )


def _furniture(columns: list[Panel], rows: list[Panel]) -> list[Layer]:
    """White paper over the chart's grid, a frame for each panel, and each axis's name above its marginal."""
    count, pairs = len(columns), [*itertools.combinations_with_replacement(range(len(columns)), 2)]
    left, right = np.array([columns[first].ends for first, _ in pairs]).T
    bottom, top = np.array([rows[second].ends for _, second in pairs]).T
    corners = [column.ends[0] + 0.04 for column in columns], [row.ends[1] for row in rows]
    return [
        marks.boxes(0, count, 0, count * (1 + HEADING), "region", fill_color="white", fill_alpha=1),
        marks.boxes(left, right, bottom, top, "region", fill_alpha=0, line_color=GUIDE, line_width=0.7),
        marks.text(
            *corners,
            [column.name for column in columns],
            "reference",
            text_align="left",
            text_baseline="bottom",
            text_font_size="14px",
        ),
    ]
