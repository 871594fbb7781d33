"""A law in many dimensions, whose model is a tensor train."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core.checks import Array
from psdviz.psd.base import Model
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.results.accuracy import Accuracy, Quadrature
from psdviz.sde.results.law import Law

# The draws over which an expectation of three or more axes is taken.
DRAWS, WIDENED = 2**18, 2.5


class TrainLaw(Law):
    """Its frame only shifts and scales each axis."""

    @classmethod
    def judged(cls, model: Model, frame: Frame, error: float, cdf_error: float, tol: float) -> "TrainLaw":
        """`error` also covers the joint density."""
        return cls(model, frame, accuracy=Accuracy(error, tol, 4 * cdf_error, cdf_error))

    def cov(self) -> Array:
        """The covariance, shape (d, d). Its diagonal is `var`."""
        scales = self._frame.scales(0.0)
        cov = self.model.cov() * np.outer(scales, scales)
        np.fill_diagonal(cov, self._checked_moment(2))
        return np.asarray(cov)

    def _marginal(self, axes: list[int]) -> Law:
        return TrainLaw(self.model.marginal(axes), self._frame.of_axes(axes), accuracy=self.accuracy)

    def _expectation(self, f: Callable[[Array], ArrayLike]) -> tuple[float, float]:
        """Draws miss a rare set on which f is huge, so f is also tried on draws with a wider spread."""
        value, error = super()._expectation(f)
        if self.dim <= 2:
            return value, error
        x = self._quadrature.x
        centre, sizes = x.mean(axis=0), np.abs(f(x.copy()))
        with np.errstate(all="ignore"):
            far = np.nan_to_num(np.abs(f(centre + WIDENED * (x - centre))))
        # All that lies beyond a point is no likelier than what lies beyond it on one axis.
        chances = special.ndtr(-WIDENED * np.abs((x - centre) / x.std(axis=0)).max(axis=1))
        return value, error + float(
            np.max(np.maximum(far - np.max(sizes), 0) * chances) / (np.mean(sizes) or 1e-300)
        )

    def _rule(self, count: int) -> Quadrature:
        if self.dim <= 2:
            return _Bounded(**vars(super()._rule(count)))
        return _Bounded(self.rvs(DRAWS, rng=0), np.full(DRAWS, 1 / DRAWS), np.empty(0), is_random=True)


@dataclass(frozen=True)
class _Bounded(Quadrature):
    """For a law of which only the size of the CDF error is known, and not its shape."""

    is_random: bool = False

    def own_error(self, values: Array) -> float:
        """More draws would take too much memory, so their noise is part of `relative_error`."""
        return 0.0 if self.is_random else super().own_error(values)

    def relative_error(self, values: Array, accuracy: Accuracy) -> float:
        """What that error could move, what the tails beyond it add, and three standard errors of draws."""
        size = self.weights @ np.abs(values)
        if not 0 < size < np.inf:
            return np.inf
        tail = np.clip(accuracy.unseen, 1e-5, 0.25)
        low, high = np.quantile(values, [tail, 1 - tail], weights=self.weights, method="inverted_cdf")
        beyond = self.weights @ np.abs(values - values.clip(low, high))
        noise = 3 * values.std() / np.sqrt(len(values)) if self.is_random else 0.0
        return float((accuracy.unseen * (high - low) + beyond + noise) / size)
