"""An even grid in a frame's coordinates, and the ways to put a density on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.sde.equation.spaces import Ring, Winding
from psdviz.sde.meshes.densities import on_its_axis, spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.stencil import Stencil

# A cell is next to a wall within this share of the law's width.
WALL_ZONE = 0.05
MIN_CELLS = 20


@dataclass(frozen=True)
class Mesh:
    frame: Frame
    grids: tuple[Array, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.grids))

    @property
    def wraps(self) -> list[bool]:
        """For each axis, whether its last cell is next to its first."""
        return [isinstance(space, Ring) for space in self.frame.spaces]

    def next_to_walls(self, axis: int, t: float) -> Array:
        """Which cells (2, n) are next to the low and to the high wall.

        Little that matters can lie between them and it. In several dimensions a natural end counts too.
        """
        space, grid = self.frame.spaces[axis].at(t), self.grids[axis]
        counted = [space.is_bounded and (end.is_wall or len(self.grids) > 1) for end in space.ends]
        if not any(counted):
            return np.zeros((2, len(grid)), bool)
        x = self.frame.to_state(axis, np.append(grid, [-1, 1]), t)
        near = np.abs(np.subtract.outer(np.array(space.bounds), x[:-2])) < WALL_ZONE * (x[-1] - x[-2])
        return near & np.array(counted)[:, None]

    def leans_on_a_wall(self, axis: int, t: float) -> bool:
        """Whether a mesh of several axes has reached a wall.

        Most of this axis's cells then lie in its tail.
        """
        ends = self.frame.spaces[axis].ends
        return len(self.grids) > 1 and bool(self.next_to_walls(axis, t)[[end.is_wall for end in ends]].any())

    def closed_up(self, t: float, share: float = 1.0) -> "Mesh":
        """With a ring for each circle of which the grid covers more than this `share` at time t."""
        frame, grids = self.frame, list(self.grids)
        for axis, space in enumerate(frame.spaces):
            if not isinstance(space, Winding) or isinstance(space, Ring):
                continue
            step = spacing(grids[axis]) * frame.placement(axis, t).scale
            if step * len(grids[axis]) > share * space.period:
                centre, log_scale, spaces = frame.centre.copy(), frame.log_scale.copy(), list(frame.spaces)
                centre[axis], log_scale[axis] = 0, 0
                centre[axis, 0], log_scale[axis, 0] = (
                    np.mean(space.bounds),
                    np.log(space.period / (2 * np.pi)),
                )
                spaces[axis], grids[axis] = (
                    Ring(*space.bounds, ends=space.ends),
                    ring_grid(space.period / step),
                )
                frame = replace(frame, centre=centre, log_scale=log_scale, spaces=tuple(spaces))
        return self if frame is self.frame else Mesh(frame, tuple(grids))

    def resized(self, counts: Iterable[int]) -> "Mesh":
        """Over the same stretch."""
        axes = zip(self.grids, counts, self.wraps, strict=True)
        return Mesh(
            self.frame, tuple(ring_grid(n) if wraps else np.linspace(g[0], g[-1], n) for g, n, wraps in axes)
        )

    def density_of(self, law: Any, t: float) -> Array:
        """The density of u under `law`, where the frame stands at time t."""
        maps = [self.frame.local_map(axis, grid, t) for axis, grid in enumerate(self.grids)]
        density = law.pdf(lattice_points([one.x for one in maps])).reshape(self.shape)
        for axis, (one, grid) in enumerate(zip(maps, self.grids, strict=True)):
            density = density * on_its_axis(one.jacobian + 0 * grid, axis, len(maps))[0]
        return density

    def points(self, t: float = 0.0) -> Array:
        """The states (cells, d) of all cells, with the last axis running fastest."""
        return lattice_points([self.frame.to_state(axis, grid, t) for axis, grid in enumerate(self.grids)])

    def places(self, axis: int, t: Any) -> Array:
        """The points of one axis as states x, and dx/du, stacked. `t` is a time or a column of them."""
        own = self.frame.local_map(axis, self.grids[axis] + 0 * t, t)
        return np.array([own.x, own.jacobian + np.zeros_like(own.x)])

    def seen_from(self, frame: Frame, axis: int, t: Any) -> tuple[Array, Array]:
        """This mesh's points on one axis in another frame's coordinate v, and dv/du."""
        return _seen(self.places(axis, t), frame, axis, t)


def _seen(places: Array, frame: Frame, axis: int, t: Any) -> tuple[Array, Array]:
    v, slope = frame.to_model(axis, places[0], t)
    return v, places[1] * slope


def ring_grid(cells: float) -> Array:
    """A ring's u is its angle. The offset keeps cells off round numbers."""
    count = max(int(np.ceil(cells - 1e-6)), MIN_CELLS)
    return (np.arange(count) + 0.363) * 2 * np.pi / count - np.pi


def transfer(
    values: Array,
    source: Mesh,
    target: Mesh,
    times: Array,
    stencil: Stencil,
    places: Sequence[Array] = (),
) -> Array:
    """Densities (k, n₁, …) on one mesh, as densities on another at the same times.

    `places` are the target's on each axis, if they are known already.
    """
    places = places or [target.places(axis, times[:, None]) for axis in range(len(target.grids))]
    for axis, (space, wraps) in enumerate(zip(source.frame.spaces, source.wraps, strict=True)):
        points, jacobian = _seen(places[axis], source.frame, axis, times[:, None])
        images = [points]
        if type(space) is Winding and type(target.frame.spaces[axis]) is not Winding:
            # Every turn of an unrolled circle lands on the same points.
            period, grid = (
                space.period / source.frame.placement(axis, times[:, None]).scale,
                source.grids[axis],
            )
            first = grid[0] - spacing(grid) + (points - grid[0] + spacing(grid)) % period
            images = [
                first + turn * period for turn in range(int(len(grid) * spacing(grid) / np.min(period)) + 1)
            ]
        parts = [stencil.resample(values, source.grids, axis, image, wraps) for image in images]
        values = sum(parts[1:], parts[0])
        values *= on_its_axis(jacobian, axis, len(target.grids))
    return values


def quantiles(masses: list[Array], mesh: Mesh, times: Array, levels: Array) -> Array:
    """From the marginals (k, nₐ) at `times`; shape (k, d, levels), in the user's units."""
    result = np.empty((len(times), len(mesh.grids), len(levels)))
    for axis, (mass, grid) in enumerate(zip(masses, mesh.grids, strict=True)):
        if isinstance(circle := mesh.frame.spaces[axis], Winding):
            faces = mesh.frame.to_state(
                axis,
                np.append(grid, grid[-1] + spacing(grid)) - spacing(grid) / 2 + 0 * times[:, None],
                times[:, None],
            )
            result[:, axis] = [_on_circle(*pair, circle, levels) for pair in zip(mass, faces, strict=True)]
            continue
        # At each cell's right face, to fourth order.
        cdf = np.cumsum(mass, axis=1) + np.diff(mass, axis=1, append=0) / 24
        # Normal scores are nearly straight in u, which makes interpolation accurate in the tails.
        scores = ndtri(np.maximum.accumulate(np.clip(cdf, 1e-15, 1 - 1e-15), axis=1))
        u = np.array([np.interp(ndtri(levels), row, grid) for row in scores]) + spacing(grid) / 2
        result[:, axis] = mesh.frame.to_state(axis, u, times[:, None])
    return result


def _on_circle(masses: Array, faces: Array, circle: Winding, levels: Array) -> Array:
    """The quantiles from the circle's low end, of cells that lie anywhere along it."""
    x = np.union1d(circle.folded(faces), circle.bounds)
    first, last = np.floor((faces[[0, -1]] - circle.low) / circle.period)
    turns = np.arange(first, last + 1)[:, None] * circle.period
    cdf = np.interp(x + turns, faces, np.append(0, np.cumsum(np.maximum(masses, 0)))).sum(axis=0)
    return np.asarray(np.interp(levels, (cdf - cdf[0]) / (cdf[-1] - cdf[0]), x))
