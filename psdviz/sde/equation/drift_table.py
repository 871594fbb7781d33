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
# Rows that choose the bandwidth and the ridge; the final fit uses all of them.
SELECTION_ROWS = 1000
RIDGES = np.logspace(-12, 1, 27)


@dataclass(frozen=True, repr=False, eq=False)
class TableDrift:
    """μ̂(x) = a line + Σ wⱼ exp(−η (x − cⱼ)²) over the table, and its tangent beyond either end.

    Attributes
    ----------
    x, values : ndarray
        The table, sorted by x.
    centres, eta, weights, line
        The cⱼ, η and wⱼ, and the line's slope and its value at the first x.
    error_estimate : float
        The leave-one-out root mean square error, in the drift's units.
    """

    x: Array
    values: Array
    centres: Array
    eta: float
    weights: Array
    line: Array
    error_estimate: float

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
        inside = np.clip(x, self.x[0], self.x[-1]).ravel()
        value = in_chunks(
            lambda part: kernel(inside[part], self.centres, self.eta) @ self.weights,
            x.size,
            len(self.centres),
        )
        ends = self.x[[0, -1]]
        slopes = -2 * self.eta * np.subtract.outer(ends, self.centres) * kernel(ends, self.centres, self.eta)
        beyond = x.ravel() - inside
        value += beyond * (slopes @ self.weights)[(beyond > 0).astype(int)]
        return value.reshape(x.shape) + np.polyval(self.line, x - self.x[0])

    def __repr__(self) -> str:
        return (
            f"TableDrift({len(self.x)} points on [{self.x[0]:.4g}, {self.x[-1]:.4g}], η = {self.eta:.3g}, "
            f"leave-one-out error {self.error_estimate:.2g})"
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
    remainder = drift - np.polyval(line, points - points[0])
    centres = distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), MAX_CENTRES)).round().astype(int)]
    some = np.linspace(0, len(points) - 1, min(len(points), SELECTION_ROWS)).round().astype(int)
    widths = np.ptp(points) * np.geomspace(1.5 / len(centres), 1, 14)
    candidates = [
        (*_cross_validated(points[some], remainder[some], centres, width**-2), width**-2) for width in widths
    ]
    error, ridge, eta = min(candidates)
    features, to_weights = _features(points, centres, eta)
    left, singular, right = linalg.svd(features, full_matrices=False)
    weights = to_weights @ right.T @ (singular / (singular**2 + ridge) * (left.T @ remainder))
    return TableDrift(points, drift, centres, eta, weights, line, error)


def _features(x: Array, centres: Array, eta: float) -> tuple[Array, Array]:
    """Nyström features, in which the kernel space's norm is Euclidean, and their kernel weights."""
    spectrum, vectors = linalg.eigh(kernel(centres, centres, eta))
    kept = spectrum > 1e-13 * spectrum[-1]
    to_weights = vectors[:, kept] / np.sqrt(spectrum[kept])
    return kernel(x, centres, eta) @ to_weights, to_weights


def _cross_validated(x: Array, values: Array, centres: Array, eta: float) -> tuple[float, float]:
    """The least leave-one-out error over the ridges, and that ridge."""
    left, singular, _ = linalg.svd(_features(x, centres, eta)[0], full_matrices=False)
    shrink = singular[:, None] ** 2 / np.add.outer(singular**2, RIDGES)
    residuals = values[:, None] - left @ (shrink * (left.T @ values)[:, None])
    errors = np.sqrt(np.mean(np.square(residuals / np.maximum(1 - left**2 @ shrink, 1e-12)), axis=0))
    return float(errors.min()), float(RIDGES[errors.argmin()])
