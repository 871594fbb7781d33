"""Charts of when paths meet absorbing walls, and of which wall they meet."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.sde.laws import histogram
from psdviz.plots.sde.states import state_chart, state_grid
from psdviz.plots.sde.walls import TIME, wall_name
from psdviz.sde import SDE, Paths, Solution
from psdviz.sde.equation.walls import SIDES, Side, chosen_walls
from psdviz.sde.first_passage import FirstPassage
from psdviz.sde.results.exits import ExitTime

POINTS = 150  # evenly in time, and as many again at the exit time's quantiles
SPIKE = 0.9  # a density that peaks at t = 0 is drawn to the height that all but its earliest exits stay below


def exits_of(sde: SDE) -> list[Side]:
    """The absorbing walls."""
    return [(int(a), int(s)) for a, s in np.argwhere(chosen_walls(sde.boundaries, sde.dim, None, 0))]


def by_wall(result: Any, side: Side) -> Any:
    """The exit time at one wall, of a solution, a reference or paths."""
    return result.exit_time(SIDES[side[1]], axis=side[0])


def share_by(exit_times: Array, t: Array) -> Array:
    """Of simulated paths, those that have left by each time."""
    return np.searchsorted(np.sort(exit_times), t, side="right") / len(exit_times)


def exit_charts(
    solution: Solution, reference: Any = None, paths: Paths | None = None, passage: FirstPassage | None = None
) -> list[Chart]:
    """Survival, and then each wall's exit time."""
    walls = [wall_chart(solution, side, reference, paths) for side in exits_of(solution.sde)]
    return [survival_chart(solution, reference, paths, passage), *walls]


def survival_chart(
    solution: Solution, reference: Any = None, paths: Paths | None = None, passage: FirstPassage | None = None
) -> Chart:
    t, layers = exit_grid(solution.exit_time()), []
    if paths:
        left = np.where(t <= paths.times[-1], share_by(paths.exit_time(), t), np.nan)
        layers.append(marks.line(t, 1 - left, "samples", "Simulated", line_width=5, line_alpha=0.5))
    layers.append(marks.line(t, solution.survival(t), "model", "Solution"))
    if reference:
        layers.append(marks.line(t, reference.survival(t), "reference", "Reference"))
    if passage:
        for time, role, label in ((passage.mean, "model", "Mean"), (passage.kramers, "other", "Kramers")):
            if time is not None and time <= solution.t_end:
                layers.append(marks.verticals(time, role, label, line_dash="dotted", line_width=1.8))
    caption = "The share of the paths that have met no absorbing wall yet."
    return Chart(
        "Survival", Axis(TIME, (0, solution.t_end)), Axis("Still inside", (0, 1.04)), layers, caption
    )


def wall_chart(solution: Solution, side: Side, reference: Any = None, paths: Paths | None = None) -> Chart:
    law = by_wall(solution, side)
    t, layers, chance = exit_grid(law), [], float(law.cdf(law.t_end))
    if paths:
        times = by_wall(paths, side)
        last = times[times <= law.t_end].max(initial=0) or law.t_end
        layers.append(histogram(times, (0, last), "Simulated"))
    layers.append(marks.line(t, law.pdf(t), "model", "Solution"))
    if reference:
        layers.append(marks.line(t, by_wall(reference, side).pdf(t), "reference", "Reference"))
    event = f"chance to leave this way by t = {law.t_end:.3g}"
    caption = f"Its area, {chance:.{decimals(solution.tol)}f}, is the {event}."
    if chance < solution.tol:
        caption = f"The {event} is below the tolerance, so do not trust this shape."
    title = f"Exit at the {wall_name(side, solution.sde.dim)}"
    return Chart(title, Axis(TIME, (0, law.t_end)), _density_axis(law, t, layers), layers, caption)


@draws(ExitTime)
def exit_time_charts(law: ExitTime) -> list[Chart]:
    """Its density and its CDF."""
    t, x = exit_grid(law), Axis(TIME, (0, law.t_end))
    density, cdf = ([marks.line(t, curve(t), "model")] for curve in (law.pdf, law.cdf))
    return [
        Chart("Exit time", x, _density_axis(law, t, density), density, "The flux through the walls."),
        Chart("Chance to have left", x, Axis("Probability"), cdf, "It need not reach 1."),
    ]


@draws(FirstPassage)
def passage_charts(passage: FirstPassage) -> list[Chart]:
    return [passage_chart(passage), *start_charts(passage)]


def start_charts(passage: FirstPassage) -> list[Chart]:
    """Against the start: the mean time if there is one, and the committor if there is a choice."""
    sde, charts = passage.sde, []
    if sde.dim > 2:
        return []
    box, sides = passage.range, exits_of(sde)
    x = state_grid(box)
    if len(sides) > 1 or passage.probability() < 1 - passage.tol:
        chances = passage.probability_from(x, SIDES[sides[-1][1]], axis=sides[-1][0])
        caption = f"The chance to leave by the {wall_name(sides[-1], sde.dim)}, from each start."
        charts.append(state_chart("Committor", "Probability", sde, box, chances[None], caption))
    if np.isfinite(passage.mean):
        caption = "The mean time to meet an absorbing wall, from each start."
        charts.append(state_chart("Mean exit time", "Time", sde, box, passage.mean_from(x)[None], caption))
    return charts


def passage_chart(passage: FirstPassage) -> Chart:
    """A bar for each wall's chance, and one for the paths that never leave, if there are any."""
    dim = passage.sde.dim
    chances = {
        wall_name(side, dim).capitalize(): passage.probability(SIDES[side[1]], axis=side[0])
        for side in exits_of(passage.sde)
    }
    if (never := 1 - passage.probability()) > passage.tol:
        chances["Never"] = never
    places = np.arange(len(chances))
    bars = marks.boxes(places - 0.3, places + 0.3, 0, [*chances.values()], "model", fill_alpha=0.8)
    x = Axis("Way out", (-0.6, len(chances) - 0.4), ticks=dict(zip(places.tolist(), chances, strict=True)))
    title = f"Exit time: mean {passage.mean:.3g}, s.d. {passage.std:.3g}".replace("inf", "∞")
    return Chart(title, x, Axis("Probability", (0, 1.04)), [bars], passage.message)


def decimals(tol: float) -> int:
    """Those of a probability that is right to `tol`."""
    return int(np.ceil(-np.log10(tol) - 1e-9))


def exit_quantiles(law: ExitTime, levels: Array) -> Array:
    """Among the paths that leave this way by the horizon. The search is fine enough for drawing."""
    t = np.union1d(np.linspace(0, law.t_end, 1000), law.t_end * np.geomspace(1e-9, 1, 1000))
    cdf = np.maximum.accumulate(law.cdf(t))
    return np.interp(levels * cdf[-1], cdf, t)


def exit_grid(law: ExitTime) -> Array:
    """Times at which to draw it. The exits may fill only a sliver of the horizon."""
    levels = 1 / (1 + np.exp(-np.linspace(-8, 8, POINTS)))
    return np.union1d(np.linspace(0, law.t_end, POINTS), exit_quantiles(law, levels))


def _density_axis(law: ExitTime, t: Array, layers: list[Layer]) -> Axis:
    """A start that touches a wall leaves at an infinite rate at first, which must not flatten the rest."""
    density, later = law.pdf(t), t >= exit_quantiles(law, np.array(1 - SPIKE))
    bars = [np.nanmax(layer.data["top"], initial=0) for layer in layers if "top" in layer.data]
    top = min(density.max(), 3 * density[later].max())
    return Axis("Exit-time density", (0, max([1.15 * top, *(1.02 * bar for bar in bars)])))
