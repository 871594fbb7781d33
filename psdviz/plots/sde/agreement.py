"""How far a solution is from a crowd of simulated paths, whose own sampling noise blurs the comparison."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.sde.exits import by_wall, exit_grid, exits_of, share_by
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.walls import TIME
from psdviz.sde import Paths, Solution, cdf_distance

# Over √n, the CDF distance that n perfect samples pass one time in twenty, and one in a hundred thousand.
USUAL, RARE = 1.36, 2.5
FEWEST = 100  # surviving paths that make a comparison worth drawing


@dataclass(frozen=True)
class Agreement:
    """CDF distances at some times, each from so many paths."""

    times: Array
    distances: Array
    counts: Array

    @classmethod
    def of_laws(cls, film: Film, paths: Paths) -> "Agreement":
        states = ((t, law, paths.at(t)) for t, law in zip(film.times, film.laws, strict=True))
        rows = [(t, cdf_distance(law, x), len(x)) for t, law, x in states if len(x) >= FEWEST]
        return cls(*np.reshape(rows, (-1, 3)).T)

    @classmethod
    def of_exits(cls, solution: Solution, paths: Paths) -> "Agreement":
        t, sides = exit_grid(solution.exit_time()), exits_of(solution.sde)
        gaps = [share_by(by_wall(paths, side), t) - by_wall(solution, side).cdf(t) for side in sides]
        return cls(t, np.abs(gaps).max(axis=0), np.full(len(t), paths.values.shape[1]))

    @property
    def noise(self) -> Array:
        return USUAL / np.sqrt(self.counts)

    def holds(self, error: float) -> bool:
        """Whether chance and a solution's own `error` explain every distance."""
        return bool((self.distances <= error + RARE / np.sqrt(self.counts)).all())


def agreement_chart(agreement: Agreement) -> Chart:
    layers = [
        marks.band(agreement.times, 0, agreement.noise, "guide", "Sampling noise"),
        marks.line(agreement.times, agreement.distances, "other", "CDF distance", line_width=1.6),
    ]
    caption = (
        "Simulated paths stand in for a reference. They cannot show an error smaller than their own noise."
    )
    return Chart("Distance to simulated paths", Axis(TIME), Axis("CDF distance"), layers, caption)
