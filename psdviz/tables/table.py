"""A table of text, and its columns as numbers or dates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from psdviz._core.checks import Array, InputError
from psdviz.tables.cells import Cells
from psdviz.tables.dates import CLOCK, DATE, dates_in, durations_in
from psdviz.tables.spelling import BLANKS, MISSING, VOTERS, decimal_mark, is_a_number, number


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A file's cells, as `read_table` returns them. ``len(table)`` is the number of rows.

    Attributes
    ----------
    cells : pandas.DataFrame
        The text of each cell, indexed by the file's line numbers.
    names : tuple of str
        The names of all columns.
    numeric, dates : tuple of str
        The names of the columns that hold mostly numbers, and mostly dates or times of day.
    notes : tuple of str
        Which lines of the file were left out.
    blocks : tuple of str
        Where each of the file's blocks of numbers lies.
    block : int
        Which of them this is.
    """

    _source: Cells
    _places: Mapping[str, int]
    notes: tuple[str, ...]
    blocks: tuple[str, ...]
    block: int
    dayfirst: bool | None = None
    _rows: Any = None  # A mask of those that are kept, if not all.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._places)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._named(self._source.text)

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        counts = {
            name: values.count() / len(values) if _is_plain(values) else self._share(name, is_a_number)
            for name, values in self._parsed.items()
        }
        return tuple(name for name, count in counts.items() if count > max(counts.values()) / 2)

    @cached_property
    def dates(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if self._holds(name, DATE) or self._holds(name, CLOCK))

    def __len__(self) -> int:
        return len(self._parsed)

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows: {', '.join(self.names)})"

    def column(self, name: str) -> NDArray[Any]:
        """Read one column as numbers, or as dates.

        Parameters
        ----------
        name : str
            The column's name. Case is ignored where that is unambiguous.

        Returns
        -------
        ndarray, shape (rows,)
            Of floats, or of `datetime64` for dates. Times of day are `timedelta64`, unless they stand just
            after a column of dates: then they are read with their dates.

        Raises
        ------
        ValueError
            If a cell is not a finite number or a date. The message gives its line.
        """
        name = self._find(name)
        if name not in self.dates:
            return self._numbers(name)
        cells = self.cells[name]
        times: Any = dates_in(cells, self.dayfirst) if self._holds(name, DATE) else durations_in(cells)
        if np.isnat(times).any():
            _refuse(cells, np.isnat(times), "which is not a date or a time like the others. Correct it")
        return times + self.column(day) if (day := self._day_of(name)) else times

    def columns(self, names: Sequence[str], *, skip_missing: bool = False) -> Array:
        """Read several columns as numbers. Dates count in days since 1970, and durations in seconds.

        Parameters
        ----------
        names : sequence of str
            The columns' names. Case is ignored where that is unambiguous.
        skip_missing : bool, default False
            Leave out the rows in which one of these columns has no value, instead of refusing them.

        Returns
        -------
        ndarray, shape (rows, len(names))

        Raises
        ------
        ValueError
            If a cell is not a finite number. The message gives its line.
        """
        if not len(names):
            raise ValueError(f"No column is chosen. Choose from: {', '.join(self.names)}.")
        table = self.without_gaps(names) if skip_missing else self
        return np.column_stack([_as_numbers(table.column(name)) for name in names])

    def without_gaps(self, names: Sequence[str]) -> "Table":
        """The table of the rows that have a value in each of these columns.

        Parameters
        ----------
        names : sequence of str
            The columns' names.

        Returns
        -------
        Table
        """
        kept = np.ones(len(self._source.numbers), bool) if self._rows is None else self._rows.copy()
        for name in map(self._find, names):
            for place in {self._places[name], self._places[self._day_of(name) or name]}:
                values = self._source.numbers[place]
                gaps = values.isna() if _is_plain(values) else self._source.text[place].str.fullmatch(MISSING)
                kept &= ~gaps.to_numpy(bool)
        return replace(self, _rows=kept)

    @cached_property
    def _parsed(self) -> pd.DataFrame:
        return self._named(self._source.numbers)

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = frame[list(self._places.values())].set_axis(self.names, axis=1)
        return named if self._rows is None else named[self._rows]

    def _find(self, name: str) -> str:
        alike = [known for known in self.names if known.casefold() == str(name).strip().casefold()]
        if name not in self.names and len(alike) != 1:
            raise ValueError(f"The table has no column {name!r}. Its columns are: {', '.join(self.names)}.")
        return name if name in self.names else alike[0]

    def _share(self, name: str, test: Callable[[str], object]) -> float:
        cells = self._source.numbers[self._places[name]]
        sample = cells.iloc[:: len(cells) // VOTERS + 1].astype(object).fillna("")
        return float(np.mean([bool(test(str(cell).strip(BLANKS))) for cell in sample]))

    def _holds(self, name: str, spelling: Any) -> bool:
        """Whether most of a column's values are spelled so."""
        if _is_plain(self._parsed[name]):
            return False
        return 2 * self._share(name, spelling.fullmatch) > 1 - self._share(name, MISSING.fullmatch)

    def _day_of(self, name: str) -> str | None:
        """The column of dates that these times of day belong to."""
        before = self.names[max(self.names.index(name) - 1, 0)]
        if not (self._holds(name, CLOCK) and self._holds(before, DATE)):
            return None
        return None if self._share(before, CLOCK.search) else before

    def _numbers(self, name: str) -> Array:
        source, parsed = self._source, self._parsed[name]
        if _is_plain(parsed) and np.isfinite(values := parsed.to_numpy(float, copy=True)).all():
            own_mark = source.decimal or decimal_mark(source.sample.get(self._places[name], ()))
            if parsed.dtype.kind != "f" or own_mark == source.parsed_mark:
                return values
        cells = self.cells[name]
        mark = source.decimal or decimal_mark(cells) or source.mark
        values = np.array([number(cell, mark or ".") for cell in cells.tolist()], dtype=float)
        if not np.isfinite(values).all():
            example = f"-12{mark or '.'}5"
            _refuse(cells, ~np.isfinite(values), f"which is not a finite number like {example}. Correct it")
        if mark is None and (unsure := self._ambiguous(cells, values)).any():
            _refuse(cells, unsure, "which may have decimals or thousands. Choose the decimal mark", "decimal")
        return values

    def _ambiguous(self, cells: pd.Series, values: Array) -> Array:
        """With no known decimal mark, 1,234 is. So is 1.234 where a point may separate thousands.

        That is in a file with semicolons, as such locales write, or among whole numbers below 1000.
        """
        separator = self._source.separator
        commas, points = (cells.str.contains(mark, regex=False).to_numpy(bool) for mark in ",.")
        among_whole = separator != "," and not points.all() and (np.abs(values[~points]) < 1000).all()
        return commas | (points & (separator == ";" or among_whole))


def _is_plain(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"


def _as_numbers(values: NDArray[Any]) -> Array:
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


def _refuse(cells: pd.Series, bad: NDArray[Any], cause: str, argument: str = "") -> NoReturn:
    """`argument` is the option that would mend it, if there is one."""
    place, cell = f"Line {cells.index[bad.argmax()]} of column {cells.name!r}", cells.iloc[bad.argmax()]
    if MISSING.fullmatch(cell):
        remedy = "Fill it in, or skip the rows with gaps"
        raise InputError(f"{place} has no value{f' ({cell})' if cell else ''}. {remedy}.", "skip_missing")
    raise InputError(f"{place} holds {cell[:40]!r}, {cause}.", argument)
