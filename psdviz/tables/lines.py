"""A text file as rows of cells: its separator, and what kind of thing each cell and each row holds."""

import csv
import io
import re
from dataclasses import dataclass
from os import PathLike
from statistics import median
from typing import IO, TypeAlias

from psdviz._core.checks import InputError
from psdviz.tables.spelling import MISSING, SPELLING

MAX_BYTES = 50_000_000
MAX_LINES = 2_000_000
SAMPLED = 300  # Lines from each end of a file, and spread over it, that decide its separator.
NUMBER, WORD, GAP, EMPTY = "n", "w", "?", " "

Source: TypeAlias = str | PathLike[str] | bytes | IO[bytes]

_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,'’ \xa0\u202f]*(e[-+−]?\d+)?|inf(inity)?)", re.IGNORECASE)
# A spreadsheet's errors, such as #DIV/0!, and numbers such as #7 start no comment.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|N[VUÚ]|#+\s*(?:[,;\t]|$)|\d)")
# "Gain: 7" or "b1 = 3", but no label such as "A:1" or "pH=7" that heads a row of several numbers.
_SETTING = re.compile(r"""["\s]*[^\W\d][^\t;,:=]*[:=]("?[\s,;]|[^\t;,]*[\t;,]*$)""")
# In a comment the name must fill its cell, as in "#Laser=,532", since "# Columns: t,y" is a header.
# JCAMP's "##NAME=" never is.
_COMMENTED_SETTING = re.compile(r"\s*[#%][^\t;,:=]*[:=] *[\t;,]|##[^\t;,=]*=")
_STARTS_WITH_A_NUMBER = re.compile(r"[\s,;]*[-+−]?[.,]?\d")


@dataclass(slots=True)
class Row:
    """A line that is not empty. `kinds` has a letter for each cell, up to the last that holds something."""

    line: int
    text: str
    cells: list[str]
    kinds: str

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


def content(source: Source) -> bytes:
    if isinstance(source, str | PathLike):
        with open(source, "rb") as file:
            return content(file)
    data = source if isinstance(source, bytes) else source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is above the limit of {MAX_BYTES // 10**6} MB. Use a part of it.")
    return data


def lines_of(data: bytes, encoding: str) -> list[str]:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
    except LookupError:
        raise InputError(
            f'encoding {encoding!r:.40} is unknown. Try "utf-8", "cp1252" or "utf-16".', "encoding"
        ) from None
    except UnicodeError:
        raise InputError(f"The file is not in the encoding {encoding}. Choose another.", "encoding") from None
    if "\0" in text:
        raise InputError(
            'The file is a workbook, UTF-16 or not text. Save it as "CSV UTF-8", or choose its encoding.',
            "encoding",
        )
    if not text.strip():
        raise ValueError("The file is empty. Export the table again.")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"The file has more lines than the limit of {MAX_LINES:,}. Use fewer.")
    return text.split("\n")


def separator_of(lines: list[str], decimal: str | None) -> str:
    """The first of tab, semicolon, comma and space that is in most data. A comma may also mark decimals."""
    count = len(lines)
    numbers = {*range(count)[:SAMPLED], *range(count)[-SAMPLED:], *range(0, count, count // SAMPLED + 1)}
    sample = [line for number in sorted(numbers) if (line := lines[number].strip(" "))]
    data = _likely_data([re.sub(r'"[^"]*"', "0", line) for line in sample if re.search(r"\d", line)])
    if data and all(SPELLING[","].fullmatch(line) for line in data):
        if decimal == ",":
            return ";"
        if decimal is None and any("," in line for line in data) and not all("," in line for line in sample):
            start = next((i for i, line in enumerate(sample) if SPELLING[","].fullmatch(line)), 0)
            above = sample[max(start - 1, 0)]
            if "," not in above or not all("," in line for line in data):
                raise InputError(
                    f"A line such as {data[-1]!r} may be one number or two. "
                    "Choose the decimal mark, or name both columns.",
                    "decimal",
                )
    return next((mark for mark in "\t;, " if 2 * sum(mark in line for line in data) > len(data)), ",")


def _likely_data(lines: list[str]) -> list[str]:
    """Those that start with a number, unless they are a few that stand above a table of labelled rows."""
    lines = [line for line in lines if not (_COMMENT.match(line) or _SETTING.match(line))] or lines
    numeric = [index for index, line in enumerate(lines) if _STARTS_WITH_A_NUMBER.match(line)]
    if len(numeric) > 1 and (2 * len(numeric) > len(lines) or numeric[-1] > median(range(len(lines)))):
        lines = [lines[index] for index in numeric]
    return lines[len(lines) // 2 :]


def rows_of(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, done = [], 0
    try:
        for fields in reader:
            cells = [cell.strip(" \t\xa0\u200b") for cell in fields]
            if reader.line_num == len(lines) and cells and cells[-1].endswith("\n"):
                raise csv.Error("a quote is never closed")
            if kinds := "".join(map(_kind, cells)).rstrip():
                rows.append(Row(done + 1, lines[done], cells, kinds))
            done = reader.line_num
    except csv.Error as error:
        raise ValueError(f"The file is not a regular table ({error}). Correct line {done + 1}.") from None
    return rows


def _kind(cell: str) -> str:
    if cell.replace(".", "", 1).isdecimal() or _NUMBER.fullmatch(cell):  # The first test is the faster.
        return NUMBER
    return EMPTY if not cell else GAP if MISSING.fullmatch(cell) else WORD
