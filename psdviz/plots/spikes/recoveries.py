"""Charts of true and recovered spikes, and of their measurements."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array, choice
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.spikes.blurs import samples_chart
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.certificates import (
    MAP_CAPTION,
    REPLAY,
    TITLES,
    curve_chart,
    map_layers,
    profile_chart,
    replay_chart,
)
from psdviz.plots.typeset import typeset
from psdviz.spikes import Blur, Certificate, DampedTones, Experiment, Laplace, Spikes, VariableBlur
from psdviz.spikes.solver import Iterate, Recovery

TRUTH = "True"
# Large and hollow: easy to grab and to see through.
TRUTH_STYLE: dict[str, Any] = {"size": 15, "fill_alpha": 0.08, "line_width": 1.8}
MAX_FRAMES = 30
MAX_MEASUREMENTS_DRAWN = 2000
DECADES_SHOWN = 9


@draws(Experiment)
def experiment_charts(
    result: Experiment,
    *,
    flat: bool = False,
    radius: float | None = None,
    certificate: str = "empirical",
    truth: Spikes | None = None,
) -> list[Chart]:
    """`certificate` is "empirical" or "limit" for a precertificate, or "solution" for η_λ.

    `truth` is drawn in place of the experiment's own, in which spikes at one place are added up.
    """
    truth = result.truth if truth is None else truth
    shown = _chosen_certificate(result, certificate)
    return _charts(Canvas(result.op, flat, radius), result.recovery, truth, shown)


@draws(Iterate)
def recovery_charts(
    result: Iterate, *, truth: Spikes | None = None, flat: bool = False, radius: float | None = None
) -> list[Chart]:
    return _charts(Canvas(result.op, flat, radius), result, truth, result.certificate)


def _charts(canvas: Canvas, result: Iterate, truth: Spikes | None, certificate: Certificate) -> list[Chart]:
    spikes = spike_chart(canvas, [result], truth)
    if canvas.op.dim == 1:
        return [spikes, curve_chart(certificate, canvas), measurement_chart([result])]
    # In the plane, the spikes are drawn on the certificate.
    heat, fault = map_layers(certificate, canvas)
    title = f"Spikes on the {TITLES[certificate.source].lower()}"
    spikes = replace(spikes, title=title, layers=[heat, *spikes.layers, fault], caption=MAP_CAPTION)
    return [spikes, profile_chart(certificate, canvas), measurement_chart([result])]


@draws(Spikes)
def measure_chart(spikes: Spikes) -> Chart:
    x = spikes.positions
    if x.shape[1] > 1:
        return Chart(
            "Spikes", Axis("Position x₁"), Axis("Position x₂"), [marks.points(x[:, 0], x[:, 1], "model")]
        )
    tops = stem_heights(spikes.amplitudes)
    layers = [marks.segments(x, 0, x, tops, "model"), marks.points(x, tops, "model")]
    return Chart("Spikes", Axis("Position x"), Axis("Amplitude a"), layers)


def _chosen_certificate(result: Experiment, source: str) -> Certificate:
    if choice("certificate", source, ("empirical", "limit", "solution")) == "solution":
        return result.recovery.certificate
    return result.limit_precertificate if source == "limit" else result.precertificate


def replayed(result: Recovery) -> dict[int, Iterate]:
    """The iterations to step through, by number: all of them, or an even choice of too many."""
    numbers = np.unique(np.linspace(0, len(result.iterations) - 1, MAX_FRAMES).round().astype(int))
    return {int(number): result.iterations[number] for number in numbers}


def replay_charts(
    result: Experiment, *, flat: bool = False, radius: float | None, truth: Spikes | None = None
) -> list[Chart]:
    """The solver's iterations as frames. In the plane, the spikes are drawn on the certificate."""
    canvas, steps = Canvas(result.op, flat, radius), list(replayed(result.recovery).values())
    spikes = spike_chart(canvas, steps, result.truth if truth is None else truth)
    certificates = [step.certificate for step in steps]
    measurements, objective = measurement_chart(steps), _objective_chart(result.recovery)
    if canvas.op.dim == 1:
        return [spikes, measurements, replay_chart(certificates, canvas), objective]
    maps = marks.frames([canvas.heat_map(certificate, shrunk=True) for certificate in certificates])
    spikes = replace(
        spikes, title="Spikes on the certificate η", layers=[maps, *spikes.layers], caption=REPLAY
    )
    return [spikes, measurements, objective]


def spike_chart(canvas: Canvas, steps: Sequence[Iterate], truth: Spikes | None) -> Chart:
    """The spikes of one iterate, or of several as frames, with the `truth` if it is known."""
    true, phased = truth or Spikes([], []), steps[-1].kind == "complex"
    places, centres = canvas.show(true.positions), (steps[-1].spikes if truth is None else truth).positions
    true_label = "" if truth is None else TRUTH

    def where(step: Iterate) -> Array:
        return canvas.show(step.spikes.positions)

    if canvas.op.dim == 2:
        x, y = places.T
        words = [f"\u2003{_amplitude_text(amplitude)}" for amplitude in true.amplitudes]
        layers = [
            canvas.neighbourhoods(centres),
            *(canvas.geodesic(centres) if canvas.op.curved else []),
            marks.text(x, y, words, "reference", text_align="left"),
            _animated(
                steps,
                lambda step: marks.points(
                    where(step)[:, 0], where(step)[:, 1], "model", "Recovered", size=9, line_color="white"
                ),
            ),
            marks.points(x, y, "reference", true_label, **TRUTH_STYLE),
        ]
        caption = "" if truth is None else "Numbers are the true amplitudes."
        return canvas.chart("Spikes", layers, caption)

    def tops(spikes: Spikes) -> Array:
        return np.abs(spikes.amplitudes) if phased else spikes.amplitudes.real

    top = 1.35 * np.abs(np.r_[true.amplitudes, steps[-1].spikes.amplitudes]).max(initial=0) or 1.35
    span = (-0.08 * top if phased else -top, top)
    layers = [
        canvas.neighbourhoods(centres, span),
        marks.horizontals(0, "guide", line_dash="solid", line_width=1),
        marks.segments(places, 0, places, tops(true), "reference"),
        _animated(
            steps, lambda step: marks.segments(where(step), 0, where(step), tops(step.spikes), "model")
        ),
        _animated(steps, lambda step: marks.points(where(step), tops(step.spikes), "model", "Recovered")),
        marks.points(places, tops(true), "reference", true_label, **TRUTH_STYLE),
    ]
    if phased:
        angles = [typeset(f"{angle:.0f}°") for angle in np.angle(true.amplitudes, deg=True)]
        layers.append(marks.text(places, tops(true) + 0.09 * top, angles, "reference", text_align="center"))
    caption = f"Near regions reach {canvas.radius or canvas.op.radius:.2g} in Fisher–Rao distance d."
    return Chart(
        "Spikes", canvas.axes[0], Axis("Modulus |a|" if phased else "Amplitude a", span), layers, caption
    )


def measurement_chart(steps: Sequence[Iterate]) -> Chart:
    op, y = steps[0].op, steps[0].y
    if isinstance(op, Blur | VariableBlur | DampedTones):
        return samples_chart(op, steps)
    kept = slice(None, None, -(-len(y) // MAX_MEASUREMENTS_DRAWN))
    frequencies = getattr(op, "frequencies", None)
    if frequencies is None:
        x, axis = np.arange(1, len(y) + 1), Axis("Measurement k")
    else:
        x = frequencies[:, 0] if op.dim == 1 else np.linalg.norm(frequencies, axis=1)
        axis = Axis("Frequency ω" if op.dim == 1 else "Frequency ‖ω‖", log=isinstance(op, Laplace))
    top = np.abs(y).max() or 1.0
    floor = top / 10**DECADES_SHOWN

    def sizes(values: Array) -> Array:
        return np.where(np.abs(values) > floor, np.abs(values), np.nan)[kept]

    layers = [
        marks.points(x[kept], sizes(y), "samples", "y", size=6),
        _animated(
            steps, lambda step: marks.points(x[kept], sizes(step.residual), "error", "Residual", size=5)
        ),
    ]
    caption = "The residual y − Φμ is the noise, plus what λ shrinks away."
    return Chart("Measurements", axis, Axis("Modulus", log=True), layers, caption)


def stem_heights(amplitudes: Array) -> Array:
    return np.abs(amplitudes) if amplitudes.imag.any() else amplitudes.real


def _amplitude_text(amplitude: complex) -> str:
    text = (
        f"{abs(amplitude):.2g}∠{np.angle(amplitude, deg=True):.0f}°"
        if amplitude.imag
        else f"{amplitude.real:+.2g}"
    )
    return typeset(text)


def _objective_chart(result: Recovery) -> Chart:
    values = [replace(step, lam=result.lam).objective for step in result.iterations]
    layers = [
        marks.line(range(len(values)), values, "model"),
        marks.frames([marks.points(number, values[number], "model", size=11) for number in replayed(result)]),
    ]
    ticks = {float(number): str(number) for number in range(0, len(values), len(values) // 10 + 1)}
    caption = "½‖Φμ − y‖² + λ|μ| at the final λ. A small λ is reached in stages."
    return Chart("Objective", Axis("Iteration", ticks=ticks), Axis("Objective", log=True), layers, caption)


def _animated(steps: Sequence[Iterate], draw: Callable[[Iterate], Layer]) -> Layer:
    return marks.frames([draw(step) for step in steps])
