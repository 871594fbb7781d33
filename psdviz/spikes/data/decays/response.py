"""An instrument's response, and the decays that are seen through it."""

import numpy as np
from scipy import signal, special
from scipy.interpolate import CubicSpline

from psdviz._core.checks import Array, InputError
from psdviz.spikes.data.fitting.inputs import even_places


class Response:
    """The response at the rising times `t`, less its dark level and scaled to an area of 1.

    `used` are the times that are fitted. `width` is the standard deviation of a Gaussian of the same height.
    """

    def __init__(self, t: Array, values: Array, used: Array) -> None:
        self._rows = np.searchsorted(t, used)
        if (even := even_places(t)) is None:
            raise InputError(
                "A response needs evenly spaced times, each given once. Check for missing rows.", "response"
            )
        step = np.ptp(even) / (len(even) - 1)
        pulse = values - np.median(values)
        if pulse.sum() <= 0 or pulse.max() < -2 * pulse.min():
            raise InputError(
                "response must be a pulse that is over within half the record. Check its column.", "response"
            )
        density = pulse / (pulse.sum() * step)
        self.step, self.width = step, float(1 / (np.sqrt(2 * np.pi) * density.max()))
        self.times = even
        # `curves` joins the samples by straight lines, which would widen the pulse. This narrows it as much.
        sharpened = density - np.diff(np.pad(density, 1, "edge"), 2) / 12
        self._density = CubicSpline(np.arange(-2, len(t) + 2), np.pad(sharpened, 2), bc_type="clamped")
        self._middle = self.times[(np.cumsum(density) * step >= 0.5).argmax()]

    def curves(self, rates: Array, shift: float) -> Array:
        """exp(−r t) convolved with the response, which is delayed by `shift`: shape (k, n)."""
        return self._convolved(rates, shift)[:, self._rows]

    def between(self, t: Array, rates: Array, shift: float) -> Array:
        """The same at any times, shape (*t.shape, k). After the record, each goes on decaying."""
        inside = t.clip(self.times[0], self.times[-1])
        curves = CubicSpline(self.times, self._convolved(rates, shift).T)(inside)
        return curves * np.exp(-np.multiply.outer(np.maximum(t - inside, 0), rates))

    def density(self, t: Array, shift: float) -> Array:
        """The response itself, delayed by `shift`."""
        steps = (t - self.times[0]) / self.step - shift / self.step
        return self._density(steps.clip(-2, len(self.times) + 1))

    def heights(self, rates: Array) -> Array:
        """Roughly the highest value of each curve."""
        return 1 / (1 + rates * self.width * np.sqrt(2 * np.pi))

    def rough_shift(self, y: Array) -> float:
        """A decay is half way up about when half of the response has passed."""
        order = np.argsort(self._rows)
        rise = np.abs(y[order] - np.median(y[order[:5]]))
        return float(self.times[self._rows[order[(rise >= rise.max() / 2).argmax()]]] - self._middle)

    def _convolved(self, rates: Array, shift: float) -> Array:
        density = self.density(self.times, shift) + 1e-200  # Subnormal numbers are slow.
        falls = rates * self.step
        earlier = self.step * special.gammainc(2, falls) / falls**2
        later = self.step * special.exprel(-falls) - earlier
        curves = [
            signal.lfilter([now, before], [1, -np.exp(-fall)], density)
            for now, before, fall in zip(later, earlier, falls, strict=True)
        ]
        return np.reshape(curves, (len(rates), len(self.times)))
