"""The linear system of an implicit step when jumps fill its matrices.

For stages s, it is Σᵣ coupling[s, r] qᵣ − matrices[s] qₛ = right_side[s].
"""

import numpy as np
import scipy
from scipy.linalg import lapack

from psdviz._core.checks import Array

# Below this many cells, one factorisation of the whole system is the faster way.
ITERATE_FROM = 110
MAX_ITERATIONS = 60


def directly(coupling: Array, matrices: Array, right_side: Array) -> Array:
    stages, size = right_side.shape
    transposed = np.zeros((size, stages, size, stages))
    transposed[np.arange(size), :, np.arange(size), :] = coupling.T
    for stage in range(stages):
        transposed[:, stage, :, stage] -= matrices[stage].T
    solution = lapack.dgesv(transposed.reshape(size * stages, -1).T, right_side.T.ravel(), overwrite_a=True)[
        2
    ]
    return solution.reshape(size, stages).T


def iteratively(coupling: Array, matrices: Array, right_side: Array, tolerance: float) -> Array:
    """By GMRES; NaN if it fails, as it may where the matrices differ much, so that the step is shortened.

    The preconditioner freezes them at the middle stage. The stages then separate in the eigenvectors of
    `coupling`, and conjugate pairs share a factorisation.
    """
    stages, size = right_side.shape
    values, vectors = np.linalg.eig(coupling)
    upper = np.flatnonzero(values.imag >= 0)
    analysis, synthesis = np.linalg.inv(vectors)[upper], (vectors * (1 + (values.imag > 0)))[:, upper]
    factors = [
        scipy.linalg.lu_factor(
            value * np.eye(size) - matrices[stages // 2], overwrite_a=True, check_finite=False
        )
        for value in values[upper]
    ]

    def frozen_inverse(sides: Array) -> Array:
        pairs = zip(factors, analysis @ sides, strict=True)
        return (synthesis @ [scipy.linalg.lu_solve(*pair, check_finite=False) for pair in pairs]).real

    def preconditioned(flat: Array) -> Array:
        q = flat.reshape(stages, size)
        return frozen_inverse(coupling @ q - (matrices @ q[..., None])[..., 0]).ravel()

    system = scipy.sparse.linalg.LinearOperator((stages * size,) * 2, preconditioned, dtype=float)
    guess = frozen_inverse(right_side).ravel()
    solution, failed = scipy.sparse.linalg.gmres(
        system, guess, guess, rtol=tolerance, restart=MAX_ITERATIONS, maxiter=1
    )
    return solution.reshape(stages, size) * (np.nan if failed else 1)
