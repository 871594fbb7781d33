"""What an operator must provide, and the geometry that follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, Seed, box, finite_array, points, positive
from psdviz._core.lattice import lattice_points
from psdviz._core.text import place
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.consistency import fault_of
from psdviz.spikes.operators.kernels import GaussianKernel, LimitKernel

MAX_MEASUREMENTS = 100_000
BLOCK = 2**18  # Entries of a feature matrix that are held at once: they stay in the processor's cache.
COINCIDENT = 1e-12  # A Fisher–Rao distance that is only rounding, as between x and x + 1 on a torus.
CURVATURE_SAMPLES = 2000
CURVATURE_SAFETY = 2.0  # Covers what lies between the samples when a curvature bound has to be estimated.

Jet: TypeAlias = tuple[Array, ...]
"""Values, first and second derivatives at n points: shapes (n, …), (n, d, …) and (n, d, d, …)."""


class Operator(ABC):
    """m features of a position in a box, and a chart in which their Fisher–Rao metric is constant.

    A subclass writes `to_chart`, `from_chart` and `jet`, and may add `curvature_bound`, `redraw` and `limit`.
    The chart changes each axis separately, so that the domain stays a box. The flat coordinates are
    `chart @ shear`; without a `shear` they are the chart itself.
    """

    periodic = False
    limit: LimitKernel | None = None

    def __init__(self, domain: ArrayLike, *, shear: ArrayLike | None = None) -> None:
        self.domain = box("domain", domain)
        self.dim = len(self.domain)
        self.shear = np.eye(self.dim) if shear is None else finite_array("shear", shear)

    @abstractmethod
    def to_chart(self, x: Array) -> Array:
        """Shape (n, d) to (n, d)."""

    @abstractmethod
    def from_chart(self, u: Array) -> Array:
        """The inverse of `to_chart`."""

    @abstractmethod
    def jet(self, u: Array) -> Jet:
        """The features and their derivatives in the chart: shapes (n, m), (n, d, m) and (n, d, d, m)."""

    def curvature_bound(self) -> ArrayLike | None:
        """A bound on |∂ᵢ∂ⱼφₖ| over the chart, broadcastable to (d, d, m). Without one it is estimated."""
        return None

    def redraw(self, m: int | None = None, rng: Seed = None) -> "Operator":
        """The same operator with `m` fresh measurements, or as many as it has. Studies call this."""
        if m is not None:
            raise ValueError(f"{type(self).__name__} cannot change m. Give it a redraw(m, rng) method.")
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}(domain={self.domain.tolist()}, m={self.m})"

    # Measurements

    @cached_property
    def m(self) -> int:
        return self.values(self.box[None, :, 0]).shape[1]

    def features(self, x: ArrayLike) -> Array:
        """Shape (m, n)."""
        return self.values(self.chart("x", x)).T

    def measure(self, spikes: Spikes) -> Array:
        return spikes.amplitudes @ self.values(self.locate("spikes", spikes))

    def kernel(self, x: ArrayLike, x2: ArrayLike, *, limit: bool = False) -> Array:
        """The matrix K(xᵢ, x2ⱼ) of these features or, with `limit`, of infinitely many."""
        if not limit:
            return self.features(x).conj().T @ self.features(x2)
        offsets = self.offsets(self.chart("x", x)[:, None], self.chart("x2", x2))
        return self.require_limit().profile(offsets)[0].prod(axis=-1)

    # Geometry

    def to_flat(self, x: ArrayLike) -> Array:
        """Coordinates (n, d) in which the Fisher–Rao distance is Euclidean."""
        return self.chart("x", x) @ self.shear

    def from_flat(self, u: ArrayLike) -> Array:
        return self.from_chart(points("u", u, self.dim) @ self.unshear)

    def distance(self, x: ArrayLike, x2: ArrayLike) -> Array:
        """The Fisher–Rao distance of each pair, shape (n,). Either side may be a single point."""
        first, second = self.chart("x", x), self.chart("x2", x2)
        if len(first) != len(second) and 1 not in (len(first), len(second)):
            raise ValueError(f"x has {len(first)} points and x2 has {len(second)}. Give as many of each.")
        return np.linalg.norm(self.offsets(first, second), axis=-1)

    def separation(self, spikes: Spikes) -> float:
        """The smallest Fisher–Rao distance between two spikes; infinite for fewer than two."""
        u = self.locate("spikes", spikes)
        return float(self.distances(u, u)[np.triu_indices(len(u), 1)].min(initial=np.inf))

    def metric(self, x: ArrayLike) -> Array:
        """The Fisher–Rao metric tensor, shape (n, d, d)."""
        u, step = self.chart("x", x), 1e-4
        stretch = 2 * step / (self.from_chart(u + step) - self.from_chart(u - step))
        return stretch[:, :, None] * (self.shear @ self.shear.T) * stretch[:, None, :]

    @property
    def radius(self) -> float:
        """The radius of a spike's near region: the limit kernel's r_near, or else the Gaussian one."""
        return (self.limit or GaussianKernel).radius

    def ball(self, centre: ArrayLike, radius: float | None = None) -> Array:
        """The edge of a Fisher–Rao ball within the domain: two ends in 1-D, a closed outline in 2-D.

        On a torus the edge is not wrapped, so it may reach past the seam.
        """
        if self.dim > 2:
            raise ValueError(
                f"A ball has an outline only in 1 or 2 dimensions, not {self.dim}. Use distance."
            )
        angles = np.linspace(0, 2 * np.pi, 65)
        unit = np.c_[np.cos(angles), np.sin(angles)] if self.dim == 2 else np.array([[-1.0], [1.0]])
        reach = self.radius if radius is None else positive("radius", radius)
        edge = self.chart("centre", centre)[:1] + reach * unit @ self.unshear
        return self.from_chart(edge if self.periodic else self.confine(edge))

    # For the solver and the certificates: points are in the chart, and are trusted.

    @cached_property
    def box(self) -> Array:
        """The domain in the chart, shape (d, 2)."""
        return np.sort(self.to_chart(self.domain.T).T, axis=1)

    @cached_property
    def unshear(self) -> Array:
        """From flat coordinates to the chart."""
        return np.linalg.inv(self.shear)

    def chart(self, name: str, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            u = self.to_chart(points(name, x, self.dim))
        if not np.isfinite(u).all():
            raise InputError(
                f"{name} has a point where the operator is undefined. Keep to {self.domain.tolist()}.", name
            )
        return u

    def locate(self, name: str, spikes: Spikes) -> Array:
        """The spikes' positions in the chart, once they are known to lie in the domain."""
        if not isinstance(spikes, Spikes):
            raise ValueError(f"{name} must be Spikes(positions, amplitudes), not {spikes!r:.60}.")
        x = points(f"The positions of {name}", spikes.positions if len(spikes) else [], self.dim)
        outside = ((x < self.domain[:, 0]) | (x > self.domain[:, 1])).any(axis=1)
        if outside.any() and not self.periodic:
            raise InputError(
                f"{name} has a spike at {place(x[outside][0])}, outside the domain {self.domain.tolist()}. "
                "Move it, or widen the domain.",
                name,
            )
        return self.confine(self.to_chart(x))

    def distinct(self, name: str, spikes: Spikes) -> Spikes:
        """The same measure, with coincident spikes added up and those of amplitude 0 left out."""
        u = self.locate(name, spikes)
        sums = np.zeros_like(spikes.amplitudes)
        if len(u):
            np.add.at(sums, (self.distances(u, u) < COINCIDENT).argmax(axis=1), spikes.amplitudes)
        return Spikes(spikes.positions.reshape(u.shape)[sums != 0], sums[sums != 0])

    def positions(self, u: Array) -> Array:
        """`from_chart`, with no rounding past the domain's ends."""
        return self.from_chart(u).clip(*self.domain.T)

    def confine(self, u: Array) -> Array:
        low, high = self.box.T
        return low + (u - low) % (high - low) if self.periodic else u.clip(low, high)

    def leaving(self, u: Array, direction: Array) -> Array:
        """Which coordinates sit on the domain's edge, with `direction` pointing out of it."""
        low, high = self.box.T
        return (((u <= low) & (direction < 0)) | ((u >= high) & (direction > 0))) & (not self.periodic)

    def chart_offsets(self, u: Array, origins: Array) -> Array:
        """u − origins, the short way round on a torus."""
        offsets, period = u - origins, self.box[:, 1] - self.box[:, 0]
        return offsets - period * np.round(offsets / period) if self.periodic else offsets

    def offsets(self, u: Array, origins: Array) -> Array:
        return self.chart_offsets(u, origins) @ self.shear

    def distances(self, u: Array, others: Array) -> Array:
        return np.sqrt((self.offsets(u[:, None], others) ** 2).sum(axis=-1))

    def require_limit(self) -> LimitKernel:
        if self.limit is None:
            raise ValueError(
                f"{type(self).__name__} has no limit kernel. Use its features, or set its `limit`."
            )
        return self.limit

    # η = Σ conj(φₖ) pₖ. These defaults serve any operator; the built-in ones have faster and tighter ones.

    def values(self, u: Array) -> Array:
        return self.jet(u)[0]

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        """η's jet at each point of `shifted(u, shifts)`."""
        return tuple((part @ dual.conj()).conj() for part in self.jet(shifted(u, shifts)))

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        """η on a grid of evenly spaced `axes`, flattened: its values for order 0, or its jet for order 2."""
        in_place = np.zeros((1, self.dim))
        return in_blocks(lambda u: self.adjoint(dual, u, in_place)[: order + 1], lattice_points(axes), self.m)

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array | float:
        """A bound on |η − its second-order Taylor polynomial| on the cells `centres` ± `half`."""
        return (self._curvature @ np.abs(dual) + np.abs(hessians)) @ half @ half / 2

    @property
    def bounded(self) -> bool:
        """Whether `remainder` is proven, and not estimated from samples."""
        return type(self).remainder is not Operator.remainder or self.curvature_bound() is not None

    @cached_property
    def _curvature(self) -> Array:
        bound = self.curvature_bound()
        if bound is None:
            samples = scatter(self.box, CURVATURE_SAMPLES, np.random.default_rng(0))
            (largest,) = in_blocks(lambda u: (np.abs(self.jet(u)[2]).max(axis=0)[None],), samples, self.m)
            bound = CURVATURE_SAFETY * largest.max(axis=0)
        return np.broadcast_to(bound, (self.dim, self.dim, self.m))

    @cached_property
    def fault(self) -> str | None:
        """What is wrong with a subclass's chart or derivatives, if anything. They would void the gap."""
        return fault_of(self)


def require_operator(op: Operator) -> None:
    if not isinstance(op, Operator):
        raise ValueError(f"op must be an operator, such as Fejer(30), not {op!r:.60}.")
    if op.fault:
        raise ValueError(f"op ({type(op).__name__}) is inconsistent: {op.fault}.")


def scatter(ends: Array, number: int, rng: np.random.Generator) -> Array:
    """Uniform points in the box with these `ends` (d, 2)."""
    return rng.uniform(ends[:, 0], ends[:, 1], (number, len(ends)))


def shifted(u: Array, shifts: Array) -> Array:
    """Every point moved by every shift, shape (n × k, d), with the shifts running fastest."""
    return (u[:, None] + shifts).reshape(-1, u.shape[1])


def in_blocks(function: Callable[[Array], Jet], rows: Array, width: int) -> Jet:
    """`function(rows)`, a few rows at a time, where each row takes `width` entries of memory."""
    size = max(BLOCK // width, 1)
    if len(rows) <= size:
        return function(rows)
    blocks = [function(rows[start : start + size]) for start in range(0, len(rows), size)]
    return tuple(np.concatenate(parts) for parts in zip(*blocks, strict=True))
