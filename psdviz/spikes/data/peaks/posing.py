"""The BLASSO of one window: on `Blur`, or on `VariableBlur` for a signal with many widths."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.blasso import PROPOSED, Blasso, Posing
from psdviz.spikes.data.fitting.model import noise_level
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.terms import OWN, Terms
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.peaks.frame import Readings
from psdviz.spikes.data.peaks.model import Peaks
from psdviz.spikes.data.peaks.operator import WeightedBlur
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.variable_blur import VariableBlur

ENOUGH = (12, 3)  # Samples to a width that the BLASSO needs, in a signal and an image. It bins any more.
ROOM = 1.6  # The factor by which its widths reach beyond the peaks'.
# All peaks enter at once, since they hardly interact. The gap is small enough for the certificate's verdict.
SOLVING: dict[str, Any] = {"share": 0.0, "tol": 1e-3, "most": 200}


@dataclass(frozen=True, eq=False)
class PeakPosing(Posing):
    """`pilot` is the samples' deviation, up to the factor `noise`."""

    model: Peaks
    terms: Terms
    pilot: Array
    noise: float

    @classmethod
    def of(cls, estimate: Estimate) -> "PeakPosing":
        model, noise = estimate.model, estimate.noise
        assert isinstance(model, Peaks)
        size = np.std(estimate.residuals / noise.pilot) if noise.stages else np.sqrt(estimate.dispersion)
        return cls(model, estimate.terms, noise.pilot, float(size))

    @property
    def curved(self) -> bool:
        return self.model.dim == 1 and len(self.terms) > 1 and bool((self.terms.ties[:, 1] == OWN).any())

    def blasso(self) -> Blasso:
        """Weights of 1/√σ make η the blurred residual in standard deviations, with the same noise everywhere.

        So one λ suits the bright and the dark parts of a picture of counts.
        """
        model, frame, dim = self.model, self.model.frame, self.model.dim
        place, widths = model.typical(self.terms), np.exp(self.terms.places[:, dim])
        width = widths.min() if self.curved else np.exp(place[dim])
        factor = max(int(min(width / frame.steps.max() / ENOUGH[dim - 1], min(frame.y.shape) / 16)), 1)
        coarse = replace(
            frame, y=model.y.reshape(frame.y.shape), sigma=self.pilot.reshape(frame.y.shape)
        ).binned(factor)
        weights = np.sqrt(np.sqrt(_cells(coarse, width)) / (coarse.sigma.ravel() * factor ** (dim / 2)))
        basis = model.background.basis(coarse)
        if self.curved:
            plain = VariableBlur(
                [model.limits[0], (width / ROOM, ROOM * widths.max())], samples=coarse.axes[0][[0, -1]]
            )
            plain.arrange(model.shape.profile(np.r_[0, 0, place[2:]]), coarse.axes[0])
            weighted = Weighted(plain, weights, basis)
        else:
            weighted = WeightedBlur(model.shape.profile(place), model.limits[:dim], coarse, weights, basis)
        y = weighted.project(weights * coarse.y.ravel()) * factor ** (dim / 2)
        level = noise_level(list(frame.lengths / (np.sqrt(2) * width)), chance=PROPOSED)
        kind = "real" if (self.terms.signs < 0).any() or model.task.signs == (-1,) else "positive"
        return Blasso(
            weighted,
            y,
            kind,
            len(self.terms),
            level * self.noise,
            4.0 if self.curved else 2.5,
            options=SOLVING,
        )

    def spikes(self, blasso: Blasso) -> Spikes:
        """The peaks, as a start for a solve."""
        places = self.terms.places
        positions = np.c_[places[:, 0], np.exp(places[:, 1])] if self.curved else places[:, : self.model.dim]
        return Spikes(positions.clip(*blasso.op.domain.T), self.terms.signs)

    def terms_of(self, spikes: Spikes) -> Terms:
        model = self.model
        places = np.tile(model.typical(self.terms), (len(spikes), 1))
        if len(spikes):
            places[:, : model.dim] = spikes.positions[:, : model.dim]
            if self.curved:
                places[:, 1] = np.log(spikes.positions[:, 1])
        return model.terms_at(places, np.sign(spikes.amplitudes).astype(int))


def _cells(frame: Readings, width: float) -> Array | float:
    """The room that each sample of an uneven signal stands for, against the mean."""
    if frame.dim == 2:
        return 1.0
    gaps = np.minimum(np.gradient(frame.axes[0]), max(width, frame.steps[0]))
    return np.maximum(ndimage.uniform_filter1d(gaps, 9, mode="nearest") / frame.steps[0], 1e-3)
