"""Notice barriers that a moving grid cannot see across: a flux of e⁻⁵⁰ is lost in rounding."""

from dataclasses import replace

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.messages import marked
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.evolution import Monitor, Trial
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import Coefficients
from psdviz.sde.meshes.potential import log_density, log_pieces, log_resistivity

# In units of the noise's energy: a barrier that a grid resolves badly, and a climb that no mass makes.
HIGH_BARRIER, OUT_OF_REACH = 11.0, 28.0
# The potential is surveyed at so many points, out to sinh of this many widths of the law.
SURVEY_POINTS, SURVEY_REACH = 2**14 + 1, 9.0
# Counted in the times that the law takes to relax within its wells: when the solver looks for barriers, and
# a horizon so long that rounding would spoil an implicit step even without one.
SETTLED, ENDLESS = 200, 1e10
# The times at which an equation with t is frozen, to look for barriers.
SURVEYS = 24
REMEDY = (
    "The law may cross a barrier of {:.0f} times the noise's energy, too rarely for a grid to follow. "
    "Shorten `t_end`, or use more noise."
)


class RareCrossing(Exception):
    """The rest needs the generator, whose rates keep their precision."""


class Barriers(Monitor):
    """Once the law has settled in its wells, what is left to happen may be too rare for this grid."""

    relaxations = 0.0

    def record(self, trial: Trial) -> None:
        run, t_end = self.evolution, self.problem.t_end
        if self.relaxations >= SETTLED or run.t == t_end:
            return
        rate = relaxation_rate(trial.mesh, trial.step.field, run.density, run.t)
        self.relaxations += rate * trial.mesh.frame.span
        if self.relaxations < SETTLED or rate * t_end < 2 * SETTLED:
            return
        times = np.linspace(run.t, t_end, SURVEYS) if self.sde.depends_on_time else [run.t]
        crossing, barrier = max(survey(self.sde, run.mesh, run.density, t, rate, t_end) for t in times)
        if crossing < run.accuracy and rate * t_end < ENDLESS:
            return
        if not self.sde.depends_on_time:
            raise RareCrossing
        if barrier > -np.log(run.accuracy / run.emphasis.most) - 4:
            run.history.leave_unresolved(crossing, marked(REMEDY.format(barrier)))


def relaxation_rate(mesh: Mesh, field: Coefficients, density: Array, t: float) -> float:
    """D times the Fisher information, which is the rate at which diffusion smooths the law."""
    diffusion = (field.diffusion.get((0, 0), 0.0) + 0 * field.velocity[0])[-1, 1:]
    held, root = (density > 1e-4 * density.max()), np.sqrt(np.maximum(density, 0))
    slopes = np.diff(root)
    if mesh.frame.spaces[0].has_wall:
        # The coordinate gives the density a slope towards a wall, which is no sign of change.
        jacobian = np.sqrt(mesh.frame.local_map(0, mesh.grids[0], t).jacobian + 0 * root)
        slopes, held = np.diff(root / jacobian) * jacobian[1:], held & ~mesh.next_to_walls(0, t).any(axis=0)
    return float(4 * diffusion @ np.square(slopes * held[1:]) / spacing(mesh.grids[0]))


def survey(sde: SDE, mesh: Mesh, density: Array, t: float, rate: float, t_end: float) -> tuple[float, float]:
    """A bound on the chance of crossing a high barrier, and the highest. It is tried at about this `rate`."""
    relaxations = rate * t_end
    frame = replace(mesh.frame, stretched=True, magnification=0.0)
    grid = np.linspace(-SURVEY_REACH, SURVEY_REACH, SURVEY_POINTS)
    potential, z = -log_density(sde, frame, grid, t), np.sinh(grid)
    occupied = mesh.frame.unstretch(mesh.grids[0][density > 1e-6 * density.max()])[0]
    peak = np.abs(z - mesh.frame.unstretch(mesh.grids[0][density.argmax()])[0]).argmin()
    barrier = crossing = 0.0
    for side, way in enumerate((-1, 1)):
        ahead = np.nan_to_num(potential[peak::way], nan=np.inf, posinf=1e300)
        if isinstance(frame.spaces[0].ends[side], Absorbed):
            height = _log_time_to_wall(sde, frame, grid[peak::way], -ahead, t) + np.log(rate)
            if height > HIGH_BARRIER:
                barrier, crossing = max(barrier, height), crossing + relaxations * np.exp(-height)
            continue
        climb = ahead - np.minimum.accumulate(ahead)
        stops = (climb > OUT_OF_REACH + np.log(relaxations)) & (way * (z[peak::way] - occupied[-side]) > 0)
        last = stops.argmax() if stops.any() else len(ahead) - 1
        tops = (
            np.flatnonzero((climb[1:last] > climb[: last - 1]) & (climb[1:last] >= climb[2 : last + 1])) + 1
        )
        high = climb[tops][climb[tops] > HIGH_BARRIER]
        barrier, crossing = max(barrier, high.max(initial=0)), crossing + relaxations * np.exp(-high).sum()
    return min(crossing, 1.0), barrier


def _log_time_to_wall(sde: SDE, frame: Frame, path: Array, log: Array, t: float) -> float:
    """Roughly, on a `path` from a well to an absorbing wall, with this log of the stationary density."""
    w = frame.centre[0, 0] + frame.scales(t)[0] * frame.unstretch(path)[0]
    low, high = frame.spaces[0].at(t).limits
    kept = max(int(np.argmin(np.append((w > low) & (w < high), False))), 2)
    pieces = log_pieces(log_resistivity(sde, frame, path[:kept], log[:kept], t), path[:kept])
    resistance = np.logaddexp.accumulate(pieces[::-1])[::-1]
    return float(special.logsumexp(log[: kept - 1] + resistance) + np.log(2 * abs(path[1] - path[0])))
