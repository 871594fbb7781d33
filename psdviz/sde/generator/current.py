"""A line's probability current, from its generator.

A model that is right to `tol` can miss a faint current altogether, as that over a high barrier.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.progress import silent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.generator.line import BirthDeath
from psdviz.sde.generator.pilot import ChainPilot, chain_pilot
from psdviz.sde.refinement import OverBudget
from psdviz.sde.results.currents import Current

# The work is in nominal seconds. A law that needs more travels far, and so has a strong current.
TOL, WORK = 1e-5, 0.6
# A current that moves less probability than this over the horizon is rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class LineCurrent:
    sde: SDE
    t_end: float

    def __call__(self, t: float) -> Current | None:
        """None unless the generator can follow the law."""
        if (pilot := self._pilot) is None or pilot.twin is None:
            return None
        nodes, space = pilot.densities.nodes, pilot.densities.space
        flow, coarser = _flow(pilot, t), _flow(pilot.twin, t)

        def at(x: Array) -> Array:
            x = space.folded(x) if space.is_periodic else x
            inside = (x >= space.bounds[0]) & (x <= space.bounds[1])
            with np.errstate(all="ignore"):
                return np.where(inside, flow(np.clip(space.to_line(x), nodes[0], nodes[-1])), 0.0)

        peak = np.abs(flow(nodes)).max() + ROUNDING / self.t_end
        return Current(at, float(peak), float(np.abs(flow(nodes) - coarser(nodes)).max() / 2))

    @cached_property
    @one_blas_thread
    def _pilot(self) -> ChainPilot | None:
        if self.sde.dim > 1 or any(wall.moves for wall in self.sde.boundaries.values()):
            return None
        try:
            problem = Problem.of(self.sde, self.t_end, TOL)
            if problem.space.axes[0].is_periodic and not self.sde.has_potential:
                return None
            problem.space.require_unreachable()
            return chain_pilot(problem, silent, WORK, tails=False)[0]
        except (OverBudget, ValueError):
            return None


def _flow(pilot: ChainPilot, t: float) -> "scipy.interpolate.CubicSpline":
    """Of the survivors, over the line's coordinate: what enters at the low end, less what piles up."""
    nodes, space, t = pilot.densities.nodes, pilot.densities.space, min(t, pilot.horizon)
    density = pilot.in_time(t)
    below, gained = (
        scipy.integrate.cumulative_simpson(values, x=nodes, initial=0)
        for values in (density, pilot.in_time(t, 1))
    )
    low, high = pilot.table.hazard(t)[0] if pilot.table else (0.0, 0.0)
    flow = ((low + high + gained[-1] / below[-1]) * below - gained) / below[-1] - low
    if space.is_periodic:
        # What enters is read where the least passes either way, so that it is no small difference.
        chain = BirthDeath(pilot.problem.sde, space, nodes, (False, False), t)
        masses = density * np.append(chain.widths, chain.widths[0]) / below[-1]
        ahead, back = chain.up * masses[:-1], chain.down * masses[1:]
        gap = np.argmin((ahead + back) * chain.gaps)
        flow += ahead[gap] - back[gap] - flow[gap : gap + 2].mean()
    return scipy.interpolate.CubicSpline(nodes, flow)
