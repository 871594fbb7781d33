"""Columns as CSV text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike


def csv_text(columns: Mapping[str, ArrayLike] | pd.DataFrame) -> str:
    """Write columns as CSV that is safe to open in a spreadsheet.

    Numbers keep every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    columns : mapping of str to array_like, or pandas.DataFrame
        The columns by name, all of one length.

    Returns
    -------
    str
        A header and the rows, with CRLF line endings.

    Examples
    --------
    >>> from psdviz.tables import csv_text
    >>> csv_text({"x": [0.5, 2.0], "note": ["fine", "=1+1"]}).splitlines()
    ['x,note', '0.5,fine', "2.0,'=1+1"]
    """
    frame = pd.DataFrame(columns).rename(columns=_inert)
    frame = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_inert))
    return frame.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
