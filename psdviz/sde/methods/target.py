"""The grid solver's density on a layout's mesh: what a model there can reach, and how far one is off."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis
from psdviz.sde.budget import BUDGETS, HALF_LINE_DEPTH
from psdviz.sde.equation.problem import USUAL_TOL
from psdviz.sde.equation.spaces import HalfLine
from psdviz.sde.meshes.densities import cdf_distance_on, cell_volume, marginals
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.methods.layout import Layout
from psdviz.sde.results.accuracy import Discrepancy

# The share by which a model's tail probability may be off: as it is fitted, and where it is said to follow.
# Both leave room under the 25% that `Law.reach` promises.
TAIL_AIM, TAIL_TOLERANCE = 0.1, 0.18
# Beyond the depth that it follows, a model may have these shares of the true tail and of that depth too much.
BEYOND_AIM, FLOOR_SHARE = 0.4, 1e-3
# Tails that are not Gaussian take many centres, so they get this share of `tol` as their depth, and this
# share of that as their floor.
MODEST_DEPTH, MODEST_FLOOR = 0.02, 0.05
# Less mass than this that is missing from a mesh is the quadrature's error, and does not lie outside.
QUADRATURE_ERROR = 3e-5


@dataclass(frozen=True)
class TailGoal:
    """A model should follow tail probabilities down to `depth`, and add at most `floor` to smaller ones."""

    depth: float = 1.0
    floor: float = 1.0
    # The probability to leave beyond the outer centres. Kernels carry a Gaussian tail on, but no other.
    beyond: float = 1.0

    @classmethod
    def of(cls, tol: float, frame: Frame, grid_edge: float, may_be_gaussian: bool = True) -> "TailGoal":
        """None can be set unless the grid, which ends at the tail probability `grid_edge`, goes deeper."""
        depth = BUDGETS[len(frame.spaces)].model_tail * max(tol / USUAL_TOL, 1) ** 2
        if grid_edge > depth / 10:
            return cls()
        walled = any(space.has_wall for space in frame.spaces)
        if not walled and any(isinstance(space, HalfLine) for space in frame.spaces):
            depth = max(HALF_LINE_DEPTH * depth, 10 * grid_edge)
        elif (walled or not may_be_gaussian) and depth < (modest := MODEST_DEPTH * tol):
            return cls(modest, MODEST_FLOOR * modest, modest / 4)
        return cls(depth, max(FLOOR_SHARE * depth, grid_edge / 6), 2 * depth)


class Target:
    """`values` (k, n₁, …, n_d) is the density of u at k times."""

    def __init__(self, layout: Layout, values: Array, goal: TailGoal) -> None:
        self.layout, self.values, self.goal, self.grids = layout, values, goal, layout.mesh.grids
        self._missing = 1 - self.mass(values)
        # The grid's ripples show as negative mass. No model can follow a tail more closely than that.
        self._ripples = float(-self.mass(np.minimum(values, 0)).min())

    def error(self, values: Array, some: slice = slice(None)) -> float:
        """Of a model's values, once normalised. Mass outside the grid counts as all on one side."""
        return float(np.fmin(self.shape_error(values, some) + np.abs(self._missing).max(), 1.0))

    def shape_error(self, values: Array, some: slice = slice(None)) -> float:
        return float(np.nan_to_num(cdf_distance_on(self._difference(values, some), self.grids), nan=1.0))

    def tail_excess(self, values: Array, some: slice = slice(None), floor: bool = True) -> float:
        """The error of a model's tails over what the goal allows; with `floor`, also beyond its depth."""
        excess, goal = 0.0, self.goal
        for true, error in self._tails(self._difference(values, some), some) if goal.depth < 1 else ():
            followed = true > goal.depth
            allowed = np.where(followed, TAIL_AIM, BEYOND_AIM) * np.abs(true) + goal.floor + 2 * self._ripples
            counted = np.where(followed, np.abs(error), error * floor)
            excess = max(excess, float(np.nan_to_num((counted / allowed).max(), nan=np.inf)))
        return excess

    def mass(self, values: Array) -> Array:
        return values.sum(axis=tuple(range(1, values.ndim)), keepdims=True) * cell_volume(self.grids)

    @cached_property
    def root(self) -> Array:
        return np.sqrt(np.maximum(self.values, 0))

    @cached_property
    def space_errors(self) -> Array:
        """For each axis, the error of the best square root if only that axis were limited by its centres."""
        return np.array([self.error(values, self._some) for values in self._best_in_space])

    @cached_property
    def space_tail_excesses(self) -> Array:
        return np.array([self.tail_excess(values, self._some) for values in self._best_in_space])

    @property
    def mass_outside(self) -> float:
        """The most mass that is ever beyond the outer centres of an axis."""
        masses = zip(marginals(self.values, self.grids), self.grids, self.layout.box, strict=True)
        return float(
            max(1 - m[:, (u >= low) & (u <= high)].sum(axis=1).min() for m, u, (low, high) in masses)
        )

    def followed_tail(self, values: Array, grid_error: Array, grid_edge: float) -> float:
        """The smallest tail probability down to which a model's values follow the true density.

        `grid_error` is the estimate of the target's own error, and 0 at the times that have none.
        """
        level, everywhere = max(grid_edge, 1e-15), slice(None)
        ours, theirs = (
            self._tails(self._difference(values, everywhere), everywhere),
            self._tails(grid_error, everywhere),
        )
        # A box that was laid out for a goal holds the tails, so only a kink's quadrature can miss mass there.
        may_spill = self.goal.beyond == 1 or self.layout.frame.stretched
        outside = np.abs(self._missing).reshape(-1, 1) * (
            may_spill and np.abs(self._missing).max() > QUADRATURE_ERROR
        )
        for (true, error), (_, doubt) in zip(ours, theirs, strict=True):
            missed = ~(np.abs(error) + np.abs(doubt) + outside <= TAIL_TOLERANCE * true)
            # The model may go wrong anywhere before the next cell inwards.
            level = max(level, (true + outside)[:, 1:][missed[:, :-1]].max(initial=0))
        return float(min(level, 0.5))

    def discrepancy(self, values: Array, grid_error: Array) -> Discrepancy:
        some = slice(None, None, max(len(self.values) // 2, 1))
        fields = np.concatenate([self._difference(values[some], some), grid_error[-1:]])
        return Discrepancy(
            np.array([grid[[0, -1]] for grid in self.grids]), np.nan_to_num(fields).astype(np.float32)
        )

    def _difference(self, values: Array, some: slice) -> Array:
        with np.errstate(all="ignore"):
            return values * ((1 - self._missing[some]) / self.mass(values)) - self.values[some]

    def _tails(self, difference: Array, some: slice) -> Iterator[tuple[Array, Array]]:
        """For each side of each axis, the true tail probabilities (k, n) and a difference's part in them."""
        for true, error in zip(self._marginals, marginals(difference, self.grids), strict=True):
            for way in (1, -1):
                yield np.cumsum(true[some, ::way], axis=1), np.cumsum(error[:, ::way], axis=1)

    @cached_property
    def _marginals(self) -> list[Array]:
        return marginals(self.values, self.grids)

    @property
    def _some(self) -> slice:
        """In several dimensions the first, middle and last time must do."""
        return slice(None, None, 1 if len(self.grids) == 1 else max(len(self.values) // 2, 1))

    @cached_property
    def _best_in_space(self) -> list[Array]:
        root = self.root[self._some]
        return [
            np.square(on_axis(axis.basis.orthonormal, on_axis(axis.basis.analysis, root, index), index))
            for index, axis in enumerate(self.layout.space, start=1)
        ]
