"""Densities at the uneven nodes of a line."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.spaces import Space
from psdviz.sde.generator.nodes import Lagrange, at_all_nodes
from psdviz.sde.meshes.densities import JOINT_SLACK
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.profile import ANY_TIME, Profile

# Less mass than this at a node is rounding.
LEAST_MASS = 1e-30
# Tails need a stretched frame if they reach so many times as far as the bulk. A Gaussian's reach 5 times.
HEAVY = 20
# The room that a stretched frame gives its core, as for several peaks.
MAGNIFICATION = 6.0


@dataclass(frozen=True, eq=False)
class LineProfile(Profile):
    """`values` (k, n) are densities in the space's coordinate w. On a circle the last node is the first."""

    space: Space
    lagrange: Lagrange
    values: Array

    @property
    def nodes(self) -> Array:
        return self.lagrange.nodes

    @cached_property
    def frames(self) -> list[Frame]:
        """Those for the last density: on its bulk, with more room there, and on its sharpest place."""
        far_low, low, high, far_high = self._quantiles(np.array([1e-6, 0.03, 0.97, 1 - 1e-6]))[-1]
        half = (high - low) / 2
        heavy = bool(far_high - far_low > HEAVY * half) and not self.space.has_wall
        own = Frame(np.array([[low + half]]), np.log([[half]]), (self.space,), stretched=heavy)
        slopes = np.diff(self.values[-1]) / np.diff(self.nodes)
        bends = np.abs(np.diff(slopes)) / (self.nodes[2:] - self.nodes[:-2])
        peak = bends.argmax() + 1
        width = np.clip(np.sqrt(abs(self.values[-1, peak]) / max(bends.max(), 1e-300)), 1e-3 * half, half)
        sharp = Frame(np.array([[self.nodes[peak]]]), np.log([[width]]), (self.space,), stretched=True)
        return [own, replace(own, stretched=True, magnification=MAGNIFICATION), sharp]

    def on(self, mesh: Mesh, times: Array = ANY_TIME) -> Array:
        x, jacobian = mesh.places(0, times[:, None])
        return (self.pdf(x) * jacobian).reshape(-1, *mesh.shape)

    def pdf(self, x: Array) -> Array:
        """In the user's units, at points (k, p)."""
        w = self.space.to_line(self.space.folded(x) if self.space.is_periodic else x)
        inside = (w >= self.nodes[0]) & (w <= self.nodes[-1])
        w = np.where(inside, w, self.nodes[0])
        return self._at(w) * inside / self.space.derivatives(w)[0]

    def quantiles(self, levels: Array) -> Array:
        return np.asarray(self.space.from_line(self._quantiles(levels)))[:, None]

    def distance(self, coarser: Self) -> float:
        return self.distances(coarser, 1.0)[0]

    def distances(self, coarser: Self, depth: float) -> tuple[float, float]:
        """The largest gap of the CDF; and the largest relative one of a tail, down to about `depth`."""
        masses, gaps = self._between(self.values), self._between(self.values - coarser._at(self.nodes[None]))
        tails, tail_gaps = (np.cumsum([one, one[:, ::-1]], axis=2) for one in (masses, gaps))
        in_bulk = max(np.abs(tail_gaps[0]).max(), np.abs(gaps).sum(axis=1).max() / JOINT_SLACK)
        return float(in_bulk), float(np.max(np.abs(tail_gaps) / (tails + depth)))

    def extrapolated(self, coarser: Self) -> Self:
        """In the logarithm, which keeps the tails positive."""
        errors = np.clip(self._logs[:, ::2] - coarser._logs, -3, 3) / 3
        return replace(self, values=np.exp(self._logs + at_all_nodes(errors)))

    @cached_property
    def _logs(self) -> Array:
        return np.log(np.maximum(self.values, LEAST_MASS / np.gradient(self.nodes)))

    def _at(self, w: Array) -> Array:
        """Beside a density that has underflowed, a polynomial would overshoot."""
        cells, weights = self.lagrange.weights(w)
        logs = self._logs.take(cells + len(self.nodes) * np.arange(len(self.values))[:, None, None])
        # With the few points of a cell in front, NumPy finds their largest many times faster.
        largest = np.ascontiguousarray(np.moveaxis(logs, -1, 0)).max(axis=0)
        return np.exp(np.minimum(np.einsum("...j,...j", logs, weights), largest + 0.5))

    def _between(self, values: Array) -> Array:
        return (values[:, 1:] + values[:, :-1]) * np.diff(self.nodes) / 2

    def _quantiles(self, levels: Array) -> Array:
        """Between two nodes, the density is taken for an exponential."""
        logs, gaps, rises = self._logs, np.diff(self.nodes), np.diff(self._logs)
        masses = np.exp(np.maximum(logs[:, 1:], logs[:, :-1])) * special.exprel(-np.abs(rises)) * gaps
        cdfs = np.cumsum(np.pad(masses, [(0, 0), (1, 0)]), axis=1)
        places = np.array([np.interp(levels * row[-1], row, np.arange(len(row))) for row in cdfs])
        cells = np.minimum(places.astype(int), len(gaps) - 1)
        rises = np.take_along_axis(rises, cells, axis=1).clip(-30, 30) + 1e-9
        return np.asarray(
            self.nodes[cells] + gaps[cells] * np.log1p((places - cells) * np.expm1(rises)) / rises
        )
