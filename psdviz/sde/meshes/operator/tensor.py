"""The operator in two and three dimensions, applied one axis at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.blocks import Blocks
from psdviz.sde.meshes.operator.coefficients import Coefficients
from psdviz.sde.meshes.operator.jumps import mesh_jumps
from psdviz.sde.meshes.stencil import Stencil

# Bounds on the eigenvalues of the first and the second difference, up to order 20.
FIRST_RADIUS, SECOND_RADIUS = 2.3, 8.0
# A speed limit is this far above the speed of the occupied cells.
SPEED_MARGIN = 1.3
# Blends are made several at once, which reads the field less often, in batches of about this size.
BLENDED_NUMBERS = 2**16


class Differences(NamedTuple):
    """At unit spacing. `damping` gives a flux at the faces."""

    first: Blocks
    second: Blocks
    damping: Blocks


class Rates(NamedTuple):
    """In cells: the velocity of each axis, the diffusion of each pair of axes, and the tables of each term of
    jumps.
    """

    velocity: Array
    diffusion: dict[tuple[int, int], Array]
    jumps: list[list[Array]]


@lru_cache(maxsize=32)
def differences(rule: Stencil, size: int, wraps: bool, dtype: Any) -> Differences:
    faces, to_faces = (size, rule.to_ring_faces) if wraps else (size - 1, rule.to_faces)
    divergence = np.eye(size, faces) - np.roll(np.eye(size, faces), 1, axis=0)
    first, second = (divergence @ to_faces(weights, size) for weights in (rule.average, rule.gradient))
    matrices = first, second, to_faces(rule.damping, size)
    return Differences(*(Blocks(matrix.astype(dtype)) for matrix in matrices))


class TensorOperator:
    """The operator at any blend of the times at which `field` is given, as `transport` plus `damping`.

    Speeds, in cells per unit time, level off at `speed_limit`: an explicit step can then be as long as the
    occupied cells allow. A density's space axes come last, so that several can be stacked.
    """

    def __init__(
        self,
        sde: SDE,
        field: Coefficients,
        mesh: Mesh,
        times: Array,
        stencil: Stencil,
        speed_limit: float = np.inf,
        dtype: Any = np.float64,
    ) -> None:
        grids = mesh.grids
        self.dim, self.dtype, steps = len(grids), dtype, [spacing(grid) for grid in grids]
        self.differences = [
            differences(stencil, *pair, dtype) for pair in zip(mesh.shape, mesh.wraps, strict=True)
        ]
        speed = speeds(field, grids)
        brake = braking(speed, speed_limit)
        velocity = np.stack([v * (brake / h) for v, h in zip(field.velocity, steps, strict=True)], axis=1)
        every_time = np.ones((len(times),) + (1,) * self.dim)
        diffusion = {
            (a, b): value * every_time * (1 if a == b else 2) / (steps[a] * steps[b])
            for (a, b), value in field.diffusion.items()
            if a <= b
        }
        self.face_speed, self.drains = [], np.zeros((self.dim, 2, *speed.shape), dtype)
        for axis in range(self.dim):
            along_axis = np.moveaxis(velocity[:, axis], axis + 1, 1)
            if mesh.wraps[axis]:
                along_axis = np.concatenate([along_axis, along_axis[:, :1]], axis=1)
            at_faces = np.abs(along_axis[:, 1:] + along_axis[:, :-1]).max(axis=0) / 2
            self.face_speed.append(np.ascontiguousarray(np.moveaxis(at_faces, 0, axis), dtype))
            for side, outward, end in zip((0, -1), (-1, 1), mesh.frame.spaces[axis].ends, strict=True):
                drain = np.moveaxis(self.drains[axis, side], axis, 0)
                drain[side] = end.outflow(outward * along_axis[:, side]).max(axis=0) * (not mesh.wraps[axis])
        self.drain = self.drains.sum(axis=(0, 1))
        self.jumps = mesh_jumps(sde.noise_terms, mesh, times, stencil, dtype)
        spread = sum(np.abs(value).max() * (1 if a == b else 0.3) for (a, b), value in diffusion.items())
        # Estimates of the largest eigenvalue's size: of the noise alone, and in all.
        self.spreading = float(SECOND_RADIUS * spread + sum(jumps.radius for jumps in self.jumps))
        self.radius = float(np.hypot(FIRST_RADIUS * (speed * brake).max(), self.spreading))
        self.rates = Rates(
            velocity.astype(dtype),
            {pair: value.astype(dtype) for pair, value in diffusion.items()},
            [jumps.tables for jumps in self.jumps],
        )

    def blended(self, weights: Array) -> Iterator[Rates]:
        """For each row of `weights` (k, times) in turn."""
        velocity, diffusion, jumps = self.rates
        for start in range(0, len(weights), batch := max(BLENDED_NUMBERS // velocity[0].size, 1)):
            rows = weights[start : start + batch].astype(self.dtype)
            parts = [np.tensordot(rows, values, 1) for values in (velocity, *diffusion.values())]
            for row, one, *pairs in zip(rows, *parts, strict=True):
                tables = [[np.tensordot(row, table, 1) for table in term] for term in jumps]
                yield Rates(one, dict(zip(diffusion, pairs, strict=True)), tables)

    def transport(self, density: Array, rates: Rates) -> Array:
        """The rate of change by drift, diffusion and jumps."""
        loss, matrices = self.drain * density, self.differences
        for axis, velocity in enumerate(rates.velocity):
            loss += matrices[axis].first.along(velocity * density, axis - self.dim)
        for (a, b), value in rates.diffusion.items():
            if a == b:
                loss -= matrices[a].second.along(value * density, a - self.dim)
            else:
                slope = matrices[b].first.along(value * density, b - self.dim)
                loss -= matrices[a].first.along(slope, a - self.dim)
        for jumps, tables in zip(self.jumps, rates.jumps, strict=True):
            loss -= jumps.gain(density, tables)
        return np.negative(loss, out=loss)

    def damping(self, density: Array) -> Array:
        """The rate of change by upwinding, which acts only on what the grid cannot resolve."""
        gain = np.zeros_like(density)
        for axis, (matrices, speed) in enumerate(
            zip(self.differences, self.face_speed, strict=True), -self.dim
        ):
            flux = (speed * matrices.damping.along(density, axis)).swapaxes(0, axis)
            cells = gain.swapaxes(0, axis)
            cells[: len(flux)] -= flux
            cells[1:] += flux[: len(cells) - 1]
            if len(flux) == len(cells):
                # A ring's last face leads to its first cell.
                cells[0] += flux[-1]
        return gain


def speeds(field: Coefficients, grids: tuple[Array, ...], nodes: slice = slice(None)) -> Array:
    """Cells crossed per unit time, at each cell's fastest moment."""
    return np.sum(
        [np.abs(v[nodes]) / spacing(grid) for v, grid in zip(field.velocity, grids, strict=True)], axis=0
    ).max(axis=0)


def speed_limiter(speed: Array, negligible: float) -> Callable[[Array], float]:
    """For a density on the cells, a limit that slows only cells which sum to a `negligible` part of it."""
    fastest_first = np.argsort(speed, axis=None)[::-1]

    def limit_for(density: Array) -> float:
        occupied = np.abs(np.cumsum(density.ravel()[fastest_first])) > negligible
        return max(SPEED_MARGIN * speed.ravel()[fastest_first[occupied.argmax()]], 1e-300)

    return limit_for


def braking(speed: Array, limit: float) -> Array:
    """The factor on the velocity: exactly 1 in the occupied cells, and then falling smoothly.

    A kink in it would put one in the density, and ask for a finer grid.
    """
    free, speed = limit / SPEED_MARGIN, np.maximum(speed, 1e-300)
    slowed = free + (limit - free) * np.tanh((speed - free) / (limit - free)) if limit < np.inf else speed
    return np.minimum(np.maximum(slowed, free), speed) / speed
