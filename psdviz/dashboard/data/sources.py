"""Where the Data lab's numbers come from: an example, a file, or the SDE lab."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from psdviz._core.checks import Array
from psdviz.dashboard.calls import Call, call, upload
from psdviz.dashboard.record import Record
from psdviz.dashboard.state import Settings
from psdviz.tables import Table

ERROR_NAME = re.compile(r"σ|sigma|err(or)?\b|std|sd\b|uncertainty", re.IGNORECASE)
INDEX_NAME = re.compile(r"column 1|index|id|no\.?|row|rownames|#", re.IGNORECASE)
NOT_IN_LINK = "A link cannot hold the data that it was made with. Upload them, or choose an example."
# Samples from the SDE lab are in no file until the user exports them.
READ_EXPORTED = 'psdviz.tables.read_table("data.csv")  # Export it with "The data, as CSV".'


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Samples:
    """Numbers that need no reading. It answers as a `Table` does."""

    name: str
    cells: pd.DataFrame
    notes = ()

    @property
    def numeric(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def columns(self, names: Sequence[str], *, skip_missing: bool = False) -> Array:
        return self.cells[list(names)].to_numpy(float)


Source: TypeAlias = File | Samples | str
Sheet: TypeAlias = Table | Samples


def source_of(settings: Settings) -> Source:
    """The user's own data if they are chosen and suit the view, or else the name of an example."""
    if settings.view == "mixture" and settings.use_received and settings.received:
        return settings.received
    if settings.use_own and settings.own:
        return settings.own
    return settings.decay if settings.view == "decay" else settings.cloud


def is_awaited(settings: Settings) -> bool:
    """Whether the settings came in a link without their data. An example must not stand in for those."""
    return settings.needs_file and isinstance(source_of(settings), str)


def read(settings: Settings, record: Record) -> Sheet:
    if is_awaited(settings):
        raise ValueError(NOT_IN_LINK)
    source, table = source_of(settings), _table(settings)
    if isinstance(source, File):
        record.job.progress(0, f"Reading {source.name}")
    value = record.run(table)
    return Samples("Simulated data", pd.DataFrame(value)) if isinstance(source, str) else value


def columns(settings: Settings, names: Sequence[str]) -> Call:
    """The columns `names` of the data, as an array of shape (rows, len(names))."""
    table = _table(settings)
    if isinstance(source_of(settings), str):
        return call("numpy.column_stack", [table.item(name) for name in names]).named("data")
    skip = {"skip_missing": True} if settings.skip_missing else {}
    return table.method("columns", list(names), **skip).named("data")


def _table(settings: Settings) -> Call:
    source = source_of(settings)
    if isinstance(source, str):
        return call("psdviz.spikes.simulated_data", source).named("table", cached=True)
    if isinstance(source, Samples):
        return Call(lambda: source, READ_EXPORTED, content=source, name="table")
    decimal = {"decimal": settings.decimal} if settings.decimal else {}
    table = call("psdviz.tables.read_table", upload(source.name, source.content), **decimal)
    return table.named("table", cached=True)


def decay_columns(settings: Settings, numeric: Sequence[str]) -> dict[str, str]:
    """The column for each of t, y and sigma: the one chosen, or a guess. sigma may be ""."""
    likely = _without_index(numeric)
    errors = next((name for name in likely[2:] if ERROR_NAME.match(name)), "")
    guesses = {"t": likely[0], "y": likely[:2][-1], "sigma": errors}
    return guesses | {role: name for role, name in settings.roles if name in (*numeric, "")}


def cloud_columns(settings: Settings, numeric: Sequence[str]) -> list[str]:
    chosen = [name for name in numeric if name in (settings.columns or ())]
    return chosen or list(
        numeric if isinstance(source_of(settings), Samples) else _without_index(numeric)[:2]
    )


def _without_index(numeric: Sequence[str]) -> Sequence[str]:
    """The columns without a first one of row numbers, which pandas and R leave unnamed."""
    numbered = len(numeric) > 2 and INDEX_NAME.fullmatch(numeric[0]) and numeric[1] != "column 2"
    return numeric[1:] if numbered else numeric
