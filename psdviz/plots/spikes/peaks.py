"""Charts of the peaks in a signal or an image."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import cell_centres, lattice_points
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import MAP_TOP, bands
from psdviz.plots.spikes.certificates import limit_lines
from psdviz.plots.spikes.signals import (
    NO_PATTERN,
    data_points,
    drawn,
    residual_chart,
    residual_label,
    thinning,
)
from psdviz.plots.theme import BLUE
from psdviz.spikes import PeakFit

MAX_CURVES, MAX_OUTLINES = 100, 1000  # Peaks that are each drawn with their shape, or their neighbourhood.
REACH = np.sinh(np.linspace(-3, 3, 81))  # Where a peak's own curve is drawn, in widths.
MAX_SIDE = 1024  # A larger image is drawn in blocks.
EACH_WIDTH, MAX_NODES = 4, 200_000  # Where η is evaluated.
TOUCHES = "η reaches 1 at each peak that λ lets in; those that fit only noise are then dropped."


@draws(PeakFit)
def peak_charts(fit: PeakFit, *, labels: Sequence[str] = ("Position x", "Value y")) -> list[Chart]:
    """`labels` name the axes of a signal. The last names an image's values."""
    return _image_charts(fit, labels[-1]) if fit.x is None else _signal_charts(fit, fit.x, labels)


def _signal_charts(fit: PeakFit, x: Array, labels: Sequence[str]) -> list[Chart]:
    kept, order, places = drawn(x, fit.y), np.argsort(x), fit.positions[:, 0]
    axis = Axis(labels[0], tuple(np.array([x.min(), x.max()]) + 0.02 * np.ptp(x) * np.array([-1, 1])))

    def background(at: Array) -> Array:
        return np.interp(at, x[order], fit.background[order])

    curve, fitted, parts = x[kept], fit.fitted[kept], []
    if 0 < len(places) <= MAX_CURVES:
        near = (places[:, None] + fit.profile.widths[0] * REACH).clip(x.min(), x.max())
        parts = [np.c_[at, background(at) + fit.terms(at)[:, peak]] for peak, at in enumerate(near)]
        curve = np.union1d(curve, near)
        fitted = background(curve) + fit.terms(curve).sum(axis=1)
    layers = [
        data_points(x[kept], fit.y[kept]),
        marks.lines(parts, "model", "Each peak" * bool(parts), line_width=1.2, line_dash="dashed"),
        marks.line(curve, fitted, "model", "Fit", line_width=1.5),
        marks.points(places, background(places), "model", "Positions", marker="triangle", size=8),
    ]
    caption = "The fit is the sum of its peaks" + " and the background" * bool(fit.background.any())
    return [
        Chart("Signal", axis, Axis(labels[1]), layers, f"{caption}.{thinning(kept, fit)}"),
        residual_chart(fit, axis, x, drawn(x, fit.residuals)),
        _certificate_curve(fit, axis, x),
    ]


def _certificate_curve(fit: PeakFit, axis: Axis, x: Array) -> Chart:
    count = np.clip(3 * EACH_WIDTH * np.ptp(x) / fit.profile.widths[0], 600, MAX_NODES)
    touches = np.concatenate([piece.spikes.positions[:, 0] for piece in fit.mosaic.pieces])
    nodes = np.union1d(np.linspace(x.min(), x.max(), int(count)), touches)
    eta = fit.mosaic.on_grid([nodes])
    kept, span = drawn(nodes, eta), (float(np.clip(eta.min() - 0.1, -3, -0.25)), 1.25)
    layers = [
        bands(fit.neighbourhoods[:, 0], fit.neighbourhoods[:, 1], span),
        limit_lines("positive"),
        marks.line(nodes[kept], eta[kept], "certificate", "η", line_width=1.6),
    ]
    return Chart("Certificate", axis, Axis("η", span), layers, TOUCHES)


def _image_charts(fit: PeakFit, label: str) -> list[Chart]:
    block = -(-max(fit.y.shape) // MAX_SIDE)
    across, down = ((-0.5, size - size % block - 0.5) for size in fit.y.shape[::-1])

    def chart(title: str, layers: Sequence[Layer], caption: str) -> Chart:
        axes = Axis("x (column)", across), Axis("y (row)", down, flipped=True)
        border = marks.lines(
            [lattice_points([np.array(across), np.array(down)])[[0, 1, 3, 2, 0]]],
            "guide",
            line_dash="solid",
            line_width=1,
        )
        return Chart(title, *axes, [*layers, border], caption, equal=True)

    def picture(values: Array, scale: str, limits: Range, label: str) -> Layer:
        return marks.image(values, across, down, scale, limits, label)

    shown, fitted, residuals = (_blocks(values, block) for values in (fit.y, fit.fitted, fit.residuals))
    residuals = residuals * block  # A block's mean scatters less than a pixel.
    limits = (float(np.nanquantile(shown, 0.02)), float(max(fitted.max(), np.nanquantile(shown, 0.999))))
    noise = 4 * float(np.sqrt(np.nanmean(residuals**2)))
    x, y = fit.positions.T
    dots = marks.points(
        x, y, "model", "Peaks", size=7 if len(x) < 150 else 4, line_color="white", line_width=0.6
    )
    nodes = [
        cell_centres(*span, int(np.clip(EACH_WIDTH * (span[1] - span[0]) / width, 200, MAX_SIDE)))
        for span, width in zip((across, down), fit.profile.widths, strict=True)
    ]
    certificate = [picture(fit.mosaic.on_grid(nodes).T, "certificate", (0, MAP_TOP), "η")]
    if len(x) <= MAX_OUTLINES:
        style = {"line_color": BLUE, "line_width": 1, "fill_alpha": 0.12}
        certificate.append(marks.polygons(fit.neighbourhoods, "region", "Near", **style))
    blocks = f" It is drawn in blocks of {block} × {block} pixels." * (block > 1)
    return [
        chart(
            "Image",
            [picture(shown, "samples", limits, label), dots],
            f"Dots are the fitted positions.{blocks}",
        ),
        chart("Residuals", [picture(residuals, "signed", (-noise, noise), residual_label(fit))], NO_PATTERN),
        chart("Certificate", certificate, TOUCHES),
        chart(
            "Fit", [picture(fitted, "model", limits, label)], "The peaks and the background, without noise."
        ),
    ]


def _blocks(image: Array, side: int) -> Array:
    rows, columns = (size // side for size in image.shape)
    return image[: rows * side, : columns * side].reshape(rows, side, columns, side).mean(axis=(1, 3))
