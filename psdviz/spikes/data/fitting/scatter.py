"""What is known of the noise before a fit, and the choice among the noises that this leaves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage, special
from scipy.optimize import minimize_scalar

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.colour import likeliest_stages
from psdviz.spikes.data.fitting.model import freedom_price
from psdviz.spikes.data.fitting.noise import Growth, NoiseModel, Poisson

EXACT = 1e-9  # A relative residual this small is the features' own error, and no evidence of anything.
LEAST_PILOT = 0.5  # Where no count is expected, a stray one must not rule a fit's start.
MOST_GROWTH = 1e4  # Of the variance, from the darkest sample to the brightest, for each power of the mean.
# The samples that give weights good enough to fit with, and that can show the noise to be Poisson's.
LEAST_SAMPLES, LEAST_COUNTS = 50, 100


@dataclass(frozen=True, eq=False)
class Scatter:
    """The noise of `y`, which is a signal or an image, and whose `sigma` is infinite at samples left out.

    `kind` is a noise's name, or None to choose it. The variance may grow with the mean if it `grows`, and
    the noise may be red if there are `times`. `gain` and `offset` are a camera's. A model is `faithful` to
    this share of the values' range.
    """

    y: Array
    sigma: Array
    kind: str | None = None
    times: Array | None = None
    grows: bool = False
    gain: float | None = None
    offset: float | None = None
    faithful: float = 0.0
    presumed: bool = False  # Whether the values only look like counts, and were not said to be.
    stages: int = 3  # Of red noise, at most.
    smoothed: bool = False  # Whether the noise may have been. Such noise could pass for tones.

    def presuming(self) -> "Scatter":
        """With Poisson noise, if the noise is to be chosen and the values look like counts."""
        counts = self.kind is None and self.grows and may_be_counts(self.y, np.isfinite(self.sigma))
        return replace(self, kind="poisson", presumed=True) if counts else self

    def is_belied(self, residuals: Array, mean: Array) -> bool:
        """Whether they were presumed to be counts, but the brightest scatter more than counts do."""
        if not self.presumed:
            return False
        seen = np.isfinite(self.sigma.ravel())
        squares = (residuals**2 / np.maximum(mean, 1))[seen][np.argsort(-mean[seen])]
        parts = (squares[: max(len(squares) // share, 20)] for share in (2, 10, 100))
        return any(part.mean() > 1.15 + 4.5 * np.sqrt(2 / len(part)) for part in parts)

    def first(self) -> NoiseModel:
        """Before any fit."""
        if self.kind == "poisson":
            return self._counts(
                ndimage.uniform_filter(self.y, 3 if self.y.ndim > 1 else 9, mode="nearest").ravel()
            )
        return self._gaussian(None)

    def likeliest(self, residuals: Array, mean: Array, leverages: Array | float = 0.0) -> NoiseModel:
        """A fit takes in most of the noise where it is brightest, which the `leverages` make up for."""
        if self.kind == "poisson":
            return self._counts(mean)
        if self._is_rounding(residuals):
            return self._gaussian(None)
        noise = self._gaussian(self._growth(residuals / np.sqrt(np.maximum(1 - leverages, 0.1)), mean), mean)
        if self.times is None or self.kind not in (None, "red"):
            return noise
        stages = likeliest_stages(
            self.times, residuals / noise.pilot, self.kind == "red", self.stages, self.smoothed
        )
        return replace(noise, stages=stages, price=noise.price + sum(stage.price for stage in stages))

    def white(self, residuals: Array, mean: Array) -> tuple[NoiseModel, float]:
        """Independent noise and its dispersion, by the bends between samples, which missing terms lack."""
        if self.kind == "poisson":
            return self._counts(mean), 1.0
        seen = np.isfinite(self.sigma)
        bends = _bends(np.where(seen, residuals.reshape(seen.shape), np.nan)).ravel() / np.sqrt(6)
        # Neighbouring bends share their noise, so each is half a witness.
        growth = None if self._is_rounding(residuals) else self._growth(bends, mean, worth=0.5)
        noise = self._gaussian(growth, mean)
        sizes = np.abs(bends / noise.pilot)[np.isfinite(bends)]
        if len(sizes) < LEAST_SAMPLES:
            return noise, np.inf
        # Values that are rounded coarsely mostly repeat, and then only their mean bend shows any noise.
        return noise, (np.median(sizes) / special.ndtri(0.75) or sizes.std()) ** 2 + noise.floor / len(sizes)

    def _counts(self, mean: Array) -> NoiseModel:
        pilot = np.sqrt(np.maximum(mean, LEAST_PILOT**2))
        return Poisson(np.where(np.isinf(self.sigma.ravel()), np.inf, pilot), known=True)

    def _gaussian(self, growth: Growth | None, mean: Array | None = None) -> NoiseModel:
        pilot = (
            self.sigma.ravel()
            if growth is None or mean is None
            else self.sigma.ravel() * np.sqrt(growth(mean))
        )
        floor = float(np.sum((self._rounding / pilot) ** 2)) or 1.0
        price = freedom_price(1) if growth and self.kind is None else 0.0
        return NoiseModel(pilot, floor, known=bool(growth and self.gain), growth=growth, price=price)

    @cached_property
    def _rounding(self) -> Array:
        y = self.y.ravel()
        return (
            EXACT * np.abs(y - np.median(y))
            + np.spacing(np.abs(y))
            + self.faithful * np.ptp(y)
            + rounding_step(self.y) / 2
        )

    def _is_rounding(self, residuals: Array) -> bool:
        return np.linalg.norm(residuals / self.sigma.ravel()) <= 3 * np.linalg.norm(
            self._rounding / self.sigma.ravel()
        )

    def _growth(self, residuals: Array, mean: Array, worth: float = 1.0) -> Growth | None:
        """The likeliest, if it is asked for or pays its price. A residual may be NaN."""
        if not (self.kind == "camera" or (self.kind is None and self.grows)):
            return None
        sigma = self.sigma.ravel()
        seen = np.isfinite(residuals) & np.isfinite(sigma)
        squares, mean = (residuals[seen] / sigma[seen]) ** 2, mean[seen]
        if not squares.any():
            return None
        darkest, span = float(mean.min()), float(np.ptp(mean))
        above = None if self.offset is None else max(darkest - self.offset, 0.0)
        if self.gain:
            return _with_gain(squares, mean - darkest, darkest, self.gain, above or 0.0)
        if len(mean) < LEAST_SAMPLES or span <= EXACT * np.sqrt(squares.mean()):
            return None
        rise = (mean - darkest) / span
        if (
            self.kind is None
            and (squares / squares.mean() - 1) @ rise < 2 * np.sqrt(2 * len(rise)) * rise.std()
        ):
            return None
        most = min(MOST_GROWTH, span / above) if above else MOST_GROWTH
        powers = (1, 2) if self.kind is None else (1,)
        loss, ratio, power = min(
            (*_likeliest_ratio(squares, rise**power, most**power), power) for power in powers
        )
        if self.kind is None and -loss * worth < freedom_price(1):
            return None
        base = float(np.mean(squares / (1 + ratio * rise**power)))
        return Growth(base, base * ratio / span**power, darkest, power)


def _likeliest_ratio(squares: Array, rise: Array, most: float) -> tuple[float, float]:
    """For a variance in proportion to 1 + ratio · rise: the change in −2 log-likelihood, and the ratio."""

    def loss(log_ratio: float) -> float:
        variances = 1 + np.exp(log_ratio) * rise
        return len(rise) * np.log((squares / variances).sum() / squares.sum()) + np.log(variances).sum()

    found = minimize_scalar(loss, bounds=(min(np.log(most), 0) - 4, np.log(most)), options={"xatol": 0.03})
    return found.fun, float(np.exp(found.x))


def _with_gain(squares: Array, rise: Array, darkest: float, gain: float, light: float) -> Growth:
    """Only the read noise is left to fit. The darkest sample has `light` above the offset."""

    def loss(log_read: float) -> float:
        variances = np.exp(log_read) + gain * (light + rise)
        return (squares / variances + np.log(variances)).sum()

    found = minimize_scalar(loss, bounds=np.log(squares.mean()) + np.array([-12, 1]), options={"xatol": 0.01})
    return Growth(float(np.exp(found.x)) + gain * light, gain, darkest, 1)


def may_be_counts(y: Array, seen: Array) -> bool:
    """Whether these are whole numbers that bend as Poisson's do, or where they are bright, more."""
    values = y[seen]
    if len(values) < LEAST_COUNTS or values.min() < 0 or (values != np.rint(values)).any():
        return False
    y = np.where(seen, y, np.nan)
    bends = _bends(y)
    totals = bends + 3 * y  # Given the total of three counts, their bend's variance is twice that.
    ratios = (bends[used := totals > 0] ** 2 / (2 * totals[used]))[np.argsort(totals[used], kind="stable")]
    if len(ratios) < LEAST_COUNTS / 10:
        return False
    dark, bright = (half.mean() - 0.98 for half in np.array_split(np.minimum(ratios, 6), 2))
    return max(abs(dark), -bright) < 0.06 + 7 / np.sqrt(len(ratios))


def white_floor(values: Array, order: int) -> float:
    """The standard deviation of independent noise under a smooth signal, by differences of this order."""
    differences = np.abs(np.diff(values, order))
    return float(np.median(differences) / (special.ndtri(0.75) * np.sqrt(special.comb(2 * order, order))))


def rounding_step(y: Array) -> float:
    """That of values which are rounded so coarsely that they mostly repeat; or 0."""
    steps = np.abs(np.diff(y))
    if y.size < LEAST_SAMPLES or not 0.3 < np.mean(steps == 0) < 1:
        return 0.0
    return float(steps[steps > 0].min())


def _bends(values: Array) -> Array:
    """Second differences along the last axis, which are NaN at its ends."""
    bends = np.full(values.shape, np.nan)
    bends[..., 1:-1] = np.diff(values, 2)
    return bends
