"""A line's probability current, from its generator.

A model that is right to `tol` can miss a faint current altogether, as that over a high barrier.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import silent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.generator.pilot import ChainPilot, chain_pilot
from psdviz.sde.refinement import OverBudget

# The work is in nominal seconds. A law that needs more travels far, and so has a strong current.
TOL, WORK = 1e-5, 0.6
# A current that moves less probability than this over the horizon is rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class LineCurrent:
    sde: SDE
    t_end: float

    def __call__(self, x: Array, t: float) -> tuple[Array, float] | None:
        """With its error as a share of its peak. None unless the generator can follow the law."""
        if (pilot := self._pilot) is None or pilot.twin is None:
            return None
        nodes = pilot.densities.nodes
        places = np.r_[nodes, pilot.densities.space.to_line(x)]
        (own, wanted), coarser = (
            np.split(pilot.current(places, t), [len(nodes)]),
            pilot.twin.current(nodes, t),
        )
        error = np.abs(own - coarser).max() / 2 / (np.abs(own).max() + ROUNDING / self.t_end)
        return wanted, float(error)

    @cached_property
    @one_blas_thread
    def _pilot(self) -> ChainPilot | None:
        if not self.sde.has_potential or self.sde.walls:
            return None
        try:
            problem = Problem.of(self.sde, self.t_end, TOL)
            problem.space.require_unreachable()
            pilot, error = chain_pilot(problem, silent, WORK, tails=False)
        except (OverBudget, ValueError):
            return None
        return pilot if error < 10 * TOL else None
