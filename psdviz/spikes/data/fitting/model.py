"""A signal as a sum of terms on a baseline. Each fit says what a term is, and what else it could be."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.terms import Terms

if TYPE_CHECKING:
    from psdviz.spikes.data.fitting.refit import Estimate

FALSE_TERM = 2e-3  # The chance that pure noise gives a term,
FALSE_FREEDOM = 1e-3  # and that it frees a group of parameters which a plainer model holds.
# A term of more than this many times the whole signal must be cancelled by another. A prior holds it down.
LARGEST_TERM = 10.0
STIFFNESS = 100.0  # That prior's price, in −2 log-likelihood, for a term of twice that size.
DIFFERENCE = 1e-6  # The step for a derivative, in a parameter's own unit.
SMALLEST_CROWD = 3  # The fewest terms that can hide one another.

Variant: TypeAlias = tuple["SignalModel", Terms]


def noise_level(lengths: list[Any], sizes: int = 1, chance: float = FALSE_TERM) -> Any:
    """The standard deviations that noise reaches with this `chance`, in a box of these Fisher–Rao `lengths`.

    By Rice's formula it passes z at about N zᵖ exp(−z²/2) places. N counts the box's independent cells, and
    p is a term's unknowns less two. A term has `sizes` linear ones. Its price is the square of this.
    """
    cells, z = 1.0, 4.5
    for length in lengths:
        cells = cells * (length / np.sqrt(2 * np.pi) + 1)
    for _ in range(2):
        z = np.sqrt(np.maximum(2 * np.log(cells * z ** (len(lengths) + sizes - 2) / chance), 1.0))
    return z


@cache
def freedom_price(parameters: int) -> float:
    """What so many more free parameters must gain together, in −2 log-likelihood."""
    return float(special.chdtri(parameters, FALSE_FREEDOM)) if parameters > 0 else 0.0


class SignalModel(ABC):
    """The data are `known` + `y`, and y ≈ baseline @ basis + Σ sizes · atoms(places), all real of shape (n,).

    Places lie within `limits` (p, 2). Prices and penalties are in −2 log-likelihood.
    """

    y: Array
    basis: Array
    limits: Array
    known: Array | float = 0.0
    largest = np.inf  # Sizes beyond this are held down.
    most: int  # Terms.
    at_once = 60  # The terms that may enter in one round of the search.
    rivalled = False  # Whether noise would explain the data about as well as this model's crowd of terms.

    @abstractmethod
    def atoms(self, places: Array) -> Array:
        """What each size multiplies, shape (k, c, n)."""

    @abstractmethod
    def units(self, places: Array) -> Array:
        """The step in each place that is a Fisher–Rao distance of about 1, shape (k, p)."""

    @abstractmethod
    def prices(self, terms: Terms) -> Array:
        """What each term must explain to be kept."""

    @abstractmethod
    def penalty(self, terms: Terms) -> float:
        """The price of the model's other freedoms."""

    @abstractmethod
    def proposals(self, estimate: "Estimate", polishing: bool) -> Terms:
        """Terms that might explain some of the residuals."""

    @abstractmethod
    def halves(self, estimate: "Estimate") -> Iterator[tuple[Terms, Terms]]:
        """For each way to split a term, the two halves of every term."""

    @abstractmethod
    def variants(self, estimate: "Estimate", polishing: bool) -> Iterator[Variant]:
        """Other models, each with the terms to start from. Until `polishing`, terms may still be missing."""

    def plainer(self, estimate: "Estimate") -> Iterator[Variant]:
        """Models without a freedom that may stand in for a missing term."""
        yield from ()

    def crowds(self, estimate: "Estimate") -> Iterator[Variant]:
        """Many terms at once, of which none may stand out while the others count as noise."""
        yield from ()

    def loosened(self, estimate: "Estimate") -> Terms:
        """The terms to report: without the ties that chance could have made, whose errors would be false."""
        return estimate.terms

    def loudness(self, estimate: "Estimate", places: Array) -> Array:
        """The noise's variance as terms at these places see it, over what the noise's model says."""
        return np.ones(len(places))

    def surroundings(self, estimate: "Estimate") -> Array:
        """The same for the fit's own terms."""
        return self.loudness(estimate, estimate.terms.places)

    def slopes(self, terms: Terms, atoms: Array, column: int) -> Array:
        """Each term's derivative in one column of its places, shape (k, n)."""
        steps = np.zeros(terms.places.shape)
        steps[:, column] = DIFFERENCE * self.units(terms.places)[:, column] + np.spacing(
            np.abs(terms.places[:, column])
        )
        moved = terms.places + steps
        change = self.atoms(moved)
        change -= atoms
        return each_term(terms.sizes / (moved - terms.places)[:, column, None], change)

    def but(self, **changes: Any) -> Self:
        other = copy(self)
        vars(other).update(changes)
        return other

    def excess(self, sizes: ArrayLike) -> Array:
        """How far each size is beyond the largest. Its square is the prior's price."""
        return (sizes - np.clip(sizes, -self.largest, self.largest)) * self.stiffness

    @property
    def stiffness(self) -> float:
        return np.sqrt(STIFFNESS) / self.largest


def each_term(sizes: Array, atoms: Array) -> Array:
    """The terms (k, n) of these sizes (k, c) and atoms (k, c, n)."""
    return sizes * atoms[:, 0] if sizes.shape[1] == 1 else (sizes[:, None] @ atoms)[:, 0]
