"""A probability current at one time, with its error.

`tol` does not cover it. Near a balance it is the small difference of two large terms, drift and spreading.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.results.law import Law
from psdviz.sde.results.laws import Laws

# As shares of the peak: the error that is allowed, and that below which no better current is looked for.
ALLOWED, SOUND = 0.05, 0.01
# The lines along each axis on which a model is probed, and the points on each.
LINES, POINTS = 10, 32
# The probability that they leave out at each end. Beside a wall, a model's slopes are loose.
TAIL, TAIL_AT_A_WALL = 0.005, 0.05
# In this share of the first window, the residual is mostly that of ∂p/∂t, which only a line's current uses.
OPENING = 0.25
# With this, the estimate covers the true error in 98% of random linear systems.
MARGIN = 1.4


@dataclass(frozen=True)
class Current:
    """`at` gives the vectors (n, d) at points (n, d). `error` is absolute, like `peak`."""

    at: Callable[[Array], Array]
    peak: float
    error: float

    @classmethod
    def of_model(cls, laws: Laws, t: float, law: Law) -> Self:
        """The residual is the divergence of the error, so its integral along an axis measures that."""
        terms, first = laws.terms(t), laws.pieces[0]
        begun = first.start + OPENING * (first.end - first.start)
        probed = laws.terms(begun) if law.dim > 1 and t < begun else terms
        spans = np.array([_span(law, axis) for axis in range(law.dim)])
        count, points = (LINES, POINTS) if law.dim > 1 else (1, 4 * POINTS)
        anchors = scipy.stats.qmc.Halton(law.dim, scramble=False).fast_forward(1).random(count)
        shares = np.tile(anchors[:, None], (law.dim, 1, points, 1))
        for axis, along in enumerate(shares):
            along[..., axis] = np.linspace(0, 1, points)
        widths = np.ptp(spans, axis=1)
        x = (spans[:, 0] + shares * widths).reshape(-1, law.dim)
        misfits = np.cumsum(probed.residual(x).reshape(law.dim, count, points), axis=2)
        error = MARGIN * np.min(np.abs(misfits).max(axis=(1, 2)) * widths) / (points - 1)
        return cls(terms.current, float(np.linalg.norm(terms.current(x), axis=1).max()), float(error))

    def is_within(self, share: float) -> bool:
        return self.error <= share * self.peak


def _span(law: Law, axis: int) -> Array:
    marginal = law.marginal(axis)
    tails = np.where(np.isfinite(marginal.support[0]), TAIL_AT_A_WALL, TAIL)
    return np.asarray(marginal.ppf([tails[0], 1 - tails[1]]))
