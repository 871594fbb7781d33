"""A fitted decay: its terms, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core.checks import Array, finite_array
from psdviz._core.text import brief
from psdviz.spikes.data.path import PathFit

EXACT = 1e-9  # A relative residual this small is the features' own error, and no evidence of anything.
RESOLVED = 3.0  # Standard errors between two rates that are told apart, or between a rate and 0.
NEIGHBOURHOOD = 0.2  # The near region's radius for the Laplace transform, which a decay samples.
# If rate × the time to the third sample exceeds this, the term shows in the first two samples alone.
BRIEF = 6.0
PATTERN = 4.0  # Standard errors of the residuals' serial correlation that show a wrong model.
UNEVEN = 3.0  # A ratio of the residuals' variances, in two parts of the record, that spoils the errors.
FALSE_ALARM = 1e-3  # The chance that noise alone passes for an outlier, or for uneven scatter.


@dataclass(frozen=True, repr=False, eq=False)
class DecayFit(PathFit):
    """A fitted decay, y ≈ offset + Σ aᵢ exp(−rᵢ t), as `fit_decay` returns it. Call it to evaluate it.

    Attributes
    ----------
    rates : ndarray, shape (k,)
        The rᵢ, in rising order.
    amplitudes, initial : ndarray, shape (k,)
        Each term's value at t = 0, and at the first sample.
    offset : float or None
        The constant, if one was fitted.
    rate_errors, amplitude_errors, offset_error
        Their standard errors, from the fit's Jacobian and the residuals' scatter. A common factor in
        `sigma` does not change them.
    cautions : tuple of str
        Every reason found not to trust the fit.
    t, y, sigma : ndarray, shape (n,)
        The data.
    residuals : ndarray, shape (n,)
        (y − fit)/sigma.
    neighbourhoods : ndarray, shape (k, 2)
        The ends of the Fisher–Rao ball of radius 0.2 around each rate.
    recovery : Recovery
        The BLASSO's solution that proposed the terms, before they were refitted without the penalty.
    lam : float
        Its λ.
    certificate : Certificate
        Its η_λ.
    path : tuple
        For each λ that was tried, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    t: Array
    y: Array
    sigma: Array
    rates: Array
    initial: Array
    offset: float | None

    def __call__(self, t: ArrayLike) -> Array:
        """Evaluate the fitted curve, with its offset.

        Parameters
        ----------
        t : array_like, shape (n,)
            Times.

        Returns
        -------
        ndarray, shape (n,)
        """
        return self.terms(t).sum(axis=-1) + (self.offset or 0.0)

    def terms(self, t: ArrayLike) -> Array:
        """Evaluate each exponential on its own.

        Parameters
        ----------
        t : array_like, shape (n,)
            Times.

        Returns
        -------
        ndarray, shape (n, k)
        """
        return self.initial * np.exp(-np.multiply.outer(finite_array("t", t) - self.t.min(), self.rates))

    @property
    def amplitudes(self) -> Array:
        with np.errstate(over="ignore"):
            return self.terms(0.0)

    @property
    def rate_errors(self) -> Array:
        return self.rates * np.linalg.norm(self._spread[: len(self.rates)], axis=1)

    @property
    def amplitude_errors(self) -> Array:
        logs, sizes = self._spread[: len(self.rates)], self._spread[len(self.rates) : 2 * len(self.rates)]
        relative = sizes / self.initial[:, None] + self.t.min() * self.rates[:, None] * logs
        return np.abs(self.amplitudes) * np.linalg.norm(relative, axis=1)

    @property
    def offset_error(self) -> float | None:
        return None if self.offset is None else float(np.linalg.norm(self._spread[-1]))

    @cached_property
    def residuals(self) -> Array:
        """(y − fit)/sigma."""
        return (self.y - self(self.t)) / self.sigma

    @property
    def neighbourhoods(self) -> Array:
        """The ends of each rate's Fisher–Rao ball of `NEIGHBOURHOOD`, shape (k, 2)."""
        return np.reshape([self.recovery.op.ball(rate, NEIGHBOURHOOD) for rate in self.rates], (-1, 2))

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Every reason found not to trust the fit."""
        unsolved = [] if self.recovery.converged else [self.recovery.message]
        return (*self._doubtful_terms(), *self._doubtful_residuals(), *unsolved)

    def __repr__(self) -> str:
        offset = "" if self.offset is None else f", offset={self.offset:.4g}"
        return (
            f"DecayFit(rates={brief(self.rates)} ± {brief(self.rate_errors)}, "
            f"amplitudes={brief(self.amplitudes)}{offset}, lam={self.lam:.3g})"
        )

    @cached_property
    def _spread(self) -> Array:
        """A square root of the covariance of (log rates, initial values, offset)."""
        slopes = jacobian(self.t - self.t.min(), self.rates, self.initial, self.offset is not None)
        slopes /= self.sigma[:, None]
        rows, columns = slopes.shape
        if rows <= columns:
            return np.full((columns, 1), np.nan)
        scale = np.linalg.norm(slopes, axis=0)
        _, strengths, axes = np.linalg.svd(slopes / scale, full_matrices=False)
        scatter = np.linalg.norm(self.residuals) / np.sqrt(rows - columns)
        return scatter * axes.T / np.maximum(strengths, 1e-16) / scale[:, None]

    def _doubtful_terms(self) -> Iterator[str]:
        op, rates = self.recovery.op, self.rates
        if not len(rates):
            yield "No decay stands out at this λ. Check the columns, or use a smaller λ."
        apart = op.distance(rates[:-1], rates[1:])
        errors = np.linalg.norm(np.diff(self._spread[: len(rates)], axis=0), axis=1)
        close = np.flatnonzero(~(np.diff(np.log(rates)) > RESOLVED * errors) | (apart < NEIGHBOURHOOD))
        slow, fast = rates < 1.01 * op.domain[0, 0], rates > op.domain[0, 1] / 1.01
        vague = ~(rates > RESOLVED * self.rate_errors) & ~slow & ~fast
        if len(close):
            pair = close[apart[close].argmin()]
            others = f" This holds for {len(close)} pairs." if len(close) > 1 else ""
            yield (
                f"The rates {rates[pair]:.3g} and {rates[pair + 1]:.3g} are too close to tell apart reliably "
                f"(Fisher–Rao distance {apart[pair]:.2g}). They may be one term, or a spread of "
                f"rates.{others}"
            )
        elif vague.any():
            yield f"The data hardly determine the rate {rates[vague][0]:.3g}: see its standard error."
        if slow.any():
            remedy = "Fit an offset, or record for longer" if self.offset is None else "Record for longer"
            yield f"The slowest term does not decay within the record. {remedy}."
        if fast.any():
            yield "The fastest term is over within the first samples, so its rate is only a lower limit."
        elif (brief_terms := rates * (np.unique(self.t)[:3][-1] - self.t.min()) > BRIEF).any():
            yield (
                f"The term of rate {rates[brief_terms][0]:.3g} rests on the first two samples alone, "
                "and may be a fault in them."
            )
        if not np.isfinite(self.amplitudes).all():
            yield "The amplitudes overflow at t = 0. Measure t from the start of the decay."

    def _doubtful_residuals(self) -> Iterator[str]:
        """The standard errors, and the number of terms, hold for independent noise of the size `sigma`."""
        order = np.argsort(self.t, kind="stable")
        residuals, free = self.residuals[order], len(order) - len(self._spread) - 1
        squares = residuals**2
        if (
            squares.sum() <= (1e3 * EXACT * np.linalg.norm((self.y - (self.offset or 0.0)) / self.sigma)) ** 2
            or free < 1
        ):
            return
        if residuals[1:] @ residuals[:-1] > min(PATTERN / np.sqrt(len(order)), 0.7) * squares.sum():
            yield "The residuals follow a pattern, so the model misses something and the errors are too low."
        elif ratio := _unevenness(np.delete(squares, squares.argmax()), free / len(order)):
            yield (
                f"The scatter is {np.sqrt(ratio):.2g} times larger at one end of the record than elsewhere, "
                "so the errors and the number of terms may be wrong. Give each value’s error σ "
                "(for counts, their square root)."
            )
        elif squares.max() * free > _rare_ratio(1, free, len(order)) * (squares.sum() - squares.max()):
            yield f"The value at t = {self.t[order[squares.argmax()]]:.6g} lies far from the fit. Check it."


def _unevenness(squares: Array, freedom: float) -> float:
    """The ratio of variances between a stretch at one end and the rest, or 0 if noise could explain it.

    `freedom` is the residuals' degrees of freedom for each sample.
    """
    lengths = [length for share in (2, 4, 8, 16, 32) if (length := len(squares) // share) >= 4]
    ratios = [0.0]
    for length, ordered in product(lengths, (squares, squares[::-1])):
        ratio = ordered[:length].mean() / max(ordered[length:].mean(), 1e-30 * squares.max())
        rare = _rare_ratio(length * freedom, (len(squares) - length) * freedom, 2 * len(lengths))
        ratios.append(ratio * (ratio > max(UNEVEN, rare)))
    return max(ratios)


def _rare_ratio(first: float, second: float, looks: int) -> float:
    """The F-test's critical ratio for these degrees of freedom, corrected for making `looks` tests."""
    return special.fdtri(first, second, 1 - FALSE_ALARM / looks)


def jacobian(elapsed: Array, rates: Array, initial: Array, offset: bool) -> Array:
    """The model's derivatives in (log rates, initial values, offset), one row for each sample."""
    exponents = np.outer(elapsed, rates)
    decays = np.exp(-exponents)
    return np.c_[-initial * exponents * decays, decays, np.ones((len(elapsed), int(offset)))]
