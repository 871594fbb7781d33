"""The BLASSO of a record: on `Tones`, or on `DampedTones` if some fade. Red noise is whitened first."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.blasso import PROPOSED, Blasso, Posing
from psdviz.spikes.data.fitting.model import noise_level
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.terms import Terms
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.tones.model import MAX_TONES, Sinusoids
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.damped_tones import DampedTones
from psdviz.spikes.operators.tones import Tones

SAME = 0.05  # The Fisher–Rao distance within which a spike is the mirror image of another.
STEADY = 0.5  # A rate times the record's length, below which a tone is as good as steady.
ROOM = 1.3  # The factor by which the frequencies reach past a tone above the usual range.


@dataclass(frozen=True, eq=False)
class TonePosing(Posing):
    """`white` is the whitened record less its trend, in which the noise has the size `noise`."""

    model: Sinusoids
    terms: Terms
    white: Array
    noise: float

    @classmethod
    def of(cls, estimate: Estimate) -> "TonePosing":
        model = estimate.model
        assert isinstance(model, Sinusoids)
        white = model.joined(estimate.whiten(model.y - estimate.baseline @ model.basis))
        return cls(model, estimate.terms, white, float(np.sqrt(estimate.dispersion)))

    def blasso(self) -> Blasso:
        model, sampling, (frequencies, rates) = self.model, self.model.sampling, self.terms.places.T
        top, steady = (
            min(max(sampling.usual, ROOM * np.abs(frequencies).max(initial=0)), sampling.highest),
            STEADY / sampling.span,
        )
        if rates.max(initial=0) > 2 * steady:
            plain: Tones | DampedTones = DampedTones(
                sampling.t, [(-top, top), (max(rates.min() / 2, steady), 2 * rates.max())]
            )
        else:
            plain = Tones(sampling.t, (-top, top))
        # Weights of mean square 1 keep the features' norm at 1, and λ in units of y/sigma.
        basis = model.joined(model.basis).real[: model.order]
        op, mirrored = Weighted(plain, sampling.weights * np.sqrt(plain.m), basis), 2 - model.is_complex
        level = noise_level([2 * top / sampling.resolution / mirrored], 2, PROPOSED) / np.sqrt(mirrored)
        options = {"most": 2 * mirrored * MAX_TONES, "tol": 1e-3 if op.curved else 1e-6}
        return Blasso(
            op,
            op.project(self.white),
            "complex",
            mirrored * len(self.terms),
            level * self.noise,
            3.0,
            8,
            options,
        )

    def terms_of(self, spikes: Spikes) -> Terms:
        model, places = self.model, spikes.positions
        frequencies = places[:, 0] if model.is_complex else np.abs(places[:, 0])
        rates = (
            places[:, 1] * (places[:, 1] > 2 * STEADY / model.sampling.span)
            if places.shape[1] > 1
            else 0 * frequencies
        )
        order = np.argsort(frequencies)
        units = model.units(np.c_[frequencies, rates])[order, 0]
        kept = order[np.diff(frequencies[order], prepend=-np.inf) > SAME * units]
        return model.tones(frequencies[kept], None, rates[kept])
