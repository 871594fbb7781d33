"""Samples of a Laplace transform, whose Fisher–Rao metric changes from place to place."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, Seed, choice, count, finite_array, generator
from psdviz._core.lattice import lattice_points
from psdviz.spikes.operators.base import MAX_MEASUREMENTS, in_blocks
from psdviz.spikes.operators.jets import Jet, series_product
from psdviz.spikes.operators.kernels import SechKernel
from psdviz.spikes.operators.separable import SeparableOperator

# A factor is √z exp(−z) with z = ω(x + α). Its derivatives in u = ½ log(x + α) multiply it by these.
POLYNOMIALS = ([1], [1, -2], [1, -8, 4], [1, -26, 36, -8])
SUPREMA = (0.429, 0.578, 1.247, 5.551)  # Of each derivative's size over all z, rounded up.
# The quadrature covers this range of z at every x: it then misses 2% of K(x, x) below, and 0.03% above.
LOWEST, HIGHEST = 0.01, 4.0


class Laplace(SeparableOperator):
    """Samples of a Laplace transform, with features φ(x) ∝ Π √((xᵢ + αᵢ)/αᵢ) exp(−ωᵢxᵢ).

    The Fisher–Rao distance is Euclidean in ½ log(x + α), so resolution is finest at small x.

    Parameters
    ----------
    alpha : float or array_like
        The offset α, above 0: one number, or one per axis.
    domain : list of (float, float)
        The low and high end of each axis, within x ≥ 0.
    m : int
        The number of samples ω.
    rng : int or numpy.random.Generator, optional
        Draws ω, if `sampling` is "random".
    sampling : {"log", "random"}, default "log"
        "log" spaces ω evenly in log ω, with quadrature weights. "random" draws ω ~ Exp(2α) as the paper
        does, which sees nothing beyond x ≈ 1000 α.

    Examples
    --------
    >>> from psdviz.spikes import Laplace
    >>> op = Laplace(1, [(0, 100)], m=40)
    >>> op.distance([0, 9], [9, 99]).round(3).tolist()  # both are ½ log 10
    [1.151, 1.151]
    """

    limit = SechKernel()

    def __init__(
        self, alpha: ArrayLike, domain: ArrayLike, *, m: int, rng: Seed = None, sampling: str = "log"
    ) -> None:
        super().__init__(domain)
        offsets = finite_array("alpha", alpha)
        if offsets.shape not in ((), (1,), (self.dim,)) or (offsets <= 0).any():
            raise ValueError(f"alpha must be a number above 0, or one per axis, not {offsets.tolist()}.")
        if (self.domain < 0).any():
            raise ValueError(f"domain must lie in x ≥ 0 for a Laplace transform, not {self.domain.tolist()}.")
        self.alpha = np.broadcast_to(offsets, self.dim)
        self.sampling = choice("sampling", sampling, ("log", "random"))
        m = count("m", m, most=MAX_MEASUREMENTS)
        if sampling == "log":
            self.frequencies, self.weights = self._quadrature(m)
        else:
            draws = generator(rng).exponential(0.5, (m, self.dim))
            self.frequencies = draws / self.alpha
            self.weights = (np.exp(draws) / np.sqrt(draws)).prod(axis=1) / np.sqrt(m)

    def _quadrature(self, m: int) -> tuple[Array, Array]:
        """The smallest grid in log ω with at least m nodes, less the surplus at its least useful corner."""
        lows, highs = (
            np.log(LOWEST / (self.domain[:, 1] + self.alpha)),
            np.log(HIGHEST / (self.domain[:, 0] + self.alpha)),
        )
        sizes = np.ones(self.dim, int)
        while sizes.prod() < m:
            sizes[((highs - lows) / sizes).argmax()] += 1
        steps = (highs - lows) / sizes
        nodes = lattice_points(
            [low + step * (np.arange(size) + 0.5) for low, step, size in zip(lows, steps, sizes, strict=True)]
        )
        kept = np.sort(np.argsort(nodes.sum(axis=1), kind="stable")[-m:])
        return np.exp(nodes[kept]), np.full(m, np.sqrt((2 * steps).prod()))

    def to_chart(self, x: Array) -> Array:
        return np.log(x + self.alpha) / 2

    def from_chart(self, u: Array) -> Array:
        return np.exp(2 * u) - self.alpha

    def factors(self, axis: int, u: Array, order: int) -> Sequence[Array]:
        z = np.exp(2 * u)[:, None] * self.frequencies[:, axis]
        factor = np.sqrt(z) * np.exp(-z)
        return [factor, *(factor * polyval(z, terms) for terms in POLYNOMIALS[1 : order + 1])]

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array:
        def bound(cells: Array) -> Jet:
            series = [self._taylor_bounds(axis, cells[:, axis], half[axis]) for axis in range(self.dim)]
            return (reduce(series_product, series)[3] @ np.abs(self.weights * dual),)

        return in_blocks(bound, centres, self.m)[0]

    def _taylor_bounds(self, axis: int, centres: Array, half: float) -> Sequence[Array]:
        """Bounds on |f⁽ʲ⁾| halfʲ / j! within each cell, for j = 0 … 3."""
        distinct, where = np.unique(centres, return_inverse=True)
        z = np.exp(2 * (distinct + half))[:, None] * self.frequencies[:, axis]
        factor = np.sqrt(z) * np.exp(-z * np.exp(-4 * half))
        scales = (1, half, half**2 / 2, half**3 / 6)
        return [
            (scale * np.minimum(factor * polyval(z, np.abs(terms)), supremum))[where]
            for terms, supremum, scale in zip(POLYNOMIALS, SUPREMA, scales, strict=True)
        ]

    def redraw(self, m: int | None = None, rng: Seed = None) -> "Laplace":
        return Laplace(self.alpha, self.domain, m=m or self.m, rng=rng, sampling=self.sampling)

    def __repr__(self) -> str:
        alpha = self.alpha.item() if self.dim == 1 else self.alpha.tolist()
        return f"Laplace({alpha}, {self.domain.tolist()}, m={self.m}, sampling={self.sampling!r})"
