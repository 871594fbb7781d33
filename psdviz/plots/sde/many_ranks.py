"""Charts of a tensor train's ranks, which measure how strongly the axes depend on each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.sde.many_frames import counted_ticks
from psdviz.plots.sde.walls import TIME
from psdviz.psd import trains
from psdviz.sde import Law, Solution
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.trains.laws import TrainLaws

MODEL, DENSITY = "Model’s root ψ", "Density p"
NEAR = 0.5  # of the budget: a rank above this gets the budget drawn beside it


def density_ranks(solution: Solution, t: float) -> list[int]:
    assert isinstance(solution.laws, TrainLaws)
    return trains.ranks(solution.laws.run.at(t).train)


def ranks_chart(laws: Sequence[Law], densities: Sequence[Sequence[int]] = ()) -> Chart:
    """A frame for each law. `densities` has the ranks of the trains that they are the roots of."""
    series = {DENSITY: densities} if densities else {}
    series[MODEL] = [law.model.ranks for law in laws]
    cuts = np.arange(1, len(series[MODEL][0]) + 1)
    layers: list[Layer] = []
    for label, frames in series.items():
        each = [_curve(cuts.tolist(), ranks, label) for ranks in frames]
        layers += map(marks.frames, zip(*each, strict=True))
    x = Axis("Cut after axis", (0.5, len(cuts) + 0.5), ticks=counted_ticks(len(cuts)))
    caption = (
        "How many products it takes to join the axes before a cut to those after it. 1 means independent."
    )
    return _with_scale(Chart("Ranks", x, Axis("Rank"), layers, caption))


def rank_history_chart(solution: Solution, times: Sequence[float], laws: Sequence[Law]) -> Chart:
    """The density's at every step, and the model's at the `times` of these laws."""
    steps = [*(window.start for window in solution.windows), solution.t_end]
    layers = [
        *_curve(steps, [max(density_ranks(solution, t)) for t in steps], DENSITY),
        *_curve(times, [max(law.model.ranks) for law in laws], MODEL),
    ]
    caption = "The rank grows as the coupling ties the axes together. The work grows faster than its square."
    return _with_scale(Chart("Largest rank over time", Axis(TIME), Axis("Rank"), layers, caption))


def _curve(x: Sequence[float], ranks: Sequence[int], label: str) -> list[Layer]:
    role = "model" if label == MODEL else "other"
    return [marks.line(x, ranks, role, line_width=1.8), marks.points(x, ranks, role, label, size=7)]


def _with_scale(chart: Chart) -> Chart:
    """From 0, in whole numbers."""
    top, layers = int(max(layer.coordinates("y").max() for layer in chart.layers)), [*chart.layers]
    if top > NEAR * TRAIN_BUDGET.rank:
        top = max(top, TRAIN_BUDGET.rank)
        layers.append(marks.horizontals(TRAIN_BUDGET.rank, "error", "Budget", line_dash="dotted"))
    stride = next(step for step in (1, 2, 5, 10, top) if top <= 7 * step)
    ticks = {float(rank): str(rank) for rank in range(0, top + 1, stride)}
    return replace(chart, y=Axis("Rank", (0, 1.1 * top), ticks=ticks), layers=layers)
