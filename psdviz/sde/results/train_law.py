"""A law in many dimensions, whose model is a tensor train."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.base import Model
from psdviz.sde.grid.frame import Frame
from psdviz.sde.results.accuracy import Accuracy, Quadrature
from psdviz.sde.results.law import Law

# The draws over which an expectation of three or more axes is taken.
DRAWS = 2**18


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
        kind = TrainLaw if len(axes) > 1 else Law
        return kind(self.model.marginal(axes), self._frame.of_axes(axes), accuracy=self.accuracy)

    @cached_property
    def _quadrature(self) -> Quadrature:
        if self.dim == 2:
            return super()._quadrature
        return _Draws(self.rvs(DRAWS, rng=0), np.full(DRAWS, 1 / DRAWS), np.empty((DRAWS, 0)))


@dataclass(frozen=True)
class _Draws(Quadrature):
    def relative_error(self, values: Array, accuracy: Accuracy) -> float:
        """Three standard errors, what a CDF error could move, and a share of what the far tails hold."""
        size = np.abs(values).mean()
        if not 0 < size < np.inf:
            return np.inf
        tail = min(max(accuracy.unseen, 1 / len(values)), 0.25)
        low, high = np.quantile(values, [tail, 1 - tail])
        beyond = np.abs(values - values.clip(low, high)).mean()
        return float(
            (3 * values.std() / np.sqrt(len(values)) + accuracy.unseen * (high - low) + beyond) / size
        )
