"""The Data lab: a user's table in, its decay rates or its clusters out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psdviz._core.checks import Array
from psdviz.dashboard import form
from psdviz.dashboard.data import controls, views
from psdviz.dashboard.data.sources import Samples
from psdviz.dashboard.data.state import DataState
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.spikes import DecayFit, MixtureFit
from psdviz.tables import csv_text

LAB_WORDS = {
    "t": "The time column",
    "sigma": "The error σ",
    "cov": "The covariance",
    "lam": "λ",
    "data": "The table",
}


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
        own = Samples(label, pd.DataFrame(points, columns=names))
        self.state.set(view="mixture", own=own, use_own=True, **controls.FOR_NEW_DATA)

    def field(self, name: str, /, **spec: Any) -> Item:
        if name != "view":
            return super().field(name, **spec)
        # One fit's λ means nothing to the other.
        return form.control(
            self.state.param[name], self.state.view, lambda view: self.state.set(view=view, lam=None), **spec
        )

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def field_of(self, error: ValueError) -> str | None:
        """Whatever no other control can mend is a fault of the file."""
        argument = super().field_of(error)
        covariance = argument == "cov" and controls.shown_fit(self) is not None
        if covariance or argument in ("lam", "t", "sigma", "decimal", "skip_missing"):
            return argument
        return f"upload:{controls.UPLOAD}"

    def explain(self, error: ValueError) -> str:
        word, _, rest = str(error).partition(" ")
        return f"{LAB_WORDS.get(word, word)} {rest}".replace("or give cov", "or choose others").replace(
            ": data has", ": the table has"
        )

    def exports(self) -> list[Item | None]:
        fit = controls.shown_fit(self)
        if fit is None or self.scene is None:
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
