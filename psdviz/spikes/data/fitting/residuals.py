"""What the residuals say against a fit. Its errors and its number of terms hold for independent noise."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy import special

from psdviz._core.checks import Array

PATTERN = 4.0  # Standard errors of the residuals' serial correlation that show a wrong model.
UNEVEN = 3.0  # A ratio of the residuals' variances, in two parts of the data, that spoils the errors.
FALSE_ALARM = 1e-3  # The chance that noise alone passes for an outlier, or for uneven scatter.
BRIGHT, QUIET = 5.0, 0.6  # Above the first mean, counts do not have under the second share of their variance.
AROUND = 16  # The samples on each side that show whether a large residual stands alone.

Locate = Callable[[int], str]  # Where the sample of this flat index lies, in words.


def gaussian_doubts(residuals: Array, mean: Array, unknowns: int, where: Locate) -> Iterator[str]:
    """`residuals` are weighted, and lie in the order of the record or in the shape of the image."""
    squares, free = residuals.ravel() ** 2, residuals.size - unknowns - 1
    if free < 1:
        return
    worst, freedom = int(squares.argmax()), free / residuals.size
    others = np.delete(squares, worst)
    is_far = squares[worst] * free > _rare_ratio(1, free, residuals.size) * others.sum()
    near = others[max(worst - AROUND, 0) : worst + AROUND]
    if _patterned(residuals):
        yield _PATTERN
    # A lone wild value misleads the choice of the noise, which then makes the others look uneven.
    elif is_far and squares[worst] > _rare_ratio(1, len(near), residuals.size) * near.mean():
        yield _outlier(where(worst))
    elif residuals.ndim == 1 and (ratio := _unevenness(others, freedom)):
        yield _uneven(ratio, "at one end of the record")
    elif ratio := _unevenness(others[np.argsort(np.delete(mean, worst), kind="stable")], freedom):
        yield _uneven(ratio, "at the highest or the lowest values")
    elif is_far:
        yield _outlier(where(worst))


def poisson_doubts(
    y: Array, mean: Array, deviation: Array, dispersion: float, where: Locate
) -> Iterator[str]:
    # Where under one count is expected, a residual has too long a tail to be weighed by its deviation.
    if _patterned((y - mean) / np.maximum(deviation, 1)):
        yield _PATTERN
    elif dispersion > 1:
        yield (
            f"The values scatter {np.sqrt(dispersion):.2g} times as much as counts do, and the errors allow "
            "for that. If the detector has a gain, let the noise be chosen."
        )
    elif scatter := _too_quiet(y, mean * np.isfinite(deviation)):
        yield (
            f"The values scatter only {scatter:.2g} times as much as counts do, so the errors are too large "
            "and faint terms may be missed. If the detector has an offset, let the noise be chosen."
        )
    else:
        tails = np.minimum(special.pdtr(y, deviation**2), special.gammainc(np.maximum(y, 1e-9), deviation**2))
        tails[np.isinf(deviation)] = 1
        if tails.min() < FALSE_ALARM / (2 * y.size):
            yield _outlier(where(int(tails.argmin())))


_PATTERN = "The residuals follow a pattern, so the model misses something and the errors are too low."


def _too_quiet(y: Array, mean: Array) -> float:
    """The scatter as a share of that of counts, or 0 if counts could be so quiet."""
    bright = mean > BRIGHT
    if bright.sum() < 30:
        return 0.0
    ratio = ((y - mean)[bright] ** 2 / mean[bright]).mean()
    return float(np.sqrt(ratio)) * (ratio < min(QUIET, 1 - 5 * np.sqrt(2 / bright.sum())))


def _uneven(ratio: float, where: str) -> str:
    return (
        f"The scatter is {np.sqrt(ratio):.2g} times larger {where} than elsewhere, so the errors and the "
        "number of terms may be wrong. Let the noise be chosen if you set it, or give each value’s error σ."
    )


def _outlier(where: str) -> str:
    return f"The value at {where} lies far from the fit. Check it."


def _patterned(residuals: Array) -> bool:
    """Whether neighbours along some axis are alike, by more than chance and by enough to matter."""
    total = (residuals**2).sum()
    for axis in range(residuals.ndim):
        rows = np.moveaxis(residuals, axis, 0)
        products = rows[1:] * rows[:-1]
        # Where few counts come, only a part of the samples carries any noise.
        chance = max(total / np.sqrt(residuals.size), min(np.linalg.norm(products), 0.1 * total))
        if products.sum() > np.clip(PATTERN * chance, 0.03 * total, 0.7 * total):
            return True
    return False


def _unevenness(squares: Array, freedom: float) -> float:
    """The ratio of variances between a stretch at one end and the rest, or 0 if noise could explain it.

    `freedom` is the residuals' degrees of freedom for each sample.
    """
    lengths = [length for share in (2, 4, 8, 16, 32, 128) if (length := len(squares) // share) >= 4]
    ratios = [0.0]
    for length, ordered in product(lengths, (squares, squares[::-1])):
        ratio = ordered[:length].mean() / max(ordered[length:].mean(), 1e-30 * squares.max())
        rare = _rare_ratio(length * freedom, (len(squares) - length) * freedom, 2 * len(lengths))
        ratios.append(ratio * (ratio > max(UNEVEN, rare)))
    return max(ratios)


def _rare_ratio(first: float, second: float, looks: int) -> float:
    """The F-test's critical ratio for these degrees of freedom, corrected for making `looks` tests."""
    return special.fdtri(first, second, 1 - FALSE_ALARM / looks)
