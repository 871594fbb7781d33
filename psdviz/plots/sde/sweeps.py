"""Charts of a parameter's sweep, which may have few rows yet, and of the user's samples against a law."""

from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import cell_centres
from psdviz._core.study import Row, Study
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.sde.film import Film, peak, visible
from psdviz.plots.sde.laws import Sampled, film_charts

ROWS, COLUMNS = 220, 400  # of the bifurcation picture
ERRORS_IN_VIEW = 20  # an axis spans at least so many errors, or it would magnify them into a trend
DECADES = 1.5  # exit times that span more get a log axis
BARRIER = 1.2  # growth of σ² × the exit time, as σ falls, that is well beyond any error
DOUBT: dict[str, Any] = {"size": 12, "line_width": 1.8, "fill_color": "white"}


@draws("parameter_sweep")
def sweep_charts(study: Study, *, chosen: float | None = None) -> list[Chart]:
    """`chosen` marks one value of the parameter."""
    rows = sorted(study.rows, key=lambda row: row["parameter"])
    chart = (_bifurcation if study.details["quantity"] == "density" else _curve)(study, rows)
    flags = [row["parameter"] for row in rows if not np.isfinite(row["value"])]
    layers = [*chart.layers, *([marks.verticals(flags, "doubt", "No value")] if flags else [])]
    if chosen is not None and min(study.details["values"]) <= chosen <= max(study.details["values"]):
        layers.append(marks.verticals(chosen, "guide", f"{chart.x.label} = {chosen:.4g}", line_width=2))
    charts = [replace(chart, layers=layers)]
    if (
        study.details["quantity"] == "exit_time"
        and study.details["parameter"].startswith("σ")
        and _has_barrier(rows)
    ):
        charts.append(_arrhenius(rows))
    return charts


@draws("distance_to_samples")
def own_samples_charts(study: Study) -> list[Chart]:
    """The law with the samples on it. Each axis's title has its distances."""
    film = Film([study.details["law"]])
    charts = film_charts(film, samples=[Sampled.given(film, study.details["samples"])])
    for row in study.rows:
        place = row["axis"] + (film.dim == 2)
        distances = f"W₁ {row['wasserstein']:.2g}, CDF distance {row['cdf_distance']:.2g}"
        chance = f"by chance {row['floor']:.2g}, {row['cdf_floor']:.2g}"
        charts[place] = replace(charts[place], title=f"{distances} ({chance})")
    return charts


def _column(rows: list[Row], name: str) -> Array:
    return np.array([row[name] for row in rows], dtype=float)


def _whose(study: Study) -> str:
    if study.details["quantity"].startswith("exit"):
        return "Over all time."
    t, inside = (
        study.details["t"],
        "the paths that are still inside" if study.details["survivors"] else "the law",
    )
    return "Of the stationary law." if t is None else f"Of {inside} at t = {t:.4g}."


def _is_geometric(values: Array) -> bool:
    if len(values) < 3 or values[0] <= 0 or values[-1] < 3 * values[0]:
        return False
    return bool(np.allclose(np.diff(np.log(values), 2), 0, atol=1e-3))


def _doubted(x: Array, y: Array, rows: list[Row]) -> list[Layer]:
    flagged = _column(rows, "doubtful").astype(bool) & np.isfinite(y)
    return [marks.points(x[flagged], y[flagged], "doubt", "In doubt", **DOUBT)] if flagged.any() else []


def _trace(x: Array, y: Array, rows: list[Row], label: str) -> list[Layer]:
    layers = [marks.line(x, y, "model", label), marks.points(x, y, "model", size=6), *_doubted(x, y, rows)]
    if rows and "kramers" in rows[0] and np.isfinite(estimates := _column(rows, "kramers")).any():
        layers.insert(0, marks.line(x, estimates, "reference", "Kramers"))
    return layers


def _curve(study: Study, rows: list[Row]) -> Chart:
    values, label = np.unique(study.details["values"]), study.details["label"]
    x, y = _column(rows, "parameter"), _column(rows, "value")
    across = Chart("", Axis("", log=_is_geometric(values)), Axis(""), [marks.points(values, 0, "guide")])
    known, view = y[np.isfinite(y)], None
    wide = known.size > 0 and known.min() > 0 and known.max() > 10**DECADES * known.min()
    log = study.details["quantity"] in ("exit_time", "gap", "correlation_time") and bool(wide)
    errors = _column([row for row in rows if not row["doubtful"]], "error")
    if errors.size and not log and np.ptp(known) < (least := ERRORS_IN_VIEW * errors.max()):
        view = known.mean() - least, known.mean() + least
    symbol = study.details["parameter"]
    axes = Axis(symbol, across.range("x"), across.x.log), Axis(label, view, log)
    caption = f"{_whose(study)} Each point is a solve of its own."
    return Chart(f"{label} against {symbol}", *axes, _trace(x, y, rows, label), caption)


def _has_barrier(rows: list[Row]) -> bool:
    """Over one, the time grows with 1/σ² faster than the time of free diffusion, which is in proportion."""
    sound = [row for row in rows if row["parameter"] > 0 and 0 < row["value"] < np.inf]
    if np.isfinite(_column(sound, "kramers")).any():
        return True
    scaled = _column(sound, "value") * _column(sound, "parameter") ** 2
    return len(sound) > 1 and bool(scaled[0] > BARRIER * scaled.min())


def _arrhenius(rows: list[Row]) -> Chart:
    rows = [row for row in rows if row["parameter"] > 0]
    x, y = _column(rows, "parameter") ** -2.0, _column(rows, "value")
    layers = _trace(x, y, rows, "Mean exit time")
    caption = "Over a barrier of height ΔU, the line is straight at small noise, with a slope of 2ΔU."
    sound = np.flatnonzero(~_column(rows, "doubtful").astype(bool) & (y > 0))
    # The rows rise in σ, so these are the half with the least noise.
    if len(set(x[weakest := sound[: max(len(sound) // 2, 2)]])) > 1:
        slope = np.polyfit(x[weakest], np.log(y[weakest]), 1)[0]
        caption += f" At the {len(weakest)} smallest σ, the logarithm rises with a slope of {slope:.3g}."
    return Chart("Arrhenius plot", Axis("1/σ²"), Axis("Mean exit time", log=True), layers, caption)


def _bifurcation(study: Study, rows: list[Row]) -> Chart:
    values, symbol = np.unique(study.details["values"]), study.details["parameter"]
    half = np.diff(values)[[0, -1]] / 2 if len(values) > 1 else [abs(values[0]) / 2 or 0.5] * 2
    across = float(values[0] - half[0]), float(values[-1] + half[1])
    solved = [row for row in rows if row["law"] is not None]
    view = _view([row["law"] for row in solved])
    heights = cell_centres(*view, ROWS)
    columns = np.full((ROWS, len(values)), np.nan)
    for row in solved:
        density = row["law"].pdf(heights)
        columns[:, np.searchsorted(values, row["parameter"])] = density / (peak(heights, density) or 1)
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, cell_centres(*across, COLUMNS))
    peaks = [(row, place) for row in solved for place in row["peaks"]]
    owners = [row for row, _ in peaks]
    x, y = _column(owners, "parameter"), np.array([place for _, place in peaks])
    layers = [
        marks.image(columns[:, nearest], across, view, "model", (0, 1), "Density / its peak"),
        marks.points(x, y, "model", "Peaks", size=7, fill_color="white"),
        *_doubted(x, y, owners),
    ]
    caption = f"{_whose(study)} Each column is one density, as a share of its own peak; grey has none."
    title = f"{'Stationary density' if study.details['t'] is None else 'Density'} against {symbol}"
    return Chart(title, Axis(symbol, across), Axis(study.details["label"], view), layers, caption)


def _view(laws: list[Any]) -> Range:
    if not laws:
        return 0.0, 1.0
    spans = np.array(
        [law.support[0] if law.is_periodic[0] else np.clip(visible(law), *law.support[0]) for law in laws]
    )
    return float(spans[:, 0].min()), float(spans[:, 1].max())
