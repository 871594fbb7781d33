"""A Bokeh figure that shows one chart after another by writing to its data sources."""

from typing import Any

import numpy as np

from psdviz.plots.chart import Chart, Layer, Range
from psdviz.plots.dress import dress, models
from psdviz.plots.theme import FONT, GRID, SCALES

GLYPHS = {
    "line": models.Line,
    "patch": models.Patch,
    "scatter": models.Scatter,
    "quad": models.Quad,
    "segment": models.Segment,
    "vspan": models.VSpan,
    "hspan": models.HSpan,
    "text": models.Text,
    "image": models.Image,
}
STEADY = 0.7  # an axis stays put while the new range fits inside it and fills this much of it


def outline(chart: Chart) -> tuple[bool, ...]:
    """Charts with the same outline can share a figure."""
    return chart.x.log, chart.y.log, chart.equal, bool(chart.x.ticks), bool(chart.y.ticks)


class LiveFigure:
    """One renderer for each layer. A framed one's `tags` are a source of all frames, and their number."""

    def __init__(self, chart: Chart, frame: int = -1, **options: Any) -> None:
        self.figure: Any = models.Plot(
            x_range=_range(chart),
            y_range=_range(chart),
            x_scale=models.LogScale() if chart.x.log else models.LinearScale(),
            y_scale=models.LogScale() if chart.y.log else models.LinearScale(),
            match_aspect=chart.equal,
            toolbar_location=None,
            **options,
        )
        self._axes: dict[str, Any] = {}
        for dimension, (name, side) in enumerate((("x", "below"), ("y", "left"))):
            axis = self._axes[name] = models.LogAxis() if getattr(chart, name).log else models.LinearAxis()
            if getattr(chart, name).ticks:
                axis.ticker = models.FixedTicker()
            self.figure.add_layout(axis, side)
            self.figure.add_layout(models.Grid(dimension=dimension, axis=axis))
        dress(self.figure)
        self.renderers: list[Any] = []
        self._drawn: dict[tuple[str, int], Any] = {}
        self._ranges: dict[str, tuple[str, Range]] = {}
        self.show(chart, frame)

    def show(self, chart: Chart, frame: int = -1) -> None:
        drawn: dict[tuple[str, int], Any] = {}
        for layer in chart.layers:
            look = repr((layer.glyph, layer.style, layer.framed, layer.scale and layer.scale[0]))
            key = look, sum(look == other for other, _ in drawn)
            drawn[key] = self._drawn.get(key) or _renderer(layer)
            _fill(drawn[key], layer, frame)
        self._drawn, self.renderers = drawn, list(drawn.values())
        if self.figure.renderers != self.renderers:
            self.figure.renderers = self.renderers
        self.figure.name = chart.title
        for grid in self.figure.center:
            grid.visible = not any(layer.scale for layer in chart.layers)
        for name in "xy":
            self._set_axis(chart, name)

    def _set_axis(self, chart: Chart, name: str) -> None:
        axis, wanted = getattr(chart, name), chart.range(name)
        self._axes[name].axis_label = axis.label
        if axis.ticks:
            self._axes[name].ticker.ticks = [float(tick) for tick in axis.ticks]
            self._axes[name].major_label_overrides = {
                float(tick): label for tick, label in axis.ticks.items()
            }
        label, shown = self._ranges.get(name, (None, wanted))
        filled = any(layer.scale for layer in chart.layers)
        steady = shown == wanted or (not filled and _holds(shown, wanted, axis.log))
        if chart.equal or (label == chart.title + axis.label and steady):
            return
        self._ranges[name] = chart.title + axis.label, wanted
        start, end = wanted
        getattr(self.figure, f"{name}_range").update(start=start, end=end, reset_start=start, reset_end=end)


def _range(chart: Chart) -> Any:
    # Bokeh matches aspects only on ranges that follow the data. Zooming stays in the browser.
    return (
        models.DataRange1d(range_padding=0, syncable=False) if chart.equal else models.Range1d(syncable=False)
    )


def _holds(shown: Range, wanted: Range, log: bool) -> bool:
    (low, high), (start, end) = np.log([shown, wanted]) if log else (shown, wanted)
    return bool(low <= start and end <= high and end - start >= STEADY * (high - low))


def _renderer(layer: Layer) -> Any:
    font = {"text_font": {"value": FONT}} if layer.glyph == "text" else {}
    glyph = GLYPHS[layer.glyph](**{name: name for name in layer.data}, **layer.style, **font)
    if layer.scale:
        glyph.color_mapper = models.LinearColorMapper(palette=SCALES[layer.scale[0]], nan_color=GRID)
    tags = [models.ColumnDataSource()] if layer.framed else []
    source = models.ColumnDataSource(syncable=not layer.framed)
    return models.GlyphRenderer(
        glyph=glyph, data_source=source, tags=tags, level="image" if layer.scale else "glyph"
    )


def _fill(renderer: Any, layer: Layer, frame: int) -> None:
    renderer.name = layer.label
    if layer.scale:
        renderer.glyph.color_mapper.update(low=layer.scale[1], high=layer.scale[2])
    if layer.framed:
        # One flat buffer per column: a buffer per frame would be hundreds of messages.
        store = renderer.tags[0]
        store.data = {name: [column.ravel()] for name, column in layer.data.items()}
        renderer.tags = [store, layer.frames]
    shown = layer.at(frame).data
    renderer.data_source.data = {
        name: list(column) if name in ("image", "text") else column for name, column in shown.items()
    }
