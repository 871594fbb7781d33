"""The Spike lab's results as CSV."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.spikes import Blur, DampedTones, Spikes, VariableBlur
from psdviz.spikes.solver import Iterate


def of_spikes(true: Spikes, step: Iterate, names: list[str]) -> str:
    found, dim = step.spikes, step.op.dim
    places = np.r_[true.positions.reshape(-1, dim), found.positions].T
    return _csv(
        {"spike": ["true"] * len(true) + ["recovered"] * len(found)}
        | dict(zip(names, places, strict=True))
        | _parts("amplitude", np.r_[true.amplitudes, found.amplitudes])
    )


def of_measurements(step: Iterate, names: list[str]) -> str:
    op: Any = step.op
    if isinstance(op, DampedTones):
        where = {"t": op.t}
    elif isinstance(op, Blur | VariableBlur):
        where = dict(zip(names, map(np.ravel, np.meshgrid(*op.samples)), strict=False))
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
