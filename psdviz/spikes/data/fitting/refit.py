"""The refit without the penalty: maximum likelihood by damped Fisher scoring, and its standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report, silent
from psdviz.spikes.data.fitting.model import Model, Terms

MAX_STEPS = 60
# A refit ends once a step gains less than this, in −2 log-likelihood: to compare fits, and to report one.
ROUGH, FINE = 1e-2, 1e-8
DAMPINGS = np.geomspace(1e-14, 1e6, 41)  # Added to the eigenvalues of an information with unit diagonal.
MAX_MOVE = 0.7  # Of a place in one step, in Fisher–Rao distance, or of a shared unknown.
LEAST_STRENGTH = 1e-16


@dataclass(frozen=True, eq=False)
class Estimate:
    """Refitted `terms`, with the Fisher `information` of their vector for a dispersion of 1.

    `settled` is False if the steps ran out first.
    """

    model: Model
    terms: Terms
    mean: Array
    deviance: float
    information: Array
    settled: bool

    @property
    def unknowns(self) -> int:
        return len(self.information)

    @property
    def dispersion(self) -> float:
        return self.model.noise.dispersion(self.deviance, self.unknowns)

    @cached_property
    def root(self) -> Array:
        """A square root of the covariance of `terms.vector`."""
        scale = np.sqrt(self.information.diagonal()) + 1e-150
        strengths, axes = np.linalg.eigh(self.information / scale / scale[:, None])
        variance = self.dispersion if self.unknowns < self.model.noise.samples else np.nan
        return axes * np.sqrt(variance / np.maximum(strengths, LEAST_STRENGTH)) / scale[:, None]

    @property
    def spread(self) -> Terms:
        """The same by name: each unknown has a further axis, whose norm is its standard error."""
        return self.terms.like(self.root)

    @cached_property
    def evidence(self) -> Array:
        """For each term, its squared size in standard errors: about what the fit would lose without it."""
        variances = (self.spread.sizes**2).sum(axis=2)
        return np.nan_to_num((self.terms.sizes**2 / variances).sum(axis=1))


def errors(spread: Array) -> Array:
    return np.hypot.reduce(spread, axis=-1, initial=0)  # An undetermined unknown's square would overflow.


def refit(
    model: Model,
    places: Array,
    shared: Array | None = None,
    *,
    tolerance: float = ROUGH,
    report: Report = silent,
) -> Estimate:
    """The likeliest terms near these places. One that would have to be negative, and may not, is dropped."""
    places, shared = places.clip(*model.limits.T), model.shared if shared is None else shared
    atoms, noise = model.atoms(places, shared), model.noise
    start = Terms(places, np.zeros(atoms.shape[:2]), np.zeros(len(model.basis)), shared)
    point = _Point.of(model, model.best_sizes(start, atoms, noise.pilot), atoms)
    radius, settled = MAX_MOVE, False
    for _ in range(MAX_STEPS):
        report(0.0, "Refitting without the penalty")
        terms, deviation = point.terms, noise.deviation(point.mean)
        slopes = model.jacobian(terms, point.atoms)
        slopes /= deviation
        information, pull = slopes @ slopes.T, slopes @ ((model.y - point.mean) / deviation)
        dispersion = noise.dispersion(point.deviance, len(pull))
        before = point
        for vector, move in _trials(model, terms, information, pull, dispersion):
            if move > radius:
                continue
            moved = terms.like(vector)
            atoms = model.atoms(moved.places, moved.shared)
            trial = _Point.of(model, moved, atoms)
            if trial.cost(dispersion) > point.cost(dispersion):
                # The valley is curved, since the best sizes depend sharply on the places.
                sized = model.best_sizes(moved, atoms, deviation, dispersion)
                trial = _Point.of(model, sized, atoms)
            if trial.cost(dispersion) <= point.cost(dispersion) + tolerance * dispersion / 10:
                point, radius = trial, min(max(radius, 3 * move), MAX_MOVE)
                break
            radius = move / 3
        gain = before.cost(dispersion) - point.cost(dispersion)
        if settled := len(point.terms) == len(terms) and gain <= tolerance * dispersion:
            break
    if not settled:
        slopes = model.jacobian(point.terms, point.atoms) / noise.deviation(point.mean)
        information = slopes @ slopes.T
    return Estimate(model, point.terms, point.mean, point.deviance, information, settled)


@dataclass(frozen=True, eq=False)
class _Point:
    terms: Terms
    atoms: Array
    mean: Array
    deviance: float
    prior: float

    @classmethod
    def of(cls, model: Model, terms: Terms, atoms: Array) -> "_Point":
        if not (kept := np.asarray(terms.sizes.any(axis=1))).all():
            terms, atoms = terms.only(kept), atoms[kept]
        mean = model.mean(terms, atoms)
        prior = float((model.excess(terms.sizes) ** 2).sum())
        return cls(terms, atoms, mean, model.noise.deviance(model.y, mean), prior)

    def cost(self, dispersion: float) -> float:
        return self.deviance + dispersion * self.prior


def _trials(
    model: Model, terms: Terms, information: Array, pull: Array, dispersion: float
) -> Iterator[tuple[Array, float]]:
    """Vectors of unknowns after ever more damped steps, each with the length of its longest move."""
    vector, (low, high) = terms.vector, model.bounds(terms)
    excess, pace = np.zeros((2, len(vector)))
    terms.like(excess).sizes[:] = model.excess(terms.sizes)
    paces = terms.like(pace)
    paces.places[:], paces.shared[:] = 1 / model.unit, 1
    pull = pull - dispersion * model.stiffness * excess
    information = information + np.diag(dispersion * model.stiffness**2 * (excess != 0))

    def steps(free: Array) -> Array:
        inverse = free / (np.sqrt(information.diagonal()) + 1e-150)
        strengths, axes = np.linalg.eigh(inverse[:, None] * information * inverse)
        return inverse * (((inverse * pull) @ axes / (np.abs(strengths) + DAMPINGS[:, None])) @ axes.T)

    def leaving(direction: Array) -> Array:
        return ((vector <= low) & (direction < 0)) | ((vector >= high) & (direction > 0))

    free = ~leaving(pull)
    damped = steps(free)
    if (blocked := leaving(damped[0])).any():
        damped = steps(free & ~blocked)
    moves = (np.abs(damped) * pace).max(axis=1, initial=0)
    yield from zip((vector + damped).clip(low, high), moves, strict=True)
