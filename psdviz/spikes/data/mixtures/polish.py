"""Refit the BLASSO's components by likelihood, each with a covariance of its own if the rows ask for it.

The sketch sees every cluster through one covariance. So it gives a narrow cluster too much weight, cuts a
wide one into pieces, and can take two narrow ones for one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.mixtures.gaussians import FEW_ROWS, Form, Gaussians, Rows, likeliest
from psdviz.spikes.data.mixtures.modes import has_valley
from psdviz.spikes.data.mixtures.sample import whitened

# The most steps, and the gain in log-likelihood that ends them: to compare fits, and to report one.
ROUGH, FINE = (25, 0.1), (400, 1e-3)
# In standard deviations: a pair nearer than the first may be one cluster; halves past the second are two.
OVERLAPPING, SEPARATE = 3.5, 4.0
MAX_SPLITS = 10


def polished(start: Gaussians, rows: Rows, recount: bool, report: Report) -> Gaussians:
    """With `recount`, components are also joined or parted, where the information criterion agrees."""
    count = len(rows.points)

    def improved(fit: Gaussians, effort: tuple[int, float] = ROUGH) -> Gaussians:
        return fit.improved(rows, effort[0], effort[1] / count, report)

    def in_each_form(fit: Gaussians) -> list[Gaussians]:
        """The last has a covariance for each component."""
        forms: tuple[Form, ...] = ("shared", "own")
        return [improved(replace(fit, form=form)) for form in forms[: len(fit)]]

    def best_of(fits: list[Gaussians]) -> Gaussians:
        return min(fits, key=lambda fit: fit.criterion(count))

    if start.form == "given":
        return improved(start, FINE)
    fits = in_each_form(start)
    while recount and len(fits[-1]) > 1:
        pairs, apart = fits[-1].pairs()
        if apart.min() > OVERLAPPING:
            break
        fits += in_each_form(fits[-1].merged(list(pairs[apart.argmin()])))
    best = best_of(fits)
    for _ in range(MAX_SPLITS * recount):
        parted = (fit for split in _splits(best, rows) for fit in in_each_form(split))
        if (better := best_of([best, *parted])) is best:
            break
        best = better
    return improved(best, FINE)


def _splits(fit: Gaussians, rows: Rows) -> Iterator[Gaussians]:
    """The mixture with one component cut in two, for each whose rows have a clear valley."""
    shares = fit.shares(rows)[0]
    for index, share in enumerate(shares):
        if (cut := _valley(rows.points, share > 0.5)) is not None:
            yield likeliest(rows, np.r_[np.delete(shares, index, axis=0), [share * cut, share * ~cut]], "own")


def _valley(points: Array, members: Array) -> Array | None:
    """Which points lie on one side of a valley among the `members`, if there is one.

    Two groups of like size show as the direction of least kurtosis, and unlike ones as that of the skewness.
    """
    least = FEW_ROWS * (points.shape[1] + 1)
    if members.sum() < 2 * least:
        return None
    cov = np.atleast_2d(np.cov(points[members].T))
    flat = whitened(points - points[members].mean(axis=0), cov + 1e-9 * np.eye(len(cov)))
    own = flat[members]
    weighted = own.T * (own**2).sum(axis=1)
    for direction in (np.linalg.eigh(weighted @ own)[1][:, 0], weighted.sum(axis=1)):
        along = np.sort(own @ direction)
        below = np.arange(least, len(along) - least + 1)
        sums = np.cumsum(along)[below - 1]
        gaps, share = sums / below + sums / (len(along) - below), below / len(along)
        between = share * (1 - share) * gaps**2
        at = between.argmax()
        within = max(along.var() - between[at], 1e-12 * along.var()) ** 0.5
        if -gaps[at] > SEPARATE * within:
            ends = np.array([[part.mean()] for part in np.split(along, [below[at]])]) / within
            if has_valley(along[:, None] / within, *ends):
                return flat @ direction < along[below[at]]
    return None
