"""The peaks that were found, however the frame was cut."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.refit import Estimate, errors


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each row of `values` is a peak's position and then its area."""

    values: Array
    errors: Array

    @classmethod
    def of(cls, estimate: Estimate) -> "Catalogue":
        terms, spread = estimate.terms, estimate.spread
        return cls(np.c_[terms.places, terms.sizes], np.c_[errors(spread.places), errors(spread.sizes)])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, kept: Array) -> "Catalogue":
        return Catalogue(self.values[kept], self.errors[kept])

    @property
    def places(self) -> Array:
        return self.values[:, :-1]

    @property
    def areas(self) -> Array:
        return self.values[:, -1]
