"""What a finished study found, in a sentence."""

from collections.abc import Callable

import numpy as np

from psdviz._core.study import Study
from psdviz._core.text import counted
from psdviz.plots.spikes.summaries import crossing, summarised


def finding(study: Study) -> str:
    return FINDINGS[study.kind](study)


def _measurements(study: Study) -> str:
    ms, spikes = study.details["m"], counted(study.details["spikes"][-1], "spike")
    rates = summarised(study, "success", "spikes", "m")[-1]
    if np.isfinite(needed := crossing(ms, rates, 0.5)):
        return f"For {spikes}, half the trials succeed from about m = {needed:.0f}."
    outcome = f"succeed even at m = {ms[0]}" if rates[-1] >= 0.5 else f"fail even at m = {ms[-1]}"
    return f"For {spikes}, most trials {outcome}."


def _separation(study: Study) -> str:
    levels = study.details["separation"]

    def threshold(column: str) -> str:
        rates = summarised(study, column, "separation")
        if np.isfinite(found := crossing(levels, rates, 0.5)):
            return f"from a separation of about {found:.2g}"
        return "at every separation tried" if rates[-1] >= 0.5 else f"at no separation up to {levels[-1]:g}"

    return (
        f"Half the trials succeed {threshold('success')}. "
        f"Infinitely many measurements succeed {threshold('limit_success')}."
    )


def _path(study: Study) -> str:
    count = len(study.details["truth"])
    right = [row["lam"] for row in study.rows if row["spikes"] == count]
    if not right:
        return f"No λ on the path gives {counted(count, 'spike')}."
    return f"The λ that give {counted(count, 'spike')} lie between {min(right):.2g} and {max(right):.2g}."


def _region(study: Study) -> str:
    sure = summarised(study, "success", "lam", "noise") == 1
    if not sure.any():
        return "No λ and noise here recover the spikes in every trial."
    lam = np.flatnonzero(sure.any(axis=1))[-1]
    noise = study.details["noise"][np.flatnonzero(sure[lam])[-1]]
    return (
        f"Every trial is exact at λ = {study.details['lam'][lam]:g} with noise {noise:g}, but at no larger λ."
    )


def _noise(study: Study) -> str:
    return _slope(study, "amplitude_error", "noise", "The amplitude error", "‖w‖", "Theorem 1 gives 1")


def _limit(study: Study) -> str:
    return _slope(study, "distance", "m", "The distance", "m", "random sampling gives −0.5")


def _slope(study: Study, column: str, setting: str, what: str, symbol: str, theory: str) -> str:
    medians = summarised(study, column, setting, summary=np.median)
    if not (medians > 0).all():
        return f"{what} is 0."
    slope = np.polyfit(np.log(study.details[setting]), np.log(medians), 1)[0]
    return f"{what} goes as {symbol} to the power {slope:.2f}; {theory}."


FINDINGS: dict[str, Callable[[Study], str]] = {
    "success_over_measurements": _measurements,
    "success_against_separation": _separation,
    "lambda_path": _path,
    "recovery_region": _region,
    "error_against_noise": _noise,
    "certificate_convergence": _limit,
}
