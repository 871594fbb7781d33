"""Estimate the covariance that a mixture's components share, from a bounded sample.

The sketch needs it before it can draw its frequencies, so this step uses expectation–maximisation.
"""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from psdviz._core.checks import Array
from psdviz._core.messages import Message, Term
from psdviz._core.progress import Report
from psdviz.spikes.data.mixtures.gaussians import STRAYS, Gaussians, Rows, likeliest
from psdviz.spikes.data.mixtures.modes import count_peaks
from psdviz.spikes.data.mixtures.sample import rounding_steps, whitened

MAX_COMPONENTS = 24
SEED_POINTS = 600  # For Ward's clustering, which is quadratic in the points.
ROUGH_STEPS, EM_STEPS, EM_TOLERANCE = 3, 60, 1e-4
FENCE = 20.0  # Interquartile ranges from the median. Points beyond are heavy tails, and are set aside.
# Means within this many standard deviations may describe one cluster's shape, and not two clusters.
DISTINCT = 3.0
CLEAR = 3.8  # Means this far apart are two clusters, even if the rows are too few to prove a valley.
# A skewed cluster takes many Gaussians to fit. So a smaller mixture is preferred, if it has this share of the
# best one's gain in likelihood over a single Gaussian.
ENOUGH_GAIN = 0.5


def estimate_covariance(sample: Array, report: Report) -> tuple[Array, int]:
    """The shared covariance, and the number of components that it was fitted with.

    There is one component for each mode of the sample, and more only if they raise the likelihood greatly.
    """
    low, median, high = np.quantile(sample, [0.25, 0.5, 0.75], axis=0)
    inside = sample[(np.abs(sample - median) <= FENCE * np.where(high > low, high - low, np.inf)).all(axis=1)]
    sample = inside if len(inside) > len(sample) / 2 else sample
    scale, (count, dim) = sample.std(axis=0), sample.shape
    if (
        count <= dim + 1
        or not scale.all()
        or np.linalg.matrix_rank((sample - sample.mean(axis=0)) / scale, 1e-4) < dim
    ):
        raise ValueError(
            Message(
                Term("cov"),
                " cannot be estimated: ",
                Term("data"),
                " has too few rows, a constant column, or a column that follows from the others.",
                remedies=["leave that column out", Term("give cov")],
            )
        )
    # Rounded values are spread over their step. Otherwise each repeated value would be a cluster of no width.
    spread = np.random.default_rng(0).uniform(-0.5, 0.5, sample.shape) * rounding_steps(sample)
    points = (sample - median + spread) / scale
    rows = Rows(points, 1 / np.ptp(points, axis=0).prod())

    def best_of(fits: list[Gaussians]) -> Gaussians:
        return min(fits, key=lambda fit: fit.criterion(count))

    # Merging down from many components escapes the local optima that trap a start from few.
    rough = [_seeded(rows).improved(rows, 3 * ROUGH_STEPS, EM_TOLERANCE)]
    while len(rough[0]) > 1:
        report(0.5 - 0.5 * len(rough[0]) / MAX_COMPONENTS, "Estimating the components' covariance")
        rough.insert(0, _merged(rough[0]).improved(rows, ROUGH_STEPS, EM_TOLERANCE))
    fits, sizes = [], len(best_of(rough)) + 1
    for fit in rough[:sizes]:
        report(0.5 + 0.5 * len(fit) / sizes, "Estimating the components' covariance")
        fits.append(fit.improved(rows, EM_STEPS, EM_TOLERANCE))
    chosen = finest = best_of(fits)
    if _closest(finest) < DISTINCT:
        enough = fits[0].likelihood + ENOUGH_GAIN * (finest.likelihood - fits[0].likelihood)
        clear = best_of([fit for fit in fits if _closest(fit) > CLEAR])
        least = max(count_peaks(finest.means, points, finest.cov), min(len(clear), len(finest)))
        chosen = next(fit for fit in fits[least - 1 :] if fit.likelihood >= enough or fit is finest)
    return chosen.cov * np.outer(scale, scale), len(chosen)


def _closest(fit: Gaussians) -> float:
    return fit.pairs()[1].min(initial=np.inf)


def _seeded(rows: Rows) -> Gaussians:
    """As many components as the points allow, from Ward's clustering of the first of them."""
    (count, dim), first = rows.points.shape, rows.points[:SEED_POINTS]
    most = min(MAX_COMPONENTS, max(count // (2 * dim + 2), 1))
    labels = fcluster(ward(whitened(first, np.atleast_2d(np.cov(rows.points.T)))), most, "maxclust")
    shares = (labels == np.unique(labels)[:, None]) * (1 - STRAYS)
    return likeliest(replace(rows, points=first), shares, "shared")


def _merged(fit: Gaussians) -> Gaussians:
    """One component fewer: the pair whose union widens the covariance least becomes one."""
    pairs, apart = fit.pairs()
    return fit.merged(list(pairs[(apart**2 / (1 / fit.weights[pairs]).sum(axis=1)).argmin()]))
