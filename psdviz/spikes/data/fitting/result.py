"""What every fit to a measured signal has: its data, its report, its BLASSO, and the reasons to doubt it."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.estimates import Parameter, Summarised, Summary
from psdviz._core.progress import Progress, reporting
from psdviz._core.text import counted
from psdviz._core.threads import one_blas_thread
from psdviz._core.times import Clock
from psdviz.spikes.data.fitting.blasso import Certified, Certifier
from psdviz.spikes.data.fitting.outcome import Quality
from psdviz.spikes.data.fitting.residuals import gaussian_doubts, poisson_doubts
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.solver import Recovery

RESOLVED = 3.0  # Standard errors between two terms that are told apart, or between a size and 0.
CANCELLING = (
    "Some terms are far larger than the signal and nearly cancel. They were held down, and may stand for "
    "one term of another shape, or for a drift."
)


@dataclass(frozen=True, repr=False, eq=False)
class SignalFit(Summarised):
    """`fitted` is the fit at the samples `y`, and `sigma` their deviation, up to a common factor.

    `judged` holds the flat indices of the samples that were fitted, in the order of the record or in the
    shape of the image.
    """

    y: Array
    sigma: Array
    fitted: Array
    judged: Array
    quality: Quality
    certifier: Certifier
    missing: int
    saturated: int
    clock: Clock

    noun = "term"

    @property
    def noise(self) -> str:
        return self.quality.noise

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

    def certify(self, *, progress: Progress = None) -> Certified:
        """Solve the BLASSO under the chosen model, as the first use of `lam`, `path` or `certificate` does.

        Parameters
        ----------
        progress : callable or bool, optional
            True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

        Returns
        -------
        tuple
            The fit's `recovery`, `certificate` and `path`.
        """
        if "_certified" not in vars(self):
            with one_blas_thread, reporting(progress) as report:
                vars(self)["_certified"] = self.certifier.certified(report)
        return vars(self)["_certified"]

    @property
    def recovery(self) -> Recovery:
        return self.certify().recovery

    @property
    def lam(self) -> float:
        return self.recovery.lam

    @property
    def certificate(self) -> Any:
        """η_λ, as a function of a position, a frequency or a rate."""
        return self.certify().certificate

    @property
    def path(self) -> tuple[PathPoint, ...]:
        return self.certify().path

    def report(self) -> Summary:
        title = f"{counted(self.quality.terms, self.noun)} in {counted(self._fitted_samples, 'sample')}"
        return Summary(title, self._parameters(), self.choices, tuple(self._notes()), self.cautions)

    @property
    def choices(self) -> dict[str, str]:
        """The model, in words."""
        return self._choices() | {"noise": self._noise_in_words()}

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
    def _parameters(self) -> dict[str, Parameter]: ...

    @abstractmethod
    def _choices(self) -> dict[str, str]: ...

    @abstractmethod
    def _doubtful_terms(self) -> Iterator[str]: ...

    @abstractmethod
    def _where(self, index: int) -> str:
        """Where the sample of this flat index lies, in words."""

    @property
    def _fitted_samples(self) -> int:
        return int(np.isfinite(self.sigma.ravel()[self.judged]).sum())

    def _notes(self) -> Iterator[str]:
        if self.missing:
            yield f"Left out as missing: {counted(self.missing, 'sample')}."
        if self.saturated:
            yield f"Left out as saturated: {counted(self.saturated, 'sample')} at {np.nanmax(self.y):g}."
        if self.time_unit:
            since = "" if self.time_origin is None else f" from {self.time_origin.isoformat(' ', 'minutes')}"
            yield f"Times count in {self.time_unit}{since}."

    def _noise_in_words(self) -> str:
        quality, sigma = self.quality, self.sigma[np.isfinite(self.sigma)]
        if quality.noise == "poisson":
            return "Poisson counts"
        scale = 1.0 if quality.memory else quality.dispersion
        if quality.memory:
            red = f"red, correlated over about {quality.memory:.2g}"
            return f"{red}, and growing with the mean" if quality.growth else red
        if law := quality.growth:
            slope, base = scale * law.slope, scale * law.base
            if law.power == 2:
                return f"{np.sqrt(slope):.2%} of the signal, and a deviation of {np.sqrt(base):.3g}"
            constant = base - slope * law.darkest
            return f"variance = {slope:.3g} × mean {'−' if constant < 0 else '+'} {abs(constant):.3g}"
        if (sigma == 1).all():
            return f"white, of deviation {np.sqrt(scale):.3g}"
        return f"white, {np.sqrt(scale):.3g} times the errors given"

    def _faint_terms(self) -> Iterator[str]:
        if faint := self.quality.faint:
            yield (
                f"Noise alone could have given {faint:,} of the {counted(self.quality.terms, self.noun)}. "
                "To keep only those that stand out, let λ and their number be chosen."
            )

    def _doubtful_residuals(self) -> Iterator[str]:
        order, quality = self.judged, self.quality
        y, fitted, sigma = (values.ravel()[order] for values in (self.y, self.fitted, self.sigma))

        def where(index: int) -> str:
            return self._where(order.ravel()[index % order.size])

        if quality.exact:
            return
        if quality.noise == "poisson":
            yield from poisson_doubts(
                np.where(np.isinf(sigma), fitted, y), fitted, sigma, quality.dispersion, where
            )
        elif np.iscomplexobj(y):
            yield from gaussian_doubts(quality.white, np.tile(np.abs(fitted), 2), quality.unknowns, where)
        else:
            yield from gaussian_doubts(quality.white.reshape(order.shape), fitted, quality.unknowns, where)

    def _unfinished(self) -> Iterator[str]:
        quality = self.quality
        if quality.asked is not None and quality.terms < quality.asked:
            yield f"The data hold only {counted(quality.terms, self.noun)} of the {quality.asked} asked for."
        if quality.terms < quality.standing:
            yield (
                f"The data show {counted(quality.standing, self.noun)}, but the fit is held to "
                f"{quality.terms}. What it leaves counts as noise, and may bias it."
            )
        elif quality.full:
            yield f"The search stopped at its limit of {self.noun}s, so fainter ones may be missing."
        if (given := getattr(self.certifier, "given", None)) and not given.converged:
            yield given.message
        if quality.cancelling:
            yield CANCELLING
        elif not quality.settled:
            yield "The refit ran out of steps, so the terms may be some way from the likeliest ones."
