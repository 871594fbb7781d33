"""The non-convex half of sliding Frank–Wolfe: move a fixed set of spikes to a local minimum.

Amplitudes are sizes r ≥ 0 times signs of modulus 1, which covers real, complex and positive ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from psdviz._core.checks import Array
from psdviz._core.progress import Report, silent
from psdviz.spikes.operators.base import Operator

MAX_NEWTON_STEPS = 100
MAX_MOVE = 0.5  # Of a position or a phase in one step: the quadratic model holds over half a peak's width.
MIN_MOVE = 1e-13
DAMPINGS = np.geomspace(1e-15, 1e9, 49)  # Added to the eigenvalues of a Hessian with unit diagonal.
MERGE_DISTANCE = 0.1
PATIENCE = 3  # Steps that gain nothing above rounding error.
EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class State:
    """Spikes at chart positions `u`, with the residual y − Φμ and the objective."""

    u: Array
    sizes: Array
    signs: Array
    residual: Array
    objective: float


@dataclass(frozen=True, eq=False)
class ScaledBlasso:
    """½‖Φμ − y‖² + λ|μ|, scaled so that ‖y‖ is 1 or 0. y is complex unless everything is real."""

    op: Operator
    y: Array
    lam: float
    kind: str

    def state(self, u: Array, sizes: Array, signs: Array, features: Array | None = None) -> State:
        amplitudes = sizes * signs
        residual = self.y - (self.op.forward(u, amplitudes) if features is None else amplitudes @ features)
        objective = np.vdot(residual, residual).real / 2 + self.lam * sizes.sum()
        return State(u, sizes, signs, residual, float(objective))

    def best_sizes(self, u: Array, signs: Array) -> State:
        """The Lasso on fixed positions and signs, without the spikes that it sets to zero.

        Its dual is a least-distance problem, which Lawson and Hanson reduce to non-negative least squares.
        That needs no normal equations, and allows more spikes than measurements.
        """
        features = self.op.values(u)
        if not len(u):
            return self.state(u, np.zeros(0), signs, features)
        columns = as_real((signs[:, None] * features).astype(self.y.dtype))
        gains = columns @ as_real(self.y) - self.lam
        target = np.zeros(columns.shape[1] + 1)
        target[-1] = 1
        weights = nnls(np.column_stack([columns, gains]).T, target, maxiter=100 * len(u))[0]
        kept = weights > 0
        return self.state(u[kept], weights[kept] / (1 - gains @ weights), signs[kept], features[kept])

    def rounding(self, state: State) -> float:
        """The rounding error of the residual. Far from the chart's origin, positions have fewer digits."""
        return EPSILON * (2 + np.abs(state.u).max(initial=0)) * (1 + state.sizes.sum())

    def no_worse(self, new: State, old: State) -> bool:
        noise = self.rounding(old) * np.linalg.norm(old.residual) + 4 * EPSILON * old.objective
        return new.objective <= old.objective + noise


def as_real(values: Array) -> Array:
    """Complex entries as pairs of reals along the last axis, so that Re⟨a, b⟩ is a dot product."""
    return np.ascontiguousarray(values).view(float)


def settle(problem: ScaledBlasso, state: State, tolerance: float, report: Report = silent) -> State:
    """Slide, then merge close spikes of one sign for as long as the objective does not rise."""
    state = slide(problem, state, tolerance, report)
    while (merged := _merge_closest(problem, state)) is not None:
        merged = slide(problem, merged, tolerance, report)
        if not problem.no_worse(merged, state):
            break
        state = merged
    return state


def slide(problem: ScaledBlasso, state: State, tolerance: float, report: Report = silent) -> State:
    """Damped Newton steps, until η meets its conditions at every spike to within `tolerance`."""
    radius, least_error, idle = MAX_MOVE, np.inf, 0
    for _ in range(MAX_NEWTON_STEPS):
        if not len(state.u):
            break
        report(0.0, "Sliding")
        gradient, hessian, scale = _derivatives(problem, state)
        free = ~_leaving(problem.op, state.u, -gradient)
        errors = np.abs(gradient * free)
        error = max(errors[:, 0].max(), (errors[:, 1:] / state.sizes[:, None]).max())
        if error <= max(tolerance * problem.lam, problem.rounding(state)):
            break
        if error < least_error / 2:
            least_error, idle = error, 0
        steps = _damped_steps(gradient, hessian, scale, free)
        if (blocked := _leaving(problem.op, state.u, steps[0]) & free).any():
            steps = np.concatenate([_damped_steps(gradient, hessian, scale, free & ~blocked)[:1], steps])
        moved, radius = _first_descent(problem, state, steps, radius)
        idle = idle + 1 if problem.no_worse(state, moved) else 0
        if moved is state or idle > PATIENCE:
            return moved
        state = moved
    return state


def _derivatives(problem: ScaledBlasso, state: State) -> tuple[Array, Array, Array]:
    """The gradient (s, k), the exact Hessian (sk, sk) and its scale (sk,), in size, position and phase."""
    (count, dim), phased = state.u.shape, problem.kind == "complex"
    (values, first), eta = problem.op.tangents(state.u, state.residual)
    amplitudes, position = state.sizes * state.signs, slice(1, dim + 1)

    def by_variable(values: Array, first: Array) -> Array:
        """The derivatives of Φμ, from those of the features."""
        rows = np.empty((count, 1 + dim + phased, values.shape[1]), problem.y.dtype)
        rows[:, 0] = state.signs[:, None] * values
        rows[:, position] = amplitudes[:, None, None] * first
        if phased:
            rows[:, -1] = 1j * amplitudes[:, None] * values
        return rows

    jacobian = by_variable(values, first)
    pulls = -by_variable(eta[0].conj()[:, None], eta[1].conj()[:, :, None])[:, :, 0]
    gradient = pulls.real.copy()

    # Second derivatives of the model couple only the variables of one spike.
    blocks = np.zeros((count, *2 * gradient.shape[1:]))
    blocks[:, position, position] = -(amplitudes[:, None, None] * eta[2].conj()).real
    blocks[:, 0, 1:] = blocks[:, 1:, 0] = gradient[:, 1:] / state.sizes[:, None]
    if phased:
        blocks[:, -1, 1:] = blocks[:, 1:, -1] = -pulls[:, 1:].imag
    rows = as_real(jacobian.reshape(gradient.size, -1))
    hessian = rows @ rows.T
    scale = np.sqrt(hessian.diagonal() + np.abs(blocks.diagonal(0, 1, 2)).ravel() + 1e-300)
    own = np.arange(count)
    hessian.reshape(*gradient.shape, *gradient.shape)[own, :, own, :] += blocks
    gradient[:, 0] += problem.lam
    return gradient, hessian, scale


def _leaving(op: Operator, u: Array, direction: Array) -> Array:
    """Which of the variables (s, k) are positions that `direction` would take out of the domain."""
    leaving, position = np.zeros(direction.shape, bool), slice(1, op.dim + 1)
    leaving[:, position] = op.leaving(u, direction[:, position])
    return leaving


def _damped_steps(gradient: Array, hessian: Array, scale: Array, free: Array) -> Array:
    """One step (s, k) for each damping. Negative curvature is reflected, so that all of them lead down."""
    inverse = free.ravel() / scale
    curvatures, axes = np.linalg.eigh(inverse[:, None] * hessian * inverse + np.diag(~free.ravel()))
    along = (inverse * gradient.ravel()) @ axes / (np.abs(curvatures) + DAMPINGS[:, None])
    return (-inverse * (along @ axes.T)).reshape(-1, *gradient.shape)


def _first_descent(problem: ScaledBlasso, state: State, steps: Array, radius: float) -> tuple[State, float]:
    """The least damped step within the trust `radius` that does not raise the objective, and a new radius."""
    dim = problem.op.dim
    moves = np.abs(steps[:, :, 1:])
    moves[:, :, :dim] /= problem.op.stretch(state.u)
    for step, move in zip(steps, moves.max(axis=(1, 2)), strict=True):
        if move > radius:
            continue
        u, sizes = problem.op.confine(state.u + step[:, 1 : dim + 1]), state.sizes + step[:, 0]
        signs = state.signs * np.exp(1j * step[:, -1]) if problem.kind == "complex" else state.signs
        trial = problem.state(u, sizes, signs) if sizes.min() > 0 else None
        if trial is None or not problem.no_worse(trial, state):
            # For small λ the best sizes depend sharply on the positions, so solve for them again.
            trial = problem.best_sizes(u, signs)
        if problem.no_worse(trial, state):
            return trial, min(max(radius, 3 * move), MAX_MOVE)
        if (radius := move / 3) < MIN_MOVE:
            break
    return state, radius


def _merge_closest(problem: ScaledBlasso, state: State) -> State | None:
    if len(state.u) < 2:
        return None
    distances = problem.op.distances(state.u, state.u) + np.abs(state.signs[:, None] - state.signs)
    np.fill_diagonal(distances, np.inf)
    kept, gone = np.unravel_index(distances.argmin(), distances.shape)
    if distances[kept, gone] > MERGE_DISTANCE:
        return None
    u, signs = state.u.copy(), state.signs.copy()
    share = state.sizes[gone] / (state.sizes[kept] + state.sizes[gone])
    u[kept] = problem.op.confine(u[kept] + share * problem.op.chart_offsets(u[gone], u[kept]))
    signs[kept] = np.sign(signs[kept] + share * (signs[gone] - signs[kept]))
    return problem.best_sizes(np.delete(u, gone, axis=0), np.delete(signs, gone))
