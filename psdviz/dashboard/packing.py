"""Cards as the browser takes them: a description in JSON, and all their numbers in one buffer.

The browser builds the Bokeh models. Mirroring each one in Python, with a message for each column, would
take longer than most solves.
"""

import json
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import dress, ticks
from psdviz.plots.chart import Chart, Layer, TableCard
from psdviz.plots.overlay import KEPT
from psdviz.plots.theme import FONT, GRID, SCALES
from psdviz.plots.typeset import typeset

ALIGNMENT = 8  # bytes, so that a typed array can start at any column
THEME = {
    "screen": dress.properties(dress.SCREEN) | {"magnified": 1},
    "slide": dress.properties(dress.SLIDE) | {"magnified": dress.SLIDE / dress.SCREEN},
    "selected": {"size": 21, "fill_alpha": 0.45, "line_width": 3},
    "font": FONT,
    "missing": GRID,
    "scales": {name: list(colours) for name, colours in SCALES.items()},
    "tick_label": ticks.LABEL,
    "log_ticks": ticks.LOG_TICKS,
}


def pack(card: Chart | TableCard, numbers: bytearray) -> dict[str, Any]:
    """The card's description. Its columns are appended to `numbers`."""
    spec: dict[str, Any] = {"title": card.title, "caption": typeset(card.caption), "wide": card.wide}
    if isinstance(card, TableCard):
        return spec | {"columns": list(card.columns), "rows": [list(map(_cell, row)) for row in card.rows]}
    axes = {name: _axis(card, name) for name in "xy"}
    layers = [_layer(layer, numbers) for layer in card.layers]
    return spec | axes | {"equal": card.equal, "readings": list(card.readings), "layers": layers}


def encode(spec: dict[str, Any], numbers: bytes) -> bytes:
    """Join both with a zero byte, which JSON never holds, so that they reach the browser together."""
    return json.dumps(spec, default=float).encode() + b"\0" + numbers


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return typeset(f"{value:.5g}").replace("inf", "∞").replace("nan", "none")


def _axis(chart: Chart, name: str) -> dict[str, Any]:
    axis = getattr(chart, name)
    fixed = [[float(place), label] for place, label in (axis.ticks or {}).items()]
    ends = {"range": _finite(chart.range(name)), "tops": _finite(axis.tops), "panels": axis.panels}
    return {"label": axis.label, "log": axis.log, "flipped": axis.flipped, "ticks": fixed} | ends


def _layer(layer: Layer, numbers: bytearray) -> dict[str, Any]:
    spec: dict[str, Any] = {
        "glyph": layer.glyph,
        "name": layer.label,
        "label": typeset(layer.label),
        "style": layer.style,
    }
    if layer.handle:
        spec["handle"] = layer.handle
    if layer.role == KEPT:
        spec["kept"] = True
    if layer.scale:
        name, *limits = layer.scale
        ends = [typeset(f"{float(f'{end:.2g}'):g}") for end in limits]
        spec["scale"] = {"name": name, "limits": _finite(limits), "ends": ends}
    # A layer that does not change with the slider is sent as a single frame.
    framed = {name: column if layer.framed else column[None] for name, column in layer.data.items()}
    return spec | {"columns": {name: _column(frames, numbers) for name, frames in framed.items()}}


def _column(frames: Array, numbers: bytearray) -> dict[str, Any]:
    if frames.dtype == object:
        return {"words": [[word if isinstance(word, str) else "" for word in frame] for frame in frames]}
    offset = len(numbers)
    numbers += frames.tobytes() + bytes(-frames.nbytes % ALIGNMENT)
    return {"offset": offset, "shape": frames.shape, "dtype": frames.dtype.name}


def _finite(values: Any) -> list[float]:
    """JSON has no NaN and no infinity."""
    return list(np.nan_to_num(values).tolist())
