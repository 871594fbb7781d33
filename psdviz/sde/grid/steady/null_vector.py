"""The stationary density as the null vector of the operator: for jumps, and for two dimensions."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.tails import pull_exponent
from psdviz.sde.grid.adaptation import ErrorIndicators
from psdviz.sde.grid.densities import cdf_distance_on, normalised
from psdviz.sde.grid.mesh import Mesh, transfer
from psdviz.sde.grid.operator import rates_of_change
from psdviz.sde.grid.steady.attractors import around_attractors
from psdviz.sde.grid.steady.density import Steady, no_stationary_law
from psdviz.sde.grid.steppers.base import Stepper

# The dense matrix then takes 0.4 GB.
MAX_CELLS = 7000
MAX_MESHES = 40
# Columns of that matrix that are formed at once.
BATCH = 200
# Factorisations, counted as that many of the largest.
MAX_WORK = 2.5
# With this much mass at the edge of a flat grid, the law is far wider: the grid then grows by this factor.
OVERFLOWING, WIDENING, MAX_WIDENINGS = 0.01, 4.0, 14
# The first mesh's accuracy over `tol`, and the factor to each further one.
FIRST_SHARE, TIGHTENING = 0.4, 5.0
# With no second mesh to compare with, the error is taken as this multiple of roughness and edge mass.
ERROR_PER_FLAW = 5.0


def null_vector(stepper: Stepper, mesh: Mesh, tol: float, report: Report) -> Steady:
    """`mesh` suits the start, and has closed ends. Grids are refined until two in a row agree."""
    sde, tail_index = stepper.sde, _tail_index(stepper.sde)
    if sde.dim == 1 and not tail_index > 0:
        raise no_stationary_law("far out, the drift does not pull back against the jumps")
    mesh, work, accuracy, widenings = _affordable(around_attractors(sde, mesh)), 0.0, FIRST_SHARE * tol, 0
    previous: Steady | None = None
    for attempt in range(MAX_MESHES):
        report(1 - 0.85**attempt, "Solving for the stationary density")
        density = _solved(stepper, mesh)
        work += (density.size / MAX_CELLS) ** 3
        indicators = ErrorIndicators(stepper, density[None], mesh.grids, accuracy, np.ones((sde.dim, 2)))
        rough, edge = indicators.roughness.max(), indicators.edge_mass.max(axis=1)
        if previous and rough + edge.max() > 30 * previous.error:
            # Far enough out in a very heavy tail, rounding wins.
            return previous
        if edge.max() > max(OVERFLOWING, rough) and not mesh.frame.stretched:
            log_scale = mesh.frame.log_scale + np.log(WIDENING) * (edge > OVERFLOWING)[:, None]
            mesh, widenings = Mesh(replace(mesh.frame, log_scale=log_scale), mesh.grids), widenings + 1
            if widenings > MAX_WIDENINGS:
                break
            continue
        if work > MAX_WORK and edge.max() > max(OVERFLOWING / 10, rough):
            break
        if work > MAX_WORK or not (indicators.too_coarse.any() or indicators.too_narrow.any()):
            error = ERROR_PER_FLAW * (rough + edge.max())
            if previous:
                before = transfer(previous.density[None], previous.mesh, mesh, np.zeros(1), stepper.stencil)
                error = cdf_distance_on(density - before, mesh.grids) / 2 + rough + edge.max()
            steady = Steady(mesh, density, min(error, 1.0), tail_index)
            if work > MAX_WORK or (previous and error < tol / 2):
                return steady
            previous, accuracy = steady, accuracy / TIGHTENING
            indicators = ErrorIndicators(stepper, density[None], mesh.grids, accuracy, np.ones((sde.dim, 2)))
        mesh = _affordable(indicators.next_mesh(mesh.frame, retry=bool(indicators.too_narrow.any())))
    if previous:
        return previous
    raise no_stationary_law("the law keeps spreading, or collapses onto a point or a curve")


def _tail_index(sde: SDE) -> float:
    """Jumps fill the tail as r^−α, and a pull like r^γ empties it at the rate r^(γ−1)."""
    if sde.noise_terms.tail_index == np.inf:
        return np.inf
    pull = pull_exponent(sde, 1.0)
    # In the plane, an oscillator is pulled back only on average over its turns.
    return sde.noise_terms.tail_index - 1 + (1.0 if sde.dim > 1 and pull == -np.inf else pull)


def _affordable(mesh: Mesh) -> Mesh:
    sizes = np.array([len(grid) for grid in mesh.grids])
    sizes = (sizes * min(1.0, MAX_CELLS / sizes.prod()) ** (1 / len(sizes))).astype(int)
    return replace(
        mesh, grids=tuple(np.linspace(g[0], g[-1], n) for g, n in zip(mesh.grids, sizes, strict=True))
    )


def _solved(stepper: Stepper, mesh: Mesh) -> Array:
    """The operator with closed ends keeps the mass, so adding a term of rank one fixes the null vector's."""
    shape, columns = mesh.shape, np.eye(math.prod(mesh.shape))
    for part in np.array_split(columns, len(columns) // BATCH + 1):
        rates = rates_of_change(stepper.sde, mesh, np.zeros(1), part.reshape(-1, *shape), stepper.stencil)
        part[:] = rates.reshape(part.shape)
    source = np.zeros(len(columns))
    # Rounding enters where this source is, so it sits in the core, from where nothing takes long to return.
    middle = np.ravel_multi_index([np.abs(grid).argmin() for grid in mesh.grids], shape)
    source[middle] = np.median(np.abs(columns.diagonal()))
    columns += source
    density = linalg.lu_solve(
        linalg.lu_factor(columns.T, overwrite_a=True, check_finite=False), source, check_finite=False
    )
    if not np.isfinite(density).all():
        raise no_stationary_law("the noise does not reach everywhere, so there are many or none")
    return normalised(density.reshape(1, *shape), mesh.grids)[0]
