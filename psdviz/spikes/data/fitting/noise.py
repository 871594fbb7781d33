"""How the data scatter round their mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.colour import Stages, whitened

# A count's variance is never taken to be below this, so that a mean of 0, or just under it, does no harm.
LEAST_MEAN = 1e-3
# The most that the deviance per count comes to under Poisson noise, which is at a mean near 1, and the
# standard errors of it that are left to chance.
USUAL_DEVIANCE, CHANCE = 1.16, 4.0


@dataclass(frozen=True)
class Growth:
    """A variance in proportion to `base` + `slope` · (mean − `darkest`) ** `power`."""

    base: float
    slope: float
    darkest: float
    power: int

    def __call__(self, mean: Array) -> Array:
        return self.base + self.slope * np.maximum(mean - self.darkest, 0) ** self.power


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Gaussian noise in proportion to `pilot`, which is infinite where a sample is left out.

    The residuals tell its size, unless that is `known` and they do not belie it. `floor` is the deviance of
    rounding alone. `stages` make it red, `growth` is the law that gave the pilot, and `price` pays for both.
    """

    pilot: Array
    floor: float = 0.0
    known: bool = False
    stages: Stages = ()
    growth: Growth | None = None
    price: float = 0.0

    @property
    def name(self) -> str:
        return "camera" if self.growth else "red" if self.stages else "gaussian"

    @cached_property
    def samples(self) -> int:
        return int(np.isfinite(self.pilot).sum())

    def deviation(self, mean: Array) -> Array:
        """Each value's standard deviation, up to a common factor."""
        return self.pilot

    def whiten(self, rows: Array, mean: Array | None = None) -> Array:
        """Residuals, or rows like them, as independent values whose variance is the `dispersion`."""
        return whitened(self.stages, rows * (1 / (self.pilot if mean is None else self.deviation(mean))))

    def deviance(self, residuals: Array, mean: Array) -> float:
        """The misfit that the likeliest mean minimises."""
        white = self.whiten(residuals)
        return float(white @ white)

    def dispersion(self, deviance: float, unknowns: int) -> float:
        if self.known and deviance <= self._most:
            return 1.0
        return (deviance + self.floor) / max(self.samples - unknowns, 1)

    def surprise(self, deviance: float) -> float:
        """−2 log-likelihood, up to a constant, and the noise's own price."""
        if self.known:
            misfit = min(deviance, self._most) + self.samples * np.log(max(deviance / self._most, 1.0))
        else:
            misfit = self.samples * np.log(max(deviance, 0) + self.floor)
        return misfit + self._log_determinant + self.price

    @cached_property
    def _log_determinant(self) -> float:
        colour = sum(stage.log_determinant * len(self.pilot) / stage.length for stage in self.stages)
        return 2 * np.log(self.pilot[np.isfinite(self.pilot)]).sum() + colour

    @cached_property
    def _most(self) -> float:
        return USUAL_DEVIANCE * self.samples + CHANCE * np.sqrt(2 * self.samples)


class Poisson(NoiseModel):
    """Counts, weighted by their fitted mean: weights from the counts themselves would bias it low.

    The `pilot` only weights the start of a refit.
    """

    name = "poisson"
    _log_determinant = 0.0

    def deviation(self, mean: Array) -> Array:
        deviation = np.sqrt(np.maximum(mean, LEAST_MEAN))
        return deviation if self.samples == len(mean) else np.where(np.isinf(self.pilot), np.inf, deviation)

    def deviance(self, residuals: Array, mean: Array) -> float:
        if self.samples < len(mean):
            residuals, mean = residuals[seen := np.isfinite(self.pilot)], mean[seen]
        y, held = np.maximum(mean + residuals, 0), np.maximum(mean, LEAST_MEAN)
        below = held - mean
        return float(2 * special.kl_div(y, held).sum() + below @ (2 * (y - held) + below) / LEAST_MEAN)
