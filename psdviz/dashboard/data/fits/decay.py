"""The Decay tab."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalFit, noise_and_count, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.tables import curve_csv, with_error
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Table
from psdviz.plots.typeset import typeset
from psdviz.spikes import DecayFit
from psdviz.tables import csv_text


class Decay(SignalFit):
    title, help = "Decay", "Fit a sum of decaying exponentials to times and values."
    printed = (
        "rates",
        "rate_errors",
        "amplitudes",
        "amplitude_errors",
        "offset",
        "offset_error",
        "shift",
        "shift_error",
    )
    glossary: ClassVar[Mapping[str, str]] = {"t": "the time column", "response must": "the response must"}
    examples: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "fluorescence": {"offset": True},
        "lifetimes": {"offset": True, "noise": "poisson"},
    }
    roles: ClassVar[Mapping[str, Role]] = {
        "t": Role("Time t", "The column of sample times, in any unit and order."),
        "y": Role("Value y", "The column that decays."),
        "sigma": SIGMA,
        "response": Role(
            "Instrument response",
            "What the instrument records of an instant pulse, at the same times. Its shift is fitted.",
            "(none)",
            r"irf|(instrument )?response|prompt",
        ),
    }

    def controls(self, lab: Lab, shown: DecayFit | None) -> list[Item]:
        return [noise_and_count(lab), lab.field("offset"), lab.field("positive")]

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        columns, names = self.arguments(settings, data)
        if "t" not in columns:
            raise ValueError("The table needs two columns of numbers for a decay: times and values.")
        t, y = columns.pop("t"), columns.pop("y")
        chosen = options(settings, "lam", "count", "noise", "offset")
        kind = "positive" if settings.positive else "real"
        return call("psdviz.spikes.fit_decay", t, y, **columns, **chosen, kind=kind), [names["t"], names["y"]]

    def headline(self, result: DecayFit) -> str:
        return counted(len(result.rates), "rate")

    def table(self, result: DecayFit, labels: Sequence[str]) -> Table:
        rows = [
            [with_error(rate, rate_error), typeset(f"{1 / rate:.3g}"), with_error(amplitude, error)]
            for rate, rate_error, amplitude, error in zip(
                result.rates, result.rate_errors, result.amplitudes, result.amplitude_errors, strict=True
            )
        ]
        if result.offset is not None:
            rows.append(["Offset", "", with_error(result.offset, result.offset_error or 0.0)])
        caption = "y ≈ Σ a exp(−r t), ± one standard error. Rates are per unit of the time column."
        if result.shift is not None:
            caption += f" The response is delayed by {with_error(result.shift, result.shift_error or 0.0)}."
        return Table("Terms", ["Rate r", "Lifetime", "Amplitude"], rows, caption)

    def exports(self, result: DecayFit, labels: Sequence[str]) -> Exports:
        return {"rates": lambda: _rates(result), "fitted curve": lambda: curve_csv("t", result.t, result)}


def _rates(fit: DecayFit) -> str:
    columns = {
        "rate": fit.rates,
        "rate error": fit.rate_errors,
        "amplitude": fit.amplitudes,
        "amplitude error": fit.amplitude_errors,
    }
    constant = [] if fit.offset is None else [0.0, 0.0, fit.offset, fit.offset_error]  # A term of rate 0.
    return csv_text(
        {name: np.r_[column, constant[i : i + 1]] for i, (name, column) in enumerate(columns.items())}
    )
