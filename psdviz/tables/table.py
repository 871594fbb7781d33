"""A table of text, and its columns as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psdviz._core.checks import Array, InputError
from psdviz.tables.spelling import MISSING, VOTERS, decimal_mark, number


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A file's cells as text, as `read_table` returns them. ``len(table)`` is the number of rows.

    Attributes
    ----------
    cells : pandas.DataFrame
        The text of each cell, indexed by the file's line numbers.
    names : tuple of str
        The names of all columns.
    numeric : tuple of str
        The names of the columns that hold mostly numbers.
    notes : tuple of str
        Which lines of the file were left out.
    decimal : str or None
        The decimal mark that was given, or None if it is inferred.
    separator : str
        The character between cells.
    blocks : tuple of str
        Where each of the file's blocks of numbers lies.
    block : int
        Which of them this is.
    """

    cells: pd.DataFrame
    numeric: tuple[str, ...]
    notes: tuple[str, ...]
    decimal: str | None
    separator: str
    blocks: tuple[str, ...] = ()
    block: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows: {', '.join(self.names)})"

    def column(self, name: str) -> Array:
        """Read one column as numbers.

        Parameters
        ----------
        name : str
            The column's name. Case is ignored where that is unambiguous.

        Returns
        -------
        ndarray, shape (rows,)

        Raises
        ------
        ValueError
            If a cell is not a finite number. The message gives its line.
        """
        return self.columns([name])[:, 0]

    def columns(self, names: Sequence[str], *, skip_missing: bool = False) -> Array:
        """Read several columns as numbers.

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
        chosen = [self.cells[self._find(name)] for name in names]
        if skip_missing:
            complete = ~np.any([cells.str.fullmatch(MISSING) for cells in chosen], axis=0)
            chosen = [cells[complete] for cells in chosen]
        return np.column_stack([self._numbers(cells) for cells in chosen])

    def _find(self, name: str) -> str:
        alike = [known for known in self.names if known.casefold() == str(name).strip().casefold()]
        if name not in self.names and len(alike) != 1:
            raise ValueError(f"The table has no column {name!r}. Its columns are: {', '.join(self.names)}.")
        return name if name in self.names else alike[0]

    def _numbers(self, cells: pd.Series) -> Array:
        mark = self.decimal or decimal_mark(cells) or decimal_mark(self.cells.head(VOTERS).to_numpy().flat)
        values = np.array([number(cell, mark or ".") for cell in cells.tolist()], dtype=float)
        bad = ~np.isfinite(values) | (self._ambiguous(cells, values) if mark is None else False)
        if not bad.any():
            return values
        line, cell = cells.index[bad.argmax()], cells.iloc[bad.argmax()]
        argument = ""  # the option that would mend it, if there is one
        if MISSING.fullmatch(cell):
            argument = "skip_missing"
            cause = f"has no value{f' ({cell})' if cell else ''}. Fill it in, or skip the rows with gaps"
        elif np.isfinite(values[bad.argmax()]):
            argument = "decimal"
            cause = f"holds {cell!r}, which may have decimals or thousands. Choose the decimal mark"
        else:
            cause = f"holds {cell[:40]!r}, which is not a finite number like -12{mark or '.'}5. Correct it"
        raise InputError(f"Line {line} of column {cells.name!r} {cause}.", argument)

    def _ambiguous(self, cells: pd.Series, values: Array) -> Array:
        """With no known decimal mark, 1,234 is. So is 1.234 where a point may separate thousands.

        That is in a file with semicolons, as such locales write, or among whole numbers below 1000.
        """
        commas, points = (cells.str.contains(mark, regex=False).to_numpy(bool) for mark in ",.")
        among_whole = self.separator != "," and not points.all() and (np.abs(values[~points]) < 1000).all()
        return commas | (points & (self.separator == ";" or among_whole))
