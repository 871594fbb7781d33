"""Several results in one chart. Each keeps only the layers that are its subject, in a look of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.lattice import cell_centres
from psdviz.plots import marks
from psdviz.plots.chart import Chart, Layer, TableCard
from psdviz.plots.theme import SERIES, Look

SHARES = (0.5, 0.9)  # of the probability, inside the outlines that stand for a density in the plane
OUTLINES = "Outlines hold 50% and 90% of a law."
NAMED = ("line", "scatter", "image")  # the glyphs that stand for a series in the legend
LATER_DASHES = ("dotted", "dashed")  # for the further curves of one result
KEPT = "kept"  # the role of a guest that does not depend on the result that it lies under
_OTHERS = {look.colour for look in SERIES[1:]}


def overlaid(results: Sequence[tuple[str, Sequence[Chart]]], looks: Sequence[Look]) -> list[Chart]:
    """The charts that all these labelled results have. What surrounds the curves is the first one's."""
    (first_label, charts), *others = results
    shared = []
    for chart in filter(subject_of, charts):
        twins = [counterpart(chart, theirs) for _, theirs in others]
        if all(twins):
            merged = as_series(chart, first_label, looks[0])
            for (label, _), twin, look in zip(others, filter(None, twins), looks[1:], strict=False):
                place = merged.layers.index(subject_of(merged)[-1]) + 1
                merged = joined(merged, twin, _series(twin, label, look, chart), place)
            shared.append(merged)
    return shared


def as_series(chart: Chart, label: str | None, look: Look) -> Chart:
    """The chart with its subject in this look and, if there is one, under this label."""
    subject = subject_of(chart)
    restyled = dict(zip(subject, _series(chart, label, look, chart), strict=False))
    layers = [restyled.get(layer, layer) for layer in chart.layers]
    return replace(chart, layers=layers, caption=OUTLINES if _is_map(chart) else chart.caption)


def named(chart: Chart, trait: str) -> Chart:
    """The chart with this after the names of its subject's curves. A colour scale keeps its name."""
    own = [one for one in subject_of(chart) if one.label and one.glyph in NAMED and not one.scale]
    layers = [replace(one, label=f"{one.label}: {trait}") if one in own else one for one in chart.layers]
    return replace(chart, layers=layers)


def under_each(
    cards: Sequence[Chart | TableCard], others: Sequence[Chart], label: str, look: Look, role: str = ""
) -> list[Chart | TableCard]:
    """The cards, each with the subject of its counterpart among `others` beneath its own."""
    result = list(cards)
    for index, card in enumerate(cards):
        if isinstance(card, Chart) and subject_of(card) and (twin := counterpart(card, others)):
            result[index] = _under(card, twin, label, look, role)
    return result


def _under(chart: Chart, other: Chart, label: str, look: Look, role: str) -> Chart:
    own = [index for index, one in enumerate(chart.layers) if one.role in chart.subject and not one.scale]
    guests = [replace(layer, role=role) for layer in _series(other, label, look, chart)]
    merged = joined(chart, other, guests, own[0] if own else len(chart.layers))
    explained = not _is_map(other) or OUTLINES in chart.caption
    return merged if explained else replace(merged, caption=f"{chart.caption} {OUTLINES}")


def joined(chart: Chart, other: Chart, layers: Sequence[Layer], place: int) -> Chart:
    # A range that suits a linear axis may not exist on a logarithmic one.
    x, y = (
        theirs if theirs.log == ours.log else replace(theirs, log=ours.log, range=None)
        for ours, theirs in ((chart.x, other.x), (chart.y, other.y))
    )
    rescaled = replace(other, x=x, y=y)
    return replace(
        chart,
        x=chart.x.holding(replace(x, range=rescaled.range("x"))),
        y=chart.y.holding(replace(y, range=rescaled.range("y"))),
        layers=[*chart.layers[:place], *layers, *chart.layers[place:]],
    )


def counterpart(card: Chart, others: Sequence[Chart]) -> Chart | None:
    """Of `others`, the chart that shows the same thing on the same axes."""
    return next((other for other in others if _kind(other) == _kind(card) and subject_of(other)), None)


def subject_of(chart: Chart) -> list[Layer]:
    return [layer for layer in chart.layers if layer.role in chart.subject and layer.glyph != "text"]


def _kind(chart: Chart) -> tuple[Any, ...]:
    return chart.title, *((axis.label, axis.ticks) for axis in (chart.x, chart.y))


def _is_map(chart: Chart) -> bool:
    return any(layer.glyph == "image" for layer in subject_of(chart))


def _names(chart: Chart) -> list[str]:
    return list(dict.fromkeys(one.label for one in subject_of(chart) if one.label and one.glyph in NAMED))


def _series(chart: Chart, label: str | None, look: Look, host: Chart) -> list[Layer]:
    """The subject of `chart` as it is drawn in `host`, and then the marks of its doubtful values."""
    names, layers = _names(chart), []
    dashed = {one.label for one in subject_of(chart) if one.style.get("line_dash", "solid") != "solid"}
    solid = [name for name in names if name not in dashed]
    # The curves' own names are needed only to tell several apart, or to say that a median is not a mean.
    plain = len(names) <= 1 and (not _names(host) or set(names) <= set(_names(host)))
    for layer in subject_of(chart):
        order = solid.index(layer.label) if layer.label in solid else 0
        own = replace(look, dash=LATER_DASHES[(order - 1) % len(LATER_DASHES)]) if order else look
        if label is None:
            name = layer.label
        elif layer.glyph not in NAMED or (names and not layer.label):
            name = ""
        else:
            name = label if plain else f"{label}: {layer.label}"
        drawn = _outlines(layer) if layer.glyph == "image" else layer
        layers.append(replace(drawn, style=_style(drawn, own), label=name))
    tint = {"line_color": look.colour} if look.colour in _OTHERS else {}
    doubts = [replace(one, style={**one.style, **tint}) for one in chart.layers if one.role == "doubt"]
    return layers + doubts


def _style(layer: Layer, look: Look) -> dict[str, Any]:
    style = dict(layer.style)
    if layer.glyph == "scatter":
        hollow = style["fill_color"] == "white"
        style |= {"fill_color": "white" if hollow else look.colour, "line_color": look.colour}
        if look.colour in _OTHERS:  # larger and hollow, to be seen behind a point at the same place
            style |= {"marker": look.marker, "size": 1.6 * style["size"], "line_width": 1.4}
            style |= {"fill_color": "white", "fill_alpha": 0.7}
    elif layer.glyph in ("patch", "quad"):
        style |= {"fill_color": look.colour, "fill_alpha": style["fill_alpha"] / 2}
    else:
        style |= {"line_color": look.colour, "line_width": look.width}
        style |= {"line_dash": look.dash} if style["line_dash"] == "solid" else {}
    return style


def _outlines(image: Layer) -> Layer:
    """In each frame of a density, the smallest regions that hold the `SHARES`."""
    from contourpy import contour_generator

    frames = []
    for frame in map(image.at, range(image.frames)):
        density = frame.data["image"][0].astype(float)
        (left, right), (bottom, top) = frame.coordinates("x"), frame.coordinates("y")
        x, y = cell_centres(left, right, density.shape[1]), cell_centres(bottom, top, len(density))
        falling = np.sort(density, axis=None)[::-1]
        held = falling.cumsum() * (x[1] - x[0]) * (y[1] - y[0])
        contours = contour_generator(x, y, density)
        paths: list[Any] = [
            path for level in np.interp(SHARES, held, falling) for path in contours.lines(level)
        ]
        frames.append(marks.lines(paths, image.role))
    return marks.frames(frames)
