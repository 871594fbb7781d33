"""The functions that a formula may call."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import sympy
from scipy import special

NUMERIC: dict[Any, Callable[..., Any]] = {
    sympy.sin: np.sin,
    sympy.cos: np.cos,
    sympy.tan: np.tan,
    sympy.asin: np.arcsin,
    sympy.acos: np.arccos,
    sympy.atan: np.arctan,
    sympy.sinh: np.sinh,
    sympy.cosh: np.cosh,
    sympy.tanh: np.tanh,
    sympy.sech: lambda a: 1 / np.cosh(a),
    sympy.asinh: np.arcsinh,
    sympy.exp: np.exp,
    sympy.log: np.log,
    sympy.erf: special.erf,
    sympy.Abs: np.abs,
    sympy.sign: np.sign,
    sympy.Min: lambda *a: reduce(np.minimum, a),
    sympy.Max: lambda *a: reduce(np.maximum, a),
}


def _unevaluated(function: Any) -> Callable[..., sympy.Expr]:
    return lambda *arguments: function(*arguments, evaluate=False)


def _step(argument: sympy.Expr) -> sympy.Expr:
    shifted = sympy.Add(1, sympy.sign(argument, evaluate=False), evaluate=False)
    return sympy.Mul(sympy.S.Half, shifted, evaluate=False)


BUILDERS: dict[str, Callable[..., sympy.Expr]] = {
    **{function.__name__.lower(): _unevaluated(function) for function in NUMERIC},
    "sqrt": lambda a: sympy.Pow(a, sympy.S.Half, evaluate=False),
    "log10": lambda a: sympy.Mul(1 / np.log(10), sympy.log(a, evaluate=False), evaluate=False),
    "step": _step,
}
ALIASES = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arcsinh": "asinh",
    "ln": "log",
    "sgn": "sign",
    "fabs": "abs",
    "heaviside": "step",
    "minimum": "min",
    "maximum": "max",
}
TAKE_SEVERAL = ("min", "max")


def function_name(name: str) -> str | None:
    """The listed name of a function, however it is capitalised, or None."""
    name = ALIASES.get(name.lower(), name.lower())
    return name if name in BUILDERS else None
