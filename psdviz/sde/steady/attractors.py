"""Where to look for a stationary law: around everywhere that the drift takes points to."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Normal
from psdviz.sde.equation.noise import Brownian
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Line, Winding
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.steady.density import no_stationary_law

# Points follow the drift from this many times further out than the start; so many, for so many steps.
RADIUS, POINTS, STEPS = 4.0, 60, 1000
# Newton's method looks for equilibria from so many points, out to this many radii.
SEEDS, FURTHEST, NEWTON_STEPS = 300, 1e7, 90
# Wells beyond this many radii are taken to go on without end, if they lie at very different distances.
ENDLESS = 1e4
MAX_EQUILIBRIA = 60
# Newton's method can miss a well with a small basin. So the drift's signs are also read on a grid with so
# many points on an axis, about 3% of their distance apart, which gives at most so many more seeds.
SIGN_POINTS, SIGN_SEEDS = 800, 20
# Attractors are kept this share of the way from an end of the space to the start, and the first grid goes
# about this many e-folds closer.
CLEARANCE, FOLDS_TO_AN_END = 0.1, 2.5


@dataclass(frozen=True)
class Attractors:
    """A `cloud` (n, d) of points on them, and for each stable equilibrium the law of its linearisation."""

    cloud: Array
    wells: list[Normal]

    def mesh(self, start: Mesh) -> Mesh:
        """It covers them all, since one well can hide another."""
        frame, cloud = start.frame, start.frame.to_lines(self.cloud.T, 0.0)
        low, high = cloud.min(axis=1), cloud.max(axis=1)
        margin, grids = frame.scales(0.0), start.grids
        if not frame.stretched:
            margin = 3 * np.min([margin, *(well.std for well in self.wells[:1])], axis=0)
            grids = (np.linspace(-1.49, 1.51, 32),) * len(grids)
        bounded = np.array([space.is_bounded for space in frame.spaces])
        log_scale = np.log((high - low) / 2 + np.where(bounded, FOLDS_TO_AN_END, margin))[:, None]
        # A circle is covered whole.
        spaces = tuple(
            Winding(*one.bounds, ends=one.ends) if one.is_periodic else one for one in frame.spaces
        )
        covering = Mesh(
            replace(frame, centre=((low + high) / 2)[:, None], log_scale=log_scale, spaces=spaces), grids
        )
        closed = covering.closed_up(0.0, share=0)
        return closed.resized(covering.shape)


def attractors(sde: SDE, mesh: Mesh) -> Attractors:
    """`mesh` suits the start. Raises if the drift lets the law spread or escape for ever."""
    spaces = mesh.frame.spaces
    if targets := [target for term in sde.noise_terms.jumps for target in term.targets]:
        return Attractors(np.array(targets), [])  # Resetting holds a law together, whatever the drift.
    low, centre, high = np.array([mesh.frame.to_state(a, np.array([-1.0, 0, 1])) for a in range(sde.dim)]).T
    if all(type(space) is Line for space in spaces):
        return _attractors(sde, centre, mesh.frame.scales(0.0))
    box = np.array([space.bounds for space in spaces])
    centre = np.array([space.folded(x) for space, x in zip(spaces, centre, strict=True)])
    box = np.where(np.isfinite(box), (1 - CLEARANCE) * box + CLEARANCE * centre[:, None], box)
    found = _attractors(_confined(sde, box, centre, (high - low) / 2), centre, (high - low) / 2)
    return Attractors(found.cloud.clip(*box.T), [])


def _confined(sde: SDE, box: Array, centre: Array, scale: Array) -> SDE:
    """An equation on the whole space, whose drift is that of `sde` in the box, and pulls back into it."""
    near = np.clip(centre + scale * np.vstack([np.eye(sde.dim), -np.eye(sde.dim)]), *box.T)
    diffusion = sde.noise_terms.diffusion_at(centre, 0.0).diagonal()
    pull = 10 * (np.abs(sde.drift_at(near)) / scale + diffusion / scale**2).max()

    def drift(points: Array, t: float) -> Array:
        inside = points.clip(*box.T)
        return sde.drift_at(inside) - pull * (points - inside)

    return SDE(drift, Brownian(np.sqrt(2 * diffusion)), Normal(centre, scale))


def _attractors(sde: SDE, centre: Array, scale: Array) -> Attractors:
    radius = RADIUS * (np.abs(centre) + scale)
    # A fixed scatter over radii and directions; it is no random choice of the user's.
    scatter = np.random.default_rng(0).standard_normal((SEEDS, sde.dim))

    def scattered(count: int, least: float, most: float) -> Array:
        return centre + radius * scatter[:count] * np.geomspace(least, most, count)[:, None]

    with np.errstate(all="ignore"):
        _require_contraction(sde, scattered(POINTS, 1e-2, 1e4), scale)
        seeds = np.vstack([scattered(SEEDS, 0.03, FURTHEST), _nullcline_crossings(sde, centre, radius)])
        equilibria = _equilibria(sde, seeds, scale)
        rates, modes = np.linalg.eig(_jacobians(sde, equilibria, scale))
    fastest, distance = rates.real.max(axis=1), np.abs((equilibria - centre) / radius).max(axis=1)
    far = distance[(fastest <= 1e-9 * np.abs(rates).max(initial=0)) & (distance > ENDLESS)]
    if len(far) and far.max() > 3 * far.min() and not sde.noise_terms.jumps:
        raise no_stationary_law("its wells, or flat ground, go on without end, and the law spreads over them")
    near = np.argsort(distance)[: min(MAX_EQUILIBRIA, (distance < ENDLESS**1.5).sum())]
    radius = np.maximum(radius, 2 * np.abs(equilibria[near] - centre).max(axis=0, initial=0))
    # The way out of a saddle leads to the next well, or to infinity.
    exits = 0.01 * scale.min() * modes[near, :, rates[near].real.argmax(axis=1)].real
    starts = np.vstack([scattered(POINTS, 0.03, 1), equilibria[near] + exits, equilibria[near] - exits])
    wells = [_linearised(sde, x, scale) for x in equilibria[near][fastest[near] < 0]]
    return Attractors(_settled(sde, starts, radius, scale), [well for well in wells if well])


def _drift(sde: SDE, points: Array) -> Array:
    return np.nan_to_num(sde.drift_at(np.nan_to_num(points)), posinf=1e150, neginf=-1e150)


def _jacobians(sde: SDE, points: Array, scale: Array) -> Array:
    steps = 1e-4 * scale + 1e-11 * np.abs(points)
    columns = [
        (_drift(sde, points + steps * way) - _drift(sde, points - steps * way)) for way in np.eye(sde.dim)
    ]
    return np.stack(columns, axis=2) / (2 * steps[:, None])


def _nullcline_crossings(sde: SDE, centre: Array, radius: Array) -> Array:
    """The middles (n, d) of grid cells in which every part of the drift changes its sign."""
    reach = np.arcsinh(RADIUS * ENDLESS)
    lines = centre[:, None] + np.outer(radius / RADIUS, np.sinh(np.linspace(-reach, reach, SIGN_POINTS)))
    crossed = np.ones((SIGN_POINTS - 1,) * sde.dim, bool)
    for part in sde.drift_on(np.ix_(*lines), 0.0):
        some = every = np.broadcast_to(part > 0, (SIGN_POINTS,) * sde.dim)
        for _ in range(sde.dim):
            some, every = (some[1:] | some[:-1]).T, (every[1:] & every[:-1]).T
        crossed &= some & ~every
    cells = np.argwhere(crossed)
    cells = cells[:: len(cells) // SIGN_SEEDS + 1]
    return np.take_along_axis((lines[:, 1:] + lines[:, :-1]).T / 2, cells, axis=0)


def _equilibria(sde: SDE, points: Array, scale: Array) -> Array:
    """The different places where Newton's method ends, with a drift too weak there to hold the noise."""
    for _ in range(NEWTON_STEPS):
        step = (np.linalg.pinv(_jacobians(sde, points, scale)) @ _drift(sde, points)[..., None])[..., 0]
        points = points - np.clip(step, -np.abs(points) - scale, np.abs(points) + scale)
    diffusion = (
        sde.noise_terms.diffusion_at(points[0], 0.0).trace()
        + sde.noise_terms.spreading_rate(points[0], 0.0, scale.min()) * scale.min() ** 2
    )
    weak = (np.abs(_drift(sde, points)) * (np.abs(points) + scale)).sum(axis=1) < 1e-2 * diffusion
    solved = (np.abs(step) < 1e-6 * scale + 1e-9 * np.abs(points)).all(axis=1) & (
        np.abs(step).sum(axis=1) > 0
    )
    points = points[weak | (solved & (np.linalg.matrix_rank(_jacobians(sde, points, scale)) == sde.dim))]
    return points[np.unique(np.round(points / scale, 2), axis=0, return_index=True)[1]]


def _require_contraction(sde: SDE, points: Array, scale: Array) -> None:
    """Noise adds entropy, so under a stationary law the drift's divergence has a negative mean.

    `points` go from near to far.
    """
    diagonals = _jacobians(sde, points, scale).diagonal(axis1=1, axis2=2)
    if (diagonals.sum(axis=1) >= -1e-4 * np.abs(diagonals).sum(axis=1)).all():
        raise no_stationary_law("the drift has no friction to balance the noise")
    if (diagonals.sum(axis=1) > 0)[-len(points) // 4 :].all():
        raise no_stationary_law("far out, the drift carries the law away to infinity")


def _linearised(sde: SDE, x: Array, scale: Array) -> Normal | None:
    """None where the well is too flat to have such a law, or the noise does not fill it."""
    jacobian = _jacobians(sde, x[None], scale)[0]
    if linalg.eigvals(jacobian).real.max() > -1e-4 * np.abs(jacobian).max():
        return None
    cov = linalg.solve_continuous_lyapunov(jacobian, -2 * sde.noise_terms.diffusion_at(x, 0.0))
    cov = (cov + cov.T) / 2
    return Normal(x, cov=cov) if np.linalg.eigvalsh(cov)[0] > 1e-12 * np.abs(cov).max() else None


def _settled(sde: SDE, cloud: Array, radius: Array, scale: Array) -> Array:
    """The points after the drift has carried them for a long time."""

    def flow(t: float, flat: Array) -> Array:
        return _drift(sde, flat.reshape(cloud.shape)).ravel()

    def speeds(flat: Array) -> Array:
        return np.asarray(np.abs(flow(0, flat).reshape(cloud.shape) / radius).max(axis=1))

    if (pace := np.median(speeds(cloud))) == 0:
        raise no_stationary_law("nothing pulls the law back")
    pattern = scipy.sparse.kron(scipy.sparse.eye_array(len(cloud)), np.ones((sde.dim,) * 2), format="csc")
    solver = scipy.integrate.BDF(
        flow,
        0,
        cloud.ravel(),
        1e6 / pace,
        rtol=1e-2,
        atol=np.tile(scale, len(cloud)) / 100,
        jac_sparsity=pattern,
    )
    for _ in range(STEPS):
        solver.step()
        # The solver also fails where points chatter on a jump of the drift.
        explodes = solver.status == "failed" and speeds(solver.y).max() > 100 * speeds(cloud).max()
        if explodes or (np.abs(solver.y.reshape(cloud.shape) - cloud) > 1e4 * radius).any():
            raise no_stationary_law("the drift carries some of the law away to infinity")
        if solver.status != "running":
            break
    return solver.y.reshape(cloud.shape)
