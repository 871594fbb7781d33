"""Charts of a fitted sum of tones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import bands
from psdviz.plots.spikes.certificates import limit_lines
from psdviz.plots.spikes.signals import MAX_POINTS, data_points, drawn, residual_chart, thinning
from psdviz.spikes import ToneFit
from psdviz.spikes.fields import FeatureField

EACH_CYCLE = 16  # Points of the fitted curve.
EACH_UNIT, MAX_NODES = 6, 2_000_000  # Frequencies, for each unit of Fisher–Rao distance and in all.
ROOM = 12  # The Fisher–Rao distance that the spectrum shows beyond the tones, at least.


@draws(ToneFit)
def tone_charts(fit: ToneFit, *, labels: Sequence[str] = ("Time t", "Value y")) -> list[Chart]:
    """`labels` name the axes of t and y. Of complex values, the real part is drawn."""
    t, is_complex, time = fit.t, np.iscomplexobj(fit.y), Axis(labels[0])
    kept, cycles = drawn(t, fit.y.real), np.ptp(t) * np.abs(fit.frequencies).max(initial=0)
    curve = t[kept]
    if EACH_CYCLE * cycles < 4 * MAX_POINTS:
        curve = np.linspace(t.min(), t.max(), int(max(EACH_CYCLE * cycles, 400)))
    layers = [
        data_points(t[kept], fit.y.real[kept]),
        marks.line(curve, fit(curve).real, "model", "Fit", line_width=1.2),
    ]
    caption = f"The fit is the sum of its tones and a constant.{' Real parts are drawn.' * is_complex}"
    low, high = fit.recovery.op.domain[0] * [is_complex, 1]
    return [
        Chart("Signal", time, Axis(labels[1]), layers, caption + thinning(kept, fit)),
        _spectrum_chart(fit, low, high),
        residual_chart(fit, time, t, drawn(t, fit.residuals.real)),
        _certificate_chart(fit, low, high),
    ]


def _spectrum_chart(fit: ToneFit, low: float, high: float) -> Chart:
    op: Any = fit.recovery.op
    found = fit.frequencies
    if len(found):
        room = max(ROOM / op.plain.scale[0], 0.2 * np.ptp(found))
        low, high = max(low, found[0] - room), min(high, found[-1] + room)
    # Under these weights a lone tone's transform peaks at its amplitude.
    scale = (1 if np.iscomplexobj(fit.y) else 2) / np.linalg.norm(1 / fit.sigma)
    frequencies, heights = _moduli(FeatureField(op, fit.recovery.y), low, high)
    layers = [
        marks.line(frequencies, scale * heights, "samples", "Fourier transform", line_width=1.5),
        marks.segments(found, 0, found, fit.amplitudes, "model"),
        marks.points(found, fit.amplitudes, "model", "Tones"),
    ]
    caption = "The transform of the data blurs each tone, and can merge close ones."
    return Chart("Spectrum", Axis("Frequency f", (low, high)), Axis("Amplitude a"), layers, caption)


def _certificate_chart(fit: ToneFit, low: float, high: float) -> Chart:
    span, (frequencies, heights) = (0.0, 1.25), _moduli(fit.certificate.field, low, high)
    layers = [
        bands(fit.neighbourhoods[:, 0], fit.neighbourhoods[:, 1], span),
        limit_lines("complex"),
        marks.line(frequencies, heights, "certificate", "η", line_width=1.4),
    ]
    caption = "|η| reaches 1 at each tone that λ lets in; those that fit only noise are then dropped."
    return Chart("Certificate", Axis("Frequency f", (low, high)), Axis("|η|", span), layers, caption)


def _moduli(field: Any, low: float, high: float) -> tuple[Array, Array]:
    """Frequencies between these ends, and the field's modulus at them."""
    start, end = field.op.to_chart(np.array([[low], [high]]))[:, 0]
    nodes = np.linspace(start, end, int(np.clip(EACH_UNIT * (end - start), MAX_POINTS, MAX_NODES)))
    heights = np.abs(field.on_grid([nodes], 0)[0])
    kept = drawn(nodes, heights)
    return field.op.from_chart(nodes[kept, None])[:, 0], heights[kept]
