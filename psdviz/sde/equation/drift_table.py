"""A drift known only at some points, approximated in a Gaussian kernel space."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.threads import one_blas_thread
from psdviz.psd.expansion import in_chunks
from psdviz.psd.kernel import kernel
from psdviz.sde.errors import blaming

MAX_ROWS = 100_000
MAX_CENTRES = 80
# A longer table is averaged in this many bins, which loses almost nothing at the kernels' width.
BINS = 2000
RIDGES = np.logspace(-12, 5, 35)
# The tangent is taken where its slope is known: to this share of itself, or of the table's overall slope. It
# is never taken further in than this share of the rows.
SLOPE_ERROR, MOST_DISTRUSTED = 0.2, 0.1
# A result is flagged if more than this share of its law is beyond the table.
MOST_GUESSED = 0.05
BEYOND_THE_TABLE = (
    "Much of the law lies beyond the drift's table, where the drift is a guess. Extend the table."
)


@dataclass(frozen=True, repr=False, eq=False)
class TableDrift:
    """μ̂(x) = a line + Σ wⱼ exp(−η (x − cⱼ)²) between `ends`, and its tangent beyond them.

    Attributes
    ----------
    x, values : ndarray
        The table, sorted by x.
    centres, eta, weights, line
        The cⱼ, η and wⱼ, and the line's slope and its value at the first x.
    error_estimate : float
        Of μ̂'s root mean square error over the table's x. For noisy values it is far below their noise.
    ends : ndarray
        The table's first and last x or, if its outer rows are too few for their noise, points further in.
    """

    x: Array
    values: Array
    centres: Array
    eta: float
    weights: Array
    line: Array
    error_estimate: float
    ends: Array

    def __call__(self, points: ArrayLike, t: float = 0.0) -> Array:
        """μ̂, in the shape of `points`.

        Parameters
        ----------
        points : array_like
            Values of x.
        t : float, optional
            Ignored, since a table does not depend on time.
        """
        x = np.asarray(points, dtype=float)
        inside = np.clip(x, *self.ends).ravel()
        value = in_chunks(
            lambda part: kernel(inside[part], self.centres, self.eta) @ self.weights,
            x.size,
            len(self.centres),
        )
        slopes = _kernel_slopes(self.ends, self.centres, self.eta)
        beyond = x.ravel() - inside
        value += beyond * (slopes @ self.weights)[(beyond > 0).astype(int)]
        return value.reshape(x.shape) + np.polyval(self.line, x - self.x[0])

    def guessed(self, x: Array, masses: Array) -> float:
        """The largest share of a law that lies beyond the table, unless that is too small to matter.

        Parameters
        ----------
        x : ndarray, shape (n,) or (k, n)
            Points.
        masses : ndarray, shape (k, n)
            Those of k laws at them.
        """
        shares = np.vecdot(masses, (x < self.x[0]) | (x > self.x[-1])) / masses.sum(axis=1)
        return float(np.where(shares > MOST_GUESSED, shares, 0).max())

    def __repr__(self) -> str:
        return (
            f"TableDrift({len(self.x)} points on [{self.x[0]:.4g}, {self.x[-1]:.4g}], η = {self.eta:.3g}, "
            f"error about {self.error_estimate:.2g})"
        )


@one_blas_thread
def fit_drift(x: ArrayLike, values: ArrayLike) -> TableDrift:
    """Kernel ridge regression of a 1-D drift, with its bandwidth and ridge chosen by cross-validation.

    Parameters
    ----------
    x : array_like
        Where the drift was measured, in any order.
    values : array_like
        The drift there, which may be noisy.

    Returns
    -------
    TableDrift
        A drift for an `SDE`.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz import SDE, Brownian, Point, fit_drift, stationary
    >>> x = np.linspace(-4, 4, 25)
    >>> law = stationary(SDE(fit_drift(x, -2 * x), Brownian(1), Point(0)))
    >>> print(f"{law.std():.2f}")
    0.50
    """
    with blaming("drift"):
        points, drift = checks.finite_array("x", x).ravel(), checks.finite_array("values", values).ravel()
        if len(points) != len(drift):
            raise ValueError(f"x has {len(points)} entries and values has {len(drift)}. They must match.")
        checks.count("The number of rows", len(points), most=MAX_ROWS)
        distinct = np.unique(points)
        if len(distinct) < 4:
            raise ValueError(f"A drift table needs at least 4 different values of x, not {len(distinct)}.")
    order = np.lexsort((drift, points))
    points, drift = points[order], drift[order]
    line = np.polyfit(points - points[0], drift, 1)
    at, remainder, rows = _binned(points, drift - np.polyval(line, points - points[0]))
    distinct = np.unique(at)
    centres = distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), MAX_CENTRES)).round().astype(int)]
    widths = np.ptp(points) * np.geomspace(1.5 / len(centres), 1, 14)
    fit = min(
        (_Ridge(at, remainder, rows, centres, width**-2) for width in widths), key=lambda one: one.score
    )
    # Further in, and further in, until the slope is known.
    slopes = _kernel_slopes(at, centres, fit.eta)
    typical = np.std(np.polyval(line, at - points[0]) + kernel(at, centres, fit.eta) @ fit.weights) / np.ptp(
        at
    )
    known = fit.standard_errors(slopes) < SLOPE_ERROR * np.maximum(
        np.abs(slopes @ fit.weights + line[0]), typical
    )
    inner = np.minimum(np.cumsum(rows), np.cumsum(rows[::-1])[::-1]) > MOST_DISTRUSTED * len(points)
    return TableDrift(
        points, drift, centres, fit.eta, fit.weights, line, fit.error, at[known | inner][[0, -1]]
    )


def _kernel_slopes(x: Array, centres: Array, eta: float) -> Array:
    return -2 * eta * np.subtract.outer(x, centres) * kernel(x, centres, eta)


def _binned(x: Array, values: Array) -> tuple[Array, Array, Array]:
    """The mean x and value of each bin that has rows, and their number.

    Rows at one x share a bin, or each would vouch for the other when it is left out.
    """
    keys = x if len(np.unique(x)) <= BINS else np.floor((x - x[0]) / np.ptp(x) * BINS)
    _, bins, rows = np.unique(keys, return_inverse=True, return_counts=True)
    return np.bincount(bins, x) / rows, np.bincount(bins, values) / rows, rows


class _Ridge:
    """The fit of one bandwidth, at the ridge with the least leave-one-out `score`.

    Values weigh by their rows.
    """

    def __init__(self, x: Array, values: Array, rows: Array, centres: Array, eta: float) -> None:
        # Nyström features, in which the kernel space's norm is Euclidean.
        spectrum, vectors = linalg.eigh(kernel(centres, centres, eta))
        kept = spectrum > 1e-13 * spectrum[-1]
        to_weights, values = vectors[:, kept] / np.sqrt(spectrum[kept]), np.sqrt(rows) * values
        left, singular, right = linalg.svd(
            np.sqrt(rows)[:, None] * kernel(x, centres, eta) @ to_weights, full_matrices=False
        )
        shrink = singular[:, None] ** 2 / np.add.outer(singular**2, RIDGES)
        leverages = left**2 @ shrink
        left_out = (values[:, None] - left @ (shrink * (left.T @ values)[:, None])) / np.maximum(
            1 - leverages, 1e-12
        )
        best = int(np.square(left_out).sum(axis=0).argmin())
        squares, ridge = np.square(left_out[:, best]), RIDGES[best]
        self.eta, self.score = eta, float(squares.mean())
        self.weights = to_weights @ right.T @ (singular / (singular**2 + ridge) * (left.T @ values))
        # A row's miss is mostly its own noise, unless its leverage is high: then it is the fit's error.
        line = linalg.orth(np.sqrt(rows)[:, None] * np.vander((x - x[0]) / np.ptp(x), 2))
        with_the_line = 1 - (1 - leverages[:, best]) * (1 - np.square(line).sum(axis=1))
        self.error = float(np.sqrt(with_the_line @ squares / rows.sum()))
        noise = np.sqrt(np.mean(squares * (1 - leverages[:, best])))
        self._posterior = noise * to_weights @ right.T / np.sqrt(singular**2 + ridge)

    def standard_errors(self, functionals: Array) -> Array:
        """Of these linear functions (n, centres) of the weights, as a Gaussian process has them."""
        return np.linalg.norm(functionals @ self._posterior, axis=1)
