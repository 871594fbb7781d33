"""Charts of the peaks in a signal or an image."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import cell_centres, lattice_points
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import MAP_TOP, Canvas, bands
from psdviz.plots.spikes.certificates import limit_lines
from psdviz.plots.spikes.paths import path_chart
from psdviz.plots.spikes.signals import (
    NO_PATTERN,
    data_points,
    drawn,
    residual_chart,
    residual_label,
    thinning,
    unproven,
)
from psdviz.plots.theme import BLUE
from psdviz.spikes import PeakFit
from psdviz.spikes.data.fitting.blasso import Mosaic

MAX_CURVES, MAX_OUTLINES = 100, 1000  # Peaks that are each drawn with their shape, or their neighbourhood.
REACH = np.sinh(np.linspace(-3.5, 3.5, 121))  # Where a peak's own curve is drawn, in widths.
MAX_SIDE = 1024  # A larger image is drawn in blocks.
EACH_WIDTH, MAX_NODES = 4, 200_000  # Where η is evaluated.
TOUCHES = "η reaches its limit at each peak that λ lets in, and nowhere else."


@draws(PeakFit)
def peak_charts(
    fit: PeakFit, *, labels: Sequence[str] = ("Position x", "Value y"), certificate: bool = True
) -> list[Chart]:
    """`labels` name the axes of a signal, and the last an image's values. The `certificate` takes a solve."""
    if fit.x is None:
        return _image_charts(fit, labels[-1], certificate)
    axis = Axis(
        labels[0], tuple(np.array([fit.x.min(), fit.x.max()]) + 0.02 * np.ptp(fit.x) * np.array([-1, 1]))
    )
    charts = [_signal_chart(fit, fit.x, axis, labels[1]), residual_chart(fit, axis, fit.x)]
    if not certificate:
        return charts
    pieces = Mosaic.of(fit.certificate).pieces
    draw = _certificate_map if len(pieces) == 1 and pieces[0].op.curved else _certificate_curve
    return [*charts, draw(fit, axis, fit.x), path_chart(fit, Axis(labels[0]))]


def _signal_chart(fit: PeakFit, x: Array, axis: Axis, label: str) -> Chart:
    kept, order, places = drawn(x, fit.y), np.argsort(x), fit.positions[:, 0]

    def background(at: Array) -> Array:
        return np.interp(at, x[order], fit.background[order])

    curve, fitted, parts = x[kept], fit.fitted[kept], []
    if 0 < len(places) <= MAX_CURVES:
        near = (places[:, None] + fit.widths[:, None] * REACH).clip(x.min(), x.max())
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
    return Chart("Signal", axis, Axis(label), layers, f"{caption}.{thinning(kept, fit)}")


def _certificate_curve(fit: PeakFit, axis: Axis, x: Array) -> Chart:
    mosaic = Mosaic.of(fit.certificate)
    count = np.clip(3 * EACH_WIDTH * np.ptp(x) / _narrowest(fit), 600, MAX_NODES)
    touches = np.concatenate([piece.spikes.positions[:, 0] for piece in mosaic.pieces])
    nodes = np.union1d(np.linspace(x.min(), x.max(), int(count)), touches)
    eta, kind = mosaic.on_grid([nodes]), "real" if (fit.amplitudes < 0).any() else "positive"
    kept, span = drawn(nodes, eta), (float(np.clip(eta.min() - 0.1, -3, -0.25)), 1.25)
    layers = [
        bands(fit.neighbourhoods[:, 0], fit.neighbourhoods[:, 1], span),
        limit_lines(kind),
        marks.line(nodes[kept], eta[kept], "certificate", "η", line_width=1.6),
    ]
    return Chart("Certificate", axis, Axis("η", span), layers, TOUCHES + unproven(fit))


def _certificate_map(fit: PeakFit, axis: Axis, x: Array) -> Chart:
    """Over the half-plane of positions and widths."""
    (piece,) = Mosaic.of(fit.certificate).pieces
    canvas, centres = Canvas(piece.op), np.c_[fit.positions, fit.widths]
    layers = [
        canvas.heat_map(piece),
        canvas.neighbourhoods(centres),
        marks.points(centres[:, 0], centres[:, 1], "model", "Peaks", line_color="white"),
    ]
    caption = f"{TOUCHES} Outlines are Fisher–Rao balls.{unproven(fit)}"
    return Chart("Certificate", axis, Axis("Width", canvas.ranges[1]), layers, caption)


def _narrowest(fit: PeakFit) -> float:
    return fit.widths.min() if len(fit.widths) else fit.model.task.rough


def _image_charts(fit: PeakFit, label: str, certificate: bool) -> list[Chart]:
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
    limits = (
        float(min(fitted.min(), np.nanquantile(shown, 0.02))),
        float(max(fitted.max(), np.nanquantile(shown, 0.999))),
    )
    noise = 4 * float(np.sqrt(np.nanmean(residuals**2)))
    x, y = fit.positions.T
    dots = marks.points(
        x, y, "model", "Peaks", size=7 if len(x) < 150 else 4, line_color="white", line_width=0.6
    )
    blocks = f" It is drawn in blocks of {block} × {block} pixels." * (block > 1)
    charts = [
        chart(
            "Image",
            [picture(shown, "samples", limits, label), dots],
            f"Dots are the fitted positions.{blocks}",
        ),
        chart("Residuals", [picture(residuals, "signed", (-noise, noise), residual_label(fit))], NO_PATTERN),
        chart(
            "Fit", [picture(fitted, "model", limits, label)], "The peaks and the background, without noise."
        ),
    ]
    if not certificate:
        return charts
    nodes = [
        cell_centres(low, high, int(np.clip(EACH_WIDTH * (high - low) / _narrowest(fit), 200, MAX_SIDE)))
        for low, high in (across, down)
    ]
    eta = Mosaic.of(fit.certificate).on_grid(nodes).T
    dips = (fit.amplitudes < 0).any()
    layers = [picture(eta, "signed" if dips else "certificate", (-MAP_TOP if dips else 0, MAP_TOP), "η")]
    if len(x) <= MAX_OUTLINES:
        style = {"line_color": BLUE, "line_width": 1, "fill_alpha": 0.12}
        layers.append(marks.polygons(fit.neighbourhoods, "region", "Near", **style))
    return [*charts, chart("Certificate", layers, TOUCHES + unproven(fit))]


def _blocks(image: Array, side: int) -> Array:
    rows, columns = (size // side for size in image.shape)
    return image[: rows * side, : columns * side].reshape(rows, side, columns, side).mean(axis=(1, 3))
