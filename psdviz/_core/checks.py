"""Checks of arguments. Public calls run them once; inner loops trust their input."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psdviz._core.messages import Message, about, plain

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


class InputError(ValueError):
    """Bad input, with the name of the argument that caused it.

    Parameters
    ----------
    cause : str or sequence of str
        What is wrong, whole or in parts. Advice that suits any reader may follow it.
    argument : str, optional
        The name at fault, such as "drift" or "tol". It is kept as the attribute `argument`.
    remedies : sequence of str, optional
        Phrases to choose from, such as "add noise", which end the message. They are kept as `remedies`.

    Examples
    --------
    >>> from psdviz.sde import InputError, Stable
    >>> try:
    ...     Stable(3)
    ... except InputError as error:
    ...     print(error.argument)
    alpha
    """

    def __init__(self, cause: str | Sequence[str], argument: str = "", remedies: Sequence[str] = ()) -> None:
        stated = about(argument, cause) if isinstance(cause, str) else Message(*cause)
        self.argument, self.remedies = argument, (*stated.remedies, *remedies)
        super().__init__(Message(*stated.cause, remedies=self.remedies))


class ToleranceWarning(UserWarning):
    """A result is less accurate than was asked for. The result says so too."""

    def __init__(self, message: str = "") -> None:
        super().__init__(plain(message))


def real_array(name: str, value: ArrayLike) -> Array:
    """`value` as floats. Infinite entries and NaN pass."""
    try:
        if value is not None and not np.iscomplexobj(value):
            return np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be real numbers, not {value!r:.60}.", name)


def finite_array(name: str, value: ArrayLike) -> Array:
    array = real_array(name, value)
    if not np.isfinite(array).all():
        cause = "NaN" if np.isnan(array).any() else "an infinite value"
        raise InputError(f"{name} contains {cause}. Remove or replace it.", name)
    return array


def gappy_array(name: str, value: Any, *, allow_complex: bool = False) -> Array:
    """`value` as floats, with NaN where it is missing or masked."""
    hidden = np.ma.getmask(value) if np.ma.isMaskedArray(value) else np.ma.nomask
    array = np.asarray(value) if allow_complex and np.iscomplexobj(value) else real_array(name, value)
    array = np.where(hidden, np.nan, array) if hidden.any() else array
    if np.isinf(array).any():
        raise InputError(f"{name} contains an infinite value. Remove it, or replace it by NaN.", name)
    return array


def number(name: str, value: Any) -> float:
    array = finite_array(name, value)
    if array.size != 1:
        raise InputError(f"{name} must be one number, but has shape {array.shape}.", name)
    return array.item()


def positive(name: str, value: Any) -> float:
    result = number(name, value)
    if result <= 0:
        raise InputError(f"{name} must be above 0, not {result:g}.", name)
    return result


def count(name: str, value: Any, *, least: int = 1, most: int) -> int:
    """A whole number within a stated limit. 1e6 counts as whole."""
    result = number(name, value)
    if result != int(result) or result < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {result:g}.", name)
    if result > most:
        raise InputError(
            f"{name} is {int(result):,}, above the limit of {most:,}. Use a smaller value.", name
        )
    return int(result)


def choice(name: str, value: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r:.60}.", name)
    return value


def points(name: str, value: ArrayLike, dim: int) -> Array:
    """Points of shape (n, dim). One point may be flat, and in one dimension so may many."""
    array = real_array(name, value)
    if np.isnan(array).any():
        raise InputError(f"{name} contains NaN. Remove or replace it.", name)
    if array.ndim <= 1 and (dim == 1 or array.size in (0, dim)):
        return array.reshape(-1, dim)
    if array.ndim != 2 or array.shape[1] != dim:
        raise InputError(f"{name} must have shape (n, {dim}), one row per point, not {array.shape}.", name)
    return array


def box(name: str, value: ArrayLike, dim: int | None = None) -> Array:
    """One (low, high) per axis, as an array (d, 2)."""
    array = np.atleast_2d(finite_array(name, value))
    if array.ndim != 2 or array.shape[1] != 2 or len(array) != (dim or len(array)):
        raise InputError(
            f"{name} must list one (low, high) pair per axis, but has shape {array.shape}.", name
        )
    if (array[:, 0] >= array[:, 1]).any():
        raise InputError(f"{name} must have low < high on every axis, not {array.tolist()}.", name)
    return array


def axes(value: Any, dim: int) -> list[int]:
    """One axis or several different ones, counted from 0. Negative ones count from the end."""
    for axis in np.ravel(value):
        if axis not in range(-dim, dim):
            raise InputError(f"axis must be a whole number from 0 to {dim - 1}, not {axis}.", "axis")
    kept = [int(axis) % dim for axis in np.ravel(value)]
    if not kept or len(set(kept)) < len(kept):
        raise InputError("axes must name at least one axis, and none twice.", "axes")
    return kept


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a seed of 0 or more or a NumPy Generator, not {rng!r:.60}.", "rng"
        ) from None
