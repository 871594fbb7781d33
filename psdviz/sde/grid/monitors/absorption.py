"""Record what absorbing walls take, and end the run when their survivors need no more following."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.grid.evolution import Evolution, Monitor, Trial
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.pilot import AcceptedStep
from psdviz.sde.grid.steppers.base import INTEGRAL, NODES, STAGES, TO_LEGENDRE, Step
from psdviz.sde.meshes.densities import cell_volume
from psdviz.sde.meshes.mesh import Mesh

# As a share of the accuracy, the survivors that are too few to follow.
EXTINCT = 0.01
# They then get only so many more tries at a step, and so much more work, in nominal seconds.
LAST_TRIES, LAST_WORK = 60, 1.0
# In units of the accuracy, how much a settled rate of leaving may still vary.
SETTLED_RATE = 10
# In the same units, the survivors below which ripples of this size end the run.
SWAMPED = 5
# By this factor in distance, a wall is far behind.
FAR_BEHIND = 1e5


class Absorption(Monitor):
    def __init__(self, evolution: Evolution) -> None:
        super().__init__(evolution)
        self.hazard = evolution.history.hazard = Hazard()
        self.accuracy, self.first, self.tries, self.work = evolution.accuracy, evolution.mesh.frame, 0, 0.0

    def time_error(self, mesh: Mesh, step: Step) -> float:
        last = np.tensordot(TO_LEGENDRE[-1] @ INTEGRAL, self._hazards(mesh, step), 1)
        return float(np.abs(last).max() * mesh.frame.span)

    def record(self, trial: Trial) -> None:
        self.hazard.add(self.evolution.t, self._hazards(trial.mesh, trial.step))
        self.evolution.growth = self.hazard.latest

    def spent(self, work: float) -> None:
        self.work += work * self._fewer_than(EXTINCT)

    def is_over(self) -> bool:
        run = self.evolution
        if self.problem.open_ended:
            return bool(run.history.steps) and self._is_foreseeable()
        self.tries += self._fewer_than(EXTINCT)
        # The few that are left may be mostly the grid's own ripples, which no wall takes.
        ripples = -np.minimum(run.density, 0).sum() * cell_volume(run.mesh.grids)
        swamped = self._fewer_than(SWAMPED) and ripples > SWAMPED * self.accuracy
        if self.tries < LAST_TRIES and self.work < LAST_WORK and not swamped:
            return False
        frame = replace(run.mesh.frame.snapshot(run.t), start=run.t, span=self.problem.t_end - run.t)
        run.history.add(AcceptedStep(Mesh(frame, run.mesh.grids), np.stack([run.density] * len(NODES))))
        self.hazard.add(self.problem.t_end, self.hazard.rates[-1][[-1] * STAGES])
        run.history.given_up = run.t
        return True

    def _is_foreseeable(self) -> bool:
        """Whether the rest of the exits follows from the rate of leaving so far."""
        hazard, walled = self.hazard, self.problem.space.absorbing.any(axis=1)
        moved = np.abs(self.evolution.mesh.frame.centre[:, 0] - self.first.centre[:, 0])[walled].min()
        has_run_off = (
            moved > np.log(FAR_BEHIND) and hazard.latest * hazard.breaks[-1] < EXTINCT * self.accuracy
        )
        return self._fewer_than(EXTINCT) or has_run_off or hazard.is_settled(SETTLED_RATE * self.accuracy)

    def _fewer_than(self, accuracies: float) -> bool:
        return bool(self.hazard.log_survivors < np.log(accuracies * self.accuracy))

    def _hazards(self, mesh: Mesh, step: Step) -> Array:
        masses = step.values[1:].reshape(STAGES, -1).sum(axis=1) * cell_volume(mesh.grids)
        return step.outflows * self.problem.space.absorbing / masses[:, None, None]
