"""Where the Data lab's numbers come from: an example, a file, or the SDE lab."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

from psdviz._core.checks import Array
from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.record import Record
from psdviz.dashboard.state import Settings
from psdviz.tables import Table
from psdviz.tables.matrices import is_matrix
from psdviz.tables.pictures import is_picture

NOT_IN_LINK = "A link cannot hold the data that it was made with. Upload them, or choose an example."
# Samples from the SDE lab are in no file until the user exports them.
READ_EXPORTED = 'psdviz.tables.read_table("data.csv")  # Export it with "The data, as CSV".'
# By view, the field that names its example.
SIGNALS = {"decay": "decay", "peaks": "signal", "tones": "series", "mixture": "cloud"}
EXAMPLE_FIELDS = SIGNALS | {"series": "process", "decisions": "trials"}
SHEETS_TRIED = 10
IMAGE_VIEW, CLOUD_VIEW = "peaks", "mixture"


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    @property
    def is_picture(self) -> bool:
        return is_picture(self.content)

    @cached_property
    def is_matrix(self) -> bool:
        return not self.is_picture and is_matrix(self.content)


@dataclass(frozen=True, eq=False)
class Samples:
    """Numbers that need no reading. It answers as a `Table` does."""

    name: str
    cells: pd.DataFrame
    notes = blocks = dates = ()

    @property
    def numeric(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def columns(self, names: Sequence[str], *, skip_missing: bool = False) -> Array:
        return self.cells[list(names)].to_numpy(float)


Source: TypeAlias = File | Samples | str
Sheet: TypeAlias = Table | Samples


@dataclass(frozen=True, eq=False)
class Data:
    """What was read from the `source` by the call `reading`: a `sheet` of columns, or else an image."""

    source: Source
    reading: Call
    sheet: Sheet | None

    def columns(self, names: Sequence[str]) -> Call:
        """An array of shape (rows, len(names))."""
        if isinstance(self.source, str):
            return call("numpy.column_stack", [self.reading.item(name) for name in names]).named("data")
        return self.reading.method("columns", list(names), skip_missing=True).named("data")

    def each_column(self, names: Sequence[str]) -> list[Call]:
        """Dates stay dates. The rows in which one of the columns has a gap are left out."""
        if not isinstance(self.source, File):
            return [self.reading.item(name) for name in names]
        return [self.complete(names).method("column", name) for name in names]

    def complete(self, names: Sequence[str]) -> Call:
        """A file's table of the rows that have a value in each of these columns."""
        return self.reading.method("without_gaps", list(names)).named("data")

    def gaps(self, used: int) -> list[str]:
        """What to say of the rows, if only so many were `used`."""
        gaps = len(self.sheet.cells) - used if self.sheet else 0
        return [f"{counted(gaps, 'row')} with a gap left out."] * bool(gaps)


def own_data(settings: Settings) -> list[File | Samples]:
    """Those of the user's that suit the view."""
    file, received = settings.own, settings.received
    suits = file and (settings.view == IMAGE_VIEW or not file.is_picture)
    return [*([file] if suits else []), *([received] if received and settings.view == CLOUD_VIEW else [])]


def source_of(settings: Settings) -> Source:
    """The user's own data if they are chosen and suit the view, or else the name of an example."""
    for data in reversed(own_data(settings)):
        if settings.use_own if isinstance(data, File) else settings.use_received:
            return data
    return settings[EXAMPLE_FIELDS[settings.view]]


def is_awaited(settings: Settings) -> bool:
    """Whether the settings came in a link without their data. An example must not stand in for those."""
    return settings.needs_file and isinstance(source_of(settings), str)


def is_image(settings: Settings, file: File) -> bool:
    matrix = file.is_matrix if settings.matrix is None else settings.matrix
    return file.is_picture or (settings.view == IMAGE_VIEW and matrix)


def read(settings: Settings, record: Record) -> Data:
    if is_awaited(settings):
        raise ValueError(NOT_IN_LINK)
    source = source_of(settings)
    if isinstance(source, Samples):
        return Data(source, Call(lambda: source, READ_EXPORTED, content=source, name="table"), source)
    if isinstance(source, File):
        record.job.progress(0, f"Reading {source.name}")
        return _read_file(source, settings, record)
    maker = "spikes.simulated_data" if settings.view in SIGNALS else "sde.simulated_measurements"
    example = call(f"psdviz.{maker}", source).named("table", cached=True)
    columns = record.run(example)
    if images := [name for name, values in columns.items() if values.ndim == 2]:
        return Data(source, example.item(images[0]).named("image"), None)
    return Data(source, example, Samples("Simulated data", pd.DataFrame(columns)))


def _read_file(file: File, settings: Settings, record: Record) -> Data:
    # Bytes in the lab, since they may be read twice, and the file's name in the script.
    content = Call(lambda _: file.content, "{0}", (file.name,), content=file.content)

    def reading(function: str, name: str, **options: Any) -> Call:
        text = {} if file.is_picture else {key: settings[key] for key in ("decimal", "encoding", "block")}
        given = {key: value for key, value in (text | options).items() if value is not None}
        return call(f"psdviz.tables.{function}", content, **given).named(name, cached=True)

    if is_image(settings, file):
        record.run(image := reading("read_image", "image", plane=settings.plane))
        return Data(file, image, None)
    dayfirst = {"dayfirst": True, "monthfirst": False}.get(settings.dates)
    table = reading("read_table", "table", dayfirst=dayfirst)
    # If it only needs a block, the first that has numbers is shown and the others are offered.
    for block in range(SHEETS_TRIED if settings.block is None else 0):
        if getattr(record.attempt(table), "argument", "") == "block":
            table = reading("read_table", "table", dayfirst=dayfirst, block=block)
    return Data(file, table, record.run(table))
