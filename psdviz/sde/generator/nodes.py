"""Uneven nodes on a line: how to place them by a law, to halve them, and to interpolate between them."""

from functools import cached_property

import numpy as np
from scipy import special

from psdviz._core.checks import Array

# Nodes to one unit of a law's normal score, and those that are spread evenly over all the laws' bulk.
PER_SCORE, OVER_THE_BULK, BULK_SCORE = 2.0, 12, 3.7
# A tail falls by at most so many e-folds from one node to the next. More would distort the chain's rates.
MOST_FOLDS = 4.0
# An interval is at most this share longer than its neighbour.
GROWTH = 0.3
INTERPOLATION_POINTS = 6
# A product with it sums over those points, faster than `sum` does along so short an axis.
_ALL = np.ones((INTERPOLATION_POINTS, 1))


def normal_scores(masses: Array, depth: float) -> Array:
    """Of the CDFs of masses (k, n), as far as the tail probability `depth`."""
    masses = np.maximum(np.nan_to_num(masses), 0)
    masses = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
    below = np.cumsum(masses, axis=1) - masses / 2
    above = np.cumsum(masses[:, ::-1], axis=1)[:, ::-1] - masses / 2
    return special.ndtri(np.maximum(np.minimum(below, above), depth)) * np.sign(above - below)


def wanted_counts(nodes: Array, scores: Array) -> Array:
    """How many intervals each should become, to resolve laws with these scores (k, n). 0 beyond the laws."""
    in_folds = np.abs(np.diff(scores * np.abs(scores) / 2)) / MOST_FOLDS
    counts, gaps = np.maximum(PER_SCORE * np.abs(np.diff(scores)), in_folds).max(axis=0), np.diff(nodes)
    # Scores stand still in a valley between two peaks.
    bulk = (scores[:, 1:].max(axis=0) > -BULK_SCORE) & (scores[:, :-1].min(axis=0) < BULK_SCORE)
    return np.maximum(counts, OVER_THE_BULK * gaps * bulk / max(gaps @ bulk, 1e-300))


def redistributed(nodes: Array, counts: Array) -> Array:
    """From the first interval with a count to the last, with spacings that change gently."""
    first, last = np.flatnonzero(counts)[[0, -1]]
    nodes, gaps = nodes[first : last + 2], np.diff(nodes[first : last + 2])
    with np.errstate(divide="ignore"):
        wanted = gaps / counts[first : last + 1]
    # Within an interval the spacing grows from each end at the limit's rate, until it is the one wanted.
    at_nodes = np.minimum(np.r_[np.inf, wanted], np.r_[wanted, np.inf]).tolist()
    for index, gap in enumerate(gaps.tolist()):
        at_nodes[index + 1] = min(at_nodes[index + 1], at_nodes[index] + GROWTH * gap)
    for index, gap in reversed(list(enumerate(gaps.tolist()))):
        at_nodes[index] = min(at_nodes[index], at_nodes[index + 1] + GROWTH * gap)
    spacings = np.array(at_nodes)
    ratios = np.diff(np.log(spacings))
    totals = np.r_[0, np.cumsum(gaps / spacings[:-1] / special.exprel(ratios))]
    places = np.interp(np.linspace(0, totals[-1], int(totals[-1]) + 2), totals, np.arange(len(nodes)))
    cells = np.minimum(places.astype(int), len(gaps) - 1)
    shares, ratios = places - cells, ratios[cells]
    return nodes[cells] + gaps[cells] * shares * special.exprel(shares * ratios) / special.exprel(ratios)


def through(nodes: Array, pinned: Array) -> Array:
    """With a node on each of these places. Its neighbours move too, so that the spacing stays gentle."""
    pinned = np.unique(pinned[(pinned > nodes[0]) & (pinned < nodes[-1])])
    if not len(pinned):
        return nodes
    indices = np.arange(len(nodes))
    stops = np.r_[0, np.interp(pinned, nodes, indices), indices[-1]]
    ends = np.r_[0, np.cumsum(np.maximum(np.round(np.diff(stops)), 1))].astype(int)
    moved = np.interp(np.interp(np.arange(ends[-1] + 1), ends, stops), indices, nodes)
    moved[ends[1:-1]] = pinned
    return moved


def halved(nodes: Array) -> Array:
    """With a node in each interval, placed by a monotone cubic so that the spacing grows smoother."""
    gaps = np.diff(nodes)
    slopes = np.r_[gaps[0], 2 / (1 / gaps[1:] + 1 / gaps[:-1]), gaps[-1]]
    finer = np.empty(2 * len(nodes) - 1)
    finer[::2], finer[1::2] = nodes, nodes[:-1] + gaps / 2 - np.diff(slopes) / 8
    return finer


def at_all_nodes(values: Array) -> Array:
    """From values (…, n) at every other node."""
    finer = np.empty((*values.shape[:-1], 2 * values.shape[-1] - 1), values.dtype)
    finer[..., ::2], finer[..., 1::2] = values, (values[..., 1:] + values[..., :-1]) / 2
    return finer


class Lagrange:
    """Local interpolation, so that a kink spoils only its neighbourhood."""

    def __init__(self, nodes: Array) -> None:
        self.nodes = nodes

    def weights(self, w: Array) -> tuple[Array, Array]:
        """The nodes and their weights, both (…, 6). Beyond an end they give its value."""
        w, last = np.clip(w, self.nodes[0], self.nodes[-1]), len(self.nodes) - INTERPOLATION_POINTS
        first = np.clip(np.searchsorted(self.nodes, w) - INTERPOLATION_POINTS // 2, 0, last)
        cells = first[..., None] + np.arange(INTERPOLATION_POINTS)
        offsets = w[..., None] - self.nodes[cells]
        on_node = offsets == 0
        weights = np.where(on_node @ _ALL, on_node, self._barycentric[first] / (offsets + on_node))
        return cells, weights / (weights @ _ALL)

    @cached_property
    def _barycentric(self) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(self.nodes, INTERPOLATION_POINTS).T
        windows = (windows - windows[0]) / (windows[-1] - windows[0])
        products = [np.prod(one - np.delete(windows, index, 0), axis=0) for index, one in enumerate(windows)]
        return 1 / np.transpose(products)
