"""Radau IIA steps in one dimension, which are stable however stiff the equation.

With the operator Lₛ at stage s, a step is one linear system: Σᵣ COUPLING[s, r] qᵣ − span · Lₛ qₛ = bₛ.
"""

from abc import abstractmethod

import numpy as np
import scipy
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.grid.steppers.base import DERIVATIVE, STAGES, Step, Stepper, Task
from psdviz.sde.meshes.operator.bands import straightened
from psdviz.sde.meshes.operator.jumps import ON_MOVING_LINES
from psdviz.sde.meshes.operator.line import LineOperator
from psdviz.sde.meshes.stencil import stencil

COUPLING = DERIVATIVE[1:, 1:]
MAX_DENSE_CELLS = 1000
# Below this many cells, one factorisation of the whole dense system is faster than iterating.
ITERATE_FROM = 110
MAX_ITERATIONS = 60


class Radau(Stepper):
    first_spacing, error_per_roughness, roughness_aim, twin_ratio = 0.4, 0.1, 0.25, 6.0

    def _integrate(self, task: Task) -> Step:
        operator = LineOperator(self.sde, task.field, task.mesh, task.times, self.stencil)
        stages = self._stages(operator, -np.outer(DERIVATIVE[1:, 0], task.density), task)
        values = np.vstack([task.density, stages])
        return Step(values, operator.outflows(values)[1:, None], task.field)

    @abstractmethod
    def _stages(self, operator: LineOperator, sides: Array, task: Task) -> Array:
        """The solution (stages, n) for the right-hand sides b."""


class BandedRadau(Radau):
    """For Brownian noise. A low order keeps the bands narrow."""

    takes, stencil = (Diffusion,), stencil(4)

    def _stages(self, operator: LineOperator, sides: Array, task: Task) -> Array:
        size, (bands, order) = sides.shape[1], straightened(operator.bands()[1:], operator.rule.wraps)
        reach = bands.shape[1] // 2
        bands[:, reach] += task.growth
        task.spend(budget.BANDED_STEP(size))
        # LAPACK's band storage, with the stages of one cell next to each other.
        half = reach * STAGES
        columns = np.zeros((size, STAGES, 3 * half + 1))
        columns[:, :, half::STAGES] = -task.mesh.frame.span * bands.transpose(2, 0, 1)
        for stage in range(STAGES):
            columns[:, stage, 2 * half - stage : 2 * half - stage + STAGES] += COUPLING[:, stage]
        system, stages = columns.reshape(size * STAGES, -1).T, np.empty_like(sides)
        solution = lapack.dgbsv(half, half, system, sides[:, order].T.ravel(), overwrite_ab=True)[2]
        stages[:, order] = solution.reshape(size, STAGES).T
        return stages


class DenseRadau(Radau):
    """For jumps, which fill the matrices."""

    takes, stencil = (Diffusion, *ON_MOVING_LINES), stencil(6)

    def __init__(self, sde: SDE) -> None:
        super().__init__(sde)
        self.max_cells = MAX_DENSE_CELLS

    def _stages(self, operator: LineOperator, sides: Array, task: Task) -> Array:
        size = sides.shape[1]
        task.spend(budget.DENSE_STEP(size))
        matrices = task.mesh.frame.span * (operator.matrices(first=1) + task.growth * np.eye(size))
        if size < ITERATE_FROM:
            return _directly(matrices, sides)
        # Next to a wall a tiny density makes a large flux, so there it is the flux that must converge.
        weights = 1 + np.abs(matrices.diagonal(axis1=1, axis2=2)) / 100 * bool(self.sde.walls)
        return _iteratively(matrices, sides, weights, max(1e-4 * task.accuracy, 1e-13))


def _directly(matrices: Array, sides: Array) -> Array:
    size = sides.shape[1]
    transposed = np.zeros((size, STAGES, size, STAGES))
    transposed[np.arange(size), :, np.arange(size), :] = COUPLING.T
    for stage in range(STAGES):
        transposed[:, stage, :, stage] -= matrices[stage].T
    system = transposed.reshape(size * STAGES, -1).T
    return lapack.dgesv(system, sides.T.ravel(), overwrite_a=True)[2].reshape(size, STAGES).T


def _iteratively(matrices: Array, sides: Array, weights: Array, tolerance: float) -> Array:
    """By GMRES; NaN if it fails, as it may where the matrices differ much, so that the step is shortened.

    The preconditioner freezes them at the middle stage. The stages then separate in the eigenvectors of
    the coupling, and conjugate pairs share a factorisation.
    """
    size, (values, vectors) = sides.shape[1], np.linalg.eig(COUPLING)
    upper = np.flatnonzero(values.imag >= 0)
    analysis, synthesis = np.linalg.inv(vectors)[upper], (vectors * (1 + (values.imag > 0)))[:, upper]
    factors = [
        scipy.linalg.lu_factor(
            value * np.eye(size) - matrices[STAGES // 2], overwrite_a=True, check_finite=False
        )
        for value in values[upper]
    ]

    def frozen_inverse(right: Array) -> Array:
        pairs = zip(factors, analysis @ right, strict=True)
        solved = synthesis @ [scipy.linalg.lu_solve(*pair, check_finite=False) for pair in pairs]
        return solved.real * weights[STAGES // 2]

    def preconditioned(flat: Array) -> Array:
        q = flat.reshape(STAGES, size) / weights
        return frozen_inverse(COUPLING @ q - (matrices @ q[..., None])[..., 0]).ravel()

    system = scipy.sparse.linalg.LinearOperator((STAGES * size,) * 2, preconditioned, dtype=float)
    guess = frozen_inverse(sides).ravel()
    solution, failed = scipy.sparse.linalg.gmres(
        system, guess, guess, rtol=tolerance, restart=MAX_ITERATIONS, maxiter=1
    )
    return solution.reshape(STAGES, size) / weights * (np.nan if failed else 1)
