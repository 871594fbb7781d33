"""What an operator must provide, and the geometry that follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, Seed, box, finite_array, points, positive
from psdviz._core.lattice import lattice_points
from psdviz._core.text import place
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.consistency import fault_of
from psdviz.spikes.operators.jets import Jet
from psdviz.spikes.operators.kernels import GaussianKernel, LimitKernel

MAX_MEASUREMENTS = 100_000
BLOCK = 2**18  # Entries of a feature matrix that are held at once: they stay in the processor's cache.
COINCIDENT = 1e-12  # A Fisher–Rao distance that is only rounding, as between x and x + 1 on a torus.
OUTLINE = 65  # Points of a ball's edge, or of a geodesic.
CURVATURE_SAMPLES = 2000
CURVATURE_SAFETY = 2.0  # Covers what lies between the samples when a curvature bound has to be estimated.


class Operator(ABC):
    """The base class of measurement operators Φ: m features φₖ(x) of a position x in a box.

    A subclass supplies a chart, which is a change of coordinates that makes the features' Fisher–Rao metric
    constant. It writes `to_chart`, `from_chart` and `jet`, and may add `curvature_bound`, `redraw` and
    `limit`. The chart changes each axis separately, so that the domain stays a box.

    No chart makes a curved metric constant. A subclass with one sets `curved`, and also writes `stretch`,
    `offsets` and `travel`, which are all that the solver and the certificates know of the geometry.

    Parameters
    ----------
    domain : list of (float, float)
        The low and high end of each axis.
    shear : array_like of shape (d, d), optional
        Takes the chart to flat coordinates, ``chart @ shear``, in which the Fisher–Rao distance is
        Euclidean. By default the chart is already flat.

    Attributes
    ----------
    domain : ndarray, shape (d, 2)
    dim : int
        The number of axes d.
    m : int
        The number of measurements.
    periodic : bool
        Whether the domain is a torus.
    curved : bool
        Whether the metric is curved, so that there are no flat coordinates.
    limit : LimitKernel or None
        The kernel that infinitely many features would give, if it is known.
    radius : float
        The default Fisher–Rao radius of the near region around a spike.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import Operator, Spikes, blasso
    >>> class Harmonics(Operator):
    ...     k = np.arange(-10, 11) / np.sqrt(110 / 3)  # frequencies of variance 1, so the chart is flat
    ...
    ...     def to_chart(self, x):
    ...         return 30 * x
    ...
    ...     def from_chart(self, u):
    ...         return u / 30
    ...
    ...     def jet(self, u):
    ...         waves = np.exp(1j * self.k * u) / np.sqrt(self.k.size)
    ...         return waves, (1j * self.k * waves)[:, None], (-(self.k**2) * waves)[:, None, None]
    >>> op = Harmonics(domain=[(0, 1)])
    >>> blasso(op, op.measure(Spikes([0.3], [1])), lam=1e-2).spikes.positions.round(3).tolist()
    [[0.3]]
    """

    periodic = False
    curved = False
    limit: LimitKernel | None = None

    def __init__(self, domain: ArrayLike, *, shear: ArrayLike | None = None) -> None:
        self.domain = box("domain", domain)
        self.dim = len(self.domain)
        self.shear = np.eye(self.dim) if shear is None else finite_array("shear", shear)

    @abstractmethod
    def to_chart(self, x: Array) -> Array:
        """Change positions to chart coordinates.

        Parameters
        ----------
        x : ndarray, shape (n, d)
            Positions.

        Returns
        -------
        ndarray, shape (n, d)
        """

    @abstractmethod
    def from_chart(self, u: Array) -> Array:
        """Change chart coordinates to positions: the inverse of `to_chart`.

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.

        Returns
        -------
        ndarray, shape (n, d)
        """

    @abstractmethod
    def jet(self, u: Array) -> Jet:
        """Evaluate the features, and their first two derivatives in the chart.

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.

        Returns
        -------
        tuple of ndarray
            Shapes (n, m), (n, d, m) and (n, d, d, m).
        """

    def curvature_bound(self) -> ArrayLike | None:
        """A bound on |∂ᵢ∂ⱼφₖ| over the chart, broadcastable to (d, d, m). Without one it is estimated."""
        return None

    def redraw(self, m: int | None = None, rng: Seed = None) -> "Operator":
        """Make the same operator with fresh measurements. Studies call this for each trial.

        Parameters
        ----------
        m : int, optional
            The number of measurements. By default as many as now.
        rng : int or numpy.random.Generator, optional
            Draws them.

        Returns
        -------
        Operator
        """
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
        """Evaluate the features.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (m, n)
            Scaled so that ``features(x).conj().T @ features(x2)`` is the kernel K(x, x2).
        """
        return self.values(self.chart("x", x)).T

    def measure(self, spikes: Spikes) -> Array:
        """Measure spikes, without noise.

        Parameters
        ----------
        spikes : Spikes
            The measure μ. Its positions must lie in the domain; on a torus they wrap.

        Returns
        -------
        ndarray, shape (m,)
            Φμ, which is ``features(positions) @ amplitudes``.
        """
        return spikes.amplitudes @ self.values(self.locate("spikes", spikes))

    def kernel(self, x: ArrayLike, x2: ArrayLike, *, limit: bool = False) -> Array:
        """Evaluate the kernel K, the inner product of the features at two positions.

        Parameters
        ----------
        x, x2 : array_like, shapes (n, d) and (n2, d)
            Positions.
        limit : bool, default False
            Use the limit kernel, as if there were infinitely many features.

        Returns
        -------
        ndarray, shape (n, n2)
        """
        if not limit:
            return self.features(x).conj().T @ self.features(x2)
        return self.require_limit().values(self, self.chart("x", x), self.chart("x2", x2))

    # Geometry

    def to_flat(self, x: ArrayLike) -> Array:
        """Change positions to flat coordinates, in which the Fisher–Rao distance is Euclidean.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n, d)
        """
        self.require_flat()
        return self.chart("x", x) @ self.shear

    def from_flat(self, u: ArrayLike) -> Array:
        """Change flat coordinates to positions: the inverse of `to_flat`.

        Parameters
        ----------
        u : array_like, shape (n, d)
            Points in flat coordinates.

        Returns
        -------
        ndarray, shape (n, d)
        """
        self.require_flat()
        return self.from_chart(points("u", u, self.dim) @ self.unshear)

    def distance(self, x: ArrayLike, x2: ArrayLike) -> Array:
        """Compute Fisher–Rao distances, pair by pair.

        Parameters
        ----------
        x, x2 : array_like, shape (n, d)
            Positions. Either may be a single one.

        Returns
        -------
        ndarray, shape (n,)
        """
        first, second = self.chart("x", x), self.chart("x2", x2)
        if len(first) != len(second) and 1 not in (len(first), len(second)):
            raise ValueError(f"x has {len(first)} points and x2 has {len(second)}. Give as many of each.")
        return np.linalg.norm(self.offsets(first, second), axis=-1)

    def separation(self, spikes: Spikes) -> float:
        """Find the smallest Fisher–Rao distance between two spikes.

        Parameters
        ----------
        spikes : Spikes

        Returns
        -------
        float
            Infinite for fewer than two spikes.
        """
        u = self.locate("spikes", spikes)
        return float(self.distances(u, u)[np.triu_indices(len(u), 1)].min(initial=np.inf))

    def metric(self, x: ArrayLike) -> Array:
        """Evaluate the Fisher–Rao metric tensor.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n, d, d)
        """
        u, step = self.chart("x", x), 1e-4
        stretch = 2 * step / (self.from_chart(u + step) - self.from_chart(u - step)) / self.stretch(u)
        return stretch[:, :, None] * (self.shear @ self.shear.T) * stretch[:, None, :]

    @property
    def radius(self) -> float:
        """The radius of a spike's near region: the limit kernel's r_near, or else the Gaussian one."""
        return (self.limit or GaussianKernel).radius

    def ball(self, centre: ArrayLike, radius: float | None = None) -> Array:
        """Trace the edge of a Fisher–Rao ball, in one or two dimensions.

        It is cut off at the domain's edge, unless the metric is curved. On a torus it is not wrapped, so it
        may reach past the seam.

        Parameters
        ----------
        centre : float or array_like of shape (d,)
            The ball's centre.
        radius : float, optional
            By default the operator's `radius`.

        Returns
        -------
        ndarray, shape (n, d)
            The two ends in 1-D, or a closed outline in 2-D.
        """
        if self.dim > 2:
            raise ValueError(
                f"A ball has an outline only in 1 or 2 dimensions, not {self.dim}. Use distance."
            )
        angles = np.linspace(0, 2 * np.pi, OUTLINE)
        unit = np.c_[np.cos(angles), np.sin(angles)] if self.dim == 2 else np.array([[-1.0], [1.0]])
        reach = self.radius if radius is None else positive("radius", radius)
        edge = self.travel(self.chart("centre", centre)[:1], reach * unit)
        return self.from_chart(edge if self.periodic or self.curved else self.confine(edge))

    def geodesic(self, x: ArrayLike, x2: ArrayLike) -> Array:
        """Trace the shortest path between two positions. It may leave the domain, or cross a torus's seam.

        Parameters
        ----------
        x, x2 : float or array_like of shape (d,)
            Its ends.

        Returns
        -------
        ndarray, shape (n, d)
            Points at equal Fisher–Rao distances, from `x` to `x2`.
        """
        start, end = self.chart("x", x), self.chart("x2", x2)
        if len(start) != 1 or len(end) != 1:
            raise ValueError(f"x and x2 must be one point each, not {len(start)} and {len(end)}.")
        return self.from_chart(
            self.travel(start, np.linspace(0, 1, OUTLINE)[:, None] * self.offsets(end, start))
        )

    # The rest serves the solver and the certificates, and may change. Points in the chart are not checked.

    @cached_property
    def box(self) -> Array:
        """The domain in the chart, shape (d, 2)."""
        return np.sort(self.to_chart(self.domain.T).T, axis=1)

    @cached_property
    def unshear(self) -> Array:
        """From flat coordinates to the chart."""
        return np.linalg.inv(self.shear)

    def chart(self, name: str, x: ArrayLike) -> Array:
        """Check a caller's positions, and return them in the chart, shape (n, d).

        Parameters
        ----------
        name : str
            What an error message calls the argument.
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.
        """
        with np.errstate(all="ignore"):
            u = self.to_chart(points(name, x, self.dim))
        if not np.isfinite(u).all():
            raise InputError(
                f"{name} has a point where the operator is undefined. Keep to {self.domain.tolist()}.", name
            )
        return u

    def locate(self, name: str, spikes: Spikes) -> Array:
        """Check that spikes lie in the domain, and return their positions in the chart, shape (s, d).

        Parameters
        ----------
        name : str
            What an error message calls the argument.
        spikes : Spikes
        """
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
        """Return the same measure, with coincident spikes added up and those of amplitude 0 left out.

        Parameters
        ----------
        name : str
            What an error message calls the argument.
        spikes : Spikes
        """
        u = self.locate(name, spikes)
        sums = np.zeros_like(spikes.amplitudes)
        if len(u):
            np.add.at(sums, (self.distances(u, u) < COINCIDENT).argmax(axis=1), spikes.amplitudes)
        return Spikes(spikes.positions.reshape(u.shape)[sums != 0], sums[sums != 0])

    def positions(self, u: Array) -> Array:
        """Apply `from_chart`, and clip what rounding has put past the domain's ends.

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.
        """
        return self.from_chart(u).clip(*self.domain.T)

    def confine(self, u: Array) -> Array:
        """Bring points into the domain: wrap them on a torus, and otherwise clip them.

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.
        """
        low, high = self.box.T
        return low + (u - low) % (high - low) if self.periodic else u.clip(low, high)

    def leaving(self, u: Array, direction: Array) -> Array:
        """Mark the coordinates that sit on the domain's edge and are heading out of it, shape (n, d).

        Parameters
        ----------
        u, direction : ndarray, shape (n, d)
            Points in the chart, and the way that each would move.
        """
        low, high = self.box.T
        return (((u <= low) & (direction < 0)) | ((u >= high) & (direction > 0))) & (not self.periodic)

    def chart_offsets(self, u: Array, origins: Array) -> Array:
        """Compute u − origins in the chart, the short way round on a torus.

        Parameters
        ----------
        u, origins : ndarray, shape (..., d)
            Points in the chart. They broadcast against each other.
        """
        offsets, period = u - origins, self.box[:, 1] - self.box[:, 0]
        return offsets - period * np.round(offsets / period) if self.periodic else offsets

    def offsets(self, u: Array, origins: Array) -> Array:
        """Compute the geodesics from `origins` to `u`, as vectors whose norm is the Fisher–Rao distance.

        Parameters
        ----------
        u, origins : ndarray, shape (..., d)
            Points in the chart. They broadcast against each other.
        """
        return self.chart_offsets(u, origins) @ self.shear

    def travel(self, u: Array, offsets: Array) -> Array:
        """Follow geodesics, and return their ends in the chart: the inverse of `offsets`.

        Parameters
        ----------
        u, offsets : ndarray, shape (..., d)
            Their starts in the chart, and their vectors. They broadcast against each other.
        """
        return u + offsets @ self.unshear

    def stretch(self, u: Array) -> Array:
        """Evaluate the step along each axis of the chart that is a Fisher–Rao distance of 1, shape (..., d).

        Parameters
        ----------
        u : ndarray, shape (..., d)
            Points in the chart.
        """
        return np.ones(u.shape)

    @property
    def strips(self) -> list[Array]:
        """Boxes (d, 2) that make up the chart. In each, `stretch` is near its value at the low corner."""
        return [self.box]

    def distances(self, u: Array, others: Array) -> Array:
        """Compute the Fisher–Rao distance from every point to every other, shape (n, k).

        Parameters
        ----------
        u, others : ndarray, shapes (n, d) and (k, d)
            Points in the chart.
        """
        return np.sqrt((self.offsets(u[:, None], others) ** 2).sum(axis=-1))

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        return "more measurements"

    def require_flat(self) -> None:
        if self.curved:
            raise InputError(
                f"{type(self).__name__} has a curved metric, so no coordinates are flat. Use distance, ball "
                "and geodesic, and draw it in its own coordinates.",
                "flat",
            )

    def require_limit(self) -> LimitKernel:
        if self.limit is None:
            raise ValueError(
                f"{type(self).__name__} has no limit kernel. Use its features, or set its `limit`."
            )
        return self.limit

    # η = Σ conj(φₖ) pₖ. These defaults serve any operator; the built-in ones have faster and tighter ones.

    def values(self, u: Array) -> Array:
        """Evaluate the features without their derivatives, shape (n, m).

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.
        """
        return self.jet(u)[0]

    def forward(self, u: Array, amplitudes: Array) -> Array:
        """Evaluate Φμ, shape (m,).

        Parameters
        ----------
        u, amplitudes : ndarray, shapes (n, d) and (n,)
            The spikes, in the chart.
        """
        return amplitudes @ self.values(u)

    @property
    def footprint(self) -> int:
        """The entries of memory that `adjoint` needs for each point."""
        return self.m

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        """Evaluate η and its first two derivatives at n × k points, with the shifts running fastest.

        Parameters
        ----------
        dual : ndarray, shape (m,)
            The coefficients p of η = Σ conj(φₖ) pₖ.
        u, shifts : ndarray, shapes (n, d) and (k, d)
            Every point of the chart is moved by every shift.
        """
        return tuple((part @ dual.conj()).conj() for part in self.jet(shifted(u, shifts)))

    def tangents(self, u: Array, dual: Array) -> tuple[Jet, Jet]:
        """Evaluate what a Newton step needs: the features with their first derivatives, and η's jet.

        Only inner products of the former are used, so any shorter rows with the same ones will do.

        Parameters
        ----------
        u : ndarray, shape (n, d)
            Points in the chart.
        dual : ndarray, shape (m,)
            The coefficients p of η = Σ conj(φₖ) pₖ.
        """
        jet = self.jet(u)
        return jet[:2], tuple((part @ dual.conj()).conj() for part in jet)

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        """Evaluate η on a grid, flattened.

        Parameters
        ----------
        dual : ndarray, shape (m,)
            The coefficients p of η = Σ conj(φₖ) pₖ.
        axes : sequence of ndarray
            The grid's evenly spaced chart coordinates along each axis.
        order : {0, 2}
            0 for a tuple of the values alone; 2 for the first and second derivatives too.
        """
        in_place = np.zeros((1, self.dim))
        return in_blocks(lambda u: self.adjoint(dual, u, in_place)[: order + 1], lattice_points(axes), self.m)

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array | float:
        """Bound |η − its second-order Taylor polynomial| on each cell, or on all with one number.

        Parameters
        ----------
        dual : ndarray, shape (m,)
            The coefficients p of η = Σ conj(φₖ) pₖ.
        centres, half : ndarray, shapes (n, d) and (d,)
            The cells are the boxes ``centres ± half`` in the chart.
        hessians : ndarray, shape (n, d, d)
            η's second derivatives at the centres.
        """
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
