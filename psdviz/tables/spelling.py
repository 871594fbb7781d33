"""How a cell spells a number, or the lack of one."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

VOTERS = 300  # The decimal mark is chosen by a majority of this many unambiguous cells.

BLANKS = " \t\xa0\u200b"
MISSING = re.compile(r"|nan|n/?a|null|none|-|#.*", re.IGNORECASE)
# For each decimal mark: what may separate thousands, a number's spelling, and how to make it plain.
_GROUPING = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}
SPELLING = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)([1-9]\d?\d?([{group}]\d{{3}})+|\d*)(\{mark}\d*)?([eEdD][-+]?\d+)?"
    )
    for mark, group in _GROUPING.items()
}
_PLAIN = {mark: str.maketrans(f"{mark}dD", ".ee", group) for mark, group in _GROUPING.items()}


def is_a_number(cell: str) -> bool:
    return not (np.isnan(number(cell, ".")) and np.isnan(number(cell, ",")))


def number(cell: str, mark: str) -> float:
    cell = cell.replace("−", "-")
    try:
        if mark == "." and "_" not in cell:
            return float(cell)
    except ValueError:
        pass
    return float(cell.translate(_PLAIN[mark])) if SPELLING[mark].fullmatch(cell) else np.nan


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most unambiguous cells, or None. 1,5 is unambiguous, and 1,500 is not."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = [mark for mark, spelling in SPELLING.items() if spelling.fullmatch(cell.replace("−", "-"))]
        votes.update(marks if len(marks) == 1 else ())
        if votes.total() == VOTERS:
            break
    return max(votes, key=votes.__getitem__, default=None)
