"""A quick look at a 1-D law over time: one coarse run of its generator, with no model and no check."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stops import stops
from psdviz.sde.generator.atoms import after_the_atom
from psdviz.sde.generator.line import LineGenerator
from psdviz.sde.generator.line_covering import LineCovering
from psdviz.sde.generator.nodes import halved
from psdviz.sde.generator.transition import transition

ROUGH, DEPTH = 0.02, 1e-4  # a tolerance, and the tail probability at which the nodes end
FIRST_BLOCK = 1 / 64  # of the horizon


@dataclass(frozen=True)
class Preview:
    """The survivors' `densities` (k, n) at the states `x`, and their share, at `times` from 0."""

    sde: SDE
    times: Array
    x: Array
    densities: Array
    survival: Array

    def at(self, times: Array) -> Array:
        """Shape (times, n)."""
        places = np.interp(times, self.times, np.arange(len(self.times)))
        before = np.minimum(places.astype(int), len(self.times) - 2)
        share = (places - before)[:, None]
        return np.asarray((1 - share) * self.densities[before] + share * self.densities[before + 1])


@one_blas_thread
def preview(sde: SDE, t_end: float, report: Report) -> Preview:
    """For an equation in one dimension, whose walls stand still."""
    problem = after_the_atom(Problem.of(sde, t_end, ROUGH))
    problem.space.require_unreachable()
    changes = stops(sde, t_end) if sde.depends_on_time else ()

    def run(generator: LineGenerator, steps: int) -> tuple[Array, Array]:
        report(0, "")
        moments = list(
            transition(generator, generator.start, t_end, FIRST_BLOCK * t_end, steps, stops=changes)
        )
        masses = np.maximum([generator.start, *(moment.values for moment in moments)], 0)
        return np.array([0, *(moment.t for moment in moments)]), masses

    def laws_on(generator: LineGenerator) -> Array:
        masses = run(generator, 1)[1][1:]
        return np.asarray(masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300))

    read_at = t_end * np.array([0.5, 0.01, 0.99]) if len(changes) else [0.0]
    covering = LineCovering.of(sde, problem.space.axes[0], times=tuple(read_at)).around(laws_on, DEPTH)
    # With jumps past a wall, the coarse nodes misplace the survivors by a tenth of their spread.
    nodes = halved(covering.nodes) if sde.absorbs and not sde.has_potential else covering.nodes
    generator = covering.generator(halved(nodes))
    times, masses = run(generator, 1 if len(changes) else 3)
    survival = np.maximum(masses.sum(axis=1), 1e-300)
    x = np.asarray(generator.space.from_line(halved(generator.nodes)))
    densities = generator.profile(masses / survival[:, None]).pdf(np.tile(x, (len(times), 1)))
    return Preview(sde, times, x, np.nan_to_num(densities, posinf=0), survival)
