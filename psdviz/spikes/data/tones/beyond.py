"""Look for a tone above the frequencies that a fit has sought. Uneven times have no Nyquist limit."""

from typing import NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.criterion import FALSE_TERM, Odds
from psdviz.spikes.operators.tones import Tones

MAX_CYCLES = 100_000  # Of the highest frequency, within the record.
REACH = 64  # How far to look, over the highest frequency sought.
POINTS_PER_CYCLE = 8  # Of the grid. A peak then loses at most 2% of its power between them.
# Peaks within this share of each other's power count as one tone's aliases, and the lowest stands for them.
SAME_POWER = 0.9
# From this correlation on, two frequencies may be one tone that nearly even times show twice.
RELATED = 0.3


class Beyond(NamedTuple):
    frequency: float
    # Whether it is unrelated to every fitted tone. If not, it may also come of errors in the times.
    is_new: bool


def tone_beyond(t: Array, residuals: Array, sigma: Array, highest: float, fitted: Array) -> Beyond | None:
    """The strongest in the `residuals`, which are over `sigma`, if noise would not have given it."""
    is_complex, span, size = np.iscomplexobj(residuals), np.ptp(t), np.linalg.norm(residuals)
    reach = min(REACH * highest, MAX_CYCLES / span)
    if reach <= highest or not size:
        return None
    op, weights = Tones(t, (-reach, reach)), sigma.min() / sigma
    weights = weights / np.sqrt(np.mean(weights**2))
    grid = np.linspace(-reach * is_complex, reach, int(POINTS_PER_CYCLE * (1 + is_complex) * reach * span))
    (sums,) = op.adjoint_on_grid(weights * residuals / size, [op.to_flat(grid)[:, 0]], 0)
    # The share of the residuals' energy that a tone would explain.
    shares, above = (2 - is_complex) * np.abs(sums) ** 2, np.abs(grid) > highest
    best = shares[above].max(initial=0)
    freedom = (1 + is_complex) * len(t) - 3 * len(fitted) - 4
    level = Odds((np.ptp(op.box) / (2 - is_complex),), sizes=2).level(FALSE_TERM / 4)
    if freedom * -np.log1p(-min(best, 1 - 1e-12)) < level**2 or SAME_POWER * best < shares[~above].max():
        return None
    candidates = grid[shares >= SAME_POWER * best]
    lowest = np.abs(grid - candidates[np.abs(candidates).argmin()]) <= 1 / span
    frequency = float(grid[lowest][shares[lowest].argmax()])
    shifts = frequency - (fitted if is_complex else np.r_[fitted, -fitted])
    likeness = np.abs(np.exp(2j * np.pi * np.outer(shifts, t - op.origin)) @ weights**2) / len(t)
    return Beyond(frequency, bool(likeness.max(initial=0) < RELATED))
