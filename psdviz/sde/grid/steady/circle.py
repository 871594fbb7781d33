"""With Brownian noise on a circle, the stationary density is π(x) ∫ dy/(D π) over the turn that starts at x.

π is exp(∫ μ/D) / D, which is not periodic if the drift drives the law round.
"""

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.grid.densities import cdf_distance_on, normalised, spacing
from psdviz.sde.grid.mesh import Mesh, ring_grid
from psdviz.sde.grid.steady.density import Steady
from psdviz.sde.grid.steady.potential import log_density, log_pieces, log_resistivity

CELLS = 2**15


def round_a_circle(sde: SDE, start: Mesh) -> Steady:
    mesh = Mesh(start.closed_up(0.0, share=0).frame, (ring_grid(CELLS),))
    halved = (mesh.grids[0][::2],)
    density, coarser = _density(sde, mesh), _density(sde, Mesh(mesh.frame, halved))
    error = cdf_distance_on(normalised(density[None, ::2], halved) - coarser, halved)
    return Steady(mesh, density, error, np.inf, 1e-12)


def _density(sde: SDE, mesh: Mesh) -> Array:
    (grid,) = mesh.grids
    closed = np.append(grid, grid[-1] + spacing(grid))
    log = log_density(sde, mesh.frame, closed)
    pieces = log_pieces(log_resistivity(sde, mesh.frame, closed, log), closed)
    if not np.isfinite(pieces).all() or np.abs(pieces).max() > 1e9:
        raise InputError(
            "The drift or sigma is undefined, or sigma is zero, somewhere on the circle.", "sigma"
        )
    ahead = np.logaddexp.accumulate(pieces[::-1])[::-1]
    behind = np.append(-np.inf, np.logaddexp.accumulate(pieces[:-1]))
    logs = log[:-1] + np.logaddexp(ahead, behind + log[0] - log[-1])
    return normalised(np.exp(logs - logs.max())[None], mesh.grids)[0]
