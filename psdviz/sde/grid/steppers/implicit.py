"""Radau IIA steps in one dimension, which are stable however stiff the equation.

With the operator Lₛ at stage s, a step is one linear system: Σᵣ COUPLING[s, r] qᵣ − span · Lₛ qₛ = bₛ.
"""

from abc import abstractmethod

import numpy as np
import scipy
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.budget import Spend
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import Coefficients
from psdviz.sde.grid.operator.line import LineOperator
from psdviz.sde.grid.stencil import stencil
from psdviz.sde.grid.steppers.base import DERIVATIVE, QUADRATURE, STAGES, Stepper

COUPLING = DERIVATIVE[1:, 1:]
MAX_DENSE_CELLS = 1000
# Below this many cells, one factorisation of the whole dense system is faster than iterating.
ITERATE_FROM = 110
MAX_ITERATIONS = 60


class Radau(Stepper):
    first_spacing, error_per_roughness, roughness_aim, twin_ratio = 0.4, 0.1, 0.25, 6.0

    def _integrate(
        self, mesh: Mesh, field: Coefficients, times: Array, density: Array, accuracy: float, spend: Spend
    ) -> tuple[Array, Array]:
        operator, span = LineOperator(self.sde, field, mesh, times, self.stencil), mesh.frame.span
        stages = self._stages(operator, span, -np.outer(DERIVATIVE[1:, 0], density), accuracy, spend)
        values = np.vstack([density, stages])
        return values, span * operator.step * (QUADRATURE @ (operator.drains * values[:, [0, -1]]))[None]

    @abstractmethod
    def _stages(
        self, operator: LineOperator, span: float, sides: Array, accuracy: float, spend: Spend
    ) -> Array:
        """The solution (stages, n) for the right-hand sides b."""


class BandedRadau(Radau):
    """For Brownian noise. A low order keeps the bands narrow."""

    stencil = stencil(4)

    def _stages(
        self, operator: LineOperator, span: float, sides: Array, accuracy: float, spend: Spend
    ) -> Array:
        size, half = sides.shape[1], self.stencil.reach * STAGES
        spend(budget.BANDED_STEP(size))
        # LAPACK's band storage, with the stages of one cell next to each other.
        columns = np.zeros((size, STAGES, 3 * half + 1))
        columns[:, :, half::STAGES] = -span * operator.bands()[1:].transpose(2, 0, 1)
        for stage in range(STAGES):
            columns[:, stage, 2 * half - stage : 2 * half - stage + STAGES] += COUPLING[:, stage]
        system = columns.reshape(size * STAGES, -1).T
        return lapack.dgbsv(half, half, system, sides.T.ravel(), overwrite_ab=True)[2].reshape(size, STAGES).T


class DenseRadau(Radau):
    """For jumps, which fill the matrices."""

    stencil = stencil(6)

    def __init__(self, sde: SDE) -> None:
        super().__init__(sde)
        self.max_cells = MAX_DENSE_CELLS

    def _stages(
        self, operator: LineOperator, span: float, sides: Array, accuracy: float, spend: Spend
    ) -> Array:
        spend(budget.DENSE_STEP(sides.shape[1]))
        matrices = span * operator.matrices(first=1)
        if sides.shape[1] < ITERATE_FROM:
            return _directly(matrices, sides)
        return _iteratively(matrices, sides, max(1e-4 * accuracy, 1e-13))


def _directly(matrices: Array, sides: Array) -> Array:
    size = sides.shape[1]
    transposed = np.zeros((size, STAGES, size, STAGES))
    transposed[np.arange(size), :, np.arange(size), :] = COUPLING.T
    for stage in range(STAGES):
        transposed[:, stage, :, stage] -= matrices[stage].T
    system = transposed.reshape(size * STAGES, -1).T
    return lapack.dgesv(system, sides.T.ravel(), overwrite_a=True)[2].reshape(size, STAGES).T


def _iteratively(matrices: Array, sides: Array, tolerance: float) -> Array:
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
        return (synthesis @ [scipy.linalg.lu_solve(*pair, check_finite=False) for pair in pairs]).real

    def preconditioned(flat: Array) -> Array:
        q = flat.reshape(STAGES, size)
        return frozen_inverse(COUPLING @ q - (matrices @ q[..., None])[..., 0]).ravel()

    system = scipy.sparse.linalg.LinearOperator((STAGES * size,) * 2, preconditioned, dtype=float)
    guess = frozen_inverse(sides).ravel()
    solution, failed = scipy.sparse.linalg.gmres(
        system, guess, guess, rtol=tolerance, restart=MAX_ITERATIONS, maxiter=1
    )
    return solution.reshape(STAGES, size) * (np.nan if failed else 1)
