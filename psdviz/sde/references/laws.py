"""The laws that references give. They answer `pdf` and `marginal`, and in 1-D `cdf` and `ppf`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.sde.grid.frame import Frame


class TableLaw:
    """A 1-D law from its CDF at nodes in a frame's u."""

    dim = 1

    def __init__(self, frame: Frame, nodes: Array, cdf: Array, has_mean: bool = True) -> None:
        self.frame, self.nodes, self.has_mean = frame, nodes, has_mean
        self._spline = scipy.interpolate.CubicSpline(nodes, cdf)

    def cdf(self, x: ArrayLike) -> Array:
        u, _ = self.frame.to_model(0, np.asarray(x, dtype=float))
        return np.clip(self._spline(np.clip(u, self.nodes[0], self.nodes[-1])), 0, 1)

    def pdf(self, x: ArrayLike) -> Array:
        u, slope = self.frame.to_model(0, np.ravel(x).astype(float))
        inside = np.clip(u, self.nodes[0], self.nodes[-1])
        return np.maximum(self._spline(inside, 1), 0) * slope * (u == inside)

    def ppf(self, q: ArrayLike) -> Array:
        return self.frame.to_state(0, _inverted(self._spline, self.nodes, q))

    def marginal(self, axis: int) -> "TableLaw":
        return self


class MixtureLaw:
    def __init__(self, weights: Sequence[float], laws: Sequence[Any]) -> None:
        self.weights, self.laws, self.dim = np.array(weights), laws, laws[0].dim
        self.has_mean = all(getattr(law, "has_mean", True) for law in laws)

    def pdf(self, x: ArrayLike) -> Array:
        return np.tensordot(self.weights, [law.pdf(x) for law in self.laws], 1)

    def cdf(self, x: ArrayLike) -> Array:
        return np.tensordot(self.weights, [law.cdf(x) for law in self.laws], 1)

    def ppf(self, q: ArrayLike) -> Array:
        levels = special.ndtr(np.linspace(-7, 7, 201))
        return _inverted(self.cdf, np.unique([law.ppf(levels) for law in self.laws]), q)

    def marginal(self, axis: int) -> "MixtureLaw":
        return MixtureLaw(list(self.weights), [law.marginal(axis) for law in self.laws])


class PeriodicLaw:
    """A density given on an even periodic grid over `box` (d, 2), and 0 outside it."""

    def __init__(self, box: Array, density: Array, has_mean: bool = True) -> None:
        self.box, self.density, self.dim, self.has_mean = box, density, len(box), has_mean

    @cached_property
    def _spline(self) -> Array:
        return scipy.ndimage.spline_filter(self.density, order=5, mode="grid-wrap")

    def pdf(self, x: ArrayLike) -> Array:
        share = (checks.points("x", x, self.dim) - self.box[:, 0]) / np.ptp(self.box, axis=1)
        cells = (share.clip(0, 1) * self.density.shape).T
        values = scipy.ndimage.map_coordinates(
            self._spline, cells, order=5, mode="grid-wrap", prefilter=False
        )
        return np.maximum(values, 0) * ((share >= 0) & (share <= 1)).all(axis=1)

    def marginal(self, axis: int) -> TableLaw:
        masses = self.density.sum(axis=tuple(other for other in range(self.dim) if other != axis))
        spectrum, size = np.fft.rfft(masses / masses.sum())[:-1], 8 * len(masses)
        spectrum[0], spectrum[1:] = 0, spectrum[1:] / (2j * np.pi * np.arange(1, len(spectrum)))
        waves, share = np.fft.irfft(spectrum, size) * size, np.linspace(0, 1, size + 1)
        cdf = share + np.append(waves, waves[0]) - waves[0]
        return TableLaw(
            Frame.identity(1), self.box[axis, 0] + share * np.ptp(self.box[axis]), cdf, self.has_mean
        )


def _inverted(cdf: Callable[[Array], Array], nodes: Array, q: ArrayLike) -> Array:
    """By interpolation of normal scores, with 8 points to each gap between nodes."""
    fine = np.interp(np.arange(8 * len(nodes) - 7) / 8, np.arange(len(nodes)), nodes)
    scores = special.ndtri(np.maximum.accumulate(np.clip(cdf(fine), 1e-15, 1 - 1e-15)))
    return np.interp(special.ndtri(q), scores, fine)
