"""The even grid of one axis, and the smooth function that masses on it stand for."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.psd.kernel import kernel
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.methods.layout import SPACE_GAMMA

FEWEST = 12
# As a share of the highest wavenumber of a grid, where its differences stop being accurate.
RESOLVED = 0.65


@dataclass(frozen=True)
class EvenCells:
    low: float
    step: float
    count: int

    @classmethod
    def covering(cls, low: float, high: float, step: float) -> "EvenCells":
        """With this step, unless that takes too few cells or too many."""
        wanted = int(np.ceil((high - low) / step - 1e-6)) + 1
        count = int(np.clip(wanted, FEWEST, TRAIN_BUDGET.cells))
        return cls(float(low), float(step if count == wanted else (high - low) / (count - 1)), count)

    @cached_property
    def x(self) -> Array:
        return self.low + self.step * np.arange(self.count)

    @property
    def high(self) -> float:
        return float(self.x[-1])

    @property
    def to_kernels(self) -> Array:
        """From values to the weights of Gaussian kernels at the cells that interpolate them."""
        return _to_kernels(self.count)

    def interpolation(self, x: Array) -> Array:
        """From masses to the density at `x`."""
        return (
            kernel((x - self.low) / self.step, np.arange(self.count), SPACE_GAMMA)
            @ self.to_kernels
            / self.step
        )

    def transfer(self, target: "EvenCells") -> Array:
        """From masses here to masses there."""
        return self.interpolation(target.x) * target.step

    def cdf(self, masses: Array, x: Array) -> Array:
        offsets = np.subtract.outer((x - self.low) / self.step, np.arange(self.count))
        weights = self.to_kernels @ masses
        return np.asarray(special.ndtr(np.sqrt(2 * SPACE_GAMMA) * offsets) @ weights / weights.sum())

    def reach(self, masses: Array, tail: float) -> Array:
        """The interval that leaves out this much on each side."""
        found = []
        for way in (1, -1):
            # Ripples further out sum to nothing again and again, and so are left out.
            sums = np.minimum.accumulate(np.cumsum(masses[::way])[::-1])[::-1]
            logs = np.log(np.maximum(sums, 1e-3 * tail))
            found.append(np.interp(np.log(tail), logs, self.x[::way]) + way * self.step / 2)
        return np.array(found)

    def needed_step(self, squares: Array, roughness: float) -> float:
        """That at which the share `roughness` of a function's norm is unresolved.

        `squares` (n, n) has the products of its values, summed over the other axes.
        """
        waves = np.linspace(0, np.pi, 64)
        lags = np.subtract.outer(np.arange(self.count), np.arange(self.count))
        power = np.cos(np.outer(waves, np.arange(self.count))) @ np.bincount(
            np.abs(lags).ravel(), squares.ravel()
        )
        beyond = np.cumsum(np.abs(power[::-1])) / np.abs(power).sum()
        return (
            self.step
            * RESOLVED
            * np.pi
            / float(np.interp(2 * np.log(roughness), np.log(beyond + 1e-300), waves[::-1]))
        )


@lru_cache(maxsize=64)
def _to_kernels(count: int) -> Array:
    return np.linalg.inv(kernel(np.arange(count), np.arange(count), SPACE_GAMMA))
