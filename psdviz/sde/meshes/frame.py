"""Moving coordinates u in which a law has no units and changes slowly.

From the user's x there are up to three increasing maps on each axis: the space's own, to the whole line; a
shift and scale that follow the law in time; and a stretch for heavy tails.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.spaces import Line, Space
from psdviz.sde.meshes.stretch import stretch, unstretch


class Placement(NamedTuple):
    """Where one axis of a frame stands, on the space's line w."""

    centre: Any
    scale: Any
    # d(centre)/dt and d(log scale)/dt.
    speed: Any
    growth_rate: Any


class LocalMap(NamedTuple):
    """x(u, t), with the derivatives that Itô's formula needs."""

    x: Any
    # ∂x/∂u, and the derivative in u of its logarithm.
    jacobian: Any
    curvature: Any
    # The velocity in u of a point that stands still in x.
    apparent_velocity: Any


@dataclass(frozen=True)
class Frame:
    """`centre` and `log_scale` hold a polynomial in (t − start) / span per axis, lowest power first."""

    centre: Array
    log_scale: Array
    spaces: tuple[Space, ...]
    start: float = 0.0
    span: float = 1.0
    stretched: bool = False
    magnification: float = 0.0

    @classmethod
    def identity(cls, dim: int) -> "Frame":
        return cls(np.zeros((dim, 1)), np.zeros((dim, 1)), (Line(),) * dim)

    def placement(self, axis: int, t: Any) -> Placement:
        tau = (t - self.start) / self.span
        centre, speed = _horner(self.centre[axis].tolist(), tau)
        log_scale, rate = _horner(self.log_scale[axis].tolist(), tau)
        return Placement(centre, np.exp(log_scale), speed / self.span, rate / self.span)

    def scales(self, t: float) -> Array:
        return np.array([self.placement(axis, t).scale for axis in range(len(self.spaces))])

    def frozen(self, t: float) -> "Frame":
        """The frame that stays where this one is at `t`."""
        centre, scale = np.array([self.placement(axis, t)[:2] for axis in range(len(self.spaces))]).T
        return replace(self, centre=centre[:, None], log_scale=np.log(scale)[:, None])

    def snapshot(self, t: float) -> "Frame":
        """Frozen, and with its walls standing still too."""
        return replace(self.frozen(t), spaces=tuple(space.at(t) for space in self.spaces))

    def of_axes(self, axes: list[int]) -> "Frame":
        spaces = tuple(self.spaces[axis] for axis in axes)
        return replace(self, centre=self.centre[axes], log_scale=self.log_scale[axes], spaces=spaces)

    def to_lines(self, intervals: Array, t: Any) -> Array:
        """Points (…, d, k) at times (…), as the spaces' coordinates w."""
        spaces = [space.at(np.expand_dims(t, -1)) for space in self.spaces]
        return np.stack([space.to_line(intervals[..., a, :]) for a, space in enumerate(spaces)], axis=-2)

    def unstretch(self, u: Any) -> tuple[Any, Any, Any]:
        """z(u), dz/du, and the derivative of that one's logarithm."""
        return unstretch(u, self.magnification) if self.stretched else (u, 1.0, 0.0)

    def to_state(self, axis: int, u: Any, t: Any = 0.0) -> Any:
        centre, scale, _, _ = self.placement(axis, t)
        return self.spaces[axis].at(t).from_line(centre + scale * self.unstretch(u)[0])

    def to_model(self, axis: int, x: Any, t: Any = 0.0) -> tuple[Any, Any]:
        """u and du/dx."""
        (centre, scale, _, _), space = self.placement(axis, t), self.spaces[axis].at(t)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            w = space.to_line(x)
            z, slope = (w - centre) / scale, 1 / scale
            if space.is_bounded:
                slope = np.where(np.isfinite(w), slope / space.derivatives(w)[0], 0.0)
            u, extra = stretch(z, self.magnification) if self.stretched else (z, 1.0)
            return u, slope * extra

    def local_map(self, axis: int, u: Any, t: Any) -> LocalMap:
        (centre, scale, speed, growth_rate), space = self.placement(axis, t), self.spaces[axis]
        z, z_slope, z_curvature = self.unstretch(u)
        w, w_slope = centre + scale * z, scale * z_slope
        now = space.at(t)
        x_slope, x_curvature = now.derivatives(w)
        carried = space.velocity(w, t) / x_slope if now is not space else 0.0
        return LocalMap(
            now.from_line(w),
            w_slope * x_slope,
            z_curvature + x_curvature * w_slope,
            -(speed + growth_rate * scale * z + carried) / w_slope,
        )


def _horner(coefficients: list[float], tau: Any) -> tuple[Any, Any]:
    """A polynomial, lowest power first, and its derivative."""
    if len(coefficients) == 1:
        return coefficients[0], 0.0
    value, slope = coefficients[-1] * tau + coefficients[-2], coefficients[-1]
    for coefficient in coefficients[-3::-1]:
        value, slope = value * tau + coefficient, slope * tau + value
    return value, slope
