"""Which solver gives a problem its pilot: the generator on fixed nodes, or the moving grid."""

import numpy as np

from psdviz._core.checks import InputError
from psdviz._core.progress import Report
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.problem import Problem
from psdviz.sde.generator.atoms import require_no_lasting_atom
from psdviz.sde.generator.base import Uncovered
from psdviz.sde.generator.pilot import chain_pilot
from psdviz.sde.grid.monitors.barriers import RareCrossing
from psdviz.sde.grid.pilot import GridPilot
from psdviz.sde.grid.steppers.implicit import DenseRadau
from psdviz.sde.grid.twins import MovingGrids
from psdviz.sde.pilot import Pilot
from psdviz.sde.refinement import OverBudget, beyond_the_budget

# The work, in nominal seconds, that the generator gets where the moving grid could take over, and where it
# has failed.
FIRST_TRY, LAST_TRY = 0.12, 5.0


class Pilots:
    """`first` is a pilot that may still be unchecked, and `verified` gives the best with its error."""

    def __init__(self, problem: Problem, report: Report, tails: bool = False) -> None:
        """With `tails`, they follow the law far beyond a probability of `tol`."""
        self.problem, self.report, self.tails = problem, report, tails
        self._grids: MovingGrids | None = None
        self._error = 1.0

    def first(self) -> Pilot:
        problem, sde = self.problem, self.problem.sde
        if self._stands_still:
            if not sde.noise_terms.takes_only(DenseRadau.takes):
                return self._chain()
            if pilot := self._plain_chain(FIRST_TRY):
                return pilot
        require_no_lasting_atom(sde)
        self._grids = MovingGrids(problem, self.report, self.tails)
        try:
            return self._grids.first()
        except RareCrossing:
            return self._chain()
        except InputError as refusal:
            return self._despite(refusal)

    def verified(self, pilot: Pilot) -> tuple[Pilot, float]:
        if not isinstance(pilot, GridPilot):
            return pilot, self._error
        assert self._grids is not None
        try:
            return self._grids.verified(pilot)
        except RareCrossing:
            return self._chain(), self._error
        except InputError as refusal:
            return self._despite(refusal), self._error

    @property
    def _stands_still(self) -> bool:
        return self.problem.sde.dim == 1 and not any(
            wall.moves for wall in self.problem.sde.boundaries.values()
        )

    def _despite(self, refusal: InputError) -> Pilot:
        """Beside a wall, the moving grid can lose a law that the generator holds if it is given the time."""
        if self._stands_still and self.problem.sde.absorbs and (pilot := self._plain_chain(LAST_TRY)):
            return pilot
        raise refusal

    def _plain_chain(self, work: float) -> Pilot | None:
        """It is the faster for a diffusion without t, unless the law travels many of its widths."""
        sde, space = self.problem.sde, self.problem.space
        ends_plainly = not space.reachable.any() and all(
            np.isinf(pole) or pole == bound
            for pole, bound in zip(space.poles, space.axes[0].bounds, strict=True)
        )
        if not sde.has_potential or sde.depends_on_time or not ends_plainly:
            return None
        try:
            pilot, self._error = chain_pilot(self.problem, self.report, work, self.tails)
        except (OverBudget, Uncovered):
            return None
        return None if pilot.remedy else pilot

    def _chain(self) -> Pilot:
        self.problem.space.require_unreachable()
        try:
            pilot, self._error = chain_pilot(self.problem, self.report, BUDGETS[1].grid_work, self.tails)
        except OverBudget as error:
            raise beyond_the_budget(error) from None
        return pilot
