"""Smooth functions for a background: polynomials and, along a long signal, cubic splines."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.interpolate import BSpline

from psdviz._core.checks import Array
from psdviz.spikes.data.peaks.frame import Frame

STIFFNESS = 10.0  # Peak widths for each bend that a background may have. One with more would pass for peaks.
ORDERS = ((1, 2, 3, 4, 5, 7, 10, 14, 19), (1, 2, 3, 4, 5))  # To choose from, for a signal and for an image.
SAMPLES_EACH = 4


def orders(frame: Frame, widths: Array) -> list[int]:
    """Those that are smooth enough, rising. An order is a polynomial's degree plus 1, or a spline's size."""
    most = min(2 + (frame.lengths / widths).min() / STIFFNESS, min(frame.y.shape) / SAMPLES_EACH)
    return [order for order in ORDERS[frame.dim - 1] if order <= max(most, 1)]


def basis(frame: Frame, order: int) -> Array:
    """The functions at the samples, shape (b, n). Order 0 has none."""
    if not order:
        return np.zeros((0, frame.y.size))
    scaled = [2 * (axis - axis[0]) / np.ptp(axis) - 1 for axis in frame.axes]
    if frame.dim == 2:
        along, down = (legvander(axis, order - 1).T for axis in scaled)
        return np.array([np.outer(down[i], along[j]).ravel() for i in range(order) for j in range(order - i)])
    if order <= 4:
        return legvander(scaled[0], order - 1).T
    knots = np.pad(np.linspace(-1, 1, order - 2), 3, "edge")
    splines = BSpline.design_matrix(scaled[0], knots, 3).toarray().T
    return splines[splines.any(axis=1)]  # A gap in the samples can hold a whole one.
