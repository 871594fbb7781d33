"""What a figure shows, as plain arrays. HoloViews draws it in a notebook, and BokehJS in a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array

PADDING = 0.05  # of an automatic range, on each side
COLUMNS = {"x": ("x", "x0", "x1", "left", "right"), "y": ("y", "y0", "y1", "bottom", "top")}

Range = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """Without a `range` the axis fits the data. `ticks` maps positions to their labels.

    `tops` has an upper end for each frame, for a film in which some frames need more room than the rest.
    In a chart with equal axes, a `flipped` y runs downwards, as an image's rows do.
    `panels` are stretches with units of their own: a name, two ends, and the values at those ends.
    """

    label: str
    range: Range | None = None
    log: bool = False
    ticks: Mapping[float, str] | None = None
    tops: tuple[float, ...] = ()
    flipped: bool = False
    panels: tuple[tuple[str, float, float, float, float], ...] = ()

    def holding(self, other: "Axis") -> "Axis":
        """With room for the range of `other` too. An axis that fits the data has it already."""
        if self.range is None or other.range is None:
            return replace(self, range=None)
        low, high = min(self.range[0], other.range[0]), max(self.range[1], other.range[1])
        tops = np.fmax(self.tops, other.tops or other.range[1]).tolist() if self.tops else ()
        return replace(self, range=(low, high), tops=tuple(tops))


@dataclass(frozen=True, eq=False)
class Layer:
    """A Bokeh glyph with its columns and style. If `framed`, each column has a leading frame axis."""

    glyph: str
    data: Mapping[str, Array]
    style: Mapping[str, Any]
    label: str = ""
    framed: bool = False
    scale: tuple[str, float, float] | None = None
    shading: bool = False  # it marks out a part of the chart, and its corners are not data
    handle: str = (
        ""  # if a lab may let it be dragged: what a line stands for, or the axes that points move on
    )
    role: str = ""  # in the theme

    def at(self, frame: int) -> "Layer":
        if not self.framed:
            return self
        frame = min(frame, self.frames - 1)
        return replace(self, data={name: column[frame] for name, column in self.data.items()}, framed=False)

    @property
    def frames(self) -> int:
        return len(next(iter(self.data.values()))) if self.framed else 1

    @property
    def empty(self) -> bool:
        return not any(np.isfinite(self.coordinates(axis)).any() for axis in "xy")

    def coordinates(self, axis: str) -> Array:
        columns = [np.ravel(self.data[name]) for name in COLUMNS[axis] if name in self.data]
        if self.glyph == "image":
            columns.append(columns[0] + np.ravel(self.data["dw" if axis == "x" else "dh"]))
        return np.concatenate([[], *columns])


@dataclass(frozen=True, eq=False)
class Chart:
    """`caption` says how to read it. `equal` gives both axes one scale, and `wide` asks for a full row.

    `subject` has the roles of the layers that are the result itself, which an overlay takes from the chart.
    `readings` are a few numbers in words, for each frame, to stand beside the title.
    """

    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    caption: str = ""
    equal: bool = False
    wide: bool = False
    subject: tuple[str, ...] = ("model",)
    readings: Sequence[str] = ()

    def at(self, frame: int) -> "Chart":
        readings = [self.readings[min(frame, len(self.readings) - 1)]] if self.readings else ()
        return replace(self, layers=[layer.at(frame) for layer in self.layers], readings=readings)

    def in_own_units(self) -> "Chart":
        """The numbers behind it, which differ from those drawn only if they were moved into panels."""
        return self

    def range(self, name: str) -> Range:
        """The range of axis "x" or "y", over all frames."""
        axis: Axis = getattr(self, name)
        if axis.range is not None and np.isfinite(axis.range).all() and axis.range[0] != axis.range[1]:
            return float(axis.range[0]), float(axis.range[1])
        values = np.concatenate([[], *(layer.coordinates(name) for layer in self.layers)])
        values = np.log10(values[values > 0]) if axis.log else values
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
        flush = values.size and all(layer.glyph == "image" for layer in self.layers)
        margin = 0 if flush else PADDING * (high - low) or (0.5 if axis.log else abs(high) / 2 or 0.5)
        low, high = float(low - margin), float(high + margin)
        return (10**low, 10**high) if axis.log else (low, high)


@dataclass(frozen=True, eq=False)
class TableCard:
    """Numbers or words in rows, shown in place of a chart."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]] = field(default_factory=tuple)
    caption: str = ""
    wide: bool = False
