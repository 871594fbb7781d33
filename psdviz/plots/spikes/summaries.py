"""The trials of a study, reduced to one number for each setting."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study


def summarised(study: Study, column: str, *settings: str, summary: Callable[..., Any] = np.mean) -> Array:
    """The `summary` of a column's trials, with one axis for each setting. NaN where there is none yet."""
    levels, trials = [study.details[name] for name in settings], defaultdict(list)
    for row in study.rows:
        trials[tuple(known.index(row[name]) for name, known in zip(settings, levels, strict=True))].append(
            row.get(column, np.nan)
        )
    table = np.full([len(known) for known in levels], np.nan)
    for cell, values in trials.items():
        table[cell] = summary(values)
    return table


def crossing(x: Sequence[float], rates: Array, share: float) -> float:
    """Where `rates` rise to `share` for the last time."""
    below = np.flatnonzero(~(rates >= share))
    if not len(below) or below[-1] == len(x) - 1:
        return np.nan
    pair = slice(below[-1], below[-1] + 2)
    return float(np.interp(share, rates[pair], x[pair]))
