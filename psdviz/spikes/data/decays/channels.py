"""Channels at the ends of a record of counts that the instrument left empty."""

import numpy as np

from psdviz._core.checks import Array

WINDOW = 20
SURE = 20.0  # Empty channels in which this many counts were due are not empty by chance.


def live_channels(t: Array, y: Array) -> Array:
    """Which samples to fit: all but a run of zeros, at either end, to which the counts drop all at once."""
    live, order = np.ones(len(y), bool), np.argsort(t)
    if y.min() < 0 or (y != np.rint(y)).any() or not y.any():
        return live
    counts = y[order]
    live[order[len(y) - _dead(counts) :]] = False
    leading = _dead(counts[::-1])
    # Zeros before a rise are real. They are dead only if a low, level background follows them.
    if counts[leading : leading + 2 * WINDOW].max() < counts.max() / 10:
        live[order[:leading]] = False
    return live


def _dead(counts: Array) -> int:
    """The length of the last run of zeros, if the trend of the counts before it would have filled it."""
    end = np.flatnonzero(counts)[-1] + 1
    window = min(len(counts) - end, WINDOW)
    if not window or end < 2 * WINDOW:
        return 0
    before, last = counts[end - 2 * window : end].reshape(2, -1).sum(axis=1)
    due = last * min(last / max(before, 1), 1)
    return len(counts) - end if due > SURE else 0
