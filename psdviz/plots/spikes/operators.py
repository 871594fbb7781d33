"""Charts of an operator's kernel, and of the limit kernel's constants."""

import numpy as np

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.registry import draws
from psdviz.spikes import Operator
from psdviz.spikes.kernel_constants import Admissibility

REACH = 8.0


@draws(Operator)
def kernel_chart(op: Operator) -> Chart:
    """K(x₀, x) from the middle of the domain, along its first axis."""
    middle, along = op.box.mean(axis=1)[None], np.eye(op.dim)[0]
    steps = np.linspace(-1, 1, 401) * min(REACH * op.stretch(middle)[0, 0], middle[0, 0] - op.box[0, 0])
    centre, x = op.positions(middle), op.positions(middle + np.outer(steps, along))
    offsets = np.sign(steps) * op.distance(centre, x) if op.curved else steps
    layers = [marks.line(offsets, op.kernel(centre, x).real, "model", f"m = {op.m:,}")]
    if op.limit:
        layers.append(marks.line(offsets, op.kernel(centre, x, limit=True).real, "reference", "Limit"))
    caption = "How alike the measurements of two spikes are. Its limit is for infinitely many measurements."
    return Chart("Kernel", Axis("Fisher–Rao offset from the middle"), Axis("Re K"), layers, caption)


@draws(Admissibility)
def constants_chart(constants: Admissibility) -> Chart:
    layers = [
        marks.line(constants.distances, constants.decay, "model", "K and its derivatives"),
        marks.horizontals(constants.threshold, "guide", "h / s"),
        marks.verticals(constants.separation / 4, "other", "Δ / 4"),
    ]
    caption = "Definition 1 needs the kernel and three derivatives below h / s beyond a quarter of Δ."
    axis = Axis("Largest norm", (constants.threshold / 1e3, 10), log=True)
    return Chart("Admissibility", Axis("Fisher–Rao distance"), axis, layers, caption)
