"""`autocorrelation`: what a long record looks like, against the lag and against the frequency."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.messages import marked
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.dynamics.coverings import at_rest, require_autonomous, suited_tol
from psdviz.sde.dynamics.functions import Given, StateFunction
from psdviz.sde.dynamics.krylov import RESOLVED, SLOWEST_SHIFT, Spectrum
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.generator.base import Generator
from psdviz.sde.refinement import refine_along
from psdviz.sde.results.checked import Checked, warn_of
from psdviz.sde.steady import require_steady_forces

# The dimensions of the Krylov space for each axis, on the first generator and more on each next.
FIRST_SIZE, MORE_SIZE = 24, 10
# A line's finer nodes have faster rates, and the shift follows them by this factor.
FASTER = 1.6
# The spectrum's relative error may be this many times `tol`.
SPECTRUM_SLACK = 10
# The verdict reaches at least as far as the power in a decade is this share of the most.
FAINT = 3e-3
# Nodes go so many times as deep into the tails, in turn, until the outer ones hold none of the variance.
REACHES, MOST_CUT_OFF = (1, 3, 12), 0.01
PER_DECADE = 40


@dataclass(frozen=True)
class _Decays:
    """The autocovariance is Σ weights · exp(−rates · lag)."""

    rates: Array
    weights: Array

    def at(self, lags: Array) -> Array:
        return (np.exp(-np.multiply.outer(np.abs(lags), self.rates)) @ self.weights).real

    def spectrum(self, frequencies: Array) -> Array:
        turns = 2 * np.pi * frequencies[..., None]
        sizes = np.abs(self.rates) + np.abs(turns)
        rates, turns = self.rates / sizes, turns / sizes  # The squares of a rare hop's rate would underflow.
        return 4 * ((rates / (rates**2 + turns**2) / sizes) @ self.weights).real

    def extrapolated(self, coarser: "_Decays") -> "_Decays":
        return _Decays(np.r_[self.rates, coarser.rates], np.r_[4 * self.weights, -coarser.weights] / 3)

    @cached_property
    def frequencies(self) -> Array:
        """From below the slowest rate that matters to far above the fastest, and on each resonance."""
        rates = self.rates[np.abs(self.weights) > FAINT**2 * np.abs(self.weights).max()]
        low, high = np.log10(np.abs(rates).min()) - 2.5, np.log10(np.abs(rates).max()) + 2
        spread = np.logspace(low, high, min(int(PER_DECADE * (high - low)), 1000))
        return np.union1d(spread, rates.imag[rates.imag > rates.real] / (2 * np.pi))

    def spectrum_errors(self, other: "_Decays", frequencies: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.abs(other.spectrum(frequencies) / self.spectrum(frequencies) - 1), nan=1)

    def distance(self, coarser: "_Decays") -> float:
        frequencies, lags = self.frequencies, np.r_[0, 0.2 / self.frequencies]
        power = frequencies * self.spectrum(frequencies)
        band = frequencies[: np.flatnonzero(power >= FAINT * power.max()).max(initial=0) + 1]
        in_time = np.abs(self.at(lags) - coarser.at(lags)).max() / abs(self.at(lags[0]))
        return float(max(in_time, self.spectrum_errors(coarser, band).max() / SPECTRUM_SLACK))


@dataclass(frozen=True, repr=False, eq=False)
class Autocorrelation(Checked):
    """The fluctuations of one quantity in the stationary state, as `autocorrelation` gives them.

    Attributes
    ----------
    name : str
        The quantity.
    tol, error_estimate : float
        The largest error of the autocovariance, as a share of the variance. Within `band`, the spectrum's
        relative error is at most ten times that.
    """

    name: str
    _decays: _Decays
    _twin: _Decays

    _remedy = marked(
        "It forgets too slowly, or rings too long, for the budget: raise `tol`, or use more noise."
    )

    @property
    def variance(self) -> float:
        """The autocovariance at lag 0."""
        return float(self._decays.weights.sum().real)

    @property
    def time(self) -> float:
        """The correlation time: the integral of the autocovariance over positive lags, over the variance."""
        return max(float(self._decays.spectrum(np.zeros(1))[0]), 0.0) / (4 * self.variance)

    @cached_property
    def band(self) -> tuple[float, float]:
        """A frequency below which the spectrum is flat, and the highest at which it is known to be right."""
        frequencies = self._decays.frequencies
        right = self._decays.spectrum_errors(self._twin, frequencies) <= self._spectrum_tol
        return float(frequencies[0]), float(frequencies[max(int(np.append(right, False).argmin()) - 1, 1)])

    def at(self, lags: ArrayLike) -> Array:
        """The autocovariance.

        Parameters
        ----------
        lags : array_like
            Times, of either sign.
        """
        return self._decays.at(checks.finite_array("lags", lags))[()]

    def spectrum(self, frequencies: ArrayLike) -> Array:
        """The one-sided power spectrum, as `scipy.signal.welch` estimates it. Its integral is the variance.

        Above `band` there is a `ToleranceWarning` if it is not right.

        Parameters
        ----------
        frequencies : array_like
            In cycles per unit of time.
        """
        frequencies = checks.finite_array("frequencies", frequencies)
        error = self._decays.spectrum_errors(self._twin, frequencies[np.abs(frequencies) > self.band[1]])
        advice = f"It is right up to a frequency of {self.band[1]:.3g}; a lower tol reaches further."
        warn_of("The spectrum's relative size", error.max(initial=0), self._spectrum_tol, advice)
        return np.maximum(self._decays.spectrum(frequencies), 0)[()]

    def __repr__(self) -> str:
        what = f"of {self.name}: variance {self.variance:.4g}, time {self.time:.4g}"
        return f"Autocorrelation({what})\n{self.message}"

    @property
    def _spectrum_tol(self) -> float:
        return SPECTRUM_SLACK * max(self.tol, self.error_estimate)


def autocorrelation(
    sde: SDE, f: Given | None = None, *, axis: int = 0, tol: float = 1e-3, progress: Progress = None
) -> Autocorrelation:
    """The autocovariance and the power spectrum in the stationary state, in one or two dimensions.

    Parameters
    ----------
    sde : SDE
        An equation that has a stationary law.
    f : str or callable, optional
        What is recorded: a formula, or a function as for `Law.expect`. By default, the axis itself.
    axis : int, optional
        Counted from 0.
    tol : float, optional
        The largest error of the autocovariance, as a share of the variance.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Autocorrelation
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, autocorrelation
    >>> trap = autocorrelation(SDE("-2x", Brownian(2), Point(0)))
    >>> print(f"{trap.variance:.2f} {trap.time:.2f} {trap.spectrum(0):.2f}")
    1.00 0.50 2.00
    """
    tol = suited_tol(sde, tol, "autocorrelation")
    require_autonomous(sde, "autocorrelation")
    require_steady_forces(sde)
    recorded = StateFunction(AXES[checks.axes(axis, sde.dim)[0]] if f is None else f, sde, "f")
    if recorded.depends_on_time:
        raise InputError("f must not depend on t, or the record would not be stationary.", "f")
    levels, cut_offs = itertools.count(), list[float]()

    def compute(generator: Generator) -> _Decays:
        report(0.6, "Following the fluctuations")
        spectrum = Spectrum(generator)
        values = _centred(generator, recorded)
        start, reading = values * spectrum.law / spectrum.balance, values * spectrum.balance
        cut_offs.append(_cut_off(generator, recorded))
        level = next(levels)
        shift = 2 * spectrum.pace * (FASTER**level if sde.dim == 1 else 1)
        return _decays(spectrum, start, reading, shift, (FIRST_SIZE + level * MORE_SIZE) * sde.dim)

    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        for reach in REACHES if sde.has_potential else REACHES[:1]:
            covering = at_rest(sde, report, reach)
            if _cut_off(next(covering.generators()), recorded) < tol / 30:
                break
        best = refine_along(covering.results(compute, _Decays.extrapolated), _Decays.distance, tol / 2)
        report(1, "Done")
    if cut_offs[-1] > MOST_CUT_OFF:
        raise InputError(
            f"{recorded.text} has no autocovariance that can be found, since its tails are too heavy. Give a "
            'bounded f, such as "tanh(x)".',
            "f",
        )
    error = min(best.distance + 3 * cut_offs[-1] + covering.guessed, 1.0)
    return Autocorrelation(sde, tol, error, recorded.text, best.run, best.twin or best.run)._announced()


def _centred(generator: Generator, recorded: StateFunction) -> Array:
    values = generator.averaged(recorded)
    if not np.ptp(values) > 1e-12 * np.abs(values).max():
        raise InputError(f"{recorded.text} is constant wherever the law is, so it does not fluctuate.", "f")
    return values - generator.stationary() @ values


def _cut_off(generator: Generator, recorded: StateFunction) -> float:
    """The share of the variance on the outermost states."""
    parts = np.abs(generator.stationary()) * np.square(_centred(generator, recorded))
    return float(parts @ generator.outermost / parts.sum())


def _decays(spectrum: Spectrum, start: Array, reading: Array, shift: float, size: int) -> _Decays:
    ritz = spectrum.ritz(start[None], shift, size)
    parts, rates = ritz.amounts[:, None] * ritz.vectors, ritz.rates
    slow = (np.abs(rates) < RESOLVED * shift) & (shift > SLOWEST_SHIFT)
    # A Ritz value that has not settled may lie on the wrong side. The twin shows whether it matters.
    found = _Decays((rates - 2 * np.minimum(rates.real, 0))[~slow], parts[~slow] @ reading)
    if not slow.any():
        return found
    finer = _decays(spectrum, parts[slow].sum(axis=0).real, reading, RESOLVED * shift, 2 * slow.sum() + 4)
    return _Decays(np.r_[found.rates, finer.rates], np.r_[found.weights, finer.weights])
