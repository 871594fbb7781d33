"""Charts of a solution over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, Seed
from psdviz._core.lattice import cell_centres
from psdviz.plots import marks, overlay
from psdviz.plots.chart import Axis, Chart, Layer, Range, TableCard
from psdviz.plots.sde.current import Currents
from psdviz.plots.sde.exits import decimals, exit_charts
from psdviz.plots.sde.fields import PIXELS, between_walls, off_the_walls
from psdviz.plots.sde.film import Film, ceiling
from psdviz.plots.sde.laws import Sampled, film_charts, of_survivors, plane, plane_of
from psdviz.plots.sde.velocity import Velocity
from psdviz.plots.sde.walls import TIME, circles, with_walls
from psdviz.plots.theme import MUTED, shades
from psdviz.sde import SDE, Paths, Solution
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import has_drift
from psdviz.sde.first_passage import FirstPassage

Interval = tuple[float | None, float | None]

ROWS, COLUMNS = 130, 151  # of a space-time map
MAX_TIMES = 12  # in one chart
MOST_TIMES = 0.9
SATURATED = 0.995  # the quantile of |residual| where its colours end, so that one spot cannot hide the rest
AXIS_ROLES = ("model", "other", "certificate")
STEADY = 0.02  # a chance that varies by less than this share is drawn as nearly level


def solution_charts(
    solution: Solution,
    *,
    t: float | Sequence[float] | None = None,
    samples: int | ArrayLike = 0,
    reference: Any = None,
    paths: Paths | None = None,
    passage: FirstPassage | None = None,
    interval: Interval | None = None,
    axes: Sequence[int] | None = None,
    rng: Seed = 0,
) -> list[Chart]:
    """The law at time `t` (by default the end), the residual, and with walls the exits or the velocity.

    Several times are overlaid. `samples` adds that many draws, or an array of the user's, and `reference` the
    result of `psdviz.sde.reference`. `paths` from `simulate` add their exit times and, in place of a
    reference, their states if they were kept at `t`. `passage` from `first_passage` marks the mean exit time.
    With an `interval` (low, high), the charts are instead its probability, the moments and the current.
    With `axes`, they are a corner plot of these and the marginals.
    """
    if np.ndim(t := solution.t_end if t is None else t):
        extras = {"samples": np.ndim(samples) or samples, "reference": reference, "paths": paths}
        for name, given in (extras | {"passage": passage, "interval": interval, "axes": axes}).items():
            if given:
                raise InputError(f"{name} needs one time t, but there are several.", name)
        times = np.unique(checks.finite_array("t", t))
        checks.count("The number of times", len(times), most=MAX_TIMES)
        return overlay.overlaid(at_times(solution, times.tolist()), shades(len(times)))
    t = checks.number("t", t)
    if axes is not None:
        from psdviz.plots.sde.many import corner_charts  # which builds on this module

        return corner_charts(solution.at(t), axes, samples, paths.at(t) if paths else None, rng)
    still, film = Film([solution.at(t)], [t]), Film.of(solution)
    if interval is not None:
        return [*map(without_cursor, quantity_charts(solution, film, interval, currents_of(solution, still)))]
    drawn = Sampled.asked_for(still, samples, rng)
    truth = reference or (paths if paths and np.isclose(paths.times, t, 1e-10, 0).any() else None)
    charts = film_charts(still, [truth.at(t)] if truth else [], drawn, solution.sde)
    if film.dim == 1:
        charts.append(without_cursor(space_time_chart(film, solution.sde)))
    if has_residual_chart(solution):
        charts.append(residual_chart(solution, film if film.dim == 1 else still))
    if solution.sde.absorbs:
        charts += exit_charts(solution, reference, paths, passage)
    return [*charts, *map(without_cursor, velocity_charts(solution, film))]


def at_times(solution: Solution, times: Sequence[float]) -> list[tuple[str, list[Chart]]]:
    """For each time, its label and the charts of its law."""
    return [(f"t = {t:.6g}", film_charts(Film([solution.at(t)], [t]), sde=solution.sde)) for t in times]


def has_residual_chart(solution: Solution) -> bool:
    """Whether the terms of the equation can be drawn: its residual and its current."""
    return solution.sde.dim <= 2 and has_drift(solution.sde)


def has_velocity_chart(solution: Solution) -> bool:
    return bool(circles(solution.sde)) and has_drift(solution.sde)


def currents_of(solution: Solution, film: Film) -> Currents | None:
    return Currents.of(solution, film) if has_residual_chart(solution) else None


def quantity_charts(
    solution: Solution, film: Film, interval: Interval, currents: Currents | None
) -> list[Chart]:
    current = [currents.chart()] if currents else []
    charts = [moments_chart(solution, film), probability_chart(film, interval), *current]
    return [of_survivors(chart, solution.sde) for chart in charts] + velocity_charts(solution, film)


def without_cursor(chart: Chart) -> Chart:
    return replace(chart, layers=[layer for layer in chart.layers if not layer.framed])


def time_axis(film: Film) -> Axis:
    return Axis(TIME, (film.times[0], film.times[-1]))


def cursor(times: Array) -> Layer:
    return marks.frames(
        [marks.verticals(t, "reference", line_dash="solid", line_width=1, line_alpha=0.6) for t in times]
    )


def with_cursor(chart: Chart, film: Film) -> Chart:
    """Marks the time slider's place, if the chart runs over time."""
    timed = chart.x.label == time_axis(film).label
    return replace(chart, layers=[*chart.layers, cursor(film.times)]) if timed else chart


def space_time_chart(film: Film, sde: SDE | None = None) -> Chart:
    x = cell_centres(*film.view, ROWS)
    values = np.array([np.interp(x, *curve) for curve in zip(film.grids, film.densities, strict=True)])
    # Columns between the frames, so that a moving law looks smooth.
    times = np.linspace(film.times[0], film.times[-1], COLUMNS)
    smooth = np.column_stack([np.interp(times, film.times, row) for row in values.T])
    low, high = (np.interp(times, film.times, end)[:, None] for end in film.supports.clip(*film.view).T)
    limits = 0, ceiling(np.minimum(values.max(axis=1), film.peaks))
    image = _map(film, smooth * ((low <= x) & (x <= high)), "model", limits, "Density")
    caption = "Each column is the density at one time. The upright line follows the time slider."
    layers = [image, cursor(film.times)]
    return with_walls(
        Chart("Density over time", time_axis(film), Axis("State x", film.view), layers, caption), sde
    )


def residual_chart(solution: Solution, film: Film) -> Chart:
    if film.dim == 1:
        even = Film(
            film.laws, np.linspace(film.times[0], film.times[-1], len(film.times))
        )  # as a map's columns
        values = off_the_walls(solution.residual, solution.sde, even, cell_centres(*film.view, ROWS))
        centres = np.vstack([window.centres for window in solution.windows])
        edges = [window.start for window in solution.windows[1:]]
        layers = [
            _map(film, values, "signed", _symmetric(values), "Residual"),
            marks.verticals(edges, "guide", "Windows" if edges else "", line_color=MUTED),
            _centres(centres[:, 1], centres[:, 0]),
        ]
        caption = f"Misfit to the Fokker–Planck equation; white is exact. {_largest(values)}"
        chart = Chart("Residual", time_axis(film), Axis("State x", film.view), layers, caption)
        return between_walls(chart, solution.sde, film)
    x, y, points = plane(film, PIXELS)
    values = off_the_walls(solution.residual, solution.sde, film, points)
    values = values.reshape(-1, PIXELS, PIXELS)
    limits = _symmetric(values)
    images = marks.frames([marks.image(frame, x, y, "signed", limits, "Residual") for frame in values])
    caption = f"Misfit to the equation; white is exact. {_largest(values)}"
    return between_walls(plane_of("Residual", x, y, [images], caption), solution.sde, film)


def moments_chart(solution: Solution, film: Film) -> Chart:
    """Mean and spread where the true law has them; otherwise median and quartiles."""
    layers, table = [], solution.moment_table(film.times)
    exists = np.isfinite(table.to_numpy()).all()
    finite = exists and not table.attrs["doubtful"]
    for name, part, role in zip(AXES, film.marginals, AXIS_ROLES, strict=False):
        if finite:
            middle, spread = table[f"mean_{name}"], table[f"std_{name}"]
            low, high, labels = middle - spread, middle + spread, (f"Mean of {name}", "± 1 s.d.")
        else:
            low, middle, high = np.array([law.ppf([0.25, 0.5, 0.75]) for law in part.laws]).T
            labels = f"Median of {name}", "Quartiles"
        layers.append(
            marks.band(film.times, low, high, role, labels[1] if film.dim == 1 else "", fill_alpha=0.16)
        )
        layers.append(marks.line(film.times, middle, role, labels[0]))
    caption = "The band is one standard deviation on each side of the mean."
    if not finite:
        cause = (
            "Its moments lie too far out in the tails to trust"
            if exists
            else "The true law has no finite variance"
        )
        caption = f"{cause}, so the band runs between the quartiles."
    if circles(solution.sde):
        caption += " On a circle, both depend on where it is cut open."
    layers.append(cursor(film.times))
    return Chart("Centre and spread", time_axis(film), Axis("State"), layers, caption, subject=AXIS_ROLES)


def moments_table(solution: Solution, film: Film) -> TableCard:
    """At about ten times, without the digits that are only the solver's error."""
    table = solution.moment_table(film.times[:: max(len(film.times) // 10, 1)])
    for name, part in zip(AXES, film.marginals, strict=False):
        digits = 4 - int(np.floor(np.log10(np.ptp(part.spans, axis=1).min())))
        table[f"mean_{name}"] = table[f"mean_{name}"].round(digits) + 0.0
    table["Mass"] = [solution.mass(t) for t in table["t"]]
    if solution.sde.absorbs:
        table["Still inside"] = solution.survival(table["t"]).round(decimals(solution.tol))
    columns = [name.replace("mean_", "Mean of ").replace("std_", "S.d. of ") for name in table]
    caption = "Mass is the model's integral before it is normalised."
    caption = "Of the paths that are still inside. " * solution.sde.absorbs + caption
    if doubtful := table.attrs["doubtful"]:
        labels = dict(zip(table, columns, strict=True))
        table["In doubt"] = [
            ", ".join(labels[name] for name in doubtful if t in doubtful[name]) for t in table["t"]
        ]
        columns.append("In doubt")
        caption += (
            " A moment in doubt may be off by more than a few percent: it lies too far out in the tails."
        )
    return TableCard("Moments", columns, table.to_numpy().tolist(), caption)


def bounds(interval: Interval) -> Range:
    low, high = interval
    return -np.inf if low is None else low, np.inf if high is None else high


def probability_chart(film: Film, interval: Interval) -> Chart:
    low, high = bounds(interval)
    chances = [law.probability(low, high) for law in film.marginals[0].laws]
    event = (
        f"x > {low:g}" if high == np.inf else f"x < {high:g}" if low == -np.inf else f"{low:g} < x < {high:g}"
    )
    name = f"P({event})"
    layers = [marks.line(film.times, chances, "model", name), cursor(film.times)]
    caption = f"At t = {film.times[-1]:.3g}, {name} = {float(chances[-1]):.4g}."
    # An axis that fitted a constant chance would magnify the solver's error into a trend.
    middle = float(np.mean(chances))
    y = Axis("Probability", (0.9 * middle, 1.1 * middle) if np.ptp(chances) < STEADY * middle else None)
    return Chart("Probability of an interval", time_axis(film), y, layers, caption)


def velocity_charts(solution: Solution, film: Film) -> list[Chart]:
    """How fast the law turns, if it lives on a circle."""
    sde = solution.sde
    if not has_velocity_chart(solution):
        return []
    velocity = Velocity.of(film.laws, sde, film.times)
    layers = [marks.horizontals(0, "guide"), cursor(film.times)]
    for axis, values, role in zip(circles(sde), velocity.values.T, AXIS_ROLES, strict=False):
        layers.append(marks.line(film.times, values, role, f"Of {AXES[axis]}" * (sde.dim > 1)))
    caption = f"How fast the law goes round: {velocity} at t = {film.times[-1]:.3g}."
    if velocity.doubtful.any():
        doubted = film.times[velocity.doubtful.nonzero()[0]], velocity.values[velocity.doubtful]
        layers.append(marks.points(*doubted, "doubt", "In doubt", size=6, marker="inverted_triangle"))
        caption += " A value in doubt may be off by more than a few percent of the drift."
    chart = Chart("Mean velocity", time_axis(film), Axis("Velocity"), layers, caption, subject=AXIS_ROLES)
    return [of_survivors(chart, sde)]


def _map(film: Film, values: Array, scale: str, limits: Range, label: str) -> Layer:
    """`values` has a row for each of some even times."""
    half = (film.times[-1] - film.times[0]) / (len(values) - 1) / 2
    return marks.image(
        values.T, (film.times[0] - half, film.times[-1] + half), film.view, scale, limits, label
    )


def _centres(x: Array, y: Array) -> Layer:
    return marks.points(
        x, y, "reference", "Centres", marker="circle", size=2.5, line_color=None, fill_alpha=0.55
    )


def _largest(values: Array) -> str:
    return f"The largest here is {np.nanmax(np.abs(values)):.2g}."


def _symmetric(values: Array) -> Range:
    """A colour scale for most times. The first instants may be far worse, and would bleach the rest."""
    sizes = np.abs(values).reshape(len(values), -1)
    peaks = np.nan_to_num(sizes).max(axis=1)
    limit = float(min(np.nanquantile(sizes, SATURATED), np.quantile(peaks, MOST_TIMES)))
    return -limit, limit
