"""Groups of overlapping peaks, and whether one peak of another width or shape would explain a group."""

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from psdviz._core.checks import Array

AS_WELL = 9.0  # The most by which its χ² may exceed the group's, beyond the unknowns that it saves.
WIDTHS = np.geomspace(0.7, 10, 56)  # Of its Gaussian parts, in the peaks' own width.
# So many groups, whose axes agree this well, are no chance.
ALIGNED_GROUPS, ALIGNED = 3, 0.85


def groups_of(pairs: Array, count: int) -> list[Array]:
    """The indices of each set of two or more peaks that these `pairs` link."""
    labels = connected_components(coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count)))[1]
    sets = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [members for members in sets if len(members) > 1]


def place_covariance(places: Array, areas: Array) -> Array:
    """The covariance (2, 2) of a group's places in an image: what it adds to that of one peak."""
    return np.cov(places.T, aweights=np.abs(areas) + 1e-300, bias=True)


def common_axis(places: Array, areas: Array, groups: list[Array]) -> float | None:
    """In an image, the angle in degrees along which most of the light is split, as an oval spot would be."""
    if len(groups) < ALIGNED_GROUPS or sum(areas[group].sum() for group in groups) < areas.sum() / 2:
        return None
    (xx, xy), (_, yy) = np.dstack([place_covariance(places[group], areas[group]) for group in groups])
    # An axis is the same after half a turn, so its angle is doubled.
    mean = np.mean(np.exp(1j * np.arctan2(2 * xy, xx - yy)))
    return float(np.degrees(np.angle(mean)) / 2) if abs(mean) > ALIGNED else None


def is_one_peak(offsets: Array, own: Array, residuals: Array, sigma: Array, saved: int) -> bool:
    """`offsets` (n, d) are the samples' from the group's centre, in widths, and `own` is its part of the fit.

    The one peak is a positive sum of Gaussians about one centre, as every Voigt profile is. That centre and
    a sloping background are free to first order. `sigma` is the noise, and `saved` counts unknowns.
    """
    squares = (offsets**2).sum(axis=1, keepdims=True)
    parts = np.exp(-np.minimum(squares / (2 * WIDTHS**2), 50)) / sigma[:, None]
    spread = np.average(squares[:, 0], weights=np.abs(own) + 1e-300) / offsets.shape[1]
    moves = offsets * np.exp(-np.minimum(squares / (2 * spread), 50))
    free = np.linalg.qr(np.c_[np.ones(len(own)), offsets, moves] / sigma[:, None])[0]
    both = np.c_[parts, (own + residuals) / sigma]
    both -= free @ (free.T @ both)
    columns = both[:, :-1] / (np.linalg.norm(both[:, :-1], axis=0) + 1e-300)
    misfit = nnls(columns, both[:, -1], maxiter=100 * len(WIDTHS))[1] ** 2
    return misfit <= np.sum((residuals / sigma) ** 2) + AS_WELL + saved
