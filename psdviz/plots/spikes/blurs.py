"""The samples of a blur or of fading tones, drawn as the signal or the picture that they are."""

from collections.abc import Sequence

import numpy as np

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.spikes.signals import drawn
from psdviz.spikes import Blur, DampedTones, VariableBlur
from psdviz.spikes.solver import Iterate


def samples_chart(op: Blur | VariableBlur | DampedTones, steps: Sequence[Iterate]) -> Chart:
    """Several iterates become frames. Of complex samples, the real part is drawn."""
    y = steps[0].y.real
    caption = "The samples y are all that the solver sees." + " Real parts are drawn." * bool(
        steps[0].y.imag.any()
    )
    if isinstance(op, Blur) and op.dim == 2:
        return _picture_chart(op, steps, caption)
    places, label = (op.t, "Time t") if isinstance(op, DampedTones) else (op.samples[0], "Position x")
    kept = drawn(places, y)
    x = places[kept]

    def blurs(step: Iterate) -> Layer:
        each = (op.features(step.spikes.positions) * step.spikes.amplitudes).real.T
        style = {"line_width": 1.2, "line_dash": "dashed"}
        return marks.lines((np.c_[x, own[kept]] for own in each), "model", "Each recovered spike", **style)

    layers = [
        marks.points(x, y[kept], "samples", "y", size=7 if len(x) < 200 else 4),
        marks.frames([blurs(step) for step in steps]),
        marks.frames(
            [marks.line(x, (y - step.residual.real)[kept], "model", "Φμ", line_width=1.4) for step in steps]
        ),
    ]
    return Chart("Measurements", Axis(label), Axis("Sample"), layers, caption)


def _picture_chart(op: Blur, steps: Sequence[Iterate], caption: str) -> Chart:
    image = steps[0].y.real.reshape(op.grid)
    spans = [
        (axis[0] - step / 2, axis[-1] + step / 2) for axis, step in zip(op.samples, op.steps, strict=True)
    ]
    top = float(np.abs(image).max())
    scale, limits = ("signed", (-top, top)) if image.min() < -0.1 * top else ("samples", (0.0, top))
    places = [step.spikes.positions.reshape(-1, 2) for step in steps]
    layers = [
        marks.image(image, spans[0], spans[1], scale, limits, "y"),
        marks.frames(
            [
                marks.points(at[:, 0], at[:, 1], "model", "Recovered", size=6, line_color="white")
                for at in places
            ]
        ),
    ]
    x, y = Axis("Position x₁", spans[0]), Axis("Position x₂", spans[1])
    return Chart("Measurements", x, y, layers, caption, equal=True)
