"""The Data lab: a user's table in, its decay rates or its clusters out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psdviz._core.checks import Array
from psdviz.dashboard.data import controls, views
from psdviz.dashboard.data.sources import Samples, Source, source_of
from psdviz.dashboard.data.state import DataState
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.spikes import DecayFit, MixtureFit
from psdviz.tables import csv_text

GLOSSARY = {
    "t": "the time column",
    "sigma": "the error σ",
    "cov": "the covariance",
    "lam": "λ",
    "data": "the table",
    "or give cov": "or choose others",
}
# These are in the units and columns of one set of data, and mean nothing for another set or another fit.
TUNING = {"lam": None, "cov": (), "columns": None}


class DataLab(Lab):
    """The Data lab, for a notebook or a Panel app: a table in, its decay rates or its clusters out.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `view` ("decay" or "mixture"), the simulated example `decay`
        or `cloud`, and `lam`, `offset`, `positive`, `cov` and `seed`. See docs/data.md.

    Attributes
    ----------
    result : DecayFit or MixtureFit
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
    glossary = GLOSSARY

    def __init__(self, **values: Any) -> None:
        self._tunings: dict[tuple[str, Source], dict[str, Any]] = {}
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
        tuning = self._tunings.get((new.view, source_of(new)), TUNING)
        self.state.set(**{"needs_file": False} | tuning | changes)

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def field_of(self, error: ValueError) -> str | None:
        """Whatever no other control can mend is a fault of the file."""
        argument = super().field_of(error)
        covariance = argument == "cov" and controls.shown_fit(self) is not None
        if covariance or argument in ("lam", "t", "sigma", "decimal", "skip_missing"):
            return argument
        return f"upload:{controls.UPLOAD}"

    def exports(self) -> list[Item | None]:
        if self.scene is None or (fit := self.scene.result) is None:
            return []
        sheet = self.scene.extras["sheet"]
        tables: dict[str, Callable[[], Any]]
        if isinstance(fit, DecayFit):
            tables = {"rates": partial(_rates, fit), "fitted curve": partial(_curve, fit)}
        else:
            tables = {"components": partial(_components, fit, self.scene.extras["columns"])}
        if isinstance(sheet, Samples):
            tables["data"] = lambda: sheet.cells
        return [
            self.download(f"The {name}, as CSV", f"{name.replace(' ', '-')}.csv", partial(_as_csv, make))
            for name, make in tables.items()
        ]


def _as_csv(make: Callable[[], Any], job: object) -> str:
    return csv_text(make())


def _rates(fit: DecayFit) -> dict[str, Array]:
    columns = {
        "rate": fit.rates,
        "rate error": fit.rate_errors,
        "amplitude": fit.amplitudes,
        "amplitude error": fit.amplitude_errors,
    }
    constant = [] if fit.offset is None else [0.0, 0.0, fit.offset, fit.offset_error]  # A term of rate 0.
    return {name: np.r_[column, constant[i : i + 1]] for i, (name, column) in enumerate(columns.items())}


def _curve(fit: DecayFit) -> dict[str, Array]:
    return {"t": fit.t, "y": fit.y, "fit": fit(fit.t), "residual": fit.y - fit(fit.t)}


def _components(fit: MixtureFit, names: list[str]) -> dict[str, Array]:
    return {"weight": fit.weights} | {
        f"mean {name}": means for name, means in zip(names, fit.means.T, strict=False)
    }
