"""What a finished study found, in a sentence that its table bears out."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz._core.text import counted, percent
from psdviz.plots.spikes.summaries import crossing, summarised

FLAT = 1.5  # Values within this factor of each other show no trend.
POWER_LAW = 2.0  # Values within this factor of a fitted power follow it.
BEND = 0.5  # The slopes of the two halves of a power law differ by less than this share of the steeper.
NO_THEOREM = "The precertificate is degenerate, so Theorem 1 does not apply."


def finding(study: Study) -> str:
    return FINDINGS[study.kind](study)


def has_spikes(study: Study) -> bool:
    """False for a study of given spikes that was given none."""
    truth = study.details.get("truth")
    return truth is None or len(truth) > 0


def _measurements(study: Study) -> str:
    ms, spikes = study.details["m"], counted(study.details["spikes"][-1], "spike")
    return f"For {spikes}, {_success(ms, summarised(study, 'success', 'spikes', 'm')[-1], 'm', '.0f')}."


def _separation(study: Study) -> str:
    ours, limit = (
        _success(study.details["separation"], summarised(study, column, "separation"), "separation", ".2g")
        for column in ("success", "limit_success")
    )
    return f"With these measurements, {ours}. With infinitely many, {limit}."


def _threshold(study: Study) -> str:
    ours, ruler = (summarised(study, column, "direction") for column in ("threshold", "euclidean"))
    if np.isnan(ours).all():
        return "No pair that fits in the domain is nondegenerate."
    beside, stacked = (
        "more room than the domain has"
        if np.isnan(end)
        else f"a distance of {end:.2g}"
        if end
        else "no distance at all"
        for end in ours[[0, -1]]
    )
    both = f" By a ruler, those pairs are {ruler[0]:.2g} and {ruler[-1]:.2g} apart." * bool(
        ours[[0, -1]].min() > 0
    )
    return f"Side by side a pair needs {beside}, and one on the other {stacked}.{both}"


def _success(levels: Sequence[float], rates: Array, name: str, digits: str) -> str:
    def level(value: float, about: str = "") -> str:
        return f"{about}m = {value:{digits}}" if name == "m" else f"a {name} of {about}{value:{digits}}"

    if (rates == 1).all():
        return f"every trial succeeds at every {name} tried"
    if not rates.any():
        return f"no trial succeeds, up to {level(levels[-1])}"
    if (rates >= 0.5).all():
        return f"at least {percent(rates.min())} of the trials succeed at every {name} tried"
    if rates[-1] < 0.5:
        return f"only {percent(rates[-1])} of the trials succeed at {level(levels[-1])}, the largest tried"
    if np.isin(rates, (0, 1)).all():
        return f"every trial succeeds from {level(levels[np.flatnonzero(rates == 0)[-1] + 1])} up"
    return f"at least half the trials succeed from {level(crossing(levels, rates, 0.5), 'about ')} up"


def _path(study: Study) -> str:
    count = len(study.details["truth"])
    rows = sorted(study.rows, key=lambda row: row["lam"])
    stretches = [
        [row["lam"] for row in run]
        for right, run in groupby(rows, lambda row: row["spikes"] == count)
        if right
    ]
    if not stretches:
        return f"No λ on the path gives {counted(count, 'spike')}."
    where = (
        f"at λ = {lams[0]:.2g}" if len(lams) == 1 else f"for λ from {lams[0]:.2g} to {lams[-1]:.2g}"
        for lams in stretches
    )
    return f"The path has {counted(count, 'spike')} only {' and '.join(where)}."


def _region(study: Study) -> str:
    sure = summarised(study, "success", "lam", "noise") == 1
    theorem = "" if study.details["nondegenerate"] else f" {NO_THEOREM}"
    if not sure.any():
        return f"No λ and noise here recover the spikes in every trial.{theorem}"
    lam = np.flatnonzero(sure.any(axis=1))[-1]
    noise = study.details["noise"][np.flatnonzero(sure[lam])[-1]]
    beyond = "the largest λ tried" if lam == len(sure) - 1 else "but at no larger λ"
    return (
        f"Every trial is exact at λ = {study.details['lam'][lam]:g} with noise {noise:g}, {beyond}.{theorem}"
    )


def _noise(study: Study) -> str:
    theorem = "Theorem 1 gives the power 1." if study.details["nondegenerate"] else NO_THEOREM
    return f"The amplitude error {_trend(study, 'amplitude_error', 'noise', '‖w‖')}. {theorem}"


def _limit(study: Study) -> str:
    theory = (
        "Random sampling gives the power −0.5."
        if study.details["random"]
        else "These measurements are not random, and more of them cover the same range."
    )
    return f"The distance {_trend(study, 'distance', 'm', 'm')}. {theory}"


def _trend(study: Study, column: str, setting: str, symbol: str) -> str:
    medians, levels = summarised(study, column, setting, summary=np.median), study.details[setting]
    if medians.max() <= FLAT * medians.min():
        return f"stays near {np.median(medians):.2g} for every {symbol} tried"
    if (medians > 0).all() and len(medians) > 2:
        x, y = np.log(levels), np.log(medians)
        line = np.polyfit(x, y, 1)
        half = len(x) // 2
        early, late = (np.polyfit(x[part], y[part], 1)[0] for part in (slice(half + 1), slice(half, None)))
        straight = abs(early - late) <= BEND * max(abs(early), abs(late))
        if straight and np.abs(y - np.polyval(line, x)).max() <= np.log(POWER_LAW):
            return f"goes as {symbol} to the power {line[0]:.2f}"
    first, last = (f"{medians[end]:.2g} at {symbol} = {levels[end]:g}" for end in (0, -1))
    return f"goes from {first} to {last}, and not as a power"


FINDINGS: dict[str, Callable[[Study], str]] = {
    "success_over_measurements": _measurements,
    "success_against_separation": _separation,
    "separation_threshold": _threshold,
    "lambda_path": _path,
    "recovery_region": _region,
    "error_against_noise": _noise,
    "certificate_convergence": _limit,
}
