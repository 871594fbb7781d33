"""A chart on Matplotlib axes, for a paper. Type, size and frame are left to the user's own style."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from psdviz._core.checks import InputError
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.theme import GRID, SCALES

POINTS = 0.7  # for each of the pixels in which a chart gives its sizes
MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "d",
    "triangle": "^",
    "inverted_triangle": "v",
    "hex": "H",
}
MARKERS["circle_x"] = "X"
LINE_OPTIONS = {
    *("color", "c", "alpha", "zorder", "linestyle", "ls", "linewidth", "lw", "dashes", "drawstyle", "ds"),
    *("marker", "markersize", "ms", "markevery", "markerfacecolor", "mfc", "markeredgecolor", "mec"),
    *("markeredgewidth", "mew", "fillstyle", "solid_capstyle", "dash_capstyle", "rasterized"),
}
AS_TEXT = {"parse_math": False, "usetex": False}  # or a $ in a column's name would be read as TeX
LOOK = "_psdviz_look"  # an artist's attribute: the look of the result that it draws, or None


def results_on(ax: Any) -> int:
    """How many results are drawn on these axes. Counting their artists keeps this right after a `clear`."""
    if not any(kind.__module__.startswith("matplotlib.axes") for kind in type(ax).__mro__):
        raise InputError(f"ax must be Matplotlib axes, as from plt.subplots(), not {ax!r:.60}.", "ax")
    return len({getattr(artist, LOOK, None) for artist in ax.get_children()} - {None})


def draw(chart: Chart, ax: Any, style: Mapping[str, Any]) -> Any:
    """Axes that hold a chart already keep their labels, and grow to hold both. `style` is for its subject."""
    style = _checked(style)
    chart, earlier = chart.at(-1), any(hasattr(artist, LOOK) for artist in ax.get_children())
    had_data = ax.has_data()
    before = {"x": ax.get_xlim(), "y": ax.get_ylim()}
    for order, layer in enumerate(chart.layers):
        if layer.empty or (layer.scale and earlier):  # a second map would hide the first
            continue
        artist = GLYPHS[layer.glyph](ax, layer)
        own = layer.role in chart.subject
        setattr(artist, LOOK, (_colour(layer) or "map") if own else None)
        depth = 0 if layer.scale else 1 if layer.glyph in ("patch", "quad") else 2
        artist.set(label="" if layer.scale else layer.label, zorder=depth + order / 100)
        if own and not layer.scale:
            _restyle(artist, layer, style)
    for name, axis in (("x", chart.x), ("y", chart.y)):
        ends = [*chart.range(name), *(before[name] if had_data else ())]
        _set_axis(ax, name, axis, min(ends), max(ends))
    if chart.equal:
        ax.set_aspect("equal")
    _legend(ax)
    return ax


def _checked(style: Mapping[str, Any]) -> dict[str, Any]:
    """Under their full names. A bad value is refused before anything is drawn."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    for name, value in style.items():
        try:
            Line2D([], []).set(**{name: value})
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is not one that Matplotlib takes: {error}", name) from None
    return normalize_kwargs(dict(style), Line2D)


def _restyle(artist: Any, layer: Layer, style: dict[str, Any]) -> None:
    """A band takes only the colour, and points are not joined."""
    colour = style.get("color")
    if layer.glyph in ("patch", "quad"):
        artist.set(**{"facecolor": colour, "alpha": layer.style["fill_alpha"]} if colour else {})
    elif layer.glyph == "scatter":
        filled = {"markerfacecolor": colour} if layer.style["fill_color"] != "white" else {}
        tint = {"markeredgecolor": colour, **filled} if colour else {}
        artist.set(**tint | {name: style[name] for name in style.keys() - {"linestyle", "dashes"}})
    else:
        artist.set(**style)


def _set_axis(ax: Any, name: str, axis: Axis, low: float, high: float) -> None:
    scale = getattr(ax, f"{name}axis")
    if axis.log:
        ax.set(**{f"{name}scale": "log"})
    if not scale.get_label_text():
        scale.set_label_text(axis.label, **AS_TEXT)
    if axis.ticks:
        scale.set_ticks(list(axis.ticks), list(axis.ticks.values()), **AS_TEXT)
    ax.set(**{f"{name}lim": (high, low) if axis.flipped else (low, high)})


def _legend(ax: Any) -> None:
    """One entry for each label, the user's own artists included."""
    theirs = [one for one in ax.get_legend_handles_labels()[0] if not hasattr(one, LOOK)]
    # Matplotlib's own choice would leave out a label that starts with _.
    ours = [one for one in ax.get_children() if hasattr(one, LOOK) and one.get_label()]
    if entries := {one.get_label(): one for one in (*ours, *theirs)}:
        legend = ax.legend(entries.values(), [" "] * len(entries), edgecolor="none")
        for text, (label, artist) in zip(legend.get_texts(), entries.items(), strict=True):
            text.set(text=label, **AS_TEXT if hasattr(artist, LOOK) else {})


def _colour(layer: Layer) -> str | None:
    return layer.style.get("fill_color") or layer.style.get("line_color")


def _rgba(layer: Layer, part: str) -> Any:
    from matplotlib.colors import to_rgba

    colour = layer.style.get(f"{part}_color")
    return to_rgba(colour, layer.style.get(f"{part}_alpha", 1)) if colour else "none"


def _stroke(layer: Layer) -> dict[str, Any]:
    width, dash = layer.style.get("line_width", 1), layer.style.get("line_dash", "solid")
    return {"color": _rgba(layer, "line"), "linewidth": POINTS * width, "linestyle": dash}


def _line(ax: Any, layer: Layer) -> Any:
    return ax.plot(layer.data["x"], layer.data["y"], **_stroke(layer))[0]


def _scatter(ax: Any, layer: Layer) -> Any:
    style = {
        "marker": MARKERS[layer.style["marker"]],
        "markersize": POINTS * layer.style["size"],
        "markerfacecolor": _rgba(layer, "fill"),
        "markeredgecolor": _rgba(layer, "line"),
        "markeredgewidth": POINTS * layer.style.get("line_width", 1),
    }
    return ax.plot(layer.data["x"], layer.data["y"], linestyle="none", color=_colour(layer), **style)[0]


def _strokes(ax: Any, layer: Layer, x: list[Any], y: list[Any], **options: Any) -> Any:
    """Straight lines between two ends, as one artist."""
    gap = np.nan
    xs, ys = (np.column_stack(np.broadcast_arrays(*x, *y, gap))[:, [*pair, 4]] for pair in ((0, 1), (2, 3)))
    return ax.plot(xs.ravel(), ys.ravel(), **_stroke(layer), **options)[0]


def _segment(ax: Any, layer: Layer) -> Any:
    data = layer.data
    return _strokes(ax, layer, [data["x0"], data["x1"]], [data["y0"], data["y1"]])


def _vspan(ax: Any, layer: Layer) -> Any:
    return _strokes(ax, layer, [layer.data["x"]] * 2, [0, 1], transform=ax.get_xaxis_transform())


def _hspan(ax: Any, layer: Layer) -> Any:
    return _strokes(ax, layer, [0, 1], [layer.data["y"]] * 2, transform=ax.get_yaxis_transform())


def _polygons(ax: Any, layer: Layer, outlines: Any) -> Any:
    from matplotlib.collections import PolyCollection

    width = POINTS * layer.style.get("line_width", 1)
    colours = {"facecolors": _rgba(layer, "fill"), "edgecolors": _rgba(layer, "line")}
    return ax.add_collection(PolyCollection(outlines, linewidths=width, **colours), autolim=False)


def _patch(ax: Any, layer: Layer) -> Any:
    corners = np.column_stack([layer.data["x"], layer.data["y"]])
    pieces = np.split(corners, np.flatnonzero(np.isnan(corners).any(axis=1)))
    return _polygons(ax, layer, [piece[np.isfinite(piece).all(axis=1)] for piece in pieces])


def _quad(ax: Any, layer: Layer) -> Any:
    left, right, bottom, top = (layer.data[name] for name in ("left", "right", "bottom", "top"))
    corners = np.transpose([[left, bottom], [right, bottom], [right, top], [left, top]], (2, 0, 1))
    return _polygons(ax, layer, corners[np.isfinite(corners).all(axis=(1, 2))])


def _text(ax: Any, layer: Layer) -> Any:
    style = {
        "color": layer.style["text_color"],
        "fontsize": "small",
        "ha": layer.style.get("text_align", "left"),
        "va": layer.style.get("text_baseline", "bottom").replace("middle", "center"),
    }
    places = zip(*(layer.data[name] for name in ("x", "y", "text")), strict=True)
    texts = [
        ax.text(x, y, words, clip_on=True, **style, **AS_TEXT) for x, y, words in places if np.isfinite(x + y)
    ]
    return texts[-1]


def _image(ax: Any, layer: Layer) -> Any:
    from matplotlib.colors import ListedColormap

    assert layer.scale is not None
    name, low, high = layer.scale
    colours = ListedColormap(SCALES[name]).with_extremes(bad=GRID)
    extent = (*layer.coordinates("x"), *layer.coordinates("y"))
    style = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    image = ax.imshow(layer.data["image"][0], colours, vmin=low, vmax=high, extent=extent, **style)
    ax.figure.colorbar(image, ax=ax).set_label(layer.label, **AS_TEXT)
    return image


GLYPHS = {
    "line": _line,
    "scatter": _scatter,
    "segment": _segment,
    "vspan": _vspan,
    "hspan": _hspan,
    "patch": _patch,
    "quad": _quad,
    "text": _text,
    "image": _image,
}
