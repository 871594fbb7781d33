"""Notice when the law goes where the equation ends: to infinity, or to where it is undefined."""

import itertools

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.messages import Term
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import LARGEST_LOG
from psdviz.sde.equation.state_space import StateSpace
from psdviz.sde.errors import SHORTEN, InputError
from psdviz.sde.grid.evolution import Monitor, Trial
from psdviz.sde.grid.steppers.base import NODES, Step
from psdviz.sde.meshes.densities import cell_volume, spacing
from psdviz.sde.meshes.mesh import Mesh

_OUTWARD = np.geomspace(1, 1e6, 61)
BLOW_UP_STEPS, CHATTER_STEPS = 2000, 50
LARGEST = np.exp(LARGEST_LOG)
REMEDIES = ("add a term that pulls back", SHORTEN)
CRAMPED_REMEDY = (
    "Part of the law is closer to {} = {:.6g} than floating-point numbers can tell. Put that end at 0."
)
# The share of `tol` that may escape to infinity, or be where the equation is undefined.
STRAY_SHARE = 0.2
# After this much work, in nominal seconds, the solver checks whether it is chasing an explosion.
SUSPICIOUS_WORK = 1.0


class Escape(Monitor):
    work = 0.0
    # The sides (d, 2) through which the last step lost mass that no wider grid would keep.
    exits: Array

    def spent(self, work: float) -> None:
        run, self.work = self.evolution, self.work + work
        if self.work - work <= SUSPICIOUS_WORK < self.work:
            require_no_blow_up(self.sde, run.mesh, run.density, run.t, self.problem.t_end)

    def inspect(self, trial: Trial) -> None:
        run, mesh, indicators = self.evolution, trial.mesh, trial.indicators
        self.exits = self.problem.space.reachable.copy()
        open_ends = ~self.exits & ~self.problem.space.absorbing
        indicators.too_narrow |= (trial.step.lost(mesh.frame.span) > run.accuracy) & open_ends
        for axis, side in np.argwhere(indicators.cramped & open_ends):
            remedy = CRAMPED_REMEDY.format(AXES[axis], mesh.frame.spaces[axis].bounds[side])
            run.history.leave_unresolved(indicators.edge_mass[axis, side], remedy)
        walled = np.array([[end.is_wall for end in space.ends] for space in mesh.frame.spaces])
        for axis, side in np.argwhere(indicators.too_narrow & ~self.exits & ~walled):
            if flees(self.sde, mesh, trial.step.values[-1], axis, side, run.t, self.problem.t_end):
                self.exits[axis, side], indicators.too_narrow[axis, side] = True, False

    def record(self, trial: Trial) -> None:
        run, space, allowed = self.evolution, self.problem.space, STRAY_SHARE * self.problem.tol
        require_defined(self.sde, trial.mesh, trial.step, space.poles, max(allowed, 3 * run.accuracy))
        require_representable(trial.mesh, run.t)
        if self.sde.noise_terms.formulas:
            occupied = run.density.ravel() > allowed * run.density.max()
            self.sde.noise_terms.require_valid(run.mesh.points(run.t)[occupied], run.t)
        lost = trial.step.lost(trial.mesh.frame.span) * self.exits
        run.history.escaped += lost.sum()
        if run.history.escaped > allowed:
            raise loss(space, lost, run.t, run.history.escaped)


def flees(sde: SDE, mesh: Mesh, density: Array, axis: int, side: int, t: float, t_end: float) -> bool:
    """Whether the drift takes what leaves through this side to infinity before `t_end`."""
    edge = np.take(density, -side, axis=axis)
    cell = [int(index) for index in np.unravel_index(np.argmax(edge), np.shape(edge))]
    cell.insert(axis, -side)
    centre = np.array([mesh.frame.to_state(a, 0.0, t) for a in range(sde.dim)])
    point = np.array([mesh.frame.to_state(a, grid[cell[a]], t) for a, grid in enumerate(mesh.grids)])
    distance = np.linalg.norm(point - centre)
    direction = (point - centre) / distance
    if sde.dim > 1:
        # Blow-up follows the fastest axis, whatever the direction that the mass left in.
        direction = np.eye(sde.dim)[axis] * (2 * side - 1)
    ray = point + np.outer(distance * (_OUTWARD - 1), direction)
    with np.errstate(all="ignore"):
        speed = np.min([sde.drift_at(ray, time) @ direction for time in np.linspace(t, t_end, 5)], axis=0)
        diffusion = sde.noise_terms.diffusion(ray.T, t).get((axis, axis), 0.0)
        delays = distance * np.diff(_OUTWARD) / speed[:-1]
        outruns_noise = (speed * distance * _OUTWARD > 10 * diffusion).all()
        return bool(outruns_noise and delays[-1] < 1e-3 * delays.sum() and delays.sum() < t_end - t)


def require_no_blow_up(sde: SDE, mesh: Mesh, density: Array, t: float, t_end: float) -> None:
    """Follow the drift from the law's outermost points. This finds a blow-up along a curve, too."""
    if sde.walls:
        # A wall may stop what the drift alone would carry off.
        return
    cells = np.argwhere(density > 1e-3 * density.max())
    points = np.column_stack(
        [mesh.frame.to_state(a, grid[cells[:, a]], t) for a, grid in enumerate(mesh.grids)]
    )
    size = np.abs(points).max(axis=0)
    ways = np.array(list(itertools.product((-1, 1), repeat=sde.dim)))

    def drift(time: float, x: Array) -> Array:
        return np.nan_to_num(sde.drift_at(np.nan_to_num(x), time)[0])

    for start in points[np.unique((points / size @ ways.T).argmax(axis=0))]:
        # LSODA would be faster, but before SciPy 1.17 two threads cannot use it at once.
        solver = scipy.integrate.BDF(drift, t, start, t_end, rtol=1e-4, atol=1e-6 * size)
        earlier = t, start
        for count in range(1, BLOW_UP_STEPS + 1):
            solver.step()
            reach = np.abs(solver.y / size).max()
            if solver.status != "running" or reach > 1e12:
                break
            if count % CHATTER_STEPS == 0:
                # On a jump of the drift, a path can chatter for ever and go nowhere.
                moved = np.abs((solver.y - earlier[1]) / size).max()
                if moved < 1e-3 and solver.t - earlier[0] < 1e-4 * (t_end - t):
                    break
                earlier = solver.t, solver.y.copy()
        # Exponential growth takes as long for its last decade as for any other.
        if reach > 1e6 and np.abs(drift(solver.t, solver.y) / size).max() * (solver.t - t) > 1e3 * reach:
            raise InputError(
                f"The drift explodes: it takes part of the law to infinity by t = {solver.t:.3g}.",
                "drift",
                REMEDIES,
            )


def loss(space: StateSpace, lost: Array, t: float, mass: float) -> InputError:
    """The error for a law that has left through exits, by the mass (d, 2) that each took in the last step."""
    axis, side = np.unravel_index(lost.argmax(), lost.shape)
    if space.reachable[axis, side]:
        return space.reaching(int(axis), int(side), f"By t = {t:.3g}, a probability of {mass:.1g} of the law")
    return InputError(
        f"The drift explodes: by t = {t:.3g}, a probability of {mass:.1g} is on its way to infinity.",
        "drift",
        REMEDIES,
    )


def require_representable(mesh: Mesh, t: float) -> None:
    for axis, (grid, space) in enumerate(zip(mesh.grids, mesh.frame.spaces, strict=True)):
        centre, scale, _, _ = mesh.frame.placement(axis, t)
        w = centre + scale * mesh.frame.unstretch(grid[[0, -1]])[0]
        if not np.abs(w).max() < (LARGEST_LOG if space.is_bounded else LARGEST):
            raise InputError(
                f"By t = {t:.3g}, {AXES[axis]} grows or shrinks beyond what floating-point numbers can "
                f"follow, which is about 1e±{np.log10(LARGEST):.0f}.",
                "t_end",
                [SHORTEN, "write the equation for its logarithm"],
            )


def require_defined(sde: SDE, mesh: Mesh, step: Step, poles: tuple[float, float], allowed: float) -> None:
    """Raise if more than `allowed` of the mass is where the equation is undefined, or next to a pole."""
    frame, undefined = mesh.frame, step.field.undefined
    times = frame.start + frame.span * NODES
    if np.isfinite(poles).any():
        x = frame.to_state(0, mesh.grids[0] + 0 * times[:, None], times[:, None])
        beyond = (x <= poles[0]) | (x >= poles[1])
        undefined = beyond if undefined is None else undefined | beyond
    if undefined is None:
        return
    masses = (step.values * undefined).reshape(len(times), -1) * cell_volume(mesh.grids)
    late = masses.sum(axis=1) > allowed
    if not late.any():
        return
    t, cell = times[late.argmax()], np.unravel_index(masses[late.argmax()].argmax(), undefined.shape[1:])
    point = np.array([frame.to_state(axis, grid[cell[axis]], t) for axis, grid in enumerate(mesh.grids)])
    culprit = "drift" if np.isfinite(sde.noise_terms.diffusion_at(point, t)).all() else "sigma"
    for pole in filter(np.isfinite, poles):
        if abs(frame.to_model(0, pole, t)[0] - mesh.grids[0][cell[0]]) < 8 * spacing(mesh.grids[0]):
            point[0] = pole
    place = ", ".join(f"{name} = {value + 0.0:.3g}" for name, value in zip(AXES, point, strict=False))
    raise InputError(
        [
            Term(f"The {culprit}", culprit),
            f" is undefined or infinite near {place}, where the law is at t = {t:.3g}. "
            "Define it there, or keep the law away from there.",
        ],
        culprit,
    )
