"""A function's values with its first two derivatives, and their assembly from parts."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import TypeAlias

import numpy as np

from psdviz._core.checks import Array

Jet: TypeAlias = tuple[Array, ...]
"""Values, first and second derivatives at n points: shapes (n, …), (n, d, …) and (n, d, d, …)."""


def pick(factors: Sequence[Sequence[Array] | Array], orders: Sequence[int] | Array) -> list[Array]:
    return [factor[order] for factor, order in zip(factors, orders, strict=True)]


def assemble_jet(derivative: Callable[[tuple[int, ...]], Array], dim: int) -> Jet:
    """A jet from `derivative(orders)`, which differentiates `orders[i]` times along axis i."""

    @cache
    def along(*axes: int) -> Array:
        return derivative(tuple(axes.count(axis) for axis in range(dim)))

    first = np.stack([along(i) for i in range(dim)], axis=1)
    second = np.stack([along(*sorted((i, j))) for i in range(dim) for j in range(dim)], axis=1)
    return along(), first, second.reshape(len(first), dim, *first.shape[1:])


def series_product(first: Sequence[Array], second: Sequence[Array]) -> Sequence[Array]:
    """The product of two Taylor series, to the same order."""
    return [reduce(np.add, (first[j] * second[k - j] for j in range(k + 1))) for k in range(len(first))]
