"""A workbook's sheets as CSV. A formula gives the value that was saved with it, and is never evaluated."""

import io
import re
import zipfile
from collections.abc import Iterator

import pandas as pd

from psdviz.tables.damage import decoding

MAX_UNPACKED = 200_000_000  # bytes
MAX_CELLS = 20_000_000  # of a sheet, empty ones included: the reader holds the whole rectangle
ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_ADDRESS = re.compile(rb"""c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_REPEATS = re.compile(rb"""-repeated=["'](\d+)""")


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, COMPOUND))


def sheets_in(data: bytes) -> dict[str, str]:
    if data.startswith(ZIP):
        _require_room(data)
    with decoding("workbook"):
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    return {
        name: sheet.to_csv(header=False, index=False, lineterminator="\n") for name, sheet in sheets.items()
    }


def _require_room(data: bytes) -> None:
    with decoding("workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise ValueError(
            f"The workbook unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB. Save it as CSV."
        )
    for part in archive.infolist():
        with decoding("workbook"):
            xml = archive.read(part)  # This fails if the part is larger than it says.
        rows = columns = 0
        for row, column in _ods_cells(xml) if part.filename == "content.xml" else _xlsx_cells(xml):
            rows, columns = max(rows, row), max(columns, column)
        if rows * columns > MAX_CELLS:
            raise ValueError(
                f"A sheet spans {rows:,} rows and {columns:,} columns, above the limit of {MAX_CELLS:,} "
                "cells. Clear the cells that lie far from the table."
            )


def _xlsx_cells(xml: bytes) -> Iterator[tuple[int, int]]:
    """The last row and column that hold something."""
    if addresses := _ADDRESS.findall(xml):
        letters, rows = map(set, zip(*addresses, strict=True))
        last = max(letters, key=lambda name: (len(name), name.upper())).upper()
        yield max(map(int, rows)), sum((code - 64) * 26**place for place, code in enumerate(last[::-1]))


def _ods_cells(xml: bytes) -> Iterator[tuple[int, int]]:
    """The row and the column of each cell that holds something. One tag may stand for many."""
    row = column = 0
    for tag, attributes in _ODS_TAG.findall(xml):
        repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
        if tag == b"table":
            row = 0
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value" in attributes:
                yield row, column
