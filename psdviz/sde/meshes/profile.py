"""Densities at a few times, on whatever grid they were found, as a model is fitted to them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.meshes.densities import cdf_distance_on, marginals
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh, quantiles, transfer
from psdviz.sde.meshes.stencil import Stencil

ANY_TIME = np.zeros(1)


class Profile(ABC):
    @property
    @abstractmethod
    def frames(self) -> list[Frame]:
        """Frames that stand still and suit it. The first is of the kind that its tails need."""

    @abstractmethod
    def on(self, mesh: Mesh, times: Array = ANY_TIME) -> Array:
        """As densities (k, n₁, …, n_d) of a mesh's u, where its frame stands at these times."""

    @abstractmethod
    def quantiles(self, levels: Array) -> Array:
        """Of each marginal, shape (k, d, levels)."""

    @abstractmethod
    def distance(self, coarser: Self) -> float:
        """On the scale of `tol`."""

    def extrapolated(self, coarser: Self) -> Self:
        """Without the leading term of its error, if that is known from a grid with half its cells."""
        return self


@dataclass(frozen=True)
class MeshProfile(Profile):
    mesh: Mesh
    values: Array
    stencil: Stencil

    @property
    def frames(self) -> list[Frame]:
        return [self.mesh.frame]

    def on(self, mesh: Mesh, times: Array = ANY_TIME) -> Array:
        return transfer(self.values, self.mesh, mesh, self._times + times, self.stencil)

    def quantiles(self, levels: Array) -> Array:
        return quantiles(marginals(self.values, self.mesh.grids), self.mesh, self._times, levels)

    def distance(self, coarser: Self) -> float:
        return cdf_distance_on(self.values - coarser.on(self.mesh), self.mesh.grids)

    @property
    def _times(self) -> Array:
        return np.zeros(len(self.values))
