"""Columns as CSV text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike


def csv_text(columns: Mapping[str, ArrayLike] | pd.DataFrame) -> str:
    """CSV with every digit of each number, and no text that a spreadsheet would run as a formula."""
    frame = pd.DataFrame(columns).rename(columns=_inert)
    frame = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_inert))
    return frame.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
