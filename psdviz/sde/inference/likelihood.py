"""What every likelihood answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE

# The error that a whole log-likelihood may have, and the share of it that a refinement aims for.
TOLERANCE, AIM = 0.05, 0.6
# Rows are worked on in batches of so many numbers, which bounds the memory.
BATCH = 2**19


@dataclass(frozen=True)
class Hypothesis:
    """An equation, and how it is observed."""

    sde: SDE
    error: float = 0.0
    delay: float = 0.0
    lapses: float = 0.0


class Scheme(ABC):
    """A likelihood on grids that stay as they are, so that it is smooth in the parameters."""

    # Of the whole log-likelihood, for the hypothesis that the grids were chosen for.
    error: float = np.inf

    @abstractmethod
    def logs(self, hypothesis: Hypothesis) -> Array:
        """The log-density of each observation, given the earlier ones."""

    @abstractmethod
    def residuals(self, hypothesis: Hypothesis) -> Array:
        """Their normal scores."""


class Smoother(Scheme):
    """A scheme for values with measurement error."""

    @abstractmethod
    def moments(self, hypothesis: Hypothesis, places: Array) -> Array:
        """The state's mean and standard deviation (2, k) at these rows, which rise, given all rows."""


class Likelihood(ABC):
    @abstractmethod
    def near(self, hypothesis: Hypothesis, rough: bool = False) -> Scheme:
        """A `rough` scheme is only good enough to find the way to the maximum."""

    @abstractmethod
    def leads(self, hypothesis: Hypothesis) -> list[Callable[[Hypothesis], Array]]:
        """The logs of cheap likelihoods, which lead in turn from any guess to near the maximum."""


def total_error(errors: Array) -> Array:
    """Of the first 1, 2, … rows. Both densities are normalised, so their signed errors mostly cancel."""
    return np.abs(np.cumsum(errors)) + np.sqrt(np.cumsum(errors**2))


def moments(x: Array, masses: Array) -> Array:
    """The mean and the standard deviation of each row."""
    mean = np.vecdot(x, masses) / masses.sum(axis=1)
    return np.array([mean, np.sqrt(np.abs(np.vecdot((x - mean[:, None]) ** 2, masses) / masses.sum(axis=1)))])


def normal_scores(shares: Array) -> Array:
    return special.ndtri(np.clip(shares, 1e-15, 1 - 1e-15))


def extrapolated_scores(coarse: Array, fine: Array) -> Array:
    """The normal scores of shares that were found on a grid and on its halving."""
    coarse, fine = normal_scores(coarse), normal_scores(fine)
    return fine + np.clip(fine - coarse, -0.3, 0.3) / 3


def batches(count: int, width: int) -> list[slice]:
    size = max(BATCH // width, 1)
    return [slice(start, start + size) for start in range(0, count, size)]
