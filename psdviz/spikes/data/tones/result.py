"""Fitted tones, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz._core.estimates import Parameter
from psdviz._core.text import brief, counted
from psdviz.spikes.data.fitting.refit import errors
from psdviz.spikes.data.fitting.result import RESOLVED, SignalFit
from psdviz.spikes.data.fitting.terms import OWN, Terms
from psdviz.spikes.data.tones.model import Sinusoids
from psdviz.spikes.operators.kernels import GaussianKernel

TRENDS = ("constant", "linear", "quadratic", "cubic", "quartic")


class Rival(NamedTuple):
    """The `odds` are those for the tone at `frequency`, against one at its `alias`."""

    odds: float
    frequency: float
    alias: float


@dataclass(frozen=True, repr=False, eq=False)
class ToneFit(SignalFit):
    """Fitted tones, y ≈ offset + Σ a cos(2π f t + φ), as `fit_tones` returns them. Call it to evaluate it.

    For complex data each term is a exp(i (2π f t + φ)).

    Attributes
    ----------
    frequencies : ndarray, shape (k,)
        In cycles per unit of time, rising. They are signed for complex data.
    amplitudes, phases : ndarray, shape (k,)
        The a, which are positive, and the φ, in radians at t = 0.
    decay_rates : ndarray, shape (k,)
        A tone is also multiplied by exp(−rate × the time since the first sample). It is 0 if the tone is
        steady, and negative if it grows.
    reference_time : float
        A round time near the middle of the record.
    reference_phases : ndarray, shape (k,)
        The phases at that time, which stay well determined however far it is from 0.
    offset : float or complex
        The constant, or the `trend` at the reference time.
    frequency_errors, amplitude_errors, phase_errors, decay_rate_errors, reference_phase_errors, offset_error
        Their standard errors, against the noise's spectrum near each tone.
    noise : {"gaussian", "red"}
    choices : dict of str
        The harmonics, fading, trend and noise, in words.
    table : pandas.DataFrame
        Every parameter with its error, one row for each tone. `report()` prints them.
    missing : int
        The number of samples that were NaN or masked, and were left out.
    time_unit : {"days", "seconds"} or None
        The unit of the times, if they were dates or durations.
    time_origin : pandas.Timestamp or None
        For dates, the midnight from which they count.
    cautions : tuple of str
        Every reason found not to trust the fit.
    t, y, sigma, fitted : ndarray, shape (n,)
        The data, and the fit at them. `t` is even if it was nearly so, and even times fit clearly better.
    residuals : ndarray, shape (n,)
        (y − fit)/sigma.
    neighbourhoods : ndarray, shape (k, 2)
        The ends of the Fisher–Rao ball of radius 1/√2 around each frequency.
    recovery : Recovery
        The BLASSO's solution for the whitened record. For real data it has a spike at f and at −f.
    lam : float
        Its λ.
    certificate : Certificate
        Its η_λ, as a function of the frequency.
    path : tuple
        For each λ that was tried, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    t: Array
    model: Sinusoids
    refitted: Terms
    spread: Array  # Of each tone's frequency, rate and phasor.
    frequencies: Array
    phasors: Array  # At the reference time.
    baseline: Array
    baseline_spread: Array
    rival: Rival | None
    beyond: float | None

    noun = "tone"

    def __call__(self, t: ArrayLike) -> Array:
        """Evaluate the fitted curve, with its trend.

        Parameters
        ----------
        t : array_like, shape (n,)
            Times, as numbers or of the data's kind.

        Returns
        -------
        ndarray, shape (n,)
        """
        times = self.clock.numbers("t", t)
        atoms = self.model.atoms(np.c_[self.frequencies, self.decay_rates], times.ravel())
        waves = self.model.joined(self.phasors.real @ atoms[:, 0] + self.phasors.imag @ atoms[:, 1])
        return self.trend(times) + waves.reshape(times.shape)

    def trend(self, t: ArrayLike) -> Array:
        """Evaluate the constant or the polynomial on which the tones lie.

        Parameters
        ----------
        t : array_like, shape (n,)
            Times, as numbers or of the data's kind.

        Returns
        -------
        ndarray, shape (n,)
        """
        model, times = self.model, self.clock.numbers("t", t)
        return model.level + model.joined(self.baseline @ model.trends(times.ravel(), model.order)).reshape(
            times.shape
        )

    @property
    def amplitudes(self) -> Array:
        return np.abs(self.phasors)

    @property
    def reference_time(self) -> float:
        return self.model.reference

    @property
    def reference_phases(self) -> Array:
        return np.angle(self.phasors)

    @property
    def phases(self) -> Array:
        return np.angle(self.phasors * np.exp(-2j * np.pi * self.frequencies * self.reference_time))

    @property
    def decay_rates(self) -> Array:
        return self.refitted.places[:, 1]

    @property
    def offset(self) -> float | complex:
        return self.trend(self.reference_time).item()

    @property
    def frequency_errors(self) -> Array:
        return errors(self.spread[:, 0])

    @property
    def decay_rate_errors(self) -> Array:
        return errors(self.spread[:, 1])

    @property
    def amplitude_errors(self) -> Array:
        return self.amplitudes * errors(self._relative_spread.real)

    @property
    def reference_phase_errors(self) -> Array:
        return errors(self._relative_spread.imag)

    @property
    def phase_errors(self) -> Array:
        return errors(self._relative_spread.imag - 2 * np.pi * self.reference_time * self.spread[:, 0])

    @property
    def offset_error(self) -> float:
        rows = self.model.trends(np.array([self.reference_time]), self.model.order)
        return float(errors(rows.T @ self.baseline_spread).max())

    @property
    def neighbourhoods(self) -> Array:
        """The ends of each frequency's Fisher–Rao ball, shape (k, 2)."""
        reach = GaussianKernel.radius * self.model.units(self.refitted.places)[:, :1]
        return self.frequencies[:, None] + reach * [-1, 1]

    def __repr__(self) -> str:
        rates = f", decay_rates={brief(self.decay_rates)}" * bool(self.decay_rates.any())
        return (
            f"ToneFit(frequencies={brief(self.frequencies)} ± {brief(self.frequency_errors)}, "
            f"amplitudes={brief(self.amplitudes)}{rates}, offset={self.offset:.4g})"
        )

    @property
    def _relative_spread(self) -> Array:
        """Of each phasor: the real part is the amplitude's, the imaginary the phase's."""
        return ([1, 1j] @ self.spread[:, 2:]) / (self.refitted.sizes @ [1, 1j])[:, None]

    def _parameters(self) -> dict[str, Parameter]:
        model, sizes = self.model, np.abs(self.frequencies)
        with np.errstate(divide="ignore"):
            period = Parameter(1 / sizes, self.frequency_errors / sizes**2)
        found = {
            "frequency": Parameter(self.frequencies, self.frequency_errors),
            "period": period,
            "amplitude": Parameter(self.amplitudes, self.amplitude_errors),
            "phase": Parameter(self.reference_phases, self.reference_phase_errors),
        }
        if self.decay_rates.any():
            found["decay rate"] = Parameter(self.decay_rates, self.decay_rate_errors)
        found["time of the phases"] = Parameter(self.reference_time)
        step = 1e-4 * model.sampling.span
        rows = model.trends(self.reference_time + step * np.array([0, -0.5, 0.5]), model.order).reshape(
            len(self.baseline), -1, 3
        )
        for part, name in enumerate([" (real)", " (imaginary)"] if model.is_complex else [""]):
            found[f"offset{name}"] = Parameter([self.offset.real, self.offset.imag][part], self.offset_error)
            if model.order > 1:
                slope = (rows[:, part, 2] - rows[:, part, 1]) / step
                found[f"slope{name}"] = Parameter(
                    slope @ self.baseline, float(errors(slope @ self.baseline_spread))
                )
        return found

    def _choices(self) -> dict[str, str]:
        terms, families = self.refitted, []
        for label in dict.fromkeys(terms.ties[:, 0].tolist()):
            if (members := terms.ties[:, 0] == label).sum() > 1:
                gears = terms.gears[members, 0] * (2 if (terms.gears[members, 0] % 1).any() else 1)
                base = self.frequencies[members][0] / gears[0]
                families.append(f"{', '.join(f'{gear:g}' for gear in gears)} × {base:.6g}")
        fading = int((terms.ties[:, 1] == OWN).sum())
        return {
            "harmonics": "; ".join(families) or "none",
            "fading": counted(fading, "tone") if fading else "none",
            "trend": TRENDS[self.model.order - 1],
        }

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.model.price:
            yield "The times were taken for a rounded record of even ones, which fit clearly better."

    def _where(self, index: int) -> str:
        return f"t = {self.t[index]:.6g}"

    def _doubtful_terms(self) -> Iterator[str]:
        found, sampling = self.frequencies, self.model.sampling
        if not len(found):
            yield "No tone stands out from the noise."
        slow = np.abs(found) * sampling.span < 1
        if slow.any():
            yield (
                f"The tone at {found[slow][0]:.3g} makes less than one cycle within the record, and may "
                "be a drift. Record for longer."
            )
        units = self.model.units(self.refitted.places)[:, 0]
        apart = np.hypot(np.diff(found) / np.sqrt(units[1:] * units[:-1]), np.diff(np.log(units)) / 2)
        gaps = errors(np.diff(self.spread[:, 0], axis=0))
        close = (
            (~(np.diff(found) > RESOLVED * gaps) | (apart < GaussianKernel.radius)) & ~slow[1:] & ~slow[:-1]
        )
        if close.any():
            pair = close.argmax()
            yield (
                f"The tones at {found[pair]:.6g} and {found[pair + 1]:.6g} are too close to tell apart "
                f"reliably (Fisher–Rao distance {apart[pair]:.2g}). They may be one that drifts."
            )
        elif (vague := ~(self.amplitudes > RESOLVED * self.amplitude_errors) & ~slow).any():
            yield f"The data hardly determine the tone at {found[vague][0]:.6g}: see its standard errors."
        if (
            not self.model.is_complex
            and (sampling.highest - found[-1:] < GaussianKernel.radius * units[-1:]).any()
        ):
            yield f"The tone at {found[-1]:.6g} is at the end of the range sought, and may lie beyond it."
        if self.beyond:
            yield (
                f"The residuals oscillate at {self.beyond:.4g}, above the highest frequency sought, "
                f"{sampling.highest:.4g}. A tone up there can also pose as a lower one. Raise the highest "
                "frequency past it."
            )
        if self.rival:
            odds, frequency, alias = self.rival
            yield (
                f"At these times, a tone at {alias:.6g} would fit about as well as the one at "
                f"{frequency:.6g}: the odds are only {odds:.2g} to 1. If you know that one is too high, "
                "lower the highest frequency."
            )
