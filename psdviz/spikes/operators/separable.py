"""Features that are products over the axes, so that η on a grid is a matrix product."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.operators.base import Operator, in_blocks
from psdviz.spikes.operators.jets import Jet, assemble_jet, pick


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
