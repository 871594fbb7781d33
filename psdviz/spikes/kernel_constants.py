"""The constants of Definition 1 in Poon, Keriven and Peyré (2019), measured on an operator's limit kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from psdviz._core.checks import Array, InputError, count, positive
from psdviz.spikes.measure import MAX_SPIKES
from psdviz.spikes.operators.base import Operator, require_operator
from psdviz.spikes.operators.kernels import LimitKernel

# The kernel is sampled on rays from the origin, of this length and step. Past their end, every built-in
# kernel is below 1e-5 and falling.
REACH, STEP = 40.0, 0.04
NEAR_SAMPLES = 25
MAX_RADIUS = 5.0


@dataclass(frozen=True, repr=False, eq=False)
class Admissibility:
    """The constants of a limit kernel K, as in the paper's Definition 1.

    Attributes
    ----------
    radius, eps0, eps2 : float
        |K| ≤ 1 − `eps0` beyond `radius`, and K's curvature is at least `eps2` within it.
    bounds : mapping
        ``bounds[i, j]`` is Bᵢⱼ.
    distances, decay : ndarray
        The largest norm of K and its derivatives, at each of these distances.
    separation, threshold : float
        Beyond a quarter of `separation` (Δ), `decay` is below `threshold`. Δ is infinite if that never
        happens, as on a small torus.
    spikes : int
        The number of spikes (s_max) for which `threshold` is small enough.
    admissible : bool
        Whether both margins are positive, and Δ is finite.
    """

    radius: float
    eps0: float
    eps2: float
    separation: float
    spikes: int
    bounds: Mapping[tuple[int, int], float]
    distances: Array
    decay: Array
    threshold: float

    @property
    def admissible(self) -> bool:
        return bool(self.eps0 > 0 and self.eps2 > 0 and np.isfinite(self.separation))

    def __repr__(self) -> str:
        return (
            f"Admissibility(radius={self.radius:.3g}, eps0={self.eps0:.4g}, eps2={self.eps2:.4g}, "
            f"separation={self.separation:.3g} for {self.spikes} spikes)"
        )


def admissibility(op: Operator, *, radius: float | None = None, spikes: int = 2) -> Admissibility:
    """Measure the constants of an operator's limit kernel K, as in the paper's Definition 1.

    Parameters
    ----------
    op : Operator
        An operator that has a `limit` kernel.
    radius : float, optional
        The Fisher–Rao radius of the near region, at most 5. By default ``op.radius``, the paper's.
    spikes : int, default 2
        The most spikes that the separation must suffice for.

    Returns
    -------
    Admissibility
        |K| ≤ 1 − `eps0` beyond `radius`, and K's curvature is at least `eps2` within it. ``bounds[i, j]``
        is the paper's Bᵢⱼ, and `separation` the distance Δ that its theorems need between spikes.
        `admissible` says that `eps0` and `eps2` are positive and Δ is finite.

    Examples
    --------
    >>> from psdviz.spikes import GaussianFourier, admissibility
    >>> constants = admissibility(GaussianFourier(1, [(0, 10)], m=50, rng=0))
    >>> constants.admissible, round(constants.eps0, 4)  # 1 − exp(−1/4)
    (True, 0.2212)
    """
    require_operator(op)
    radius = op.radius if radius is None else positive("radius", radius)
    if radius > MAX_RADIUS:
        raise InputError(
            f"radius is {radius:g}, far outside the kernel's peak. Use at most {MAX_RADIUS:g}.", "radius"
        )
    spikes = count("spikes", spikes, most=MAX_SPIKES)
    kernel = op.require_limit()
    lengths, norms, curvatures = _along_rays(kernel, op.dim, radius)
    near = lengths <= radius
    eps0, eps2 = 1 - norms[0, lengths >= radius].max(), curvatures[near].min()
    b0, b1 = norms[:2].max(axis=1)
    # Only the near region matters for these: between spikes that are Δ apart, they are below h.
    b2, b3 = norms[2:, near].max(axis=1)
    h = min(eps0 / (32 * b1 + 32), eps2 / (32 * b3 + 32), 5 * eps2 / (16 * b3 + 24))
    decay, threshold = norms.max(axis=0), float(h / spikes)
    last_large = np.flatnonzero(decay > threshold)[-1]
    separation = 4 * lengths[last_large + 1] if last_large + 1 < len(lengths) else np.inf
    b22 = kernel.fourth_derivative(op.dim)
    bounds = {(0, 0): b0, (1, 0): b1, (1, 1): b2, (0, 2): b2, (1, 2): b3, (2, 2): b22}
    floats = {orders: float(bound) for orders, bound in bounds.items()}
    return Admissibility(
        radius, float(eps0), float(eps2), float(separation), spikes, floats, lengths, decay, threshold
    )


@lru_cache(maxsize=64)
def _along_rays(kernel: LimitKernel, dim: int, radius: float) -> tuple[Array, Array, Array]:
    """Distances (n,), and what the kernel's `along_rays` gives at them."""
    reach = min(REACH, kernel.period / 2)
    lengths = np.r_[np.linspace(0, radius, NEAR_SAMPLES), np.arange(radius + STEP, reach, STEP)]
    return lengths, *kernel.along_rays(dim, lengths)
