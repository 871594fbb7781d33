"""Charts of the SDE studies. Each also draws a study that has few rows yet, or none."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz._core.text import counted
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws

WORK_ROLES = {"PSD": "model", "grid": "reference", "Heun": "samples", "Euler–Maruyama": "other"}
ESTIMATOR_ROLES = {"Gaussian": "model", "Bochner": "other"}
MASKED = 3  # times the smooth problem's residual, below which roughness is not what limits a model
W1 = "W₁: misplaced probability, in units of x. CDF distance: the worst error in P(x < a)."


@draws("error_over_time")
def over_time_chart(study: Study) -> Chart:
    column, y, caption = _distance(study)
    t, tol = _column(study, "t"), study.details.get("tol", np.nan)
    name = y.label.removeprefix("Wasserstein ")
    layers = [marks.line(t, _column(study, column), "error", name)] if column == "wasserstein" else []
    if layers and study.details.get("reference_cuts_tails"):
        caption = "The reference’s box cuts off the heavy tails, which inflates W₁. Go by the CDF distance."
    layers.append(marks.line(t, _column(study, "cdf_distance"), "other", "CDF distance", line_width=1.6))
    layers.append(marks.horizontals(tol, "other", "Its tolerance", line_dash="dotted", line_width=1.4))
    x = Axis("Time t", (t[0], t[-1]) if study.complete else None)
    return Chart("Error over time", x, Axis("Error", log=True), layers, caption, subject=("error", "other"))


@draws("error_against_size")
def size_chart(study: Study, *, chosen: float | None = None) -> Chart:
    """`chosen` marks one size, counted over all axes as the column m is."""
    dim = study.details.get("dim", 1)
    if chosen is not None and study.rows:
        chosen = study.rows[0]["centres"] * (chosen / study.rows[0]["m"]) ** (1 / dim)
    x = Axis("Centres m" if dim == 1 else "Centres m on each space axis", log=True)
    return _sweep_chart(study, "Error against model size", x, "centres", chosen)


@draws("error_against_bandwidth")
def bandwidth_chart(study: Study, *, chosen: float | None = None) -> Chart:
    """`chosen` marks one bandwidth."""
    return _sweep_chart(study, "Error against bandwidth", Axis("Bandwidth η", log=True), "eta", chosen)


def _sweep_chart(study: Study, title: str, x: Axis, setting: str, chosen: float | None) -> Chart:
    column, y, caution = _distance(study, "")
    own = study.details.get("own")
    layers = [*_chosen(chosen), *_curve(study, setting, column, "error")]
    reading = f"The largest error at {study.details.get('times', 'several')} times"
    if own is None:
        reading += ", for models that are set by hand"
    elif len(error := _column(study, column, **{setting: own})):
        layers.append(marks.points(own, error, "model", "Your model", size=13))
        reading += f"; yours is {error[0]:.3g}"
    methods = {row.get("method") for row in study.rows}
    mixed = "The largest models are projections, not residual fits." if len(methods) > 1 else ""
    caption = " ".join(filter(None, [f"{reading}.", _held(study), mixed, caution]))
    return Chart(title, x, y, layers, caption, subject=("error",))


def _held(study: Study) -> str:
    """What a sweep of by-hand models keeps fixed, and what follows the quantity that it varies."""
    details = study.details
    if "time_centres" not in details:
        return ""
    centres, eta, domain, windows = (details[name] for name in ("centres", "eta", "domain", "windows"))
    spans = domain and " × ".join(dict.fromkeys(f"{low:.3g} to {high:.3g}" for low, high in domain))
    parts = [
        centres and f"m = {centres:g}",
        eta and f"η = {eta:.3g}",
        spans and f"span {spans}",
        f"{details['time_centres']:g} centres in time",
        details["time_eta"] and f"η = {details['time_eta']:.3g} in time",
        windows and counted(windows, "window"),
    ]
    follows = "" if centres or eta else " η follows the spacing."
    return f"Fixed: {', '.join(filter(None, parts))}.{follows}"


@draws("error_against_samples")
def samples_chart(study: Study) -> Chart:
    column, y, caption = _distance(
        study, "Even perfect samples have an error, the floor, which falls as 1/√n."
    )
    least = _column(study, "floor" if column == "wasserstein" else "cdf_floor")
    style = {"line_width": 7, "line_dash": "solid", "line_alpha": 0.35}
    floor = marks.line(_column(study, "samples"), least, "guide", "Sampling floor", **style)
    if "t" in study.details:
        caption = f"At t = {study.details['t']:.3g}. {caption}"
    layers = [floor, *_curve(study, "samples", column, "samples", "PSD samples")]
    return Chart(
        "Error against samples", Axis("Samples n", log=True), y, layers, caption, subject=("samples",)
    )


@draws("convergence_rates")
def rate_charts(study: Study) -> list[Chart]:
    beta, s = study.details.get("beta", np.nan), study.details.get("s", 1)
    power = -(beta - 2 * s) / (study.details.get("dim", 1) + 1) + 0.0
    distance, error, _ = _distance(study)
    m, rough = (_column(study, name, problem="rough") for name in ("m", "residual"))

    def chart(title: str, column: str, y: Axis, caption: str, *guides: Layer) -> Chart:
        curves = [
            *_curve(study, "m", column, "other", "Smooth", problem="smooth"),
            *_curve(study, "m", column, "model", f"β = {beta:g}", problem="rough"),
        ]
        return Chart(
            f"{title} against m", Axis("Centres in all, m", log=True), y, [*guides, *curves], caption
        )

    guides, caption = [], ""
    if len(set(m)) > 1:
        slope = np.polyfit(np.log(m), np.log(rough), 1)[0]
        line = np.exp(np.mean(np.log(rough) - power * np.log(m))) * m**power
        guides = [marks.line(m, line, "guide", f"Theorem: slope {power:.3g}", line_width=2)]
        caption = f"For β = {beta:g} and s = {s:g}, the slope is {slope:.2f}; the paper’s is −(β − 2s)/2."
        smooth = _column(study, "residual", problem="smooth")[: len(m)]
        if (rough[: len(smooth)] < MASKED * smooth).any():
            caption += " Where it nears the smooth problem’s residual, β does not set it."
    wells = "Two test wells: one is smooth, and the other’s ripples leave its density β derivatives."
    return [
        chart("Residual", "residual", Axis("L² residual", log=True), caption, *guides),
        chart("Error", distance, error, wells),
    ]


@draws("sampling_precision")
def precision_charts(study: Study) -> list[Chart]:
    x, epsilon = Axis("Precision ε", log=True), _column(study, "precision")
    cost = _curve(study, "precision", "seconds", "model")
    error = [
        marks.line(epsilon, epsilon, "guide", "ε", line_width=2),
        *_curve(study, "precision", "wasserstein", "error", "W₁"),
    ]
    return [
        Chart("Cost against precision", x, Axis("Seconds"), cost, "Halving ε adds one level on each axis."),
        Chart(
            "Error against precision",
            x,
            Axis("W₁ to the model", log=True),
            error,
            "The error falls with ε until the sample's own noise takes over.",
        ),
    ]


@draws("error_against_work")
def work_chart(study: Study) -> Chart:
    column, y, caption = _distance(
        study, "Lower and further left is better. Times are from this machine, as loaded now."
    )
    layers = [
        layer
        for method, role in WORK_ROLES.items()
        for layer in _curve(study, "seconds", column, role, method[0].upper() + method[1:], method=method)
    ]
    return Chart("Error against time spent", Axis("Seconds", log=True), y, layers, caption)


@draws("laplacian_estimators")
def laplacian_charts(study: Study, *, stepwise: bool = False) -> list[Chart]:
    """The estimates with the most draws or, if `stepwise`, one frame for each number of draws."""
    estimates, errors = [], []
    for method, role in ESTIMATOR_ROLES.items():
        rows = [row for row in study.rows if row["method"] == method]
        curves = [marks.line(row["x"], row["estimate"], role, method, line_width=1.8) for row in rows]
        if curves:
            estimates.append(marks.frames(curves) if stepwise else curves[-1])
        errors += _curve(study, "draws", "error", role, method, method=method)
    exact = marks.line(
        study.details.get("x", [0, 1]), study.details.get("exact", np.nan), "reference", "Closed form"
    )
    low, high = np.min(exact.data["y"]), np.max(exact.data["y"])
    y = Axis("(−Δ)ˢ f", (low - (high - low) / 3, high + (high - low) / 3))
    counts = np.unique(_column(study, "draws"))
    slope = marks.line(
        counts, _column(study, "error")[:1] * np.sqrt(counts[:1] / counts), "guide", "Slope −½", line_width=2
    )
    return [
        Chart(
            "Fractional Laplacian",
            Axis("Model coordinate u"),
            y,
            [*estimates, exact],
            "The operator that jumps add to the equation, applied to a PSD model f.",
        ),
        Chart(
            "Error against draws",
            Axis("Draws", log=True),
            Axis("Relative error", log=True),
            [slope, *errors],
            "Both are Monte Carlo means: a tenth of the error costs a hundred times the draws.",
        ),
    ]


@draws("drift_table_error")
def table_charts(study: Study) -> list[Chart]:
    column, y, _ = _distance(study)
    size = _curve(study, "points", "drift_error", "other")
    return [
        Chart(
            "Drift error against table size",
            Axis("Points in the table", log=True),
            Axis("Error of the fitted drift", log=True),
            size,
            "A known drift is tabulated, then fitted from the table alone.",
        ),
        Chart(
            "Law's error against drift error",
            Axis("Error of the fitted drift", log=True),
            y,
            _curve(study, "drift_error", column, "error"),
            "The drift's error carries into the law, down to the solver's own tolerance.",
        ),
    ]


@draws("linear_against_psd")
def linear_charts(study: Study) -> list[Chart]:
    """The two fits in full, and magnified about zero."""
    if not study.complete:
        return []
    linear, psd = (
        next(row for row in study.rows if row["method"].lower().startswith(name))
        for name in ("linear", "psd")
    )
    layers = [
        marks.band(linear["x"], np.minimum(linear["density"], 0), 0, "error", "Negative", fill_alpha=0.5),
        marks.horizontals(0, "guide"),
        marks.line(linear["x"], linear["density"], "other", "Linear fit"),
        marks.line(psd["x"], psd["density"], "model", "PSD model"),
    ]
    lowest = float(np.min(linear["density"]))
    depth = max(-lowest, 1e-4 * float(np.max(psd["density"])))
    seen = psd["x"][np.maximum(np.abs(linear["density"]), psd["density"]) > depth / 20]
    x = Axis("State x", (seen[0], seen[-1]))
    caption = f"The linear fit falls to {lowest:.2g}, with a negative mass of {linear['negative_mass']:.2g}."
    if lowest >= 0:
        caption = "This linear fit happens to stay above zero, though nothing makes it."
    return [
        Chart(
            "Two fits",
            x,
            Axis("Density p(x)"),
            layers,
            "The same kernels and the same equation, with and without A ⪰ 0.",
            wide=True,
        ),
        Chart(
            "Magnified about zero",
            x,
            Axis("Density p(x)", (-1.4 * depth, 3 * depth)),
            layers,
            caption,
            wide=True,
        ),
    ]


def _chosen(value: float | None) -> list[Layer]:
    return [] if value is None else [marks.verticals(value, "model", "Your model", line_width=1.5)]


def _column(study: Study, name: str, **where: Any) -> Array:
    rows = (row for row in study.rows if all(row[key] == value for key, value in where.items()))
    return np.array([row[name] for row in rows], dtype=float)


def _curve(study: Study, x: str, y: str, role: str, label: str = "", **where: Any) -> list[Layer]:
    along, values = _column(study, x, **where), _column(study, y, **where)
    return [
        marks.line(along, values, role, line_dash="solid", line_width=1.8),
        marks.points(along, values, role, label, size=7),
    ]


def _distance(study: Study, caption: str = W1) -> tuple[str, Axis, str]:
    """The column to draw, its axis and the caption: W₁, unless that is infinite."""
    if np.isinf(_column(study, "wasserstein")).any():
        return (
            "cdf_distance",
            Axis("CDF distance", log=True),
            "W₁ is infinite for these tails, so this is the largest gap between CDFs.",
        )
    return (
        "wasserstein",
        Axis("Sliced W₁" if study.details.get("dim", 1) > 1 else "Wasserstein W₁", log=True),
        caption,
    )
