"""A function of a train's entries, as a train, from a sample of its fibres.

At each cut, some rows stand for all the axes before it, and some columns for all those after. They are drawn
by importance, so that their weighted sums estimate the whole norm. A sweep finds each core by least squares
on them, and draws the rows for the next cut.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.trains import Train

# The draws at a cut: so many for each unit of rank, plus so many.
DRAWS_PER_RANK, SPARE_DRAWS = 5, 40


@dataclass(frozen=True)
class Side:
    """The draws on one side of a cut: the train's `vectors` (m, r) there, and the logs of their weights."""

    vectors: Array
    log_weights: Array


END = Side(np.ones((1, 1)), np.zeros(1))
# From entries (m, n, m′) and the logs of weights that broadcast with them, to the weighted function.
Function = Callable[[Array, Array], Array]


def exponential(entries: Array, log_weights: Array) -> Array:
    """Up to a factor."""
    entries += log_weights
    return np.exp(np.maximum(entries - entries.max(), -200))


def root(entries: Array, log_weights: Array) -> Array:
    return np.sqrt(np.maximum(entries, 0)) * np.exp(log_weights - log_weights.max())


def square(entries: Array, log_weights: Array) -> Array:
    return np.square(entries) * np.exp(log_weights - log_weights.max())


def cross(
    train: Train,
    function: Function,
    points: Array,
    tolerance: float,
    most: int,
    sweeps: int = 3,
    seed: int = 0,
) -> Train:
    """With norm 1. The cells `points` (m, d) should cover where the function is large."""
    rng, sides = np.random.default_rng(seed), [END]
    for core, cells in zip(train[:0:-1], points.T[:0:-1], strict=True):
        vectors = np.einsum("amb,mb->ma", core[:, cells], sides[-1].vectors + np.zeros((len(points), 1)))
        sides.append(Side(vectors, np.full(len(points), np.nan)))
    for sweep in range(sweeps):
        result, sides = _sweep(train, function, sides[::-1], tolerance, most, rng)
        train = trains.mirrored(train)
        result = trains.mirrored(result) if sweep % 2 else result
    return result


def _sweep(
    train: Train,
    function: Function,
    rights: list[Side],
    tolerance: float,
    most: int,
    rng: np.random.Generator,
) -> tuple[Train, list[Side]]:
    cores, lefts, inverse = [], [END], np.ones((1, 1))
    for core, right in zip(train, rights, strict=True):
        left = lefts[-1]
        vectors = trains.joined(left.vectors, core)
        entries = (vectors.reshape(-1, core.shape[2]) @ right.vectors.T).reshape(*vectors.shape[:2], -1)
        fibres = _weighted(function, entries, left.log_weights, right.log_weights)
        columns = trains.joined(inverse, fibres).reshape(-1, fibres.shape[2])
        columns /= np.linalg.norm(columns)
        basis = columns if right is END else trains.leading_basis(columns, tolerance, most)[0]
        cores.append(basis.reshape(len(inverse), core.shape[1], -1))
        if right is END:
            break
        # The result's own functions, on every row that could be drawn next.
        functions = trains.joined(np.linalg.pinv(inverse), cores[-1]).reshape(-1, basis.shape[1])
        leverage, mass = np.square(functions).sum(axis=1), np.einsum("ijk,ijk->ij", fibres, fibres).ravel()
        count = DRAWS_PER_RANK * basis.shape[1] + SPARE_DRAWS
        chosen, factors = _drawn(leverage / leverage.sum() + mass / mass.sum(), count, rng)
        log_weights = left.log_weights[chosen // core.shape[1]] + np.log(factors)
        lefts.append(Side(vectors.reshape(-1, core.shape[2])[chosen], log_weights))
        inverse = np.linalg.pinv(functions[chosen] * factors[:, None])
    return cores, lefts


def _weighted(function: Function, entries: Array, rows: Array, columns: Array) -> Array:
    if not np.isnan(columns).any():
        return function(entries, rows[:, None, None] + columns)
    # The first columns have no weights yet. Each counts the same, so that none of the peaks is lost.
    each = [function(entries[..., index], rows[:, None]) for index in range(len(columns))]
    return np.stack([one / (np.linalg.norm(one) or 1.0) for one in each], axis=-1)


def _drawn(importance: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Systematic draws, and the factors that make their squares sum as all the rows' do."""
    chances, order = count * importance / importance.sum(), rng.permutation(len(importance))
    for _ in range(4):
        chances *= count / np.minimum(chances, 1).sum()
    chances = np.minimum(chances, 1)
    chosen = order[np.diff(np.floor(np.cumsum(np.append(rng.random(), chances[order])))) > 0]
    return chosen, chances[chosen] ** -0.5
