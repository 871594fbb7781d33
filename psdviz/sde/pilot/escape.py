"""Notice when the law goes where the equation ends: to infinity, or to where it is undefined."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.formula import AXES
from psdviz.sde.operator.stencil import cell_volume, spacing
from psdviz.sde.pilot.mesh import Mesh
from psdviz.sde.pilot.step import NODES, Step

_OUTWARD = np.geomspace(1, 1e6, 61)


def flees(sde: SDE, mesh: Mesh, density: Array, axis: int, side: int, t: float, t_end: float) -> bool:
    """Whether the drift takes what leaves through this side to infinity before `t_end`."""
    rim = np.take(density, -side, axis=axis)
    cell = list(np.unravel_index(np.argmax(rim), np.shape(rim)))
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
        diffusion = sde.forcing.diffusion(ray.T).get((axis, axis), 0.0)
        delays = distance * np.diff(_OUTWARD) / speed[:-1]
        outruns_noise = (speed * distance * _OUTWARD > 10 * diffusion).all()
        return bool(outruns_noise and delays[-1] < 1e-3 * delays.sum() and delays.sum() < t_end - t)


def explosion(t: float, mass: float) -> InputError:
    return InputError(
        f"The drift explodes: by t = {t:.3g}, a probability of {mass:.1g} is on its way to infinity. "
        "Add a term that pulls back, or shorten t_end.",
        "drift",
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
    noise = sde.forcing.formula
    culprit = "sigma" if noise and not np.isfinite(noise(point, 0.0)) else "drift"
    for pole in filter(np.isfinite, poles):
        if abs(frame.to_model(0, pole, t)[0] - mesh.grids[0][cell[0]]) < 8 * spacing(mesh.grids[0]):
            point[0] = pole
    place = ", ".join(f"{name} = {value + 0.0:.3g}" for name, value in zip(AXES, point, strict=False))
    raise InputError(
        f"The {culprit} is undefined or infinite near {place}, where the law is at t = {t:.3g}. "
        "Define it there, or keep the law away from there.",
        culprit,
    )
