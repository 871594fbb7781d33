"""The laws that random equations are judged against. None of them uses any part of psdviz's solver."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import integrate, interpolate, special
from scipy.linalg import lapack

# A chain is refined until two extrapolations agree to this, or it has so many cells.
AGREEMENT, FIRST_CELLS, MOST_CELLS = 2e-5, 250, 16_000


@dataclass
class Truth:
    """One marginal at one time, as its CDF at nodes, with that CDF's own error."""

    x: np.ndarray
    levels: np.ndarray
    error: float = 0.0
    # The chances to have left by the low and by the high wall.
    exits: tuple = (0.0, 0.0)

    @classmethod
    def of(cls, frozen):
        levels = special.ndtr(np.linspace(-7.5, 7.5, 3000))
        return cls(frozen.ppf(levels), levels)

    def cdf(self, x):
        return interpolate.CubicSpline(self.x, self.levels)(np.clip(x, self.x[0], self.x[-1]))

    def masses(self):
        return (self.x[1:] + self.x[:-1]) / 2, np.diff(self.levels)

    def expect(self, f):
        x, masses = self.masses()
        return f(x) @ masses

    def scaled(self, length):
        return Truth(self.x * length, self.levels, self.error, self.exits)


def weighted_sum(a, first, b, second):
    """The law of a A + b B for independent A and B, with b > 0."""
    x, masses = first.masses()
    ends = np.sort(a * first.x[[0, -1]]) + b * second.x[[0, -1]]
    nodes = np.linspace(*ends, 800)
    return Truth(nodes, second.cdf(np.subtract.outer(nodes, a * x) / b) @ masses, first.error + second.error)


def two_wells(potential, diffusion, top):
    """The relaxation rate between two deep wells, and the law from the lower one as a function of rate × t.

    Both are exact up to the chance of being on the barrier, which is at `top`.
    """
    x = np.linspace(-3, 3, 60_001)
    energy = potential(x) / diffusion
    gibbs, left = np.exp(energy.min() - energy), x < top
    wells = [np.flatnonzero(side)[energy[side].argmin()] for side in (left, ~left)]
    resistance = np.exp(energy[slice(*wells)] - energy.min()).sum() * (x[1] - x[0]) / diffusion
    weights = np.array([gibbs[left].sum(), gibbs[~left].sum()]) * (x[1] - x[0])

    def law(relaxations):
        moved = -np.expm1(-relaxations) * weights[1] / weights.sum()
        density = gibbs * np.where(left, (1 - moved) / weights[0], moved / weights[1])
        return Truth(x[::10], integrate.cumulative_trapezoid(density, x, initial=0)[::10], 1e-5)

    return (1 / weights).sum() / resistance, law


@dataclass
class Chain:
    """Extrapolated finite volumes for dX = (drift(X) + forcing(t) push(X)) dt + sigma(X) dW.

    `start` has rows of weight, mean and spread. The forcing is smooth between its `stops`.
    """

    drift: object
    push: object
    forcing: object
    sigma: object
    start: np.ndarray
    stops: list

    def laws(self, times):
        box, cells = self._box(times), FIRST_CELLS
        cdfs, best = self._cdfs(box, cells, times), None
        while True:
            finer = self._cdfs(box, 2 * cells, times)
            extrapolated = (4 * finer[:, ::2] - cdfs) / 3
            error = 1.0 if best is None else np.abs(extrapolated[:, ::2] - best).max() / 3
            if error < AGREEMENT or 2 * cells >= MOST_CELLS:
                return [Truth(np.linspace(*box, cells + 1), cdf, error) for cdf in extrapolated]
            cdfs, best, cells = finer, extrapolated, 2 * cells

    def _box(self, times):
        """Upwinding spreads a law too far, so a box that holds its answer holds the true law."""
        box, often = (
            np.array([-8.0, 8.0]),
            np.unique([*times, *self.stops, *times[-1] * np.geomspace(1e-4, 1, 12)]),
        )
        while True:
            cdfs = self._cdfs(box, 600, np.r_[0, often], upwind=True)
            held = np.flatnonzero((cdfs.max(axis=0) > 1e-11) & (cdfs.min(axis=0) < 1 - 1e-9))
            spills = np.array([held[0] < 12, held[-1] > 588])
            if not spills.any() or np.ptp(box) > 3000:
                return np.linspace(*box, 601)[np.clip(held[[0, -1]] + [-6, 6], 0, 600)]
            box = box * np.where(spills, 2, 1)

    def _cdfs(self, box, cells, times, upwind=False):
        faces, h = np.linspace(*box, cells + 1, retstep=True)
        # Averages from one cell's middle to the next put a jump of the drift in its place.
        probes = np.add.outer(faces[1:-1], h * (np.arange(64) - 31.5) / 64)
        drift, push = ((f(probes) + 0 * probes).mean(axis=1) / h for f in (self.drift, self.push))
        diffusion = np.square(self.sigma(faces[1:] - h / 2) + np.zeros(cells)) / (2 * h * h)

        def bands(t):
            speed = drift + self.forcing(t) * push
            lean = np.abs(speed) / 2 * upwind
            up, down = diffusion[:-1] + speed / 2 + lean, diffusion[1:] - speed / 2 + lean
            return up, np.r_[up, 0] + np.r_[0, down], down

        def implicit(masses, t, dt):
            up, out, down = bands(t)
            return lapack.dgtsv(-dt * up, 1 + dt * out, -dt * down, masses)[3]

        masses = np.diff(sum(w * start_cdf(faces - mean, std, h) for w, mean, std in self.start))
        kept, gamma = {0: masses}, 1 - np.sqrt(0.5)
        for first, last in itertools.pairwise(np.unique([0, *self.stops, *times])):
            # Steps grow from each stop, where the law changes fastest.
            grade = min(np.log1p(30 * (last - first)), 12) + 3 * (first == 0)
            grade = grade if first == 0 or first in self.stops else min(np.log(last / first), 12)
            shares = np.expm1(grade * np.linspace(0, 1, (40 if upwind else cells // 10) + 1)) / np.expm1(
                grade
            )
            for t, end in itertools.pairwise(first + (last - first) * shares):
                if upwind:
                    masses = implicit(masses, (t + end) / 2, end - t)
                    continue
                # The L-stable SDIRK scheme of order 2.
                stage = implicit(masses, t + gamma * (end - t), gamma * (end - t))
                known = masses + (stage - masses) * (1 - gamma) / gamma
                masses = implicit(known, end * (1 - 1e-13), gamma * (end - t))
            kept[last] = masses / masses.sum()
        return np.array([np.r_[0, np.cumsum(kept[t])] for t in times])


def start_cdf(offsets, std, h):
    """A normal CDF; for a point, a step over about one cell with no variance."""
    y = offsets / (std or h)
    return special.ndtr(y) + (std == 0) * y * np.exp(-y * y / 2) / np.sqrt(8 * np.pi)
