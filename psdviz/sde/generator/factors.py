"""Factorisations of shift − L, each by what its shape allows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.sde.generator.base import Resolvent

# If mass goes to and fro more often than this before it leaves, LAPACK's subtractions would lose some.
MOST_RETURNS = 1e5


def birth_death(up: Array, down: Array, leaving: Array) -> Resolvent:
    """For rates `up` and `down` (n − 1,) between neighbours, and `leaving` (n,), which includes the shift."""
    if np.minimum(up, down).max() < MOST_RETURNS * leaving.min():
        diagonal = leaving.copy()
        diagonal[:-1] += up
        diagonal[1:] += down
        *factors, _ = lapack.dgttrf(-up, diagonal, -down)
    else:
        pivots = _summed_pivots(up, down, leaving)
        in_order = np.arange(1, len(pivots) + 1, dtype=np.int32)
        factors = [-up / pivots[:-1], pivots, -down, np.zeros(len(pivots) - 2), in_order]

    def solve(sides: Array, backward: bool = False) -> Array:
        return lapack.dgttrs(*factors, sides, "T" if backward else "N")[0]

    return solve


def _summed_pivots(up: Array, down: Array, leaving: Array) -> Array:
    """With no subtraction (Grassmann, Taksar and Heyman, 1985), so a flux of e⁻⁶⁰ keeps its precision."""
    pivots, lost = [], 0.0
    for onward, back, own in zip([*up.tolist(), 0.0], [0.0, *down.tolist()], leaving.tolist(), strict=True):
        lost = own + back * lost
        pivots.append(pivot := lost + onward or 1e-300)
        lost /= pivot
    return np.array(pivots)


def dense(matrix: Array, shift: Any) -> Resolvent:
    """Each state's rates are divided by their largest. Pivoting then keeps fast and slow states apart."""
    shifted = np.negative(matrix, order="C")
    shifted[np.diag_indices_from(shifted)] += shift
    sizes = np.abs(shifted).max(axis=0) + 1e-300
    shifted /= sizes
    factors, pivots, _ = lapack.dgetrf(shifted.T, overwrite_a=True)

    def solve(sides: Array, backward: bool = False) -> Array:
        if backward:
            return lapack.dgetrs(factors, pivots, (sides.T / sizes).T)[0]
        return (lapack.dgetrs(factors, pivots, sides, trans=1)[0].T / sizes).T

    return solve


def banded(matrix: Any, shift: Any, places: Sequence[Array]) -> Resolvent:
    """For a sparse matrix, in whichever of these numberings of its states makes the narrowest band."""
    entries = scipy.sparse.coo_array(matrix)
    entries.sum_duplicates()
    widths = [int(np.abs(place[entries.row] - place[entries.col]).max()) for place in places]
    width, place, size = min(widths), places[widths.index(min(widths))], entries.shape[0]
    if 3 * width > size:
        return dense(entries.toarray(), shift)
    bands, order = np.zeros((3 * width + 1, size), order="F"), np.argsort(place)
    bands[2 * width + place[entries.row] - place[entries.col], place[entries.col]] = -entries.data
    bands[2 * width, place] += shift
    factors, pivots, _ = lapack.dgbtrf(bands, width, width, overwrite_ab=True)

    def solve(sides: Array, backward: bool = False) -> Array:
        return lapack.dgbtrs(factors, width, width, sides[order], pivots, trans=backward)[0][place]

    return solve


def ring_places(size: int) -> Array:
    """A ring's states are taken in turns from its two ends, which keeps neighbours close."""
    states = np.arange(size)
    return np.minimum(2 * states, 2 * (size - states) - 1)
