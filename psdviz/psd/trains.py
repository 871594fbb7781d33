"""The algebra of tensor trains (Oseledets, 2011).

A train holds a tensor as one core (r, n, r′) for each axis: an entry is the product of the matrices that its
indices pick. The first r and the last r′ are 1.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from psdviz._core.checks import Array

Train: TypeAlias = list[Array]


def ranks(train: Train) -> list[int]:
    return [core.shape[2] for core in train[:-1]]


def mirrored(train: Train) -> Train:
    """With the axes in the opposite order."""
    return [np.ascontiguousarray(core.T) for core in train[::-1]]


def weighted(train: Train, weights: Sequence[Array]) -> Train:
    """Times a function of each axis."""
    return [core * weight[:, None] for core, weight in zip(train, weights, strict=True)]


def mapped(train: Train, matrices: Sequence[Array]) -> Train:
    return [matrix @ core for core, matrix in zip(train, matrices, strict=True)]


def scaled(train: Train, factor: float) -> Train:
    return [train[0] * factor, *train[1:]]


def summed(trains: Sequence[Train]) -> Train:
    """Its ranks are the sums of theirs."""
    total = []
    for cores in zip(*trains, strict=True):
        lefts, rights = (np.cumsum([0, *(core.shape[side] for core in cores)]) for side in (0, 2))
        total.append(np.zeros((lefts[-1], cores[0].shape[1], rights[-1])))
        for index, core in enumerate(cores):
            total[-1][lefts[index] : lefts[index + 1], :, rights[index] : rights[index + 1]] = core
    total[0], total[-1] = total[0].sum(axis=0, keepdims=True), total[-1].sum(axis=2, keepdims=True)
    return total


def left_grams(train: Train) -> list[Array]:
    """For each of the d + 1 cuts, the inner products of the functions that the cores before it form."""
    grams = [np.ones((1, 1))]
    for core in train:
        grams.append(_rows(core).T @ _rows(joined(grams[-1], core)))
    return grams


def right_grams(train: Train) -> list[Array]:
    grams = [np.ones((1, 1))]
    for core in train[::-1]:
        grams.append((_rows(core) @ grams[-1]).reshape(len(core), -1) @ core.reshape(len(core), -1).T)
    return grams[::-1]


def norm(train: Train) -> float:
    return float(np.sqrt(max(left_grams(train)[-1].item(), 0)))


def joined(matrix: Array, core: Array) -> Array:
    """`matrix` times a core's first index."""
    return (matrix @ core.reshape(len(core), -1)).reshape(len(matrix), *core.shape[1:])


def rounded(train: Train, tolerance: float, most: int, spare: int = 0) -> tuple[Train, float]:
    """With ranks of at `most` that, and the largest norm that one cut has dropped.

    Each cut drops what it can within `tolerance`, but for `spare` directions. Gram matrices are fast, and
    good to 1e-7 of the norm.
    """
    result, carried, dropped = [], np.ones((1, 1)), 0.0
    for core, gram in zip(train[:-1], right_grams(train)[1:], strict=False):
        core = joined(carried, core)
        sizes = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
        columns = _rows(core) @ (sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0)))
        basis, lost = leading_basis(columns, tolerance, most, spare)
        result.append(basis.reshape(*core.shape[:2], -1))
        carried, dropped = basis.T @ _rows(core), max(dropped, lost)
    return [*result, joined(carried, train[-1])], dropped


def truncated(train: Train, tolerance: float, most: int) -> tuple[Train, float]:
    """`rounded`, at a third of the work, for a train that is `orthogonalised`."""
    result, last, dropped = [], train[-1], 0.0
    for core in train[-2::-1]:
        rows = last.reshape(len(last), -1)
        basis, lost = leading_basis(rows.T, tolerance, most)
        result.append(basis.T.reshape(-1, *last.shape[1:]))
        last, dropped = (_rows(core) @ (rows @ basis)).reshape(*core.shape[:2], -1), max(dropped, lost)
    return [last, *result[::-1]], dropped


def leading_basis(columns: Array, tolerance: float, most: int, spare: int = 0) -> tuple[Array, float]:
    """Orthonormal columns that span these to within `tolerance`, and the norm that they miss."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    values = np.maximum(values, 1e-300)
    # What is missed without the smallest direction, without the two smallest, and so on.
    missed = np.sqrt(values.cumsum())
    idle, noise = missed.searchsorted([tolerance, 2e-7 * missed[-1]], "right").tolist()
    cut = len(values) - max(min(len(values) - max(idle - spare, noise), most, len(columns)), 1)
    basis = columns @ (vectors[:, cut:] / np.sqrt(values[cut:]))[:, ::-1]
    return basis, float(missed[cut - 1]) if cut else 0.0


def orthogonalised(train: Train) -> Train:
    """The same tensor, in which every core but the last has orthonormal columns."""
    result, carried = [], np.ones((1, 1))
    for core in train[:-1]:
        core = joined(carried, core)
        basis, carried = np.linalg.qr(_rows(core))
        result.append(basis.reshape(*core.shape[:2], -1))
    return [*result, joined(carried, train[-1])]


def of_products(coefficients: Array, factors: Sequence[Array]) -> Train:
    """Σₖ coefficientₖ Πₐ factorsₐ[iₐ, k], exactly, and with the least ranks."""
    train, carried = [], coefficients[None]
    for factor in factors:
        basis, carried = _exact_split((carried[:, None] * factor).reshape(-1, len(coefficients)))
        train.append(basis.reshape(-1, len(factor), basis.shape[1]))
    result, carried = [], carried.sum(axis=1)[None]
    for core in mirrored(train):
        basis, carried = _exact_split(_rows(joined(carried, core)))
        result.append(basis.reshape(-1, core.shape[1], basis.shape[1]))
    return scaled(mirrored(result), carried.item())


def marginals(train: Train) -> list[Array]:
    """For each axis, the sums over all the others."""
    lefts, rights = [np.ones(1)], [np.ones(1)]
    for first, last in zip(train, train[::-1], strict=True):
        lefts.append(lefts[-1] @ first.sum(axis=1))
        rights.append(last.sum(axis=1) @ rights[-1])
    return [left @ (core @ right) for left, core, right in zip(lefts, train, rights[-2::-1], strict=False)]


def reduced_squares(train: Train) -> list[Array]:
    """For each axis, Σ f(i, rest) f(j, rest). Its diagonal is the marginal of f²."""
    return [
        np.tensordot(joined(left, core) @ right, core, ([0, 2], [0, 2]))
        for left, core, right in zip(left_grams(train), train, right_grams(train)[1:], strict=False)
    ]


def contracted(train: Train, rows: Sequence[Array]) -> Array:
    """The sums against one row (points, n) on each axis."""
    vectors = np.ones((len(rows[0]), 1))
    for core, row in zip(train, rows, strict=True):
        vectors = (row[:, None] @ joined(vectors, core))[:, 0]
    return vectors[:, 0]


def _rows(core: Array) -> Array:
    return core.reshape(-1, core.shape[2])


def _exact_split(matrix: Array) -> tuple[Array, Array]:
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = max(int((values > 1e-13 * values[0]).sum()), 1)
    return left[:, :rank], values[:rank, None] * right[:rank]
