"""Discrete measures, and the three kinds of amplitude that a recovery may look for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, finite_array
from psdviz._core.messages import Term
from psdviz._core.text import brief

KINDS = ("real", "complex", "positive")
MAX_SPIKES = 500


class Spikes:
    """The discrete measure Σ aᵢ δ(xᵢ). ``len(spikes)`` is the number of spikes.

    Parameters
    ----------
    positions : array_like, shape (s, d)
        The xᵢ. In one dimension, shape (s,) works too.
    amplitudes : array_like, shape (s,)
        The aᵢ, real or complex.

    Attributes
    ----------
    positions : ndarray, shape (s, d)
    amplitudes : ndarray, shape (s,)

    Examples
    --------
    >>> from psdviz.spikes import Spikes
    >>> spikes = Spikes([0.2, 0.5, 0.7], [1, -1, 0.8])
    >>> len(spikes), spikes.positions.shape
    (3, (3, 1))
    """

    def __init__(self, positions: ArrayLike, amplitudes: ArrayLike) -> None:
        self.amplitudes = finite_vector("amplitudes", amplitudes)
        places, count = finite_array("positions", positions).copy(), len(self.amplitudes)
        if places.ndim < 2:
            places = places.reshape((1, -1) if count == 1 and places.size else (-1, 1))
        if places.ndim != 2 or len(places) != count:
            raise ValueError(
                f"positions has shape {places.shape}, for {count} amplitudes. Give one row for each."
            )
        self.positions = places

    def __len__(self) -> int:
        return len(self.amplitudes)

    def __repr__(self) -> str:
        places = self.positions[:, 0] if self.positions.shape[1] == 1 else self.positions
        return f"Spikes(positions={brief(places)}, amplitudes={brief(self.amplitudes)})"


def finite_vector(name: str, value: Any) -> Array:
    """A copy of `value` with shape (n,), complex only if `value` is."""
    try:
        vector = np.array(value, dtype=complex if np.iscomplexobj(value) else float, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a list of numbers, not {value!r:.60}.") from None
    if vector.ndim != 1:
        raise ValueError(f"{name} must be a flat list of numbers, but has shape {vector.shape}.")
    finite_array(name, [vector.real, vector.imag])
    return vector


def require_kind(name: str, spikes: Spikes, kind: str) -> None:
    if kind != "complex" and spikes.amplitudes.imag.any():
        raise InputError(
            [Term(name), " has complex amplitudes, which ", Term(f"kind={kind!r}"), " excludes."],
            "kind",
            [Term("use kind='complex'")],
        )
    if kind == "positive" and (spikes.amplitudes.real < 0).any():
        raise InputError(
            [Term(name), " has a negative amplitude, which ", Term("kind='positive'"), " excludes."],
            "kind",
            [Term("use kind='real'")],
        )


def height(values: Array, kind: str) -> Array:
    """What the dual problem keeps below 1: |η|, |Re η| or Re η."""
    if kind == "positive":
        return values.real
    return np.abs(values if kind == "complex" else values.real)


def sign(values: Array, kind: str) -> Array:
    """The allowed amplitude of modulus 1 that is best aligned with each value."""
    if kind == "complex":
        return np.exp(1j * np.angle(values))
    return np.where((values.real < 0) & (kind == "real"), -1.0, 1.0)
