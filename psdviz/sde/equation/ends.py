"""What happens to probability at one end of an axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


class End(ABC):
    # Its name in a file, and whether the user put it there.
    tag: ClassVar[str]
    is_wall: ClassVar[bool] = False

    @abstractmethod
    def outflow(self, speed: Any) -> Any:
        """How fast a grid's last cell drains, where the drift points out of the grid at `speed`."""


@dataclass(frozen=True)
class Open(End):
    """The space goes on beyond the grid. What leaves is counted, and tells the solver to widen the grid."""

    tag = "open"

    def outflow(self, speed: Any) -> Any:
        return np.maximum(speed, 0)


@dataclass(frozen=True)
class Closed(End):
    """Nothing leaves."""

    tag = "closed"

    def outflow(self, speed: Any) -> Any:
        return 0 * speed


@dataclass(frozen=True)
class Absorbed(Open):
    """What leaves has met a wall.

    In the logarithm of the distance to the wall, diffusion times density levels off there. So the drift
    carries the whole flux, and an open end is exact.
    """

    tag, is_wall = "absorbing", True


@dataclass(frozen=True)
class Reflected(Closed):
    tag, is_wall = "reflecting", True


@dataclass(frozen=True)
class Joined(Open):
    """An end of a circle. A grid that goes round has no last cell, and a shorter one is open."""

    tag, is_wall = "periodic", True


ENDS = {end.tag: end for end in (Open(), Closed(), Absorbed(), Reflected(), Joined())}
