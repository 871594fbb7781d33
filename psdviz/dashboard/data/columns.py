"""Which of a table's columns to fit, until the user says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.dashboard.data.sources import Samples, Sheet
from psdviz.spikes.data.mixtures.sample import LEVELS, MAX_COLUMNS
from psdviz.tables.spelling import decimal_mark, number

INDEX_NAME = re.compile(r"column 1|index|id|n[or]\.?|row|rownames|#", re.IGNORECASE)
AXIS_NAME = re.compile(r"(time|zeit|wave(length|number)|freq(uency)?)\b|[tx]$", re.IGNORECASE)
TIME_NAME = re.compile(r"time|zeit|year|date|day|^t(?![a-z])", re.IGNORECASE)
LOOKED_AT = 300  # rows
ENOUGH = 30  # rows, to tell labels from measurements


@dataclass(frozen=True)
class Role:
    """What a column can be in a fit. One that may be left out has a label for that, `absent`.

    If it has a pattern of `names`, it is guessed by name and never by its place.
    """

    label: str
    help: str
    absent: str = ""
    names: str = ""


SIGMA = Role(
    "Error σ",
    "Each value’s standard error, up to a common factor. Samples are weighted by 1/σ.",
    "(none)",
    r".*(σ|err(or)?s?(?![a-z])|(?<![a-z])(sigma|std(ev)?|sd|unc(ert(ainty)?)?)(?![a-z]))|e_|d(y|mag|flux)$",
)
# What is left of such a name is that of its values.
ERROR_WORDS = re.compile(
    r"σ|err(or)?s?|sigma|std(ev)?|sd|unc(ert(ainty)?)?|^e_|^d(?=y|mag|flux)|\(.*\)|[\W_]", re.IGNORECASE
)


def assigned(roles: Mapping[str, Role], chosen: Mapping[str, str], sheet: Sheet) -> dict[str, str]:
    """The column for each role: the one chosen, or a guess. "" is none."""
    free = list(sheet.numeric[_is_numbered(sheet) :])
    if sheet.dates:  # Of a date and then a time of day, the second is read with the first.
        free = [sheet.dates[:2][-1], *(name for name in free if not _is_index(sheet, name))]
    guesses, errors = dict.fromkeys(roles, ""), list[str]()
    for key, role in roles.items():
        named = [name for name in free[1:] if role.names and re.match(role.names, name, re.IGNORECASE)]
        if role is SIGMA and len(free) - len(named) > 1:
            errors, free = named, [name for name in free if name not in named]
        elif named and len(free) > 2:
            guesses[key] = named[0]
            free.remove(named[0])
    if len(free) == 2 and not sheet.dates and AXIS_NAME.match(free[1]) and not AXIS_NAME.match(free[0]):
        free.reverse()
    placed = [key for key, role in roles.items() if not role.names]
    guesses |= dict(zip(placed[-len(free) :], free, strict=False))  # A lone column holds the values.
    own = {key: name for key, name in chosen.items() if key in roles and name in (*suiting(key, sheet), "")}
    if errors:
        guesses["sigma"] = _errors_of((guesses | own)["y"], errors, free)
    return guesses | own


def _errors_of(values: str, errors: list[str], others: list[str]) -> str:
    """The column named for these values, as `mag_err` is for `mag`; or else one that is for no others."""

    def stem(name: str) -> str:
        return ERROR_WORDS.sub("", name).lower()

    named = [name for name in errors if stem(name) == stem(values) and name != values]
    unclaimed = [name for name in errors if stem(name) not in map(stem, others) and name != values]
    return next(iter(named or unclaimed), "")


def suiting(role: str, sheet: Sheet) -> tuple[str, ...]:
    """The columns that can have this role. Dates can only be the times or the positions."""
    return (*(sheet.dates if role in ("t", "x") else ()), *sheet.numeric)


def coordinates(chosen: tuple[str, ...] | None, sheet: Sheet) -> list[str]:
    """The columns of a point cloud: those chosen, or all that are neither row numbers nor labels."""
    if names := [name for name in sheet.numeric if name in (chosen or ())]:
        return names
    if isinstance(sheet, Samples):
        return list(sheet.numeric)
    measured = [name for name in sheet.numeric if not (_counts_rows(sheet, name) or _is_label(sheet, name))]
    return list(measured or sheet.numeric)[:MAX_COLUMNS]


def could_be_time(sheet: Sheet, name: str) -> bool:
    """Dates, a column that is named for time, or one that only rises or only falls."""
    if name in sheet.dates or TIME_NAME.search(name):
        return True
    steps = np.diff(_head(sheet, name))
    return min((steps < 0).sum(), (steps > 0).sum()) <= len(steps) // 10  # A few rows may be out of place.


def _is_numbered(sheet: Sheet) -> bool:
    """Whether row numbers stand before the times. Times may count up too, but then no other column rises."""
    if len(sheet.numeric) < 3:
        return False
    first, second = sheet.numeric[:2]
    if INDEX_NAME.fullmatch(first) and second != "column 2":
        return True
    steps = np.diff(_head(sheet, second))
    return _counts_rows(sheet, first) and bool(steps.min() > 0 and np.ptp(steps) < 0.1 * steps.mean())


def _is_index(sheet: Sheet, name: str) -> bool:
    return len(sheet.numeric) > 1 and _counts_rows(sheet, name)


def _counts_rows(sheet: Sheet, name: str) -> bool:
    """Rows that were filtered out leave gaps in the count."""
    values = _head(sheet, name)
    rises = len(values) > 3 and (values == np.rint(values)).all() and (np.diff(values) > 0).all()
    return bool(rises and (np.median(np.diff(values)) == 1 or INDEX_NAME.fullmatch(name)))


def _is_label(sheet: Sheet, name: str) -> bool:
    cells = sheet.cells[name]
    return len(cells) >= ENOUGH and cells.iloc[:: len(cells) // LOOKED_AT + 1].nunique() < LEVELS


def _head(sheet: Sheet, name: str) -> Array:
    cells = sheet.cells[name].head(LOOKED_AT).astype(str).tolist()
    mark = decimal_mark(cells) or "."
    return np.array([number(cell, mark) for cell in cells])
