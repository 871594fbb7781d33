"""The Data lab: a user's table or image in; its rates, peaks, tones, clusters or equation out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psdviz._core.checks import Array
from psdviz._core.messages import worded
from psdviz.dashboard.data import controls, views
from psdviz.dashboard.data.fits import EQUATION_TABS, TABS
from psdviz.dashboard.data.sources import IMAGE_VIEW, File, Samples, Source, is_awaited, source_of
from psdviz.dashboard.data.state import DataState
from psdviz.dashboard.data.tables import matrix_csv
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.tables import csv_text

GLOSSARY = {
    "sigma": "the error σ",
    "lam": "λ",
    "count": "the number asked for",
    "Set dayfirst": "Choose the order of dates",
    "choose a block": "type a block’s number, from 0",
}
# These suit one set of data and one fit, and mean nothing for another.
TUNING = (
    *("lam", "count", "noise", "gain", "dark", "offset", "cov", "columns", "roles"),
    *("shape", "width", "widths", "sign", "background", "trend", "fading", "max_frequency"),
    *("gap", "every", "drift", "sigma", "jumps", "error", "error_size", "horizon", "euler"),
    *("evidence", "low", "high", "delay", "lapses", "upper", "guesses", "held", "ranked"),
)
READING = ("decimal", "encoding", "dates", "matrix", "block", "plane")


class DataLab(Lab):
    """The Data lab, for a notebook or a Panel app: data in; rates, peaks, tones, clusters or an SDE out.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `view` ("decay", "peaks", "tones", "mixture", "series" or
        "decisions"), its example, and the others in docs/data.md and docs/series.md.

    Attributes
    ----------
    result : DecayFit, PeakFit, ToneFit, MixtureFit, EquationEstimate, SeriesFit or ExitFit
        The fit on screen.
    state
        The fields, as attributes. ``state.set(**values)`` changes several at once.

    Raises
    ------
    ValueError
        If a field is unknown, or its value is out of bounds.

    Examples
    --------
    >>> from psdviz.dashboard import DataLab
    >>> len(DataLab(view="mixture").result.weights)
    4
    """

    state_type = DataState
    views = views.VIEWS

    def __init__(self, **values: Any) -> None:
        self._tunings: dict[tuple[str, Source], dict[str, Any]] = {}
        self.last_path: tuple[Any, ...] = (
            None,
        )  # Its view and data, its λ, and the path's least and largest.
        super().__init__(**values)

    def receive(self, samples: Array, label: str) -> None:
        """Sketch a cloud of points, and find its clusters.

        Parameters
        ----------
        samples : ndarray, shape (n,) or (n, d)
            The points.
        label : str
            Their name in the menu of data.
        """
        points = np.reshape(samples, (len(samples), -1))
        dim = points.shape[1]
        names = list("xyz"[:dim]) if dim <= 3 else [f"x{axis + 1}" for axis in range(dim)]
        received = Samples(label, pd.DataFrame(points, columns=names))
        self.switch(view="mixture", received=received, use_received=True)

    def choose_view(self, view: str) -> None:
        self.switch(view=view, needs_file=self.state.needs_file)

    def take(self, file: File) -> None:
        """Fit an upload. The file that a link waits for gets the link's settings."""
        kept = self.settings() if is_awaited(self.settings()) else {}
        fresh = {name: kept.get(name, self.state.param[name].default) for name in (*TUNING, *READING)}
        view = IMAGE_VIEW if file.is_picture else self.state.view
        self.switch(view=view, own=file, use_own=True, use_received=False, **fresh)

    def switch(self, **changes: Any) -> None:
        """Go to other data or another fit. Each keeps its own tuning, for when the user comes back."""
        old = self.settings()
        new = Settings({**old, **changes})
        self._tunings[old.view, source_of(old)] = {name: old[name] for name in TUNING}
        self._tunings = {
            (view, source): tuning
            for (view, source), tuning in self._tunings.items()
            if isinstance(source, str) or source in (new.own, new.received)
        }
        source = source_of(new)
        start = {name: self.state.param[name].default for name in TUNING}
        self.state.set(**{"needs_file": False} | self._tunings.get((new.view, source), start) | changes)

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def field_of(self, error: ValueError) -> str | None:
        """Whatever no other control can mend is a fault of the file."""
        keys = {item.key for root in self.controls() if root for item in root.walk()}
        argument = super().field_of(error)
        argument = "dates" if argument == "dayfirst" else argument
        mendable = argument in keys and (argument != "cov" or controls.shown_fit(self) is not None)
        return argument if mendable else f"upload:{controls.UPLOAD}"

    def explain(self, error: ValueError) -> str:
        return worded(error, GLOSSARY | dict(TABS[self.state.view].glossary))

    def actions(self) -> list[Item]:
        tab = EQUATION_TABS.get(self.scene.settings.view) if self.scene else None
        return tab.actions(self) if tab else []

    def exports(self) -> list[Item | None]:
        if self.scene is None or (result := self.scene.result) is None:
            return []
        data = self.scene.extras["data"]
        files = (tab := TABS[self.scene.settings.view]).exports(result, self.scene.extras["labels"])
        files |= tab.more_exports(self.scene)
        if not isinstance(data.source, File):
            files["data"] = (
                partial(csv_text, data.sheet.cells) if data.sheet else partial(matrix_csv, result.y)
            )
        return [
            self.download(f"The {name}, as CSV", f"{name.replace(' ', '-')}.csv", partial(_made, make))
            for name, make in files.items()
        ]


def _made(make: Callable[[], str], job: object) -> str:
    return make()
