"""The BLASSO of a decay, on the operator of its own times and weights."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from psdviz._core.progress import Report
from psdviz.spikes.data.decays.exponentials import Exponentials
from psdviz.spikes.data.decays.model import Decays, peaked
from psdviz.spikes.data.fitting.blasso import Blasso, Posing
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.terms import Terms
from psdviz.spikes.measure import Spikes

# λ falls by four steps a decade, and to far below the noise, since the features are so alike.
RATIO, BELOW_NOISE, DECADES = 10**0.25, 1e-3, 9


@dataclass(frozen=True, eq=False)
class DecayPosing(Posing):
    model: Decays
    terms: Terms
    op: Exponentials
    noise: float

    @classmethod
    def of(cls, estimate: Estimate, report: Report) -> "DecayPosing":
        model, terms = estimate.model, estimate.terms
        assert isinstance(model, Decays)
        curves = partial(peaked, model.response, shift=model.shift_of(terms)) if model.response else None
        op = Exponentials(
            model.elapsed, model.y, 1 / estimate.noise.pilot, bool(len(model.basis)), report, curves
        )
        return cls(model, terms, op, float(np.sqrt(estimate.dispersion)))

    def blasso(self) -> Blasso:
        op, least = self.op, BELOW_NOISE * self.noise
        return Blasso(op, op.y, self.model.kind, len(self.terms), least, RATIO, DECADES, {"most": op.m})

    def terms_of(self, spikes: Spikes) -> Terms:
        return self.model.terms_at(np.log(spikes.positions[:, 0]), self.terms)
