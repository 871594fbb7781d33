"""A mixture of Gaussians and stray points, and its likelihood's rise by expectation–maximisation."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from psdviz._core.checks import Array
from psdviz._core.progress import Report, silent
from psdviz.spikes.data.mixtures.sample import whitened

# The starting and the usual largest weight of a uniform component, which absorbs outliers.
STRAYS, MOST_STRAYS = 0.01, 0.05
RIDGE = 1e-9
FEW_ROWS = (
    3  # A component with under this many rows for each column, and one more, has the shared covariance.
)

Form = Literal["given", "shared", "own"]


@dataclass(frozen=True, eq=False)
class Rows:
    """`points` in units near 1. Strays have the density `uniform`, and `rounding` is the least covariance."""

    points: Array
    uniform: float
    rounding: Array | float = 0.0
    most_strays: float = MOST_STRAYS


@dataclass(frozen=True, eq=False)
class Gaussians:
    """The `weights` leave a share to the strays. `covs` holds one covariance for all, or one for each."""

    weights: Array
    means: Array
    covs: Array
    form: Form = "shared"
    likelihood: float = -np.inf  # The mean of its logarithm.
    settled: bool = False

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def each_cov(self) -> Array:
        return np.broadcast_to(self.covs, (len(self), *self.covs.shape[1:]))

    @property
    def cov(self) -> Array:
        """The mean covariance within a component."""
        return np.average(self.covs, 0, self.weights) if len(self.covs) > 1 else self.covs[0]

    def criterion(self, rows: int) -> float:
        """The Bayesian information criterion."""
        dim = self.means.shape[1]
        unknowns = len(self) * (dim + 1) + len(self.covs) * dim * (dim + 1) / 2
        return unknowns * np.log(rows) - 2 * rows * self.likelihood

    def densities(self, points: Array) -> Array:
        """Each component's, times its weight: shape (k, n)."""
        if len(self.covs) == 1:
            return self.weights[:, None] * normal_densities(points, self.means, self.covs[0])
        each = [
            normal_densities(points, mean[None], cov) for mean, cov in zip(self.means, self.covs, strict=True)
        ]
        return self.weights[:, None] * np.concatenate(each)

    def shares(self, rows: Rows) -> tuple[Array, float]:
        """The chance (k, n) that each row is from each component, and the mean log-likelihood."""
        strays = np.clip(1 - self.weights.sum(), 1e-12, rows.most_strays)
        densities = self.densities(rows.points) * ((1 - strays) / self.weights.sum())
        total = densities.sum(axis=0) + strays * rows.uniform
        return densities / total, float(np.log(total).mean())

    def improved(self, rows: Rows, steps: int, tolerance: float, report: Report = silent) -> "Gaussians":
        """It is `settled` once a step adds less than `tolerance` to the likelihood."""
        fit = replace(self, likelihood=-np.inf)
        for _ in range(steps):
            report(0.0, "Refitting by likelihood")
            shares, likelihood = fit.shares(rows)
            settled = abs(likelihood - fit.likelihood) < tolerance
            fit = likeliest(rows, shares, self.form)
            covs = self.covs if self.form == "given" else fit.covs
            fit = replace(fit, covs=covs, likelihood=likelihood, settled=settled)
            if settled:
                break
        return fit

    def merged(self, pair: list[int]) -> "Gaussians":
        """With two components replaced by one of their mean and spread."""
        weights, (gap,) = self.weights[pair], np.diff(self.means[pair], axis=0)
        between = weights.prod() / weights.sum() * np.outer(gap, gap)
        if len(self.covs) == 1:
            covs = self.covs + between
        else:
            joint = np.average(self.covs[pair], 0, weights) + between / weights.sum()
            covs = np.r_[np.delete(self.covs, pair, axis=0), [joint]]
        return Gaussians(
            np.r_[np.delete(self.weights, pair), weights.sum()],
            np.r_[np.delete(self.means, pair, axis=0), [np.average(self.means[pair], 0, weights)]],
            covs,
            self.form,
        )

    def pairs(self) -> tuple[Array, Array]:
        """Each pair's indices, and its distance in standard deviations of the two's mean covariance."""
        pairs = np.transpose(np.triu_indices(len(self), 1))
        weights, gaps = self.weights[pairs][..., None, None], np.diff(self.means[pairs], axis=1)
        covs = (weights * self.each_cov[pairs]).sum(axis=1) / weights.sum(axis=1)
        return pairs, np.sqrt(gaps @ np.linalg.solve(covs, gaps.transpose(0, 2, 1))).ravel()


def likeliest(rows: Rows, shares: Array, form: Form) -> Gaussians:
    """The mixture for rows that belong to its components in these `shares` (k, n)."""
    points, masses = rows.points, shares.sum(axis=1) + 1e-100
    dim, means = points.shape[1], shares @ points / masses[:, None]
    scatter = (points.T * shares.sum(axis=0)) @ points - (means.T * masses) @ means
    shared = scatter / masses.sum() + RIDGE * np.eye(dim)
    covs = np.repeat(shared[None], len(masses) if form == "own" else 1, axis=0)
    for index in np.flatnonzero(masses >= FEW_ROWS * (dim + 1)) if form == "own" else ():
        offsets = points - means[index]
        own = (offsets.T * shares[index]) @ offsets / masses[index]
        # One more row, of the shared shape at this size, keeps it from collapsing onto a line.
        size = np.trace(np.linalg.solve(shared, own)) / dim + 1e-4
        covs[index] = (masses[index] * own + size * shared) / (masses[index] + 1)
    return Gaussians(masses / len(points), means, covs + rows.rounding, form)


def normal_densities(points: Array, means: Array, cov: Array) -> Array:
    """The density of N(mean, cov) for each mean and point, shape (k, n)."""
    squares = cdist(whitened(means, cov), whitened(points, cov), "sqeuclidean")
    return np.exp(-np.minimum(squares / 2, 500) - np.linalg.slogdet(2 * np.pi * cov)[1] / 2)
