"""Numbers and arrays in messages."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array


def brief(values: Array) -> str:
    """An array on one line, to four digits, with the middle of a long one left out."""
    formatter: Any = {"all": "{:.4g}".format}
    return " ".join(
        np.array2string(values, separator=", ", threshold=12, edgeitems=2, formatter=formatter).split()
    )


def place(point: Array) -> str:
    return brief(point).strip("[]") if len(point) == 1 else f"({brief(point)[1:-1]})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """In whole percent, but never rounded to none or all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
