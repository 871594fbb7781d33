"""An image that was saved as a matrix of numbers, perhaps with the numbers of its rows and columns."""

import re

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz.tables.pictures import MAX_SIDE
from psdviz.tables.reading import MAX_COLUMNS, table_in
from psdviz.tables.spelling import is_a_number, number
from psdviz.tables.workbooks import is_workbook

LEAST_SIDE = 16  # The numbers in a line of text that is taken for a matrix.
LOOKED_AT = 400_000  # The bytes at a file's end from which that is judged.


def is_matrix(data: bytes) -> bool:
    """Whether text looks like an image: many numbers to a line, and no first column of rising positions."""
    lines = data[-LOOKED_AT:].replace(b"\0", b"").decode("latin-1").splitlines()[1:]
    rows = [
        re.split(r"[;\t]" if re.search(r"[;\t]", line) else r"[,\s]+", line.strip()) for line in lines[-40:]
    ]
    rows = [row for row in rows if len(row) >= LEAST_SIDE]
    if len(rows) < 3 or is_workbook(data):
        return False
    first = [row[0] for row in rows]
    numbered = (np.diff([number(cell, ".") for cell in first]) == 1).all()
    return bool(len(rows[-1]) > MAX_COLUMNS or numbered or not _is_axis(first))


def matrix_in(data: bytes, decimal: str | None, encoding: str | None, block: int | None) -> Array:
    table = table_in(data, decimal, encoding, block, MAX_SIDE + 1)
    first, last = (table.names.index(table.numeric[end]) for end in (0, -1))
    names = table.names[first : last + 1]
    top = table.cells[list(names)].iloc[0].tolist()
    if top[0] == "" and _is_axis(top[1:]):  # The empty corner between two sets of coordinates.
        table, names = table.without_gaps(names[:1]), names[1:]
    numbers = [name for name in (name.partition(" (")[0] for name in names) if is_a_number(name)]
    if 2 * len(numbers) > len(names) and not _is_axis(numbers):
        raise ValueError(f"Line {table.cells.index[0] - 1} has text among its numbers. Correct it.")
    try:
        values = table.columns(names)
    except InputError as error:
        raise InputError(str(error).replace(", or skip the rows with gaps", ""), error.argument) from None
    if len(values) > 1 and _counts(values[1:, 0]) and _counts(values[0, 1:]):
        values = values[1:, 1:]
    values = values[int(_counts(values[0])) :]
    return values[:, int(len(values) > 0 and _counts(values[:, 0])) :]


def _is_axis(cells: list[str]) -> bool:
    """Whether they only rise or only fall, as coordinates do."""
    steps = np.diff([number(cell.strip('"').replace(",", "."), ".") for cell in cells])
    return bool((steps > 0).all() or (steps < 0).all())


def _counts(line: Array) -> bool:
    """Whether these are the numbers of rows or of columns."""
    return len(line) > 3 and line[0] in (0, 1) and bool((np.diff(line) == 1).all())
