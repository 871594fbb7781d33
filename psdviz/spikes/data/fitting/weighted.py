"""An operator as a fit sees it: its samples are weighted, and a baseline goes unpenalised."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.jets import Jet


class Weighted(Operator):
    """The features of `plain` times `weights`, with the weighted rows of `basis` projected out.

    The BLASSO for ``project(weights * y)`` is then the one in which the baseline is free.
    """

    fault = None

    def __init__(self, plain: Operator, weights: Array, basis: Array) -> None:
        super().__init__(plain.domain, shear=plain.shear)
        self.plain, self.weights, self.m = plain, weights, plain.m
        self.curved = plain.curved
        self.directions = np.linalg.qr((basis * weights).T)[0]

    def project(self, rows: Array) -> Array:
        flat = rows.reshape(-1, self.m)
        return (flat - (flat @ self.directions) @ self.directions.T).reshape(rows.shape)

    def plain_dual(self, dual: Array) -> Array:
        """The dual that gives the same η under the plain operator."""
        return self.weights * self.project(dual)

    def to_chart(self, x: Array) -> Array:
        return self.plain.to_chart(x)

    def from_chart(self, u: Array) -> Array:
        return self.plain.from_chart(u)

    def stretch(self, u: Array) -> Array:
        return self.plain.stretch(u)

    def offsets(self, u: Array, origins: Array) -> Array:
        return self.plain.offsets(u, origins)

    def travel(self, u: Array, offsets: Array) -> Array:
        return self.plain.travel(u, offsets)

    @property
    def strips(self) -> list[Array]:
        return self.plain.strips

    def values(self, u: Array) -> Array:
        return self.project(self.weights * self.plain.values(u))

    def forward(self, u: Array, amplitudes: Array) -> Array:
        return self.project(self.weights * self.plain.forward(u, amplitudes))

    @property
    def footprint(self) -> int:
        return self.plain.footprint

    def jet(self, u: Array) -> Jet:
        return tuple(self.project(self.weights * part) for part in self.plain.jet(u))

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        return self.plain.adjoint(self.plain_dual(dual), u, shifts)

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        return self.plain.adjoint_on_grid(self.plain_dual(dual), axes, order)

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array | float:
        return self.plain.remainder(self.plain_dual(dual), centres, half, hessians)

    @property
    def more_data(self) -> str:
        return self.plain.more_data
