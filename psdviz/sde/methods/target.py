"""The pilot's density on a layout's grid: what a model there can reach, and how far a given one is off."""

from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.expansion import along, on_axis
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.grid.densities import cdf_distance_on, cell_volume, marginals
from psdviz.sde.methods.layout import Layout

# A model follows a tail while their probabilities differ by less than this share.
TAIL_TOLERANCE = 0.25


class Target:
    """`values` (k, n₁, …, n_d) is the density of u at `times`."""

    def __init__(self, layout: Layout, times: Array, values: Array) -> None:
        self.layout, self.times, self.values, self.grids = layout, times, values, layout.mesh.grids
        self._space = tuple(range(1, values.ndim))
        self._missing = 1 - self._mass(values)

    def error(self, values: Array) -> float:
        """Of a model's values, once normalised. Mass outside the grid counts as all on one side."""
        return float(min(self._shape_error(values, slice(None)) + np.abs(self._missing).max(), 1.0))

    def values_of(self, model: LatticeModel) -> Array:
        return np.moveaxis(model.on_grid([*self.grids, self.times]), -1, 0)

    @cached_property
    def space_errors(self) -> Array:
        """For each axis, the error of the best square root if only that axis were limited by its centres."""
        some = slice(None, None, 1 if len(self.grids) == 1 else len(self.times) // 2)
        errors = []
        for axis, (basis, analysis) in enumerate(zip(self.layout.bases, self._analysis, strict=False)):
            root = on_axis(basis.orthonormal, on_axis(analysis, self._root[some], axis + 1), axis + 1)
            errors.append(self._shape_error(np.square(root), some) + np.abs(self._missing).max())
        return np.array(errors)

    @cached_property
    def time_error(self) -> float:
        """The error if only time were limited by its centres."""
        basis, position = self.layout.bases[-1], self.layout.time_position(self.times)
        full_rank = self.layout.full_rank
        functions = basis.cardinal(position)[0] if full_rank else basis.kernels(position) @ basis.to_kernels
        orthonormal = np.linalg.qr(functions)[0]
        fitted = on_axis(orthonormal @ orthonormal.T, self.values if full_rank else self._root, 0)
        return self._shape_error(fitted if full_rank else np.square(fitted), slice(None))

    @property
    def mass_outside(self) -> float:
        """The most mass that is ever beyond the outer centres of an axis."""
        masses = zip(marginals(self.values, self.grids), self.grids, self.layout.box, strict=False)
        return float(
            max(1 - m[:, (u >= low) & (u <= high)].sum(axis=1).min() for m, u, (low, high) in masses)
        )

    def low_rank_fit(self) -> tuple[LatticeModel, SolverReport]:
        """The rank-one model nearest in Hellinger distance: least squares on the density's square root."""
        basis = self.layout.bases[-1]
        in_time = basis.kernels(self.layout.time_position(self.times)) @ basis.to_kernels
        coefficients = along([np.linalg.pinv(in_time), *self._analysis], self._root)
        fitted = along([in_time, *(one.orthonormal for one in self.layout.bases[:-1])], coefficients)
        objective = float(self._mass(np.square(fitted - self._root)).mean())
        model = self.layout.model(np.moveaxis(coefficients, 0, -1)[..., None])
        return model, SolverReport("low-rank fit", objective, None, 1, True)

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

    def _mass(self, values: Array) -> Array:
        return values.sum(axis=self._space, keepdims=True) * cell_volume(self.grids)

    def _shape_error(self, values: Array, some: slice) -> float:
        with np.errstate(all="ignore"):
            shape = values * ((1 - self._missing[some]) / self._mass(values))
        return float(np.nan_to_num(cdf_distance_on(shape - self.values[some], self.grids), nan=1.0))

    @cached_property
    def _root(self) -> Array:
        return np.sqrt(np.maximum(self.values, 0))

    @cached_property
    def _analysis(self) -> list[Array]:
        return [basis.orthonormal.T * basis.weights for basis in self.layout.bases[:-1]]
