"""From the options of `psdviz sample` to an equation."""

import argparse
import re
from typing import Any

from psdviz.sde import SDE, Absorbing, Brownian, Noise, Normal, Periodic, Point, Reflecting, Stable, fit_drift
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.walls import Wall


def equation(options: argparse.Namespace) -> SDE:
    if options.drift_table:
        from psdviz.tables import read_table

        table = read_table(options.drift_table)
        if len(table.numeric) != 2:
            raise ValueError(
                f"--drift-table needs two columns of numbers, x then drift, not {len(table.numeric)}."
            )
        drift, dim = fit_drift(*table.columns(table.numeric).T), 1
    else:
        drift, dim = options.drift, len(options.drift)
    start = _numbers("--start", options.start or "0", dim)
    initial = Point(start) if options.std is None else Normal(start, _numbers("--std", options.std, dim))
    parameters = {}
    for pair in options.parameter:
        name, _, value = pair.partition("=")
        (parameters[name.strip()],) = _numbers(f"--parameter {name}=", value, 1)
    walls = [
        _wall(kind, text, dim)
        for kind in (Absorbing, Reflecting, Periodic)
        for text in getattr(options, kind.end.tag)
    ]
    return SDE(drift, _noise(options, dim), initial, parameters=parameters, walls=walls)


def _noise(options: argparse.Namespace, dim: int) -> Noise:
    if options.scale is not None and options.alpha is None:
        raise ValueError("--scale belongs to stable noise. Give --alpha too, or use --sigma.")
    brownian = Brownian(_sigma(options.sigma or "1", dim), stratonovich=options.stratonovich)
    if options.alpha is None:
        return brownian
    stable = Stable(options.alpha, scale=1 if options.scale is None else options.scale)
    return brownian + stable if options.sigma else stable


def _sigma(text: str, dim: int) -> Any:
    if dim == 1:
        return _entry(text)
    rows = [[_entry(part) for part in _parts(row)] for row in text.split(";")]
    if len(rows) == 1 and len(rows[0]) in (1, dim):
        return rows[0] * (dim // len(rows[0]))
    if len(rows) != dim or len(set(map(len, rows))) > 1:
        raise ValueError(
            f"--sigma needs one entry, {dim} with commas between, or {dim} equal rows with semicolons "
            f"between, not “{text}”. Write decimals with a point."
        )
    return rows


def _wall(kind: type[Wall], text: str, dim: int) -> Wall:
    name, _, positions = text.rpartition("=")
    axis, parts = name.strip().lower() or AXES[0], _parts(positions)
    if len(parts) != 2 or axis not in AXES[:dim]:
        raise ValueError(
            f"--{kind.end.tag} needs LOW,HIGH, of which one may be empty, not “{text}”. For an axis other "
            "than x, put its name and = first. Write decimals with a point."
        )
    low, high = (_entry(part) if part.strip() else None for part in parts)
    return kind(low=low, high=high, axis=AXES.index(axis))


def _parts(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    parts = [""]
    for piece in re.split("(,)", text):
        if piece == "," and parts[-1].count("(") == parts[-1].count(")"):
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _entry(text: str) -> float | str:
    """A number, or else a formula."""
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        return text


def _numbers(flag: str, text: str, dim: int) -> list[float]:
    """One number for each axis; a single one stands for all."""
    try:
        values = [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, dim):
        wanted = "one number" if dim == 1 else f"one number, or {dim} with commas between"
        raise ValueError(f"{flag} needs {wanted}, not “{text}”. Write decimals with a point.")
    return values * (dim // len(values))
