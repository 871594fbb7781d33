"""The BLASSO: its public call, its result and its path in λ."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import norm

from psdviz._core.checks import Array, InputError, ToleranceWarning, choice, count, finite_array, positive
from psdviz._core.messages import Term
from psdviz._core.progress import Progress, Report, part, reporting, silent
from psdviz._core.text import brief, counted
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.frank_wolfe import FrankWolfe
from psdviz.spikes.measure import KINDS, MAX_SPIKES, Spikes, finite_vector, sign
from psdviz.spikes.operators.base import Operator, require_operator
from psdviz.spikes.search import climb, grid_peaks, require_budget
from psdviz.spikes.slide import ScaledBlasso, State, settle

GAP_TOLERANCE = 1e-6
LEAST_LAMBDA = 1e-13  # As a share of ‖y‖. Below it, η = Φ*(y − Φμ)/λ is all rounding error.
MAX_PATH = 1000
PATH_DECADES, PATH_STEPS = 4, 25


@dataclass(frozen=True, repr=False, eq=False)
class Iterate:
    """The spikes at one moment of the solver, and the λ then in force."""

    op: Operator
    y: Array
    lam: float
    kind: str
    spikes: Spikes

    @cached_property
    def residual(self) -> Array:
        """y − Φμ."""
        return self.y - self.op.measure(self.spikes)

    @property
    def objective(self) -> float:
        return float(norm(self.residual) ** 2 / 2 + self.lam * np.abs(self.spikes.amplitudes).sum())

    @cached_property
    def certificate(self) -> Certificate:
        """η_λ = Φ*(y − Φμ)/λ."""
        return Certificate(
            FeatureField(self.op, self.residual / self.lam), self.spikes, self.kind, "solution"
        )

    def __repr__(self) -> str:
        return f"Iterate({len(self.spikes)} spikes, lam={self.lam:.3g}, objective={self.objective:.6g})"


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Iterate):
    """A solution of the BLASSO, as `blasso` returns it.

    Attributes
    ----------
    spikes : Spikes
        The measure μ that was found, sorted by position.
    gap : float
        A bound on the relative duality gap. It holds between the points of the search grid too.
    converged : bool
        Whether `gap` is at most `tol`.
    message : str
        Both of those in words.
    objective : float
        ½‖Φμ − y‖² + λ|μ|.
    residual : ndarray, shape (m,)
        y − Φμ.
    certificate : Certificate
        η_λ = Φ*(y − Φμ)/λ.
    iterations : tuple
        The start and each iterate, with its own `spikes`, `lam`, `objective` and `certificate`.
    op, y, lam, kind, tol
        The arguments of the solve.
    """

    gap: float
    tol: float
    iterations: tuple[Iterate, ...]

    @property
    def converged(self) -> bool:
        return bool(self.gap <= self.tol)

    @property
    def message(self) -> str:
        if not self.converged:
            return (
                f"The solver stopped at a duality gap of up to {self.gap:.1e}, above {self.tol:g}, so these "
                f"spikes may not be the minimiser. Use a larger λ or {self.op.more_data}."
            )
        caveat = "" if self.op.bounded else ", if the operator's estimated curvature bound holds"
        return f"The duality gap is at most {self.gap:.1e}{caveat}."

    def __repr__(self) -> str:
        outcome = "converged" if self.converged else "NOT converged"
        found = counted(len(self.spikes), f"{self.kind} spike")
        return f"Recovery({found}, lam={self.lam:.3g}, gap={self.gap:.1e}, {outcome})"


class RecoveryPath(tuple[Recovery, ...]):
    """A tuple with a `Recovery` for each λ, largest first."""

    def __repr__(self) -> str:
        counts = brief(np.array([len(result.spikes) for result in self]))
        return f"RecoveryPath(lam from {self[0].lam:.3g} to {self[-1].lam:.3g}, spikes={counts})"


def blasso(
    op: Operator,
    y: ArrayLike,
    lam: float,
    *,
    kind: str = "real",
    start: Spikes | None = None,
    tol: float = GAP_TOLERANCE,
    one_by_one: bool = False,
    progress: Progress = None,
) -> Recovery:
    """Recover spikes from measurements: minimise ½‖Φμ − y‖² + λ|μ| over measures μ.

    |μ| is the sum of the amplitudes' moduli. The method is sliding Frank–Wolfe (Denoyelle, Duval, Peyré
    and Soubies), so the positions are not confined to a grid.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    y : array_like, shape (m,)
        The measurements.
    lam : float
        The weight λ of the penalty, above 0. A larger one gives fewer and smaller spikes.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    start : Spikes, optional
        A warm start. By default there are no spikes at first.
    tol : float, default 1e-6
        The relative duality gap to reach.
    one_by_one : bool, default False
        Add a spike only at the certificate's highest peak in each iteration, not at every high peak.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    Recovery
        The spikes, with the duality gap and the dual certificate.

    Warns
    -----
    ToleranceWarning
        If the gap cannot be shown to be within `tol`.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, blasso
    >>> op = Fejer(30)
    >>> y = op.measure(Spikes([0.2, 0.5, 0.7], [1, -1, 0.8]))
    >>> result = blasso(op, y, lam=0.01)
    >>> result.converged
    True
    >>> result.spikes.positions.ravel().round(3).tolist()
    [0.2, 0.5, 0.7]
    >>> result.spikes.amplitudes.round(2).tolist()  # the penalty shrinks each by about λ
    [0.99, -0.99, 0.79]
    """
    measured = checked_measurements(op, y, kind)
    with reporting(progress) as report:
        result = recover(
            op,
            measured,
            lam,
            kind,
            start=start,
            tol=positive("tol", tol),
            report=report,
            one_by_one=one_by_one,
        )
    if not result.converged:
        warnings.warn(result.message, ToleranceWarning, stacklevel=2)
    return result


def blasso_path(
    op: Operator,
    y: ArrayLike,
    lams: ArrayLike | None = None,
    *,
    kind: str = "real",
    progress: Progress = None,
) -> RecoveryPath:
    """Solve the BLASSO for several λ, starting each solve from the one before.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    y : array_like, shape (m,)
        The measurements.
    lams : array_like, optional
        The values of λ. By default 25, from just above `largest_lambda` down through four decades.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    tuple of Recovery
        The solutions, largest λ first.

    Warns
    -----
    ToleranceWarning
        If one of them has not converged.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, blasso_path
    >>> op = Fejer(30)
    >>> path = blasso_path(op, op.measure(Spikes([0.2, 0.7], [1, 0.3])), [2, 0.5, 0.1])
    >>> [len(result.spikes) for result in path]
    [0, 1, 2]
    """
    measured = checked_measurements(op, y, kind)
    with reporting(progress) as report:
        path = RecoveryPath(walk(op, measured, path_lambdas(op, measured, lams, kind), kind, report))
    if missed := [result for result in path if not result.converged]:
        warnings.warn(f"At lam = {missed[0].lam:.3g}: {missed[0].message}", ToleranceWarning, stacklevel=2)
    return path


def largest_lambda(op: Operator, y: ArrayLike, *, kind: str = "real") -> float:
    """Find the λ above which the BLASSO's solution has no spikes.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    y : array_like, shape (m,)
        The measurements.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.

    Returns
    -------
    float
        The greatest height of Φ*y over the domain (see `Certificate.height`), and at least 0.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, largest_lambda
    >>> op = Fejer(30)
    >>> round(largest_lambda(op, op.measure(Spikes([0.5], [3]))), 6)
    3.0
    """
    eta = FeatureField(op, checked_measurements(op, y, kind))
    peaks = grid_peaks(eta, kind, -np.inf)[0][:MAX_SPIKES]
    return max(float(climb(eta, kind, peaks)[1].max()), 0.0)


def checked_measurements(op: Operator, y: ArrayLike, kind: str) -> Array:
    require_operator(op)
    require_budget(op)
    choice("kind", kind, KINDS)
    measured = finite_vector("y", y)
    if len(measured) != op.m:
        raise ValueError(
            f"y has {len(measured)} entries, but op takes {op.m} measurements. Use the same op for both."
        )
    return measured


def path_lambdas(op: Operator, y: Array, lams: ArrayLike | None, kind: str) -> Array:
    if lams is None:
        return (largest_lambda(op, y, kind=kind) or 1.0) * np.logspace(0.01, -PATH_DECADES, PATH_STEPS)
    values = finite_array("lams", lams).ravel()
    count("The length of lams", len(values), most=MAX_PATH)
    positive("lams", values.min())
    return np.sort(values)[::-1]


def walk(
    op: Operator, y: Array, lams: Array, kind: str, report: Report, candidates: Array | None = None
) -> Iterator[Recovery]:
    start = None
    for done, lam in enumerate(lams):
        step = part(report, done / len(lams), (done + 1) / len(lams))
        result = recover(op, y, lam, kind, start=start, report=step, candidates=candidates)
        start = result.spikes
        yield result


@one_blas_thread
def recover(
    op: Operator,
    y: Array,
    lam: float,
    kind: str,
    *,
    start: Spikes | None = None,
    tol: float = GAP_TOLERANCE,
    report: Report = silent,
    **search: Any,
) -> Recovery:
    """`blasso` for checked measurements, without the warning. `search` holds options of `FrankWolfe`."""
    lam, scale = positive("lam", lam), float(norm(y)) or 1.0
    if y.any() and lam < LEAST_LAMBDA * scale:
        raise InputError(
            [Term("lam"), f" is {lam:g}, which is lost in the rounding of ", Term("y"), "."],
            "lam",
            [f"use at least {LEAST_LAMBDA * scale:.1e}"],
        )
    problem, state = _posed(op, y / scale, min(lam / scale, 1e100), kind, start or Spikes([], []))
    run = FrankWolfe(problem, tol, report, **search)
    state, highest = run.run(state)
    iterations = tuple(
        Iterate(op, y, lam if stage == problem.lam else scale * stage, kind, _spikes(op, iterate, scale))
        for stage, iterate in run.history
    )
    gap = _duality_gap(problem, state, highest)
    return Recovery(op, y, lam, kind, _spikes(op, state, scale), gap, tol, iterations)


@one_blas_thread
def without_penalty(result: Recovery, start: Spikes) -> Iterate:
    """The least-squares fit to the result's measurements that `start` slides to. It has no shrinkage."""
    op, scale = result.op, float(norm(result.y)) or 1.0
    state = settle(*_posed(op, result.y / scale, 0.0, result.kind, start), tolerance=0.0)
    return Iterate(op, result.y, 0.0, result.kind, _spikes(op, state, scale))


def _posed(op: Operator, y: Array, lam: float, kind: str, start: Spikes) -> tuple[ScaledBlasso, State]:
    u = op.locate("start", start)
    count("The number of spikes in start", len(u), least=0, most=MAX_SPIKES)
    signs = sign(start.amplitudes, kind)
    problem = ScaledBlasso(op, y.astype(np.result_type(y, signs, op.values(u[:0]))), lam, kind)
    return problem, problem.best_sizes(u, signs)


def _spikes(op: Operator, state: State, scale: float) -> Spikes:
    positions = op.positions(state.u)
    order = np.lexsort(positions.T[::-1])
    return Spikes(positions[order], scale * (state.sizes * state.signs)[order])


def _duality_gap(problem: ScaledBlasso, state: State, highest: float) -> float:
    """(primal − dual)/primal, at the dual point (y − Φμ)/λ shrunk until η is at most 1 everywhere."""
    if not state.objective:
        return 0.0
    feasible = state.residual / max(highest, 1.0)
    slack = problem.lam * state.sizes.sum() - np.vdot(problem.y - state.residual, feasible).real
    rounding = problem.rounding(state) * norm(state.residual)
    return float(
        min((max(slack + norm(state.residual - feasible) ** 2 / 2, 0) + rounding) / state.objective, 1)
    )
