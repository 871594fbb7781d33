"""What each method of first passage gives."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array


@dataclass(frozen=True)
class Moments:
    mean: float
    std: float
    # The chance (d, 2) of leaving by each wall.
    chances: Array
    # Kramers' estimate of the mean, where every way out is over a barrier, and the lowest barrier's height.
    kramers: float | None = None
    barrier: float | None = None

    def extrapolated(self, coarser: "Moments") -> "Moments":
        """From a line's generator with half the nodes. A barrier's error is a factor on the times."""
        mean, std = (
            fine * (fine / coarse) ** (1 / 3) if fine > 0 and 0 < coarse < np.inf else fine
            for fine, coarse in ((self.mean, coarser.mean), (self.std, coarser.std))
        )
        return Moments(mean, std, np.clip(self.chances + (self.chances - coarser.chances) / 3, 0, 1))

    def distance(self, other: "Moments") -> float:
        """Relative in the times, and absolute in the chances."""
        pairs = (self.mean, other.mean), (self.std, other.std)
        gaps = [0.0 if a == b else abs(a - b) / max(a, b) if np.isfinite(a + b) else 1.0 for a, b in pairs]
        return float(np.nan_to_num(np.max([*gaps, np.abs(self.chances - other.chances).max()]), nan=1.0))
