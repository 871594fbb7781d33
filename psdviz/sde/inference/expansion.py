"""A diffusion's transition density over a short gap, as a series in the gap.

In y = ∫ dx/σ the equation is dY = b dt + dW. With A = ∫ b and V = (b² + b′)/2, Girsanov's theorem gives

    p(c | a) = N(c − a; h) · exp(A(c) − A(a)) · E exp(−∫ V)

over a Brownian bridge from a to c. The logarithm of the mean is expanded to the order h³, with c − a counted
as √h. It needs V and its derivatives only at a and c, and holds however unlikely the step is.
"""

from functools import cached_property

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.generator.line import in_line_coordinate
from psdviz.sde.generator.nodes import Lagrange

# The nodes from which a derivative is taken.
STENCIL = 7


class Expansion:
    """On a table of `nodes` in the space's w. Nothing is known of what lies beyond them."""

    def __init__(self, space: Space, nodes: Array) -> None:
        self.space, self.nodes = space, nodes
        inner, self._weights = gauss_rule(nodes)
        self._places = np.r_[nodes, inner.ravel()]

    def reader(self, w: Array) -> scipy.sparse.csr_array:
        """The matrix that interpolates a table at these places."""
        cells, weights = Lagrange(self.nodes).weights(w)
        return _sparse(weights, cells, len(self.nodes))

    @np.errstate(all="ignore")
    def table(self, sde: SDE) -> Array:
        """Rows y; log p's parts at the start and at the end; V and four derivatives; b and two."""
        velocity, diffusion = in_line_coordinate(sde, self.space, self._places)
        count, sigmas = len(self.nodes), np.sqrt(2 * diffusion)
        sigma, slopes = sigmas[:count], np.array([1 / sigmas, velocity / sigmas**2])[:, count:]
        pieces = np.vecdot(slopes.reshape(2, *self._weights.shape), self._weights)
        y, rise = np.cumsum(np.pad(pieces, [(0, 0), (1, 0)]), axis=1)
        start = rise - np.log(sigma) / 2
        end = start - np.log(sigma * self.space.derivatives(self.nodes)[0])
        b = self._derivatives(velocity[:count] / sigma - self._slope @ sigma / 2, sigma, 2)
        return np.array([y, start, end, *self._derivatives((b[0] ** 2 + b[1]) / 2, sigma, 4), *b])

    @np.errstate(all="ignore")
    def errors(self, table: Array, starts: Array, ends: Array, gaps: Array) -> Array:
        """Bounds for steps between these values of y: the terms in h⁴, wherever the bridge may go."""
        y, (_, v1, v2, v3, v4) = table[0], table[3:8]
        rounding = 1e-13 * np.abs(table[3]) * (2 / np.gradient(y)) ** 6
        sixth = np.maximum(np.abs(self._derivatives(v4, 1 / (self._slope @ y), 2)[2]) - rounding, 0)
        terms = np.nan_to_num(v2**2 / 360 + np.abs(v1 * v3) / 120 + sixth / 6720, nan=np.inf)
        # Gaps are rounded up to a few sizes, and the bridge is followed from its nodes.
        sizes, kinds = np.unique(np.ceil(2 * np.log2(gaps / gaps.max())), return_inverse=True)
        low, high = np.searchsorted(y, np.sort([starts, ends], axis=0)).clip(1, len(y) - 1)
        errors, distances = np.empty(len(gaps)), 2 * np.subtract.outer(y, y) ** 2
        for kind in range(len(sizes)):
            rows = np.flatnonzero(kinds == kind)
            h = gaps[rows].max()
            # A long step, or a strong drift, magnifies the first terms that its own series leave out.
            share = np.minimum(h * h * np.abs(v2) / 3, 1)
            own = np.nan_to_num(h**4 * (terms + h * share * np.abs(v1**2 * v2) / 240), nan=1.0)
            felt = np.exp((np.log(own.clip(1e-300, 1)) - distances / h).max(axis=1))
            spans = np.column_stack([low[rows] - 1, high[rows] + 1]).ravel()
            at_nodes = np.pad([felt, h**3 * share * v2**2 / 1440, h * sixth / 1e5], [(0, 0), (0, 1)])
            near, bent, far = np.maximum.reduceat(at_nodes, spans, axis=1)[:, ::2]
            squares = (ends[rows] - starts[rows]) ** 2
            errors[rows] = np.where(near < 0.5, near + bent * squares + far * squares**3, np.inf)
        # The chance that the bridge leaves the table.
        return errors + sum(np.exp(-2 * (starts - end) * (ends - end) / gaps) for end in y[[0, -1]])

    def _derivatives(self, values: Array, sigma: Array, order: int) -> list[Array]:
        found = [values]
        for _ in range(order):
            found.append(sigma * (self._slope @ found[-1]))
        return found

    @cached_property
    def _slope(self) -> scipy.sparse.csr_array:
        nodes, powers = self.nodes, np.arange(STENCIL)
        cells = np.clip(np.arange(len(nodes)) - STENCIL // 2, 0, len(nodes) - STENCIL)[:, None] + powers
        offsets = nodes[cells] - nodes[:, None]
        scales = np.ptp(offsets, axis=1, keepdims=True)
        moments = np.vander((offsets / scales).ravel(), STENCIL, increasing=True).reshape(
            -1, STENCIL, STENCIL
        )
        return _sparse(np.linalg.solve(moments.mT, (powers == 1) * 1.0) / scales, cells, len(nodes))


def log_density(a: Array, c: Array, h: Array | float) -> Array:
    """From the first eight rows of a table at the start and at the end. It is a density of x."""
    step, (v0, v1, v2, _, v4) = c[0] - a[0], (a[3:8] + c[3:8]) / 2
    square = step * step
    mean = v0 - step * (c[4] - a[4]) / 10 + square * v2 / 60
    bend = v2 / 12 - square * v4 / 120
    slope = v1 - step * (c[5] - a[5]) / 10
    spread = slope * slope * (1 - h * h * v2 / 10) + square * v2 * v2 / 60
    bridge = h * (mean + h * (bend + h * (v4 / 240 - spread / 24)))
    return np.asarray(c[2] - a[1] - bridge - (square / h + np.log(2 * np.pi * h)) / 2)


def normal_score(a: Array, c: Array, h: Array) -> Array:
    """The step, less the drift along it, is Gaussian up to the order h²."""
    step, (b0, b1, b2) = c[0] - a[0], (a[8:] + c[8:]) / 2
    drift = h * (b0 - step * (c[9] - a[9]) / 12)
    return np.asarray((step - drift - h * h * b2 / 12 + (h * b1) ** 2 * (step + drift) / 24) / np.sqrt(h))


def _sparse(weights: Array, cells: Array, size: int) -> scipy.sparse.csr_array:
    starts = np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32)
    return scipy.sparse.csr_array(
        (weights.ravel(), cells.ravel().astype(np.int32), starts), (len(cells), size)
    )
