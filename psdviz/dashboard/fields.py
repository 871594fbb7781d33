"""The kinds of field that a state can have, and how each is read from text and written to a link."""

import math
import re
from typing import Any

import param

MAX_FIELD = 4000  # characters in one field of a link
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


class Rows(param.Parameter):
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
    if isinstance(field, Rows):
        rows = [row.split(",") for row in value.split(";") if row] if text else value
        return tuple(tuple(number(cell) for cell in row) for row in rows)
    if isinstance(field, Named):
        pairs = (
            [pair.partition(":")[::2] for pair in value.split(",") if pair] if text else dict(value).items()
        )
        return tuple(sorted({name: number(entry) for name, entry in pairs}.items()))
    return value


def write(field: Any, value: Any) -> str:
    if isinstance(field, Rows):
        return ";".join(",".join(map(_short, row)) for row in value)
    if isinstance(field, Named):
        return ",".join(f"{name}:{_short(entry)}" for name, entry in value)
    if isinstance(field, param.Number):
        return "auto" if value is None else _short(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _short(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
