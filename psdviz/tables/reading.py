"""Find the table in a file: its separator, its header and its rows."""

import csv
import io
import re
from os import PathLike
from typing import IO

import pandas as pd

from psdviz._core.checks import InputError, choice
from psdviz.tables.spelling import MISSING, SPELLING, is_a_number
from psdviz.tables.table import Table

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
HEAD_LINES = 300  # Enough to see past an instrument's preamble to the table itself.

_UNIT = re.compile(
    r"|[(\[].*[)\]]|[fpnuµμmck]?(s|m|g|l|v|a|hz)|min|h|%|°c|-|a\.?u\.?|counts|units?", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)


def read_table(
    source: str | PathLike[str] | bytes | IO[bytes],
    *,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    r"""Read the table in a CSV, TSV or space-separated file.

    The separator and the header are found from the file itself. Titles and units above the numbers, and a
    row of totals below them, are left out and listed in the table's `notes`.

    Parameters
    ----------
    source : str, path, bytes or binary file
        The file's path, its content, or the file opened in binary mode. At most `MAX_BYTES` long.
    decimal : {".", ","}, optional
        The decimal mark. By default it is inferred for each column.
    encoding : str, default "utf-8-sig"
        The text's encoding. The default is UTF-8, with or without a byte-order mark.

    Returns
    -------
    Table
        The cells as text. `Table.column` turns them into numbers.

    Raises
    ------
    ValueError
        If the file is too large, is not text, or holds no regular table of numbers.

    Examples
    --------
    >>> from psdviz.tables import read_table
    >>> table = read_table(b"time;signal\n0;1,5\n1;0,75\n")
    >>> table.names
    ('time', 'signal')
    >>> table.column("signal").tolist()
    [1.5, 0.75]
    """
    if decimal is not None:
        choice("decimal", decimal, (".", ","))
    text = _text(source, encoding)
    head = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    separator = _separator(head, decimal)
    cells = _cells(text, head, separator)
    sample = cells.head(HEAD_LINES)
    is_number = sample.map(is_a_number)
    counts = is_number.sum()
    if not counts.any():
        raise ValueError("The file has no rows of numbers. Save the sheet with the data as CSV.")
    numeric = counts > counts.max() / 2
    first = _first_data_row(sample.loc[:, numeric], is_number.loc[:, numeric])
    above, body = cells.iloc[:first], cells.iloc[first:]
    notes = []
    if len(body) > 1 and any(_SUMMARY.fullmatch(cell) for cell in body.iloc[-1]):
        notes.append(f"Line {body.index[-1]} is a summary, and is left out.")
        body = body.iloc[:-1]
    if len(body) > MAX_ROWS:
        raise ValueError(f"The table has {len(body):,} rows, above the limit of {MAX_ROWS:,}. Use fewer.")
    if separator == " ":
        filled = (body != "").any()
        body, numeric = body.loc[:, filled], numeric[filled]
    elif separator == "," and len(above):
        _require_no_spill(body, text.split("\n", above.index[-1])[-2])
    header = _spaced_header(above, body.shape[1]) if separator == " " else _header(above, numeric)
    if len(above) > (header is not None):
        notes.append(f"The numbers start on line {body.index[0]}; titles and units above it are left out.")
    names = _names([""] * body.shape[1] if header is None else header)
    chosen = tuple(name for name, keep in zip(names, numeric, strict=True) if keep)
    return Table(body.set_axis(names, axis=1), chosen, tuple(notes), decimal, separator)


def _text(source: str | PathLike[str] | bytes | IO[bytes], encoding: str) -> str:
    if isinstance(source, str | PathLike):
        with open(source, "rb") as file:
            return _text(file, encoding)
    data = source if isinstance(source, bytes) else source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(
            f"The file is above the limit of {MAX_BYTES // 10**6} MB. Use fewer rows or columns."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
    except LookupError:
        raise InputError(
            f'encoding {encoding!r:.40} is unknown. Try "utf-8", "cp1252" or "utf-16".', "encoding"
        ) from None
    if "\0" in text:
        raise ValueError('The file is a workbook, UTF-16 or not text. Save it as "CSV UTF-8".')
    if not text.strip():
        raise ValueError("The file is empty. Export the table again.")
    if text.count("\n") > 2 * MAX_ROWS:
        raise ValueError(f"The file has more rows than the limit of {MAX_ROWS:,}. Use fewer.")
    return text


def _separator(head: list[str], decimal: str | None) -> str:
    """The first of tab, semicolon, comma and space that is in most lines. A comma may also mark decimals."""
    lines = [line.strip(" ") for line in head if line.strip()]
    unquoted = [re.sub(r'"[^"]*"', "0", line) for line in lines if re.search(r"\d", line)]
    data = unquoted[len(unquoted) // 2 :]
    if data and all(SPELLING[","].fullmatch(line) for line in data):
        if decimal == ",":
            return ";"
        if decimal is None and any("," in line for line in data) and not all("," in line for line in lines):
            raise InputError(
                f"A line such as {data[-1]!r} may be one number or two. "
                "Choose the decimal mark, or name both columns.",
                "decimal",
            )
    return next((mark for mark in "\t;, " if 2 * sum(mark in line for line in data) > len(data)), ",")


def _cells(text: str, head: list[str], separator: str) -> pd.DataFrame:
    """Every cell, trimmed, without the empty rows and columns."""
    try:
        width = max(map(len, csv.reader(head, delimiter=separator, skipinitialspace=True)))
        if width > MAX_COLUMNS:
            raise ValueError(f"The table has {width:,} columns, above the limit of {MAX_COLUMNS}. Use fewer.")
        cells = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"The file is not a regular table ({str(error).strip()}). Correct that line."
        ) from None
    cells = pd.DataFrame(
        {key: [cell.strip(" \t\xa0\u200b") for cell in cells[key].tolist()] for key in cells}, dtype=object
    )
    filled = cells != ""
    cells.index += 1
    return cells.loc[filled.any(axis=1).to_numpy(), filled.any()]


def _first_data_row(cells: pd.DataFrame, is_number: pd.DataFrame) -> int:
    """Rows that are only partly numbers count as data, so that a damaged one is reported and not lost."""
    found = is_number.to_numpy()
    full = first = int(found.sum(axis=1).argmax())
    while first and found[first - 1].any() and cells.index[first - 1] == cells.index[first] - 1:
        first -= 1
    words = cells.iloc[first][~found[first]]
    if first == 0 < full and not all(MISSING.fullmatch(word) for word in words):
        return 1  # A header that names some columns by number, such as "time,450,520".
    return first


def _header(above: pd.DataFrame, numeric: pd.Series) -> list[str] | None:
    """The nearest row that names the most columns, passing over a row of units."""
    rows = [row for _, row in above.iterrows() if 2 * (row[numeric] != "").sum() > numeric.sum()]
    if len(rows) > 1 and all(_UNIT.fullmatch(cell) for cell in rows[-1]):
        rows.pop()
    return list(max(reversed(rows), key=lambda row: len(set(row) - {""}))) if rows else None


def _spaced_header(above: pd.DataFrame, width: int) -> list[str] | None:
    """The nearest row with one word for each column. Spaces within names cannot be told from separators."""
    rows = ([word for word in row if word not in ("", "#")] for row in above.to_numpy()[::-1])
    return next((row for row in rows if len(row) == width), None)


def _require_no_spill(body: pd.DataFrame, header_line: str) -> None:
    """Refuse rows with more numbers than the header has names: an unquoted 1,5 or 1,234 was split in two."""
    named = len(next(csv.reader([header_line], skipinitialspace=True), []))
    for column in body.columns[body.columns >= named] if named > 1 else ():
        if (spilled := body[column].str.match(r"\d")).any():
            raise ValueError(
                f"Line {spilled.idxmax()} has more numbers than the header has names. Name every column, "
                "or quote the numbers that hold a comma."
            )


def _names(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.removeprefix("# ").split()) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names.append(name)
    return names
