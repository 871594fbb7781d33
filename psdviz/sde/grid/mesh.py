"""An even grid in a frame's coordinates, and the ways to put a density on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.sde.grid.densities import on_its_axis, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.stencil import Stencil


@dataclass(frozen=True)
class Mesh:
    frame: Frame
    grids: tuple[Array, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.grids))

    def density_of(self, law: Any, t: float) -> Array:
        """The density of u under `law`, where the frame stands at time t."""
        maps = [self.frame.local_map(axis, grid, t) for axis, grid in enumerate(self.grids)]
        density = law.pdf(lattice_points([one.x for one in maps])).reshape(self.shape)
        for axis, (one, grid) in enumerate(zip(maps, self.grids, strict=True)):
            density = density * on_its_axis(one.jacobian + 0 * grid, axis, len(maps))[0]
        return density

    def seen_from(self, frame: Frame, axis: int, t: Any) -> tuple[Array, Array]:
        """This mesh's points on one axis in another frame's coordinate v, and dv/du."""
        ours = self.frame.local_map(axis, self.grids[axis] + 0 * t, t)
        v, slope = frame.to_model(axis, ours.x, t)
        return v, ours.jacobian * slope + 0 * v


def transfer(values: Array, source: Mesh, target: Mesh, times: Array, stencil: Stencil) -> Array:
    """Densities (k, n₁, …) on one mesh, as densities on another at the same times."""
    for axis in range(len(target.grids)):
        points, jacobian = target.seen_from(source.frame, axis, times[:, None])
        values = stencil.resample(values, source.grids, axis, points)
        values *= on_its_axis(jacobian, axis, len(target.grids))
    return values


def quantiles(masses: list[Array], mesh: Mesh, times: Array, levels: Array) -> Array:
    """From the marginals (k, nₐ) at `times`; shape (k, d, levels), in the user's units."""
    result = np.empty((len(times), len(mesh.grids), len(levels)))
    for axis, (mass, grid) in enumerate(zip(masses, mesh.grids, strict=True)):
        # At each cell's right face, to fourth order.
        cdf = np.cumsum(mass, axis=1) + np.diff(mass, axis=1, append=0) / 24
        # Normal scores are nearly straight in u, which makes interpolation accurate in the tails.
        scores = ndtri(np.maximum.accumulate(np.clip(cdf, 1e-15, 1 - 1e-15), axis=1))
        u = np.array([np.interp(ndtri(levels), row, grid) for row in scores]) + spacing(grid) / 2
        result[:, axis] = mesh.frame.to_state(axis, u, times[:, None])
    return result
