"""`relaxation_modes`: how fast the start is forgotten, and in what shapes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.dynamics.coverings import at_rest, require_autonomous, suited_tol
from psdviz.sde.dynamics.krylov import RESOLVED, SLOWEST_SHIFT, Spectrum
from psdviz.sde.equation.sde import SDE
from psdviz.sde.generator.base import Covering, Generator
from psdviz.sde.refinement import refine_along
from psdviz.sde.results.checked import Checked
from psdviz.sde.results.points import as_points, shaped
from psdviz.sde.steady.density import closed_spaces

MOST_MODES = 40
# So many more modes are found than are asked for, since close rates change places from grid to grid.
SPARE = 2
# The shift is to be within this factor of the fastest rate that is wanted.
NEAR = 30
# A mode with this residual has been found, and the Krylov space grows this often for one that has not.
FOUND, ENLARGEMENTS = 1e-4, 2
# Shapes are not extrapolated, and may be this many times less accurate than the rates.
SHAPE_SLACK = 5
# Nodes go so many times as deep into the tails, in turn, until the modes keep clear of the outer ones.
REACHES, OUTER_SHARE = (1, 3, 12), 0.04
# A Ritz value with a larger residual is no mode yet, and at most so many shifts are tried.
PLAUSIBLE, MOST_SHIFTS = 1e-2, 40
DRAWN_TAIL = 3e-4
# Rates closer than this share are sorted by their frequency.
TIED = 2e-3


@dataclass(frozen=True)
class _Found:
    """Those that fade, with balanced `vectors` (k, n)."""

    spectrum: Spectrum
    rates: Array
    vectors: Array
    residuals: Array
    # The relative change that extrapolation made to each rate.
    corrections: Array | float = 0.0

    def matched(self, other: "_Found") -> Array:
        gaps = np.abs(np.log(np.abs(np.divide.outer(self.rates, other.rates)))) + np.abs(
            np.subtract.outer(np.angle(self.rates), np.angle(other.rates))
        )
        return other.rates[scipy.optimize.linear_sum_assignment(np.nan_to_num(gaps, nan=1e9, posinf=1e9))[1]]

    def extrapolated(self, coarser: "_Found") -> "_Found":
        """In the logarithm, since a barrier's error is a factor."""
        ratios = np.real_if_close(np.emath.power(self.rates / self.matched(coarser), 1 / 3))
        return replace(self, rates=self.rates * ratios, corrections=np.abs(ratios - 1))

    def errors(self, coarser: "_Found") -> Array:
        gaps = np.abs(self.matched(coarser) / self.rates - 1)
        return np.maximum(gaps + self.residuals, self.corrections / SHAPE_SLACK)


@dataclass(frozen=True, repr=False, eq=False)
class Modes(Checked):
    """The slowest modes of an equation, as `relaxation_modes` gives them.

    Attributes
    ----------
    rates : ndarray
        Mode k fades as exp(−rates[k] t). They are sorted by their real part, and complex where the law turns.
    tol, error_estimate : float
        The largest relative error of a rate. The shapes are right to about five times that.
    """

    rates: Array
    _found: _Found

    @property
    def gap(self) -> float:
        """The spectral gap: the real part of the slowest rate that is not the stationary law's."""
        return float(self._found.rates[0].real)

    def density(self, k: int, x: ArrayLike) -> Array:
        """The shape of mode k in the density: the forward eigenfunction.

        Mode 0 is the stationary law, or with an absorbing wall the quasi-stationary one. The absolute value
        of each integrates to 1.

        Parameters
        ----------
        k : int
            Counted from 0.
        x : array_like, shape (…, d)
            The points. In one dimension, any shape.
        """
        return self._evaluated(self._generator.densities, self._masses[self._index(k)], x)

    def observable(self, k: int, x: ArrayLike) -> Array:
        """The function whose mean fades at rate k alone: the backward eigenfunction.

        ∫ density(j) · observable(k) is 1 for j = k, and else 0. Beyond the law it keeps its last value.

        Parameters
        ----------
        k : int
            Counted from 0.
        x : array_like, shape (…, d)
            The points.
        """
        return self._evaluated(self._generator.interpolate, self._observables[self._index(k)], x)

    def range(self, k: int) -> Array:
        """The states (d, 2) over which mode k's density lies.

        Parameters
        ----------
        k : int
            Counted from 0.
        """
        return self._generator.span(np.abs(self._masses[[0, self._index(k)]]), DRAWN_TAIL)

    def __repr__(self) -> str:
        rates = ", ".join(f"{rate if rate.imag else rate.real:.4g}" for rate in self.rates)
        return f"Modes(rates {rates})\n{self.message}"

    @property
    def _generator(self) -> Generator:
        return self._found.spectrum.generator

    def _index(self, k: int) -> int:
        return checks.count("k", k, least=0, most=len(self.rates) - 1)

    def _evaluated(self, how: Callable[[Array, Array], Array], values: Array, x: ArrayLike) -> Array:
        own = values if np.iscomplex(values).any() else values.real
        return shaped(how(own, as_points("x", x, self.sde.dim)), x, self.sde.dim)

    @cached_property
    def _masses(self) -> Array:
        spectrum = self._found.spectrum
        masses = np.vstack(
            [*[spectrum.law] * (not self.sde.absorbs), *self._found.vectors * spectrum.balance]
        )
        # The last large value is positive, which a symmetric mode's largest would leave to rounding.
        sizes = np.abs(masses)
        last = -1 - (sizes > 0.2 * sizes.max(axis=1, keepdims=True))[:, ::-1].argmax(axis=1)
        signs = np.take_along_axis(masses / (sizes + 1e-300), last[:, None], axis=1)
        return (masses / signs / sizes.sum(axis=1, keepdims=True))[: len(self.rates)]

    @cached_property
    @one_blas_thread
    def _observables(self) -> Array:
        spectrum, fading = self._found.spectrum, self._masses[not self.sde.absorbs :]
        found = _slowest(spectrum, len(self._found.rates) + SPARE, spectrum.pace, backward=True)
        functions = np.array([self._polished(*pair) for pair in zip(found.rates, found.vectors, strict=True)])
        # Modes of one rate come in any mixture, so the duals are taken together.
        balanced = np.linalg.norm(functions * spectrum.balance, axis=1, keepdims=True)
        lengths = np.linalg.norm(fading / spectrum.balance, axis=1, keepdims=True)
        same = np.abs(np.divide.outer(found.rates, self._found.rates[: len(fading)]) - 1) < 10 * self.tol
        mixes = np.linalg.pinv((functions / balanced) @ (fading / lengths).T * same) * same.T
        return np.vstack(
            [
                *[np.ones_like(spectrum.law)] * (not self.sde.absorbs),
                *mixes @ (functions / balanced) / lengths,
            ]
        )

    def _polished(self, rate: complex, vector: Array) -> Array:
        """Where the law is tiny, a balanced vector says nothing.

        A step of inverse iteration fills that in.
        """
        balance = self._found.spectrum.balance
        if rate.imag or balance.min() > 1e-6:
            return vector / balance
        known = vector.real * (np.abs(vector) > 1e-7) / balance
        return self._generator.resolvent(-rate.real * (1 + 1e-9))(known * rate.real, backward=True)


def relaxation_modes(sde: SDE, count: int = 6, *, tol: float = 1e-3, progress: Progress = None) -> Modes:
    """The slowest modes of the Fokker–Planck equation, in one or two dimensions.

    Parameters
    ----------
    sde : SDE
        An equation without t, which has a stationary law or an absorbing wall.
    count : int, optional
        How many, up to 40. The stationary law is the first, unless a wall absorbs.
    tol : float, optional
        The largest relative error of a rate.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Modes
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Raises
    ------
    ValueError
        If the spectrum is continuous before `count` modes are reached. The message says how many there are.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, relaxation_modes
    >>> relaxation_modes(SDE("-2x", Brownian(1), Point(0)), 4).rates.round(2).tolist()
    [0.0, 2.0, 4.0, 6.0]
    """
    tol, count = suited_tol(sde, tol, "relaxation_modes"), checks.count("count", count, most=MOST_MODES)
    require_autonomous(sde, "relaxation_modes")
    resting = int(not sde.absorbs)
    wanted = max(count - resting, 1)
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        covering, shift = _holding(sde, wanted, tol, report), 0.0

        def compute(generator: Generator) -> _Found:
            nonlocal shift
            report(0.6, "Finding the modes")
            spectrum = Spectrum(generator)
            found = _slowest(spectrum, wanted + SPARE, shift or spectrum.pace)
            shift = float(np.abs(found.rates).max())
            return found

        best = refine_along(
            covering.results(compute, _Found.extrapolated),
            lambda fine, coarse: fine.errors(coarse)[:wanted].max(),
            tol / 2,
        )
        report(1, "Done")
    if np.abs(best.run.rates).min() < 1e6 * SLOWEST_SHIFT:
        raise InputError("The slowest rate is below 1e-280. Use more noise, or a lower barrier.", "sigma")
    found, order = best.run, _order(best.run.rates)
    found = replace(found, rates=found.rates[order], vectors=found.vectors[order])
    rates = np.r_[np.zeros(resting), found.rates][:count]
    rates = np.where(np.abs(rates.imag) < tol / 10 * rates.real, rates.real, rates)
    return Modes(
        sde, tol, min(best.distance + covering.guessed, 1.0), rates if rates.imag.any() else rates.real, found
    )._announced()


def _holding(sde: SDE, wanted: int, tol: float, report: Report) -> Covering:
    """A mode of a continuous spectrum fills whatever nodes it is given, however far they reach."""
    for reach in REACHES:
        covering = at_rest(sde, report, reach)
        if sde.dim > 1 or closed_spaces(sde)[0].is_periodic:
            return covering
        spectrum = Spectrum(next(itertools.islice(covering.generators(), 1, None)))
        found = _slowest(spectrum, wanted + SPARE, spectrum.pace)
        duals = found if sde.has_potential else _slowest(spectrum, len(found.rates), spectrum.pace, True)
        shares = np.abs(found.vectors * duals.vectors)[:wanted]
        outer = int(OUTER_SHARE * len(spectrum.law)) + 1
        held = shares[:, outer:-outer].sum(axis=1) > (1 - tol / 10) * shares.sum(axis=1)
        if held.all():
            return covering
        if not sde.has_potential:
            break
    if len(sde.boundaries) == 2:  # Between two walls every spectrum is discrete.
        return covering
    discrete, onset = int(held.argmin()) + (not sde.absorbs), found.rates[held.argmin()].real
    advice = f" Ask for count={discrete}." if held[0] else ""
    advice += " The autocorrelation shows how the start is forgotten." * (not sde.absorbs)
    raise InputError(
        f"The drift is too weak for the law's tails, so the spectrum is continuous from about {onset:.2g} "
        f"on. There {'is 1 mode' if discrete == 1 else f'are {discrete} modes'} below that.{advice}",
        "count",
    )


def _slowest(spectrum: Spectrum, count: int, shift: float, backward: bool = False) -> _Found:
    """The shift is moved to the rates that are found, and then the Krylov space grows until they settle."""
    # A rate is found as often as it occurs only if there are as many starts.
    copies = 2 if spectrum.generator.sde.dim == 1 else int(np.sqrt(2 * count))
    starts = np.random.default_rng(0).standard_normal((copies, len(spectrum.law)))
    size, enlarged = (16 + 4 * count) * spectrum.generator.sde.dim, 0
    for _ in range(MOST_SHIFTS):
        ritz = spectrum.ritz(starts, shift, size, backward)
        plausible = np.flatnonzero((ritz.residuals < PLAUSIBLE) & (ritz.rates.real > -RESOLVED * shift))
        ranked = np.r_[
            plausible[_order(ritz.rates[plausible])],
            np.setdiff1d(np.argsort(ritz.residuals), plausible, True),
        ]
        chosen = ranked[:count]
        fastest = np.abs(ritz.rates[chosen]).max()
        if not shift / NEAR < fastest < shift * NEAR and shift > SLOWEST_SHIFT:
            shift = max(fastest, shift * RESOLVED**2)
        elif ritz.residuals[chosen[: max(count - SPARE, 1)]].max() > FOUND and enlarged < ENLARGEMENTS:
            size, enlarged = 2 * size, enlarged + 1
        else:
            break
    found = _Found(spectrum, ritz.rates[chosen], ritz.vectors[chosen], ritz.residuals[chosen])
    if 0 < (slow := int((np.abs(found.rates) < RESOLVED * shift).sum())) < count:
        # These are lost in the rounding of the faster ones.
        finer = _slowest(spectrum, slow, RESOLVED * shift, backward)
        found.rates[:slow], found.vectors[:slow] = finer.rates, finer.vectors
    return found


def _order(rates: Array) -> Array:
    return np.lexsort([rates.imag, rates.real * (1 + TIED * np.abs(np.sin(np.angle(rates))))])
