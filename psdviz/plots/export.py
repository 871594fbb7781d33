"""The numbers behind a figure, as CSV."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import cell_centres
from psdviz.plots.chart import Chart, Layer, TableCard
from psdviz.plots.theme import GUIDE


def card_csv(card: Chart | TableCard, note: str = "") -> bytes:
    """A table as it stands. A chart in long form: one row per point of each series. `note` is a column."""
    import pandas as pd

    from psdviz.tables import csv_text

    def series(layer: Layer) -> pd.DataFrame:
        return pd.DataFrame({"series": layer.label, **_points(layer)})

    if isinstance(card, TableCard):
        frame = pd.DataFrame(list(card.rows), columns=list(card.columns))
    else:
        card = card.in_own_units()
        named = [layer for layer in card.layers if layer.label and not layer.shading]
        frame = pd.concat([pd.DataFrame(columns=["series", "x", "y"]), *map(series, named)])
        for layer in filter(_is_unnamed_data, card.layers):
            # A curve is often drawn twice, as a line and as points.
            known = pd.MultiIndex.from_frame(frame[["x", "y"]])
            rows = series(replace(layer, label=card.y.label))
            frame = pd.concat([frame, rows[~rows.set_index(["x", "y"]).index.isin(known)]])
        frame = frame.dropna(subset=["x", "y"], how="all")
        frame = frame.infer_objects().rename(columns={"x": card.x.label, "y": card.y.label})
    if note:
        frame.insert(frame.shape[1], "note", note, allow_duplicates=True)
    # Without a byte-order mark, Excel misreads Greek letters.
    return csv_text(frame).encode("utf-8-sig")


def _is_unnamed_data(layer: Layer) -> bool:
    """A curve or points that need no entry in the legend, because the axis names them."""
    return not layer.label and layer.glyph in ("line", "scatter") and layer.style["line_color"] != GUIDE


def _points(layer: Layer) -> dict[str, Array]:
    data = layer.data
    if layer.glyph == "image":
        rows, columns = data["image"][0].shape
        (left, right), (bottom, top) = layer.coordinates("x"), layer.coordinates("y")
        x, y = np.meshgrid(cell_centres(left, right, columns), cell_centres(bottom, top, rows))
        return {"x": x.ravel(), "y": y.ravel(), "value": data["image"].ravel()}
    if layer.glyph == "quad":
        x, heights = (data["left"] + data["right"]) / 2, data["top"] - data["bottom"]
        if not np.nan_to_num(data["bottom"]).any():  # bars
            return {"x": x, "y": heights}
        sizes = {"width": data["right"] - data["left"], "height": heights}
        return {"x": x, "y": data["bottom"] + heights / 2} | sizes
    return {axis: data[name] for axis in "xy" for name in (axis, f"{axis}1") if name in data}
