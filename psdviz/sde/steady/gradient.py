"""In the plane, the stationary density of a drift that is the diffusion times a gradient."""

from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.densities import normalised
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.potential import rises


def from_potential(sde: SDE, mesh: Mesh) -> Array | None:
    """exp(∫ D⁻¹ μ · dx), which is exact across any barrier. None if the path matters."""
    noise, frame = sde.noise_terms, mesh.frame
    diffusion = noise.diffusion_at(frame.centre[:, 0], 0.0)
    if (
        noise.jumps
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
    return normalised(np.exp(log - log.max())[None], mesh.grids)[0]
