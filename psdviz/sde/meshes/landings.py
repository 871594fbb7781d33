"""The rates at which a term's jumps carry mass between any nodes on one axis."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.terms import JumpTerm

# An interval that is this short beside the jumps that end in it counts as evenly filled. Its own moments
# would be lost in rounding.
EVENLY_FILLED = 1e-4
ENDLESS = 1e150


def landing_weights(
    term: JumpTerm, axis: int, sources: Array, nodes: Array, *, monotone: bool = False
) -> Array:
    """Row i is Σ u(landing) over the jumps from source i, as weights of u at the increasing `nodes`.

    u is interpolated by parabolas, so short jumps keep their variance however wide the cells. `monotone`
    takes straight lines, whose weights are never negative. What passes an end counts for the last node.
    """
    gaps = np.maximum(np.diff(nodes), 1e-300)
    around = np.clip(np.searchsorted(nodes, sources), 1, len(gaps) - 1)
    z = np.r_[-ENDLESS, nodes, ENDLESS] - sources[:, None]
    with np.errstate(all="ignore"):
        moments = term.jump_moments(axis, sources, z, np.minimum(gaps[around - 1], gaps[around]))
        (mass, first, second), start = moments[..., 1:-1], z[:, 1:-2]
        # With s the share of the way through an interval, these are Σ s and Σ s (1 − s).
        ahead = (first - start * mass) / gaps
        bulge = ahead - (second - start * (2 * first - start * mass)) / gaps**2
    even = gaps < EVENLY_FILLED * np.abs(start)
    ahead = np.where(even, mass / 2, np.clip(ahead, 0, mass))
    bulge = np.where(even, mass / 6, np.clip(bulge, 0, mass / 4)) * gaps**2
    weights = np.zeros((len(sources), len(nodes)))
    weights[:, :-1] = mass - ahead
    weights[:, 1:] += ahead
    weights[:, [0, -1]] += moments[0][:, [0, -1]]
    if not monotone:
        # An interval takes its curvature from the nodes at both ends, and more from the one with more room.
        before, after = np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0]
        share = before / (before + after)
        bend = ((share * bulge)[:, 1:] + ((1 - share) * bulge)[:, :-1]) / (gaps[1:] + gaps[:-1])
        weights[:, 2:] -= bend / gaps[1:]
        weights[:, :-2] -= bend / gaps[:-1]
        weights[:, 1:-1] += bend / gaps[1:] + bend / gaps[:-1]
    return weights
