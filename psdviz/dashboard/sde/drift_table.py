"""The drift from an uploaded table."""

from collections.abc import Sequence
from typing import Any

from psdviz.dashboard.calls import Call, call, upload
from psdviz.dashboard.record import Record
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError

_EXAMPLE_ROWS = [f"{x},{x - x**3:.2f}" for x in (step / 4 for step in range(-12, 13))]
EXAMPLE = "\n".join(["x,drift", *_EXAMPLE_ROWS]).encode()


def table(settings: Any) -> Call:
    """The uploaded table, or the example."""
    sheet = {"block": settings.table_block} if settings.table and settings.table_block is not None else {}
    read = call("psdviz.tables.read_table", upload(*settings.table) if settings.table else EXAMPLE, **sheet)
    return read.named("table", cached=True, blamed="table")


def chosen_columns(settings: Any, names: Sequence[str]) -> list[str]:
    """The columns of x and of the drift: those chosen, or else the first two."""
    pairs = zip((settings.x_column, settings.drift_column), names, strict=False)
    return [name if name in names else first for name, first in pairs]


def fitted(settings: Settings, record: Record) -> Call:
    if settings.needs_file and not settings.table:
        raise InputError(
            "This link was made with a table that a link cannot hold. Upload that table.", "table"
        )
    read = table(settings)
    names = record.run(read).numeric
    if len(names) < 2:
        raise InputError("The table needs two columns of numbers: x, and the drift there.", "table")
    x, values = (read.method("column", name) for name in chosen_columns(settings, names))
    columns = x.named("x", blamed="table"), values.named("values", blamed="table")
    return call("psdviz.fit_drift", *columns).named("drift", cached=True, blamed="table")
