"""The numbers behind a figure, as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from psdviz.plots.chart import Chart, Layer, Table


def card_csv(card: Chart | Table) -> str:
    """A table as it stands. A chart in long form: one row per point of each series in its legend."""
    if isinstance(card, Table):
        return to_csv(card.columns, card.rows)
    layers = [layer for layer in card.layers if layer.label] or card.layers
    rows = [row for layer in layers for row in _rows(layer) if not np.isnan(row[1:3]).all()]
    columns = ["series", card.x.label, card.y.label, "value"]
    return to_csv(columns[: max(map(len, rows), default=3)], rows)


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Starts with a byte-order mark, without which Excel misreads Greek letters."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(cell) for cell in row] for row in (columns, *rows))
    return "\ufeff" + text.getvalue()


def _cell(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + cell  # a spreadsheet would run it as a formula
    return "" if isinstance(cell, float) and np.isnan(cell) else cell


def _rows(layer: Layer) -> Iterator[tuple[Any, ...]]:
    data = layer.data
    if layer.glyph == "image":
        values = data["image"][0]
        x, y = np.meshgrid(
            *(_cell_centres(layer, axis, n) for axis, n in zip("xy", values.shape[::-1], strict=True))
        )
        columns = [x, y, values]
    elif layer.glyph == "quad":
        columns = [(data["left"] + data["right"]) / 2, data["top"]]
    else:
        columns = [*np.broadcast_arrays(*(data.get(axis, data.get(f"{axis}1", np.nan)) for axis in "xy"))]
    for row in zip(*(np.ravel(column).tolist() for column in columns), strict=True):
        yield (layer.label, *row)


def _cell_centres(layer: Layer, axis: str, cells: int) -> np.ndarray:
    low, high = layer.coordinates(axis)
    return low + (np.arange(cells) + 0.5) * (high - low) / cells
