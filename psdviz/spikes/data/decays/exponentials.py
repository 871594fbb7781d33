"""The operator of a user's own sample times: a rate r has the feature exp(−r t), weighted and normalised.

In one dimension the Fisher–Rao distance is the arc length of that curve. The curve spans only a few dozen
dimensions, however many samples there are, so the data are projected onto those once.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import BarycentricInterpolator, CubicSpline, make_interp_spline
from scipy.linalg import qr

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.jets import Jet

SLOWEST = 1e-3  # Rate × the record's length. Anything slower is a constant, or a straight line.
FASTEST = 8.0  # Rate × the first gap between samples. Anything faster shows in the first sample alone.
# The first gap between samples counts as at least this share of the time to the third. A shorter one is a
# repeated measurement with jitter in its time, and says nothing of fast rates.
LEAST_GAP = 0.04
MAX_LOG_RANGE = 35.0
NODES_PER_LOG = 9  # exp(−e^ρ t) is bounded for |Im ρ| < π/2, so Chebyshev interpolation reaches 1e-12.
RANK_TOLERANCE = 1e-13
TABLE_STEP = 0.004  # In log r, for the arc length.
SPLINE_STEP = 0.01  # In arc length, for a quintic spline of the features that is good to 1e-11.
LEAST_ARC = 1e-9
ROWS_AT_ONCE = 4096
# Of the polynomials that replace the decays between a time and its double. Each degree divides their error
# by 3 + √8, so this reaches rounding error.
DEGREE = 20


def log_rates(elapsed: Array) -> tuple[float, float]:
    """The range that these times can show."""
    times = np.unique(elapsed)
    low = np.log(SLOWEST / times[-1])
    return low, min(np.log(FASTEST / max(times[1], LEAST_GAP * times[2])), low + MAX_LOG_RANGE)


class Exponentials(Operator):
    """`elapsed` starts at 0. With `offset`, a constant is projected out of the features and the data.

    `y` is the weighted data in the features' basis, and `outside` the squared norm of what is left of it.
    `curves` gives the decays (k, n) of some rates, if they are not plain exponentials. `curve` gives the
    features at some log rates, before they are normalised.
    """

    fault = None

    def __init__(
        self,
        elapsed: Array,
        y: Array,
        weights: Array,
        offset: bool,
        report: Report,
        curves: Callable[[Array], Array] | None = None,
    ) -> None:
        low, high = log_rates(elapsed)
        super().__init__([np.exp([low, high])])
        angles = np.linspace(np.pi, 0, int(NODES_PER_LOG * (high - low)) + 10)
        nodes = low + (high - low) * (1 + np.cos(angles)) / 2

        if curves is None:
            triangle = _triangle(elapsed, y, weights, np.exp(nodes), report)
        else:
            triangle = _upper(weights[:, None] * np.c_[np.ones(len(y)), curves(np.exp(nodes)).T, y])
        columns, data = triangle[int(offset) :, 1:-1], triangle[int(offset) :, -1]
        basis, strengths, _ = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), full_matrices=False)
        basis = basis[:, strengths > RANK_TOLERANCE * strengths[0]]
        self.y = data @ basis
        self.outside = float(np.linalg.norm(data - basis @ self.y) ** 2)
        barycentric = (-1.0) ** np.arange(len(nodes)) * np.r_[0.5, np.ones(len(nodes) - 2), 0.5]
        self.curve = BarycentricInterpolator(nodes, columns.T @ basis, wi=barycentric)
        self._tabulate(low, high)

    def _tabulate(self, low: float, high: float) -> None:
        def unit(logs: Array) -> Array:
            features = self.curve(logs)
            return features / np.linalg.norm(features, axis=1, keepdims=True)

        logs = np.linspace(low, high, int((high - low) / TABLE_STEP))
        chords = np.linalg.norm(np.diff(unit(logs), axis=0), axis=1)
        self._logs, self._arcs = logs, np.r_[0, np.cumsum(np.maximum(chords, LEAST_ARC))]
        knots = np.linspace(0, self._arcs[-1], int(self._arcs[-1] / SPLINE_STEP) + 12)
        self._spline = make_interp_spline(
            knots, unit(CubicSpline(self._arcs, logs)(knots).clip(low, high)), k=5
        )
        # A B-spline never exceeds its largest coefficient, so this bounds the third derivative.
        self._third = np.abs(self._spline.derivative(3).c).max(axis=0)

    def to_chart(self, x: Array) -> Array:
        return np.interp(np.log(x), self._logs, self._arcs)

    def from_chart(self, u: Array) -> Array:
        return np.exp(np.interp(u, self._arcs, self._logs))

    def values(self, u: Array) -> Array:
        return self._spline(u[:, 0])

    def jet(self, u: Array) -> Jet:
        return self._spline(u[:, 0]), self._spline(u, 1), self._spline(u[:, None], 2)

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> float:
        return self._third @ np.abs(dual) * half[0] ** 3 / 6


def _triangle(elapsed: Array, y: Array, weights: Array, rates: Array, report: Report) -> Array:
    """R in the QR factorisation of the weighted columns [1, exp(−r t) for each rate, y], block by block."""
    triangle, order = np.zeros((0, len(rates) + 2)), np.argsort(elapsed)
    for start in range(0, len(y), ROWS_AT_ONCE):
        report(start / len(y), "Projecting the samples")
        rows = order[start : start + ROWS_AT_ONCE]
        triangle = _upper(np.r_[triangle, _block(elapsed[rows], y[rows], weights[rows], np.r_[0, rates])])
    return triangle


def _block(times: Array, y: Array, weights: Array, rates: Array) -> Array:
    """The weighted columns at these rising times, or a few rows with the same inner products."""
    middle, half = (times[-1] + times[0]) / 2, (times[-1] - times[0]) / 2
    if not 0 < 2 * half <= times[0]:
        return weights[:, None] * np.c_[_decays(times, rates), y]
    # Within an octave of time, every decay is a polynomial of low degree.
    nodes = chebyshev.chebpts1(DEGREE + 1)
    coefficients = chebyshev.chebfit(nodes, _decays(middle + half * nodes, rates), DEGREE)
    short = _upper(weights[:, None] * np.c_[chebyshev.chebvander((times - middle) / half, DEGREE), y])
    return np.c_[short[:, :-1] @ coefficients, short[:, -1]]


def _decays(times: Array, rates: Array) -> Array:
    # The floor keeps subnormal numbers, which are slow, out of the factorisation.
    return np.exp(-np.minimum(np.outer(times, rates), 100))


def _upper(matrix: Array) -> Array:
    return qr(matrix, mode="r", check_finite=False)[0][: matrix.shape[1]]
