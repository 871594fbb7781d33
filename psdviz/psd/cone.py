"""Least squares over the PSD cone: minimise ½ (v − v*)ᵀ G (v − v*) + floor, where vₖ = φₖᵀ A φₖ and A ⪰ 0.

The dual variable is y = G (v − v*). It is feasible when S = Σ yₖ φₖ φₖᵀ ⪰ 0, and the duality gap is then
⟨A, S⟩ + ½ rᵀ G r, with r = v − v* − G⁻¹ y.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from psdviz._core.checks import Array
from psdviz.psd.model import square_root

MAX_ITERATIONS = 60
# The share of the way to the cone's boundary that one step takes.
STEP_FRACTION = 0.98
# The starting A and y, relative to the sizes that v* and G suggest.
PRIMAL_START, DUAL_START = 5.0, 3e-3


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
    """B with A = B Bᵀ, by a primal-dual method with Nesterov–Todd scaling and Mehrotra's corrector.

    The constraints have rank one, so the Newton matrix is G⁻¹ + (Φ W Φᵀ)∘(Φ W Φᵀ): one N × N Cholesky
    factorisation per iteration. With W = R Rᵀ, both R⁻¹ A R⁻ᵀ and Rᵀ S R equal diag(spectrum).
    """
    features, target = problem.features, problem.target
    size = features.shape[1]
    inverse, _ = lapack.dpotri(problem.cholesky, lower=True)
    primal_scale = max(np.abs(target).mean(), 1e-100)
    dual = np.full(len(target), DUAL_START * primal_scale / inverse.diagonal().mean())
    scaling, spectrum = _rescale(np.eye(size) * PRIMAL_START * primal_scale, (features.T * dual) @ features)
    best = (np.inf, np.inf, scaling, 0)
    for iteration in range(MAX_ITERATIONS):
        tick()
        scaled = features @ scaling
        values = np.square(scaled) @ spectrum
        misfit = values - target - blas.dsymv(1.0, inverse, dual, lower=True)
        objective = problem.objective(values)
        gap = (spectrum @ spectrum + problem.energy(misfit)) / max(objective, 1e-300)
        if objective * (1 + gap) < best[0] * (1 + best[1]):
            best = (objective, gap, scaling * np.sqrt(spectrum), iteration)
        if gap <= gap_tolerance:
            break
        try:
            step, primal_change, slack_change, dual_change = _newton_step(
                scaled, spectrum, inverse, values, misfit
            )
            update, spectrum = _rescale(
                *(np.diag(spectrum) + step * c for c in (primal_change, slack_change))
            )
        except np.linalg.LinAlgError:
            break
        scaling, dual = scaling @ update, dual + step * dual_change
    objective, gap, factor, iteration = best
    return factor, SolverReport("interior point", objective, gap, iteration, bool(gap <= gap_tolerance))


def _rescale(primal: Array, slack: Array) -> tuple[Array, Array]:
    """The Nesterov–Todd factor R of a primal-dual pair, and their common scaled spectrum."""
    root, failed = lapack.dpotrf(primal, lower=True, clean=True)
    squares, vectors, unconverged = lapack.dsyevd(root.T @ slack @ root)
    if failed or unconverged or not squares[0] > 0:
        raise np.linalg.LinAlgError("Rounding has left the cone.")
    return root @ vectors / squares**0.25, np.sqrt(squares)


def _newton_step(
    scaled: Array, spectrum: Array, inverse: Array, values: Array, misfit: Array
) -> tuple[float, Array, Array, Array]:
    """The step length, and the changes of the scaled primal, the scaled slack and the dual."""
    newton = blas.dsyrk(1.0, scaled.T, trans=True, lower=True)
    newton *= newton
    newton += inverse
    factor, failed = lapack.dpotrf(newton, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("The Newton matrix is singular.")
    whiten = np.outer(spectrum**-0.5, spectrum**-0.5)

    def direction(centring: Array) -> tuple[Array, Array]:
        dual, _ = lapack.dpotrs(factor, centring + misfit, lower=True)
        return dual, (scaled.T * dual) @ scaled

    def eigenvalues(change: Array) -> Array:
        # Single precision is enough for a step's length.
        return lapack.ssyevd((change * whiten).astype(np.float32), compute_v=False)[0].astype(float)

    # Predictor: its two changes add up to −diag(spectrum), so one spectrum limits both.
    _, slack = direction(-values)
    primal = -np.diag(spectrum) - slack
    extremes = eigenvalues(slack)
    step = 1 / max(1.0, -extremes[0], 1 + extremes[-1])
    total = spectrum @ spectrum
    shrink = max(1 - step + step**2 * np.vdot(primal, slack) / total, 0.0)

    product = primal @ slack
    centring = -(product + product.T) / np.add.outer(spectrum, spectrum)
    centring.flat[:: len(spectrum) + 1] += shrink**2 * total / len(spectrum) / spectrum - spectrum
    dual, slack = direction(np.einsum("km,km->k", scaled @ centring, scaled))
    primal = centring - slack
    limit = STEP_FRACTION
    for change in (slack, primal):
        # A Cholesky factorisation shows far more cheaply that this change does not limit the step.
        if lapack.dpotrf(change + np.diag(limit * spectrum), lower=True, clean=False)[1]:
            limit = max(limit, -eigenvalues(change)[0])
    return STEP_FRACTION / limit, primal, slack, dual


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
    tick()
    try:
        program.solve(solver=cp.CLARABEL, tol_gap_abs=gap_tolerance / 10, tol_gap_rel=gap_tolerance / 10)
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
