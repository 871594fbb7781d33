"""A block's text, which pandas reads: quickly as numbers, and as text where that does not do."""

import io
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from psdviz.tables.blocks import Block
from psdviz.tables.spelling import BLANKS, decimal_mark

# Before 3.1, pandas rounds the last digit wrongly unless it is asked not to.
EVERY_DIGIT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


@dataclass(frozen=True, eq=False)
class Cells:
    """Frames have the file's line numbers for an index, and the columns' places for names."""

    block: Block
    separator: str
    decimal: str | None
    named: int = 0  # The header's length, which may be more than any row's.

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The text of the rows that were looked at to find the block."""
        columns = zip_longest(*(row.cells for row in self.block.rows), fillvalue="")
        return pd.DataFrame(np.array(list(columns), dtype=object).T, dtype=object)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that was given, or that of most cells."""
        return self.decimal or decimal_mark(self.sample.to_numpy().flat)

    @property
    def parsed_mark(self) -> str:
        return "." if self.separator == "," else self.mark or "."

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """A column is of numbers if all its cells are plain ones, or empty."""
        return self._read(decimal=self.parsed_mark, keep_default_na=False, na_values=[""], **EVERY_DIGIT)

    @cached_property
    def text(self) -> pd.DataFrame:
        return self._read(dtype=object, na_filter=False).apply(lambda column: column.str.strip(BLANKS))

    def as_one_column(self) -> "Cells":
        (row,) = self.block.rows
        rows = [replace(row, text=f'"{cell}"', cells=[cell]) for cell in row.cells if cell]
        return replace(self, block=replace(self.block, rows=rows))

    def _read(self, **options: Any) -> pd.DataFrame:
        rows = self.block.rows
        data = "\n".join(row.text for row in rows).encode()
        width = max(self.named, *(len(row.cells) for row in rows))
        options |= {"sep": self.separator, "header": None, "skip_blank_lines": False}
        options["skipinitialspace"] = b" " in data  # It halves the speed.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # Such a column is read again, as text.
            try:
                frame = pd.read_csv(io.BytesIO(data), names=range(width), **options)
            except pd.errors.ParserError:  # A row that was not looked at is longer.
                width = 1 + max(line.count(self.separator.encode()) for line in data.split(b"\n"))
                frame = pd.read_csv(io.BytesIO(data), names=range(width), **options)
        lines = np.concatenate([np.arange(row.line, row.line + row.count) for row in rows])
        return frame.set_axis(lines[: len(frame)])
