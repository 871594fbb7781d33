"""Features that are products over the axes, so that η on a grid is a matrix product."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, reduce

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.operators.base import Jet, Operator, in_blocks


class SeparableOperator(Operator):
    """φₖ(u) = weightsₖ Πᵢ fₖᵢ(uᵢ), with one row of `frequencies` (m, d) for each feature."""

    weights: Array
    frequencies: Array
    fault = None

    @abstractmethod
    def factors(self, axis: int, u: Array, order: int) -> Sequence[Array]:
        """Evaluate the features' factors along one axis.

        Parameters
        ----------
        axis : int
            The axis i.
        u : ndarray, shape (n,)
            Chart coordinates on that axis. A Fourier operator needs them evenly spaced.
        order : int
            The highest derivative that is wanted.

        Returns
        -------
        sequence of ndarray, each of shape (n, m)
            fₖᵢ and its derivatives up to `order`.
        """

    def values(self, u: Array) -> Array:
        return reduce(np.multiply, (self.factors(i, u[:, i], 0)[0] for i in range(self.dim)), self.weights)

    def jet(self, u: Array) -> Jet:
        factors = [self.factors(i, u[:, i], 2) for i in range(self.dim)]
        return assemble_jet(lambda orders: reduce(np.multiply, pick(factors, orders), self.weights), self.dim)

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        weighted = self.weights * dual.conj()
        later = [self.factors(i, axes[i], order) for i in range(1, self.dim)]

        def slab(first: Array) -> Jet:
            factors = [self.factors(0, first, order), *later]

            def derivative(orders: tuple[int, ...]) -> Array:
                *leading, last = pick(factors, orders)
                rows = reduce(lambda rows, factor: rows[..., None, :] * factor, leading, weighted)
                return (rows.reshape(-1, self.m) @ last.T).conj().ravel()

            return assemble_jet(derivative, self.dim) if order else (derivative((0,) * self.dim),)

        return in_blocks(slab, axes[0], self.m * int(np.prod([len(axis) for axis in axes[1:-1]])))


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
