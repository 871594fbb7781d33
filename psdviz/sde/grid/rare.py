"""Very long horizons on a line, over which the law crosses barriers that its grid cannot see.

A flux of e⁻⁵⁰ is lost in the rounding of any difference. But Brownian motion between neighbouring cells is a
birth–death chain whose rates are integrals of the potential, and the chain's transition matrix can be squared
without a subtraction. That keeps every rate's relative precision, and doubles the time with each product.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.budget import Spend
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import Coefficients, on_mesh
from psdviz.sde.grid.pilot import AcceptedStep
from psdviz.sde.grid.steady.potential import log_density, log_pieces, log_resistivity
from psdviz.sde.grid.steppers.base import NODES

# In units of the noise's energy: a barrier that a grid resolves badly, and a climb that no mass makes.
HIGH_BARRIER, OUT_OF_REACH = 11.0, 28.0
# The potential is surveyed at so many points, out to sinh of this many widths of the law.
SURVEY_POINTS, SURVEY_REACH = 2**14 + 1, 9.0
# The chain's cells to a well's standard deviation, at an accuracy of 1e-5; their limits; and the points of
# the quadrature in each.
CELLS_PER_WIDTH, MIN_CELLS, MAX_CELLS, PER_CELL = 4.0, 80, 900, 8
# A step is known at this many even intervals, which give the polynomial through them.
INTERVALS = 8
# The chain's products have a floor, so it follows no smaller share of survivors than about this.
LEAST_LOG_SURVIVAL = -40.0
_TO_NODES = np.vander(NODES, INTERVALS + 1) @ np.linalg.inv(np.vander(np.linspace(0, 1, INTERVALS + 1)))


@dataclass(frozen=True)
class Landscape:
    """What lies within reach of a law by the horizon."""

    # In the frame's unstretched coordinate. An end is infinite if nothing holds the law back on that side.
    ends: Array
    # The highest barrier that it may cross, and a bound on the probability that it does.
    barrier: float
    crossing: float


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


def survey(sde: SDE, mesh: Mesh, density: Array, t: float, rate: float, t_end: float) -> Landscape:
    """With the equation frozen at t. The law attempts any barrier at about this `rate`."""
    relaxations = rate * t_end
    frame = replace(mesh.frame, stretched=True, magnification=0.0)
    grid = np.linspace(-SURVEY_REACH, SURVEY_REACH, SURVEY_POINTS)
    potential, z = -log_density(sde, frame, grid, t), np.sinh(grid)
    occupied = mesh.frame.unstretch(mesh.grids[0][density > 1e-6 * density.max()])[0]
    peak = np.abs(z - mesh.frame.unstretch(mesh.grids[0][density.argmax()])[0]).argmin()
    ends, barrier, crossing = np.array([-np.inf, np.inf]), 0.0, 0.0
    for side, way in enumerate((-1, 1)):
        ahead = np.nan_to_num(potential[peak::way], nan=np.inf, posinf=1e300)
        if isinstance(frame.spaces[0].ends[side], Absorbed):
            height, share = _to_wall(sde, frame, grid[peak::way], -ahead, t)
            if (height := height + np.log(rate)) > HIGH_BARRIER:
                barrier, crossing = max(barrier, height), crossing + relaxations * np.exp(-height)
            ends[side] = z[peak::way][np.flatnonzero(share > share.max() - OUT_OF_REACH).max()]
            continue
        climb = ahead - np.minimum.accumulate(ahead)
        stops = (climb > OUT_OF_REACH + np.log(relaxations)) & (way * (z[peak::way] - occupied[-side]) > 0)
        last = stops.argmax() if stops.any() else len(ahead) - 1
        tops = (
            np.flatnonzero((climb[1:last] > climb[: last - 1]) & (climb[1:last] >= climb[2 : last + 1])) + 1
        )
        high = climb[tops][climb[tops] > HIGH_BARRIER]
        barrier, crossing = max(barrier, high.max(initial=0)), crossing + relaxations * np.exp(-high).sum()
        if stops.any():
            # Past the last top, the chain need only reach as far as the mass does.
            first = tops[-1] + ahead[tops[-1] : last + 1].argmin() if len(tops) else 0
            beyond = (climb[first:] > OUT_OF_REACH) & (way * (z[peak::way][first:] - occupied[-side]) > 0)
            ends[side] = z[peak::way][first + beyond.argmax()]
    return Landscape(ends, barrier, min(crossing, 1.0))


def _to_wall(sde: SDE, frame: Frame, path: Array, log: Array, t: float) -> tuple[float, Array]:
    """On a `path` from a well to an absorbing wall, with this log of the stationary density along it.

    The logs of the mean time to the wall, roughly, and of the density that the wall leaves at each point.
    """
    resistance = _resistance_ahead(sde, frame, path, log, t)
    share = log[: len(resistance)] + resistance
    return float(special.logsumexp(share) + np.log(2 * abs(path[1] - path[0]))), share


def _resistance_ahead(sde: SDE, frame: Frame, path: Array, log: Array, t: float) -> Array:
    """log ∫ du/(D π) from each point of a path to the wall, for as far as x can be told from the wall."""
    w = frame.centre[0, 0] + frame.scales(t)[0] * frame.unstretch(path)[0]
    low, high = frame.spaces[0].at(t).limits
    kept = max(int(np.argmin(np.append((w > low) & (w < high), False))), 2)
    pieces = log_pieces(log_resistivity(sde, frame, path[:kept], log[:kept], t), path[:kept])
    return np.logaddexp.accumulate(pieces[::-1])[::-1]


def chain_mesh(sde: SDE, mesh: Mesh, ends: Array, accuracy: float) -> Mesh | None:
    """A fixed mesh over `ends` that resolves every well, or None if that takes too many cells."""
    if not np.isfinite(ends).all():
        return None
    frame, fine = replace(mesh.frame, stretched=False), np.linspace(ends[0], ends[1], PER_CELL * MAX_CELLS)
    log = log_density(sde, frame, fine, 0.0)
    wells = np.flatnonzero((log[1:-1] > log[:-2]) & (log[1:-1] >= log[2:]))
    width = spacing(fine) / np.sqrt(-np.diff(log, 2)[wells].min(initial=-1e-300))
    cells = max(np.ptp(ends) / width * CELLS_PER_WIDTH, MIN_CELLS) * (1e-5 / accuracy) ** 0.125
    return Mesh(frame, (np.linspace(ends[0], ends[1], int(cells)),)) if cells < MAX_CELLS else None


def chain_steps(
    sde: SDE, mesh: Mesh, density: Array, t: float, t_end: float, spend: Spend
) -> Iterator[tuple[AcceptedStep, Array]]:
    """From `density` at t > 0, with each step's hazards. A step doubles the time, so it may pass `t_end`."""
    generator, density, step = _generator(sde, mesh), np.maximum(density, 0), spacing(mesh.grids[0])
    # So short a time that the series for its transition matrix has no negative entry.
    halvings = int(max(np.log2(np.abs(generator).max() * t), 0)) + 8
    short = generator * (t / INTERVALS / 2**halvings)
    transition = np.eye(len(short)) + short + short @ short / 2
    for _ in range(halvings):
        transition = _squared(transition, spend)
    while t < t_end:
        values = [density]
        for _ in range(INTERVALS):
            density = transition[1:-1, 1:-1] @ density
            values.append(density := density / (density.sum() * step))
        at_nodes = _TO_NODES @ values
        hazards = step * at_nodes[1:] @ generator[[0, -1], 1:-1].T
        yield AcceptedStep(Mesh(replace(mesh.frame, start=t, span=t), mesh.grids), at_nodes), hazards[:, None]
        t, transition = 2 * t, _squared(transition, spend)


def _generator(sde: SDE, mesh: Mesh) -> Array:
    """With the stationary density π, the flux from one cell to the next is −Δ(q/π) / ∫ du/(D π).

    A first and a last state keep what walls have absorbed.
    """
    (grid,) = mesh.grids
    fine = np.linspace(grid[0], grid[-1], PER_CELL * (len(grid) - 1) + 1)
    log = log_density(sde, mesh.frame, fine, 0.0)
    diffusion = on_mesh(sde, Mesh(mesh.frame, (fine,)), np.zeros(1)).diffusion[0, 0]
    windows = np.lib.stride_tricks.sliding_window_view(-log - np.log(np.ravel(diffusion)), PER_CELL + 1)[
        ::PER_CELL
    ]
    trapezoid = np.r_[0.5, np.ones(PER_CELL - 1), 0.5] * spacing(fine) * spacing(grid)
    log_resistance, at_cells = special.logsumexp(windows, axis=1, b=trapezoid), log[::PER_CELL]
    up, down = (np.exp(-log_resistance - one) for one in (at_cells[:-1], at_cells[1:]))
    low, high = (_absorption(sde, mesh, side) for side in (0, 1))
    rates = np.diag(np.r_[0, up, high], -1) + np.diag(np.r_[low, down, 0], 1)
    return rates - np.diag(rates.sum(axis=0))


def _absorption(sde: SDE, mesh: Mesh, side: int) -> float:
    """The rate at which an end cell goes to the wall beyond it. The way there is short beside the wait."""
    if not isinstance(mesh.frame.spaces[0].ends[side], Absorbed):
        return 0.0
    (grid,), way = mesh.grids, 2 * side - 1
    outward = way * np.sinh(np.linspace(0, SURVEY_REACH, SURVEY_POINTS))
    # With its origin on the cell, the potential is summed from there.
    frame = replace(mesh.frame, centre=mesh.frame.centre + mesh.frame.scales(0.0) * grid[-side])
    log = log_density(sde, frame, outward[::way])[::way]
    return float(np.exp(-_resistance_ahead(sde, frame, outward, log, 0.0)[0] - log[0]) / spacing(grid))


def _squared(transition: Array, spend: Spend) -> Array:
    spend(budget.MATRIX_PRODUCT(len(transition)))
    # The floor keeps the entries out of the denormal range, where arithmetic is slow.
    squared = np.maximum(transition @ transition, 1e-140)
    return squared / squared.sum(axis=0)
