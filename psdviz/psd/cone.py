"""Least squares over the PSD cone: minimise ½ (v − v*)ᵀ G (v − v*) + floor, where vₖ = φₖᵀ A φₖ and A ⪰ 0.

The dual variable is y = G (v − v*). It is feasible when S = Σ yₖ φₖ φₖᵀ ⪰ 0, and the duality gap is then
⟨A, S⟩ + ½ rᵀ G r, with r = v − v* − G⁻¹ y.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas, lapack

from psdviz._core.checks import Array
from psdviz.psd.kernel import square_root

MAX_ITERATIONS = 60
# Lengths to try, longest first. A step takes a share of the first one that stays inside the cone.
STEPS, STEP_FRACTION = (1.02, 0.97, 0.9, 0.82, 0.72, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0.02, 0.005), 0.99
PREDICTOR_STEPS = (0.95, 0.8, 0.65, 0.5, 0.3, 0.1)
# The corrected step is longer than the predicted one, so Mehrotra's second-order term needs more weight.
CORRECTION = 1.8
# At the start: the floor under v* as a share of its peak, v over v*, and ⟨A, S⟩ over the objective.
START_FLOOR, PRIMAL_START, DUAL_START = 1e-2, 2.0, 3e-3


@dataclass(frozen=True)
class ConeProblem:
    features: Array  # φₖ as rows, (N, m)
    gram: Array  # G, (N, N)
    cholesky: Array  # its lower factor
    target: Array  # v*, the minimiser without the cone
    floor: float  # the objective there

    def objective(self, values: Array) -> float:
        return self.floor + self.energy(values - self.target)

    def energy(self, difference: Array) -> float:
        return 0.5 * float(np.square(difference @ self.cholesky).sum())


@dataclass(frozen=True)
class SolverReport:
    """`gap` is the duality gap over the objective, or None for a fit without a certificate."""

    solver: str
    objective: float
    gap: float | None
    iterations: int
    converged: bool


# From a problem, the relative gap to reach and a function to call now and then, to B with A = B Bᵀ.
Solver: TypeAlias = Callable[[ConeProblem, float, Callable[[], object]], tuple[Array, SolverReport]]


def regularised_cholesky(gram: Array) -> tuple[Array, Array]:
    """G with the least relative ridge that rounding needs to leave it definite, and its lower factor."""
    for ridge in np.logspace(-15, 0, 6):
        shifted = gram + np.diag(ridge * (gram.diagonal() + 1e-8 * gram.diagonal().mean()))
        factor, failed = lapack.dpotrf(shifted, lower=True, clean=True)
        if not failed:
            return shifted, factor
    raise np.linalg.LinAlgError("The Gram matrix is not finite.")


def interior_point(
    problem: ConeProblem, gap_tolerance: float, tick: Callable[[], object]
) -> tuple[Array, SolverReport]:
    """B with A = B Bᵀ, by a primal-dual method with the dual HKM direction and Mehrotra's corrector.

    The constraints have rank one, so the Newton matrix is G⁻¹ + (Φ A Φᵀ)∘(Φ S⁻¹ Φᵀ). Each iteration works
    in the basis B, where A is the identity and the slack Bᵀ S B stays well conditioned. It needs Cholesky
    factorisations alone, which at these sizes cost a thirtieth of an eigendecomposition.
    """
    features, target = problem.features, problem.target
    identity = np.eye(features.shape[1])
    inverse, _ = lapack.dpotri(problem.cholesky, lower=True)
    factor, dual, slack = _start(problem)
    best = (np.inf, np.inf, factor, 0)
    for iteration in range(MAX_ITERATIONS):
        tick()
        scaled = features @ factor
        values = np.vecdot(scaled, scaled)
        misfit = values - target - blas.dsymv(1.0, inverse, dual, lower=True)
        objective = problem.objective(values)
        gap = (slack.trace() + problem.energy(misfit)) / max(objective, 1e-300)
        if objective * (1 + gap) < best[0] * (1 + best[1]):
            best = (objective, gap, factor, iteration)
        if gap <= gap_tolerance:
            break
        try:
            step, primal_change, slack_change, dual_change = _newton_step(
                scaled, slack, inverse, values, misfit
            )
            root = _cholesky(identity + step * primal_change)
        except np.linalg.LinAlgError:
            break
        factor, dual = factor @ root, dual + step * dual_change
        slack = root.T @ (slack + step * slack_change) @ root
    objective, gap, factor, iteration = best
    return factor, SolverReport("interior point", objective, gap, iteration, bool(gap <= gap_tolerance))


def _start(problem: ConeProblem) -> tuple[Array, Array, Array]:
    """B, y and Bᵀ S B. The values are a blurred v*, and y goes as their inverse, to keep A S near even."""
    features, sizes = problem.features, np.abs(problem.target) + 1e-100
    factor = _cholesky((features.T * (sizes + START_FLOOR * sizes.max())) @ features)
    factor *= np.sqrt(PRIMAL_START * sizes.sum() / np.square(features @ factor).sum())
    scaled = features @ factor
    values = np.vecdot(scaled, scaled)
    dual = DUAL_START * problem.objective(values) / (len(values) * values)
    return factor, dual, (scaled.T * dual) @ scaled


def _newton_step(
    scaled: Array, slack: Array, inverse: Array, values: Array, misfit: Array
) -> tuple[float, Array, Array, Array]:
    """The step length, and the changes of the scaled primal, the scaled slack and the dual."""
    identity = np.eye(len(slack))
    whiten, _ = lapack.dtrtri(_cholesky(np.array(slack, order="F")), lower=True, overwrite_c=True)
    slack_inverse = whiten.T @ whiten
    newton = blas.dsyrk(1.0, scaled.T, trans=True, lower=True)
    newton *= blas.dsyrk(1.0, blas.dtrmm(1.0, whiten, scaled.T, lower=True), trans=True, lower=True)
    newton += inverse
    newton = _cholesky(newton)

    def direction(aim: Array, aim_values: Array) -> tuple[Array, Array, Array]:
        half = blas.dtrsv(newton, aim_values + misfit, lower=True)
        dual_change = blas.dtrsv(newton, half, lower=True, trans=True)
        slack_change = (scaled.T * dual_change) @ scaled
        return aim - _symmetric(slack_inverse @ slack_change), slack_change, dual_change

    def longest(steps: Sequence[float], primal_change: Array, slack_change: Array) -> float:
        for point, change in ((slack, slack_change), (identity, primal_change)):
            while steps and lapack.dpotrf(point + steps[0] * change, lower=True, clean=False)[1]:
                steps = steps[1:]
        return steps[0] if steps else 0.0

    primal_change, slack_change, _ = direction(-identity, -values)
    step, total = longest(PREDICTOR_STEPS, primal_change, slack_change), slack.trace()
    # The boundary lies somewhere between this trial and the last.
    step = min(1.08 * step, 1.0)
    shrink = max(1 - step + step**2 * np.vdot(primal_change, slack_change) / total, 0.0)

    centring = shrink**2 * total / len(slack) * identity
    aim = _symmetric((centring - CORRECTION * primal_change @ slack_change) @ slack_inverse) - identity
    changes = direction(aim, np.vecdot(scaled @ aim, scaled))
    if not (step := STEP_FRACTION * longest(STEPS, *changes[:2])):
        raise np.linalg.LinAlgError("No step stays in the cone.")
    return step, *changes


def _cholesky(matrix: Array) -> Array:
    """The lower factor. It may overwrite `matrix`."""
    factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("Rounding has left the cone.")
    return factor


def _symmetric(matrix: Array) -> Array:
    return (matrix + matrix.T) / 2


def with_cvxpy(
    problem: ConeProblem, gap_tolerance: float, tick: Callable[[], object]
) -> tuple[Array, SolverReport]:
    """The same problem through cvxpy and Clarabel, as a cross-check. It cannot be interrupted."""
    import cvxpy as cp

    features, size = problem.features, problem.features.shape[1]
    # Clarabel's tolerances are partly absolute, so give it values and an objective of order one.
    unit, weight = np.abs(problem.target).max(), 1 / max(problem.floor, 1e-9 * problem.energy(problem.target))
    matrix, values = cp.Variable((size, size), PSD=True), cp.Variable(len(features))
    outer_products = np.einsum("ki,kj->kij", features, features).reshape(len(features), -1)
    link = outer_products @ cp.vec(matrix, order="C") == values
    misfit = np.sqrt(weight / 2) * problem.cholesky.T @ (unit * values - problem.target)
    program = cp.Problem(cp.Minimize(cp.sum_squares(misfit)), [link])
    aim = gap_tolerance / 10
    tick()
    try:
        # Rounding can stall it short of its default feasibility, which the gap below does not rely on.
        program.solve(solver=cp.CLARABEL, tol_gap_abs=aim, tol_gap_rel=aim, tol_feas=2e-7)
    except cp.SolverError as error:
        raise np.linalg.LinAlgError("cvxpy's solver failed.") from error
    if matrix.value is None:
        raise np.linalg.LinAlgError(f"cvxpy ended with the status {program.status}.")
    factor = square_root(matrix.value * unit)
    fitted = np.square(features @ factor).sum(axis=1)
    objective, dual = problem.objective(fitted), np.asarray(link.dual_value) / (weight * unit)
    # Lift the dual into the cone, so that the gap is a bound and not the solver's own opinion.
    lowest = np.linalg.eigvalsh((features.T * dual) @ features)[0]
    dual = dual + max(-lowest, 0) / np.linalg.eigvalsh(features.T @ features)[0]
    remainder = fitted - problem.target - lapack.dpotrs(problem.cholesky, dual, lower=True)[0]
    gap = float(dual @ fitted + problem.energy(remainder)) / objective
    iterations = int(program.solver_stats.num_iters or 0)
    return factor, SolverReport("cvxpy", objective, gap, iterations, program.status == cp.OPTIMAL)
