"""Backgrounds: polynomials and, along a signal, cubic splines and steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import ndimage
from scipy.interpolate import BSpline

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.refit import Estimate, inverse_root
from psdviz.spikes.data.peaks.frame import Readings

STIFFNESS = 8.0  # Peak widths for each further bend of a background. One with more would pass for peaks.
# To choose from, for a signal and for an image; and the highest that is allowed whatever the peaks' width.
ORDERS, ALWAYS = ((1, 2, 3, 4, 5, 7, 10, 14, 19, 26, 36), (1, 2, 3, 4, 5)), (5, 3)
SAMPLES_EACH = 4
# In −2 log-likelihood. A bend too many does little harm, and one too few biases every area.
BEND_PRICE, STEP_PRICE = 4.5, 25.0
MAX_STEPS = 5
SHEER = 6.0  # A plain step is this many times any other change between the samples near it.


@dataclass(frozen=True)
class Background:
    """An `order` is a polynomial's degree plus 1, a spline's size, or 0 for none. It jumps at `steps`."""

    order: int
    steps: tuple[float, ...] = ()

    def basis(self, frame: Readings) -> Array:
        """The functions at the samples, shape (b, n)."""
        if self.order not in frame.bases:
            frame.bases[self.order] = _smooth(frame, self.order)
        smooth = frame.bases[self.order]
        return np.r_[smooth, frame.axes[0] > np.array(self.steps)[:, None]] if self.steps else smooth

    def price(self, frame: Readings) -> float:
        return BEND_PRICE * len(self.basis(frame)) + STEP_PRICE * len(self.steps)

    def words(self, dim: int) -> str:
        names = ["none", "constant", "linear", "quadratic", "cubic", *["quartic"] * (dim == 2)]
        smooth = names[self.order] if self.order < len(names) else f"a spline of {self.order - 3} pieces"
        places = " and ".join(f"{step:.6g}" for step in sorted(self.steps))
        return (
            f"{smooth}, with {'a step' if len(self.steps) == 1 else 'steps'} at {places}"
            if self.steps
            else smooth
        )


def _smooth(frame: Readings, order: int) -> Array:
    if not order:
        return np.zeros((0, frame.y.size))
    scaled = [2 * (axis - axis[0]) / np.ptp(axis) - 1 for axis in frame.axes]
    if frame.dim == 2:
        along, down = (legvander(axis, order - 1).T for axis in scaled)
        return np.array([np.outer(down[i], along[j]).ravel() for i in range(order) for j in range(order - i)])
    if order <= 4:
        return np.ascontiguousarray(legvander(scaled[0], order - 1).T)
    knots = np.pad(np.linspace(-1, 1, order - 2), 3, "edge")
    splines = BSpline.design_matrix(scaled[0], knots, 3).toarray().T
    return splines[splines.any(axis=1)]  # A gap in the samples can hold a whole one.


def likeliest_background(
    estimate: Estimate, frame: Readings, present: Background, width: float | None
) -> Background:
    """As the linearised fit foresees it, under peaks of this `width`. Without one, only steps are sought."""
    count = len(estimate.baseline)
    peaks, root = estimate.jacobian[:-count], inverse_root(estimate.information[:-count, :-count], 1e-12)

    def unexplained(rows: Array) -> Array:
        return rows - (rows @ peaks.T) @ root.T @ root @ peaks

    target = unexplained(estimate.white + estimate.baseline @ estimate.jacobian[-count:])

    def loss(background: Background) -> float:
        rows = unexplained(estimate.whiten(background.basis(frame)))
        own = inverse_root(rows @ rows.T)
        left = target - (own.T @ (own @ (rows @ target))) @ rows
        return estimate.noise.surprise(
            estimate.deviance + left @ left - estimate.white @ estimate.white
        ) + background.price(frame)

    orders = [present.order]
    if width:
        most = max(2 + frame.lengths.min() / width / STIFFNESS, ALWAYS[frame.dim - 1])
        orders = [
            order
            for order in ORDERS[frame.dim - 1]
            if order <= max(min(most, min(frame.y.shape) / SAMPLES_EACH), 1)
        ]
    smooth = min((replace(present, order=order) for order in orders), key=loss)
    stepped = [
        Background(order, (*present.steps, step))
        for step in (
            _likely_steps(estimate, frame.axes[0])
            if frame.dim == 1 and len(present.steps) < MAX_STEPS
            else ()
        )
        for order in sorted({*orders[:3], smooth.order})
    ]
    return min([smooth, *stepped], key=loss)


def sheer_steps(frame: Readings) -> tuple[float, ...]:
    """Those that show before any fit, which peaks would otherwise be fitted to trace."""
    if frame.dim != 1:
        return ()
    (x,), rises = frame.axes, np.abs(np.diff(frame.y))
    others = ndimage.maximum_filter(rises, footprint=np.arange(-8, 9) != 0, mode="constant", cval=np.inf)
    (sheer,) = np.nonzero(rises > SHEER * np.maximum(others, rises.mean()))
    return tuple(((x[sheer] + x[sheer + 1]) / 2).tolist()) if len(sheer) <= MAX_STEPS else ()


def _likely_steps(estimate: Estimate, x: Array) -> Iterator[float]:
    """Where the residuals' means on both sides differ most, as seen through windows of two sizes."""
    residuals, found = estimate.residuals / estimate.noise.deviation(estimate.mean), set()
    sums, spread = np.r_[0, np.cumsum(residuals)], np.std(np.diff(residuals)) / np.sqrt(2)
    for half in {3, max(len(x) // 25, 3)} if len(x) > 20 else ():
        jumps = np.abs(sums[2 * half :] - 2 * sums[half:-half] + sums[: -2 * half])
        if jumps.max() > 3.5 * spread * np.sqrt(2 * half):
            found.add(int(jumps.argmax()) + half)
    yield from (float(x[after - 1] + x[after]) / 2 for after in sorted(found))
