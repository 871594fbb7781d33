"""The grid solver's density on a layout's mesh: what a model there can reach, and how far one is off."""

from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis
from psdviz.sde.grid.densities import cdf_distance_on, cell_volume, marginals
from psdviz.sde.methods.layout import Layout

# A model follows a tail while their probabilities differ by less than this share.
TAIL_TOLERANCE = 0.25


class Target:
    """`values` (k, n₁, …, n_d) is the density of u at k times."""

    def __init__(self, layout: Layout, values: Array) -> None:
        self.layout, self.values, self.grids = layout, values, layout.mesh.grids
        self._missing = 1 - self.mass(values)

    def error(self, values: Array, some: slice = slice(None)) -> float:
        """Of a model's values, once normalised. Mass outside the grid counts as all on one side."""
        return float(min(self.shape_error(values, some) + np.abs(self._missing).max(), 1.0))

    def shape_error(self, values: Array, some: slice = slice(None)) -> float:
        with np.errstate(all="ignore"):
            shape = values * ((1 - self._missing[some]) / self.mass(values))
        return float(np.nan_to_num(cdf_distance_on(shape - self.values[some], self.grids), nan=1.0))

    def mass(self, values: Array) -> Array:
        return values.sum(axis=tuple(range(1, values.ndim)), keepdims=True) * cell_volume(self.grids)

    @cached_property
    def root(self) -> Array:
        return np.sqrt(np.maximum(self.values, 0))

    @cached_property
    def space_errors(self) -> Array:
        """For each axis, the error of the best square root if only that axis were limited by its centres."""
        # In several dimensions the first, middle and last time must do.
        some = slice(None, None, 1 if len(self.grids) == 1 else max(len(self.values) // 2, 1))
        errors = []
        for index, axis in enumerate(self.layout.space, start=1):
            root = on_axis(
                axis.basis.orthonormal, on_axis(axis.basis.analysis, self.root[some], index), index
            )
            errors.append(self.error(np.square(root), some))
        return np.array(errors)

    @property
    def mass_outside(self) -> float:
        """The most mass that is ever beyond the outer centres of an axis."""
        masses = zip(marginals(self.values, self.grids), self.grids, self.layout.box, strict=True)
        return float(
            max(1 - m[:, (u >= low) & (u <= high)].sum(axis=1).min() for m, u, (low, high) in masses)
        )

    def followed_tail(self, values: Array) -> float:
        """The smallest tail probability down to which a model's values follow the density."""
        level = 1e-15
        for ours, theirs in zip(
            marginals(values, self.grids), marginals(self.values, self.grids), strict=True
        ):
            for way in (1, -1):
                model = np.cumsum(ours[:, ::way], axis=1) / np.maximum(
                    ours.sum(axis=1, keepdims=True), 1e-300
                )
                true = np.cumsum(theirs[:, ::way], axis=1) + np.abs(self._missing).reshape(-1, 1)
                level = max(level, true[np.abs(model - true) > TAIL_TOLERANCE * true].max(initial=0))
        return float(min(level, 0.5))
