"""Climb a sum of log-densities, in whatever units its parameters have.

The observations' own scores give a metric without units (Berndt, Hall, Hall and Hausman, 1974). SciPy's
methods have no use for them, and stop where a step leaves the parameters that make sense.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError

# In standard errors, the differences that give scores and the curvature.
NUDGE, PROBE = 1e-4, 0.01
# The least difference that rounding allows, as a share of the value.
FINEST = 1e-11
# A step changes a parameter by at most this many times its size.
LONGEST = 2.0
# One that changes it by more than this share may leave a ridge that bends.
BENT = 0.05
# A parameter whose size is under this share of its error may be in other units, by any of these factors.
UNFELT, MAGNITUDES = 1e-3, np.outer(np.logspace(-30, 30, 61), [1, -1]).ravel()
# The gain for each observation that shows a parameter to have the wrong scale.
RESCALED = 0.25
# Directions with a smaller share of the information are not determined at all.
SINGULAR = 1e-9
# A smaller share of the scores' information is no curvature.
FLAT = 1e-3
MOST_TRIALS, DAMPINGS = 12, np.r_[0, 2.0 ** np.arange(-4, 80)]
# A surface holds until a parameter has changed by this share of its size.
HOLDS = 0.25
# The error of one observation's log on a rough surface.
DISAGREEMENT = 0.1
# An observation is wild if its log lies this far below the usual, as it does at four standard deviations.
WILD = 8.0


@dataclass(frozen=True)
class Surface:
    """The observations' `logs` as a function of the parameters.

    If it has a way to `renew` it, it holds only near its `origin`. `source` is whatever it was made from.
    """

    logs: Callable[[Array], Array]
    origin: Array | None = None
    renew: "Callable[[Array], Surface] | None" = None
    source: Any = None


class Ascent:
    """It stands at `values`, on the surface that was last given to `use`."""

    def __init__(self, start: Array, low: Array, high: Array, tick: Callable[[], object]) -> None:
        self.values, self.low, self.high, self.tick = start, low, high, tick
        self._guess, self._nudges = np.abs(start), 1e-6 * np.where(start, np.abs(start), 1)

    def use(self, surface: Surface, values: Array | None = None) -> None:
        self.values = self.values if values is None else values
        self.surface, self.logs = surface, self.at(self.values, surface)

    def at(self, values: Array, surface: Surface | None = None) -> Array:
        self.tick()
        try:
            logs = (surface or self.surface).logs(values)
        except InputError:
            return np.array([-np.inf])
        return np.where(np.isfinite(logs), logs, -np.inf)

    def has_left(self, origin: Array | None, values: Array) -> bool:
        sizes = np.where(self._guess, self.sizes, np.maximum(np.abs(self.values), 20 * self._nudges / NUDGE))
        return origin is not None and bool((np.abs(values - origin) > HOLDS * sizes).any())

    @property
    def height(self) -> float:
        return float(self.logs.sum())

    @property
    def on_bound(self) -> Array:
        return (self.values <= self.low) | (self.values >= self.high)

    @property
    def sizes(self) -> Array:
        """Infinite for a parameter of which nothing is known but that it was guessed to be 0."""
        return np.where(self._guess, np.maximum(np.abs(self.values), self._guess / 4), np.inf)

    @property
    def weights(self) -> Array:
        """Of the observations in the information. A wild one's squared score is z² times its curvature."""
        usual = np.median(self.logs[:: len(self.logs) // 1000 + 1])
        return WILD / np.fmax(usual - self.logs, WILD)

    def forget_guesses(self) -> None:
        """Those that have proved far too large no longer say what a small change is."""
        self._guess = np.minimum(self._guess, 4 * np.maximum(np.abs(self.values), self._nudges / NUDGE))

    def find_scale(self, marks: Array) -> None:
        """Scores mislead while the noise has the wrong size, so first rescale one marked parameter alone."""
        found, enough = [(self.height, self.values)], RESCALED * len(self.logs)
        for factors in (np.where(row, way, 1) for row in np.eye(len(marks))[marks] for way in (3, 1 / 3)):
            values, best, misses = self.values, self.height, 0
            while misses < 2:
                values = (values * factors).clip(self.low, self.high)
                if (height := self.at(values).sum()) > best + enough:
                    best, misses = height, 0
                    found.append((height, values))
                else:
                    misses += 1 if height > best - enough else 2
        self.move(max(found, key=lambda pair: pair[0])[1])

    def find_unfelt(self) -> None:
        """A parameter that is not felt has no slope to follow, so it is tried at every order of magnitude."""
        for index in np.flatnonzero(np.linalg.norm(self.scores(), axis=1) * self.sizes < UNFELT):
            factors = np.where(np.arange(len(self.values)) == index, MAGNITUDES[:, None], 1)
            trials = (self.values * factors).clip(self.low, self.high)
            if any(self.at(values).sum() != self.height for values in trials[[0, -1]]):
                self.move(max(trials, key=lambda values: self.at(values).sum()), UNFELT)

    def scores(self) -> Array:
        """Shape (p, n)."""
        return np.array([self._score(index) for index in range(len(self.values))])

    def climb(self, enough: float, most: int) -> None:
        """Until a step promises to gain less than `enough`.

        Under a wrong model the scores' information is not the curvature, so the last steps correct it (BFGS).
        """
        trail: list[tuple[Array, Array]] = []
        for _ in range(most):
            scores = self.scores()
            gradient = scores.sum(axis=1)
            basis, _ = self.basis(scores, self._blocked(gradient))
            trail, matrix = [*trail[-len(gradient) :], (self.values, gradient)], np.eye(basis.shape[1])
            scores, in_basis = basis.T @ scores, basis.T @ self._information(scores)
            for (start, before), (end, after) in pairwise(trail):
                step, change = in_basis @ (end - start), (before - after) @ basis
                if step @ change > 0.5 * np.linalg.norm(step) * np.linalg.norm(change) > 0:
                    pushed = matrix @ step
                    matrix += np.outer(change, change) / (step @ change) - np.outer(pushed, pushed) / (
                        step @ pushed
                    )
            if self._step(basis, scores, gradient @ basis, matrix) < enough:
                return

    def newton(self) -> tuple[float, Array, Array]:
        """One step by the curvature: the gain that it promised, the covariance, and the loose parameters."""
        scores = self.scores()
        basis, loose = self.basis(scores, self._blocked(scores.sum(axis=1)))
        scores = basis.T @ scores
        # What a change of the parameters can make up for is a bend of their coordinates, not curvature.
        weights = 1 - scores.sum(axis=1) @ scores * self.weights

        def sides(direction: Array) -> Array:
            # Along a direction that is hardly determined, a short way is already a large change.
            reach = max(np.abs(direction / self.sizes).max(), 1)
            for probe in PROBE * 0.2 ** np.arange(4) / reach / min(reach, 30):
                up, down = (self.at(self.values + way * probe * direction) - self.logs for way in (1, -1))
                if np.isfinite(rise := up.sum() - down.sum()):
                    return np.array([rise / (2 * probe), -weights @ (up + down) / probe**2])
            return np.zeros(2)

        gradient, diagonal = np.reshape([sides(direction) for direction in basis.T], (-1, 2)).T
        matrix = np.diag(diagonal)
        for a, b in combinations(range(len(matrix)), 2):
            matrix[a, b] = matrix[b, a] = (
                sides(basis[:, a] + basis[:, b])[1] - diagonal[a] - diagonal[b]
            ) / 2
        values, vectors = np.linalg.eigh(matrix)
        # Where the surface is flat or bends up, the scores' own information stands in.
        values, axes = np.where(values > FLAT, values, 1.0), basis @ vectors
        self._step(basis, scores, gradient, vectors * values @ vectors.T)
        return (gradient @ vectors) ** 2 @ (0.5 / values), axes / values @ axes.T, loose

    def move(self, values: Array, least: float = 0.0) -> bool:
        """There, if it gains more than the `least`."""
        values = values.clip(self.low, self.high)
        self.tried = logs = self.at(values)
        surface = self.surface
        if surface.renew and logs.sum() > self.height + least and self.has_left(surface.origin, values):
            try:
                surface = surface.renew(values)
            except InputError:
                return False
            logs, least = self.at(values, surface), least - DISAGREEMENT * np.sqrt(len(logs))
        if better := bool(logs.sum() > self.height + least):
            self.values, self.logs, self.surface = values, logs, surface
        return better

    def likely_near(self, offsets: Array) -> Array:
        """Values (k, p) at these offsets, or back on the ridge, or nearer, where that is too unlikely."""
        scores, found = self.scores(), []
        basis = self.basis(scores, self.on_bound)[0]
        for offset in offsets:
            values = min(
                [self.values + offset, *self._by_products(offset)],
                key=lambda one: np.linalg.norm(self.at(one) - self.logs - offset @ scores),
            )
            for trial in range(1, 8 * MOST_TRIALS):
                values, linear = values.clip(self.low, self.high), offset @ scores
                change = self.at(values) - self.logs
                # Far away, a rough surface may have any height, but not by small changes of every log.
                is_near = change @ change < 10 * (2 + linear @ linear)
                if is_near and -change.sum() < min(2 + linear @ linear, 5 * len(values)):
                    break
                if trial % 4 and np.isfinite(change.sum()):
                    values = values - basis @ (basis.T @ (scores @ (self.weights * (change - linear))))
                else:
                    values = self.values + (offset := offset / 2)
            found.append(values)
        return np.array(found)

    def _by_products(self, offset: Array) -> Iterator[Array]:
        """The values at this offset, if it is taken to move one that goes far and its product with another.

        In k (m − x) the ridges are straight in k and k m, and lead through k = 0, where m passes infinity.
        """
        shares, straight = np.abs(offset) / np.abs(self.values), self.values + offset
        for far, other in permutations(np.flatnonzero((shares > BENT) & (shares < np.inf)), 2):
            if shares[far] > HOLDS:
                values = straight.copy()
                values[other] = self.values[other] + offset[other] * self.values[far] / straight[far]
                yield values.clip(self.low, self.high)

    def _information(self, scores: Array) -> Array:
        return np.asarray(scores * self.weights @ scores.T)

    def _blocked(self, gradient: Array) -> Array:
        return ((self.values <= self.low) & (gradient <= 0)) | ((self.values >= self.high) & (gradient >= 0))

    def basis(self, scores: Array, blocked: Array) -> tuple[Array, Array]:
        """Directions of unit information; and marks on the parameters that they do not determine."""
        information = self._information(scores)
        scales = np.sqrt(information.diagonal())
        scales = np.where(blocked | (scales == 0), np.inf, scales)
        values, vectors = np.linalg.eigh(information / np.outer(scales, scales))
        kept = values > SINGULAR
        loose = (np.square(vectors[:, ~kept]).sum(axis=1) > 1e-4) & ~blocked
        return vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None], loose

    def _step(self, basis: Array, scores: Array, gradient: Array, matrix: Array) -> float:
        """Levenberg and Marquardt's, shortened until it gains or doubled while it does.

        It gives the gain that the whole step promised, or 0 if none could be had.
        """
        origin, logs, height, relative = self.values, self.logs, self.height, basis / self.sizes[:, None]
        # Axes in which the matrix is the identity, and the steps' relative lengths are diagonal.
        curvatures, axes = np.linalg.eigh(matrix)
        axes = axes / np.sqrt(curvatures.clip(SINGULAR))
        lengths, turn = np.linalg.eigh((relative @ axes).T @ (relative @ axes))
        axes, radius, weights = axes @ turn, LONGEST, self.weights
        pulls = gradient @ axes
        dampings = np.outer(DAMPINGS, lengths.clip(0) / max(np.sum(relative**2), 1e-300))

        def along_the_ridge(step: Array) -> bool:
            """A straight step leaves a ridge that bends. The scores lead back to it."""
            if self.move(origin + basis @ step):
                return True
            back = scores @ (weights * (self.tried - logs - step @ scores))
            is_small = np.abs(relative @ back).max() < np.abs(relative @ step).max()
            return bool(is_small and self.move(origin + basis @ (step - back)))

        promised = pulls @ pulls / 2
        if (origin * (origin + basis @ (whole := axes @ pulls)) < 0).any():
            for values in self._by_products(basis @ whole):
                # Far away a rough surface may have any height, so each log must change about as foreseen.
                missed = np.linalg.norm(self.at(values) - logs - whole @ scores)
                if missed < np.linalg.norm(whole @ scores) and self.move(values):
                    return float(promised)
        for trial in range(MOST_TRIALS * bool(len(gradient))):
            for step in pulls / (2**trial + dampings) @ axes.T:
                if (length := np.abs(relative @ step).max()) <= radius:
                    break
            if along_the_ridge(step):
                stretch = 1.0
                # A parabola that has gained this share of its slope's promise is higher twice as far.
                while self.height - height > 2 / 3 * stretch * gradient @ step:
                    stretch *= 2
                    if stretch * length > LONGEST or not along_the_ridge(stretch * step):
                        break
                return max(promised, self.height - height) if self.height > height + 1e-4 else 0.0
            if gradient @ step < 1e-4:
                break
            radius = length / 2
        return 0.0

    def _score(self, index: int) -> Array:
        """The difference is kept near `NUDGE` standard errors."""
        before = self._nudges[index]
        for _ in range(5):
            nudge = self._nudges[index] * np.eye(len(self.values))[index]
            nudge *= -1 if (self.values + nudge > self.high).any() else 1
            change = self.at(self.values + nudge) - self.logs
            if not np.isfinite(size := np.linalg.norm(change)):
                self._nudges[index] *= -0.1
                continue
            largest, old = 1e-3 * min(self.sizes[index], 1e30), abs(self._nudges[index])
            wanted = min(old * min(NUDGE / (size or 1e-300), 1e6), largest)
            self._nudges[index] = max(wanted, FINEST * abs(self.values[index]))
            if 1 / 30 < self._nudges[index] / old < 100:
                break
        if not 0 < size < np.inf:
            self._nudges[index] = before
            return 0 * self.logs
        return np.asarray(change / nudge[index])
