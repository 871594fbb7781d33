"""How fast a law goes round a circle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots.sde.walls import circles
from psdviz.sde import SDE


@dataclass(frozen=True)
class Velocity:
    """The mean drift in each frame along each axis that is a circle, and which of these are in doubt."""

    values: Array
    doubtful: Array

    @classmethod
    def of(cls, laws: Sequence[Any], sde: SDE, times: Sequence[float] | Array) -> "Velocity":
        def drift(x: Array, t: float, axis: int) -> Array:
            return sde.drift_at(x, t)[:, axis]

        found = np.array(
            [
                [law.expectation(partial(drift, t=t, axis=axis)) for axis in circles(sde)]
                for law, t in zip(laws, times, strict=True)
            ]
        )
        return cls(found[..., 0], found[..., 1] > 0)

    def __str__(self) -> str:
        """That of the last frame."""
        return " and ".join(f"{value:.3g}" for value in self.values[-1]) + " (in doubt)" * bool(
            self.doubtful[-1].any()
        )
