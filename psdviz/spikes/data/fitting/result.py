"""What every fit to a measured signal has: its data, its residuals, and the reasons to doubt it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.text import counted
from psdviz._core.times import Clock
from psdviz.spikes.data.fitting.noise import EXACT
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.residuals import gaussian_doubts, poisson_doubts
from psdviz.spikes.data.path import PathFit

RESOLVED = 3.0  # Standard errors between two terms that are told apart, or between a size and 0.
CANCELLING = (
    "Some terms are far larger than the signal and nearly cancel. They were held down, and may stand for "
    "one term of another shape, or for a drift."
)


@dataclass(frozen=True)
class Quality:
    """How a refit ended. `dispersion` is the variance of its residuals, and `asked` a count of terms.

    `faint` is the number of terms that noise could have given.
    """

    terms: int
    unknowns: int
    dispersion: float
    settled: bool
    cancelling: bool
    asked: int | None
    faint: int

    @classmethod
    def of(cls, estimate: Estimate, asked: int | None, faint: int) -> "Quality":
        terms = estimate.terms
        cancelling = bool((np.abs(terms.sizes) > 0.99 * estimate.model.largest).any())
        return cls(
            len(terms), estimate.unknowns, estimate.dispersion, estimate.settled, cancelling, asked, faint
        )


@dataclass(frozen=True, repr=False, eq=False)
class SignalFit(PathFit, ABC):
    """`fitted` is the fit at the samples `y`, and `sigma` their deviation, up to a common factor."""

    y: Array
    sigma: Array
    fitted: Array
    noise: str
    quality: Quality
    missing: int
    clock: Clock

    @property
    def time_unit(self) -> str | None:
        """It is "days" if the times were dates, "seconds" if they were durations, and else None."""
        return self.clock.unit

    @property
    def time_origin(self) -> Any:
        """The date at which t is 0, as a pandas Timestamp; or None, unless the times were dates."""
        return self.clock.origin

    @cached_property
    def residuals(self) -> Array:
        """(y − fit)/sigma."""
        return (self.y - self.fitted) / self.sigma

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Every reason found not to trust the fit."""
        terms = tuple(self._doubtful_terms()) or self._faint_terms()  # A close pair would look faint too.
        return (*terms, *self._doubtful_residuals(), *self._unfinished())

    def warned(self) -> Self:
        """This fit, once each caution has been raised as a warning at the line that asked for it."""
        for caution in self.cautions:
            warnings.warn(caution, ToleranceWarning, stacklevel=4)
        return self

    @abstractmethod
    def _doubtful_terms(self) -> Iterator[str]: ...

    @abstractmethod
    def _where(self, index: int) -> str:
        """Where the sample of this flat index lies, in words."""

    @property
    @abstractmethod
    def _order(self) -> Array:
        """The samples' flat indices, in the order of the record or in the shape of the image."""

    @property
    def _used(self) -> Array:
        """The samples by which the fit is judged."""
        return self.y

    def _faint_terms(self) -> Iterator[str]:
        if faint := self.quality.faint:
            yield (
                f"Noise alone could have given {faint:,} of the {counted(self.quality.terms, 'term')}. "
                "To keep only those that stand out, let λ and their number be chosen."
            )

    def _doubtful_residuals(self) -> Iterator[str]:
        order, quality = self._order, self.quality
        y, fitted, sigma = (values.ravel()[order] for values in (self._used, self.fitted, self.sigma))
        residuals = (y - fitted) / sigma

        def where(index: int) -> str:
            return self._where(order.ravel()[index % order.size])

        rounding = 1e3 * EXACT * np.abs(y - y.mean()) + 10 * np.spacing(np.abs(y))
        if np.linalg.norm(residuals) <= np.linalg.norm(rounding / sigma):
            return
        if self.noise == "poisson":
            yield from poisson_doubts(y, fitted, sigma, quality.dispersion, where)
        elif np.iscomplexobj(y):
            parts = np.r_[residuals.real, residuals.imag]
            yield from gaussian_doubts(parts, np.tile(np.abs(fitted), 2), quality.unknowns, where)
        else:
            yield from gaussian_doubts(residuals, fitted, quality.unknowns, where)

    def _unfinished(self) -> Iterator[str]:
        quality = self.quality
        if quality.asked is not None and quality.terms < quality.asked:
            yield f"The data hold only {counted(quality.terms, 'term')} of the {quality.asked} asked for."
        if quality.cancelling:
            yield CANCELLING
        elif not quality.settled:
            yield "The refit ran out of steps, so the terms may be some way from the likeliest ones."
        if not self.recovery.converged:
            yield self.recovery.message
