"""How each row moves a mixture's weights and means. That gives their errors, and extends them to all rows."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.mixtures.gaussians import Gaussians, Rows
from psdviz.spikes.data.mixtures.sample import whitened

LEAST_INFORMATION = 1e-4  # As a share of what there would be if each row's component were known.
RIDGE = 1e-3  # Of the regression on the sketch's waves, whose mean square is ½.


def influences(fit: Gaussians, rows: Rows) -> Array:
    """Shape (n, k, 1 + d): the error of each weight and mean is the mean of these over the rows.

    They are the rows' scores divided by the observed information, which is that of labelled rows less what
    the labels' uncertainty loses (Louis's identity). The errors hold for clusters that are not Gaussian too.
    """
    (count, dim), shares = rows.points.shape, fit.shares(rows)[0]
    own = len(fit) * (1 + dim)
    spreads = 0 if fit.form == "given" else dim * (dim + 1) // 2
    size = own + spreads * len(fit.covs)
    scores, labelled, lost = np.zeros((count, size)), np.zeros(size), np.zeros((size, size))
    for index, (mean, cov, share) in enumerate(zip(fit.means, fit.each_cov, shares, strict=True)):
        # The unknowns are the log of its weight, and its mean and covariance in its own standard deviations.
        known = _scores(whitened(rows.points - mean, cov))[:, : 1 + dim + spreads]
        slots = np.r_[
            index * (1 + dim) + np.arange(1 + dim),
            own + spreads * (index % len(fit.covs)) + np.arange(spreads),
        ]
        scores[:, slots] += share[:, None] * known
        labelled[slots] += share.sum()
        lost[np.ix_(slots, slots)] += (known.T * share) @ known
    scale = np.sqrt(labelled + 1e-9)
    kept, axes = np.linalg.eigh(np.eye(size) - (lost - scores.T @ scores) / scale / scale[:, None])
    inverse = (
        (axes / np.maximum(np.abs(kept), LEAST_INFORMATION)) @ axes[:own].T / scale[:own] / scale[:, None]
    )
    moves = (count * (scores - scores.mean(axis=0)) @ inverse).reshape(count, len(fit), 1 + dim)
    weights = fit.weights / fit.weights.sum()
    moves[..., 0] = weights * (moves[..., 0] - (moves[..., 0] @ weights)[:, None])
    moves[..., 1:] = np.einsum("kij,nkj->nki", np.linalg.cholesky(fit.each_cov), moves[..., 1:])
    return moves


def _scores(flat: Array) -> Array:
    """Those of a standard Gaussian in its size, mean and covariance, each of mean square 1."""
    first, second = np.triu_indices(flat.shape[1], 1)
    return np.c_[np.ones(len(flat)), flat, (flat**2 - 1) / np.sqrt(2), flat[:, first] * flat[:, second]]


def extended(moves: Array, waves: Array, overall: Array, rows: int) -> tuple[Array, Array]:
    """What all `rows` would change in an estimate from a sample, and the standard errors that then remain.

    The sample's influences `moves` (n, p) are regressed on its complex `waves` (n, m), whose `overall` means
    the sketch knows. The regression's own error is judged by leaving out one row at a time.
    """
    count, centre = len(moves), waves.mean(axis=0)
    features, surplus = (waves - centre).view(float), (overall - centre).view(float)
    solved = np.linalg.solve(features.T @ features + RIDGE * count * np.eye(len(surplus)), features.T)
    slopes, leverages = solved @ moves, np.einsum("nm,mn->n", features, solved)
    unexplained = (moves - features @ slopes) / (1 - leverages[:, None])
    variances = moves.var(axis=0) / rows + (unexplained**2).mean(axis=0) * (1 / count - 1 / rows)
    return surplus @ slopes, np.sqrt(variances)
