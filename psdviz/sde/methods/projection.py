"""Project the grid solution: the rank-one model nearest to it in Hellinger distance.

That is least squares on the density's square root. It never sees the equation, and has no duality gap.
"""

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.expansion import along, along_last, on_axis
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.methods.base import Candidate, DirectMethod, Plan
from psdviz.sde.methods.target import Target
from psdviz.sde.results.window import PROJECTION, Window


class Projection(DirectMethod):
    time_centres, points_per_centre = 6, 2

    def best_in_time(self, candidate: Candidate) -> Array:
        orthonormal = np.linalg.qr(candidate.time.functions(candidate.times))[0]
        return np.square(on_axis(orthonormal @ orthonormal.T, candidate.target.root, 0))

    def fit(self, candidate: Candidate, plan: Plan) -> Window:
        target, in_time = candidate.target, candidate.time.functions(candidate.times)
        coefficients = on_axis(np.linalg.pinv(in_time), _in_space(target), 0)
        fitted = along([in_time, *(axis.basis.orthonormal for axis in target.layout.space)], coefficients)
        objective = float(target.mass(np.square(fitted - target.root)).mean())
        model = target.layout.model(np.moveaxis(coefficients, 0, -1)[..., None])
        return candidate.window(model, SolverReport(PROJECTION, objective, None, 1, True))


def of_one_density(target: Target) -> LatticeModel:
    """For a layout without time."""
    return target.layout.model(_in_space(target)[0, ..., None])


def _in_space(target: Target) -> Array:
    return along_last([axis.basis.analysis for axis in target.layout.space], target.root)
