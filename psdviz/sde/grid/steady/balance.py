"""The stationary density on one mesh: from the drift's potential, or else the operator's null vector."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import normalised, on_its_axis, spacing
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator import rates_of_change
from psdviz.sde.grid.steady.density import no_stationary_law
from psdviz.sde.grid.steady.potential import rises
from psdviz.sde.grid.steppers.base import Stepper

# Columns of the operator's matrix that are formed at once.
BATCH = 200


@dataclass(frozen=True)
class Balanced:
    density: Array
    # The longest that mass takes to leave an attractor, in the times that it takes to relax within one.
    holding_time: float = 0.0


def from_potential(sde: SDE, mesh: Mesh) -> Balanced | None:
    """In the plane, exp(∫ D⁻¹ μ · dx), which is exact across any barrier. None if the path matters."""
    noise, frame = sde.noise_terms, mesh.frame
    diffusion = noise.diffusion_at(frame.centre[:, 0], 0.0)
    if (
        sde.dim != 2
        or noise.formulas
        or frame.stretched
        or any(mesh.wraps)
        or np.linalg.cond(diffusion) > 1e12
    ):
        return None
    x, inverse = (
        [frame.to_state(axis, grid) for axis, grid in enumerate(mesh.grids)],
        np.linalg.inv(diffusion),
    )

    def slope(axis: int, u: Array) -> Array:
        """Along one axis, on each grid line of the other; shape (lines, points)."""
        places = [frame.to_state(axis, u)[None], x[1 - axis][:, None]]
        drift = np.broadcast_arrays(*sde.drift_on(places[:: 1 - 2 * axis], 0.0), *places)[:2]
        return np.tensordot(inverse[axis], drift, 1) * frame.local_map(axis, u, 0.0).jacobian

    across, up = (
        np.pad(
            rises(partial(slope, a), sde, frame, a, mesh.grids[a], {AXES[1 - a]: x[1 - a][:, None]}).cumsum(
                axis=1
            ),
            [(0, 0), (1, 0)],
        )
        for a in range(2)
    )
    log, other_way = across.T[:, :1] + up, up[:1] + across.T
    if not np.abs(log - other_way).max() < 1e-5 + 1e-12 * np.abs(log).max():
        return None
    log += np.add.outer(
        *(np.log(frame.local_map(a, u, 0.0).jacobian + 0 * u) for a, u in enumerate(mesh.grids))
    )
    return Balanced(normalised(np.exp(log - log.max())[None], mesh.grids)[0])


def from_operator(stepper: Stepper, mesh: Mesh, cloud: Array) -> Balanced:
    """With closed ends the operator keeps the mass, so adding a term of rank one fixes its null vector's."""
    shape, columns = mesh.shape, np.eye(math.prod(mesh.shape))
    for part in np.array_split(columns, len(columns) // BATCH + 1):
        rates = rates_of_change(stepper.sde, mesh, np.zeros(1), part.reshape(-1, *shape), stepper.stencil)
        part[:] = rates.reshape(part.shape)
    source = np.zeros(len(columns))
    # Rounding enters where this source is, so it sits in the core, from where nothing takes long to return.
    middle = np.ravel_multi_index([np.abs(grid).argmin() for grid in mesh.grids], shape)
    source[middle] = np.median(np.abs(columns.diagonal()))
    columns += source
    factors = linalg.lu_factor(columns.T, overwrite_a=True, check_finite=False)
    masses = linalg.lu_solve(factors, source, check_finite=False)
    if not np.isfinite(masses).all():
        raise no_stationary_law("the noise does not reach everywhere, so there are many or none")
    masses = (masses / masses.sum()).reshape(shape)
    # L⁻¹ of a disturbance is all that it leaves behind as it relaxes, so their ratio is a time.
    disturbances = np.array([np.gradient(masses, axis=0), *(blobs(mesh, cloud) - masses)])
    disturbances = (
        (disturbances - disturbances.sum(axis=tuple(range(1, masses.ndim + 1)), keepdims=True) * masses)
        .reshape(len(disturbances), -1)
        .T
    )
    times = np.abs(linalg.lu_solve(factors, disturbances, check_finite=False)).sum(axis=0) / np.abs(
        disturbances
    ).sum(axis=0)
    return Balanced(normalised(masses[None], mesh.grids)[0], float(times[1:].max() / times[0]))


def blobs(mesh: Mesh, points: Array) -> Array:
    """For each point, a unit of mass spread over a few cells around it; shape (n, n₁, …, n_d)."""
    squares = 0.0
    for axis, grid in enumerate(mesh.grids):
        u = np.clip(mesh.frame.to_model(axis, points[:, axis])[0], grid[0], grid[-1])
        squares = (
            squares + on_its_axis(np.subtract.outer(u, grid) / spacing(grid), axis, len(mesh.grids)) ** 2
        )
    masses = np.exp(-squares / 6)
    return masses / masses.sum(axis=tuple(range(1, masses.ndim)), keepdims=True)
