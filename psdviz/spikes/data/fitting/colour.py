"""Red noise at even or uneven times: its whitening and its likelihood, both in linear time.

A stage is white noise plus an Ornstein–Uhlenbeck process. One step of autoregression leaves it with a
tridiagonal covariance, whose factor whitens it. Stages in a row multiply their spectra, which makes any
smooth fall from flat to the sixth power of the frequency. Noise that was smoothed falls faster still, and at
even times an autoregression takes their place.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.signal import lfilter

from psdviz._core.checks import Array

STAGE_PRICE = 9.0  # In −2 log-likelihood.
LEAST_SAMPLES = 20
MAX_LAGS = 16
LOG_RATIOS = (-6.0, 18.0)  # Of the process's variance to the white noise's.


@dataclass(frozen=True, eq=False)
class Stage:
    """`memory` is the correlation between neighbours. The rest is the covariance's LDLᵀ, in LAPACK's form."""

    memory: Array
    band: Array
    scales: Array
    duration: float
    price = STAGE_PRICE

    @classmethod
    def of(cls, gaps: Array, log_ratio: float, log_duration: float) -> "Stage":
        ratio, duration = np.exp(log_ratio), np.exp(log_duration)
        memory = np.exp(gaps / -duration)
        diagonal, below, _ = lapack.dpttrf(
            np.concatenate([[1 + ratio], 1 + ratio + (1 - ratio) * memory**2]), -memory
        )
        band = np.ones((2, len(diagonal)), order="F")
        band[1, :-1] = below
        return cls(memory, band, 1 / np.sqrt(diagonal), float(duration))

    def whiten(self, rows: Array) -> Array:
        """`rows` is C-ordered, of shape (r, n)."""
        steps = rows.copy()
        steps[:, 1:] -= self.memory * rows[:, :-1]
        return lapack.dtbtrs(self.band, steps.T, uplo="L", diag="U", overwrite_b=True)[0].T * self.scales

    @property
    def length(self) -> int:
        return len(self.scales)

    @property
    def log_determinant(self) -> float:
        return -2 * float(np.log(self.scales).sum())


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Row j of `filters` whitens sample j, and the last row all later ones. Its output has variance 1."""

    filters: Array
    length: int
    duration: float

    @classmethod
    def of(cls, values: Array, gap: float) -> "Autoregression":
        """By Burg's method, whose lower orders whiten the first samples."""
        lags = min(MAX_LAGS, len(values) // LEAST_SAMPLES)
        filters, ahead, behind, variances = np.eye(lags + 1), values, values, np.ones(lags + 1)
        for lag in range(1, lags + 1):
            ahead, behind = ahead[1:], behind[:-1]
            echo = np.clip(-2 * ahead @ behind / (ahead @ ahead + behind @ behind), -0.9999, 0.9999)
            ahead, behind = ahead + echo * behind, behind + echo * ahead
            filters[lag, 1 : lag + 1] = filters[lag - 1, :lag]
            filters[lag, :lag] += echo * filters[lag - 1, lag - 1 :: -1]
            variances[:lag] /= 1 - echo**2
        return cls(filters / np.sqrt(variances)[:, None], len(values), gap / np.sqrt(1 + filters[1, 0]))

    def whiten(self, rows: Array) -> Array:
        white = lfilter(self.filters[-1, ::-1], 1.0, rows)
        white[:, : len(self.filters)] = rows[:, : len(self.filters)] @ self.filters.T
        return white

    @property
    def price(self) -> float:
        return STAGE_PRICE / 2 * (len(self.filters) - 1)

    @property
    def log_determinant(self) -> float:
        return -2 * float(np.log(np.diag(self.filters)).sum())


Stages = tuple[Stage | Autoregression, ...]


def whitened(stages: Stages, rows: Array) -> Array:
    """Along the last axis, which may hold several records one after another."""
    for stage in stages if rows.size else ():
        rows = stage.whiten(rows.reshape(-1, stage.length)).reshape(rows.shape)
    return rows


def likeliest_stages(times: Array, residuals: Array, least: int, most: int, smoothed: bool) -> Stages:
    """As many as pay their price, from the `least` to the `most`. The `times` rise."""
    stages, rows, gaps = list[Stage](), residuals.reshape(-1, len(times)), np.diff(times)
    while len(stages) < most and (len(times) >= LEAST_SAMPLES or len(stages) < least):
        stage, gain = _likeliest_stage(gaps, rows, forced=len(stages) < least)
        if gain < STAGE_PRICE and len(stages) >= least:
            break
        stages.append(stage)
        rows = stage.whiten(rows)
    rivals: list[Stages] = [tuple(stages)]
    if smoothed and len(stages) == most and np.ptp(gaps) < gaps.mean() / 2:
        rivals.append((Autoregression.of(residuals, gaps.mean()),))
    return min(rivals, key=lambda each: _loss(each, residuals)) if rivals[1:] else rivals[0]


def _loss(stages: Stages, residuals: Array) -> float:
    white = whitened(stages, residuals)
    return len(white) * np.log(white @ white) + sum(each.log_determinant + each.price for each in stages)


def _likeliest_stage(gaps: Array, rows: Array, forced: bool) -> tuple[Stage, float]:
    total, shortest, span = np.vdot(rows, rows), np.median(gaps[gaps > 0]), gaps.sum()

    def loss(point: Array | tuple[float, float]) -> float:
        stage = Stage.of(gaps, point[0], point[1])
        white = stage.whiten(rows)
        return rows.size * np.log(np.vdot(white, white) / total) + len(rows) * stage.log_determinant

    durations = np.log([shortest / 3, span])
    starts = product((-2.0, 2.0, 8.0), np.linspace(np.log(shortest), np.log(span / 4), 4))
    least, start = min((loss(point), point) for point in starts)
    if least < -STAGE_PRICE / 4 or forced:
        options = {
            "initial_simplex": np.array([[0, 0], [1.5, 0], [0, 1]]) + start,
            "xatol": 1,
            "fatol": 0.1,
            "maxfev": 60,
        }
        found = minimize(loss, start, method="Nelder-Mead", bounds=[LOG_RATIOS, durations], options=options)
        least, start = found.fun, found.x
    return Stage.of(gaps, *start), -least
