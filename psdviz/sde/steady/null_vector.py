"""The stationary density as the null vector of the operator: for jumps, and for two dimensions."""

from dataclasses import replace

import numpy as np
import scipy
from scipy import linalg, sparse

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation import SDE
from psdviz.sde.operator import line
from psdviz.sde.operator.coefficients import on_grid
from psdviz.sde.operator.stencil import spacing
from psdviz.sde.operator.tensor import TensorOperator
from psdviz.sde.pilot.march import cdf_distance_on
from psdviz.sde.pilot.mesh import Mesh, Review, normalised, transfer
from psdviz.sde.pilot.step import rule_for
from psdviz.sde.steady.density import Steady, no_stationary_law
from psdviz.sde.tails import pull_exponent, tail_index

# The dense matrix then takes 0.4 GB.
MAX_CELLS = 7000
MAX_MESHES = 40
# Factorisations, counted as that many of the largest.
MAX_WORK = 4.0
# The search for attractors starts this many times further out than the start, and takes this many steps.
SEARCH_RADIUS, SEARCH_STEPS = 12.0, 1500


def null_vector(sde: SDE, mesh: Mesh, tol: float, report: Report) -> Steady:
    """`mesh` suits the start."""
    if sde.dim == 1 and not pull_exponent(sde, 1.0) > 1 - sde.forcing.alpha:
        raise no_stationary_law("far out, the drift does not pull back against the jumps")
    mesh, work, accuracy = _around_attractors(sde, mesh), 0.0, tol / 10
    previous: tuple[Mesh, Array] | None = None
    for attempt in range(MAX_MESHES):
        report(1 - 0.85**attempt, "Solving for the stationary density")
        density = _solved(sde, mesh)
        work += (density.size / MAX_CELLS) ** 3
        review = Review(sde, density[None], mesh.grids, accuracy, np.ones((sde.dim, 2)))
        resolved = not review.too_coarse.any() and not review.crowded.any()
        change = 1.0
        if previous and (resolved or work > MAX_WORK):
            before = transfer(previous[1][None], previous[0], mesh, np.zeros(1), rule_for(sde))
            change = cdf_distance_on(density - before, mesh.grids)
        if change < tol / 2 or work > MAX_WORK:
            error = change / 2 + (0 if resolved else review.roughness.max() + review.rim_mass.max())
            return Steady(mesh, density, min(error, 1.0), tail_index(sde, 1.0))
        previous = mesh, density
        if resolved:
            accuracy /= 10
            review = Review(sde, density[None], mesh.grids, accuracy, np.ones((sde.dim, 2)))
        mesh = _affordable(review.next_mesh(mesh.frame, retry=bool(review.crowded.any())))
    raise no_stationary_law("the law keeps spreading, or collapses onto a point or a curve")


def _affordable(mesh: Mesh) -> Mesh:
    sizes = np.array([len(grid) for grid in mesh.grids])
    sizes = (sizes * min(1.0, MAX_CELLS / sizes.prod()) ** (1 / len(sizes))).astype(int)
    return replace(
        mesh, grids=tuple(np.linspace(g[0], g[-1], n) for g, n in zip(mesh.grids, sizes, strict=True))
    )


def _solved(sde: SDE, mesh: Mesh) -> Array:
    """The operator with closed ends keeps the mass, so adding a term of rank one fixes the null vector's."""
    times, shape = np.zeros(1), [len(grid) for grid in mesh.grids]
    field = on_grid(sde, mesh.frame, mesh.grids, times)
    if sde.dim == 1:
        banded = line.bands(field, mesh.grids[0], rule_for(sde))
        banded[:, rule_for(sde).reach, [0, -1]] += line.outflow(field.velocity[0], spacing(mesh.grids[0]))
        columns = line.matrices(banded, sde.forcing, mesh.frame, mesh.grids[0], times)[0].T.copy()
    else:
        operator = TensorOperator(field, sde.forcing, mesh.frame, mesh.grids, times)
        operator.drain[...] = 0
        columns, blended = np.eye(np.prod(shape)), operator.blended(np.ones(1))
        for column in columns:
            column[:] = operator.apply(column.reshape(shape), blended).ravel()
    source = np.zeros(len(columns))
    source[np.abs(columns.diagonal()).argmin()] = np.median(np.abs(columns.diagonal()))
    columns += source
    density = linalg.lu_solve(
        linalg.lu_factor(columns.T, overwrite_a=True, check_finite=False), source, check_finite=False
    )
    if not np.isfinite(density).all():
        raise no_stationary_law("the noise does not reach everywhere, so there are many or none")
    return normalised(density.reshape(1, *shape), mesh.grids)[0]


def _around_attractors(sde: SDE, mesh: Mesh) -> Mesh:
    """A mesh over everywhere that the drift takes points to, since one well can hide another."""
    frame, dim = mesh.frame, sde.dim
    centre, scale = frame.centre[:, 0], np.exp(frame.log_scale[:, 0])
    radius = SEARCH_RADIUS * (np.abs(centre) + scale)
    # A fixed scatter over radii and directions; it is no random choice of the user's.
    scatter = np.random.default_rng(0).standard_normal((60, dim)) * np.geomspace(0.03, 1, 60)[:, None]
    cloud = centre + radius * scatter

    def flow(t: float, flat: Array) -> Array:
        return np.nan_to_num(sde.drift_at(np.nan_to_num(flat).reshape(-1, dim))).ravel()

    pace = np.median(np.abs(flow(0, cloud) / np.tile(radius, len(cloud))).reshape(-1, dim).max(axis=1))
    if pace == 0:
        raise no_stationary_law("nothing pulls the law back")
    pattern = sparse.kron(sparse.eye_array(len(cloud)), np.ones((dim, dim)), format="csc")
    atol = np.tile(scale, len(cloud)) * 1e-2
    solver = scipy.integrate.BDF(
        flow, 0, cloud.ravel(), 1e6 / pace, rtol=1e-2, atol=atol, jac_sparsity=pattern
    )
    for _ in range(SEARCH_STEPS):
        solver.step()
        cloud = solver.y.reshape(-1, dim)
        if solver.status == "failed" or (np.abs(cloud - centre) > 1e6 * radius).any():
            raise no_stationary_law("the drift carries some of the law away to infinity")
        if solver.status == "finished":
            break
    low, high = cloud.min(axis=0), cloud.max(axis=0)
    half = (high - low) / 2 + (scale if frame.stretched else 3 * scale)
    moved = replace(frame, centre=((low + high) / 2)[:, None], log_scale=np.log(half)[:, None])
    return _affordable(Mesh(moved, mesh.grids if frame.stretched else (np.linspace(-1.49, 1.51, 32),) * dim))
