"""The set that one axis of the state lives in. It owns its two ends, and a coordinate w for the whole line.

Grids and models work in w, so they never step outside the space.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Closed, End, Joined, Open
from psdviz.sde.equation.formula import Formula

# exp of this, and its square, are still finite.
LARGEST_LOG = 300.0
# How close a grid may come to an end: as a share of its position, which rounding sets, and at 0.
CLOSEST_SHARE, CLOSEST_TO_ZERO = 1e-13, 1e-45


@dataclass(frozen=True)
class Space(ABC):
    """The position of an end is a number, or a formula in t. The maps need numbers, which `at` gives."""

    # Its name in a file, and whether w sends an end to infinity.
    tag: ClassVar[str]
    is_bounded: ClassVar[bool] = True
    ends: tuple[End, End] = field(default=(Open(), Open()), kw_only=True)

    @property
    @abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest x."""

    @abstractmethod
    def to_line(self, x: Any) -> Any:
        """w(x), which increases, and is infinite outside the space."""

    @abstractmethod
    def from_line(self, w: Any) -> Any:
        """x(w)."""

    @abstractmethod
    def derivatives(self, w: Any) -> tuple[Any, Any]:
        """dx/dw, and the derivative of its logarithm."""

    def share_of_high(self, w: Any) -> Any:
        """How much of the high end's motion a point at fixed w follows. The rest is the low end's."""
        return np.isfinite(self.bounds[1]) * 1.0

    def at(self, t: Any) -> Self:
        return (
            replace(self, **{name: end([], t) for name, end in self._moving.items()})
            if self._moving
            else self
        )

    def velocity(self, w: Any, t: Any) -> Any:
        """∂x/∂t at fixed w."""
        if not self._moving:
            return 0.0
        low, high = (end.derivative("t")([], t) if isinstance(end, Formula) else 0.0 for end in self.bounds)
        return low + (high - low) * self.at(t).share_of_high(w)

    def folded(self, x: Any) -> Any:
        """`x` mirrored back inside, for a simulated step that has overshot an end."""
        low, high = self.bounds
        if np.isfinite(low) and np.isfinite(high):
            outside = (x < low) | (x > high)
            return np.where(outside, high - np.abs((x - low) % (2 * (high - low)) - (high - low)), x)
        return low + np.abs(x - low) if np.isfinite(low) else high - np.abs(high - x)

    @property
    def has_wall(self) -> bool:
        return any(end.is_wall for end in self.ends)

    @property
    def is_periodic(self) -> bool:
        return isinstance(self.ends[0], Joined)

    @property
    def limits(self) -> Array:
        """The range of w in which floating-point numbers tell x from the ends."""
        limits = np.array([-np.inf, np.inf])
        for side, (bound, end) in enumerate(zip(self.bounds, self.ends, strict=True)):
            if self.is_bounded and np.isfinite(bound) and (bound or end.is_wall):
                gap = max(CLOSEST_SHARE * abs(bound), CLOSEST_TO_ZERO)
                limits[side] = self.to_line(bound + (1 - 2 * side) * gap)
        return limits

    def closed(self) -> Self:
        low, high = (end if end.is_wall else Closed() for end in self.ends)
        return replace(self, ends=(low, high))

    @cached_property
    def _moving(self) -> dict[str, Formula]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Formula)}


@dataclass(frozen=True)
class Line(Space):
    """All real numbers, with w = x."""

    tag, is_bounded = "line", False

    @property
    def bounds(self) -> tuple[Any, Any]:
        return -np.inf, np.inf

    def to_line(self, x: Any) -> Any:
        return x

    def from_line(self, w: Any) -> Any:
        return w

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        return 1.0, 0.0

    def folded(self, x: Any) -> Any:
        return x


@dataclass(frozen=True)
class Winding(Line):
    """A circle, unrolled: x counts its turns. A narrow law can then be followed like any other."""

    tag = "winding"
    low: float
    high: float

    @property
    def bounds(self) -> tuple[Any, Any]:
        return self.low, self.high

    @property
    def period(self) -> float:
        return self.high - self.low

    def folded(self, x: Any) -> Any:
        return np.minimum(self.low + (x - self.low) % self.period, np.nextafter(self.high, self.low))


@dataclass(frozen=True)
class Ring(Winding):
    """A circle whose grid goes exactly once round, so that its last cell is next to its first."""

    tag = "ring"


@dataclass(frozen=True)
class HalfLine(Space):
    """The points x with side · (x − end) > 0, where `side` is 1 or −1. w is the logarithm of the distance."""

    tag = "half-line"
    end: Any
    side: float

    @property
    def bounds(self) -> tuple[Any, Any]:
        return (self.end, np.inf) if self.side > 0 else (-np.inf, self.end)

    def to_line(self, x: Any) -> Any:
        return self.side * log_distance(self.side * (x - self.end))

    def from_line(self, w: Any) -> Any:
        return self.end + self.side * np.exp(np.minimum(self.side * w, LARGEST_LOG))

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        return np.exp(np.clip(self.side * w, -LARGEST_LOG, LARGEST_LOG)), self.side

    def share_of_high(self, w: Any) -> Any:
        return float(self.side < 0)


@dataclass(frozen=True)
class Interval(Space):
    """w is the logit of the share of the way from `low` to `high`."""

    tag = "interval"
    low: Any
    high: Any

    @property
    def bounds(self) -> tuple[Any, Any]:
        return self.low, self.high

    def to_line(self, x: Any) -> Any:
        x = np.clip(x, self.low, self.high)
        return log_distance(x - self.low) - log_distance(self.high - x)

    def from_line(self, w: Any) -> Any:
        gap = (self.high - self.low) * special.expit(-np.abs(w))
        return np.where(w < 0, self.low + gap, self.high - gap)

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        w = np.clip(w, -LARGEST_LOG, LARGEST_LOG)
        return (self.high - self.low) * special.expit(w) * special.expit(-w), -np.tanh(w / 2)

    def share_of_high(self, w: Any) -> Any:
        return special.expit(w)


def between(low: Any, high: Any, ends: tuple[End, End]) -> Space:
    """The space that grids use between these positions, which may be infinite."""
    if isinstance(ends[0], Joined):
        return Winding(low, high, ends=ends)
    if is_finite(low) and is_finite(high):
        return Interval(low, high, ends=ends)
    if is_finite(low) or is_finite(high):
        return HalfLine(low, 1, ends=ends) if is_finite(low) else HalfLine(high, -1, ends=ends)
    return Line()


def is_finite(position: Any) -> bool:
    return isinstance(position, Formula) or bool(np.isfinite(position).all())


def log_distance(distance: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(distance, 0))
