"""Where to look for a stationary law: around everywhere that the drift takes points to."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import sharp_places
from psdviz.sde.equation.initial import Normal
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Winding
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.steady.density import no_stationary_law
from psdviz.sde.steady.scaled import Scaled

# Points follow the drift from this many times further out than the start; so many, for so many steps.
RADIUS, POINTS, STEPS = 4.0, 60, 1000
# Newton's method looks for equilibria from so many points, out to this many radii.
SEEDS, FURTHEST, NEWTON_STEPS, DOWNHILL_STEPS = 300, 1e7, 90, 30
# Wells beyond this many radii are taken to go on without end, if they lie at very different distances.
ENDLESS = 1e4
MAX_EQUILIBRIA = 60
FLAT_WELL = 30
# A well with a spread of fewer cells than this lies between them. Its depth is found from so many cells away.
UNSEEN_CELLS, RAY_CELLS = 0.4, 2
# Newton's method can miss a well with a small basin. So the drift's signs are also read on a grid with so
# many points on an axis, about 3% of their distance apart, which gives at most so many more seeds.
SIGN_POINTS, SIGN_SEEDS = 800, 20
# Attractors are kept this share of the way from an end of the space to the start, and the first grid goes
# about this many e-folds closer.
CLEARANCE, FOLDS_TO_AN_END = 0.1, 2.5
# The drift is read far closer, as what turns a path back may lie there.
READ_CLEARANCE = 1e-7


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
            # A well that is nearly flat at its bottom has a far wider linearisation than law.
            margin = 3 * (
                np.minimum(np.max([well.std for well in self.wells], axis=0), FLAT_WELL * margin)
                if self.wells
                else margin
            )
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

    def unseen(self, sde: SDE, mesh: Mesh, density: Array) -> float:
        """The share of the law in wells that lie between the cells, by Laplace's method."""
        frame, mass = mesh.frame, 0.0
        for well in self.wells:
            places = np.array([frame.to_model(axis, well.mean[axis]) for axis in (0, 1)], float)
            cell = np.array([spacing(grid) for grid in mesh.grids]) / places[:, 1]
            if (well.std > UNSEEN_CELLS * cell).all():
                continue
            inverse, shares = (
                np.linalg.pinv(sde.noise_terms.diffusion_at(well.mean, 0.0)),
                np.geomspace(1e-9, 1, 400),
            )
            ways = RAY_CELLS * np.vstack([np.diag(cell), -np.diag(cell)])
            depths = [
                -np.trapezoid(sde.drift_at(well.mean + np.outer(shares, way)) @ inverse @ way, shares)
                for way in ways
            ]
            cells = [
                (frame.to_model(a, well.mean[a] + ways[:, a])[0] - grid[0]) / spacing(grid)
                for a, grid in enumerate(mesh.grids)
            ]
            around = (
                np.maximum(scipy.ndimage.map_coordinates(np.abs(density), cells, order=1), 1e-300)
                * places[:, 1].prod()
            )
            mass += (
                np.exp(min(np.median(np.log(around) + depths), 600))
                * 2
                * np.pi
                * np.sqrt(np.linalg.det(well.cov))
            )
        return float(mass / (1 + mass))


def attractors(sde: SDE, mesh: Mesh) -> Attractors:
    """`mesh` suits the start. Raises if the drift lets the law spread or escape for ever."""
    spaces = mesh.frame.spaces
    if targets := [target for term in sde.noise_terms.jumps for target in term.targets]:
        return Attractors(np.array(targets), [])  # Resetting holds a law together, whatever the drift.
    low, centre, high = np.array([mesh.frame.to_state(a, np.array([-1.0, 0, 1])) for a in range(sde.dim)]).T
    box = np.array([space.bounds for space in spaces], float)
    centre = np.array([space.folded(x) for space, x in zip(spaces, centre, strict=True)])
    with np.errstate(all="ignore"):
        clear, read = (
            np.where(np.isfinite(box), (1 - share) * box + share * centre[:, None], box)
            for share in (CLEARANCE, READ_CLEARANCE)
        )
        if np.isfinite(box).all():  # Walls hold the law, whatever the drift.
            return Attractors(clear.T, [])
        found = _found(Scaled(sde, centre, (high - low) / 2, read))
    return replace(found, cloud=found.cloud.clip(*clear.T))


def _found(scaled: Scaled) -> Attractors:
    radius = np.full(len(scaled.centre), RADIUS * (np.abs(scaled.centre / scaled.lengths).max() + 1))
    # A fixed scatter over radii and directions; it is no random choice of the user's.
    scatter = np.random.default_rng(0).standard_normal((SEEDS, len(radius)))

    def scattered(count: int, least: float, most: float) -> Array:
        return radius * scatter[:count] * np.geomspace(least, most, count)[:, None]

    _require_contraction(scaled, scattered(POINTS, 1e-2, 1e4))
    searched = scaled.to_state(np.outer([-1, 1.01], ENDLESS * radius)).T
    bumps = (sharp_places(scaled.sde.formulas, searched) - scaled.centre) / scaled.lengths
    seeds = np.vstack(
        [scattered(SEEDS, 0.03, FURTHEST), _nullcline_crossings(scaled, radius), _downhill(scaled, bumps)]
    )
    equilibria = _equilibria(scaled, seeds)
    rates, modes = np.linalg.eig(scaled.jacobians(equilibria))
    fastest, distance = rates.real.max(axis=1), np.abs(equilibria / radius).max(axis=1)
    far = distance[(fastest <= 1e-9 * np.abs(rates).max(initial=0)) & (distance > ENDLESS)]
    if len(far) and far.max() > 3 * far.min() and not scaled.sde.noise_terms.jumps:
        raise no_stationary_law("its wells, or flat ground, go on without end, and the law spreads over them")
    near = np.argsort(distance)[: min(MAX_EQUILIBRIA, (distance < ENDLESS**1.5).sum())]
    radius = np.maximum(radius, 2 * np.abs(equilibria[near]).max(initial=0))
    # The way out of a saddle leads to the next well, or to infinity.
    exits = 0.01 * modes[near, :, rates[near].real.argmax(axis=1)].real
    starts = np.vstack([scattered(POINTS, 0.03, 1), equilibria[near] + exits, equilibria[near] - exits])
    cloud = scaled.to_state(_settled(scaled, starts, radius))
    wells = [_linearised(scaled, z) for z in equilibria[near][fastest[near] < 0]]
    return Attractors(cloud, [well for well in wells if well and np.isinf(scaled.box).all()])


def _downhill(scaled: Scaled, z: Array) -> Array:
    """From a narrow well's flank, Newton's method would leap out of it.

    Short steps with the drift lead in.
    """
    for _ in range(DOWNHILL_STEPS if len(z) else 0):
        z = z + scaled.drift(z) / (4 * np.linalg.norm(scaled.jacobians(z), axis=(1, 2))[:, None] + 1e-300)
    return z


def _nullcline_crossings(scaled: Scaled, radius: Array) -> Array:
    """The middles (n, d) of grid cells in which every part of the drift changes its sign."""
    reach, dim = np.arcsinh(RADIUS * ENDLESS), len(radius)
    lines = np.outer(radius / RADIUS, np.sinh(np.linspace(-reach, reach, SIGN_POINTS)))
    crossed = np.ones((SIGN_POINTS - 1,) * dim, bool)
    for part in scaled.sde.drift_on(np.ix_(*scaled.to_state(lines.T).clip(*scaled.box.T).T), 0.0):
        some = every = np.broadcast_to(part > 0, (SIGN_POINTS,) * dim)
        for _ in range(dim):
            some, every = (some[1:] | some[:-1]).T, (every[1:] & every[:-1]).T
        crossed &= some & ~every
    cells = np.argwhere(crossed)
    cells = cells[:: len(cells) // SIGN_SEEDS + 1]
    return np.take_along_axis((lines[:, 1:] + lines[:, :-1]).T / 2, cells, axis=0)


def _equilibria(scaled: Scaled, z: Array) -> Array:
    """The different places where Newton's method ends, with a drift too weak there to hold the noise."""
    for _ in range(NEWTON_STEPS):
        step = (np.linalg.pinv(scaled.jacobians(z)) @ scaled.drift(z)[..., None])[..., 0]
        z = z - np.clip(step, -np.abs(z) - 1, np.abs(z) + 1)
    weak = (np.abs(scaled.drift(z)) * (np.abs(z) + 1)).sum(axis=1) < 1e-2 * scaled.diffusion(z[0]).trace()
    solved = (np.abs(step) < 1e-6 + 1e-9 * np.abs(z)).all(axis=1) & (np.abs(step).sum(axis=1) > 0)
    # On a slow curve the steps are tiny too, since they leave out the direction that rounding hides.
    z = z[weak | (solved & (np.linalg.matrix_rank(scaled.jacobians(z), rtol=1e-13) == z.shape[1]))]
    return z[np.unique(np.round(z, 2), axis=0, return_index=True)[1]]


def _require_contraction(scaled: Scaled, z: Array) -> None:
    """Noise adds entropy, so under a stationary law the drift's divergence has a negative mean.

    The points go from near to far.
    """
    diagonals = scaled.jacobians(z).diagonal(axis1=1, axis2=2)
    if (diagonals.sum(axis=1) >= -1e-4 * np.abs(diagonals).sum(axis=1)).all():
        raise no_stationary_law("the drift has no friction to balance the noise")
    if (diagonals.sum(axis=1) > 0)[-len(z) // 4 :].all():
        raise no_stationary_law("far out, the drift carries the law away to infinity")


def _linearised(scaled: Scaled, z: Array) -> Normal | None:
    """None where the well is too flat to have such a law, or the noise does not fill it."""
    jacobian = scaled.jacobians(z[None])[0]
    if linalg.eigvals(jacobian).real.max() > -1e-4 * np.abs(jacobian).max():
        return None
    cov = linalg.solve_continuous_lyapunov(jacobian, -2 * scaled.diffusion(z))
    cov = (cov + cov.T) / 2
    if not np.linalg.eigvalsh(cov)[0] > 1e-12 * np.abs(cov).max():
        return None
    return Normal(scaled.to_state(z), cov=cov * np.outer(scaled.lengths, scaled.lengths))


def _settled(scaled: Scaled, cloud: Array, radius: Array) -> Array:
    """The points after the drift has carried them for a long time."""

    def flow(t: float, flat: Array) -> Array:
        return scaled.drift(flat.reshape(cloud.shape)).ravel()

    def speeds(flat: Array) -> Array:
        return np.asarray(np.abs(flow(0, flat).reshape(cloud.shape) / radius).max(axis=1))

    if (pace := np.median(speeds(cloud))) == 0:
        raise no_stationary_law("nothing pulls the law back")
    pattern = scipy.sparse.kron(scipy.sparse.eye_array(len(cloud)), np.ones((len(radius),) * 2), format="csc")
    solver = scipy.integrate.BDF(
        flow,
        0,
        cloud.ravel(),
        1e6 / pace,
        rtol=1e-2,
        atol=1e-2,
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
