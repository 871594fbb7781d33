"""The Peaks tab, for a signal or an image."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import SIGMA, Role
from psdviz.dashboard.data.fits.base import Exports, SignalTab, menu, options
from psdviz.dashboard.data.sources import Data
from psdviz.dashboard.data.state import DEGREES
from psdviz.dashboard.data.tables import curve_csv, matrix_csv, parameter_csv
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.spikes import PeakFit
from psdviz.spikes.data.peaks.shapes import names_for


class PeaksTab(SignalTab):
    title, help = "Peaks", "Find blurred peaks in a spectrum or an image, even those that show as one."
    terms = "peaks"
    glossary: ClassVar[Mapping[str, str]] = {
        "x": "the position column",
        "y": "the data",
        "width": "the width",
        "a given width": "a given width",
    }
    roles: ClassVar[Mapping[str, Role]] = {
        "x": Role("Position x", "Where the signal was sampled, such as a wavelength.", "(row number)"),
        "y": Role("Value y", "The column with the peaks or the dips."),
        "sigma": SIGMA,
    }

    def controls(self, lab: Lab, shown: PeakFit | None) -> list[Item | None]:
        state, chosen = lab.state, shown.choices if shown else {}
        shapes = ("auto", state.shape, *names_for(shown.y.ndim)) if shown else None
        background = chosen.get("background", "").removeprefix("a ").split(" of ")[0].split(",")[0]
        background = (
            "by tile"
            if "tiles" in background
            else background + " + step" * ("step" in chosen.get("background", ""))
        )
        widths = (
            None
            if state.width
            else menu(lab, "widths", None, words=chosen.get("widths", "").replace(" for each peak", " each"))
        )
        camera = state.noise == "camera" or (
            state.noise == "auto"
            and ((shown and shown.noise == "camera") or state.gain or state.dark is not None)
        )
        return [
            form.row(
                menu(lab, "shape", shown and shown.shape, shapes),
                menu(lab, "sign", None, words=chosen.get("sign", "").replace("peaks and dips", "both")),
            ),
            form.row(widths, lab.field("width", placeholder="none"), widths="3fr 2fr" * bool(widths)),
            menu(lab, "background", None, words=background),
            self.noise_and_count(lab, shown),
            form.row(*(lab.field(name, placeholder="auto") for name in ("gain", "dark"))) if camera else None,
        ]

    def noise(self, settings: Settings) -> str | None:
        known = settings.gain is not None or settings.dark is not None
        return "camera" if known and settings.noise == "auto" else super().noise(settings)

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        chosen = options(
            settings, "shape", "width" if settings.width else "widths", "sign", "noise", "count", "lam"
        )
        if settings.background is not True:
            chosen["background"] = settings.background and DEGREES.index(settings.background)
        if self.noise(settings) == "camera":
            chosen |= options(settings, "gain") | ({} if settings.dark is None else {"offset": settings.dark})
        if data.sheet is None:
            label = "Counts" if settings.noise == "poisson" else "Value"
            return call("psdviz.spikes.fit_peaks", data.reading, **chosen), [label]
        columns, names = self.arguments(settings, data)
        fitting = call("psdviz.spikes.fit_peaks", columns.pop("y"), **columns, **chosen)
        return fitting, [names.get("x", "Row, from 0"), names["y"]]

    def headline(self, result: PeakFit) -> str:
        return counted(len(result.positions), "peak")

    def exports(self, result: PeakFit, labels: Sequence[str]) -> Exports:
        if (x := result.x) is not None:
            return {
                "peaks": lambda: parameter_csv(result),
                "fitted curve": lambda: curve_csv("x", x, result, background=result.background),
            }
        return {
            "peaks": lambda: parameter_csv(result),
            "fitted image": lambda: matrix_csv(result.fitted),
            "residual image": lambda: matrix_csv(result.y - result.fitted),
        }
