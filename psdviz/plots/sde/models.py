"""Charts of a PSD model in its own coordinates, and of the bisection sampler at work on it."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array, Seed
from psdviz._core.lattice import cell_centres
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.theme import DARK_ORANGE
from psdviz.psd import PSDModel
from psdviz.psd.base import Model

PIXELS = 80
MOST = 0.9  # of the samples


@draws(PSDModel, Model)
def model_charts(
    model: Model, *, levels: int | None = None, samples: int = 2000, rng: Seed = 0
) -> list[Chart]:
    """The function and its centres; above two dimensions, its marginals.

    With `levels`, the bisection sampler's boxes after that many halvings.
    """
    if levels is not None and model.dim <= 2:
        return [bisection_chart(model, model.bisect(samples, levels, rng=rng)[-1:])]
    parts = [model] if model.dim <= 2 else [model.marginal(axis) for axis in range(model.dim)]
    charts = []
    for index, part in enumerate(parts):
        centres = part.centres if part.dim == 2 else np.column_stack([part.centres, 0 * part.centres])
        dots = marks.points(centres[:, 0], centres[:, 1], "reference", "Centres", marker="circle", size=4)
        title = "PSD model" if part is model else f"Marginal of axis {index}"
        charts.append(
            Chart(title, *_axes(part), [_function(part, 1.0), dots], "A sum of squares: never negative.")
        )
    return charts


def bisection_chart(model: Model, levels: Sequence[tuple[Array, Array]]) -> Chart:
    """One frame for each level of `model.bisect`."""
    total = levels[0][1].sum()
    frames = []
    for boxes, counts in levels:
        (left, right), (bottom, top) = boxes[:, 0].T, boxes[:, -1].T
        if model.dim == 1:
            bottom, top = 0, counts / (total * (right - left))
        style = {
            "fill_alpha": 0.35 if model.dim == 1 else 0,
            "line_color": DARK_ORANGE,
            "line_width": 0.7,
            "line_alpha": 0.55,
        }
        frames.append(marks.boxes(left, right, bottom, top, "samples", "Boxes with samples", **style))
    layers = [marks.frames(frames), _function(model, model.integral())][:: 1 if model.dim == 1 else -1]
    if model.dim == 2:  # a box in the plane has no height to show its count
        layers.append(marks.frames([_fullest(boxes, counts) for boxes, counts in levels]))
    x, y = _axes(model)
    caption = "Each level halves every box, and shares its samples between the halves by their exact masses."
    if model.dim == 1:
        y = Axis("Density", (0, 1.4 * layers[1].data["y"].max()))
        caption += " A bar's area is its share of the samples."
    return Chart("Bisection sampler", x, y, layers, caption, wide=model.dim == 1)


def _fullest(boxes: Array, counts: Array) -> Layer:
    order = np.argsort(-counts)
    needed = np.searchsorted(np.cumsum(counts[order]), MOST * counts.sum()) + 1
    (left, right), (bottom, top) = boxes[order[:needed]].transpose(1, 2, 0)
    style = {"fill_alpha": 0.3, "line_color": DARK_ORANGE, "line_width": 1.6}
    return marks.boxes(left, right, bottom, top, "samples", f"The fullest, with {MOST:.0%}", **style)


def _span(model: Model, axis: int) -> Range:
    margin = 1.2 / np.sqrt(model.eta[axis])
    return model.centres[:, axis].min() - margin, model.centres[:, axis].max() + margin


def _axes(model: Model) -> tuple[Axis, Axis]:
    second = Axis("f(u)") if model.dim == 1 else Axis("Model coordinate v", _span(model, 1))
    return Axis("Model coordinate u", _span(model, 0)), second


def _function(model: Model, mass: float) -> Layer:
    if model.dim == 1:
        u = np.linspace(*_span(model, 0), 400)
        return marks.line(u, model(u) / mass, "model", "PSD model")
    spans = _span(model, 0), _span(model, 1)
    points = np.stack(np.meshgrid(*(cell_centres(*span, PIXELS) for span in spans)), axis=-1)
    values = model(points.reshape(-1, 2)).reshape(PIXELS, PIXELS) / mass
    return marks.image(values, *spans, "model", (0, values.max()), "PSD model")
