"""Samples of a blur, on a line or on the pixels of an image."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, Seed, box, count, finite_array
from psdviz.spikes.operators.base import MAX_MEASUREMENTS, Operator, in_blocks, shifted
from psdviz.spikes.operators.jets import Jet, assemble_jet
from psdviz.spikes.operators.kernels import GaussianKernel
from psdviz.spikes.operators.profiles import Analytic, Measured, SpreadFunction

BORDER = 3.0  # Widths by which an even grid of samples reaches past the domain, to see a spike at its edge.
NODE_STEP = 0.5  # In the chart, between the nodes at which η's third derivative is bounded.
GRID_GAIN = 8  # A point of a grid costs this many times less than one on its own.
LARGEST_CELL = 0.25  # The half-width of the search's first cells.


class Blur(Operator):
    """Spikes seen through a blur, and sampled along a line or on a grid of pixels.

    The measurements of an image run row by row: ``y.reshape(op.grid)[i, j]`` is the sample at
    ``(samples[0][j], samples[1][i])``. The features are scaled so that dense samples give K(x, x) = 1.

    Parameters
    ----------
    width : float, one per axis, or None
        A Gaussian's standard deviation, or a Lorentzian's half-width. None for a measured `shape`.
    domain : list of (float, float)
        The low and high end of each axis, of which there are one or two.
    m : int, optional
        Take this many samples, evenly over the domain and three widths beyond it. In the plane it is
        rounded to a square.
    samples : array_like, or one for each axis, optional
        In place of `m`, the coordinates of the samples.
    shape : {"gaussian", "lorentzian"} or array_like, default "gaussian"
        In the plane, a named shape is the product of one along each axis. An array is a measured response,
        at the spacing of the `samples`, whose middle marks the spike's position.
    binned : bool, default False
        Each sample is the mean over its pixel, and not the value at its centre.

    Attributes
    ----------
    samples : list of ndarray
        The samples' coordinates along each axis.
    grid : tuple of int
        The shape of the measurements, as a signal or an image.

    Examples
    --------
    >>> from psdviz.spikes import Blur, Spikes, blasso
    >>> op = Blur(0.05, [(0, 1)], m=60)
    >>> y = op.measure(Spikes([0.46, 0.54], [1, 1]))  # one hump
    >>> blasso(op, y, lam=1e-5, kind="positive").spikes.positions.ravel().round(3).tolist()
    [0.46, 0.54]
    """

    fault = None

    def __init__(
        self,
        width: ArrayLike | None,
        domain: ArrayLike,
        *,
        m: int | None = None,
        samples: ArrayLike | Sequence[ArrayLike] | None = None,
        shape: str | ArrayLike = "gaussian",
        binned: bool = False,
    ) -> None:
        ends = box("domain", domain)
        dim = count("The number of axes in domain", len(ends), most=2)
        named = isinstance(shape, str)
        if (m is None) == (samples is None) or (m is not None and not named):
            raise InputError("Give either m or samples; a measured shape needs samples.", "m")
        widths = checked_widths(width, dim, named)
        if samples is None:
            side = round(count("m", m, most=MAX_MEASUREMENTS) ** (1 / dim))
            lows, highs = ends.T + BORDER * widths * [[-1], [1]]
            steps = (highs - lows) / side
            axes = list((lows + steps * (np.arange(side)[:, None] + 0.5)).T)
        else:
            axes = checked_samples(samples, dim)
            steps = mean_steps(axes)
        profile = (
            Analytic(shape, widths, steps if binned else None)
            if isinstance(shape, str)
            else Measured(shape, steps)
        )
        self._arrange(profile, ends, axes, steps)
        self._even = (width, shape, binned) if samples is None else None
        if named and shape == "gaussian" and not binned:
            self.limit = GaussianKernel()

    def _arrange(self, profile: SpreadFunction, domain: Array, samples: list[Array], steps: Array) -> None:
        self.profile, self.samples, self.steps = profile, samples, steps
        self.scale = np.sqrt(np.diag(profile.metric))
        super().__init__(domain, shear=np.linalg.cholesky(profile.metric / np.outer(self.scale, self.scale)))
        self.grid = tuple(len(axis) for axis in reversed(samples))
        self.m, self.gain = int(np.prod(self.grid)), np.sqrt(steps.prod()) / profile.norm

    def to_chart(self, x: Array) -> Array:
        return (x - self.domain[:, 0]) * self.scale

    def from_chart(self, u: Array) -> Array:
        return u / self.scale + self.domain[:, 0]

    def values(self, u: Array) -> Array:
        return on_samples([self.factors(axis, u[:, axis], 0)[0] for axis in range(self.dim)])

    def forward(self, u: Array, amplitudes: Array) -> Array:
        return added([self.factors(axis, u[:, axis], 0)[0] for axis in range(self.dim)], amplitudes).ravel()

    @property
    def footprint(self) -> int:
        return 3 * sum(self.grid)

    def jet(self, u: Array) -> Jet:
        factors = [self.factors(axis, u[:, axis], 2) for axis in range(self.dim)]
        return assemble_jet(
            lambda orders: on_samples([each[order] for each, order in zip(factors, orders, strict=True)]),
            self.dim,
        )

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        points = shifted(u, shifts)
        # Cells of a grid repeat their coordinates, so the grid through all the points may be the cheaper.
        axes, where = zip(*(np.unique(column, return_inverse=True) for column in points.T), strict=True)
        sizes = [len(axis) for axis in axes]
        if np.prod(sizes) <= GRID_GAIN * len(points):
            return tuple(
                part[np.ravel_multi_index(where, sizes)] for part in self.adjoint_on_grid(dual, axes, 2)
            )
        rows = (self.factors(0, axes[0], 2) @ dual.reshape(self.grid).T)[:, :, where[0]]
        down = self.factors(1, axes[1], 2)[:, :, where[1]]
        return assemble_jet(lambda orders: np.einsum("rni,rni->n", rows[orders[0]], down[orders[1]]), 2)

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        down = self.factors(1, axes[1], order) if self.dim == 2 else None

        def slab(first: Array) -> Jet:
            rows = self.factors(0, first, order) @ dual.reshape(self.grid).T

            def derivative(orders: tuple[int, ...]) -> Array:
                if down is None:
                    return rows[orders[0], 0]
                return (rows[orders[0]] @ down[orders[1]].transpose(0, 2, 1)).sum(axis=0).ravel()

            return assemble_jet(derivative, self.dim) if order else (derivative((0,) * self.dim),)

        return in_blocks(slab, axes[0], len(self.samples[0]))

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array:
        # A blur is local, so only the entries of the dual that lie near a cell can bend η there.
        sizes = np.abs(dual).reshape(self.grid).T
        scales = half[:, None] ** np.arange(4) / [1, 1, 2, 6]
        rows = self._envelopes[0] @ sizes
        if self.dim == 1:
            bounds = scales[0, 3] * rows[3, 0]
        else:
            weights = (scales[0] * scales[1, ::-1])[:, None, None, None]
            bounds = ((weights * rows) @ self._envelopes[1][::-1].transpose(0, 1, 3, 2)).sum(axis=(0, 1))
        return bounds[tuple(np.rint(centres / NODE_STEP).astype(int).T)]

    @cached_property
    def _envelopes(self) -> list[Array]:
        """By axis, bounds on the factors' derivatives in any cell at each node: (4, r, nodes, samples)."""
        bounds = []
        for axis, (length, scale) in enumerate(zip(self.box[:, 1], self.scale, strict=True)):
            offsets = self._offsets(axis, np.arange(0, length + 2 * NODE_STEP, NODE_STEP))
            envelopes = self.profile.envelopes(axis, offsets, (NODE_STEP / 2 + LARGEST_CELL) / scale)
            bounds.append(envelopes * np.abs(self._chain[axis]))
        return bounds

    def _offsets(self, axis: int, u: Array) -> Array:
        return self.samples[axis] - self.domain[axis, 0] - u[:, None] / self.scale[axis]

    @cached_property
    def _chain(self) -> Array:
        """By axis and order, from the profile's derivatives in an offset to the features' in the chart."""
        factors = self.gain ** np.eye(self.dim, 1) * (-self.scale[:, None]) ** -np.arange(4)
        return factors[..., None, None, None]

    def factors(self, axis: int, u: Array, order: int) -> Array:
        """Evaluate the features' factors along one axis: shape (order + 1, r, n, samples), summed over r.

        Parameters
        ----------
        axis : int
            The axis.
        u : ndarray, shape (n,)
            Chart coordinates on it.
        order : int
            The highest derivative that is wanted.
        """
        return self.profile.factors(axis, self._offsets(axis, u), order) * self._chain[axis, : order + 1]

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        return "more samples"

    def redraw(self, m: int | None = None, rng: Seed = None) -> Operator:
        if m is None or self._even is None:
            return super().redraw(m)
        width, shape, binned = self._even
        return Blur(width, self.domain, m=m, shape=shape, binned=binned)

    def __repr__(self) -> str:
        widths = self.profile.widths
        return (
            f"Blur({widths.item() if self.dim == 1 else widths.tolist()}, {self.domain.tolist()}, m={self.m})"
        )


def on_samples(factors: Sequence[Array]) -> Array:
    """Σᵣ Πᵢ of factors of shape (r, n, samples on axis i), row by row: shape (n, m)."""
    if len(factors) == 1:
        return factors[0][0]
    along, down = factors
    products = (row[:, :, None] * column[:, None] for row, column in zip(down, along, strict=True))
    return reduce(np.add, products).reshape(along.shape[1], along.shape[2] * down.shape[2])


def added(factors: Sequence[Array], amplitudes: Array) -> Array:
    """`amplitudes @ on_samples(factors)`, as a signal or an image."""
    if len(factors) == 1:
        return amplitudes @ factors[0][0]
    along, down = factors
    return ((down * amplitudes[:, None]).transpose(0, 2, 1) @ along).sum(axis=0)


def mean_steps(axes: Sequence[Array]) -> Array:
    return np.array([np.ptp(axis) / (len(axis) - 1) for axis in axes])


def checked_widths(width: ArrayLike | None, dim: int, named: bool) -> Array:
    if not named:
        if width is not None:
            raise InputError("A measured shape has its own width, so leave width out.", "width")
        return np.zeros(dim)
    widths = finite_array("width", width)  # type: ignore[arg-type]
    if widths.shape not in ((), (1,), (dim,)) or (widths <= 0).any():
        raise InputError(f"width must be a number above 0, or one per axis, not {widths.tolist()}.", "width")
    return np.full(dim, widths)


def checked_samples(samples: ArrayLike | Sequence[ArrayLike], dim: int) -> list[Array]:
    given = list(samples) if dim == 2 and isinstance(samples, Sequence | np.ndarray) else [samples]
    axes = [finite_array("samples", axis).squeeze().copy() for axis in given[: dim + 1]]  # type: ignore[arg-type]
    if len(axes) != dim or any(axis.ndim != 1 or not axis.size or not np.ptp(axis) for axis in axes):
        raise InputError("samples must list two or more different coordinates for each axis.", "samples")
    count("The number of samples", np.prod([float(len(axis)) for axis in axes]), most=MAX_MEASUREMENTS)
    return axes
