"""Charts of the spike studies. Each also draws a study that has few rows yet, or none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer
from psdviz.plots.registry import draws
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.recoveries import stem_heights
from psdviz.plots.spikes.summaries import crossing, summarised
from psdviz.plots.theme import INK
from psdviz.spikes import Spikes
from psdviz.spikes.solver import RecoveryPath
from psdviz.spikes.studies import path_row

LAMBDA = "Penalty λ"


@draws("success_over_measurements")
def measurement_charts(study: Study) -> list[Chart]:
    ms, counts = study.details["m"], study.details["spikes"]
    rates = summarised(study, "success", "spikes", "m")
    layers = []
    for share, role in ((0.9, "other"), (0.5, "model")):
        needed = [crossing(ms, row, share) for row in rates]
        layers += _curve(counts, needed, role, f"{share:.0%} success")
    spikes = Axis("Spikes s", (0, counts[-1] + 0.5), ticks={float(count): str(count) for count in counts})
    axes = spikes, Axis("Measurements m", (0, ms[-1]))
    caption = "Read off the map. In theory it grows in proportion to s, up to logarithms."
    return [
        _success_map(
            study,
            "Success over measurements and spikes",
            ("spikes", "Spikes s"),
            ("m", "Measurements m"),
            _criterion(study),
        ),
        Chart("Measurements needed", *axes, layers, caption),
    ]


@draws("success_against_separation")
def separation_chart(study: Study) -> Chart:
    x = study.details["separation"]
    layers = [
        marks.line(x, summarised(study, "limit_success", "separation"), "reference", "Limit kernel"),
        *_curve(x, summarised(study, "success", "separation"), "model", "These measurements"),
    ]
    axes = Axis("Fisher–Rao separation", (0, 1.03 * max(x))), Axis("Share of successes", (-0.04, 1.04))
    return Chart("Success against separation", *axes, layers, _criterion(study), wide=True)


@draws("separation_threshold")
def threshold_charts(study: Study) -> list[Chart]:
    angles = study.details["direction"]
    ends = {0.0: "0°: side by side", 90.0: "90°: stacked"} if study.details["curved"] else {}
    ticks = {angle: ends.get(angle, f"{angle:g}°") for angle in angles[:: len(angles) // 4 + 1]}
    x = Axis("Direction of the pair", (angles[0] - 14, angles[-1] + 14), ticks=ticks)

    def chart(title: str, column: str, label: str, role: str, caption: str) -> Chart:
        values = summarised(study, column, "direction")
        span = (0.0, 1.25 * np.nanmax([*values, 1e-300]))
        return Chart(
            title,
            x,
            Axis(label, span if span[1] > 1e-200 else (0, 1)),
            _curve(angles, values, role, ""),
            caption,
            subject=(role,),
        )

    pair = f"two {'opposite' if study.details['signs'] == 'alternating' else 'positive'} spikes"
    caption = (
        f"Any nearer, and the {'limit ' * study.details['limit']}precertificate of {pair} is degenerate."
    )
    return [
        chart("Fisher–Rao threshold", "threshold", "Fisher–Rao distance", "model", caption),
        chart(
            "Euclidean threshold",
            "euclidean",
            "Euclidean distance",
            "other",
            "The same pairs, as a ruler measures them.",
        ),
    ]


@draws("recovery_region")
def region_chart(study: Study) -> Chart:
    caption = (
        "Theorem 1: exactly the true spikes come back if λ is small, and the noise below a multiple of it."
        if study.details.get("nondegenerate", True)
        else "The share of trials in which exactly the true spikes come back. Theorem 1 promises none here."
    )
    return _success_map(
        study, "Where recovery is exact", ("lam", LAMBDA), ("noise", "Noise ‖w‖"), caption, wide=True
    )


@draws("error_against_noise")
def noise_chart(study: Study) -> Chart:
    x = study.details["noise"]
    applies = study.details.get("nondegenerate", True)
    rate = marks.line(x, summarised(study, "rate", "noise"), "guide", "Rate of Theorem 1", line_width=2)
    layers = [
        *[rate] * applies,
        *_curve(x, summarised(study, "amplitude_error", "noise", summary=np.median), "error", "Amplitudes"),
        *_curve(
            x,
            summarised(study, "position_error", "noise", summary=np.median),
            "other",
            "Positions (Fisher–Rao)",
        ),
    ]
    theorem = " The theorem gives the slope; it hides the constant." * applies
    caption = f"Medians, with λ in proportion to the noise.{theorem}"
    return Chart(
        "Error against noise",
        _log_axis("Noise ‖w‖", x),
        Axis("Error", log=True),
        layers,
        caption,
        wide=True,
        subject=("error", "other"),
    )


@draws("certificate_convergence")
def convergence_chart(study: Study) -> Chart:
    m, medians = np.array(study.details["m"]), summarised(study, "distance", "m", summary=np.median)
    random = study.details.get("random", True)
    slope = marks.line(m, medians[-1] * np.sqrt(m[-1] / m), "guide", "1/√m", line_width=2)
    layers = [
        marks.points(
            _column(study, "m"), _column(study, "distance"), "samples", "Trials", size=6, fill_alpha=0.5
        ),
        *[slope] * random,
        marks.line(m, medians, "certificate", "Median"),
    ]
    drawn = "fresh draws of m measurements" if random else "m measurements, which are the same in every trial"
    caption = f"The largest difference from the limit precertificate, for {drawn}."
    # An axis that fitted nearly equal distances would show their last digits as a trend.
    distances = _column(study, "distance")
    level = len(distances) and 0 < distances.max() < 3 * distances.min()
    span = (distances.min() / 3, distances.max() * 3) if level else None
    axes = _log_axis("Measurements m", m), Axis("Distance to the limit", span, log=True)
    return Chart(
        "Precertificate against its limit", *axes, layers, caption, wide=True, subject=("certificate",)
    )


@draws(RecoveryPath)
def recovery_path_charts(
    path: RecoveryPath, *, truth: Spikes | None = None, flat: bool = False
) -> list[Chart]:
    details = {"op": path[0].op, "truth": truth, "lam": [result.lam for result in path]}
    return path_charts(
        Study("lambda_path", tuple(map(path_row, path)), len(path), len(path), details), flat=flat
    )


@draws("lambda_path")
def path_charts(study: Study, *, flat: bool = False) -> list[Chart]:
    canvas, truth = Canvas(study.details["op"], flat), study.details["truth"] or Spikes([], [])
    lams, counts = _column(study, "lam"), _column(study, "spikes")
    each, x = np.repeat(lams, counts.astype(int)), _log_axis(LAMBDA, study.details["lam"])
    places = canvas.show(
        np.concatenate([np.zeros((0, canvas.op.dim)), *(row["positions"] for row in study.rows)])
    )
    amplitudes = stem_heights(np.concatenate([[], *(row["amplitudes"] for row in study.rows)]))

    def chart(title: str, y: Axis, values: Array, true: Array, caption: str) -> Chart:
        layers = [
            marks.horizontals(true, "reference", "Truth" if len(true) else "", line_width=1),
            marks.points(each, values, "model", "Recovered", size=6),
        ]
        return Chart(title, x, y, layers, caption)

    counted = [
        marks.horizontals(
            [len(truth)] if len(truth) else [], "reference", "Truth" if len(truth) else "", line_width=1
        ),
        *_curve(lams, counts, "model", "Recovered"),
    ]
    missed = ~_column(study, "converged").astype(bool)
    counted.append(
        marks.points(lams[missed], counts[missed], "error", "Not converged" if missed.any() else "", size=12)
    )
    return [
        *(
            chart(
                "Positions along the λ path",
                axis,
                places[:, i],
                canvas.show(truth.positions)[:, i],
                "Read from right to left: spikes enter as λ falls.",
            )
            for i, axis in enumerate(canvas.axes)
        ),
        chart(
            "Amplitudes",
            Axis("Amplitude"),
            amplitudes,
            stem_heights(truth.amplitudes),
            "λ shrinks every amplitude towards 0.",
        ),
        Chart(
            "Number of spikes",
            x,
            _count_axis("Spikes", [*counts, len(truth)]),
            counted,
            _count_caption(counts, len(truth)),
            wide=canvas.op.dim == 1,
        ),
    ]


def _count_caption(counts: Array, true: int) -> str:
    """Only what this path shows."""
    if not true:
        return "Spikes enter as λ falls."
    lost = "A large λ loses spikes. " * bool((counts < true).any())
    return lost + ("Some λ invent spikes." if (counts > true).any() else "No λ here gives too many.")


def _count_axis(label: str, counts: Sequence[float]) -> Axis:
    most = int(max(*counts, 1))
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100) if most <= 7 * step)
    return Axis(
        label,
        (-0.05 * most, 1.08 * most),
        ticks={float(tick): str(tick) for tick in range(0, most + 1, step)},
    )


def _success_map(
    study: Study, title: str, x: tuple[str, str], y: tuple[str, str], caption: str, wide: bool = False
) -> Chart:
    """One cell for each pair of settings, whatever their spacing."""
    rates = summarised(study, "success", y[0], x[0])
    spans = [(-0.5, size - 0.5) for size in rates.shape[::-1]]
    axes = [
        Axis(label, span, ticks={float(i): f"{level:.3g}" for i, level in enumerate(study.details[name])})
        for (name, label), span in zip((x, y), spans, strict=True)
    ]
    layers = [marks.image(rates, spans[0], spans[1], "model", (0, 1), "Success")]
    for shown, colour in ((rates <= 0.6, INK), (rates > 0.6, "white")):
        rows, columns = np.nonzero(shown)
        words = [f"{rate:.0%}" for rate in rates[shown]]
        style: dict[str, Any] = {"text_color": colour, "text_align": "center", "text_baseline": "middle"}
        layers.append(marks.text(columns, rows, words, "model", **style))
    return Chart(title, axes[0], axes[1], layers, caption, wide=wide)


def _criterion(study: Study) -> str:
    lam = study.details["lam"]
    test = "a nondegenerate precertificate" if lam is None else f"exact recovery at λ = {lam:g}"
    if study.details.get("random", True):
        return f"Success is {test}, over fresh draws of the measurements."
    return (
        f"Success is {test}. The measurements are not random, so only the spikes can differ between trials."
    )


def _column(study: Study, name: str) -> Array:
    return np.array([row[name] for row in study.rows], dtype=float)


def _curve(x: Any, y: Any, role: str, label: str) -> list[Layer]:
    return [marks.line(x, y, role, label), marks.points(x, y, role, size=6)]


def _log_axis(label: str, levels: Any) -> Axis:
    return Axis(label, (min(levels) / 1.3, max(levels) * 1.3), log=True)
