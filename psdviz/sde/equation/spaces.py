"""The set that one axis of the state lives in. It owns its two ends, and a coordinate w for the whole line.

Grids and models work in w, so they never step outside the space.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

# exp of this, and its square, are still finite.
LARGEST_LOG = 300.0


class End(ABC):
    """What happens to probability at one end of a grid."""

    @abstractmethod
    def outflow(self, speed: Any) -> Any:
        """How fast the last cell drains, where the drift points out of the grid at `speed`."""


@dataclass(frozen=True)
class Open(End):
    """The space goes on beyond the grid. What leaves is counted, and tells the solver to widen the grid."""

    def outflow(self, speed: Any) -> Any:
        return np.maximum(speed, 0)


@dataclass(frozen=True)
class Closed(End):
    """Nothing leaves."""

    def outflow(self, speed: Any) -> Any:
        return 0 * speed


@dataclass(frozen=True)
class Space(ABC):
    # Its name in a file.
    tag: ClassVar[str]
    ends: tuple[End, End] = field(default=(Open(), Open()), kw_only=True)

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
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

    @abstractmethod
    def folded(self, x: Any) -> Any:
        """`x` brought back inside: a simulated step can overshoot an end, though the process cannot."""

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def closed(self) -> Self:
        return replace(self, ends=(Closed(), Closed()))


@dataclass(frozen=True)
class Line(Space):
    """All real numbers, with w = x."""

    tag = "line"

    @property
    def bounds(self) -> tuple[float, float]:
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
class HalfLine(Space):
    """The points x with side · (x − end) > 0, where `side` is 1 or −1. w is the logarithm of the distance."""

    tag = "half-line"
    end: float
    side: float

    @property
    def bounds(self) -> tuple[float, float]:
        return (self.end, np.inf) if self.side > 0 else (-np.inf, self.end)

    def to_line(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return self.side * np.log(np.maximum(self.side * (x - self.end), 0))

    def from_line(self, w: Any) -> Any:
        return self.end + self.side * np.exp(np.minimum(self.side * w, LARGEST_LOG))

    def derivatives(self, w: Any) -> tuple[Any, Any]:
        return np.exp(np.clip(self.side * w, -LARGEST_LOG, LARGEST_LOG)), self.side

    def folded(self, x: Any) -> Any:
        return self.end + self.side * np.abs(x - self.end)
