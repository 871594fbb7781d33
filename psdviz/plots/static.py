"""Charts as HoloViews objects, for notebooks and scripts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import holoviews as hv
import panel as pn
from bokeh.models import Axis, CustomJSTicker, CustomJSTickFormatter, FixedTicker, LogAxis

from psdviz.plots import dress, notebook, ticks
from psdviz.plots.chart import Chart, Layer
from psdviz.plots.theme import SCALES, SERIES

WIDTH, HEIGHT = 450, 350  # two fit side by side in JupyterLab
ELEMENTS = {
    "line": hv.Curve,
    "scatter": hv.Scatter,
    "quad": hv.Rectangles,
    "segment": hv.Segments,
    "vspan": hv.VLines,
    "hspan": hv.HLines,
    "text": hv.Labels,
}


def figure(charts: Sequence[Chart], cycled: bool = False) -> hv.Overlay | hv.Layout:
    """If `cycled`, it can be overlaid with *: its colour gives way, and its axes fit all the data."""
    in_notebook = notebook.prepare()
    hv.renderer("bokeh").webgl = False
    overlays = [_overlay(chart.at(-1), cycled) for chart in charts]
    result = overlays[0] if len(overlays) == 1 else hv.Layout(overlays).cols(2).opts(shared_axes=False)
    if in_notebook:
        # HoloViews' own display fetches style sheets from the web even so. Panel's does not.
        vars(result)["_repr_mimebundle_"] = partial(_display, result)
    return result


def _display(result: hv.Overlay | hv.Layout, **options: Any) -> Any:
    notebook.prepare()
    return pn.pane.HoloViews(result)._repr_mimebundle_(**options)


def _overlay(chart: Chart, cycled: bool) -> hv.Overlay:
    filled = [layer for layer in chart.layers if not layer.empty]
    axes: dict[str, Any] = {}
    for name, axis in (("x", chart.x), ("y", chart.y)):
        axes |= {f"{name}label": axis.label, f"log{name}": axis.log}
        if not cycled:
            axes[f"{name}lim"] = chart.range(name)
        if axis.ticks:
            axes[f"{name}ticks"] = list(axis.ticks.items())
    elements = [_element(layer).opts(apply_ranges=not layer.shading, **axes) for layer in filled]
    for layer, element in zip(filled, elements, strict=True):
        if cycled and layer.role in chart.subject and layer.glyph == "line":
            element.opts(line_color=hv.Cycle([look.colour for look in SERIES]))
    return hv.Overlay(elements or [hv.Curve([])]).opts(
        title=chart.title.replace("{", "{{").replace("}", "}}"),
        width=WIDTH,
        height=HEIGHT,
        show_grid=True,
        invert_yaxis=chart.y.flipped,
        legend_position="top",
        legend_cols=3,
        hooks=[lambda plot, _: _dress(plot.state)],
        **axes,
    )


def _dress(figure: Any) -> None:
    properties = dress.properties(dress.SCREEN)
    sides = (*figure.below, *figure.left, *figure.above, *figure.right, *figure.center)
    for part in (figure, figure.title, *sides):
        for kind in type(part).__mro__:
            if kind.__name__ in properties:
                part.update(**properties[kind.__name__])
        if isinstance(part, Axis) and not isinstance(part.ticker, FixedTicker):
            log = isinstance(part, LogAxis)
            part.formatter = CustomJSTickFormatter(code=ticks.LABEL, args={"log": log})
            if log:
                part.ticker = CustomJSTicker(major_code=ticks.LOG_TICKS)


def _element(layer: Layer) -> hv.Element:
    data = layer.data
    if layer.scale:
        name, low, high = layer.scale
        (left, right), (bottom, top) = layer.coordinates("x"), layer.coordinates("y")
        image = hv.Image(data["image"][0][::-1], bounds=(left, bottom, right, top), vdims=layer.label)
        return image.opts(cmap=list(SCALES[name]), clim=(low, high), colorbar=True, clabel=layer.label)
    if layer.glyph == "patch":
        element = hv.Polygons([{"x": data["x"], "y": data["y"]}], label=layer.label)
    else:
        order = ("left", "bottom", "right", "top") if layer.glyph == "quad" else data
        element = ELEMENTS[layer.glyph](tuple(data[name] for name in order), label=layer.label)
    return element.opts(show_legend=bool(layer.label), **layer.style)
