"""Charts of a dual certificate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import HEIGHTS, Canvas, bands
from psdviz.plots.typeset import typeset
from psdviz.spikes import Certificate
from psdviz.spikes.certificate import Margins
from psdviz.spikes.measure import height
from psdviz.spikes.search import grid_axes

TITLES = {
    "solution": "Certificate η of the solution",
    "empirical": "Precertificate η",
    "limit": "Limit precertificate η",
}
USUAL_TOP, HIGHEST_TOP = 1.25, 4.0  # The axis holds still while η stays near 1, and never loses sight of 1.
MAP_CAPTION = "η may reach a height of 1 only at the spikes. Outlines are Fisher–Rao balls."
REPLAY = "Each iteration adds spikes where η’s height passes 1, then slides them all."
ENVELOPE = "Envelope: 1 − ε₂d² near a spike, 1 − ε₀ beyond."
DEFECT = {"marker": "circle_x", "size": 13, "line_width": 2, "fill_color": "white"}
PROFILE_BINS, PROFILE_REACH = 80, 6.0


@draws(Certificate)
def certificate_charts(
    certificate: Certificate, *, flat: bool = False, radius: float | None = None
) -> list[Chart]:
    """`flat` draws in Fisher-flat coordinates, and `radius` is that of the near regions."""
    canvas = Canvas(certificate.op, flat, radius)
    if canvas.op.dim == 1:
        return [curve_chart(certificate, canvas)]
    layers = [*map_layers(certificate, canvas), canvas.neighbourhoods(certificate.spikes.positions)]
    return [canvas.chart(TITLES[certificate.source], layers, MAP_CAPTION), profile_chart(certificate, canvas)]


def map_layers(certificate: Certificate, canvas: Canvas) -> list[Layer]:
    fault = canvas.show(_fault(certificate))
    return [
        canvas.heat_map(certificate),
        marks.points(fault[:, 0], fault[:, 1], "error", "Degenerate" if len(fault) else "", **DEFECT),
    ]


def curve_chart(certificate: Certificate, canvas: Canvas) -> Chart:
    op, kind, centres, fault = canvas.op, certificate.kind, certificate.spikes.positions, _fault(certificate)
    x = canvas.curve(centres, *(op.ball(centre, canvas.radius).clip(*op.domain.T) for centre in centres))
    shown, values, sound = canvas.show(x), plotted(certificate, x), certificate.nondegenerate
    span = value_range([values], kind)
    envelopes = [
        np.c_[shown, side * certificate.envelope(x, canvas.radius)] for side in _limits(kind) if sound
    ]
    layers = [
        canvas.neighbourhoods(centres, span),
        marks.lines(envelopes, "other", "Envelope" if sound else "", line_width=1.6),
        limit_lines(kind),
        marks.line(shown, values, "certificate", "η"),
        marks.points(
            canvas.show(fault),
            plotted(certificate, fault).clip(0.95 * span[0], 0.95 * span[1]),
            "error",
            "Degenerate" if len(fault) else "",
            **DEFECT,
        ),
    ]
    caption = f"η may touch the dotted line{'s' * (kind == 'real')} only at the spikes. {ENVELOPE * sound}"
    y = Axis(HEIGHTS[kind], span)
    return Chart(TITLES[certificate.source], canvas.axes[0], y, layers, caption, subject=("certificate",))


def profile_chart(certificate: Certificate, canvas: Canvas) -> Chart:
    """The greatest height at each distance from the spikes, which shows Definition 2 in any dimension."""
    op, margins = canvas.op, certificate.margins(canvas.radius)
    axes = [
        np.linspace(low, high, max(len(axis), PROFILE_BINS))
        for (low, high), axis in zip(op.box, grid_axes(op), strict=True)
    ]
    reach = min(PROFILE_REACH, float(np.linalg.norm(np.diff(op.box))))
    distances = np.linspace(0, reach, PROFILE_BINS)
    heights = height(certificate.field.on_grid(axes, 0)[0], certificate.kind)
    apart = op.distances(lattice_points(axes), op.locate("spikes", certificate.spikes)).min(
        axis=1, initial=np.inf
    )
    bins = np.searchsorted(distances, apart).clip(max=PROFILE_BINS - 1)
    order = np.lexsort((heights, bins))
    tops = order[np.r_[np.diff(bins[order]) > 0, True]]
    sound = certificate.nondegenerate and len(certificate.spikes) > 0
    span = value_range([heights], "complex")
    layers = [
        replace(bands(np.zeros(1), np.array([margins.radius]), span), label=""),
        marks.lines(
            [_ceiling(margins)] if sound else [], "other", "Envelope" if sound else "", line_width=1.6
        ),
        marks.horizontals(1, "guide", line_width=2),
        marks.points(apart[tops].clip(max=reach), heights[tops], "certificate", marker="circle", size=4),
    ]
    x = Axis("Distance d to the nearest spike", (0, 1.02 * reach))
    return Chart(
        "Height of η",
        x,
        Axis("Greatest height", span),
        layers,
        ENVELOPE if sound else "It may reach 1 only at d = 0.",
        subject=("certificate",),
    )


def replay_chart(certificates: Sequence[Certificate], canvas: Canvas) -> Chart:
    """η_λ at each iteration, as frames."""
    kind, x = certificates[0].kind, canvas.curve()
    # η starts hundreds of times too high, so the axis is linear up to 1 and logarithmic beyond.
    curves = [np.arcsinh(2 * plotted(certificate, x)) for certificate in certificates]
    top = 1.05 * max(np.abs(curves).max(), np.arcsinh(2 * USUAL_TOP))
    powers = 10.0 ** np.arange(0, top / np.log(10), top // 8 + 1)
    levels = np.r_[0, powers, -powers]
    ticks = {float(np.arcsinh(2 * level)): typeset(f"{level:.3g}") for level in levels}
    layers = [
        replace(limit_lines(kind), data={"y": np.arcsinh(2 * _limits(kind))}),
        marks.frames([marks.line(canvas.show(x), curve, "certificate", "η") for curve in curves]),
    ]
    y = Axis(f"{HEIGHTS[kind]}, arsinh scale", (0.0 if kind == "complex" else -top, top), ticks=ticks)
    return Chart("Certificate η", canvas.axes[0], y, layers, REPLAY)


def plotted(certificate: Certificate, x: Array) -> Array:
    values = certificate(x)
    return np.abs(values) if certificate.kind == "complex" else values.real


def value_range(curves: Sequence[Array], kind: str) -> Range:
    top = float(np.clip(1.08 * np.abs(curves).max(), USUAL_TOP, HIGHEST_TOP))
    return 0.0 if kind == "complex" else -top, top


def limit_lines(kind: str) -> Layer:
    return marks.horizontals(_limits(kind), "guide", "±1" if kind == "real" else "1", line_width=2)


def _ceiling(margins: Margins) -> Array:
    near = np.linspace(0, margins.radius, PROFILE_BINS // 4)
    return np.r_[
        np.c_[near, 1 - margins.eps2 * near**2],
        [[margins.radius, 1 - margins.eps0], [PROFILE_REACH, 1 - margins.eps0]],
    ]


def _fault(certificate: Certificate) -> Array:
    """Where it is degenerate, shape (1, d), or nowhere, shape (0, d)."""
    position = certificate.defect.position if certificate.defect else None
    return np.reshape([] if position is None else position, (-1, certificate.op.dim))


def _limits(kind: str) -> Array:
    return np.array([1.0, -1.0] if kind == "real" else [1.0])
