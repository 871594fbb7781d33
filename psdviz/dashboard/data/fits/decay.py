"""The Decay tab."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalTab, menu, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.tables import curve_csv, parameter_csv
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.spikes import DecayFit


class DecayTab(SignalTab):
    title, help = "Decay", "Fit a sum of decaying exponentials to times and values."
    terms, formula = "terms", "y ≈ Σ a exp(−r t), with r per unit of the time column,"
    glossary: ClassVar[Mapping[str, str]] = {"t": "the time column", "response": "the response"}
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
        return [
            self.noise_and_count(lab, shown),
            menu(lab, "offset", shown and shown.offset is not None),
            lab.field("positive"),
        ]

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

    def exports(self, result: DecayFit, labels: Sequence[str]) -> Exports:
        return {
            "rates": lambda: parameter_csv(result),
            "fitted curve": lambda: curve_csv("t", result.t, result),
        }
