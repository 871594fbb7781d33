"""Fitted tones, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz._core.text import brief
from psdviz.spikes.data.fitting.inputs import even_step
from psdviz.spikes.data.fitting.model import Terms
from psdviz.spikes.data.fitting.refit import errors
from psdviz.spikes.data.fitting.result import RESOLVED, SignalFit
from psdviz.spikes.data.tones.beyond import Beyond, tone_beyond
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.search import climb, grid_peaks

OWN_LOBE = 3.0  # The Fisher–Rao distance within which a peak of the spectrum is the tone's own, and no alias.
ALIKE = 0.6  # The least correlation between a tone and another frequency that is tried as its alias.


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
    offset : float or complex
    frequency_errors, amplitude_errors, phase_errors, offset_error
        Their standard errors, from the fit's Jacobian and the residuals' scatter.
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
        The BLASSO's solution that proposed the tones. For real data it has a spike at f and at −f.
    lam : float
        Its λ.
    certificate : Certificate
        Its η_λ, as a function of the frequency.
    path : tuple
        For each λ that was tried, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    t: Array
    frequencies: Array
    phasors: Array  # At the first sample, which keeps their digits if the times are far from 0.
    offset: float | complex
    refitted: Terms
    spread: Terms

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
        turns = np.multiply.outer(self.clock.numbers("t", t) - self.t[0], self.frequencies)
        waves = np.exp(2j * np.pi * turns) @ self.phasors
        return self.offset + (waves if np.iscomplexobj(self.y) else waves.real)

    @property
    def amplitudes(self) -> Array:
        return np.abs(self.phasors)

    @property
    def phases(self) -> Array:
        return np.angle(self.phasors * np.exp(-2j * np.pi * self.frequencies * self.t[0]))

    @property
    def frequency_errors(self) -> Array:
        return errors(self.spread.places[:, 0])

    @property
    def amplitude_errors(self) -> Array:
        return self.amplitudes * errors(self._relative_spread.real)

    @property
    def phase_errors(self) -> Array:
        return errors(self._relative_spread.imag - 2 * np.pi * self.t.mean() * self.spread.places[:, 0])

    @property
    def offset_error(self) -> float:
        return float(errors(self.spread.baseline).max())

    @property
    def neighbourhoods(self) -> Array:
        """The ends of each frequency's Fisher–Rao ball, shape (k, 2)."""
        return np.reshape([self.recovery.op.ball(frequency) for frequency in self.frequencies], (-1, 2))

    def __repr__(self) -> str:
        return (
            f"ToneFit(frequencies={brief(self.frequencies)} ± {brief(self.frequency_errors)}, "
            f"amplitudes={brief(self.amplitudes)}, offset={self.offset:.4g}, lam={self.lam:.3g})"
        )

    @property
    def _relative_spread(self) -> Array:
        """Of each phasor at the mean time: the real part is the amplitude's, the imaginary the phase's."""
        return ([1, 1j] @ self.spread.sizes) / (self.refitted.sizes @ [1, 1j])[:, None]

    @property
    def _order(self) -> Array:
        return np.argsort(self.t, kind="stable")

    @cached_property
    def _beyond(self) -> Beyond | None:
        if even_step(np.unique(self.t)):
            return None
        highest = self.recovery.op.domain[0, 1]
        return tone_beyond(self.t, self.residuals, self.sigma, highest, self.frequencies)

    def _where(self, index: int) -> str:
        return f"t = {self.t[index]:.6g}"

    def _doubtful_terms(self) -> Iterator[str]:
        found, op = self.frequencies, self.recovery.op
        if not len(found):
            yield "No tone stands out from the noise at this λ."
        slow = np.abs(found) * np.ptp(self.t) < 1
        if slow.any():
            yield (
                f"The tone at {found[slow][0]:.3g} makes less than one cycle within the record, and may "
                "be a drift. Take the trend off, or record for longer."
            )
        apart, gaps = op.distance(found[:-1], found[1:]), errors(np.diff(self.spread.places[:, 0], axis=0))
        close = (~(np.diff(found) > RESOLVED * gaps) | (apart < op.radius)) & ~slow[1:] & ~slow[:-1]
        if close.any():
            pair = close.argmax()
            yield (
                f"The tones at {found[pair]:.6g} and {found[pair + 1]:.6g} are too close to tell apart "
                f"reliably (Fisher–Rao distance {apart[pair]:.2g}). They may be one that fades or drifts."
            )
        elif (vague := ~(self.amplitudes > RESOLVED * self.amplitude_errors) & ~slow).any():
            yield f"The data hardly determine the tone at {found[vague][0]:.6g}: see its standard errors."
        if not np.iscomplexobj(self.y) and (op.distance(found[-1:], op.domain[0, 1]) < op.radius).any():
            yield f"The tone at {found[-1]:.6g} is at the end of the range sought, and may lie beyond it."
        if self._beyond:
            yield (
                f"The residuals oscillate at {self._beyond.frequency:.4g}, above the highest frequency "
                f"sought, {op.domain[0, 1]:.4g}. A tone up there can also pose as a lower one. Raise the "
                "highest frequency past it."
            )
        yield from self._aliases()

    def _aliases(self) -> Iterator[str]:
        """Times that are nearly on a lattice, such as one a night, make distant frequencies look alike."""
        op: Any = self.recovery.op
        window = FeatureField(op.plain, op.weights**2 * op.plain.values(op.box[:, :1])[0])
        offsets, likeness = climb(window, "complex", grid_peaks(window, "complex", ALIKE)[0][:4])
        is_complex, far = np.iscomplexobj(self.y), offsets[:, 0] > OWN_LOBE
        evidence = (self.amplitudes / self.amplitude_errors) ** 2
        for shift, alike in zip(offsets[far, 0] / op.plain.scale[0], likeness[far], strict=True):
            for frequency in self.frequencies[evidence * (1 - alike**2) < RESOLVED**2]:
                others = frequency + np.array([-shift, shift])
                others = others[np.abs(others) < op.domain[0, 1]]
                others = others if is_complex else np.abs(others)
                if len(others := others[op.distance(others, frequency) > OWN_LOBE]):
                    yield (
                        f"At these times, a tone at {others[0]:.6g} would fit about as well as the one at "
                        f"{frequency:.6g}. If you know that one is too high, lower the highest frequency."
                    )
                    return
