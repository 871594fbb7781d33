"""The marks that charts are made of. Each takes a role from the theme, and Bokeh styles to adjust it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz.plots.chart import Layer, Range
from psdviz.plots.theme import ROLES


def line(x: ArrayLike, y: ArrayLike, role: str, label: str = "", **style: Any) -> Layer:
    """NaN breaks the line."""
    return Layer("line", _columns(x=x, y=y), _stroke(role) | style, label, role=role)


def lines(paths: Iterable[ArrayLike], role: str, label: str = "", **style: Any) -> Layer:
    """Several lines, each of shape (n, 2)."""
    return line(*_joined(paths), role, label, **style)


def points(x: ArrayLike, y: ArrayLike, role: str, label: str = "", **style: Any) -> Layer:
    look = ROLES[role]
    plain = {"marker": look.marker, "size": 8, "fill_color": look.colour, "line_color": look.colour}
    return Layer("scatter", _columns(x=x, y=y), plain | style, label, role=role)


def polygons(outlines: Iterable[ArrayLike], role: str, label: str = "", **style: Any) -> Layer:
    """Filled outlines, each of shape (n, 2)."""
    x, y = _joined(outlines)
    return Layer("patch", _columns(x=x, y=y), _fill(role) | style, label, role=role, shading=role == "region")


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, role: str, label: str = "", **style: Any) -> Layer:
    x, low, high = _columns(x=x, low=low, high=high).values()
    return polygons([np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])], role, label, **style)


def boxes(
    left: ArrayLike,
    right: ArrayLike,
    bottom: ArrayLike,
    top: ArrayLike,
    role: str,
    label: str = "",
    **style: Any,
) -> Layer:
    corners = _columns(left=left, right=right, bottom=bottom, top=top)
    return Layer("quad", corners, _fill(role) | style, label, role=role, shading=role == "region")


def segments(
    x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, role: str, label: str = "", **style: Any
) -> Layer:
    return Layer("segment", _columns(x0=x0, y0=y0, x1=x1, y1=y1), _stroke(role) | style, label, role=role)


def verticals(x: ArrayLike, role: str, label: str = "", **style: Any) -> Layer:
    return Layer("vspan", _columns(x=x), _stroke(role) | style, label, role=role)


def horizontals(y: ArrayLike, role: str, label: str = "", **style: Any) -> Layer:
    return Layer("hspan", _columns(y=y), _stroke(role) | style, label, role=role)


def text(x: ArrayLike, y: ArrayLike, words: Sequence[str], role: str, **style: Any) -> Layer:
    plain = {"text_color": ROLES[role].colour, "text_font_size": "12px"}
    return Layer("text", _columns(x=x, y=y) | {"text": np.array(words, dtype=object)}, plain | style)


def image(values: ArrayLike, x: Range, y: Range, scale: str, limits: Range, label: str) -> Layer:
    """`values[row, column]` fills the box, from its lower left. `limits` are the ends of the colour scale."""
    data = _columns(x=x[0], y=y[0], dw=x[1] - x[0], dh=y[1] - y[0])
    data["image"] = np.asarray(values, dtype=np.float32)[None]
    low, high = map(float, limits)
    return Layer("image", data, {}, label, scale=(scale, low, high if high > low else low + 1))


def frames(layers: Sequence[Layer]) -> Layer:
    """One layer that a player steps through. Shorter frames are padded with NaN; one alone is still."""
    if len(layers) == 1:
        return layers[0]
    length = max(len(column) for layer in layers for column in layer.data.values())

    def stacked(name: str) -> Array:
        first = layers[0].data[name]
        result = np.full((len(layers), length, *first.shape[1:]), np.nan, dtype=first.dtype)
        for row, layer in zip(result, layers, strict=True):
            row[: len(layer.data[name])] = layer.data[name]
        return result

    return replace(layers[-1], data={name: stacked(name) for name in layers[0].data}, framed=True)


def _columns(**columns: ArrayLike) -> dict[str, Array]:
    arrays = np.broadcast_arrays(*(np.ravel(np.asarray(column, dtype=float)) for column in columns.values()))
    return {
        name: np.where(np.isinf(array), np.nan, array) for name, array in zip(columns, arrays, strict=True)
    }


def _joined(paths: Iterable[ArrayLike]) -> tuple[Array, Array]:
    gap = np.full((1, 2), np.nan)
    joined = np.vstack([gap, *(piece for path in paths for piece in (np.asarray(path), gap))])[1:-1]
    return joined[:, 0], joined[:, 1]


def _stroke(role: str) -> dict[str, Any]:
    look = ROLES[role]
    return {"line_color": look.colour, "line_width": look.width, "line_dash": look.dash}


def _fill(role: str) -> dict[str, Any]:
    return {"fill_color": ROLES[role].colour, "fill_alpha": 0.25, "line_color": None}
