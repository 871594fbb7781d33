"""Which means belong to one peak of the data, judged by the rows between them."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from psdviz._core.checks import Array
from psdviz.spikes.data.mixtures.sample import whitened

STATIONS = 12  # The points, on the line between two means, at which nearby rows are counted.
WINDOW = 0.4  # The width of a station's Gaussian window, in standard deviations of a component.
TUBE = 4.0  # Rows count if their squared distance from that line is below this times the dimension.
SURE = 2.5  # A valley's count must be this many standard errors below the counts at both means.
EMPTY = 0.03  # A count below this share of those at both means is a valley, however few the rows.


def peak_labels(means: Array, sample: Array, cov: Array) -> Array:
    """For each mean, the number of its peak, from 0. `cov` is one covariance, or one for each mean."""
    covs = np.broadcast_to(cov, (len(means), *cov.shape[-2:]))
    joined = np.eye(len(means), dtype=bool)
    for first, second in combinations(range(len(means)), 2):
        both = (covs[first] + covs[second]) / 2
        rows, ends = whitened(sample, both).clip(-1e100, 1e100), whitened(means[[first, second]], both)
        joined[first, second] = not has_valley(rows, *ends)
    return connected_components(joined)[1]


def count_peaks(means: Array, sample: Array, cov: Array) -> int:
    return len(set(peak_labels(means, sample, cov)))


def has_valley(rows: Array, start: Array, end: Array, sure: float = SURE) -> bool:
    """Whether the rows thin out between two points, by more than chance. All are whitened."""
    offsets, length = rows - start, np.linalg.norm(end - start) or 1.0
    along = offsets @ (end - start) / length
    along = along[np.einsum("ni,ni->n", offsets, offsets) - along**2 < TUBE * len(start)]
    squares = ((along - np.linspace(0, length, STATIONS)[:, None]) / WINDOW) ** 2
    counts = np.exp(-np.minimum(squares, 50) / 2).sum(axis=1)
    peak, valley = min(counts[0], counts[-1]), counts.min()
    return peak - valley > sure * np.sqrt((peak + valley) / np.sqrt(2)) or valley < EMPTY * peak
