"""Interval arithmetic on arrays: bounds on a formula's value over boxes, which no sampling can give."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import sympy

from psdviz.sde.equation.formula.functions import NUMERIC

Interval: TypeAlias = tuple[Any, Any]


def bounds(expression: sympy.Expr, ranges: Mapping[str, Interval]) -> Interval:
    """`ranges` has one for every name. The bounds are NaN where the formula is undefined."""
    if expression.is_Symbol:
        return ranges[expression.name]
    if expression.is_Atom:
        return (np.float64(expression),) * 2
    parts = [bounds(argument, ranges) for argument in expression.args]
    lows, highs = zip(*parts, strict=True)
    if expression.is_Add:
        return sum(lows), sum(highs)
    if expression.is_Mul:
        return reduce(_product, parts)
    if expression.is_Pow:
        return _power(*parts)
    function = NUMERIC[expression.func]
    if expression.func in (sympy.Min, sympy.Max):
        return function(*lows), function(*highs)
    if expression.func in (sympy.Abs, sympy.cosh, sympy.sech):
        return _monotone(function, _modulus(parts[0]))
    if expression.func in (sympy.sin, sympy.cos):
        crest = np.pi / 2 * (expression.func is sympy.sin)
        low, high = _monotone(function, parts[0])
        return np.where(_meets(parts[0], crest + np.pi, 2 * np.pi), -1, low), np.where(
            _meets(parts[0], crest, 2 * np.pi), 1, high
        )
    if expression.func is sympy.tan:
        return _unbounded_where(_meets(parts[0], np.pi / 2, np.pi), _monotone(function, parts[0]))
    return _monotone(function, parts[0])


def _monotone(function: Callable[[Any], Any], interval: Interval) -> Interval:
    first, last = map(function, interval)
    return np.minimum(first, last), np.maximum(first, last)


def _modulus(interval: Interval) -> Interval:
    low, high = interval
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y for x in a for y in b]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _power(base: Interval, exponent: Interval) -> Interval:
    power = exponent[0]
    if np.ndim(power) or power != exponent[1]:
        return _monotone(np.exp, _product(exponent, _monotone(np.log, base)))
    if power % 2 == 0:
        return _monotone(lambda value: value**power, _modulus(base))
    return _unbounded_where(
        (power < 0) & (base[0] <= 0) & (base[1] >= 0), _monotone(lambda value: value**power, base)
    )


def _meets(interval: Interval, phase: float, period: float) -> Any:
    """Whether it holds `phase` plus some multiple of `period`."""
    return np.floor((interval[1] - phase) / period) >= np.ceil((interval[0] - phase) / period)


def _unbounded_where(pole: Any, interval: Interval) -> Interval:
    return np.where(pole, -np.inf, interval[0]), np.where(pole, np.inf, interval[1])
