"""What a fit of a whole frame comes to, in one piece or in tiles."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.refit import errors
from psdviz.spikes.data.fitting.result import Quality
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.data.peaks.catalogue import Catalogue
from psdviz.spikes.data.peaks.mosaic import Mosaic
from psdviz.spikes.data.peaks.patch import Patch
from psdviz.spikes.operators.profiles import Profile
from psdviz.spikes.solver import Recovery


@dataclass(frozen=True, eq=False)
class Outcome:
    """`background` and `fitted` have the frame's shape. `width_error` is relative, or 0 if it is known."""

    peaks: Catalogue
    profile: Profile
    width_error: float
    background: Array
    fitted: Array
    quality: Quality
    recovery: Recovery
    path: tuple[PathPoint, ...]
    mosaic: Mosaic

    @classmethod
    def of(cls, patch: Patch, count: int | None) -> "Outcome":
        """For a frame that is one patch."""
        model, estimate, recovery = patch.model, patch.estimate, patch.choice.recovery
        shape, everywhere = model.frame.y.shape, np.tile([-np.inf, np.inf], (model.frame.dim, 1))
        return cls(
            Catalogue.of(estimate),
            patch.profile,
            float(errors(estimate.spread.shared).sum()),
            model.level + (estimate.terms.baseline @ model.basis).reshape(shape),
            model.level + estimate.mean.reshape(shape),
            Quality.of(estimate, count, patch.choice.faint),
            recovery,
            patch.choice.path,
            Mosaic((everywhere,), (recovery.certificate,)),
        )
