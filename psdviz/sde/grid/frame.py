"""Moving coordinates u in which a law has no units and changes slowly.

From the user's x there are up to three increasing maps on each axis: a logarithm for a half-line, a shift
and scale that follow the law in time, and a stretch for heavy tails.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.grid.stretch import stretch, unstretch


@dataclass(frozen=True)
class HalfLine:
    """The points x with side · (x − end) > 0, where `side` is 1 or −1."""

    end: float
    side: float


def to_line(x: Any, half_line: HalfLine | None) -> Any:
    """The coordinate w that covers the whole line; infinite outside a half-line."""
    if half_line is None:
        return x
    with np.errstate(divide="ignore"):
        return half_line.side * np.log(np.maximum(half_line.side * (x - half_line.end), 0))


def from_line(w: Any, half_line: HalfLine | None) -> Any:
    if half_line is None:
        return w
    return half_line.end + half_line.side * np.exp(np.minimum(half_line.side * w, 300))


def _horner(coefficients: Array, tau: Any) -> tuple[Any, Any]:
    """A polynomial, lowest power first, and its derivative."""
    value, slope = coefficients[-1], 0.0
    for coefficient in coefficients[-2::-1]:
        value, slope = value * tau + coefficient, slope * tau + value
    return value, slope


@dataclass(frozen=True)
class Frame:
    """`centre` and `log_scale` hold a polynomial in (t − start) / span per axis, lowest power first."""

    centre: Array
    log_scale: Array
    start: float = 0.0
    span: float = 1.0
    stretched: bool = False
    half_line: HalfLine | None = None
    boost: float = 0.0

    @classmethod
    def identity(cls, dim: int) -> "Frame":
        return cls(np.zeros((dim, 1)), np.zeros((dim, 1)))

    def place(self, axis: int, t: Any) -> tuple[Any, Any, Any, Any]:
        """The centre and scale at `t`, the centre's speed and the scale's relative rate."""
        tau = (t - self.start) / self.span
        (centre, speed), (log_scale, rate) = (
            _horner(self.centre[axis], tau),
            _horner(self.log_scale[axis], tau),
        )
        return centre, np.exp(log_scale), speed / self.span, rate / self.span

    def frozen(self, t: float) -> "Frame":
        """The frame that stays where this one is at `t`."""
        centre, scale = np.array([self.place(axis, t)[:2] for axis in range(len(self.centre))]).T
        return replace(self, centre=centre[:, None], log_scale=np.log(scale)[:, None])

    def unstretch(self, u: Any) -> tuple[Any, Any, Any]:
        """z(u), its slope, and the slope's relative rate."""
        return unstretch(u, self.boost) if self.stretched else (u, 1.0, 0.0)

    def to_state(self, axis: int, u: Any, t: Any = 0.0) -> Any:
        centre, scale, _, _ = self.place(axis, t)
        return from_line(centre + scale * self.unstretch(u)[0], self.half_line)

    def to_model(self, axis: int, x: Any, t: Any = 0.0) -> tuple[Any, Any]:
        """u and du/dx."""
        centre, scale, _, _ = self.place(axis, t)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z, slope = (to_line(x, self.half_line) - centre) / scale, 1 / scale
            if self.half_line:
                slope = np.where(np.isfinite(z), slope / np.abs(x - self.half_line.end), 0.0)
            u, extra = stretch(z, self.boost) if self.stretched else (z, 1.0)
            return u, slope * extra

    def jet(self, axis: int, u: Any, t: Any) -> tuple[Any, Any, Any, Any]:
        """x, ∂x/∂u, (∂²x/∂u²) / (∂x/∂u), and the speed in u of a point that stands still in x."""
        centre, scale, speed, rate = self.place(axis, t)
        z, z_slope, bend = self.unstretch(u)
        x, slope = centre + scale * z, scale * z_slope
        drag = -(speed + rate * scale * z) / slope
        if self.half_line:
            distance = np.exp(np.clip(self.half_line.side * x, -300, 300))
            x, slope, bend = (
                from_line(x, self.half_line),
                slope * distance,
                bend + self.half_line.side * slope,
            )
        return x, slope, bend, drag
