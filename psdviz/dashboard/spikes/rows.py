"""The table of true spikes. A row is a position, an amplitude and perhaps a phase in degrees.

The rows are the one truth: each has a square on the chart, and a gesture there changes only its own row.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots.spikes.canvas import Canvas
from psdviz.spikes import Operator, Spikes
from psdviz.spikes.operators.base import COINCIDENT, scatter

Row: TypeAlias = tuple[float, ...]
POSITION_DIGITS, AMPLITUDE_DIGITS = 5, 3  # short enough to read and to put in a link
PROPOSALS = 200  # places that are tried for a new spike
EDGE = 0.05  # of each axis, where a new spike's peak would be cut off


def rounded(values: Any, digits: int) -> Any:
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"), otypes=[float])(values).tolist()


def of_spikes(spikes: Spikes, phased: bool) -> list[Row]:
    amplitudes = spikes.amplitudes
    columns = [np.abs(amplitudes), np.angle(amplitudes, deg=True)] if phased else [amplitudes.real]
    return [
        (*rounded(place, POSITION_DIGITS), *rounded(rest, AMPLITUDE_DIGITS))
        for place, *rest in zip(spikes.positions, *columns, strict=True)
    ]


def on_torus(rows: Sequence[Row], dim: int) -> list[Row]:
    """With each position outside [0, 1] brought round into it."""
    return [(*(x if 0 <= x <= 1 else round(x % 1, 12) for x in row[:dim]), *row[dim:]) for row in rows]


def with_another(rows: Sequence[Row], op: Operator) -> list[Row]:
    """With a spike of amplitude 1 where there is most room."""
    room = op.box + EDGE * np.diff(op.box) * [1, -1]
    places = scatter(room, PROPOSALS, np.random.default_rng(0))
    taken = op.confine(op.to_chart(_positions(rows, op.dim).clip(*op.domain.T)))
    best = places[op.distances(places, taken).min(axis=1, initial=np.inf).argmax()]
    return [*rows, _padded((*rounded(op.positions(best[None])[0], POSITION_DIGITS), 1.0), rows)]


def remarks(rows: Sequence[Row], op: Operator) -> list[str]:
    """Why fewer spikes are measured than there are rows."""
    if not rows:
        return []
    u = op.chart("spikes", _positions(rows, op.dim))
    firsts = (op.distances(u, u) < COINCIDENT).argmax(axis=1)
    return [
        f"Row {index + 1} has amplitude 0, so nothing of it is measured."
        if row[op.dim] == 0
        else f"Rows {first + 1} and {index + 1} are at one place, so they are measured as their sum."
        for index, (row, first) in enumerate(zip(rows, firsts, strict=True))
        if row[op.dim] == 0 or first != index
    ]


def after_gesture(
    rows: Sequence[Row], drawn: Sequence[Row], before: Array, after: Array, canvas: Canvas, moduli: bool
) -> list[Row]:
    """`rows`, once the squares at `before` (n, 2), which stand for the rows `drawn`, have become `after`.

    `rows` differs from `drawn` if the table was edited since the last result. If `moduli`, a square's height
    is the modulus of its amplitude.
    """
    dim, result = canvas.op.dim, dict(enumerate(rows))
    row_of = _partners(drawn, rows)

    def moved(row: Row, point: Array) -> Row:
        place = rounded(canvas.position(point[None, :dim])[0], POSITION_DIGITS)
        height = row[dim] if dim > 1 else np.copysign(point[1], row[dim]) if moduli else point[1]
        return (*place, row[dim] if dim > 1 else rounded(height, AMPLITUDE_DIGITS), *row[dim + 1 :])

    # The chart reports only its points, in their old order with new ones last.
    if len(after) < len(before):
        kept = _partners(_keys(before), _keys(after))
        gone = {row_of.get(index) for index in range(len(before)) if index not in kept}
        return [row for index, row in result.items() if index not in gone]
    for index, (old, new) in enumerate(zip(before, after, strict=False)):
        if index in row_of and (old != new).any():
            result[row_of[index]] = moved(rows[row_of[index]], new)
    added = [moved(_padded((1.0,) * (dim + 1), rows), point) for point in after[len(before) :]]
    # Until a new scene arrives, the chart reports an added point with every gesture.
    return [*result.values(), *(row for row in added if row not in rows)]


def _partners(old: Sequence[Row], new: Sequence[Row]) -> dict[int, int]:
    """For each old entry that was not deleted, its place among the new ones."""
    partners: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        partners |= zip(range(start, end), range(new_start, new_end), strict=False)
    return partners


def _keys(points: Array) -> list[Row]:
    return list(map(tuple, points.tolist()))


def _positions(rows: Sequence[Row], dim: int) -> Array:
    return np.reshape([row[:dim] for row in rows], (-1, dim))


def _padded(row: Row, rows: Sequence[Row]) -> Row:
    """With a phase of 0, if the others have one."""
    return (*row, *[0.0] * (len(rows[0]) - len(row))) if rows else row
