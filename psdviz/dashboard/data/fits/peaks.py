"""The Peaks tab, for a signal or an image."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalFit, noise_and_count, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.tables import curve_csv, matrix_csv, with_error
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Table
from psdviz.spikes import PeakFit
from psdviz.tables import csv_text

MAX_ROWS = 500


class Peaks(SignalFit):
    title, help = "Peaks", "Find blurred peaks in a spectrum or an image, even those that show as one."
    printed = ("positions", "position_errors", "amplitudes", "amplitude_errors", "width", "width_error")
    glossary: ClassVar[Mapping[str, str]] = {
        "x must": "the position column must",
        "y must be a signal": "the data must be a signal",
        "width is": "the width is",
    }
    examples: ClassVar[Mapping[str, Mapping[str, Any]]] = {"emitters": {"noise": "poisson"}}
    roles: ClassVar[Mapping[str, Role]] = {
        "x": Role("Position x", "Where the signal was sampled, such as a wavelength.", "(row number)"),
        "y": Role("Value y", "The column with the peaks, which must point upwards."),
        "sigma": SIGMA,
    }

    def controls(self, lab: Lab, shown: PeakFit | None) -> list[Item]:
        shape = form.row(
            lab.field("shape", style="menu"), lab.field("width", placeholder="auto"), widths="3fr 2fr"
        )
        return [shape, noise_and_count(lab), lab.field("background")]

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        chosen = options(settings, "shape", "width", "noise", "count", "lam", "background")
        if data.sheet is None:
            label = "Counts" if settings.noise == "poisson" else "Value"
            return call("psdviz.spikes.fit_peaks", data.reading, **chosen), [label]
        columns, names = self.arguments(settings, data)
        fitting = call("psdviz.spikes.fit_peaks", columns.pop("y"), **columns, **chosen)
        return fitting, [names.get("x", "Row, from 0"), names["y"]]

    def headline(self, result: PeakFit) -> str:
        return counted(len(result.positions), "peak")

    def table(self, result: PeakFit, labels: Sequence[str]) -> Table:
        values = np.c_[result.positions, result.amplitudes][:MAX_ROWS]
        errors = np.c_[result.position_errors, result.amplitude_errors]
        cell = partial(with_error, compact=result.x is None)
        rows = [list(map(cell, *pair)) for pair in zip(values, errors, strict=False)]
        caption = "± one standard error."
        if np.isfinite(result.width):
            origin = "given" if result.width_error is None else "estimated"
            width = with_error(result.width, result.width_error or 0.0)
            caption += f" The {origin} width is {width}{' pixels' * (result.x is None)}."
        if len(rows) < len(errors):
            caption += f" These are the first {len(rows)}; Export has all."
        return Table(
            "Peaks", ["x", "y", "Total"] if result.x is None else ["Position", "Area"], rows, caption
        )

    def exports(self, result: PeakFit, labels: Sequence[str]) -> Exports:
        if (x := result.x) is not None:
            return {
                "peaks": lambda: _peaks(result, ["position", "area"]),
                "fitted curve": lambda: curve_csv("x", x, result, background=result.background),
            }
        return {
            "peaks": lambda: _peaks(result, ["x", "y", "total"]),
            "fitted image": lambda: matrix_csv(result.fitted),
            "residual image": lambda: matrix_csv(result.y - result.fitted),
        }


def _peaks(fit: PeakFit, names: Sequence[str]) -> str:
    count, columns = len(fit.amplitudes), dict[str, Array]()
    values = [*fit.positions.T, fit.amplitudes, np.full(count, fit.width)]
    errors = [*fit.position_errors.T, fit.amplitude_errors, np.full(count, fit.width_error or 0.0)]
    for name, value, error in zip([*names, "width"], values, errors, strict=True):
        columns |= {name: value, f"{name} error": error}
    return csv_text(columns)
