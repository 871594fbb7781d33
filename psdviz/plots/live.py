"""A Bokeh figure that shows one chart after another by writing to its data sources."""

from typing import Any

import bokeh.models
import numpy as np

from psdviz.plots.chart import Chart, Layer, Range
from psdviz.plots.theme import FONT, GRID, GUIDE, INK, MUTED, SCALES
from psdviz.plots.ticks import tidy

models: Any = bokeh.models  # its stubs lack legends, colour bars and renderers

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
SLIDE = (1280, 720)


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


def slide(chart: Chart, frame: int = -1) -> Any:
    """A figure that stands alone on a 16:9 slide, with its title, legend and large type."""
    live = LiveFigure(
        chart.at(frame), width=SLIDE[0], height=SLIDE[1], title=chart.title, output_backend="svg"
    )
    items = {
        layer.label: drawn for layer, drawn in zip(chart.layers, live.renderers, strict=True) if layer.label
    }
    legend = models.Legend(orientation="horizontal", glyph_width=40, spacing=16, location="left")
    for label, renderer in items.items():
        if isinstance(renderer.glyph, models.Image):
            bar = models.ColorBar(color_mapper=renderer.glyph.color_mapper, title=label)
            live.figure.add_layout(bar, "right")
        else:
            legend.items.append(models.LegendItem(label={"value": label}, renderers=[renderer]))
    live.figure.add_layout(legend, "above")
    dress(live.figure, size=22)
    live.figure.min_border = 30
    return live.figure


def dress(figure: Any, size: int = 12) -> None:
    """Apply the theme's type and lines."""
    figure.update(outline_line_color=None, min_border_right=14, min_border_top=6)
    if figure.title is not None:
        figure.title.update(text_font=FONT, text_color=INK, text_font_size=f"{1.2 * size:.0f}px")
    for part in (*figure.below, *figure.left, *figure.above, *figure.right, *figure.center):
        if isinstance(part, models.Axis):
            if not isinstance(part.ticker, models.FixedTicker):
                tidy(part, log=isinstance(part, models.LogAxis))
            part.update(axis_line_color=GUIDE, major_tick_line_color=GUIDE, minor_tick_line_color=None)
            part.update(major_tick_in=0, major_tick_out=4, axis_label_standoff=size // 4)
            part.update(
                axis_label_text_font_style="normal",
                **_type("axis_label", size),
                **_type("major_label", size - 1),
            )
        elif isinstance(part, models.Grid):
            part.update(grid_line_color=GRID, level="image")
        elif isinstance(part, models.ColorBar):
            part.update(
                width=size, bar_line_color=GRID, major_tick_line_color=None, title_text_font_style="normal"
            )
            part.update(**_type("title", size), **_type("major_label", size - 1))
        elif isinstance(part, models.Legend):
            part.update(border_line_color=None, padding=2, margin=2, **_type("label", size))


def _type(prefix: str, size: int) -> dict[str, str]:
    return {
        f"{prefix}_text_font": FONT,
        f"{prefix}_text_color": MUTED,
        f"{prefix}_text_font_size": f"{size}px",
    }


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
