"""Find where a formula changes sharply, however narrow the place.

A narrow feature needs a function whose argument sweeps through the part where the function changes. So each
function in the formula is bounded over boxes, and a box is split while one of them could change much in it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.formula.bounds import bounds
from psdviz.sde.equation.formula.tokens import AXES

# A function may change by this share of its range within one box.
CHANGE = 0.3
PIECES, MAX_ROUNDS, MAX_BOXES = 8, 24, 20_000
# A search on several axes halves each so often, and follows so many boxes.
MOST_HALVINGS, FOLLOWED_BOXES = 50, 16
# A box that spans so few floating-point numbers is a point.
POINT = 16 * np.finfo(float).eps
# The share of a time by which to stay clear of a jump there.
INSIDE = 2 * POINT


@dataclass(frozen=True)
class Detail:
    """`edges` of boxes in each of which the formulas are tame, and the `jumps` that no box could tame."""

    edges: Array
    jumps: Array
    # False if there were more features than could be followed.
    complete: bool = True


def detail(
    formulas: Sequence[Formula],
    variable: str,
    edges: Array,
    others: Mapping[str, Any],
    with_jumps: bool = True,
    most: int = MAX_BOXES * PIECES,
) -> Detail:
    """Refine `edges` along one variable. `others` has the other variables' values, as columns (p, 1)."""
    sharp = [(part, one.parameters) for one in formulas for part in _sharp_parts(one.expression, variable)]
    sharp = [pair for pair in sharp if with_jumps or not pair[0].has(sympy.sign)]
    found, jumps, (low, high) = [edges], [np.empty(0)], (edges[:-1], edges[1:])
    allowed: list[Any] = []
    fixed = {name: (np.asarray(value, float),) * 2 for name, value in others.items()}
    for _ in range(MAX_ROUNDS if sharp else 0):
        wild = np.zeros(len(low), bool)
        for index, (part, parameters) in enumerate(sharp):
            constants = {name: (np.float64(value),) * 2 for name, value in parameters.items()}
            with np.errstate(all="ignore"):
                least, greatest = np.atleast_2d(*bounds(part, constants | fixed | {variable: (low, high)}))
                if index == len(allowed):
                    allowed.append(CHANGE * _finite_range(least, greatest))
                # Next to a pole, a function is tame where it changes by a share of its own size.
                change = np.maximum(
                    allowed[index], CHANGE * np.minimum(np.abs(least), np.abs(greatest)) * part.is_Pow
                )
                wild |= (greatest - least > change).any(axis=0)
        point = high - low <= POINT * np.maximum(np.abs(low), np.abs(high))
        jumps.append((low + high)[wild & point] / 2)
        low, high = low[wild & ~point], high[wild & ~point]
        if not len(low) or sum(map(len, found)) + PIECES * len(low) > most:
            break
        pieces = np.linspace(low, high, PIECES + 1, axis=1)
        found.append(pieces[:, 1:-1].ravel())
        low, high = pieces[:, :-1].ravel(), pieces[:, 1:].ravel()
    else:
        # What is left is a jump at 0, where floating-point numbers have no end.
        jumps.append(low[:1] * 0 if sharp else np.empty(0))
        low = low[:0]
    return Detail(np.unique(np.concatenate(found)), np.unique(np.concatenate(jumps)), not len(low))


def has_detail(formulas: Sequence[Formula], variable: str) -> bool:
    return any(_sharp_parts(formula.expression, variable) for formula in formulas)


@lru_cache(maxsize=256)
def _sharp_parts(expression: sympy.Expr, variable: str) -> list[sympy.Expr]:
    """All that is no polynomial, and depends on the variable."""
    parts = [
        part
        for part in sympy.preorder_traversal(expression)
        if not (part.is_Atom or part.is_Add or part.is_Mul) and sympy.Symbol(variable) in part.free_symbols
    ]
    return list(dict.fromkeys(p for p in parts if not (p.is_Pow and p.exp.is_Integer and p.exp >= 0)))


def _finite_range(least: Array, most: Array) -> Array:
    top = np.where(np.isfinite(most), most, -np.inf).max(axis=1, keepdims=True)
    bottom = np.where(np.isfinite(least), least, np.inf).min(axis=1, keepdims=True)
    return np.maximum(top - bottom, 0) + 1e-12 * np.abs(top) + 1e-300


def sharp_places(formulas: Sequence[Formula], box: Array) -> Array:
    """Points (n, d) on the flanks of each bump in a box (d, 2), however narrow it is on all axes at once."""
    found = [np.empty((0, len(box)))]
    parts = {
        part: one
        for one in formulas
        for name in AXES[: len(box)]
        for part in _sharp_parts(one.expression, name)
    }
    for part, formula in parts.items():
        fixed = {
            name: (np.float64(value),) * 2 for name, value in (dict(formula.parameters) | {"t": 0.0}).items()
        }
        axes = [axis for axis, name in enumerate(AXES[: len(box)]) if sympy.Symbol(name) in part.free_symbols]
        boxes, allowed = box[None], None
        for axis in axes * MOST_HALVINGS:
            halves = np.tile(boxes, (2, 1, 1))
            halves[: len(boxes), axis, 1] = halves[len(boxes) :, axis, 0] = boxes[:, axis].mean(axis=1)
            with np.errstate(all="ignore"):
                least, greatest = bounds(
                    part,
                    fixed
                    | {
                        name: tuple(ends) for name, ends in zip(AXES, halves.transpose(1, 2, 0), strict=False)
                    },
                )
                allowed = allowed or CHANGE * (greatest.max() - least.min())
                wild = np.flatnonzero(greatest - least > allowed)
            if not len(wild):
                break
            boxes = halves[wild[np.argsort((least - greatest)[wild], kind="stable")[:FOLLOWED_BOXES]]]
        found.append(boxes.mean(axis=2))
    return np.vstack(found)
