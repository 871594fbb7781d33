"""The Mixture tab."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import coordinates
from psdviz.dashboard.data.fits.base import Cards, Exports, Fit
from psdviz.dashboard.data.sources import Data, Sheet
from psdviz.dashboard.data.tables import with_error
from psdviz.dashboard.fields import number
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import TableCard
from psdviz.plots.registry import charts
from psdviz.spikes import MixtureFit
from psdviz.tables import csv_text

FEW_STRAYS = 0.005  # A smaller share goes unmentioned.


class MixtureTab(Fit):
    title, help = "Mixture", "Find the clusters of a point cloud from its sketch."
    glossary: ClassVar[Mapping[str, str]] = {
        "cov": "the covariance",
        "data": "the table",
        "give cov": "choose others",
        "The number of columns in data": "the number of columns",
    }

    def column_controls(self, lab: Lab, sheet: Sheet) -> list[Item]:
        chosen = coordinates(lab.state.columns, sheet)

        def toggle(name: str, on: bool) -> None:
            columns = (*chosen, name) if on else tuple(other for other in chosen if other != name)
            if not columns:
                raise ValueError("Keep at least one column. Switch another on first.")
            lab.state.set(columns=columns, lam=None, cov=())

        help = "Use this column as a coordinate."
        return [
            form.switch(f"column:{name}", name, name in chosen, partial(toggle, name), help)
            for name in sheet.numeric
        ]

    def controls(self, lab: Lab, shown: MixtureFit | None) -> list[Item]:
        return [*_covariance(lab, shown), lab.field("seed")]

    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        assert data.sheet is not None
        names, cov = coordinates(settings.columns, data.sheet), [list(row) for row in settings.cov] or None
        options = {"cov": cov, "lam": settings.lam, "rng": settings.seed}
        return call("psdviz.spikes.fit_mixture", data.columns(names), **options), names

    def headline(self, result: MixtureFit) -> str:
        count, peaks = len(result.weights), len(set(result.peaks))
        return counted(count, "component") + f" in {counted(peaks, 'peak')}" * (peaks < count)

    def used(self, settings: Settings, sheet: Sheet) -> list[str]:
        return coordinates(settings.columns, sheet)

    def cards(
        self, step: Call, labels: Sequence[str], record: Record, show: Callable[[Cards], object]
    ) -> Cards:
        first, *others = charts(result := record.run(step), labels=labels)
        return [first, self.table(result, labels), *others]

    def table(self, result: MixtureFit, labels: Sequence[str]) -> TableCard:
        columns = {"Weight, %": list(map(with_error, 100 * result.weights, 100 * result.weight_errors))}
        for name, means, errors in zip(labels, result.means.T, result.mean_errors.T, strict=True):
            columns[f"Mean {name}"] = list(map(with_error, means, errors))
        spreads = [", ".join(f"{size:.3g}" for size in np.sqrt(np.diag(cov))) for cov in result.covs]
        caption = "± one standard error."
        if len(set(spreads)) > 1:
            columns["Spread σ"] = spreads
        elif spreads:
            origin = "estimated" if result.cov_estimated else "given"
            caption += f" Each has the {origin} standard deviation {spreads[0]}."
        if len(set(result.peaks)) < len(result.weights):
            columns["Peak"] = [str(peak + 1) for peak in result.peaks]
        if spreads and result.strays >= FEW_STRAYS:
            caption += f" The weights leave out {result.strays:.1%} of the rows, as strays."
        return TableCard("Components", list(columns), list(zip(*columns.values(), strict=True)), caption)

    def exports(self, result: MixtureFit, labels: Sequence[str]) -> Exports:
        return {"components": partial(_components, result, labels)}


def _components(fit: MixtureFit, names: Sequence[str]) -> str:
    parts = {
        "mean": fit.means,
        "error of mean": fit.mean_errors,
        "spread": np.sqrt(fit.covs.diagonal(0, 1, 2)),
    }
    columns = {
        f"{part} {name}": values[:, axis] for part, values in parts.items() for axis, name in enumerate(names)
    }
    return csv_text({"weight": fit.weights} | columns | {"weight error": fit.weight_errors})


def _covariance(lab: Lab, fit: MixtureFit | None) -> list[Item]:
    state = lab.state
    shown = state.cov or ([[float(f"{entry:.3g}") for entry in row] for row in fit.cov] if fit else [])
    if not shown:
        return []

    def edit(rows: list[list[Any]]) -> None:
        try:
            matrix = np.array([[number(entry) for entry in row] for row in rows])
        except ValueError as error:
            raise ValueError(f"Each entry {error}.") from None
        if matrix.shape != np.shape(shown):
            raise ValueError("The covariance has one row for each column in use.")
        edited = matrix != shown
        state.set(cov=np.where(edited.T, matrix.T, matrix).tolist())  # Keeps it symmetric.

    names = lab.scene.extras["labels"] if fit and lab.scene else []
    if len(names) != len(shown[0]):
        names = [f"Column {index + 1}" for index in range(len(shown[0]))]
    return [
        form.switch(
            "estimate",
            "Estimate the covariance",
            not state.cov,
            lambda on: state.set(cov=() if on else shown),
            "Each component gets its own if they clearly differ. The table below then shows their mean.",
        ),
        form.control(state.param["cov"], shown, edit, columns=names, fixed=True),
    ]
