"""Columns of dates, and of times of day."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from psdviz._core.checks import InputError
from psdviz._core.messages import Term

CENTURY_TURNS = 69  # Two-digit years from here on are 19xx, as in C's strptime.

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = (
    r"^(?P<first>\d\d?)(?P<mark>[-./])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)\b,?(?P<clock>.*)"
)
_YEAR_FIRST = r"\d{4}(?:[-/]\d\d?(?:[-/]\d\d?)?|\.\d\d?\.\d\d?)"
_NAMED = rf"(?:\d\d?\.?[- ]?{_MONTH}|{_MONTH}[- ]\d\d?)[-, ]*(?:\d{{4}}|\d\d)|{_MONTH}[- ]\d{{4}}"
CLOCK = re.compile(r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
DATE = re.compile(
    rf"(?:{_YEAR_FIRST}|\d\d?([-./])\d\d?\1(?:\d{{4}}|\d\d)|{_NAMED})"
    rf"(?:(?:T|,? +){CLOCK.pattern} ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)


def dates_in(cells: pd.Series, dayfirst: bool | None) -> NDArray[np.datetime64]:
    """NaT where a cell holds no date. Times with a zone are given in UTC."""
    cells = cells.where(cells.str.fullmatch(DATE), "")
    parts = cells.str.extract(_YEAR_LAST).dropna()
    if len(parts):
        first, second, year = (parts[name].astype(int) for name in ("first", "second", "year"))
        if dayfirst is None:
            dayfirst = _days_come_first(cells[parts.index], first, second, (parts["mark"] == ".").all())
        day, month = (first, second) if dayfirst else (second, first)
        year += np.select([year >= 100, year >= CENTURY_TURNS], [0, 1900], 2000)
        iso = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + parts["clock"]
        cells[parts.index] = iso.where(month <= 12, "")  # pandas would swap the month with the day
    stamps = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
    return stamps.dt.tz_localize(None).to_numpy()


def durations_in(cells: pd.Series) -> NDArray[np.timedelta64]:
    """The time since midnight, or since the start. Two fields are hours and minutes."""
    fields = cells.where(cells.str.fullmatch(CLOCK), "").str.lower().str.replace(",", ".")
    parts = fields.str.extract(r"(\d+):(\d+):?([\d.]+)? ?([ap])?")
    hours, minutes, seconds = (parts[field].astype(float) for field in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "p"))
    return pd.to_timedelta(3600 * hours + 60 * minutes + seconds.fillna(0), unit="s").to_numpy()


def _days_come_first(cells: pd.Series, first: pd.Series, second: pd.Series, dotted: bool) -> bool:
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() >= (second > 12).sum())
    if dotted or (first == second).all():  # Where dates are written with dots, the day comes first.
        return True
    line = (first != second).idxmax()
    raise InputError(
        [
            Term("Set dayfirst"),
            f": line {line} of column {cells.name!r} holds {cells[line]!r}, and no date there "
            "shows whether the day or the month comes first.",
        ],
        "dayfirst",
    )
