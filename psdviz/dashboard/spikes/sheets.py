"""The Spike lab's results as CSV."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.dashboard.spikes.controls import axis_names
from psdviz.spikes import Blur, Spikes
from psdviz.spikes.solver import Iterate


def of_spikes(true: Spikes, step: Iterate) -> str:
    found, dim = step.spikes, step.op.dim
    places = np.r_[true.positions.reshape(-1, dim), found.positions].T
    return _csv(
        {"spike": ["true"] * len(true) + ["recovered"] * len(found)}
        | dict(zip(axis_names(dim), places, strict=True))
        | _parts("amplitude", np.r_[true.amplitudes, found.amplitudes])
    )


def of_measurements(step: Iterate) -> str:
    op: Any = step.op
    if isinstance(op, Blur):
        where = dict(zip(axis_names(op.dim), map(np.ravel, np.meshgrid(*op.samples)), strict=True))
    else:
        where = {f"frequency {axis}": column for axis, column in enumerate(op.frequencies.T, 1)}
    return _csv(where | _parts("y", step.y) | _parts("residual", step.residual))


def of_study(study: Study) -> str:
    table = study.table.drop(columns=["positions", "amplitudes"], errors="ignore")
    if not study.complete:
        table["note"] = f"Unfinished: {study.done} of {study.total} cases."
    return _csv(table)


def _parts(name: str, values: Array) -> dict[str, Array]:
    if np.iscomplexobj(values):
        return {f"{name} (real)": values.real, f"{name} (imaginary)": values.imag}
    return {name: values}


def _csv(columns: Any) -> str:
    from psdviz.tables import csv_text

    return csv_text(columns)
