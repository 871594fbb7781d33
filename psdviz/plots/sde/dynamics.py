"""Charts of modes, correlations, exits from every start, expectations and bridges."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.sde.paths import paths_charts
from psdviz.plots.sde.spectra import corner, periodogram
from psdviz.plots.sde.states import POINTS, state_chart, state_grid
from psdviz.plots.sde.walls import TIME, circles, with_walls
from psdviz.sde import Paths, Point
from psdviz.sde.dynamics import Autocorrelation, Bridge, Expectation, Modes
from psdviz.sde.equation.formula import AXES

# An autocorrelation is drawn until it stays below this, and a spectrum over so many decades at most.
FADED, DECADES = 0.01, 7
BANDS = {"95%": (0.025, 0.975), "50%": (0.25, 0.75)}


@draws(Modes)
def modes_charts(modes: Modes, *, k: int | None = None) -> list[Chart]:
    """The rates, and the two shapes of mode `k`: by default the slowest that fades."""
    k = min(int(not modes.sde.absorbs), len(modes.rates) - 1) if k is None else k
    shapes = [
        _shape_chart(modes, k, modes.density, "density", "What fades from the density at this rate."),
        _shape_chart(
            modes, k, modes.observable, "observable", "The function whose mean fades at this rate alone."
        ),
    ]
    return [rates_chart(modes, k), *shapes]


def rates_chart(modes: Modes, k: int) -> Chart:
    rates, turns = modes.rates, np.iscomplexobj(modes.rates)
    x, y = (rates.real, rates.imag) if turns else (np.arange(len(rates)), rates)
    layers = [
        marks.horizontals(0, "guide"),
        marks.points(x, y, "model", "Rates", marker="circle"),
        marks.points(
            x[k], y[k], "samples", f"Mode {k}", marker="circle", size=16, fill_alpha=0, line_width=2
        ),
    ]
    meaning = f"The gap is {modes.gap:.4g}, so the start is forgotten in about {1 / modes.gap:.3g}."
    if modes.sde.absorbs:
        meaning = f"In the end, the survivors leave at the rate {modes.gap:.4g}."
    caption = f"A mode fades as exp(−rate · t). {meaning}"
    if turns:
        return Chart(
            "Rates",
            Axis("Real part: how fast it fades"),
            Axis("Imaginary part: how fast it turns"),
            layers,
            caption,
        )
    numbers = {float(index): str(index) for index in x[:: len(x) // 12 + 1]}
    return Chart("Rates", Axis("Mode", ticks=numbers), Axis("Rate"), layers, caption)


def _shape_chart(
    modes: Modes, k: int, shape: Callable[[int, ArrayLike], Array], name: str, caption: str
) -> Chart:
    box = modes.range(k)
    values = shape(k, grid := state_grid(box))
    chart = state_chart(f"Mode {k}: {name}", name.capitalize(), modes.sde, box, values.real[None], caption)
    if not np.iscomplexobj(values):
        return chart
    if modes.sde.dim > 1:
        return replace(chart, caption=f"{caption} This is its real part, which turns as it fades.")
    parts = [
        marks.line(grid, values.real, "model", "Real part"),
        marks.line(grid, values.imag, "other", "Imaginary part"),
    ]
    return with_walls(replace(chart, y=Axis(chart.y.label), layers=parts), modes.sde)


@draws(Autocorrelation)
def correlation_charts(found: Autocorrelation, *, paths: Paths | None = None, axis: int = 0) -> list[Chart]:
    """`paths`, kept at even times, add the periodogram of their `axis`."""
    spectrum = spectrum_chart(found)
    if paths:
        measured = marks.points(*periodogram(paths, axis), "samples", "Simulated", size=5)
        spectrum = replace(spectrum, layers=[measured, *spectrum.layers])
    return [autocorrelation_chart(found), spectrum]


def autocorrelation_chart(found: Autocorrelation) -> Chart:
    lags = np.geomspace(0.01 / found.band[1], 0.1 / found.band[0], 4 * POINTS)
    last = lags[np.flatnonzero(np.abs(found.at(lags)) > FADED * found.variance).max(initial=0)]
    lags = np.linspace(0, 1.1 * last, 4 * POINTS)
    layers = [marks.horizontals(0, "guide"), marks.line(lags, found.at(lags) / found.variance, "model")]
    caption = f"The variance is {found.variance:.4g}. The area is the correlation time, {found.time:.4g}."
    return Chart(
        f"Autocorrelation of {found.name}", Axis("Lag", (0, lags[-1])), Axis("Correlation"), layers, caption
    )


def spectrum_chart(found: Autocorrelation) -> Chart:
    frequencies = np.geomspace(found.band[0] * 3, found.band[1], 4 * POINTS)
    power = found.spectrum(frequencies)
    # A rare hop's plateau may tower over the fast motion, which still counts if it holds some variance.
    shown = (power > power.max() / 10**DECADES) | (frequencies * power > (frequencies * power).max() / 300)
    last = np.flatnonzero(shown)[-1] + 1
    layers = [marks.line(frequencies[:last], power[:last], "model", "Spectrum")]
    layers.append(marks.verticals(halved := corner(found), "guide", "Corner", line_width=2))
    caption = f"One-sided, so its area is the variance. At the corner, {halved:.3g}, it is half of its peak."
    x, y = Axis("Frequency, in cycles per unit time", log=True), Axis("Power per unit frequency", log=True)
    return Chart(f"Spectrum of {found.name}", x, y, layers, caption)


@draws(Expectation)
def expectation_chart(value: Expectation, *, t: ArrayLike = 0.0) -> Chart:
    """At one time. On a line, several are drawn together."""
    times = np.atleast_1d(checks.finite_array("t", t))
    chart = value_film(value, times[:1])
    if value.sde.dim > 1:
        return replace(chart, title=f"Value at t = {times[0]:.3g}")
    x = state_grid(value.range)
    curves = [
        marks.line(x, value(x, time), "model", f"t = {time:.3g}", line_alpha=1 - 0.7 * index / len(times))
        for index, time in enumerate(times)
    ]
    return _with_payoff(chart, value, curves)


def value_film(value: Expectation, times: Array) -> Chart:
    """A frame for each time."""
    x = state_grid(value.range)
    frames = np.array([value(x, t) for t in times])
    caption = f"The mean discounted payoff at t = {value.t_end:.3g}, from each state."
    chart = state_chart("Value", "Value u(x, t)", value.sde, value.range, frames, caption)
    if value.sde.dim > 1:
        return chart
    curve = marks.frames([marks.line(x, values, "model", "Value") for values in frames])
    return _with_payoff(chart, value, [curve])


def _with_payoff(chart: Chart, value: Expectation, curves: list[Layer]) -> Chart:
    """The payoff and these curves take the place of the chart's, and set its height."""
    x = state_grid(value.range)
    payoff = marks.line(x, value(x, value.t_end), "reference", "Payoff")
    return with_walls(replace(chart, y=Axis(chart.y.label), layers=[payoff, *curves]), value.sde)


@draws(Bridge)
def bridge_charts(tied: Bridge, *, shown: int = 8, rng: Seed = 0) -> list[Chart]:
    """For each axis, its quantiles over time under `shown` paths; and in the plane, the paths themselves."""
    sde = tied.sde
    drawn = sde.dim == 1 or not sde.noise_terms.jumps
    charts = paths_charts(tied.simulate(shown, rng=rng), shown=shown) if drawn else []
    caption = "Where the paths are that end at the marked point, and some of them."
    over_time = [
        Chart(
            f"Bridge of {name}",
            Axis(TIME, (0, tied.t_end)),
            Axis(f"State {name}"),
            [*bridge_layers(tied, axis), *(charts[axis - sde.dim].layers if drawn else ())],
            caption,
        )
        for axis, name in enumerate(AXES[: sde.dim])
    ]
    return [*over_time, *charts[: len(charts) - sde.dim]]


def bridge_layers(tied: Bridge, axis: int) -> list[Layer]:
    """Its bands and its end. A circle has no quantiles."""
    end = marks.points(tied.t_end, tied.end[axis], "reference", "End", marker="circle", size=9)
    if axis in circles(tied.sde):
        return [end]
    # Near each end a quantile moves as the root of the time, and so smoothly in this angle.
    start = [[tied.sde.initial.x[axis]] * 2] if isinstance(tied.sde.initial, Point) else []
    times = np.r_[[0] * len(start), tied.times, tied.t_end]
    angles, layers = np.arccos(1 - 2 * times / tied.t_end), []
    finer = np.linspace(angles[0], np.pi, POINTS // 2)
    for label, levels in BANDS.items():
        knots = np.vstack([*start, tied.quantiles(levels)[:, axis], [tied.end[axis]] * 2])
        low, high = scipy.interpolate.PchipInterpolator(angles, knots)(finer).T
        layers.append(marks.band(tied.t_end * (1 - np.cos(finer)) / 2, low, high, "model", label))
    return [*layers, end]
