"""Estimate the covariance that a mixture's components share, from a bounded sample.

The sketch needs it before it can draw its frequencies, so this step uses expectation–maximisation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from psdviz._core.checks import Array
from psdviz._core.progress import Report, part

MAX_COMPONENTS = 24
SEED_POINTS = 600  # Ward's clustering starts each fit. It is quadratic in the points, and needs no restarts.
ROUGH_STEPS, EM_STEPS, EM_TOLERANCE = 3, 60, 1e-4
FENCE = 20.0  # Interquartile ranges from the median. Points beyond are heavy tails, and are set aside.
BACKGROUND = 0.01  # The starting weight of a uniform component that takes up stray points.
RIDGE = 1e-9
VALLEY = 0.8  # Two components are separate modes if the density between them falls below this share.
VALLEY_SAMPLES = 13
ENOUGH_GAIN = 0.5  # A skewed mode takes many Gaussians to fit, so half the gain in likelihood will do.


@dataclass(frozen=True)
class _Fit:
    weights: Array
    means: Array
    cov: Array
    likelihood: float


def estimate_covariance(sample: Array, report: Report) -> tuple[Array, int]:
    """The covariance and the size of a mixture with a component for each mode, or more if the data insist."""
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
    points = (sample - median) / scale
    most = min(MAX_COMPONENTS, max(rows // (2 * dim + 2), 1))
    partitions = cut_tree(ward(points[:SEED_POINTS]), range(1, most + 1)).T

    def best_of(fits: list[_Fit]) -> _Fit:
        return max(
            fits, key=lambda fit: rows * fit.likelihood - (dim + 1) * len(fit.means) * np.log(rows) / 2
        )

    def fitted(sizes: int, steps: int, report: Report) -> Iterator[_Fit]:
        for size, labels in enumerate(partitions[:sizes]):
            report(size / sizes, "Estimating the components' covariance")
            yield _fit(points, labels, steps)

    # Many like clusters gain nothing until each has its component, so every size gets a rough look.
    rough = best_of(list(fitted(most, ROUGH_STEPS, part(report, 0, 0.5))))
    fits = list(fitted(len(rough.means) + 2, EM_STEPS, part(report, 0.5, 1)))
    finest = best_of(fits)
    enough = fits[0].likelihood + ENOUGH_GAIN * (finest.likelihood - fits[0].likelihood)
    modes = count_modes(finest.means, lambda x: _densities(finest, x).sum(axis=0))
    chosen = next(fit for fit in fits[modes - 1 :] if fit.likelihood >= enough or fit is finest)
    return chosen.cov * np.outer(scale, scale), len(chosen.means)


def _fit(points: Array, labels: Array, steps: int) -> _Fit:
    """Expectation–maximisation from a partition of the first points."""
    shares = (labels == np.arange(labels.max() + 1)[:, None]) * (1 - BACKGROUND)
    fit, uniform = _maximise(points[: len(labels)], shares, -np.inf), 1 / np.ptp(points, axis=0).prod()
    for _ in range(steps):
        densities = _densities(fit, points)
        total = densities.sum(axis=0) + max(1 - fit.weights.sum(), 1e-12) * uniform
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
    whitening = np.linalg.inv(np.linalg.cholesky(cov)).T
    squares = cdist(means @ whitening, points @ whitening, "sqeuclidean")
    return np.exp(-np.minimum(squares / 2, 500)) * np.diag(whitening).prod() / (2 * np.pi) ** (len(cov) / 2)


def count_modes(means: Array, density: Callable[[Array], Array]) -> int:
    """The number of groups of `means` with no valley of `density` between them."""
    first, second = np.triu_indices(len(means), 1)
    segments = np.linspace(means[first], means[second], VALLEY_SAMPLES)
    along = np.array([density(points) for points in segments])
    joined = np.eye(len(means), dtype=bool)
    joined[first, second] = along.min(axis=0) >= VALLEY * np.minimum(along[0], along[-1])
    return connected_components(joined)[0]
