"""The drift from an uploaded table."""

from collections.abc import Sequence
from typing import Any

from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Job
from psdviz.sde import InputError, TableDrift, fit_drift

_EXAMPLE_ROWS = [f"{x},{x - x**3:.2f}" for x in (step / 4 for step in range(-12, 13))]
EXAMPLE = ("example.csv", "\n".join(["x,drift", *_EXAMPLE_ROWS]).encode())


def read(file: tuple[str, bytes] | None, job: Job | None = None) -> Any:
    """The uploaded table, or the example."""
    from psdviz.tables import read_table

    table = read_table((file or EXAMPLE)[1])
    if len(table.numeric) < 2:
        raise ValueError("The table needs two columns of numbers: x, and the drift there.")
    return table


def known_columns(file: tuple[str, bytes] | None) -> Sequence[str]:
    """The table's columns of numbers, if the worker has read it."""
    try:
        return WORKER.cache[read, file].numeric
    except KeyError:
        return ()


def chosen_columns(settings: Any, names: Sequence[str]) -> list[str]:
    """The columns of x and of the drift: those chosen, or else the first two."""
    pairs = zip((settings.x_column, settings.drift_column), names, strict=False)
    return [name if name in names else first for name, first in pairs]


def fitted(settings: Settings, job: Job) -> TableDrift:
    try:
        table = job.once(read, settings.table)
        return fit_drift(*map(table.column, chosen_columns(settings, table.numeric)))
    except ValueError as error:
        raise InputError(str(error), "table") from None
