"""Fit a sum of decaying exponentials, and choose how many."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from psdviz._core.checks import Array, InputError, ToleranceWarning, choice, count, finite_array
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.decay_fit import EXACT, DecayFit, jacobian
from psdviz.spikes.data.exponentials import Exponentials
from psdviz.spikes.data.path import PathPoint, best
from psdviz.spikes.measure import Spikes
from psdviz.spikes.solver import largest_lambda, recover, walk

MAX_SAMPLES = 1_000_000
LARGEST = 1e70
DECADES, STEPS_PER_DECADE = 9, 4
# The λ path ends once it holds SPARE_TERMS more terms than the best fit so far, or once λ falls below
# BELOW_NOISE times that fit's noise.
SPARE_TERMS = 3
BELOW_NOISE = 1e-3
POLISH_STEPS = 8


@dataclass(frozen=True)
class _Criterion:
    """The Bayesian information criterion. `unexplained` is the squared residual that no terms can remove."""

    samples: int
    unexplained: float

    def __call__(self, point: PathPoint) -> float:
        samples, unknowns = self.samples, 2 * len(point.refit)
        if unknowns >= samples:
            return np.inf
        # The last factor makes the criterion stricter as the unknowns approach the number of samples.
        penalty = unknowns * np.log(samples) * samples / (samples - unknowns)
        return samples * np.log(point.misfit + self.unexplained) + penalty

    def noise(self, point: PathPoint) -> float:
        return np.sqrt((point.misfit + self.unexplained) / self.samples)


@one_blas_thread
def fit_decay(
    t: ArrayLike,
    y: ArrayLike,
    *,
    lam: float | None = None,
    sigma: ArrayLike | None = None,
    offset: bool = False,
    kind: str = "real",
    progress: Progress = None,
) -> DecayFit:
    """Fit a sum of exponentials, y ≈ Σ aᵢ exp(−rᵢ t), and choose how many terms it has.

    The BLASSO proposes rates for each λ, least squares refits them, and the Bayesian information criterion
    chooses among the fits.

    Parameters
    ----------
    t, y : array_like, shape (n,)
        The times, in any order and at any spacing, and the values measured at them.
    lam : float, optional
        Use this λ, in units of y/sigma, instead of choosing one.
    sigma : float or array_like of shape (n,), optional
        The error of each value, up to a common factor. The fit weights by 1/sigma.
    offset : bool, default False
        Also fit a constant.
    kind : {"real", "positive"}, default "real"
        "positive" rules out negative amplitudes, which are rising terms.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    DecayFit
        The rates and amplitudes, with their standard errors.

    Warns
    -----
    ToleranceWarning
        For each of the result's `cautions`.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import fit_decay
    >>> t = np.linspace(0, 10, 200)
    >>> y = np.random.default_rng(0).normal(2 * np.exp(-0.5 * t) + np.exp(-4 * t), 0.001)
    >>> fit = fit_decay(t, y)
    >>> fit.rates.round(1).tolist(), fit.amplitudes.round(1).tolist()
    ([0.5, 4.0], [2.0, 1.0])
    """
    t, y, sigma = _checked(t, y, sigma, offset)
    choice("kind", kind, ("real", "positive"))
    elapsed, level = t - t.min(), float(np.median(y)) if offset else 0.0
    signal = y - level  # A large offset would hide the decay in its rounding error.
    with reporting(progress) as report:
        op = Exponentials(elapsed, signal, 1 / sigma, offset, part(report, 0, 0.5))
        floor = (EXACT * np.linalg.norm(signal / sigma)) ** 2
        floor = floor + np.linalg.norm(np.spacing(y) / sigma) ** 2 or 1.0
        criterion = _Criterion(len(t) - bool(offset), op.outside + floor)
        path = _walk(op, kind, criterion, floor, part(report, 0.5, 1))
        if lam is None:
            chosen = _pruned(best(path, criterion), criterion)
        else:
            chosen = PathPoint.of(recover(op, op.y, lam, kind))
    rates, linear = _polish(elapsed, signal, sigma, chosen.refit.positions.ravel(), offset, op.domain[0])
    constant = level + float(linear[-1]) if offset else None
    fit = DecayFit(chosen.recovery, tuple(path), t, y, sigma, rates, linear[: len(rates)], constant)
    for caution in fit.cautions:
        warnings.warn(caution, ToleranceWarning, stacklevel=3)
    return fit


def _checked(t: ArrayLike, y: ArrayLike, sigma: ArrayLike | None, offset: bool) -> tuple[Array, Array, Array]:
    times, values = finite_array("t", t).squeeze(), finite_array("y", y).squeeze()
    if times.ndim != 1 or times.shape != values.shape:
        raise ValueError(
            f"t and y must be lists of one length, but have shapes {times.shape} and {values.shape}."
        )
    count("The length of t", len(times), least=0, most=MAX_SAMPLES)
    if len(np.unique(times)) < (least := 3 + bool(offset)):
        raise InputError(
            f"t must hold at least {least} different times to fit a decay. Give more samples.", "t"
        )
    errors = finite_array("sigma", 1.0 if sigma is None else sigma).squeeze()
    if errors.shape not in ((), times.shape) or (errors <= 0).any():
        raise InputError(
            f"sigma must be above 0: one number, or one for each of the {len(times):,} samples.", "sigma"
        )
    for name, size in (("t", np.ptp(times)), ("y", np.abs(values).max()), ("sigma", errors.max())):
        if size and not 1 / LARGEST < size < LARGEST:
            raise InputError(
                f"{name} is of size {size:.0e}, and the fit's squares of it would leave the range of "
                "floating-point "
                f"numbers. Change its unit to bring it between {1 / LARGEST:g} and {LARGEST:g}.",
                name,
            )
    return times.copy(), values.copy(), np.full(times.shape, errors)


def _walk(
    op: Exponentials, kind: str, criterion: _Criterion, floor: float, report: Report
) -> list[PathPoint]:
    """The path, from no terms until it fits only noise, or fits to within the squared residual `floor`."""
    largest = max(largest_lambda(op, op.y, kind=kind), np.sqrt(floor))
    lams = largest * np.logspace(0.01, -DECADES, DECADES * STEPS_PER_DECADE + 1)
    path: list[PathPoint] = []
    for recovery in walk(op, op.y, lams, kind, report):
        moved = bool(path) and _same_terms(recovery.spikes, path[-1].refit)
        path.append(replace(path[-1], recovery=recovery) if moved else PathPoint.of(recovery))
        leader = min(path, key=criterion)
        crowded = len(recovery.spikes) > len(leader.refit) + SPARE_TERMS
        if (
            crowded
            or recovery.lam < BELOW_NOISE * criterion.noise(leader)
            or leader.misfit + op.outside < floor
        ):
            break
    return path


def _same_terms(spikes: Spikes, refit: Spikes) -> bool:
    """Whether the spikes have the number and signs of the last λ's `refit`, which can then be reused."""
    return np.array_equal(np.sign(spikes.amplitudes), np.sign(refit.amplitudes))


def _pruned(point: PathPoint, criterion: _Criterion) -> PathPoint:
    """Without the terms that fit only noise. They can enter the path before the last real one."""
    while len(point.refit) > 1:
        rates, sizes = point.refit.positions, point.refit.amplitudes
        fewer = (Spikes(np.delete(rates, i, axis=0), np.delete(sizes, i)) for i in range(len(sizes)))
        simpler = min((PathPoint.of(point.recovery, start) for start in fewer), key=criterion)
        if criterion(simpler) >= criterion(point):
            break
        point = simpler
    return point


def _polish(
    elapsed: Array, y: Array, sigma: Array, rates: Array, offset: bool, limits: Array
) -> tuple[Array, Array]:
    """Refine the rates and linear coefficients with exact exponentials; the path used splines of them."""
    terms = len(rates)

    def linear_fit(logs: Array) -> tuple[Array, Array]:
        design = jacobian(elapsed, np.exp(logs), np.ones(terms), offset)[:, terms:] / sigma[:, None]
        linear = np.linalg.lstsq(design, y / sigma)[0]
        return linear, (design @ linear - y / sigma) / (np.linalg.norm(y / sigma) or 1.0)

    logs = np.log(rates)
    if terms:
        bounds = np.log(limits)
        start = logs.clip(*bounds)
        logs = least_squares(
            lambda logs: linear_fit(logs)[1], start, bounds=bounds, gtol=None, max_nfev=POLISH_STEPS
        ).x
    logs = np.sort(logs)
    return np.exp(logs), linear_fit(logs)[0]
