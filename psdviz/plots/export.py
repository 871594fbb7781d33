"""The numbers behind a figure, as CSV."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots.chart import Chart, Layer, Table


def card_csv(card: Chart | Table) -> bytes:
    """A table as it stands. A chart in long form: one row per point of each series in its legend."""
    import pandas as pd

    from psdviz.tables import csv_text

    if isinstance(card, Table):
        frame = pd.DataFrame(list(card.rows), columns=list(card.columns))
    else:
        layers = [layer for layer in card.layers if layer.label] or card.layers
        series = [pd.DataFrame({"series": layer.label, **_points(layer)}) for layer in layers]
        frame = pd.concat([pd.DataFrame(columns=["series", "x", "y"]), *series]).dropna(
            subset=["x", "y"], how="all"
        )
        frame = frame.infer_objects().rename(columns={"x": card.x.label, "y": card.y.label})
    # Without a byte-order mark, Excel misreads Greek letters.
    return csv_text(frame).encode("utf-8-sig")


def _points(layer: Layer) -> dict[str, Array]:
    data = layer.data
    if layer.glyph == "image":
        rows, columns = data["image"][0].shape
        x, y = np.meshgrid(_cell_centres(layer, "x", columns), _cell_centres(layer, "y", rows))
        return {"x": x.ravel(), "y": y.ravel(), "value": data["image"].ravel()}
    if layer.glyph == "quad":
        return {"x": (data["left"] + data["right"]) / 2, "y": data["top"]}
    return {axis: data[name] for axis in "xy" for name in (axis, f"{axis}1") if name in data}


def _cell_centres(layer: Layer, axis: str, cells: int) -> Array:
    low, high = layer.coordinates(axis)
    return low + (np.arange(cells) + 0.5) * (high - low) / cells
