"""Charts of a fitted sum of tones."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import bands
from psdviz.plots.spikes.certificates import limit_lines
from psdviz.plots.spikes.signals import MAX_POINTS, data_points, drawn, residual_chart, thinning, unproven
from psdviz.spikes import ToneFit
from psdviz.spikes.data.fitting.blasso import Mosaic

EACH_CYCLE = 16  # Points of the fitted curve.
EACH_UNIT, MAX_NODES = 6, 2_000_000  # Frequencies, for each unit of Fisher–Rao distance and in all.
ROOM = 12  # The Fisher–Rao distance that the spectrum shows beyond the tones, at least.
SPARSE = 2  # With fewer samples for each cycle of the strongest tone, a record is drawn folded.


@draws(ToneFit)
def tone_charts(
    fit: ToneFit, *, labels: Sequence[str] = ("Time t", "Value y"), certificate: bool = True
) -> list[Chart]:
    """`labels` name the axes of t and y. The `certificate` takes a solve of its own."""
    time, found = Axis(labels[0]), fit.frequencies
    sparse = len(found) and SPARSE * np.ptp(fit.t) * abs(found[fit.amplitudes.argmax()]) > len(fit.t)
    return [
        _folded_chart(fit, labels[1]) if sparse else _record_chart(fit, time, labels[1]),
        residual_chart(fit, time, fit.t),
        _spectrum_chart(fit),
        *([_certificate_chart(fit)] if certificate else []),
    ]


def _record_chart(fit: ToneFit, time: Axis, label: str) -> Chart:
    t = fit.t
    kept, cycles = drawn(t, fit.y.real), np.ptp(t) * np.abs(fit.frequencies).max(initial=0)
    curve = t[kept]
    if EACH_CYCLE * cycles < 4 * MAX_POINTS:
        curve = np.linspace(t.min(), t.max(), int(max(EACH_CYCLE * cycles, 400)))
    layers = [
        data_points(t[kept], fit.y.real[kept]),
        marks.line(curve, fit(curve).real, "model", "Fit", line_width=1.2),
    ]
    caption = f"The fit is the sum of its tones and a {'trend' if fit.model.order > 1 else 'constant'}."
    parts = " Real parts are drawn." * np.iscomplexobj(fit.y)
    return Chart("Signal", time, Axis(label), layers, caption + parts + thinning(kept, fit))


def _folded_chart(fit: ToneFit, label: str) -> Chart:
    """At the period of the strongest tone and its harmonics, whose curve would else be a solid band."""
    labels, gears, lead = fit.refitted.ties[:, 0], fit.refitted.gears[:, 0], fit.amplitudes.argmax()
    family = labels == labels[lead]
    base = abs(fit.frequencies[lead]) / gears[lead] / (2 if (gears[family] % 1).any() else 1)
    fades = np.exp(-fit.decay_rates[family] * (fit.reference_time - fit.t.min()))

    def curve(cycles: Array) -> Array:
        turns = np.outer(cycles, fit.frequencies[family] / base)
        return (fit.offset + np.exp(2j * np.pi * turns) @ (fit.phasors[family] * fades)).real

    cycles, turn = (fit.t - fit.reference_time) * base % 1, np.linspace(0, 1, 400)
    values = curve(cycles) + (fit.y - fit.fitted).real
    kept = drawn(cycles, values)
    layers = [
        data_points(cycles[kept], values[kept]),
        marks.line(turn, curve(turn), "model", "Fit", line_width=1.5),
    ]
    others = ", less all else that was fitted" * bool(
        (~family).any() or fit.model.order > 1 or fit.decay_rates.any()
    )
    caption = f"The record is folded at the period {1 / base:.7g}{others}.{thinning(kept, fit)}"
    return Chart(
        "Signal",
        Axis(f"Cycles from the time {fit.reference_time:.10g}", (-0.02, 1.02)),
        Axis(label),
        layers,
        caption,
    )


def _spectrum_chart(fit: ToneFit) -> Chart:
    sampling, found, is_complex = fit.model.sampling, fit.frequencies, np.iscomplexobj(fit.y)
    low, high = -sampling.usual * is_complex, sampling.usual
    if len(found):
        room = max(ROOM * fit.model.units(fit.refitted.places)[:, 0].max(), 0.2 * np.ptp(found))
        low, high = (
            max(-sampling.highest * is_complex, found[0] - room),
            min(sampling.highest, found[-1] + room),
        )
    # Under these weights a lone steady tone's transform peaks at its amplitude.
    weights = sampling.weights**2 * (1 if is_complex else 2)
    rows = weights * np.array([fit.y - fit.trend(fit.t), fit.y - fit.fitted])[:, fit.judged]
    frequencies, powers = sampling.powers(rows, low, high, max(5, 600 / ((high - low) * sampling.span)))
    data, left = np.sqrt(powers)
    tops = fit.amplitudes * (
        np.exp(-np.outer(fit.decay_rates, sampling.t - sampling.t[0])) @ sampling.weights**2
    )
    floor = float(np.median(left)) / 10 if fit.quality.memory else 0.0
    layers = [
        marks.line(
            frequencies[kept := drawn(frequencies, data)], data[kept], "samples", "Data", line_width=1.5
        ),
        marks.line(
            frequencies[kept := drawn(frequencies, left)], left[kept], "error", "Residuals", line_width=1
        ),
        marks.segments(found, floor, found, tops, "model"),
        marks.points(found, tops, "model", "Tones"),
    ]
    caption = "The Fourier transform blurs each tone, and can merge close ones."
    size = Axis(
        "Mean amplitude" if fit.decay_rates.any() else "Amplitude a",
        (floor, 2 * data.max()) if floor else None,
        log=bool(floor),
    )
    return Chart("Spectrum", Axis("Frequency f", (low, high)), size, layers, caption)


def _certificate_chart(fit: ToneFit) -> Chart:
    span, op = (0.0, 1.25), fit.recovery.op
    low, high = op.domain[0] * [np.iscomplexobj(fit.y), 1]
    count = EACH_UNIT * (high - low) / fit.model.sampling.resolution
    nodes = np.linspace(low, high, int(np.clip(count, MAX_POINTS, MAX_NODES // 10**op.curved)))
    heights = np.abs(Mosaic.of(fit.certificate).on_grid([nodes]))
    kept = drawn(nodes, heights)
    layers = [
        bands(fit.neighbourhoods[:, 0], fit.neighbourhoods[:, 1], span),
        limit_lines("complex"),
        marks.line(nodes[kept], heights[kept], "certificate", "η", line_width=1.4),
    ]
    caption = (
        "|η| reaches 1 at each tone that λ lets in."
        + " Its height over all rates of decay is drawn." * op.curved
    )
    return Chart(
        "Certificate", Axis("Frequency f", (low, high)), Axis("|η|", span), layers, caption + unproven(fit)
    )
