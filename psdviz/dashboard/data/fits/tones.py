"""The Tones tab."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalFit, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.tables import curve_csv, with_error
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Table
from psdviz.spikes import ToneFit
from psdviz.tables import csv_text


class Tones(SignalFit):
    title, help = "Tones", "Find the frequencies in a time series, at even or uneven times."
    printed = (
        "frequencies",
        "frequency_errors",
        "amplitudes",
        "amplitude_errors",
        "phases",
        "phase_errors",
        "offset",
    )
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

    def offered(self, settings: Settings) -> Mapping[str, Role]:
        return self.roles

    def controls(self, lab: Lab, shown: ToneFit | None) -> list[Item]:
        highest, count = (lab.field(name, placeholder="auto") for name in ("max_frequency", "count"))
        return [form.row(highest, count, widths="3fr 2fr")]

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        columns, names = self.arguments(settings, data)
        y = columns.pop("y")
        t = columns.pop("t", call("numpy.arange", y.attribute("size")))
        if "imaginary" in columns:
            y = Call(
                lambda real, imaginary: real + 1j * imaginary, "{0} + 1j * {1}", (y, columns.pop("imaginary"))
            )
        chosen = options(settings, "max_frequency", "count", "lam")
        return call("psdviz.spikes.fit_tones", t, y, **columns, **chosen), [
            names.get("t", "Row, from 0"),
            names["y"],
        ]

    def headline(self, result: ToneFit) -> str:
        return counted(len(result.frequencies), "tone")

    def table(self, result: ToneFit, labels: Sequence[str]) -> Table:
        pairs = (
            (result.frequencies, result.frequency_errors),
            (result.amplitudes, result.amplitude_errors),
            (result.phases, result.phase_errors),
        )
        rows = list(zip(*(map(with_error, *pair) for pair in pairs), strict=True))
        parts = (result.offset.real, result.offset.imag)
        real, imaginary = (with_error(part, result.offset_error) for part in parts)
        wave, offset = "cos(2π f t + φ)", real
        if np.iscomplexobj(result.y):
            wave, offset = "exp(i (2π f t + φ))", f"({real}) + ({imaginary}) i"
        caption = f"y ≈ c + Σ a {wave}, ± one standard error, with c = {offset}. f is per unit of time."
        return Table("Tones", ["Frequency f", "Amplitude a", "Phase φ"], rows, caption)

    def exports(self, result: ToneFit, labels: Sequence[str]) -> Exports:
        return {"tones": lambda: _tones(result), "fitted curve": lambda: curve_csv("t", result.t, result)}


def _tones(fit: ToneFit) -> str:
    """The last row is the constant, as a tone of frequency 0."""
    size = abs(fit.offset)
    columns = {
        "frequency": (fit.frequencies, 0),
        "frequency error": (fit.frequency_errors, 0),
        "amplitude": (fit.amplitudes, size),
        "amplitude error": (fit.amplitude_errors, fit.offset_error),
        "phase": (fit.phases, np.angle(fit.offset)),
        "phase error": (fit.phase_errors, fit.offset_error / size if size and np.iscomplexobj(fit.y) else 0),
    }
    return csv_text({name: np.r_[tones, constant] for name, (tones, constant) in columns.items()})
