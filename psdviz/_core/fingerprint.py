"""Tell whether two calls ask for the same work.

Pickles will not do, since results fill caches as they are used.
"""

import dataclasses
import hashlib
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

# Parts that lie deeper than this count only by their type.
DEEPEST = 8


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(repr(_described(values, DEEPEST)).encode()).hexdigest()


def _described(value: Any, depth: int) -> Any:
    """A seed counts for nothing, since any seed gives a draw of the same case."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if not depth or isinstance(value, np.random.SeedSequence | np.random.Generator):
        return type(value).__name__
    parts = _parts(value)
    return (
        repr(value)
        if parts is None
        else [type(value).__name__, *(_described(part, depth - 1) for part in parts)]
    )


def _parts(value: Any) -> Any:
    """None for a value whose repr says what it is."""
    match value:
        case tuple() | list():
            return value
        case Mapping():
            return value.items()
        case partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, cells
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
    if hasattr(value, "sde"):  # A result is what its equation and its settings make it.
        return [getattr(value, name, None) for name in ("sde", "t_end", "tol", "options")]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return () if type(value).__repr__ is object.__repr__ else None
