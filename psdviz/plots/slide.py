"""A chart as a figure that stands alone on a 16:9 slide, with its title, legend and large type."""

from typing import Any

from psdviz.plots.chart import Chart
from psdviz.plots.dress import dress, models
from psdviz.plots.live import LiveFigure

WIDTH, HEIGHT = 1280, 720


def slide(chart: Chart, frame: int = -1) -> Any:
    live = LiveFigure(chart.at(frame), width=WIDTH, height=HEIGHT, title=chart.title, output_backend="svg")
    items = {
        layer.label: drawn for layer, drawn in zip(chart.layers, live.renderers, strict=True) if layer.label
    }
    legend = models.Legend(orientation="horizontal", glyph_width=40, location="left")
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
