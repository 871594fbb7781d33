"""When the survivors of absorbing walls need no more following."""

import numpy as np

from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.hazard import Hazard

# As shares of the accuracy, the survivors that are too few to follow. Those that a far jump has saved come
# from a tail that the grid knew only to its accuracy, so there it must stop sooner.
EXTINCT, EXTINCT_AFTER_JUMPS = 0.01, 30.0
# In units of the accuracy, how much a settled rate of leaving may still vary.
SETTLED_RATE = 10
# In the same units, the survivors below which ripples of this size end the run.
SWAMPED = 5
# By this factor in distance, a wall is far behind.
FAR_BEHIND = 1e5


def is_extinct(hazard: Hazard, accuracy: float) -> bool:
    return bool(hazard.log_survivors < np.log(EXTINCT * accuracy))


def is_swamped(hazard: Hazard, accuracy: float, negative_mass: float) -> bool:
    """Whether the few that are left are mostly the grid's own ripples, which no wall takes."""
    return bool(hazard.log_survivors < np.log(SWAMPED * accuracy) and negative_mass > SWAMPED * accuracy)


def is_foreseeable(problem: Problem, hazard: Hazard, accuracy: float, first: Frame, now: Frame) -> bool:
    """Whether the rest of the exits follows from the rate of leaving so far."""
    absorbing = problem.space.absorbing
    jumps_far = not problem.sde.noise_terms.is_local and not absorbing.all()
    if hazard.log_survivors < np.log((EXTINCT_AFTER_JUMPS if jumps_far else EXTINCT) * accuracy):
        return True
    moved = np.abs(now.centre[:, 0] - first.centre[:, 0])[absorbing.any(axis=1)]
    has_run_off = moved.min() > np.log(FAR_BEHIND) and hazard.latest * hazard.breaks[-1] < EXTINCT * accuracy
    return bool(has_run_off) or hazard.is_settled(SETTLED_RATE * accuracy)
