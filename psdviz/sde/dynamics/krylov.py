"""The slow part of a generator's spectrum, from powers of one resolvent.

Masses are divided by the root of the stationary ones. That makes a reversible generator symmetric, and keeps
the eigenvalues of any other well conditioned.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.generator.base import Generator

# A rate below this share of the shift is lost in rounding, and needs a smaller shift of its own.
RESOLVED = 1e-6
SLOWEST_SHIFT = 1e-290
# A new direction that keeps less than this share of its length adds nothing.
EXHAUSTED = 1e-13


@dataclass(frozen=True)
class Ritz:
    """Approximate modes: their `rates`, balanced unit `vectors` (k, n), and relative `residuals`."""

    rates: Array
    vectors: Array
    residuals: Array
    # The share of each in the first start.
    amounts: Array


class Spectrum:
    """Where nothing absorbs, the stationary law is left out of it."""

    def __init__(self, generator: Generator) -> None:
        self.generator, self.law = generator, generator.stationary()
        self.balance = np.sqrt(np.abs(self.law) + generator.least_mass)

    @cached_property
    def pace(self) -> float:
        """How fast paths cross the law's width."""
        sde, noise = self.generator.sde, self.generator.sde.noise_terms
        states = np.searchsorted(np.cumsum(np.abs(self.law)), np.linspace(0.04, 0.96, 9))
        x = self.generator.points[states]
        widths = np.ptp(self.generator.span(self.law[None], 0.04), axis=1) / 2
        diffusion = np.mean([noise.diffusion_at(one, 0.0).diagonal() for one in x], axis=0)
        rates = np.abs(sde.drift_at(x)).mean(axis=0) / widths + diffusion / widths**2
        return float(rates.max() + noise.spreading_rate(x[4], 0.0, widths.min()))

    def ritz(self, starts: Array, shift: float, size: int, backward: bool = False) -> Ritz:
        """By Arnoldi's method from balanced vectors (k, n), in a space of up to `size` dimensions."""
        solve, size = self.generator.resolvent(shift), min(size, len(self.law) - 2)
        scale = 1 / self.balance if backward else self.balance
        basis, images = np.zeros((2, size, len(scale)))
        waiting, filled = list(self._without_the_law(starts, backward)), 0
        first = waiting[0]
        while waiting and filled < size:
            vector, known = waiting.pop(0), basis[:filled]
            length = np.linalg.norm(vector)
            for _ in range(2):
                vector = self._without_the_law(vector - (known @ vector) @ known, backward)
            if (left := np.linalg.norm(vector)) > EXHAUSTED * length:
                basis[filled] = vector / left
                images[filled] = self._without_the_law(
                    solve(shift * basis[filled] * scale, backward) / scale, backward
                )
                waiting.append(images[filled])
                filled += 1
        basis, images = basis[:filled], np.nan_to_num(images[:filled])
        small = basis @ images.T
        is_symmetric = np.allclose(small, small.T, rtol=0, atol=1e-9)
        values, mixes = np.linalg.eigh((small + small.T) / 2) if is_symmetric else np.linalg.eig(small)
        rest = images - small.T @ basis
        residuals = np.sqrt(np.abs(np.vecdot(mixes.T, (rest @ rest.T @ mixes).T))) / np.abs(values)
        # Rounding leaves the very fastest with any sign.
        values = np.where(np.abs(values) < EXHAUSTED, EXHAUSTED, values)
        return Ritz(
            shift * (1 / values - 1), mixes.T @ basis, residuals, np.linalg.solve(mixes, basis @ first)
        )

    def _without_the_law(self, vectors: Array, backward: bool) -> Array:
        if self.generator.sde.absorbs:
            return vectors
        right, left = self._stationary_pair[:: -1 if backward else 1]
        return vectors - np.multiply.outer(vectors @ left, right)

    @cached_property
    def _stationary_pair(self) -> tuple[Array, Array]:
        return self.law / self.balance, self.balance
