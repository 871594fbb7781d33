"""Functions η on an operator's chart, with the derivatives and bounds that the search needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.spikes.measure import sign
from psdviz.spikes.operators.base import Operator, in_blocks, shifted
from psdviz.spikes.operators.jets import Jet


@dataclass(frozen=True, eq=False)
class FeatureField:
    """η = Σₖ conj(φₖ) dualₖ."""

    op: Operator
    dual: Array

    @property
    def size(self) -> float:
        """The scale of the terms that add up to η, and so of its rounding error."""
        return float(np.linalg.norm(self.dual))

    def values(self, u: Array) -> Array:
        return in_blocks(lambda block: (self.op.values(block).conj() @ self.dual,), u, self.op.m)[0]

    def jet(self, u: Array, shifts: Array | None = None) -> Jet:
        moves = np.zeros((1, self.op.dim)) if shifts is None else shifts
        return in_blocks(
            lambda block: self.op.adjoint(self.dual, block, moves), u, self.op.footprint * len(moves)
        )

    def on_grid(self, axes: Sequence[Array], order: int) -> Jet:
        return self.op.adjoint_on_grid(self.dual, axes, order)

    def remainder(self, centres: Array, half: Array, hessians: Array) -> Array | float:
        return self.op.remainder(self.dual, centres, half, hessians)


@dataclass(frozen=True, eq=False)
class KernelField:
    """η = Σⱼ cⱼ₀ K(·, uⱼ) + Σⱼᵢ cⱼᵢ ∂ᵢK(·, uⱼ) for the limit kernel, with ∂ taken in uⱼ.

    `coefficients` has shape (s, 1 + d). `norm` is η's norm in the kernel's Hilbert space.
    """

    op: Operator
    centres: Array
    coefficients: Array
    norm: float

    @property
    def size(self) -> float:
        return float(np.abs(self.coefficients).sum())

    def values(self, u: Array) -> Array:
        return self._evaluate(u, 0)[0]

    def jet(self, u: Array, shifts: Array | None = None) -> Jet:
        return self._evaluate(u if shifts is None else shifted(u, shifts), 2)

    def on_grid(self, axes: Sequence[Array], order: int) -> Jet:
        return self._evaluate(lattice_points(axes), order)

    def remainder(self, centres: Array, half: Array, hessians: Array) -> Array | float:
        return self.norm * self.op.require_limit().third_derivative(self.op, centres, half) / 6

    def _evaluate(self, u: Array, order: int) -> Jet:
        def block(points: Array) -> Jet:
            return self.op.require_limit().combination(
                self.op, points, self.centres, self.coefficients, order
            )

        return in_blocks(block, u, 4 * len(self.centres) + 1)


Field: TypeAlias = FeatureField | KernelField


def height_jet(jet: Jet, kind: str) -> Jet:
    """The value, gradient and Hessian of η's height, from those of η."""
    turn = sign(jet[0], kind).conj()
    value, first, second = turn * jet[0], turn[:, None] * jet[1], (turn[:, None, None] * jet[2]).real
    if kind == "complex":
        sideways = first.imag / np.sqrt(np.maximum(value.real, 1e-100))[:, None]
        second = second + sideways[:, :, None] * sideways[:, None, :]
    return value.real, first.real, second
