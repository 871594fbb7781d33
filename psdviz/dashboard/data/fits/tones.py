"""The Tones tab."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalTab, menu, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.state import DEGREES
from psdviz.dashboard.data.tables import curve_csv, parameter_csv
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.spikes import ToneFit


class TonesTab(SignalTab):
    title, help = "Tones", "Find the frequencies in a time series, at even or uneven times."
    terms, formula = "tones", "Frequencies are per unit of time, and phases in radians of a cosine,"
    noises = ("auto", "gaussian", "red")
    glossary: ClassVar[Mapping[str, str]] = {"t": "the time column", "max_frequency": "the highest frequency"}
    roles: ClassVar[Mapping[str, Role]] = {
        "t": Role(
            "Time t", "The column of sample times, even or not, in any unit and order.", "(row number)"
        ),
        "y": Role("Value y", "The column that oscillates, or its real part."),
        "imaginary": Role(
            "Imaginary part",
            "For complex values, such as I and Q. The frequencies then have a sign.",
            "(none)",
            r"im(ag(inary)?)?\b|q\b|quadrature",
        ),
        "sigma": SIGMA,
    }

    def controls(self, lab: Lab, shown: ToneFit | None) -> list[Item]:
        chosen = shown.choices if shown else {}
        model = (
            menu(lab, "trend", chosen.get("trend")),
            menu(lab, "fading", None, words=chosen.get("fading", "")),
        )
        return [
            form.row(*model),
            self.noise_and_count(lab, shown),
            lab.field("max_frequency", placeholder="auto"),
        ]

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        columns, names = self.arguments(settings, data)
        y = columns.pop("y")
        t = columns.pop("t", call("numpy.arange", y.attribute("size")))
        if "imaginary" in columns:
            y = Call(
                lambda real, imaginary: real + 1j * imaginary, "{0} + 1j * {1}", (y, columns.pop("imaginary"))
            )
        chosen = options(settings, "max_frequency", "count", "lam", "fading")
        if self.noise(settings):
            chosen["noise"] = settings.noise
        if settings.trend in DEGREES:
            chosen["trend"] = DEGREES.index(settings.trend)
        return call("psdviz.spikes.fit_tones", t, y, **columns, **chosen), [
            names.get("t", "Row, from 0"),
            names["y"],
        ]

    def headline(self, result: ToneFit) -> str:
        return counted(len(result.frequencies), "tone")

    def exports(self, result: ToneFit, labels: Sequence[str]) -> Exports:
        return {
            "tones": lambda: parameter_csv(result),
            "fitted curve": lambda: curve_csv("t", result.t, result),
        }
