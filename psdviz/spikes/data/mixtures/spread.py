"""Estimate the covariance that a mixture's components share, from a bounded sample.

The sketch needs it before it can draw its frequencies, so this step uses expectation–maximisation.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, pdist

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.mixtures.modes import count_peaks
from psdviz.spikes.data.mixtures.sample import whitened

MAX_COMPONENTS = 24
SEED_POINTS = 600  # For Ward's clustering, which is quadratic in the points.
ROUGH_STEPS, EM_STEPS, EM_TOLERANCE = 3, 60, 1e-4
FENCE = 20.0  # Interquartile ranges from the median. Points beyond are heavy tails, and are set aside.
# The starting and the largest weight of a uniform component, which absorbs outliers.
BACKGROUND, MOST_BACKGROUND = 0.01, 0.05
# Means within this many standard deviations may describe one cluster's shape, and not two clusters.
DISTINCT = 3.0
RIDGE = 1e-9
LEVELS = 6  # A column with this many values or more, most of them repeated, is taken to be rounded.
# A skewed cluster takes many Gaussians to fit. So a smaller mixture is preferred, if it has this share of the
# best one's gain in likelihood over a single Gaussian.
ENOUGH_GAIN = 0.5


@dataclass(frozen=True)
class _Fit:
    weights: Array
    means: Array
    cov: Array
    likelihood: float


def estimate_covariance(sample: Array, report: Report) -> tuple[Array, int]:
    """The shared covariance, and the number of components that it was fitted with.

    There is one component for each mode of the sample, and more only if they raise the likelihood greatly.
    """
    low, median, high = np.quantile(sample, [0.25, 0.5, 0.75], axis=0)
    inside = sample[(np.abs(sample - median) <= FENCE * np.where(high > low, high - low, np.inf)).all(axis=1)]
    sample = inside if len(inside) > len(sample) / 2 else sample
    scale, (rows, dim) = sample.std(axis=0), sample.shape
    if (
        rows <= dim + 1
        or not scale.all()
        or np.linalg.matrix_rank((sample - sample.mean(axis=0)) / scale, 1e-4) < dim
    ):
        raise ValueError(
            "cov cannot be estimated: data has too few rows, a constant column, or a column that follows "
            "from the others. Leave that column out, or give cov."
        )
    points = _unrounded((sample - median) / scale)

    def best_of(fits: list[_Fit]) -> _Fit:
        return max(
            fits, key=lambda fit: rows * fit.likelihood - (dim + 1) * len(fit.means) * np.log(rows) / 2
        )

    # Merging down from many components escapes the local optima that trap a start from few.
    rough = [_improved(_seeded(points), points, 3 * ROUGH_STEPS)]
    while len(rough[0].means) > 1:
        report(0.5 - 0.5 * len(rough[0].means) / MAX_COMPONENTS, "Estimating the components' covariance")
        rough.insert(0, _improved(_merged(rough[0]), points, ROUGH_STEPS))
    fits, sizes = [], len(best_of(rough).means) + 1
    for fit in rough[:sizes]:
        report(0.5 + 0.5 * len(fit.means) / sizes, "Estimating the components' covariance")
        fits.append(_improved(fit, points, EM_STEPS))
    chosen = finest = best_of(fits)
    if pdist(whitened(finest.means, finest.cov)).min(initial=np.inf) < DISTINCT:
        enough = fits[0].likelihood + ENOUGH_GAIN * (finest.likelihood - fits[0].likelihood)
        modes = count_peaks(finest.means, points, finest.cov)
        chosen = next(fit for fit in fits[modes - 1 :] if fit.likelihood >= enough or fit is finest)
    return chosen.cov * np.outer(scale, scale), len(chosen.means)


def _unrounded(points: Array) -> Array:
    """Rounded values spread over their step. Otherwise each repeated value would be a cluster of no width."""
    steps = []
    for column in points.T:
        levels = np.unique(column)
        steps.append(np.median(np.diff(levels)) if LEVELS <= len(levels) <= len(column) / 2 else 0.0)
    return points + np.random.default_rng(0).uniform(-0.5, 0.5, points.shape) * steps


def _seeded(points: Array) -> _Fit:
    """As many components as the points allow, from Ward's clustering of the first of them."""
    (rows, dim), first = points.shape, points[:SEED_POINTS]
    most = min(MAX_COMPONENTS, max(rows // (2 * dim + 2), 1))
    labels = fcluster(ward(whitened(first, np.atleast_2d(np.cov(points.T)))), most, "maxclust")
    return _maximise(first, (labels == np.unique(labels)[:, None]) * (1 - BACKGROUND), -np.inf)


def _merged(fit: _Fit) -> _Fit:
    """One component fewer: the pair whose union widens the covariance least becomes one."""
    first, second = np.triu_indices(len(fit.means), 1)
    reduced = 1 / (1 / fit.weights[first] + 1 / fit.weights[second])
    cheapest = (reduced * pdist(whitened(fit.means, fit.cov), "sqeuclidean")).argmin()
    pair = [first[cheapest], second[cheapest]]
    (gap,) = np.diff(fit.means[pair], axis=0)
    return _Fit(
        np.r_[np.delete(fit.weights, pair), fit.weights[pair].sum()],
        np.r_[np.delete(fit.means, pair, axis=0), [np.average(fit.means[pair], 0, fit.weights[pair])]],
        fit.cov + reduced[cheapest] * np.outer(gap, gap),
        -np.inf,
    )


def _improved(fit: _Fit, points: Array, steps: int) -> _Fit:
    """Expectation–maximisation. The weights leave a share to a uniform component."""
    uniform = 1 / np.ptp(points, axis=0).prod()
    for _ in range(steps):
        background = np.clip(1 - fit.weights.sum(), 1e-12, MOST_BACKGROUND)
        densities = _densities(fit, points) * ((1 - background) / fit.weights.sum())
        total = densities.sum(axis=0) + background * uniform
        previous, fit = fit, _maximise(points, densities / total, np.log(total).mean())
        if fit.likelihood - previous.likelihood < EM_TOLERANCE:
            break
    return fit


def _maximise(points: Array, shares: Array, likelihood: float) -> _Fit:
    masses = shares.sum(axis=1) + 1e-100
    means = shares @ points / masses[:, None]
    scatter = (points.T * shares.sum(axis=0)) @ points - (means.T * masses) @ means
    return _Fit(
        masses / len(points), means, scatter / masses.sum() + RIDGE * np.eye(len(scatter)), likelihood
    )


def _densities(fit: _Fit, points: Array) -> Array:
    return fit.weights[:, None] * normal_densities(points, fit.means, fit.cov)


def normal_densities(points: Array, means: Array, cov: Array) -> Array:
    """The density of N(mean, cov) for each mean and point, shape (k, n)."""
    squares = cdist(whitened(means, cov), whitened(points, cov), "sqeuclidean")
    return np.exp(-np.minimum(squares / 2, 500) - np.linalg.slogdet(2 * np.pi * cov)[1] / 2)
