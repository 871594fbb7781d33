"""Where a law is and how wide, in a few words."""

from typing import Any

import numpy as np

from psdviz.plots.typeset import typeset


def centre_and_spread(law: Any) -> str:
    """Of a 1-D law. Where a moment is missing or in doubt, quantiles stand in, and a circle has neither."""
    if law.is_periodic[0]:
        return ""
    (mean, doubted_mean), (variance, doubted_variance) = law.moment(1), law.moment(2)
    if np.isfinite(mean + variance).all() and not (doubted_mean | doubted_variance).any():
        return mean_and_deviation(mean[0], np.sqrt(variance[0]))
    low, median, high = law.ppf([0.25, 0.5, 0.75])
    low, median, high = (_written(value, high - low) for value in (low, median, high))
    return f"median {median}, quartiles {low} and {high}"


def mean_and_deviation(mean: float, deviation: float) -> str:
    return f"mean {_written(mean, deviation)}, s.d. {_written(deviation, deviation)}"


def to_match(value: float, spread: float) -> float:
    """With the digits that give the spread to about 1%."""
    return round(float(value), _decimals(spread)) + 0.0


def _decimals(spread: float) -> int:
    return 1 - int(np.floor(np.log10(spread / 2))) if spread > 0 else 0


def _written(value: float, spread: float) -> str:
    rounded, decimals = to_match(value, spread), _decimals(spread)
    return typeset(f"{rounded:.{decimals}f}" if 0 <= decimals <= 5 else f"{rounded:.6g}")
