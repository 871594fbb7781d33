"""Whether one smooth peak of rates would explain a decay as well as several of its sharp terms."""

from itertools import combinations

import numpy as np
from scipy import special
from scipy.linalg import null_space
from scipy.optimize import nnls

from psdviz._core.checks import Array
from psdviz.spikes.data.decays.exponentials import Exponentials

AS_WELL = 9.0  # The most by which its χ² may exceed the terms': three standard deviations.
SMOOTHING = 0.25  # The least width of its features, as a share of the least gap between the terms' log rates.
BEYOND = 3.0  # How far it may reach past the terms, in log rate.
NODES, MODES = 120, 15


def smooth_span(op: Exponentials, rates: Array, sizes: Array, dispersion: float) -> tuple[int, int] | None:
    """The first and last of the longest run of terms that one smooth peak could replace, if any.

    A peak is any spectrum that rises to one mode and falls again. Each is a positive sum of boxes that
    hold the mode, so the best one for a mode is found by non-negative least squares.
    """
    logs, (low, high) = np.log(rates), np.log(op.domain[0])
    values, slopes, _ = op.jet(op.to_chart(rates[:, None]))
    terms = np.stack([values, slopes[:, 0]], axis=1)  # Free in size and, to first order, in rate.
    sharp = np.linalg.norm(op.y @ null_space(terms.reshape(-1, op.m))) ** 2 if len(rates) else 0.0
    for first, last in sorted(combinations(range(len(rates)), 2), key=lambda run: run[0] - run[1]):
        run = slice(first, last + 1)
        if abs(np.sign(sizes[run]).sum()) <= last - first:
            continue
        others = np.delete(terms, run, axis=0).reshape(-1, op.m)
        free = null_space(others) if len(others) else np.eye(op.m)
        nodes = np.linspace(max(logs[first] - BEYOND, low), min(logs[last] + BEYOND, high), NODES)
        width = max(SMOOTHING * np.diff(logs[run]).min(), nodes[1] - nodes[0])
        below = special.ndtr((nodes[:, None] - nodes) / width) @ op.curve(nodes) @ free
        modes = np.unique(
            np.searchsorted(nodes, np.linspace(logs[first], logs[last], MODES)).clip(1, NODES - 2)
        )
        target = np.sign(sizes[first]) * op.y @ free
        if min(_misfit(below, mode, target) for mode in modes) <= sharp + AS_WELL * dispersion:
            return first, last
    return None


def _misfit(below: Array, mode: int, target: Array) -> float:
    """Each row of `below` is the decay of all the rates under one node."""
    boxes = np.r_[below[mode] - below[:mode], below[mode + 1 :] - below[mode]]
    boxes /= np.linalg.norm(boxes, axis=1, keepdims=True) + 1e-300
    return nnls(boxes.T, target, maxiter=100 * len(boxes))[1] ** 2 if len(target) else 0.0
