"""The blur of one window, with its weights and its background."""

from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.peaks.frame import Readings
from psdviz.spikes.operators.blur import Blur
from psdviz.spikes.operators.jets import Jet
from psdviz.spikes.operators.profiles import SpreadFunction

JITTER = 1e-13  # Lets the Gram matrix of two spikes at nearly one place be factored.
NEGLIGIBLE = 1e-8  # An overlap of two spikes that does not slow Newton's method if it is left out.
# The derivatives along each axis, in a feature and its two slopes.
X_ORDERS, Y_ORDERS = np.array([0, 1, 0]), np.array([0, 0, 1])


class WeightedBlur(Weighted):
    plain: Blur

    def __init__(
        self, profile: SpreadFunction, domain: Array, frame: Readings, weights: Array, basis: Array
    ) -> None:
        super().__init__(_FrameBlur(profile, domain, frame), weights, basis)

    def tangents(self, u: Array, dual: Array) -> tuple[Jet, Jet]:
        """In an image, a root of the Gram matrix. It comes from the factors, with no picture of a spike."""
        factors = [self.plain.factors(axis, u[:, axis], 2) for axis in range(self.dim)]
        if self.dim == 1 or factors[0].shape[1] > 1:
            return super().tangents(u, dual)
        (along, down), count = (each[:, 0] for each in factors), len(u)
        overlaps = np.abs((along[0] @ along[0].T) * (down[0] @ down[0].T))
        first, second = np.nonzero(np.tril(overlaps >= NEGLIGIBLE * overlaps.diagonal().min()))
        # The products of each overlapping pair's values and slopes along one axis: (pairs, 4, pixels).
        across, upright = (
            (rows[first, :, None] * rows[second, None]).reshape(len(first), 4, -1)
            for rows in (along[:2].transpose(1, 0, 2), down[:2].transpose(1, 0, 2))
        )
        sums = (across.reshape(-1, across.shape[2]) @ self._squares).reshape(
            upright.shape
        ) @ upright.transpose(0, 2, 1)
        blocks = np.zeros((count, 3, count, 3))
        blocks[first, :, second] = sums[:, 2 * X_ORDERS[:, None] + X_ORDERS, 2 * Y_ORDERS[:, None] + Y_ORDERS]
        gram = blocks.reshape(3 * count, -1)  # Only its lower half is read.
        shadows = np.einsum(
            "bany,any->nab", along[X_ORDERS] @ self._weighted_directions[:, None], down[Y_ORDERS]
        )
        shadows = shadows.reshape(3 * count, len(self._weighted_directions))
        try:
            root = np.linalg.cholesky(gram - shadows @ shadows.T + JITTER * np.diag(gram.diagonal()))
        except np.linalg.LinAlgError:
            return super().tangents(u, dual)
        rows = root.reshape(count, 3, -1)
        eta = np.einsum("iny,jny->nij", along @ self.plain_dual(dual).reshape(self.plain.grid).T, down)
        return (rows[:, 0], rows[:, 1:]), (
            eta[:, 0, 0],
            eta[:, [1, 0], [0, 1]],
            eta[:, [[2, 1], [1, 0]], [[0, 1], [1, 2]]],
        )

    @cached_property
    def _squares(self) -> Array:
        return (self.weights**2).reshape(self.plain.grid).T

    @cached_property
    def _weighted_directions(self) -> Array:
        return (self.directions.T * self.weights).reshape(-1, *self.plain.grid).transpose(0, 2, 1).copy()


class _FrameBlur(Blur):
    def __init__(self, profile: SpreadFunction, domain: Array, frame: Readings) -> None:
        self._arrange(profile, domain, list(frame.axes), frame.steps)
