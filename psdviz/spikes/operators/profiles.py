"""The shape of one blurred spike: a function of unit area, held as a short sum of products over the axes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, reduce
from math import factorial, perm

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, special
from scipy.interpolate import make_interp_spline

from psdviz._core.checks import Array, InputError, choice, finite_array

FINE = 64  # Points for each width, in the tables from which integrals and bounds are read.
TABLE_REACH = 40.0  # In widths. Beyond it every profile only falls.
BETWEEN = 1.02  # Covers what a derivative can do between two points of a table.
MAX_RANK, RANK_TOLERANCE = 12, 1e-5
DEGREE = 5  # Of a measured response's spline.
MAX_RESPONSE = 100_000
OFF_CENTRE = 2.0  # A response that peaks more than this many widths from its middle is centred on its peak.
HALF_MAXIMUM = 2.355  # A Gaussian's full width at half its maximum, in standard deviations.


class SpreadFunction(ABC):
    """h(x) = Σᵣ Πᵢ fᵣᵢ(xᵢ). `widths` has its scale on each axis, and `reach` where it is negligible."""

    widths: Array
    reach: Array

    @abstractmethod
    def factors(self, axis: int, offsets: Array, order: int) -> Array:
        """fᵣᵢ and its derivatives up to `order`, which is at most 3: shape (order + 1, r, *offsets.shape)."""

    def envelopes(self, axis: int, offsets: Array, slack: float) -> Array:
        """Bounds on the size of `factors` to order 3, anywhere within `slack` of each offset."""
        grid, table = self._tables[axis]
        step = grid[1] - grid[0]
        highest = ndimage.maximum_filter1d(np.abs(table), 2 * int(slack / step) + 5, mode="nearest")
        return BETWEEN * highest[..., np.rint((offsets.clip(grid[0], grid[-1]) - grid[0]) / step).astype(int)]

    @cached_property
    def norm(self) -> float:
        """(∫ h²)^½."""
        return float(np.sqrt(self._product((), ())))

    @cached_property
    def metric(self) -> Array:
        """The Fisher–Rao metric of dense samples: ∫ ∇h ∇hᵀ / ∫ h²."""
        axes = range(len(self.widths))
        return np.array([[self._product((i,), (j,)) for j in axes] for i in axes]) / self.norm**2

    def _product(self, first: tuple[int, ...], second: tuple[int, ...]) -> float:
        """The integral of h's derivative along the axes `first` times that along `second`."""
        grams = (
            table[first.count(axis)] @ table[second.count(axis)].T * (grid[1] - grid[0])
            for axis, (grid, table) in enumerate(self._tables)
        )
        return float(reduce(np.multiply, grams).sum())

    @cached_property
    def _tables(self) -> list[tuple[Array, Array]]:
        grids = [self._table_grid(axis) for axis in range(len(self.widths))]
        return [(grid, self.factors(axis, grid, 3)) for axis, grid in enumerate(grids)]

    @abstractmethod
    def _table_grid(self, axis: int) -> Array: ...


def _gaussian(z: Array, orders: range) -> Array:
    z = z.clip(-12, 12)  # Subnormal numbers are slow.
    square = z * z
    bell = np.exp(-0.5 * square) / np.sqrt(2 * np.pi)
    slopes = (lambda: special.ndtr(z), lambda: bell, lambda: -z * bell)
    bends = (lambda: (square - 1) * bell, lambda: z * (3 - square) * bell)
    return np.array([(*slopes, *bends)[order]() for order in orders])


def _lorentzian(z: Array, orders: range) -> Array:
    square = z * z
    bell = 1 / (1 + square)
    slopes = (lambda: np.arctan(z), lambda: bell, lambda: -2 * z * bell**2)
    bends = (lambda: (6 * square - 2) * bell**3, lambda: 24 * z * (1 - square) * bell**4)
    return np.array([(*slopes, *bends)[order]() for order in orders]) / np.pi


# For each shape of width 1: the derivatives of its distribution function, and its reach.
SHAPES: dict[str, tuple[Callable[[Array, range], Array], float]] = {
    "gaussian": (_gaussian, 7.0),
    "lorentzian": (_lorentzian, 300.0),
}


class Analytic(SpreadFunction):
    """One of `SHAPES` along each axis. With `pixel`, it is averaged over a pixel of that size."""

    def __init__(self, shape: str, widths: Array, pixel: Array | None = None) -> None:
        self.shape, self.widths, self.pixel = choice("shape", shape, SHAPES), widths, pixel
        self.reach = SHAPES[shape][1] * widths + (0 if pixel is None else pixel / 2)

    def factors(self, axis: int, offsets: Array, order: int) -> Array:
        derivatives, width = SHAPES[self.shape][0], self.widths[axis]
        z, orders = offsets / width, range(order + 1)
        if self.pixel is None:
            values = derivatives(z, range(1, order + 2))
        else:
            step = self.pixel[axis] / width
            # On a row of pixels, each one's upper edge is the next one's lower edge.
            if z.size and z.ndim == 2 and np.abs(z[0, 1:] - z[0, :-1] - step).max(initial=0) < 1e-9 * step:
                edges = derivatives(np.concatenate([z - step / 2, z[:, -1:] + step / 2], axis=1), orders)
                values = (edges[..., 1:] - edges[..., :-1]) / step
            else:
                values = (derivatives(z + step / 2, orders) - derivatives(z - step / 2, orders)) / step
        return (values.T / width ** np.arange(1.0, order + 2)).T[:, None]

    def _table_grid(self, axis: int) -> Array:
        width = self.widths[axis]
        reach = min(self.reach[axis], TABLE_REACH * width)
        return np.linspace(-reach, reach, int(2 * FINE * reach / width) + 1)


class Measured(SpreadFunction):
    """A response that was sampled at these `steps`, as a signal or as an image, and is 0 beyond its ends."""

    PADDING = 12  # Zeros at each end, over which the spline's ringing dies out.

    def __init__(self, response: ArrayLike, steps: Array) -> None:
        values = _checked_response(response, len(steps)).T
        values = values / (values.sum() * steps.prod())
        top = np.unravel_index(values.argmax(), values.shape)
        lines = [np.moveaxis(values, axis, 0)[(..., *np.delete(top, axis))] for axis in range(values.ndim)]
        samples = np.array([_half_maximum_width(line) / HALF_MAXIMUM for line in lines])
        middle = (np.array(values.shape) - 1) / 2
        centre = np.array(top) if (np.abs(top - middle) > OFF_CENTRE * samples + 0.5).any() else middle
        self.widths, self._steps = samples * steps, steps
        self.reach = (np.maximum(centre, 2 * middle - centre) + self.PADDING) * steps
        self._starts = -(centre + self.PADDING) * steps
        self._pieces = [
            _pieces(np.pad(factor, [(self.PADDING,) * 2, (0, 0)])) for factor in _separated(values)
        ]

    def factors(self, axis: int, offsets: Array, order: int) -> Array:
        pieces, step = self._pieces[axis], self._steps[axis]
        places = ((offsets - self._starts[axis]) / step).clip(0, pieces.shape[2] - 1e-9)
        cells = places.astype(np.intp)
        within, powers = places - cells, pieces.take(cells, axis=2)
        values = np.zeros((order + 1, *powers.shape[1:]))
        for nu, value in enumerate(values):
            for power in range(DEGREE, nu - 1, -1):
                value *= within
                value += powers[power] * (perm(power, nu) / step**nu) if nu else powers[power]
        return values

    def _table_grid(self, axis: int) -> Array:
        reach = self.reach[axis]
        return np.linspace(-reach, reach, int(FINE / 2 * reach / self._steps[axis]) + 1)


def _pieces(samples: Array) -> Array:
    """The spline through these samples (n, r), as a polynomial after each: shape (DEGREE + 1, r, n − 1).

    At even steps no search is needed, which makes that several times faster than the spline itself.
    """
    flat = [(1, np.zeros(samples.shape[1])), (2, np.zeros(samples.shape[1]))]
    spline = make_interp_spline(np.arange(len(samples)), samples, k=DEGREE, bc_type=(flat, flat))
    return np.array([spline(np.arange(len(samples) - 1), nu).T / factorial(nu) for nu in range(DEGREE + 1)])


def _checked_response(response: ArrayLike, dim: int) -> Array:
    values = finite_array("shape", response)
    if values.ndim != dim or min(values.shape) < 3 or values.size > MAX_RESPONSE:
        raise InputError(
            f"shape must be a name like 'gaussian', or a {dim}-D response of 3 or more samples an axis and "
            f"at most {MAX_RESPONSE:,} in all, but has shape {values.shape}.",
            "shape",
        )
    rim = np.concatenate([np.moveaxis(values, axis, 0)[[0, -1]].ravel() for axis in range(dim)])
    if values.sum() <= 0 or np.median(rim) > values.max() / 2:
        raise InputError(
            "shape must be a peak that falls away towards its ends. Take its background off first.", "shape"
        )
    return values


def _half_maximum_width(line: Array) -> float:
    """In samples."""
    fine = np.interp(np.arange(-1, len(line), 1 / 16), np.arange(-1, len(line) + 1), np.pad(line, 1))
    return float((fine > line.max() / 2).sum() / 16)


def _separated(values: Array) -> list[Array]:
    """For each axis, the factors (samples, r) whose products add up to `values`."""
    if values.ndim == 1:
        return [values[:, None]]
    left, strengths, right = np.linalg.svd(values, full_matrices=False)
    rank = min((strengths > RANK_TOLERANCE * strengths[0]).sum(), MAX_RANK)
    return [left[:, :rank] * strengths[:rank], right[:rank].T]
