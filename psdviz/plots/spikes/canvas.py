"""An operator's domain as a chart's axes, in the user's coordinates or in Fisher-flat ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from psdviz._core.checks import Array
from psdviz._core.lattice import cell_centres, lattice_points
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.theme import BLUE, INK, SKY
from psdviz.spikes import Certificate, DampedTones, Operator
from psdviz.spikes.measure import height
from psdviz.spikes.operators.half_plane import HalfPlaneOperator

# Points for each unit of Fisher–Rao distance, and the fewest and most along an axis: for a curve, and a map.
CURVE_POINTS, MAP_POINTS = (12, 500, 3000), (5, 120, 240)
HALF_PLANE_POINTS = ((3, 120, 600), (12, 24, 60))  # Narrow spikes need many positions, and few widths.
HEIGHTS = {"real": "Re η", "positive": "Re η", "complex": "|η|"}
MAP_TOP = 1.5  # The end of a map's colour scale: an overshoot is darker than a spike, and marks stay legible.
PADDING = 0.025  # Keeps a marker on the domain's edge whole, and within reach of the mouse.


@dataclass(frozen=True)
class Canvas:
    op: Operator
    flat: bool = False
    radius: float | None = None  # Of the near regions, if not the operator's own.

    def __post_init__(self) -> None:
        if self.op.dim > 2:
            raise ValueError(
                f"result has {self.op.dim} dimensions, but only 1 or 2 can be drawn. Print it instead."
            )
        if self.flat:
            self.op.require_flat()

    def show(self, x: Array) -> Array:
        """Where positions (n, d) are drawn."""
        x = self._wrapped(x.reshape(-1, self.op.dim))
        return self.op.to_flat(x) if self.flat else x

    def position(self, shown: Array) -> Array:
        """The positions in the domain that are nearest to what is drawn at `shown`."""
        inside = shown if self.op.periodic else shown.clip(*np.transpose(self.ranges))
        return self._wrapped(self.op.from_flat(inside) if self.flat else inside).clip(*self.op.domain.T)

    @cached_property
    def ranges(self) -> list[Range]:
        corners = self.show(lattice_points(list(self.op.domain)))
        return list(zip(corners.min(axis=0).tolist(), corners.max(axis=0).tolist(), strict=True))

    @property
    def axes(self) -> list[Axis]:
        name = "Fisher-flat position u" if self.flat else "Position x"
        labels = [name] if self.op.dim == 1 else [f"{name}₁", f"{name}₂"]
        if isinstance(self.op, HalfPlaneOperator):
            labels = (
                ["Frequency f", "Rate of decay γ"] if isinstance(self.op, DampedTones) else [name, "Width w"]
            )
        padded = np.array(self.ranges) + PADDING * np.diff(self.ranges) * [-1, 1]
        return [Axis(label, tuple(span)) for label, span in zip(labels, padded.tolist(), strict=True)]

    @property
    def square(self) -> bool:
        """Whether the axes have like units, so that they should share one scale."""
        widths = np.diff(self.ranges).ravel()
        return self.flat or (not self.op.curved and bool(np.isclose(widths.min(), widths.max())))

    def curve(self, *extra: Array) -> Array:
        """Rising positions (n, 1) that resolve any certificate, and include the `extra` ones."""
        return np.sort(
            np.concatenate([self.op.positions(self._grid(CURVE_POINTS)[0][:, None]), *extra]), axis=0
        )

    def heat_map(self, certificate: Certificate, shrunk: bool = False) -> Layer:
        """Re η for real amplitudes, and the height otherwise. `shrunk` divides it by its peak, if above 1."""
        op = self.op
        axes = [self._grid(HALF_PLANE_POINTS[axis] if op.curved else MAP_POINTS)[axis] for axis in range(2)]
        values = certificate.field.on_grid(axes, 0)[0].reshape([len(axis) for axis in axes])
        values = values.real if certificate.kind == "real" else height(values, certificate.kind)
        values, label = (
            (values / max(np.abs(values).max(), 1), "η / its peak")
            if shrunk
            else (values, HEIGHTS[certificate.kind])
        )
        pixels = [
            cell_centres(*span, max(len(axis), MAP_POINTS[1]))
            for span, axis in zip(self.ranges, axes, strict=True)
        ]
        u = lattice_points(pixels) @ op.unshear if self.flat else op.to_chart(lattice_points(pixels))
        indices = (u - op.box[:, 0]) / np.diff(op.box).ravel() * (np.array(values.shape) - 1)
        image = ndimage.map_coordinates(values, indices.T, order=1, cval=np.nan).reshape(len(pixels[0]), -1).T
        scale, limits = (
            ("signed", (-MAP_TOP, MAP_TOP)) if certificate.kind == "real" else ("certificate", (0, MAP_TOP))
        )
        return marks.image(image, self.ranges[0], self.ranges[1], scale, limits, label)

    def neighbourhoods(self, centres: Array, span: Range = (0, 1)) -> Layer:
        """Each centre's Fisher–Rao ball: a band over `span` in 1-D, and its true outline in 2-D."""
        op = self.op
        edges = [op.ball(centre, self.radius) for centre in centres]
        if op.periodic:
            copies = (
                edge + shift
                for edge in edges
                for shift in lattice_points([np.r_[-1, 0, 1]] * op.dim) * np.diff(op.domain).T
            )
            edges = [
                edge for edge in (copy.clip(*op.domain.T) for copy in copies) if np.ptp(edge, axis=0).all()
            ]
        shown = [self.show(edge.clip(*op.domain.T) if op.curved else edge) for edge in edges]
        if op.dim == 2:
            return marks.polygons(shown, "region", "Near", line_color=BLUE, line_width=1.5, fill_alpha=0.12)
        left, right = np.reshape(shown, (-1, 2)).T
        return bands(left, right, span)

    def geodesic(self, positions: Array) -> list[Layer]:
        """Between the closest two of these positions, with its length."""
        positions, path, words = np.unique(positions.reshape(-1, 2), axis=0), np.zeros((0, 2)), []
        if len(positions) > 1:
            pairs = np.transpose(np.triu_indices(len(positions), 1))
            apart = self.op.distance(positions[pairs[:, 0]], positions[pairs[:, 1]])
            path, words = (
                self.op.geodesic(*positions[pairs[apart.argmin()]]),
                [f"\u2002d = {apart.min():.2f}"],
            )
        heights, (low, high) = path[:, 1], self.ranges[1]
        # The arch may leave the domain at the top. Its length stands nearest its middle, clear of that edge.
        aside = np.abs(np.linspace(-1, 1, len(path))) + 2 * (heights > high - (high - low) / 10)
        middle, path = path[np.argsort(aside)[:1]], np.where(path[:, 1:] > high * (1 + PADDING), np.nan, path)
        return [
            marks.line(
                path[:, 0],
                path[:, 1],
                "other",
                "Geodesic" * len(words),
                line_color=INK,
                line_dash="solid",
                line_width=1.6,
            ),
            marks.text(
                middle[:, 0],
                middle[:, 1],
                words,
                "other",
                text_color=INK,
                text_align="left",
                text_font_style="bold",
            ),
        ]

    def chart(self, title: str, layers: Sequence[Layer], caption: str) -> Chart:
        """A chart of the plane, with the domain's border."""
        x, y = self.axes
        border = marks.lines(
            [self.show(lattice_points(list(self.op.domain))[[0, 1, 3, 2, 0]])],
            "guide",
            line_dash="solid",
            line_width=1,
        )
        margin = marks.points(x.range or (), y.range or (), "guide", size=0)  # Equal axes follow the data.
        return Chart(title, x, y, [border, margin, *layers], caption, equal=self.square)

    def _wrapped(self, x: Array) -> Array:
        if not self.op.periodic:
            return x
        low, high = self.op.domain.T
        return np.where((x < low) | (x > high), low + (x - low) % (high - low), x)

    def _grid(self, points: tuple[int, int, int]) -> list[Array]:
        density, fewest, most = points
        return [
            np.linspace(low, high, int(np.clip(density * (high - low), fewest, most)))
            for low, high in self.op.box
        ]


def bands(left: Array, right: Array, span: Range) -> Layer:
    """Near regions on a line. They have an outline, so that one thinner than a pixel still shows."""
    margin = span[1] - span[0]  # The chart may keep a wider range than it was asked for.
    return marks.boxes(
        left, right, span[0] - margin, span[1] + margin, "region", "Near", line_color=SKY, line_alpha=0.4
    )
