"""The peaks that were found, however the frame was cut."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.estimates import Parameter
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.terms import HELD, Terms

NUDGE = 1e-4  # For the derivative of a quantity that follows from the parameters.


@dataclass(frozen=True, eq=False)
class Catalogue:
    """`covariances` (k, p + 1, p + 1) are those of each peak's places and area."""

    terms: Terms
    covariances: Array

    @classmethod
    def of(cls, estimate: Estimate) -> "Catalogue":
        return cls(estimate.terms, estimate.spread @ estimate.spread.mT)

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, kept: Array) -> "Catalogue":
        return Catalogue(self.terms[kept], self.covariances[kept])

    @property
    def errors(self) -> Array:
        return np.sqrt(self.covariances.diagonal(0, 1, 2))

    def derived(self, quantity: Callable[[Array, Array], Array], dim: int) -> Parameter:
        """`quantity(places, areas)` with its standard errors. It must not depend on the positions."""
        places, areas = self.terms.places, self.terms.sizes[:, 0]
        values, slopes = quantity(places, areas), np.zeros(self.errors.shape)
        for column in range(dim, places.shape[1]):
            slopes[:, column] = (
                quantity(places + NUDGE * np.eye(places.shape[1])[column], areas) - values
            ) / NUDGE
        slopes[:, -1] = (quantity(places, areas * (1 + NUDGE)) - values) / (NUDGE * areas)
        return Parameter(values, np.sqrt(np.abs(np.einsum("ki,kij,kj->k", slopes, self.covariances, slopes))))


class Pull(NamedTuple):
    """What a fit says of the places that it holds, in some columns: their `score` and their `information`.

    `response` (k, p + 1, columns) is how far each peak's places and area would follow them.
    """

    score: Array
    information: Array
    response: Array

    @classmethod
    def of(cls, estimate: Estimate, columns: list[int]) -> "Pull":
        terms, jacobian = estimate.terms, estimate.jacobian
        held = terms.ties[:, columns] == HELD
        rows = [
            held[:, i] @ estimate.model.slopes(terms, estimate.atoms, column)
            for i, column in enumerate(columns)
        ]
        slopes = estimate.whiten(np.reshape(rows, (len(columns), -1)))
        follows = -estimate.span.T @ (estimate.span @ (jacobian @ slopes.T))
        slopes += follows.T @ jacobian
        response = np.concatenate(estimate.split(follows)[:2], axis=1)
        response[:, columns, range(len(columns))] += held
        return cls(
            slopes @ estimate.white / estimate.dispersion, slopes @ slopes.T / estimate.dispersion, response
        )
