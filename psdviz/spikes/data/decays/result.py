"""A fitted decay: its terms, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz._core.estimates import Parameter
from psdviz._core.text import brief, counted
from psdviz.spikes.data.decays.exponentials import Exponentials
from psdviz.spikes.data.decays.response import Response
from psdviz.spikes.data.decays.spectrum import smooth_span
from psdviz.spikes.data.fitting.refit import errors
from psdviz.spikes.data.fitting.result import RESOLVED, SignalFit

NEIGHBOURHOOD = 0.2  # The near region's radius for the Laplace transform, which a decay samples.
# If rate × the time to the third sample exceeds this, the term shows in the first two samples alone.
BRIEF = 6.0
DARK = 0.05  # Before a pulse, the values stay within this share of its height.
LEVEL = 0.05  # A term that falls by less than this share within the record is as good as a constant.


@dataclass(frozen=True, repr=False, eq=False)
class DecayFit(SignalFit):
    """A fitted decay, y ≈ offset + Σ aᵢ exp(−rᵢ t), as `fit_decay` returns it. Call it to evaluate it.

    Attributes
    ----------
    rates : ndarray, shape (k,)
        The rᵢ, in rising order.
    amplitudes, initial : ndarray, shape (k,)
        Each term's value at t = 0, and at the first sample. With a response, both are its value just
        after an instant pulse of the same area.
    offset : float or None
        The constant, if one was asked for or chosen.
    shift : float or None
        With a response, the time by which it was delayed.
    lifetimes : ndarray, shape (k,)
        The 1/rᵢ.
    rate_errors, lifetime_errors, amplitude_errors, offset_error, shift_error
        Their standard errors, from the fit's Jacobian and, for Gaussian noise, the residuals' scatter. A
        common factor in `sigma` does not change them.
    noise : str
        The name of the noise that was given or chosen.
    choices : dict of str
        The offset and the noise, in words.
    table : pandas.DataFrame
        Every parameter with its error, one row for each term. `report()` prints them.
    missing, saturated : int
        The number of samples that were left out as NaN or masked, and as lying at the detector's limit.
    time_unit : {"days", "seconds"} or None
        The unit of the times, if they were dates or durations.
    time_origin : pandas.Timestamp or None
        For dates, the midnight from which they count.
    cautions : tuple of str
        Every reason found not to trust the fit.
    t, y, sigma, fitted : ndarray, shape (n,)
        The data and the fit at them. For Poisson noise, `sigma` is the root of the fit.
    left_out : int
        The number of empty channels, at the ends of a record of counts, that are not among them.
    residuals : ndarray, shape (n,)
        (y − fit)/sigma.
    neighbourhoods : ndarray, shape (k, 2)
        The ends of the Fisher–Rao ball of radius 0.2 around each rate.
    recovery : Recovery
        The BLASSO's solution under the chosen model.
    lam : float
        Its λ.
    certificate : Certificate
        Its η_λ.
    path : tuple
        For each λ that was tried, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    t: Array
    op: Exponentials
    start: float  # The first time that was fitted,
    sizes: Array  # and the terms then.
    rates: Array
    offset: float | None
    offset_error: float | None
    shift: float | None
    response: Response | None
    left_out: int
    drifts: bool  # Whether red noise would be news to the user.
    spread: Array  # Of each term's log rate, any shift, and size.

    def __call__(self, t: ArrayLike) -> Array:
        """Evaluate the fitted curve, with its offset.

        Parameters
        ----------
        t : array_like, shape (n,)
            Times, as numbers or of the data's kind.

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
            Times, as numbers or of the data's kind.

        Returns
        -------
        ndarray, shape (n, k)
        """
        times = self.clock.numbers("t", t)
        if self.response:
            return self.sizes * self.response.between(times, self.rates, self.shift or 0.0)
        return self.sizes * np.exp(-np.multiply.outer(times - self.start, self.rates))

    @property
    def initial(self) -> Array:
        return self.sizes if self.response else self.terms(self.t.min())

    @property
    def lifetimes(self) -> Array:
        return 1 / self.rates

    @property
    def lifetime_errors(self) -> Array:
        return self.rate_errors / self.rates**2

    @property
    def amplitudes(self) -> Array:
        with np.errstate(over="ignore"):
            return self.initial if self.response else self.terms(0.0)

    @property
    def rate_errors(self) -> Array:
        return self.rates * errors(self.spread[:, 0])

    @property
    def amplitude_errors(self) -> Array:
        # An amplitude is the refit's size times a factor. `growth` is that factor's power of the rate.
        heights = self.response.heights(self.rates) if self.response else 1.0
        growth = 1 - heights if self.response else self.start * self.rates
        relative = self.spread[:, -1].T / (self.sizes * heights) + growth * self.spread[:, 0].T
        return np.abs(self.amplitudes) * errors(relative.T)

    @property
    def shift_error(self) -> float | None:
        return (
            float(self.response.width * errors(self.spread[:, 1]).max(initial=0)) if self.response else None
        )

    @property
    def neighbourhoods(self) -> Array:
        """The ends of each rate's Fisher–Rao ball of `NEIGHBOURHOOD`, shape (k, 2)."""
        return np.reshape([self.op.ball(rate, NEIGHBOURHOOD) for rate in self.rates], (-1, 2))

    def __repr__(self) -> str:
        offset = "" if self.offset is None else f", offset={self.offset:.4g}"
        shift = "" if self.shift is None else f", shift={self.shift:.4g}"
        return (
            f"DecayFit(rates={brief(self.rates)} ± {brief(self.rate_errors)}, "
            f"amplitudes={brief(self.amplitudes)}{offset}{shift})"
        )

    def _parameters(self) -> dict[str, Parameter]:
        found = {
            "rate": Parameter(self.rates, self.rate_errors),
            "lifetime": Parameter(self.lifetimes, self.lifetime_errors),
            "amplitude": Parameter(self.amplitudes, self.amplitude_errors),
        }
        common = {
            "offset": Parameter(self.offset, self.offset_error),
            "shift": Parameter(self.shift, self.shift_error),
        }
        return found | {name: each for name, each in common.items() if each.value is not None}

    def _choices(self) -> dict[str, str]:
        return {"offset": "none" if self.offset is None else "a constant"}

    def _where(self, index: int) -> str:
        return f"t = {self.t[index]:.6g}"

    def _doubtful_terms(self) -> Iterator[str]:
        rates, falls = self.rates, self.rates * np.ptp(self.t)
        if self.left_out:
            yield (
                f"The counts drop at once to 0 in {counted(self.left_out, 'channel')} at the record’s edge. "
                "Those were taken to be unused, and left out."
            )
        if not self.response and self._starts_flat():
            yield (
                "The values wait, and then rise at once, which no sum of decays does. Give the instrument’s "
                "response, or cut the record after the rise."
            )
        elif (self.quality.cancelling or self.quality.memory) and self._speeds_up():
            yield "The values change ever faster, as in growth. For that, fit them against −t."
            return
        elif not len(rates):
            yield "No decay stands out from the noise. Check the columns."
        vague, fast = ~(rates > RESOLVED * self.rate_errors), rates > self.op.domain[0, 1] / 1.01
        slow = (falls < LEVEL) | (vague & (falls < 1))
        if slow.any() and self.offset is None:
            yield (
                f"A level of about {self.terms(self.t.max())[slow].sum():.3g} does not decay within the "
                "record, and the slowest term only stands in for it. Fit an offset, or record for longer."
            )
        elif slow.any():
            yield "The slowest term does not decay within the record. Record for longer."
        yield from self._unresolved(~slow & ~fast, vague)
        if fast.any():
            yield "The fastest term is over within the first samples, so its rate is only a lower limit."
        elif (
            not self.response
            and (sudden := rates * (np.unique(self.t[self.judged])[:3][-1] - self.start) > BRIEF).any()
        ):
            yield (
                f"The term of rate {rates[sudden][0]:.3g} rests on the first two samples alone, "
                "and may be a fault in them."
            )
        if self.quality.memory and self.drifts:
            yield "The residuals drift, so a term may be missing. The errors take that for red noise."
        if not np.isfinite(self.amplitudes).all():
            yield "The amplitudes overflow at t = 0. Measure t from the start of the decay."

    def _speeds_up(self) -> bool:
        t, y = self.t[self.judged], self.y[self.judged]
        quarters = np.diff(np.interp(np.linspace(t[0], t[-1], 5), t, y))
        return bool((np.diff(quarters * np.sign(quarters[-1]), prepend=0) > 0).all())

    def _starts_flat(self) -> bool:
        """Whether the first half of the way to the highest value is dark, as before a pulse."""
        y = self.y[self.judged]
        top = int(y.argmax())
        rise = y[top] - np.median(y[: top // 2 + 1])
        return top > 5 and np.ptp(y[: top // 2]) < DARK * rise and np.median(y[-5:]) < y[top] - rise / 2

    def _unresolved(self, seen: Array, vague: Array) -> Iterator[str]:
        """Doubts on the terms that are `seen` to decay. The others have huge errors for another reason."""
        op, rates = self.op, self.rates[seen]
        apart, gaps = op.distance(rates[:-1], rates[1:]), errors(np.diff(self.spread[seen, 0], axis=0))
        close = np.flatnonzero(~(np.diff(np.log(rates)) > RESOLVED * gaps) | (apart < NEIGHBOURHOOD))
        if len(close):
            pair = close[apart[close].argmin()]
            others = f" This holds for {len(close)} pairs." if len(close) > 1 else ""
            yield (
                f"The rates {rates[pair]:.3g} and {rates[pair + 1]:.3g} are too close to tell apart reliably "
                f"(Fisher–Rao distance {apart[pair]:.2g}). They may be one term, or a spread of "
                f"rates.{others}"
            )
        elif (vague & seen).any():
            rate = self.rates[vague & seen][0]
            yield f"The data hardly determine the rate {rate:.3g}: see its standard error."
        elif span := smooth_span(op, self.rates, self.sizes * seen, self.quality.dispersion):
            yield (
                f"One smooth peak of rates fits as well as the {span[1] - span[0] + 1} terms from "
                f"{self.rates[span[0]]:.3g} to {self.rates[span[1]]:.3g}, so these may not be separate "
                "processes."
            )
