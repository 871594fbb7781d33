"""Choose which of the components along a mixture's λ path are real."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist, pdist

from psdviz._core.checks import Array
from psdviz.spikes.data.mixtures.gaussians import normal_densities
from psdviz.spikes.data.mixtures.modes import count_peaks, has_valley
from psdviz.spikes.data.mixtures.sample import Reservoir, whitened
from psdviz.spikes.data.path import PathPoint, best
from psdviz.spikes.measure import Spikes

# A component must explain this many times the sampling noise in the sketch, whose squared norm is about 1/n.
EVIDENCE = 2.0
APART = 2.5  # A light component this many standard deviations from every other mean may be a cluster.
# A component within this many standard deviations of one that was already tested is not tested again.
SAME = 0.5
# Two means within this many standard deviations are one cluster, if the covariance was only estimated.
SPLIT = 1.0
# Multiples of the covariance. A mixture of Gaussians this wide can imitate light or heavy tails.
WIDENINGS = (1, 2, 4, 16, 64, 1024)
# If the data do not thin out between a component and its neighbour, it needs this many times the evidence.
SHOULDER = 2.0
WEIGHT_STEPS = 25


def choose_components(path: Sequence[PathPoint], seen: Reservoir, cov: Array, clusters: int) -> PathPoint:
    """Choose by the sketch, add light clusters that the sample supports, then merge split ones.

    `clusters` is the number of components found while estimating `cov`, or 0 if `cov` was given.
    """
    # Clusters that are not quite Gaussian leave a misfit that no λ removes. That is noise too.
    price = max(EVIDENCE / seen.rows, min(point.misfit for point in path))
    point = _by_the_sketch(path, price, seen.sample, cov, clusters)
    if len(point.refit):
        point = _with_light_clusters(point, path, seen.sample, cov, clusters)
    return _without_splits(point, price, cov, clusters)


def _by_the_sketch(
    path: Sequence[PathPoint], price: float, sample: Array, cov: Array, clusters: int
) -> PathPoint:
    """The point whose components each lower the squared residual by more than `price`."""

    def best_of(found: Sequence[PathPoint]) -> PathPoint:
        return best(found, lambda point: point.misfit / price + len(point.refit))

    def modes(point: PathPoint) -> int:
        return count_peaks(point.refit.positions, sample, cov)

    chosen = best_of([point for point in path if len(point.refit)] or path)
    # An estimated covariance already spans a whole cluster. So prefer the fewest components that still
    # cover every mode: further ones only describe a cluster's shape.
    simpler = [point for point in path if 0 < clusters <= len(point.refit) < len(chosen.refit)]
    needed = modes(chosen) if simpler else 0
    fewest = next((len(point.refit) for point in simpler if modes(point) >= needed), None)
    return best_of([point for point in simpler if len(point.refit) == fewest]) if fewest else chosen


def _with_light_clusters(
    chosen: PathPoint, path: Sequence[PathPoint], sample: Array, cov: Array, clusters: int
) -> PathPoint:
    """Add the later components of the path that the sample bears out.

    The sampling noise of the heavy clusters can hide a light one in the sketch. In the sample itself, a few
    rows far from those clusters are strong evidence.
    """
    low, high = chosen.recovery.op.domain.T
    rows = whitened(sample[((sample >= low) & (sample <= high)).all(axis=1)] - low, cov)
    kept, last = chosen.refit.positions, chosen
    tried = whitened(kept - low, cov)
    for point in path[path.index(chosen) + 1 :]:
        for mean in point.refit.positions[np.argsort(-point.refit.amplitudes)]:
            means, new = whitened(kept - low, cov), whitened(mean[None] - low, cov)
            if cdist(new, means).min() < APART or cdist(new, tried).min() < SAME:
                continue
            tried = np.r_[tried, new]
            # Unless the rows thin out between it and the nearest mean, it may be that cluster's skewed
            # tail, which an estimated covariance already allows for.
            alone = has_valley(rows, means[cdist(new, means).argmin()], new[0], sure=1.0)
            if (alone or not clusters) and _evidence(rows, means, new) > (1 if alone else SHOULDER):
                kept, last = np.r_[kept, [mean]], point
    return chosen if last is chosen else PathPoint(last.recovery, Spikes(kept, np.ones(len(kept))))


def _without_splits(point: PathPoint, price: float, cov: Array, clusters: int) -> PathPoint:
    """Merge close components that are one cluster, split by noise or by the error of an estimated `cov`."""
    while len(point.refit) > 1:
        means = point.refit.positions
        apart = pdist(whitened(means, cov))
        if apart.min() > APART:
            break
        pair = np.transpose(np.triu_indices(len(means), 1))[apart.argmin()]
        kept = np.r_[
            np.delete(means, pair, axis=0), [np.average(means[pair], 0, point.refit.amplitudes[pair])]
        ]
        joined = PathPoint(point.recovery, Spikes(kept.clip(*point.recovery.op.domain.T), np.ones(len(kept))))
        if joined.misfit > point.misfit + price and not (clusters and apart.min() < SPLIT):
            break
        point = joined
    return point


def _evidence(rows: Array, means: Array, new: Array) -> float:
    """How much better a component at `new` explains the rows than heavier tails would. All are whitened.

    The unit is a component's price in the Bayesian information criterion.
    """
    count, dim = rows.shape
    tails = np.concatenate([normal_densities(rows, means, by * np.eye(dim)) for by in WIDENINGS])
    tails = np.r_[tails, np.full((1, count), 1 / (np.ptp(rows, axis=0) + 1).prod())]
    gain = _likelihood(np.r_[tails, normal_densities(rows, new, np.eye(dim))]) - _likelihood(tails)
    return gain / ((dim + 1) * np.log(count + 1) / 2)


def _likelihood(densities: Array) -> float:
    """The log-likelihood of the best mixture of these fixed densities (k, n), by expectation–maximisation."""
    weights = np.full(len(densities), 1 / len(densities))
    for _ in range(WEIGHT_STEPS):
        weights *= densities @ (1 / (weights @ densities)) / densities.shape[1]
    return np.log(weights @ densities).sum()
