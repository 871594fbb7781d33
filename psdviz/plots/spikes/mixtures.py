"""Charts of a mixture that was fitted to a sketch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.certificates import limit_lines, plotted
from psdviz.plots.spikes.paths import path_chart
from psdviz.plots.spikes.recoveries import measurement_chart
from psdviz.spikes import MixtureFit

BINS = 60
CURVE_POINTS = 400


@draws(MixtureFit)
def mixture_charts(fit: MixtureFit, *, labels: Sequence[str] = ()) -> list[Chart]:
    """`labels` name the columns. Beyond two columns, the first two are drawn."""
    domain = fit.recovery.op.domain
    names = list(labels) or [f"Column {number}" for number in range(1, len(domain) + 1)]
    axes = [Axis(name, tuple(span)) for name, span in zip(names, domain, strict=False)]
    sketch = replace(
        measurement_chart([fit.recovery]),
        title="Sketch",
        caption=f"All that the BLASSO sees of the {fit.rows:,} rows.",
    )
    return [
        _histogram_chart(fit, axes[0], 0) if len(domain) == 1 else _cloud_chart(fit, axes),
        sketch,
        _certificate_chart(fit, axes) if len(domain) <= 2 else _histogram_chart(fit, axes[2], 2),
        path_chart(fit, axes[0]),
    ]


def _histogram_chart(fit: MixtureFit, axis: Axis, column: int) -> Chart:
    counts, edges = np.histogram(fit.sample[:, column], BINS, axis.range)
    x = np.linspace(edges[0], edges[-1], CURVE_POINTS)
    parts = fit.weights[:, None] * stats.norm.pdf(
        x, fit.means[:, column, None], np.sqrt(fit.covs[:, column, column, None])
    )
    layers = [
        marks.boxes(
            edges[:-1],
            edges[1:],
            0,
            counts / len(fit.sample) / np.diff(edges),
            "samples",
            "Data",
            fill_alpha=0.45,
        ),
        marks.lines(
            (np.c_[x, part] for part in parts), "model", "Components", line_width=1.2, line_dash="dashed"
        ),
        marks.line(x, parts.sum(axis=0), "model", "Fit"),
    ]
    return Chart("Mixture" if column == 0 else "Third column", axis, Axis("Density"), layers, _sampled(fit))


def _cloud_chart(fit: MixtureFit, axes: Sequence[Axis]) -> Chart:
    angles = np.linspace(0, 2 * np.pi, 65)
    ellipses = 2 * np.c_[np.cos(angles), np.sin(angles)] @ np.linalg.cholesky(fit.covs[:, :2, :2]).mT
    layers = [
        marks.points(
            fit.sample[:, 0], fit.sample[:, 1], "samples", "Data", size=5, fill_alpha=0.5, line_alpha=0
        ),
        marks.lines(fit.means[:, None, :2] + ellipses, "model", "2σ", line_width=1.8),
        marks.points(fit.means[:, 0], fit.means[:, 1], "model", "Means", size=10),
    ]
    caption = f"Each ellipse is two standard deviations of its component. {_sampled(fit)}"
    return Chart("Mixture", axes[0], axes[1], layers, caption)


def _certificate_chart(fit: MixtureFit, axes: Sequence[Axis]) -> Chart:
    canvas, centres = Canvas(fit.recovery.op), fit.recovery.spikes.positions
    caption = "η reaches 1 at each mean that the BLASSO proposes. Another peak near 1 is the next candidate."
    if canvas.op.dim == 2:
        layers = [canvas.heat_map(fit.certificate), canvas.neighbourhoods(centres)]
        return Chart("Certificate", axes[0], axes[1], layers, caption)
    x = canvas.curve(centres)
    values = plotted(fit.certificate, x)
    span = (min(values.min(), 0) - 0.1, 1.2)
    layers = [
        canvas.neighbourhoods(centres, span),
        limit_lines("positive"),
        marks.line(x, values, "certificate", "η"),
    ]
    return Chart("Certificate", axes[0], Axis("η", span), layers, caption)


def _sampled(fit: MixtureFit) -> str:
    share = "All" if len(fit.sample) == fit.rows else f"A random {len(fit.sample):,} of the"
    return f"{share} {fit.rows:,} rows are drawn."
