"""The coordinate in which a PSD model meets a wall.

A sum of Gaussians cannot end at a wall, so the wall is sent to infinity. The map is straight until it comes
within a `width` of one, and there bends like the ramp z Φ(z) + φ(z), which turns any power of the distance
into a Gaussian tail.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from psdviz.sde.equation.spaces import Space, is_finite

# Beyond this many widths, a distance to a wall underflows.
DEEPEST = 36.0
# The logarithm of the distance is concave, so Newton's method converges; by then it has, from any start.
NEWTON_STEPS = 8
# A step this small leaves an error of its square.
SETTLED = 1e-8


@dataclass(frozen=True)
class Bent(Space):
    """x is a point of the line, blurred by `width` and then clipped to the ends, on average.

    w counts widths from the low end, or from the high one if there is no other.
    """

    tag = "bent"
    low: Any
    high: Any
    width: float

    @classmethod
    def of(cls, space: Space, width: float) -> "Bent":
        return cls(*space.bounds, width, ends=space.ends)

    @property
    def bounds(self) -> tuple[Any, Any]:
        return self.low, self.high

    def from_line(self, w: Any) -> Any:
        z, is_low = self._from_nearer(w)
        gap = self.width * self._gap(z)
        # A circle holds its low end but not its high one.
        highest = np.nextafter(self.high, -np.inf) if self.is_periodic else self.high
        with np.errstate(invalid="ignore"):
            return np.where(is_low, self.low + gap, np.minimum(self.high - gap, highest))

    def to_line(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            above, below = (x - self.low) / self.width, (self.high - x) / self.width
            is_low = (above < below) | (not is_finite(self.high))
            gap = np.where(is_low, above, below)
            z = np.where(gap < 0.4, -np.sqrt(2 * np.log(0.4 / gap)), gap)
            for _ in range(NEWTON_STEPS):
                z = np.clip(z, -DEEPEST, self._length / 2)
                found = self._gap(z)
                change = np.log(found / gap) * found / self._slope(z)
                z = z - change
                if not (np.abs(change) > SETTLED).any():
                    break
            z = np.where(gap > 0, np.where(np.isinf(gap), np.inf, z), -np.inf)
            return np.where(is_low, z, self._high_end - z)

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        z, is_low = self._from_nearer(w)
        slope = self._slope(z)
        return self.width * slope, np.where(is_low, 1, -1) * (_bell(z) - _bell(z - self._length)) / slope

    def share_of_high(self, w: Any) -> Any:
        return special.ndtr(w - self._length) if is_finite(self.low) else 1.0

    @property
    def _length(self) -> Any:
        return (self.high - self.low) / self.width

    @property
    def _high_end(self) -> Any:
        return self._length if is_finite(self.low) else 0.0

    def _from_nearer(self, w: Any) -> tuple[Any, Any]:
        """w counted inwards from the nearer end, and whether that is the low one."""
        is_low = (w < self._length / 2) & is_finite(self.low) | (not is_finite(self.high))
        with np.errstate(invalid="ignore"):
            return np.maximum(np.where(is_low, w, self._high_end - w), -DEEPEST), is_low

    def _gap(self, z: Any) -> Any:
        return _ramp(z) - _ramp(z - self._length) if is_finite(self._length) else _ramp(z)

    def _slope(self, z: Any) -> Any:
        return (
            special.ndtr(z) - special.ndtr(z - self._length) if is_finite(self._length) else special.ndtr(z)
        )


def _bell(z: Any) -> Any:
    return np.exp(-np.square(np.clip(z, -40, 40)) / 2) / np.sqrt(2 * np.pi)


def _ramp(z: Any) -> Any:
    return z * special.ndtr(z) + _bell(z)
