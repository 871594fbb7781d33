"""A text as rows of cells: its separator, and what kind of thing each cell and each row holds."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from numpy.typing import NDArray

from psdviz._core.checks import InputError
from psdviz.tables.spelling import BLANKS, MISSING, SPELLING, number

MAX_LINES = 2_000_000
SAMPLED = 300  # Lines spread over a file that decide its separator, with about as many from each end.
NEARBY = 20  # The rows on each side of a pause that show whether the same table goes on.
NUMBER, WORD, GAP, EMPTY = "n", "w", "?", " "

_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,'’ \xa0\u202f]*([ed][-+−]?\d+)?|inf(inity)?)", re.IGNORECASE)
# A spreadsheet's errors, such as #DIV/0!, and numbers such as #7 start no comment.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|N[VUÚ]|#+\s*(?:[,;\t]|$)|\d)")
# "Gain: 7" or "b1 = 3", but no label such as "A:1" or "pH=7" that heads a row of several numbers.
_SETTING = re.compile(r"""["\s]*[^\W\d][^\t;,:=]*[:=]("?[\s,;]|[^\t;,]*[\t;,]*$)""")
# In a comment the name must fill its cell, as in "#Laser=,532", since "# Columns: t,y" is a header.
# JCAMP's "##NAME=" never is.
_COMMENTED_SETTING = re.compile(r"\s*[#%][^\t;,:=]*[:=] *[\t;,]|##[^\t;,=]*=")
_STARTS_WITH_A_NUMBER = re.compile(r"[\s,;]*[-+−]?[.,]?\d")
_IS_DIGIT, _MAY_LEAD = (np.isin(np.arange(256), list(codes)) for codes in (b"0123456789", b'+-." '))


@dataclass(slots=True)
class Row:
    """The `text` from `line` to `last`: one record, or `count` that are like the first, whose `cells` it has.

    `kinds` has a letter for each cell, up to the last that holds something.
    """

    line: int
    last: int
    text: str
    cells: list[str]
    kinds: str
    count: int = 1

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.text))

    @property
    def is_setting(self) -> bool:
        return bool(_SETTING.match(self.text) or _COMMENTED_SETTING.match(self.text))

    @property
    def has_numbers(self) -> bool:
        """Those in a comment or a setting do not count."""
        return self.kinds[0] == NUMBER or (NUMBER in self.kinds and not (self.is_comment or self.is_setting))

    @property
    def is_labelled(self) -> bool:
        """Whether it starts with a name, and not with a number or a date."""
        return self.kinds.lstrip()[0] == WORD and next(filter(None, self.cells))[0].isalpha()

    def columns(self, *kinds: str) -> set[int]:
        return {column for column, kind in enumerate(self.kinds) if kind in kinds}


def separator_of(text: str, decimal: str | None) -> str:
    """The first of tab, semicolon, comma and space that is in most data. A comma may also mark decimals."""
    sample = [line for line in (line.strip(" ") for line in _sample(text)) if line]
    data = _likely_data([re.sub(r'"[^"]*"', "0.0.", line) for line in sample if re.search(r"\d", line)])
    if data and all(SPELLING[","].fullmatch(line) for line in data):
        if decimal == ",":
            return ";"
        if decimal is None and any("," in line for line in data) and not _are_pairs(sample, data):
            raise InputError(
                f"A line such as {data[-1]!r} may be one number or two. "
                "Choose the decimal mark, or name both columns.",
                "decimal",
            )
    return next((mark for mark in "\t;, " if 2 * sum(mark in line for line in data) > len(data)), ",")


def _sample(text: str) -> list[str]:
    if len(text) < 100 * SAMPLED:
        return text.split("\n")
    end, step = 30 * SAMPLED, len(text) // SAMPLED
    starts = {text.find("\n", place) + 1 for place in range(end, len(text) - end, step)}
    spread = [text[start : text.find("\n", start)] for start in sorted(starts)]
    return [*text[:end].split("\n")[:-1], *spread, *text[-end:].split("\n")[1:]]


def _are_pairs(sample: list[str], data: list[str]) -> bool:
    """Whether lines such as 1,6619 hold two numbers: under two names, or after one that counts."""
    if not all("," in line for line in data):
        return False
    start = next((i for i, line in enumerate(sample) if SPELLING[","].fullmatch(line)), 0)
    if start:
        return "," in sample[start - 1]
    pairs = [re.fullmatch(r"([-+]?[\d.]*\d),(?!0\d).*", line) for line in sample if line[-1].isdigit()]
    steps = np.diff([number(pair[1], ".") if pair else np.nan for pair in pairs])
    return bool((steps > 0).all() or (steps < 0).all())


def _likely_data(lines: list[str]) -> list[str]:
    """Those that start with a number, unless they are a few that stand above a table of labelled rows."""
    lines = [line for line in lines if not (_COMMENT.match(line) or _SETTING.match(line))] or lines
    numeric = [index for index, line in enumerate(lines) if _STARTS_WITH_A_NUMBER.match(line)]
    if len(numeric) > 1 and (2 * len(numeric) > len(lines) or numeric[-1] > median(range(len(lines)))):
        lines = [lines[index] for index in numeric]
    return lines[len(lines) // 2 :]


def rows_of(text: str, separator: str) -> list[Row]:
    """Those that are not empty. The inside of a long stretch of numbers is one row, left to pandas."""
    starts, numbered = _lines_with_numbers(text, separator)
    edges = np.flatnonzero(np.diff(numbered, prepend=False, append=False)).reshape(-1, 2)
    insides = edges + np.array([NEARBY + 1, -NEARBY - 1])
    rows, done = list[Row](), 0
    for first, end in insides[insides[:, 0] < insides[:, 1]].tolist():
        model = next(_records(text[starts[first] : starts[first + 1]], first + 1, separator))
        if model.has_numbers:
            rows += _records(text[starts[done] : starts[first]], done + 1, separator)
            rows.append(
                replace(model, last=end, text=text[starts[first] : starts[end] - 1], count=end - first)
            )
            done = end
    return [*rows, *_records(text[starts[done] :], done + 1, separator)]


def _lines_with_numbers(text: str, separator: str) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each line starts, and whether one of its cells starts as a number does.

    That is not asked of a comment, a setting, or a line that ends within quotes.
    """
    codes = np.frombuffer(text.encode("ascii", "replace") + b"\n\n", np.uint8)
    starts = np.r_[0, np.flatnonzero(codes[:-2] == ord("\n")) + 1]
    if len(starts) - 1 > MAX_LINES:
        raise ValueError(f"The file has more lines than the limit of {MAX_LINES:,}. Use fewer.")

    def opens_number(places: NDArray[np.intp]) -> NDArray[np.bool_]:
        return _IS_DIGIT[codes[places + _MAY_LEAD[codes[places]]]]

    numbered = opens_number(starts[:-1])
    if np.count_nonzero(~numbered) > NEARBY:  # Perhaps the rows start with labels.
        cells = np.flatnonzero(codes == ord(separator)) + 1
        lines = np.repeat(np.arange(len(numbered)), np.diff(np.searchsorted(cells, starts)))
        numbered[lines[opens_number(cells)]] = True
        numbered[lines[np.isin(codes[cells - 2], list(b":="))]] = False
        numbered &= ~np.isin(codes[starts[:-1]], list(b"#%"))
    if '"' in text:
        numbered &= np.diff(np.searchsorted(np.flatnonzero(codes == ord('"')), starts)) % 2 == 0
    return starts, numbered


def _records(text: str, first_line: int, separator: str) -> Iterator[Row]:
    lines, done = io.StringIO(text).readlines(), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for fields in reader:
            cells = [cell.strip(BLANKS) for cell in fields]
            if reader.line_num == len(lines) and cells and cells[-1].endswith("\n"):
                raise csv.Error("a quote is never closed")
            if kinds := "".join(map(_kind, cells)).rstrip():
                record = "".join(lines[done : reader.line_num])[:-1]
                yield Row(first_line + done, first_line + reader.line_num - 1, record, cells, kinds)
            done = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"The file is not a regular table ({error}). Correct line {first_line + done}."
        ) from None


def _kind(cell: str) -> str:
    if cell.replace(".", "", 1).isdecimal() or _NUMBER.fullmatch(cell):  # The first test is the faster.
        return NUMBER
    return EMPTY if not cell else GAP if MISSING.fullmatch(cell) else WORD
