"""The Exit view's numbers. Each has only the digits that the tolerance vouches for."""

import numpy as np

from psdviz.plots.chart import TableCard
from psdviz.plots.sde.exits import by_wall, decimals, exits_of
from psdviz.sde import Paths, Solution
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.walls import SIDES
from psdviz.sde.first_passage import FirstPassage

NOT_YET, NONE = "…", "—"
SIMULATED_DIGITS = 3

Cell = float | str


def exit_table(
    fit: Solution,
    passage: FirstPassage | ValueError | None,
    time_inside: float | None,
    crowd: Paths | ValueError | None,
) -> TableCard:
    """What is None is still to come, and an error stands for what will not."""
    sides, digits = exits_of(fit.sde), decimals(fit.tol)
    walls = [
        f"{SIDES[side].capitalize()} {AXES[axis] if fit.sde.dim > 1 else 'wall'}" for axis, side in sides
    ]
    names = [*walls, "Still inside", "Mean time"]
    by_the_end = _column([float(by_wall(fit, side).cdf(fit.t_end)) for side in sides], time_inside, digits)
    ever: list[Cell] = [NOT_YET if passage is None else NONE] * len(names)
    simulated: list[Cell] = [NOT_YET if crowd is None else NONE] * len(names)
    caption = "Chances, then times. The last two columns stop the clock at the end time T."
    more = {}
    if isinstance(passage, FirstPassage):
        ever = _column([passage.probability(SIDES[side], axis=a) for a, side in sides], passage.mean, digits)
        more["Its s.d."] = passage.std
        if passage.kramers is not None:
            more["Kramers"] = passage.kramers
            caption += f" Kramers estimates the mean from a barrier of {passage.barrier:.3g} kT."
    if isinstance(crowd, Paths):
        shares = [float(np.isfinite(by_wall(crowd, side)).mean()) for side in sides]
        simulated = _column(shares, float(np.minimum(crowd.exit_time(), fit.t_end).mean()), SIMULATED_DIGITS)
    rows = [*zip(names, ever, by_the_end, simulated, strict=True)]
    rows += [(name, _significant(time, digits), "", "") for name, time in more.items()]
    return TableCard("Exits", ["Outcome", "Ever", "By\N{NO-BREAK SPACE}T", "Simulated"], rows, caption)


def _column(chances: list[float], time: float | None, digits: int) -> list[Cell]:
    """A rare exit must not read as an impossible one."""
    walls: list[Cell] = [round(chance, digits) or f"<{10**-digits:.{digits}f}" for chance in chances]
    return [*walls, round(max(1 - sum(chances), 0.0), digits), _significant(time, digits)]


def _significant(time: float | None, digits: int) -> Cell:
    return NOT_YET if time is None else float(f"{time:.{max(digits, 2)}g}")
