"""Charts of equations that were fitted to data: the series, the drift and σ, the residuals, and exits."""

import math
from collections.abc import Callable, Sequence
from datetime import timedelta

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.typeset import typeset
from psdviz.sde import SDE, EquationEstimate, ExitFit, Forecast, SeriesFit, Track
from psdviz.sde.inference.diagnostics import correlations
from psdviz.sde.inference.series import Series

LABELS = ("Time t", "Value x")
MOST_POINTS, MOST_CONDITIONS, LAGS = 3000, 12, 30
# The standard deviations of a 95% band.
WIDE = 1.96
# Dates that span more days than this are drawn in years.
YEARS_FROM, YEAR = 550, 365.2425


@draws(SeriesFit)
def fit_charts(
    fit: SeriesFit,
    *,
    labels: Sequence[str] = LABELS,
    estimate: EquationEstimate | None = None,
    forecast: Forecast | None = None,
    euler: SDE | None = None,
) -> list[Chart]:
    """`labels` name the time and the value. An `estimate` and `euler`'s equation join the fitted curves."""
    equations = [(fit.sde, "model", "Fit"), *([(euler, "error", "Euler’s fit")] if euler else [])]
    return [
        series_chart(fit.series, labels, fit.track),
        *_curve_charts(fit.series, labels, estimate, equations),
        *([forecast_chart(forecast, labels=labels)] if forecast else []),
        _quantile_chart(fit.residuals),
        _correlation_chart(fit.residuals),
    ]


@draws(EquationEstimate)
def estimate_charts(estimate: EquationEstimate, *, labels: Sequence[str] = LABELS) -> list[Chart]:
    return [series_chart(estimate.series, labels), *_curve_charts(estimate.series, labels, estimate, [])]


@draws(Track)
def track_chart(track: Track, *, labels: Sequence[str] = LABELS) -> Chart:
    return series_chart(track.series, labels, track)


@draws(Forecast)
def forecast_chart(forecast: Forecast, *, labels: Sequence[str] = LABELS) -> Chart:
    seen, (ahead, fan) = forecast.series.seen, forecast.outline
    (axis, placed), recent = _time_axis(seen, labels[0]), seen[seen.t >= seen.t[-1] - 2 * forecast.horizon]
    t = placed(seen.t[-1] + ahead)
    layers = [
        marks.band(t, fan[0], fan[4], "model", "95%", fill_alpha=0.15),
        marks.band(t, fan[1], fan[3], "model", "50%", fill_alpha=0.35),
        _data(placed(recent.t), recent.y),
        marks.line(t, fan[2], "model", "Median"),
    ]
    if (origin := seen.clock.origin) is not None and forecast.horizon >= 1:
        days = np.array([recent.t[0], seen.t[-1], seen.t[-1] + forecast.horizon])
        dates = [f"{origin + timedelta(days=day):%Y-%m-%d}" for day in days.tolist()]
        axis = Axis(labels[0], ticks=dict(zip(placed(days).tolist(), dates, strict=True)))
    decimals = max(1 - math.floor(math.log10(np.ptp(fan[:, -1]) / 3)), 0)
    low, _, median, _, high = (f"{value:z.{decimals}f}" for value in fan[:, -1])
    doubt = ", given the doubt about its parameters" * (len(forecast.pilots) > 1)
    caption = f"The equation ends near {median}, and 95% from {low} to {high}{doubt}."
    return Chart("Forecast", axis, Axis(labels[1]), layers, typeset(caption))


@draws(ExitFit)
def exit_charts(fit: ExitFit, *, labels: Sequence[str] = ("Time t", "Low wall", "High wall")) -> list[Chart]:
    """`labels` name the time and the two choices."""
    trials, charts = fit.trials, []
    end = min(1.2 * np.quantile(trials.times, 0.995), trials.times.max())
    t, caption = np.linspace(0, end, 300), f"{labels[2]} is drawn upwards, and {labels[1]} downwards."
    for kind in np.unique(np.linspace(0, len(fit.conditions) - 1, MOST_CONDITIONS).round().astype(int)):
        own, condition, layers = trials.kinds == kind, fit.conditions[kind], list[Layer]()
        edges = np.linspace(0, end, int(np.clip(2 * np.sqrt(own.sum()), 10, 60)))
        for side, (name, way) in enumerate((("low", -1), ("high", 1))):
            heights = (
                np.histogram(trials.times[own & (trials.sides == side)], edges)[0] / own.sum() / edges[1]
            )
            layers.insert(
                0,
                marks.boxes(
                    edges[:-1], edges[1:], 0, way * heights, "samples", "Data" * side, fill_alpha=0.55
                ),
            )
            layers.append(marks.line(t, way * fit.density(t, name, condition), "model", "Fit" * side))
        if len(condition) > 1 and sorted(condition.values())[::-1] == [1, *[0] * (len(condition) - 1)]:
            condition = {max(condition, key=condition.__getitem__): 1}  # Each name stands for one condition.
        title = ", ".join(f"{name} = {value:g}" for name, value in condition.items()) or "Exits"
        charts.append(
            Chart(
                title,
                Axis(labels[0], (0, end)),
                Axis("Density (low wall mirrored)"),
                layers,
                f"{own.sum():,} trials. {caption}",
            )
        )
    return [*charts, _quantile_chart(fit.residuals)]


def series_chart(series: Series, labels: Sequence[str], track: Track | None = None) -> Chart:
    axis, placed = _time_axis(series, labels[0])
    layers, caption = [_data(placed(series.seen.t), series.seen.y)], ""
    if track:
        t, mean, spread = track.outline
        layers.append(marks.band(placed(t), mean - WIDE * spread, mean + WIDE * spread, "model"))
        layers.append(marks.line(placed(t), mean, "model", "State", line_width=1.2))
        caption = "The state behind the measurements, given all of them, within two standard deviations."
    if len(series.seen.y) > MOST_POINTS:
        caption += f" Of the {len(series.seen.y):,} values, the extremes of short runs are drawn."
    return Chart("Series", axis, Axis(labels[1]), layers, caption.strip(), wide=True)


def _time_axis(series: Series, label: str) -> tuple[Axis, Callable[[Array], Array]]:
    """With the places on it of the series' times."""
    unit, origin = series.clock.unit, series.clock.origin
    if origin is None:
        return Axis(f"{label} ({unit})" if unit else label), np.asarray
    if np.ptp(series.t) < YEARS_FROM:
        return Axis(f"{label} (days from {origin:%Y-%m-%d})"), np.asarray
    return Axis(f"{label} (year)"), lambda t: origin.year + (origin.day_of_year - 1 + t) / YEAR


def _data(t: Array, y: Array) -> Layer:
    if len(y) > MOST_POINTS:
        runs = np.array_split(np.arange(len(y)), MOST_POINTS // 2)
        kept = np.unique([(run[y[run].argmin()], run[y[run].argmax()]) for run in runs])
        t, y = t[kept], y[kept]
    return marks.line(t, y, "samples", "Data", line_width=1.2)


def _curve_charts(
    series: Series,
    labels: Sequence[str],
    estimate: EquationEstimate | None,
    equations: list[tuple[SDE, str, str]],
) -> list[Chart]:
    low, high = np.quantile(series.seen.y, [0.002, 0.998])
    x, unit = np.linspace(low, high, 200), series.clock.unit
    drifts, sigmas, role = [marks.horizontals(0, "guide")], list[Layer](), "other" if equations else "model"
    for layers, name in ((drifts, "drift"), (sigmas, "sigma")) if estimate else ():
        curve, error = getattr(estimate, name)(x), WIDE * getattr(estimate, f"{name}_error")(x)
        layers.append(marks.band(x, curve - error, curve + error, role))
        layers.append(marks.line(x, curve, role, "No formula", line_width=1.8))
    for sde, role, label in equations:
        with np.errstate(all="ignore"):
            sigma = np.sqrt(2 * sde.noise_terms.diffusion([x], 0.0).get((0, 0), 0.0))
        drifts.append(marks.line(x, sde.drift_at(x)[:, 0], role, label))
        sigmas.append(marks.line(x, sigma, role, label))
    band = " The 95% band knows no jumps or measurement error." * bool(estimate)
    top = max(np.nanmax(layer.data["y"], initial=0) for layer in sigmas)
    per = f" per {unit[:-1]}" if unit else ""
    return [
        Chart(
            "Drift",
            Axis(labels[1]),
            Axis(f"Drift μ{per}"),
            drifts,
            f"Wells are where it falls through 0.{band}",
        ),
        Chart("Noise", Axis(labels[1]), Axis("Noise σ", (0, 1.1 * top)), sigmas, f"The σ in σ dW.{band}"),
    ]


def _quantile_chart(residuals: Array) -> Chart:
    count = len(residuals)
    ranks = np.unique((special.ndtr(np.linspace(-5.5, 5.5, 600)) * count).astype(int).clip(0, count - 1))
    normal = special.ndtri((ranks + 0.5) / count)
    layers = [
        marks.line(normal[[0, -1]], normal[[0, -1]], "guide"),
        marks.points(normal, np.sort(residuals)[ranks], "error", size=4),
    ]
    caption = "A right equation puts them on the line. Ends that bend away from it are heavy tails."
    return Chart("Residuals’ quantiles", Axis("Normal quantile"), Axis("Residual"), layers, caption)


def _correlation_chart(residuals: Array) -> Chart:
    lags, chance = np.arange(1, min(LAGS, len(residuals) // 3) + 1), WIDE / np.sqrt(len(residuals))
    values = correlations(residuals, len(lags))
    layers = [
        marks.boxes(0, len(lags) + 1, -chance, chance, "region"),
        marks.segments(lags, 0, lags, values, "error"),
        marks.points(lags, values, "error", size=5, marker="circle"),
    ]
    caption = "Chance keeps 95% in the band. One far below it at lag 1 is the sign of measurement error."
    return Chart("Residuals’ correlation", Axis("Lag, in rows"), Axis("Correlation"), layers, caption)
