"""A signal as a sum of terms on a baseline. Each kind of fit says what a term looks like."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.noise import Noise
from psdviz.spikes.measure import Spikes

# A term of more than this many times the whole signal must be cancelled by another. A prior holds it down.
LARGEST_TERM = 10.0
STIFFNESS = 100.0  # That prior's price, in −2 log-likelihood, for a term of twice that size.
DIFFERENCE = 1e-6  # The step for derivatives in the shared unknowns, whose natural unit is 1.
RANK_TOLERANCE = 1e-15


@dataclass(frozen=True, eq=False)
class Terms:
    """The unknowns: `places` (k, d), `sizes` (k, c), the `baseline`'s coefficients, and `shared` ones."""

    places: Array
    sizes: Array
    baseline: Array
    shared: Array

    def __len__(self) -> int:
        return len(self.places)

    @property
    def vector(self) -> Array:
        return np.concatenate([self.places.ravel(), self.sizes.ravel(), self.baseline, self.shared])

    def like(self, vector: Array) -> "Terms":
        """`vector`, split as this one is. Any further axes are kept."""
        parts, start = [], 0
        for own in (self.places, self.sizes, self.baseline, self.shared):
            parts.append(vector[start : start + own.size].reshape(own.shape + vector.shape[1:]))
            start += own.size
        return Terms(*parts)

    def only(self, kept: Array) -> "Terms":
        return replace(self, places=self.places[kept], sizes=self.sizes[kept])


class Model(ABC):
    """y ≈ known + baseline @ basis + Σ sizes · atoms(places, shared), for real y of shape (n,).

    Places lie within `limits` (d, 2), and a step of `unit` in them is a Fisher–Rao distance of about 1.
    Shared unknowns, such as a width, begin at `shared` and lie within `shared_limits`.
    """

    y: Array
    noise: Noise
    basis: Array
    limits: Array
    unit: Array | float = 1.0
    known: Array | float = 0.0
    positive = False
    largest = np.inf  # Sizes beyond this are held down.
    shared: Array = np.zeros(0)
    shared_limits: Array = np.zeros((0, 2))

    @abstractmethod
    def atoms(self, places: Array, shared: Array) -> Array:
        """What each size multiplies, shape (k, c, n)."""

    @abstractmethod
    def slopes(self, terms: Terms) -> Array:
        """Each term's derivatives in its place, shape (k, d, n)."""

    @abstractmethod
    def places(self, spikes: Spikes) -> Array:
        """Where the BLASSO's spikes propose terms."""

    @abstractmethod
    def spikes(self, terms: Terms) -> Spikes:
        """The terms, at positions of the BLASSO's operator."""

    def is_stale(self, terms: Terms) -> bool:
        """Whether the shared unknowns are so far from the operator's that a smaller λ only mimics them."""
        return False

    def mean(self, terms: Terms, atoms: Array | None = None) -> Array:
        atoms = self.atoms(terms.places, terms.shared) if atoms is None else atoms
        return self.known + terms.baseline @ self.basis + terms.sizes.ravel() @ self._rows(atoms)

    def jacobian(self, terms: Terms, atoms: Array) -> Array:
        """The mean's derivatives, with one row for each entry of `terms.vector`."""
        rows = [self._rows(self.slopes(terms)), self._rows(atoms), self.basis]
        for step in DIFFERENCE * np.eye(len(terms.shared)):
            change = self._rows(self.atoms(terms.places, terms.shared + step) - atoms)
            rows.append(terms.sizes.ravel()[None] @ change / DIFFERENCE)
        return np.concatenate(rows)

    def bounds(self, terms: Terms) -> tuple[Array, Array]:
        """The least and the greatest value of each unknown."""
        low, high = (
            Terms(
                np.broadcast_to(self.limits[:, end], terms.places.shape),
                np.full(terms.sizes.shape, 0 if self.positive and not end else far),
                np.full(len(self.basis), far),
                self.shared_limits[:, end],
            ).vector
            for end, far in enumerate((-np.inf, np.inf))
        )
        return low, high

    def giants(self, terms: Terms) -> int:
        """How many terms are over half the largest size."""
        return int((np.abs(terms.sizes) > self.largest / 2).any(axis=1).sum())

    def excess(self, sizes: Array) -> Array:
        """How far each size is beyond the largest. Its square is the prior's price."""
        return (sizes - sizes.clip(-self.largest, self.largest)) * self.stiffness

    @property
    def stiffness(self) -> float:
        return np.sqrt(STIFFNESS) / self.largest

    def best_sizes(self, terms: Terms, atoms: Array, deviation: Array, dispersion: float = 0.0) -> Terms:
        """Weighted least squares for the sizes and the baseline. Positive sizes may come out as 0.

        The prior acts on those that are too large in `terms`, against noise of this `dispersion`.
        """
        rows, sizes = np.concatenate([self._rows(atoms), self.basis]) / deviation, terms.sizes.ravel()
        gram, pull, count = rows @ rows.T, rows @ ((self.y - self.known) / deviation), len(sizes)
        for held in np.flatnonzero(self.excess(sizes)):
            gram[held, held] += dispersion * self.stiffness**2
            pull[held] += dispersion * self.stiffness**2 * np.copysign(self.largest, sizes[held])
        scale = np.sqrt(gram.diagonal()) + 1e-150
        strengths, axes = np.linalg.eigh(gram / scale / scale[:, None])
        kept = strengths > RANK_TOLERANCE * len(strengths)
        roots, axes = np.sqrt(strengths[kept]), axes[:, kept]
        target = (pull / scale) @ axes / roots
        linear = axes @ (target / roots)
        if self.positive and (linear[:count] < 0).any():
            root = (axes * roots).T  # The baseline is a difference of two positive ones.
            both = nnls(np.c_[root, -root[:, count:]], target, maxiter=100 * len(linear))[0]
            linear = both[: len(linear)] - np.r_[np.zeros(count), both[len(linear) :]]
        linear = linear / scale
        return replace(terms, sizes=linear[:count].reshape(terms.sizes.shape), baseline=linear[count:])

    def _rows(self, atoms: Array) -> Array:
        return atoms.reshape(-1, len(self.y))
