"""Where to look for a stationary law: around everywhere that the drift takes points to."""

from dataclasses import replace

import numpy as np
import scipy
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.steady.density import no_stationary_law

# The search starts this many times further out than the start, with so many points, for so many steps.
RADIUS, POINTS, STEPS = 4.0, 60, 1000


def around_attractors(sde: SDE, mesh: Mesh) -> Mesh:
    """`mesh` suits the start. The new one covers all attractors, since one well can hide another."""
    frame = mesh.frame
    centre, scale = frame.centre[:, 0], np.exp(frame.log_scale[:, 0])
    radius = RADIUS * (np.abs(centre) + scale)
    # A fixed scatter over radii and directions; it is no random choice of the user's.
    scatter = np.random.default_rng(0).standard_normal((POINTS, sde.dim))
    if sde.dim > 1:
        _require_contraction(sde, centre + radius * scatter * np.geomspace(1e-2, 1e4, POINTS)[:, None], scale)
    cloud = _settled(sde, centre + radius * scatter * np.geomspace(0.03, 1, POINTS)[:, None], radius, scale)
    low, high = cloud.min(axis=0), cloud.max(axis=0)
    if frame.stretched:
        half, grids = (high - low) / 2 + scale, mesh.grids
    else:
        half = (high - low) / 2 + 3 * np.fmin(scale, _well_width(sde, cloud[0], scale))
        grids = (np.linspace(-1.49, 1.51, 32),) * sde.dim
    return Mesh(replace(frame, centre=((low + high) / 2)[:, None], log_scale=np.log(half)[:, None]), grids)


def _jacobian(sde: SDE, x: Array, steps: Array) -> Array:
    ahead, behind = (sde.drift_at(x + way * np.diag(steps)) for way in (1, -1))
    return np.nan_to_num((ahead - behind).T / (2 * steps))


def _require_contraction(sde: SDE, points: Array, scale: Array) -> None:
    """Noise adds entropy, so under a stationary law the drift's divergence has a negative mean."""
    diagonals = np.array([_jacobian(sde, x, 1e-4 * (np.abs(x) + scale)).diagonal() for x in points])
    if (diagonals.sum(axis=1) >= -1e-6 * np.abs(diagonals).sum(axis=1)).all():
        raise no_stationary_law("the drift has no friction to balance the noise")


def _well_width(sde: SDE, x: Array, scale: Array) -> Array:
    """The standard deviations of the equation linearised at x; NaN where that has none."""
    jacobian = _jacobian(sde, x, 1e-4 * scale)
    if linalg.eigvals(jacobian).real.max() > -1e-8 * np.abs(jacobian).max():
        return np.full(sde.dim, np.nan)
    variances = linalg.solve_continuous_lyapunov(
        jacobian, -2 * sde.noise_terms.diffusion_at(x, 0.0)
    ).diagonal()
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _settled(sde: SDE, cloud: Array, radius: Array, scale: Array) -> Array:
    """The points after the drift has carried them for a long time."""

    def flow(t: float, flat: Array) -> Array:
        return np.nan_to_num(sde.drift_at(np.nan_to_num(flat).reshape(cloud.shape))).ravel()

    pace = np.median(np.abs(flow(0, cloud).reshape(cloud.shape) / radius).max(axis=1))
    if pace == 0:
        raise no_stationary_law("nothing pulls the law back")
    pattern = scipy.sparse.kron(scipy.sparse.eye_array(len(cloud)), np.ones((sde.dim,) * 2), format="csc")
    solver = scipy.integrate.BDF(
        flow, 0, cloud.ravel(), 1e6 / pace, rtol=1e-2, atol=np.tile(scale, POINTS) / 100, jac_sparsity=pattern
    )
    for _ in range(STEPS):
        solver.step()
        if solver.status == "failed" or (np.abs(solver.y.reshape(cloud.shape) - cloud) > 1e6 * radius).any():
            raise no_stationary_law("the drift carries some of the law away to infinity")
        if solver.status == "finished":
            break
    return solver.y.reshape(cloud.shape)
