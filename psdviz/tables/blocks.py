"""The blocks of numbers in a file, such as a curve and then a monitor's readings."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, takewhile

import numpy as np

from psdviz._core.checks import InputError, count
from psdviz._core.messages import Term
from psdviz.tables.header import header_of
from psdviz.tables.lines import EMPTY, NEARBY, NUMBER, WORD, Row
from psdviz.tables.spelling import decimal_mark, number

SURE_TREND = 8  # This many rows do not rise or fall by chance.
MINOR = 0.2  # A block of another shape, with under this share of the main one's rows, is an aside.
LISTED = 4  # Blocks that a message names.

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass
class Block:
    """`above` holds what stands between it and the block before, and `pauses` the lines skipped within it."""

    above: list[Row]
    rows: list[Row]
    pauses: list[int] = field(default_factory=list)
    below: list[Row] = field(default_factory=list)
    sheet: str = ""

    @cached_property
    def size(self) -> int:
        return sum(row.count for row in self.rows)

    @cached_property
    def numeric(self) -> set[int]:
        return _numeric(self.rows)

    @cached_property
    def filled(self) -> set[int]:
        shapes = {row.kinds for row in self.rows}
        return {column for kinds in shapes for column, kind in enumerate(kinds) if kind != EMPTY}

    def __str__(self) -> str:
        if not self.rows:
            return f"sheet “{self.sheet}”, with no numbers"
        first, last = self.rows[0].line, self.rows[-1].last
        if self.sheet:
            return f"sheet “{self.sheet}”, rows {first:,}–{last:,}"
        titles = [row for row in self.above[-3:] if not row.is_setting]
        plain = [row for row in titles if len(row.kinds.strip()) == 1] or titles
        title = " ".join(" ".join(plain[-1].cells).lstrip("# ").split()) if plain else ""
        return f"lines {first:,}–{last:,}" + f" (“{title[:30]}”)" * bool(title)


def blocks_in(rows: list[Row], separator: str) -> list[Block]:
    """Lists of settings and lone rows are no blocks, unless the file has nothing else."""
    runs = [_trimmed(run, separator) for run in _runs(rows)]
    if not runs:
        return []
    longest = max(reversed(runs), key=lambda run: run.size)
    tables = [run for run in runs if len(run.rows) > 1 and not _is_description(run, separator)] or [longest]
    for start, table in zip([0, *(table.rows[-1].line for table in tables)], tables, strict=False):
        table.above = _between(rows, start, table.rows[0].line)
    tables[-1].below = _between(rows, tables[-1].rows[-1].line, rows[-1].line + 1)
    return tables


def chosen(blocks: list[Block], asked: int | None) -> int:
    """The index that was asked for, or that of a block beside which the others are mere asides."""
    if asked is not None:
        if (index := count("block", asked, least=0, most=10**9)) >= len(blocks):
            raise InputError(f"block is {index}, but the file has {listed(blocks)}. Count from 0.", "block")
        return index
    main = max(blocks, key=lambda block: block.size)
    for other in blocks:
        if other is not main and (other.numeric == main.numeric or other.size > MINOR * main.size):
            raise InputError(
                f"The file has {listed(blocks)}.",
                "block",
                [Term("choose one with block, from 0", "choose a block")],
            )
    return next(index for index, block in enumerate(blocks) if block is main)


def listed(blocks: list[Block]) -> str:
    names = [*map(str, blocks[:LISTED]), *["…"] * (len(blocks) > LISTED)]
    return f"{len(blocks):,} block{'s' * (len(blocks) > 1)} of numbers: {', '.join(names)}"


def _between(rows: list[Row], start: int, end: int) -> list[Row]:
    return rows[bisect_right(rows, start, key=_line) : bisect_left(rows, end, key=_line)]


def _line(row: Row) -> int:
    return row.line


def _runs(rows: list[Row]) -> Iterator[Block]:
    """Rows that are only partly numbers count as data, so that a damaged one is reported and not lost."""
    run, text = None, list[Row]()
    for index, row in enumerate(rows):
        if not row.has_numbers:
            if run and not text and _is_gap(row, run.rows[-1]):
                run.rows.append(row)
            else:
                text.append(row)
            continue
        if run and row.line == (following := run.rows[-1].last + 1):
            run.rows.append(row)
        elif run and _goes_on(run, text, rows[index : index + NEARBY]):
            run.pauses.append(following)
            run.rows.append(row)
        else:
            if run:
                yield run
            run = Block(text, [row])
            while len(text) > 1 and text[-1].columns(WORD) and _is_gap(text[-1], run.rows[0]):
                run.rows.insert(0, text.pop())
        text = []
    if run:
        yield run


def _is_gap(row: Row, neighbour: Row) -> bool:
    """Whether a row without numbers is one of its neighbour's table, with labels or a date where that has."""
    labels = row.columns(WORD)
    fits = _adjoins((row, neighbour)) and labels <= neighbour.columns(WORD) and not row.is_setting
    return not row.is_comment and (not labels or (fits and len(row.cells) == len(neighbour.cells)))


def _goes_on(run: Block, text: list[Row], ahead: list[Row]) -> bool:
    """Whether the rows `ahead`, after empty lines or this `text`, belong to the same table."""
    last, first = run.rows[-1], ahead[0]
    if not text and last.kinds == first.kinds and not _adjoins(run.rows[-2:]):
        return True  # Every other line is empty.
    before, after = run.rows[-NEARBY:], list(takewhile(lambda row: row.has_numbers, ahead))
    if all(last.kinds != row.kinds for row in after) and _numeric(before) != _numeric(after):
        return False
    if last.columns(WORD) & first.columns(NUMBER) and len(run.rows) == 1:
        return bool(run.above) and not text and len(run.above[-1].kinds) == len(first.kinds)
    trend = _trend(_unbroken(before[::-1])[::-1], _unbroken(after))
    if not text:
        return trend != "restarts"
    header = run.above[-1].cells if run.above else None  # A printout repeats it on each page.
    return trend == "continues" and all(row.is_comment or row.cells == header for row in text)


def _adjoins(pair: list[Row] | tuple[Row, Row]) -> bool:
    return len(pair) == 2 and 1 in (pair[1].line - pair[0].last, pair[0].line - pair[1].last)


def _unbroken(rows: list[Row]) -> list[Row]:
    return rows[: 1 + sum(1 for _ in takewhile(_adjoins, pairwise(rows)))]


def _trend(before: list[Row], after: list[Row]) -> str:
    """What the first column of numbers does across a pause, if it rises or falls as times do."""
    column = min(_numeric(before), default=0)
    cells = [row.cells[column] if column < len(row.cells) else "" for row in (*before, *after)]
    mark = decimal_mark(cells) or "."
    values = np.array([number(cell, mark) for cell in cells])
    with np.errstate(invalid="ignore"):
        values = values * np.sign(values[len(before) - 1] - values[0])
        rises = np.diff(values) > 0
    if rises.all():
        return "continues"
    orderly = len(before) > 2 and len(after) > 1 and np.delete(rises, len(before) - 1).all()
    return "restarts" if orderly and (len(values) >= SURE_TREND or values[len(before)] <= values[0]) else ""


def _numeric(rows: list[Row]) -> set[int]:
    """The columns that hold mostly numbers."""
    counts: Counter[int] = Counter()
    for kinds, times in Counter(row.kinds for row in rows).items():
        counts.update({column: times for column, kind in enumerate(kinds) if kind == NUMBER})
    most = max(counts.values(), default=0)
    return {column for column, times in counts.items() if 2 * times > most}


def _trimmed(run: Block, separator: str) -> Block:
    """Without a last row of totals, or first rows that are settings or a header such as "time,450,520"."""
    rows = run.rows
    while len(rows) > 1 and any(_SUMMARY.fullmatch(cell) for cell in rows[-1].cells):
        rows = rows[:-1]
    numeric = _numeric(rows[-2:]) | _numeric(rows)
    worded = sum(1 for _ in takewhile(lambda row: row.columns(WORD) & numeric, rows))
    if 0 < worded < len(rows) - (worded > 1):
        header = header_of(run.above, rows, numeric, Block([], rows).filled, separator)
        # Under a header, such a row is a damaged one, unless its only numbers stand beside the table.
        beside = len(numeric) > 1 and numeric <= rows[0].columns(WORD)
        damaged = header and not beside and (worded == 1 or not rows[0].is_labelled)
        rows = rows if damaged else rows[worded:]
    return Block(run.above, rows, [line for line in run.pauses if rows[0].line < line < rows[-1].line])


def _is_description(run: Block, separator: str) -> bool:
    """Whether its rows are names that each have a value, or sentences with a number in them."""
    rows = run.rows[:NEARBY]
    if separator == " " and len({row.kinds for row in rows}) > 1:
        words, numbers = (sum(row.kinds.count(kind) for row in rows) for kind in (WORD, NUMBER))
        if words >= numbers and len(run.rows) <= NEARBY:
            return True
    return len(run.numeric) < 2 and 2 * sum(row.is_labelled for row in rows) > len(rows)
