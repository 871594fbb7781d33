"""How the data scatter round their mean."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from psdviz._core.checks import Array

EXACT = 1e-9  # A relative residual this small is the features' own error, and no evidence of anything.
# A count's variance is never taken to be below this, so that a mean of 0, or just under it, does no harm.
LEAST_MEAN = 1e-3
# The most that the deviance per count comes to under Poisson noise, which is at a mean near 1, and the
# standard errors of it that are left to chance.
USUAL_DEVIANCE, CHANCE = 1.16, 4.0
LEAST_PILOT = 0.5  # Where no count is expected, a stray one must not rule the BLASSO.


def pilot_deviation(mean: Array) -> Array:
    """The deviation of counts, from a rough idea of their mean."""
    return np.sqrt(np.maximum(mean, LEAST_PILOT**2))


class Noise(ABC):
    """`samples` counts the measurements. `pilot` is their deviation as far as it is known before a fit.

    It is infinite for a missing pixel.
    """

    samples: int
    pilot: Array

    @abstractmethod
    def deviation(self, mean: Array) -> Array:
        """Each value's standard deviation, up to the common factor √`dispersion`."""

    @abstractmethod
    def deviance(self, y: Array, mean: Array) -> float:
        """The misfit that the likeliest mean minimises: for Gaussian noise, the squared residual."""

    @abstractmethod
    def dispersion(self, deviance: float, unknowns: int) -> float:
        """The variance of (y − mean)/deviation."""

    @abstractmethod
    def surprise(self, deviance: float) -> float:
        """−2 log-likelihood, up to a constant."""

    def is_exact(self, deviance: float) -> bool:
        """Whether only rounding is left."""
        return False


@dataclass(frozen=True, eq=False)
class Gaussian(Noise):
    """Noise in proportion to `pilot`, of a size that the residuals tell.

    `floor` is the squared residual of rounding, and `outside` that of data which were projected away.
    """

    pilot: Array
    samples: int
    floor: float
    outside: float = 0.0

    @classmethod
    def of(cls, y: Array, sigma: Array, level: Array | float = 0.0) -> "Gaussian":
        """`level` is a constant that the fit takes off y first."""
        floor = np.sum((EXACT * (y - level) / sigma) ** 2 + (np.spacing(y) / sigma) ** 2)
        return cls(sigma, int(np.isfinite(sigma).sum()), float(floor) or 1.0)

    def deviation(self, mean: Array) -> Array:
        return self.pilot

    def deviance(self, y: Array, mean: Array) -> float:
        residuals = (y - mean) / self.pilot
        return float(residuals @ residuals)

    def dispersion(self, deviance: float, unknowns: int) -> float:
        return (deviance + self.outside + self.floor) / max(self.samples - unknowns, 1)

    def surprise(self, deviance: float) -> float:
        return self.samples * np.log(deviance + self.outside + self.floor)

    def is_exact(self, deviance: float) -> bool:
        return deviance + self.outside < self.floor


@dataclass(frozen=True, eq=False)
class Poisson(Noise):
    """Counts, weighted by their fitted mean: weights from the counts themselves would bias it low.

    If they scatter more than counts can, as with a camera's gain, the excess is estimated and allowed for.
    """

    pilot: Array
    samples: int

    def deviation(self, mean: Array) -> Array:
        return np.where(np.isinf(self.pilot), np.inf, np.sqrt(np.maximum(mean, LEAST_MEAN)))

    def deviance(self, y: Array, mean: Array) -> float:
        if self.samples < len(y):
            y, mean = y[seen := np.isfinite(self.pilot)], mean[seen]
        held = np.maximum(mean, LEAST_MEAN)
        below = held - mean
        return float(2 * special.kl_div(y, held).sum() + below @ (2 * (y - held) + below) / LEAST_MEAN)

    def dispersion(self, deviance: float, unknowns: int) -> float:
        return deviance / max(self.samples - unknowns, 1) if deviance > self._most else 1.0

    def surprise(self, deviance: float) -> float:
        return min(deviance, self._most) + self.samples * np.log(max(deviance / self._most, 1.0))

    @property
    def _most(self) -> float:
        return USUAL_DEVIANCE * self.samples + CHANCE * np.sqrt(2 * self.samples)
