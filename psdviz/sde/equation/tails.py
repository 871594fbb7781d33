"""Which moments the true law has. A model's tails end somewhere, so it cannot tell."""

import itertools

import numpy as np

from psdviz.sde.equation.sde import SDE


def start_index(sde: SDE) -> float:
    confined = len(sde.boundaries) == 2 * sde.dim
    return np.inf if confined else min(law.tail_index for _, law in sde.initial.parts())


def tail_index(sde: SDE, t_end: float) -> float:
    """For t > 0, P(‖X‖ > r) falls as r to the power of minus this.

    Jumps give α. A drift that pulls back like r^γ with γ > 1 adds γ − 1, and forgets the start's tails.
    """
    from_start, from_jumps = start_index(sde), sde.noise_terms.tail_index
    if np.isinf(from_start) and np.isinf(from_jumps):
        return np.inf
    if sde.dim == 1 and len(sde.boundaries) == 2:
        return np.inf
    growth = pull_exponent(sde, t_end)
    return from_jumps + growth - 1 if growth > 1 else min(from_start, from_jumps)


def pull_exponent(sde: SDE, t_end: float) -> float:
    """γ such that far out, in every direction, the drift pulls inwards like r^γ; −∞ if it does not pull."""
    directions = np.array(
        [way for way in itertools.product((-1, 0, 1), repeat=sde.dim) if any(way)], dtype=float
    )
    if sde.dim == 1 and sde.boundaries:
        directions = directions[[(0, side) not in sde.boundaries for side in (0, 1)]]
    exponents = []
    for t in t_end * np.array([0.13, 0.5, 0.91]):
        with np.errstate(all="ignore"):
            near, far = (-(sde.drift_at(r * directions, t) * directions).sum(axis=1) for r in (1e12, 1e24))
            slope = np.where(np.isposinf(far), np.inf, np.log10(far / near) / 12)
        exponents.append(np.where((near > 0) & (far > 0), slope, -np.inf))
    return float(np.round(np.min(exponents), 2))
