"""Fit a sum of decaying exponentials, and choose how many."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from psdviz._core.checks import Array, ToleranceWarning, choice, count, finite_array
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.exponentials import Exponentials
from psdviz.spikes.data.path import PathPoint, best
from psdviz.spikes.measure import brief
from psdviz.spikes.solver import Recovery, largest_lambda, recover, walk

MAX_SAMPLES = 1_000_000
DECADES, STEPS_PER_DECADE = 9, 4
SPARE_TERMS = 3  # The path ends once it holds this many more terms than the best fit so far,
BELOW_NOISE = 1e-3  # or once λ is this far below the noise.
EXACT = 1e-9  # A relative residual this small is the features' own error, and no evidence of another term.
RESOLVED = 3.0  # Standard errors between two rates that are told apart.
NEIGHBOURHOOD = 0.2  # The near region's radius for the Laplace transform, which a decay samples.
POLISH_STEPS = 8
PATTERN = 4.0  # Standard errors of the residuals' serial correlation that show a wrong model.


@dataclass(frozen=True, repr=False, eq=False)
class DecayFit:
    """y ≈ `offset` + Σ `amplitudes` exp(−`rates` t), with the rates in rising order.

    The standard errors come from the fit's Jacobian and the residuals' scatter, so `sigma` is relative.
    `initial` holds each term's value at the first sample; the `amplitudes` refer to t = 0.
    """

    t: Array
    y: Array
    sigma: Array
    rates: Array
    initial: Array
    offset: float | None
    recovery: Recovery
    path: tuple[PathPoint, ...]

    def __call__(self, t: ArrayLike) -> Array:
        return self.terms(t).sum(axis=-1) + (self.offset or 0.0)

    def terms(self, t: ArrayLike) -> Array:
        """Each exponential at the times t, shape (n, k)."""
        return self.initial * np.exp(-np.multiply.outer(finite_array("t", t) - self.t.min(), self.rates))

    @property
    def amplitudes(self) -> Array:
        with np.errstate(over="ignore"):
            return self.terms(0.0)

    @property
    def rate_errors(self) -> Array:
        return self.rates * np.linalg.norm(self._spread[: len(self.rates)], axis=1)

    @property
    def amplitude_errors(self) -> Array:
        logs, sizes = self._spread[: len(self.rates)], self._spread[len(self.rates) : 2 * len(self.rates)]
        relative = sizes / self.initial[:, None] + self.t.min() * self.rates[:, None] * logs
        return np.abs(self.amplitudes) * np.linalg.norm(relative, axis=1)

    @property
    def offset_error(self) -> float | None:
        return None if self.offset is None else float(np.linalg.norm(self._spread[-1]))

    @cached_property
    def residuals(self) -> Array:
        """(y − fit)/sigma."""
        return (self.y - self(self.t)) / self.sigma

    @property
    def lam(self) -> float:
        return self.recovery.lam

    @property
    def certificate(self) -> Certificate:
        """η_λ, as a function of the rate."""
        return self.recovery.certificate

    @property
    def neighbourhoods(self) -> Array:
        """The ends of each rate's Fisher–Rao ball of `NEIGHBOURHOOD`, shape (k, 2)."""
        return np.reshape([self.recovery.op.ball(rate, NEIGHBOURHOOD) for rate in self.rates], (-1, 2))

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Every reason found not to trust the fit."""
        op, rates, found = self.recovery.op, self.rates, []
        if not len(rates):
            found.append("No decay stands out at this λ. Check the columns, or use a smaller λ.")
        apart = op.distance(rates[:-1], rates[1:])
        for slow, fast, distance, logs in zip(
            rates, rates[1:], apart, np.diff(self._spread, axis=0), strict=False
        ):
            if not np.log(fast / slow) > RESOLVED * np.linalg.norm(logs) or distance < NEIGHBOURHOOD:
                found.append(
                    f"The rates {slow:.3g} and {fast:.3g} are too close to tell apart reliably (Fisher–Rao "
                    f"distance {distance:.2g}). They may be one term, or a spread of rates."
                )
        if (rates < 1.01 * op.domain[0, 0]).any():
            remedy = "Fit an offset, or record for longer" if self.offset is None else "Record for longer"
            found.append(f"The slowest term does not decay within the record. {remedy}.")
        if (rates > op.domain[0, 1] / 1.01).any():
            found.append(
                "The fastest term is over within the first samples, so its rate is only a lower limit."
            )
        if not np.isfinite(self.amplitudes).all():
            found.append("The amplitudes overflow at t = 0. Measure t from the start of the decay.")
        if self._patterned():
            found.append(
                "The residuals follow a pattern, so the model misses something and the errors are too small."
            )
        return (*found, *([] if self.recovery.converged else [self.recovery.message]))

    def __repr__(self) -> str:
        offset = "" if self.offset is None else f", offset={self.offset:.4g}"
        return (
            f"DecayFit(rates={brief(self.rates)} ± {brief(self.rate_errors)}, "
            f"amplitudes={brief(self.amplitudes)}{offset}, lam={self.lam:.3g})"
        )

    @cached_property
    def _spread(self) -> Array:
        """A square root of the covariance of (log rates, initial values, offset)."""
        jacobian = _jacobian(self.t - self.t.min(), self.rates, self.initial, self.offset is not None)
        jacobian /= self.sigma[:, None]
        rows, columns = jacobian.shape
        if rows <= columns:
            return np.full((columns, 1), np.nan)
        scale = np.linalg.norm(jacobian, axis=0)
        _, strengths, axes = np.linalg.svd(jacobian / scale, full_matrices=False)
        scatter = np.linalg.norm(self.residuals) / np.sqrt(rows - columns)
        return scatter * axes.T / np.maximum(strengths, 1e-16) / scale[:, None]

    def _patterned(self) -> bool:
        residuals = self.residuals[np.argsort(self.t, kind="stable")]
        if np.linalg.norm(residuals) <= 1e3 * EXACT * np.linalg.norm(self.y / self.sigma):
            return False
        return residuals[1:] @ residuals[:-1] > min(PATTERN / np.sqrt(len(residuals)), 0.7) * (
            residuals @ residuals
        )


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
    """Fit y ≈ Σ aᵢ exp(−rᵢ t), weighted by 1/`sigma`, plus a constant if `offset`.

    The BLASSO proposes rates for each λ, least squares refits them, and the Bayesian information criterion
    chooses; `lam`, in units of y/sigma, overrides it. `kind="positive"` rules out rising terms.
    It warns of each of the result's `cautions`.
    """
    t, y, sigma = _checked(t, y, sigma, offset)
    choice("kind", kind, ("real", "positive"))
    elapsed = t - t.min()
    with reporting(progress) as report:
        op = Exponentials(elapsed, y, 1 / sigma, offset, part(report, 0, 0.5))
        floor = (EXACT * np.linalg.norm(y / sigma)) ** 2 or 1.0
        path, scores = _walk(op, kind, len(t) - bool(offset), floor, part(report, 0.5, 1))
        chosen = best(path, scores) if lam is None else PathPoint.of(recover(op, op.y, lam, kind))
    rates, linear = _polish(elapsed, y, sigma, chosen.refit.positions.ravel(), offset, op.domain[0])
    constant = float(linear[-1]) if offset else None
    fit = DecayFit(t, y, sigma, rates, linear[: len(rates)], constant, chosen.recovery, tuple(path))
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
        raise ValueError(f"t must hold at least {least} different times to fit a decay. Give more samples.")
    errors = finite_array("sigma", 1.0 if sigma is None else sigma).squeeze()
    if errors.shape not in ((), times.shape) or (errors <= 0).any():
        raise ValueError(f"sigma must be above 0: one number, or one for each of the {len(times):,} samples.")
    return times.copy(), values.copy(), np.full(times.shape, errors)


def _walk(
    op: Exponentials, kind: str, samples: int, floor: float, report: Report
) -> tuple[list[PathPoint], list[float]]:
    """The path, from no terms until it fits only noise, with each point's information criterion."""
    largest = max(largest_lambda(op, op.y, kind=kind), np.sqrt(floor))
    lams = largest * np.logspace(0.01, -DECADES, DECADES * STEPS_PER_DECADE + 1)
    path: list[PathPoint] = []
    scores: list[float] = []
    for recovery in walk(op, op.y, lams, kind, report):
        path.append(point := PathPoint.of(recovery))
        squares, unknowns = point.misfit + op.outside + floor, 2 * len(point.refit)
        # The second factor makes the criterion stricter as the unknowns approach the number of samples.
        penalty = (
            unknowns * np.log(samples) * samples / (samples - unknowns) if samples > unknowns else np.inf
        )
        scores.append(samples * np.log(squares) + penalty)
        leader = path[int(np.argmin(scores))]
        noise = np.sqrt((leader.misfit + op.outside + floor) / samples)
        crowded = len(recovery.spikes) > len(leader.refit) + SPARE_TERMS
        if crowded or recovery.lam < BELOW_NOISE * noise or leader.misfit + op.outside < floor:
            break
    return path, scores


def _polish(
    elapsed: Array, y: Array, sigma: Array, rates: Array, offset: bool, limits: Array
) -> tuple[Array, Array]:
    """The rates and the linear coefficients, after a few steps on the samples themselves and not a spline."""
    terms = len(rates)

    def linear_fit(logs: Array) -> tuple[Array, Array]:
        design = _jacobian(elapsed, np.exp(logs), np.ones(terms), offset)[:, terms:] / sigma[:, None]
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


def _jacobian(elapsed: Array, rates: Array, initial: Array, offset: bool) -> Array:
    exponents = np.outer(elapsed, rates)
    decays = np.exp(-exponents)
    return np.c_[-initial * exponents * decays, decays, np.ones((len(elapsed), int(offset)))]
