"""The λ path of a fit to data."""

import numpy as np

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.spikes import MixtureFit
from psdviz.spikes.data.fitting.result import SignalFit


def path_chart(fit: MixtureFit | SignalFit, y: Axis) -> Chart:
    """The first coordinate of every spike along the path, with the λ that was used."""
    solutions = [point.recovery for point in fit.path]
    lams = np.repeat(
        [solution.lam for solution in solutions], [len(solution.spikes) for solution in solutions]
    )
    places = np.concatenate([solution.spikes.positions[:, 0] for solution in solutions])
    layers = [
        marks.verticals(fit.lam, "other", f"λ = {fit.lam:.3g}", line_width=2),
        marks.points(lams, places, "model", size=5),
    ]
    ends = [fit.lam, solutions[0].lam, solutions[-1].lam]
    x = Axis("Penalty λ", (min(ends) / 1.5, 1.5 * max(ends)), log=True)
    return Chart("λ path", x, y, layers, "From the right: real terms enter first, and then noise.")
