"""Paths that arrive at one point."""

import itertools
from functools import lru_cache, partial

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.dynamics.coverings import changes
from psdviz.sde.dynamics.expectations import Field
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Diffusion, PathStep
from psdviz.sde.generator.base import Generator
from psdviz.sde.generator.line import LineGenerator
from psdviz.sde.generator.plane import PlaneGenerator
from psdviz.sde.generator.transition import read_at
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.references.path_walls import PathWalls

# On a line, a full matrix holds the chances between so many nodes at most.
MOST_NODES = 1200
# In the plane: the steps, and the cells over which the end's pull must be spread for a mesh to show it.
PLANE_STEPS, RESOLVED_CELLS = 1000, 1.5
# A start is drawn from so many candidates for each path.
CANDIDATES = 20


def tied_paths(
    generator: Generator, steps: int, end: Array, times: Array, count: int, rng: np.random.Generator
) -> Array:
    """Shape (times, paths, d), for times from 0 to the horizon."""
    if isinstance(generator, LineGenerator):
        while generator.size > MOST_NODES:
            generator = type(generator)(
                generator.sde, generator.space, generator.nodes[::2], generator.drains, generator.t
            )
        values = _on_nodes(generator, steps, end, times, count, rng)
    else:
        assert isinstance(generator, PlaneGenerator)
        values = _steered(generator, steps, end, times, count, rng)
    values[-1] = end
    return values


def _on_nodes(
    generator: LineGenerator, steps: int, end: Array, times: Array, count: int, rng: np.random.Generator
) -> Array:
    """From the end backwards: each state is drawn from the forward law, given the state that follows it."""
    t_end, timed = times[-1], changes(generator.sde, times[-1])

    def kernel(start: float, length: float, arrivals: Array) -> Array:
        """For each arrival, the chance of coming there from each state."""
        stop, count = start + length, max(int(steps * length / t_end), 2)
        # A floor keeps the solves clear of denormal numbers, which are slow.
        ends = (np.arange(generator.size)[:, None] == arrivals) + 1e-200
        stops = np.append(timed[timed < stop], stop) if len(timed) else timed
        return read_at(generator, ends, stop, np.array([start]), count, backward=True, stops=stops)[0].T

    @lru_cache(maxsize=2)
    def whole_kernel(length: float) -> Array:
        return kernel(0.0, length, np.arange(generator.size))

    ahead = np.vstack(
        [generator.start, read_at(generator, generator.start, t_end, times[1:-1], steps, stops=timed)]
    )
    states = np.full((len(times), count), generator.masses(Point(end)).argmax())
    for index in reversed(range(len(times) - 1)):
        length = times[index + 1] - times[index]
        arrivals, rows = np.unique(states[index + 1], return_inverse=True)
        chances = (
            kernel(times[index], length, arrivals)
            if len(timed)
            else whole_kernel(float(f"{length:.9g}"))[arrivals]
        )
        totals = np.cumsum(np.maximum(chances, 0) * np.maximum(ahead[index], 0) + 1e-300, axis=1)
        # With its number added to each row's CDF, one search serves all paths.
        ladder = (totals / totals[:, -1:] + np.arange(len(arrivals))[:, None]).ravel()
        states[index] = np.searchsorted(ladder, rows + rng.random(count)) - rows * generator.size
    places = states + rng.random(states.shape) - 0.5
    if all(isinstance(law, Point) for _, law in generator.sde.initial.parts()):
        places[0] = states[0]
    if generator.space.is_periodic:
        places %= generator.size
    return generator.space.from_line(np.interp(places, np.arange(len(generator.nodes)), generator.nodes))[
        ..., None
    ]


def _steered(
    generator: PlaneGenerator, steps: int, end: Array, times: Array, count: int, rng: np.random.Generator
) -> Array:
    """Doob's transform adds the drift 2 D ∇ log h, where h is the chance of arriving."""
    sde, t_end, mesh = generator.sde, times[-1], generator.mesh
    noise, walls = sde.noise_terms, PathWalls(sde, t_end, rng)
    noise.require(
        (Diffusion,), "In the plane, a bridge's simulate", ["its laws can still be sampled, by at(t).rvs"]
    )
    arriving = Field.backward(
        generator, generator.masses(Point(end)), t_end, t_end / 64, steps, stops=changes(sde, t_end)
    )
    near_the_end = _Linearised(sde, mesh, end, t_end)

    def pull(x: Array, left: float) -> Array:
        if left < t_end / 4 and near_the_end.is_too_narrow(left):
            return near_the_end.log_slopes(x, left)
        return generator.log_slopes(arriving.on_states(np.array([left]))[0], x)

    x = walls.starts(count * CANDIDATES)
    chances = np.maximum(generator.interpolate(arriving.values[-1], x), 0)
    x, values = x[rng.choice(len(x), count, p=chances / chances.sum())], []
    grid = np.union1d(times, t_end * (1 - np.linspace(1, 0, PLANE_STEPS) ** 1.5))
    for t, later in itertools.pairwise(grid):
        if t in times:
            values.append(x)
        drift, pulled = sde.drift_at(x, t), pull(x, t_end - t)
        for (a, b), entry in noise.diffusion(list(x.T), t).items():
            drift[:, a] += 2 * entry * pulled[:, b]
        kick = noise.increment(PathStep(x, t, later - t, rng, None, partial(walls.folded, t=t)))[0]
        x = walls.folded(x + (later - t) * drift + kick, later)
    return np.array([*values, x])


class _Linearised:
    """Close to the horizon, h is too narrow for a mesh, and is the Gaussian of the equation near its end."""

    def __init__(self, sde: SDE, mesh: Mesh, end: Array, t_end: float) -> None:
        stretches = np.array([mesh.frame.to_model(axis, x)[1] for axis, x in enumerate(end)], float)
        self.end, self.cell = end, np.array([spacing(grid) for grid in mesh.grids]) / stretches
        self.periods = [np.ptp(space.bounds) if space.is_periodic else 0.0 for space in mesh.frame.spaces]
        ahead, behind = (sde.drift_at(end + way * np.diag(self.cell), t_end) for way in (1, -1))
        slopes, diffusion = (ahead - behind).T / (2 * self.cell), sde.noise_terms.diffusion_at(end, t_end)
        # The exponentials of these hold the flow and, by Van Loan's formula, the spread.
        self.flow = np.block([[slopes, sde.drift_at(end[None], t_end).T], [np.zeros((1, 3))]])
        self.noise = np.block([[-slopes, 2 * diffusion], [np.zeros((2, 2)), slopes.T]])

    def is_too_narrow(self, left: float) -> bool:
        in_cells = self._covariance(left) / np.outer(self.cell, self.cell)
        return bool(np.linalg.eigvalsh(in_cells)[0] < RESOLVED_CELLS**2)

    def log_slopes(self, x: Array, left: float) -> Array:
        offsets = self.end + scipy.linalg.expm(-left * self.flow)[:2, 2] - x
        for column, period in zip(offsets.T, self.periods, strict=True):
            column -= period * np.round(column / period) if period else 0
        return np.linalg.solve(self._covariance(left), offsets.T).T

    def _covariance(self, left: float) -> Array:
        """As seen from the earlier time."""
        blocks = scipy.linalg.expm(left * self.noise)
        return np.asarray(blocks[:2, 2:] @ blocks[:2, :2].T)
