"""A bounded random sample of a stream of rows, and where those rows lie."""

import numpy as np
from scipy.spatial import KDTree

from psdviz._core.checks import Array, count, generator

MAX_COLUMNS = 10
SAMPLE_ROWS = 4000
# A row with fewer than NEIGHBOURS near it is an outlier. At most LONELY_SHARE of the rows are set aside so.
NEIGHBOURS = 3
LONELY_SHARE = 0.1
MAX_LANDMARKS = 500
LEVELS = 6  # A column with this many values or more, most of them repeated, is taken to be rounded.


class Reservoir:
    """A uniform sample of the rows that pass, in random order: those with the smallest random keys."""

    def __init__(self, seed: int) -> None:
        self._rng, self._keys = generator(seed), np.zeros(0)
        self.sample, self.rows, self.missing = np.zeros((0, 0)), 0, 0

    def add(self, chunk: Array) -> Array:
        """Returns the rows that have no NaN, which are all that count."""
        count("The number of columns in data", chunk.shape[1], most=MAX_COLUMNS)
        if (gaps := np.isnan(chunk).any(axis=1)).any():
            chunk, self.missing = chunk[~gaps], self.missing + int(gaps.sum())
        keys = self._rng.random(len(chunk))
        entering = keys < (self._keys[-1] if len(self._keys) == SAMPLE_ROWS else 1)
        keys = np.r_[self._keys, keys[entering]]
        kept = np.argsort(keys)[:SAMPLE_ROWS]
        self._keys, self.rows = keys[kept], self.rows + len(chunk)
        self.sample = np.r_[self.sample.reshape(-1, chunk.shape[1]), chunk[entering]][kept]
        return chunk


def whitened(points: Array, cov: Array) -> Array:
    """Coordinates in which `cov` is the identity."""
    return points @ np.linalg.inv(np.linalg.cholesky(cov)).T


def rounding_steps(sample: Array) -> Array:
    """For each column, the step to which it was rounded, or 0."""
    each = [np.unique(column) for column in sample.T]
    return np.array(
        [np.median(np.diff(levels)) if LEVELS <= len(levels) <= len(sample) / 2 else 0.0 for levels in each]
    )


def without_strays(sample: Array, cov: Array) -> Array:
    """The rows that have neighbours, so that outliers and heavy tails cannot stretch the domain."""
    if len(sample) <= NEIGHBOURS:
        return sample
    points = whitened(sample - np.median(sample, axis=0), cov).clip(-1e100, 1e100)
    reach = KDTree(points).query(points, [NEIGHBOURS + 1])[0][:, 0]
    return sample[reach <= max(_pair_distance(cov), np.quantile(reach, 1 - LONELY_SHARE, method="lower"))]


def landmarks(sample: Array, cov: Array) -> Array:
    """A few rows that cover the sample: every row is near one of them, even in a small cluster."""
    points, waiting = whitened(sample - sample[0], cov), np.arange(len(sample))
    chosen: list[int] = []
    while len(waiting) and len(chosen) < MAX_LANDMARKS:
        chosen.append(waiting[0])
        waiting = waiting[np.linalg.norm(points[waiting] - points[waiting[0]], axis=1) > _pair_distance(cov)]
    return sample[chosen]


def _pair_distance(cov: Array) -> float:
    """The usual distance between two rows of one component, in standard deviations."""
    return np.sqrt(2 * len(cov))
