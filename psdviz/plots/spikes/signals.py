"""What the charts of fits to measured signals share."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.spikes.data.fitting.result import SignalFit

MAX_POINTS = 3000
NO_PATTERN = "A good fit leaves no pattern."


def drawn(x: Array, values: Array, most: int = MAX_POINTS) -> Array:
    """The indices to draw, by rising x. Of too many, each short run keeps its lowest and highest value."""
    order = np.argsort(x, kind="stable")
    if len(x) <= most:
        return order
    length = -(-2 * len(x) // most)
    runs = np.pad(values[order], (0, -len(x) % length), "edge").reshape(-1, length)
    ends = np.c_[runs.argmin(axis=1), runs.argmax(axis=1)] + length * np.arange(len(runs))[:, None]
    return order[np.unique(ends)]


def thinning(kept: Array, fit: SignalFit) -> str:
    return f" Of the {fit.y.size:,} samples, {len(kept):,} extremes are drawn." * (len(kept) < fit.y.size)


def data_points(x: Array, y: Array, label: str = "Data") -> Layer:
    return marks.points(x, y, "samples", label, size=8 if len(x) < 500 else 5, fill_alpha=0.7, line_alpha=0)


def residual_label(fit: SignalFit) -> str:
    return "Residual" if (fit.sigma == 1).all() else "Residual / σ"


def unproven(fit: SignalFit) -> str:
    """What a certificate's caption must add."""
    return "" if fit.recovery.converged else f" {fit.recovery.message}"


def residual_chart(fit: SignalFit, axis: Axis, x: Array) -> Chart:
    """Of the samples that were fitted."""
    kept = fit.judged[drawn(x[fit.judged], fit.residuals.real[fit.judged])]
    caption = "The noise was taken for red, so they may wander." if fit.quality.memory else NO_PATTERN
    residuals, layers = fit.residuals[kept], [marks.horizontals(0, "guide")]
    if np.iscomplexobj(residuals):
        layers.append(marks.points(x[kept], residuals.real, "error", "Real part", size=4))
        layers.append(marks.points(x[kept], residuals.imag, "other", "Imaginary part", size=4))
    else:
        layers.append(marks.points(x[kept], residuals, "error", size=4))
    return Chart("Residuals", axis, Axis(residual_label(fit)), layers, caption)
