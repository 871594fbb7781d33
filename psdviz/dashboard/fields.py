"""The kinds of field that a state can have, and how each is read from text and written to a link."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus, unquote_plus

import numpy as np
import param

MAX_FIELD = 4000  # characters in one field of a link
MAX_GHOSTS, MAX_LABEL = 4, 40
LINK_SAFE = ",;:*/()"  # what a link leaves unescaped
# A count with its thousands marked. A number that need not be whole could mean its comma as a decimal mark.
GROUPED = re.compile(r"\s*[1-9]\d{0,2}([,'’\s]\d{3})+\s*")


class Log(param.Number):
    """A positive number whose slider is logarithmic."""


class Text(param.String):
    """One line of text."""

    def _validate(self, value: Any) -> None:
        super()._validate(value)
        if len(value) > MAX_FIELD:
            raise ValueError(f"must be at most {MAX_FIELD:,} characters long")


class NumberOrFormula(Text):
    """Text that a program may also give as a number."""


class NumberRows(param.Parameter):
    """A tuple of at most `most` rows of numbers. In a link: `1,2;3,4`."""

    __slots__ = ("most",)

    def __init__(self, default: tuple[tuple[float, ...], ...] = (), *, most: int, **options: Any) -> None:
        self.most = most
        super().__init__(default=default, **options)

    def _validate(self, value: Any) -> None:
        if len(value) > self.most or len({len(row) for row in value}) > 1:
            raise ValueError(f"must have at most {self.most} rows, all of one length")


class Named(param.Parameter):
    """A tuple of (name, number) pairs. In a link: `a:1,b:2`."""


class Names(param.Parameter):
    """A tuple of names, or None. They may hold any letter, so in a link they are JSON: `["a","b"]`."""

    def _validate(self, value: Any) -> None:
        if value is not None and not _are_names(value):
            raise ValueError('must be a list of names, such as ["a","b"]')


class NamePairs(Names):
    """A tuple of pairs of names. In a link: `[["y","b"]]`."""

    def _validate(self, value: Any) -> None:
        if not isinstance(value, tuple) or not all(_are_names(pair) and len(pair) == 2 for pair in value):
            raise ValueError('must be pairs of names, such as [["y","b"]]')


def _are_names(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(name, str) for name in value)


class Numbers(param.Parameter):
    """A tuple of at most `most` different numbers, in rising order. In a link: `0.5,1`."""

    __slots__ = ("most",)

    def __init__(self, default: tuple[float, ...] = (), *, most: int, **options: Any) -> None:
        self.most = most
        super().__init__(default=default, **options)

    def _validate(self, value: Any) -> None:
        if len(value) > self.most:
            raise ValueError(f"takes at most {self.most} numbers")


@dataclass(frozen=True)
class Ghost:
    """A kept result, as the link of its settings. `files` are its uploads, which no link holds."""

    link: str
    label: str = ""
    files: tuple[tuple[str, Any], ...] = ()


class Ghosts(param.Parameter):
    """A tuple of `Ghost`. In a link, their own links are joined by `|`."""

    def _validate(self, value: Any) -> None:
        if len(value) > MAX_GHOSTS or not all(isinstance(one, Ghost) for one in value):
            raise ValueError(f"must be at most {MAX_GHOSTS} results")
        if any(len(one.label) > MAX_LABEL for one in value):
            raise ValueError(f"must have labels of at most {MAX_LABEL} characters")
        if len(write(self, value)) > MAX_FIELD:
            raise ValueError(f"would not fit in a link’s {MAX_FIELD:,} characters")


def number(value: Any, bounds: tuple[Any, Any] | None = None, whole: bool = False) -> float:
    """A finite number within `bounds`, from a number or from text."""
    low, high = bounds or (None, None)
    if whole and isinstance(value, str) and GROUPED.fullmatch(value):
        value = re.sub(r"\D", "", value)
    try:
        result = float(value.replace("−", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        example = "whole number such as 12 or 10,000" if whole else "number such as 0.5 or 1e-3"
        raise ValueError(f"must be a {example}, not “{value!s:.30}”") from None
    if not math.isfinite(result) or (whole and not result.is_integer()):
        raise ValueError(f"must be a {'whole' if whole else 'finite'} number, not {result:g}")
    if low is not None and result < low:
        raise ValueError(f"must be at least {low:,.10g}, not {result:,.10g}")
    if high is not None and result > high:
        raise ValueError(f"must be at most {high:,.10g}, not {result:,.10g}")
    return int(result) if whole else result


def convert(field: Any, value: Any) -> Any:
    text = isinstance(value, str)
    if isinstance(field, param.Number):
        if field.allow_None and value in (None, "", "auto"):
            return None
        return number(value, field.bounds, whole=isinstance(field, param.Integer))
    if isinstance(field, param.Boolean | param.Selector):
        options = [True, False] if isinstance(field, param.Boolean) else list(field.objects)
        for option in options:
            if str(option).lower() == str(value).lower():
                return option
        raise ValueError(
            f"must be one of {', '.join(str(option).lower() for option in options)}, not “{value!s:.30}”"
        )
    if isinstance(field, NumberOrFormula) and not text:
        return _short(number(value))
    if isinstance(field, NumberRows):
        rows = [row.split(",") for row in value.split(";") if row] if text else value
        return tuple(tuple(number(cell) for cell in row) for row in rows)
    if isinstance(field, Numbers):
        if text and "." not in value and re.search(r"\d,\d", value) and re.search(r";|\s\S", value.strip()):
            raise ValueError("must have decimal points, as in 0.5, 1: a comma parts two numbers")
        cells = filter(None, re.split(r"[,;\s]+", value)) if text else np.ravel(value).tolist()
        return tuple(sorted(set(map(number, cells))))
    if isinstance(field, Ghosts):
        if not text:
            return tuple(value)
        parts = (entry.partition("&label=") for entry in value.split("|") if entry)
        return tuple(Ghost(link, unquote_plus(label)) for link, _, label in parts)
    if isinstance(field, Names):
        with suppress(ValueError, RecursionError):  # what is no JSON is refused as text
            value = json.loads(value) if text else value
        listed = isinstance(value, list | tuple)
        return tuple(tuple(one) if isinstance(one, list) else one for one in value) if listed else value
    if isinstance(field, Named):
        pairs = (
            [pair.partition(":")[::2] for pair in value.split(",") if pair] if text else dict(value).items()
        )
        return tuple(sorted({name: number(entry) for name, entry in pairs}.items()))
    return value


def write(field: Any, value: Any) -> str:
    if isinstance(field, NumberRows):
        return ";".join(",".join(map(_short, row)) for row in value)
    if isinstance(field, Numbers):
        return ",".join(map(_short, value))
    if isinstance(field, Ghosts):
        return "|".join(one.link + f"&label={quote_plus(one.label)}" * bool(one.label) for one in value)
    if isinstance(field, Names):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if isinstance(field, Named):
        return ",".join(f"{name}:{_short(entry)}" for name, entry in value)
    if isinstance(field, param.Number):
        return "auto" if value is None else _short(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _short(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
