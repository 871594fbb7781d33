"""Read CSV and TSV files as spreadsheets save them, and write CSV that is safe to open in one."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, choice

__all__ = ["MAX_BYTES", "MAX_COLUMNS", "MAX_ROWS", "Table", "csv_text", "read_table"]

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
HEAD_LINES = 300  # Enough to see past an instrument's preamble to the table itself.

_MISSING = re.compile(r"|nan|n/?a|null|none|-|#.*", re.IGNORECASE)
_UNIT = re.compile(
    r"|[(\[].*[)\]]|[fpnuµμmck]?(s|m|g|l|v|a|hz)|min|h|%|°c|-|a\.?u\.?|counts|units?", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
# For each decimal mark: what may separate thousands, a number's spelling, and how to make it plain.
_GROUPING = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}
_SPELLING = {
    mark: re.compile(rf"[-+]?(?=\{mark}?\d)([1-9]\d?\d?([{group}]\d{{3}})+|\d*)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in _GROUPING.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", group) for mark, group in _GROUPING.items()}


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A file's cells as text, indexed by line number. `notes` says which lines were left out."""

    cells: pd.DataFrame
    numeric: tuple[str, ...]
    notes: tuple[str, ...]
    decimal: str | None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows: {', '.join(self.names)})"

    def column(self, name: str) -> Array:
        return self.columns([name])[:, 0]

    def columns(self, names: Sequence[str], *, skip_missing: bool = False) -> Array:
        """Finite numbers, shape (rows, len(names)). `skip_missing` leaves out rows with a gap in them."""
        if not len(names):
            raise ValueError(f"No column is chosen. Choose from: {', '.join(self.names)}.")
        chosen = [self.cells[self._find(name)] for name in names]
        if skip_missing:
            complete = ~np.any([cells.str.fullmatch(_MISSING) for cells in chosen], axis=0)
            chosen = [cells[complete] for cells in chosen]
        return np.column_stack([self._numbers(cells) for cells in chosen])

    def _find(self, name: str) -> str:
        alike = [known for known in self.names if known.casefold() == str(name).strip().casefold()]
        if name not in self.names and len(alike) != 1:
            raise ValueError(f"The table has no column {name!r}. Its columns are: {', '.join(self.names)}.")
        return name if name in self.names else alike[0]

    def _numbers(self, cells: pd.Series) -> Array:
        mark = (
            self.decimal or _decimal_mark(cells) or _decimal_mark(self.cells.head(HEAD_LINES).to_numpy().flat)
        )
        values = np.array([_number(cell, mark or ".") for cell in cells.tolist()], dtype=float)
        bad = ~np.isfinite(values) | (cells.str.contains(",").to_numpy(bool) if mark is None else False)
        if not bad.any():
            return values
        line, cell = cells.index[bad.argmax()], cells.iloc[bad.argmax()]
        if _MISSING.fullmatch(cell):
            cause = f"has no value{f' ({cell})' if cell else ''}. Fill it in, or skip the rows with gaps"
        elif np.isfinite(values[bad.argmax()]):
            cause = f"holds {cell!r}, whose comma may mark decimals or thousands. Choose the decimal mark"
        else:
            cause = f"holds {cell[:40]!r}, which is not a finite number like -12{mark or '.'}5. Correct it"
        raise ValueError(f"Line {line} of column {cells.name!r} {cause}.")


def read_table(
    source: str | PathLike[str] | bytes | IO[bytes],
    *,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    """The table in a file, given by path, as bytes or opened in binary mode.

    The separator, the header and the `decimal` mark ("." or ",") are read from the file itself.
    """
    if decimal is not None:
        choice("decimal", decimal, ".,")
    text = _text(source, encoding)
    head = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    cells = _cells(text, head, _separator(head, decimal))
    sample = cells.head(HEAD_LINES)
    is_number = sample.map(_is_number)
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
    header = _header(above, numeric)
    if len(above) > (header is not None):
        notes.append(f"The numbers start on line {body.index[0]}; titles and units above it are left out.")
    names = _names([""] * cells.shape[1] if header is None else header)
    chosen = tuple(name for name, keep in zip(names, numeric, strict=True) if keep)
    return Table(body.set_axis(names, axis=1), chosen, tuple(notes), decimal)


def csv_text(columns: Mapping[str, ArrayLike] | pd.DataFrame) -> str:
    """CSV with every digit of each number, and no text that a spreadsheet would run as a formula."""
    frame = pd.DataFrame(columns).rename(columns=_inert)
    frame = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_inert))
    return frame.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def _text(source: str | PathLike[str] | bytes | IO[bytes], encoding: str) -> str:
    if isinstance(source, str | PathLike):
        with open(source, "rb") as file:
            return _text(file, encoding)
    data = source if isinstance(source, bytes) else source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(
            f"The file is above the limit of {MAX_BYTES // 10**6} MB. Use fewer rows or columns."
        )
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
    if "\0" in text:
        raise ValueError('The file is a workbook, UTF-16 or not text. Save it as "CSV UTF-8".')
    if not text.strip():
        raise ValueError("The file is empty. Export the table again.")
    if text.count("\n") > 2 * MAX_ROWS:
        raise ValueError(f"The file has more rows than the limit of {MAX_ROWS:,}. Use fewer.")
    return text


def _separator(head: list[str], decimal: str | None) -> str:
    """The first separator that splits most lines of data. The comma is late, as it may mark decimals."""
    lines = [line.strip(" ") for line in head if line.strip()]
    unquoted = [re.sub(r'"[^"]*"', "0", line) for line in lines if re.search(r"\d", line)]
    data = unquoted[len(unquoted) // 2 :]
    if data and all(_SPELLING[","].fullmatch(line) for line in data):
        if decimal == ",":
            return ";"
        if decimal is None and any("," in line for line in data) and not all("," in line for line in lines):
            raise ValueError(
                f"A line such as {data[-1]!r} may be one number or two. "
                "Choose the decimal mark, or name both columns."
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
    if first == 0 < full and not all(_MISSING.fullmatch(word) for word in words):
        return 1  # A header that names some columns by number, such as "time,450,520".
    return first


def _header(above: pd.DataFrame, numeric: pd.Series) -> list[str] | None:
    """The nearest row that names the most columns, passing over a row of units."""
    rows = [row for _, row in above.iterrows() if 2 * (row[numeric] != "").sum() > numeric.sum()]
    if len(rows) > 1 and all(_UNIT.fullmatch(cell) for cell in rows[-1]):
        rows.pop()
    return list(max(reversed(rows), key=lambda row: len(set(row) - {""}))) if rows else None


def _names(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.removeprefix("# ").split()) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names.append(name)
    return names


def _is_number(cell: str) -> bool:
    return not (np.isnan(_number(cell, ".")) and np.isnan(_number(cell, ",")))


def _number(cell: str, mark: str) -> float:
    cell = cell.replace("−", "-")
    try:
        if mark == "." and "_" not in cell:
            return float(cell)
    except ValueError:
        pass
    return float(cell.translate(_PLAIN[mark])) if _SPELLING[mark].fullmatch(cell) else np.nan


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first unambiguous cells use: 1,5 is one, and 1,500 is not."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = [mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(cell.replace("−", "-"))]
        votes.update(marks if len(marks) == 1 else ())
        if votes.total() == HEAD_LINES:
            break
    return max(votes, key=votes.__getitem__, default=None)
