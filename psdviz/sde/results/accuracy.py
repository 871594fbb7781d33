"""How far to trust a law: its CDF, its tails, and any expectation under it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.messages import marked
from psdviz.sde.results.power_tail import PowerTail

# An expectation is right to this share of E|f| at the usual tolerance, or comes with a warning.
EXPECTATION_TOLERANCE, PER_TOL = 0.02, 20
# The share of its own size by which the extrapolated part of an expectation may be off.
EXTRAPOLATION_ERROR = 0.25
# A window keeps its error at three times, and may be this much worse between them.
BETWEEN_TIMES = 1.4
# Sobol's points fall into this many runs, each a rule of its own.
RUNS = 16


@dataclass(frozen=True)
class Discrepancy:
    """Signed errors of a density of u, on an even grid over `box` (d, 2).

    The last of the `fields` (j, n₁, …, n_d) is the grid solution's own error, as its twin shows it. The
    others are the model's distance from the grid solution, at some times of its window.
    """

    box: Array
    fields: Array

    def at(self, u: Array) -> Array:
        """At points (n, d); shape (j, n)."""
        cells = ((u - self.box[:, 0]) / np.ptp(self.box, axis=1) * (np.array(self.fields.shape[1:]) - 1)).T
        return np.array([scipy.ndimage.map_coordinates(one, cells, float, order=1) for one in self.fields])

    def marginal(self, axes: list[int]) -> "Discrepancy":
        others = [axis for axis in range(len(self.box)) if axis not in axes]
        volume = np.prod(np.ptp(self.box, axis=1)[others] / (np.array(self.fields.shape[1:])[others] - 1))
        fields = np.moveaxis(self.fields, np.add(axes, 1), range(1, len(axes) + 1))
        return Discrepancy(
            self.box[axes], volume * fields.sum(axis=tuple(range(len(axes) + 1, fields.ndim)), dtype=float)
        )


@dataclass(frozen=True)
class Accuracy:
    """What is known of a law's error. By default, it has none."""

    # Of the largest error of any marginal CDF, and the tolerance that was asked for.
    error_estimate: float = 0.0
    tol: float = 1e-3
    # The smallest tail probability that is right to 25%.
    followed_tail: float = 0.0
    # The part of the error that `discrepancy` does not show, such as that of the start.
    unseen: float = 0.0
    discrepancy: Discrepancy | None = None
    # On a line, power tails by their side, where a grid has shown them.
    tails: Mapping[int, PowerTail] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        return bool(self.error_estimate <= self.tol)

    @property
    def expectation_tolerance(self) -> float:
        return max(EXPECTATION_TOLERANCE, PER_TOL * self.tol)

    def marginal(self, axes: list[int]) -> "Accuracy":
        return replace(self, discrepancy=self.discrepancy and self.discrepancy.marginal(axes))


@dataclass(frozen=True)
class Quadrature:
    """Points `x` (n, d) with their probabilities under a law."""

    x: Array
    weights: Array
    # Each point's marginal CDF on each axis (n, d), less 1 above the median, which keeps the tails'
    # precision.
    levels: Array
    # The errors (j, n) of the weights that a `Discrepancy` gives.
    errors: Array | None = None

    def relative_error(self, values: Array, accuracy: Accuracy) -> float:
        """An estimate for the expectation of a function with these values, as a share of E|f|."""
        size, terms = self.weights @ np.abs(values), self.weights * values
        if not 0 < size < np.inf:
            return np.inf
        depth, nearest = np.clip(accuracy.followed_tail, 1e-9, 3e-3), np.abs(self.levels).min(axis=1)
        error, followed = 0.0, nearest > depth
        if self.errors is not None:
            errors = np.abs(self.errors[:, followed] @ values[followed])
            error = BETWEEN_TIMES * errors[:-1].max() + errors[-1]
        # A CDF error of ε moves at most that much mass from the least of f to the greatest.
        if accuracy.unseen:
            error += accuracy.unseen * np.ptp(values[nearest > min(accuracy.unseen, nearest.max() / 2)])
        return float((error + self._beyond(terms, depth)) / size)

    def own_error(self, values: Array) -> float:
        """What the spacing of the points adds, as a share of E|f|. It is large where f has a narrow part."""
        terms = self.weights * values
        if not 0 < (size := np.abs(terms).sum()) < np.inf:
            return np.inf
        if self.x.shape[1] == 1:
            # A jump in f can be anywhere between two points.
            return float(np.linalg.norm(np.diff(terms / size, 2)) / 2)
        runs = (terms - terms.sum() * self.weights).reshape(RUNS, -1).sum(axis=1) / size
        return float(2.5 * np.linalg.norm(runs))

    def _beyond(self, terms: Array, depth: float) -> float:
        """The error from the tails that are not followed. Each decade should go on as the last two did."""
        missed = doubt = 0.0
        for levels in (*self.levels.T, *-self.levels.T):
            # Points share out over neighbouring decades, so that their spacing does not show in the ratio.
            side = levels > 0
            decade, part = np.log10(levels[side] / depth), terms[side]
            beyond, within_one, within_two = (part @ np.clip(0.5 + 5 * (k - decade), 0, 1) for k in range(3))
            last, before = within_one - beyond, within_two - within_one
            if abs(last) >= 0.95 * abs(before) and abs(last) > 1e-4 * np.abs(terms).sum():
                sizes = [np.abs(part) @ np.clip(0.5 + 5 * (k - decade), 0, 1) for k in range(3)]
                if sizes[1] - sizes[0] >= 0.5 * (sizes[2] - sizes[1]):
                    return np.inf
                # The decades do fall, and only their signs cancel unevenly.
                doubt += sizes[1] - sizes[0]
            expected = last * last / (before - last) if abs(last) < 0.95 * abs(before) else 0.0
            missed, doubt = missed + beyond - expected, doubt + EXTRAPOLATION_ERROR * abs(expected)
        return abs(missed) + doubt


def verdict(error: float, tol: float) -> str:
    side = "within" if error <= tol else "above"
    return f"The CDF error is about {error:.1e}, {side} the tolerance of {tol:g}."


def joint_verdict(cdf_error: float, joint_error: float, tol: float) -> str:
    """For many dimensions, where the marginals can be right and the joint law wrong."""
    joint, allowed = f"{float(f'{100 * joint_error:.2g}'):g}%", f"{100 * PER_TOL * tol:g}%"
    side = "within" if joint_error <= PER_TOL * tol else "above"
    if cdf_error <= tol < joint_error / PER_TOL:
        return marked(f"The joint density is off by about {joint}, above the {allowed} that `tol` allows.")
    return (
        f"{verdict(cdf_error, tol)} The joint density is off by about {joint}, {side} the {allowed} allowed."
    )
