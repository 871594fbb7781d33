"""The blur of one window, with its weights and its background."""

from functools import cached_property, reduce

import numpy as np
from scipy import ndimage

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.peaks.frame import Frame
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.blur import Blur
from psdviz.spikes.operators.jets import Jet
from psdviz.spikes.operators.profiles import Profile

JITTER = 1e-13  # Lets the Gram matrix of two spikes at nearly one place be factored.
NEGLIGIBLE = 1e-8  # An overlap of two spikes that does not slow Newton's method if it is left out.
# The derivatives along each axis, in a feature and its two slopes.
X_ORDERS, Y_ORDERS = np.array([0, 1, 0]), np.array([0, 0, 1])
GRID_STEP, GRID_ITERATIONS, MOST_STARTS = 0.5, 120, 100  # Of the Lasso that gives a start.


class WeightedBlur(Weighted):
    plain: Blur

    def __init__(self, profile: Profile, domain: Array, frame: Frame, weights: Array, basis: Array) -> None:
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

    def rough_spikes(self, y: Array, lam: float) -> Spikes:
        """A start for an image: some accelerated gradient steps of a grid's Lasso, each blob a spike.

        It has already parted most close pairs, which would cost the sliding method a round of its own.
        """
        if self.dim == 1:
            return Spikes([], [])
        nodes = [np.linspace(0, end, int(end / GRID_STEP) + 2) for end in self.box[:, 1]]
        sizes = self._grid_lasso(nodes, y, lam).astype(float)
        tops = np.nonzero((sizes > 0) & (sizes >= ndimage.maximum_filter(sizes, 3)))
        mass, *moments = (
            ndimage.uniform_filter(sizes * coordinate, 3, mode="constant")[tops]
            for coordinate in (1, nodes[0], nodes[1][:, None])
        )
        highest = np.argsort(-mass)[:MOST_STARTS]
        return Spikes(self.positions((np.array(moments) / mass).T[highest]), mass[highest])

    def _grid_lasso(self, nodes: list[Array], y: Array, lam: float) -> Array:
        """Sizes at the nodes, up to a factor. Single precision is enough, and twice as fast."""
        along, down = (self.plain.factors(axis, nodes[axis], 0)[0] for axis in range(2))
        scale, gain = np.abs(y).max() or 1.0, self.weights.max()
        # The terms of a measured shape stand side by side, so that a blur is two matrix products.
        along, down, weights, directions, target = (
            np.where(np.abs(part) > 1e-6 * np.abs(part).max(initial=0), part, 0).astype(np.float32)
            for part in (along, np.hstack(down.mT), self.weights / gain, self.directions.T, y / scale)
        )

        def blurred(sizes: Array) -> Array:
            return weights * (down @ (sizes @ along).reshape(-1, along.shape[2])).ravel()

        def gathered(dual: Array) -> Array:
            rows = (down.T @ (weights * dual).reshape(self.plain.grid)).reshape(
                len(along), -1, along.shape[2]
            )
            return reduce(np.add, rows @ along.mT)

        sizes = ahead = np.zeros((len(nodes[1]), len(nodes[0])), np.float32)
        rows = np.abs(gathered(blurred(sizes + 1)))  # The Gram matrix's row sums bound its eigenvalues.
        steps = 1 / np.maximum(rows, np.median(rows) / 10)
        pull = steps * (gathered(target) - np.float32(min(lam / scale / gain, 1e30)))
        for done in range(GRID_ITERATIONS):
            image = blurred(ahead)
            moved = np.maximum(ahead + pull - steps * gathered(image - (directions @ image) @ directions), 0)
            sizes, ahead = moved, moved + done / (done + 3) * (moved - sizes)
        return sizes

    @cached_property
    def _squares(self) -> Array:
        return (self.weights**2).reshape(self.plain.grid).T

    @cached_property
    def _weighted_directions(self) -> Array:
        return (self.directions.T * self.weights).reshape(-1, *self.plain.grid).transpose(0, 2, 1).copy()


class _FrameBlur(Blur):
    def __init__(self, profile: Profile, domain: Array, frame: Frame) -> None:
        self._arrange(profile, domain, list(frame.axes), frame.steps)
