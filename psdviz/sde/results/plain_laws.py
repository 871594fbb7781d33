"""Laws that are no PSD models: those that references give, and those of starts."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import filling_points
from psdviz.psd.expansion import along, in_chunks, pointwise
from psdviz.sde.equation.initial import Mixture, Normal, Point, ScipyLaw, Start
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.state_space import box_inside
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.results.accuracy import Accuracy, Quadrature
from psdviz.sde.results.distribution import Distribution

# A quadrature reaches this many normal scores, which leaves out 1e-11.
SCORES = 6.7


class PlainLaw(Distribution):
    """One that has its marginals' quantiles, which place its quadrature and on a line give its draws."""

    def _rule(self, count: int) -> Quadrature:
        scores = filling_points(np.tile([-SCORES, SCORES], (self.dim, 1)), count)
        marginals = [self.marginal(axis) for axis in range(self.dim)]
        x = np.column_stack(
            [law.ppf(special.ndtr(one)) for law, one in zip(marginals, scores.T, strict=True)]
        )
        weights = np.exp(-np.square(scores).sum(axis=1) / 2)
        if self.dim > 1:
            alone = np.prod([law.pdf(one) for law, one in zip(marginals, x.T, strict=True)], axis=0)
            weights *= np.divide(self.pdf(x), alone, out=np.zeros_like(alone), where=alone > 0)
        return Quadrature(x, weights / weights.sum(), -np.sign(scores) * special.ndtr(-np.abs(scores)))

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self._ppf(rng.random(size))[:, None]


class LineLaw(PlainLaw):
    dim = 1

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...

    def _mass(self, low: Array, high: Array) -> Array:
        return self._cdf(high[:, 0]) - self._cdf(low[:, 0])

    def _marginal(self, axes: list[int]) -> Distribution:
        return self


class TableLaw(LineLaw):
    """From its CDF at nodes in a frame's u."""

    def __init__(
        self,
        frame: Frame,
        nodes: Array,
        cdf: Array,
        tail_index: float = np.inf,
        accuracy: Accuracy = Distribution.accuracy,
    ) -> None:
        self.frame, self.nodes, self.tail_index, self.accuracy = frame, nodes, tail_index, accuracy
        self.heavy_tailed = tail_index < np.inf
        self._spline = scipy.interpolate.CubicSpline(nodes, cdf)

    @property
    def _spaces(self) -> tuple[Space, ...]:
        return self.frame.spaces

    def _cdf(self, x: Array) -> Array:
        u, _ = self.frame.to_model(0, x)
        return np.where(np.isinf(u), u > 0, self._spline(np.clip(u, self.nodes[0], self.nodes[-1])))

    def _pdf(self, points: Array) -> Array:
        u, slope = self.frame.to_model(0, points[:, 0])
        inside = np.clip(u, self.nodes[0], self.nodes[-1])
        return np.maximum(self._spline(inside, 1), 0) * slope * (u == inside)

    def _ppf(self, levels: Array) -> Array:
        return np.asarray(self.frame.to_state(0, inverted(self._spline, self.nodes, levels)))


class FrozenLaw(LineLaw):
    """A SciPy distribution."""

    def __init__(self, start: ScipyLaw) -> None:
        self.frozen, self.tail_index = start.frozen, start.tail_index

    def _cdf(self, x: Array) -> Array:
        return self.frozen.cdf(x)

    def _pdf(self, points: Array) -> Array:
        return self.frozen.pdf(points[:, 0])

    def _ppf(self, levels: Array) -> Array:
        return np.asarray(self.frozen.ppf(levels))


class GaussianLaw(PlainLaw):
    def __init__(self, normal: Normal) -> None:
        self.normal, self.dim = normal, normal.dim

    def _pdf(self, points: Array) -> Array:
        return self.normal.pdf(points)

    def _mass(self, low: Array, high: Array) -> Array:
        a, b = ((corner - self.normal.mean) / self.normal.std for corner in (low, high))
        if self.dim == 1:
            return np.where(a > 0, special.ndtr(-a) - special.ndtr(-b), special.ndtr(b) - special.ndtr(a))[
                :, 0
            ]
        standard = scipy.stats.multivariate_normal(
            cov=self.normal.cov / np.outer(self.normal.std, self.normal.std), seed=0
        )
        return np.atleast_1d(standard.cdf(b, lower_limit=a))

    def _ppf(self, levels: Array) -> Array:
        return np.asarray(self.normal.ppf(levels))

    def _marginal(self, axes: list[int]) -> Distribution:
        return GaussianLaw(Normal(self.normal.mean[axes], cov=self.normal.cov[np.ix_(axes, axes)]))

    def _covariance(self) -> float:
        return float(self.normal.cov[0, 1])

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.normal._draw(size, rng)


class MixtureLaw(PlainLaw):
    def __init__(self, weights: Sequence[float], laws: Sequence[Distribution]) -> None:
        self.weights, self.laws, self.dim = np.array(weights), laws, laws[0].dim
        self.tail_index = min(law.tail_index for law in laws)
        self.accuracy = Accuracy(
            float(self.weights @ [law.error_estimate for law in laws]),
            followed_tail=max(law.accuracy.followed_tail for law in laws),
        )

    def _pdf(self, points: Array) -> Array:
        return self.weights @ [law._pdf(points) for law in self.laws]

    def _mass(self, low: Array, high: Array) -> Array:
        return self.weights @ [law._mass(low, high) for law in self.laws]

    def _ppf(self, levels: Array) -> Array:
        knots = special.ndtr(np.linspace(-7, 7, 201))
        return inverted(self.cdf, np.unique([law.ppf(knots) for law in self.laws]), levels)

    def _marginal(self, axes: list[int]) -> Distribution:
        return MixtureLaw(list(self.weights), [law.marginal(axes) for law in self.laws])

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return Mixture(self.weights, list(self.laws))._draw(size, rng)


class FourierLaw(PlainLaw):
    """A density given on an even periodic grid over `box` (d, 2), and 0 outside it."""

    # Draws come from cells this many times finer than the grid's.
    REFINEMENT = 4

    def __init__(
        self,
        box: Array,
        density: Array,
        tail_index: float = np.inf,
        accuracy: Accuracy = Distribution.accuracy,
    ) -> None:
        self.box, self.density, self.dim = box, density, len(box)
        self.tail_index, self.accuracy = tail_index, accuracy

    def _pdf(self, points: Array) -> Array:
        share = self._shares(points)
        cells = (share.clip(0, 1) * self.density.shape).T
        values = scipy.ndimage.map_coordinates(
            self._spline, cells, order=5, mode="grid-wrap", prefilter=False
        )
        return np.maximum(values, 0) * ((share >= 0) & (share <= 1)).all(axis=1)

    def _mass(self, low: Array, high: Array) -> Array:
        first, last = (self._shares(corner).clip(0, 1) for corner in (low, high))

        def masses(part: slice) -> Array:
            rows = [self._up_to(a, last[part, a]) - self._up_to(a, first[part, a]) for a in range(self.dim)]
            return pointwise(rows, self.density / self.density.sum())[:, 0]

        return in_chunks(masses, len(low), self.density[0].size)

    def _ppf(self, levels: Array) -> Array:
        return self._marginal([0])._ppf(levels)

    def _marginal(self, axes: list[int]) -> Distribution:
        others = tuple(sorted(set(range(self.dim)) - set(axes)))
        step = np.prod((np.ptp(self.box, axis=1) / self.density.shape)[list(others)])
        density = step * self.density.sum(axis=others).transpose(np.argsort(np.argsort(axes)))
        if len(axes) > 1:
            return FourierLaw(self.box[axes], density, self.tail_index, self.accuracy)
        (low, high), share = self.box[axes[0]], np.linspace(0, 1, 8 * len(density) + 1)
        cdf = self._up_to(axes[0], share) @ density / density.sum()
        return TableLaw(Frame.identity(1), low + share * (high - low), cdf, self.tail_index, self.accuracy)

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        counts = self.REFINEMENT * np.array(self.density.shape)
        rows = [np.diff(self._up_to(a, np.linspace(0, 1, n + 1)), axis=0) for a, n in enumerate(counts)]
        masses = np.maximum(along(rows, self.density), 0)
        cells = np.unravel_index(rng.choice(masses.size, size, p=masses.ravel() / masses.sum()), masses.shape)
        return self.box[:, 0] + (np.column_stack(cells) + rng.random((size, self.dim))) / counts * np.ptp(
            self.box, axis=1
        )

    def _up_to(self, axis: int, shares: Array) -> Array:
        """The part of each grid point's mass that lies below these shares of the box, by Fourier series."""
        size = self.density.shape[axis]
        waves = 2j * np.pi * np.arange(1, (size + 1) // 2)
        integrals = np.column_stack([shares, np.expm1(np.outer(shares, waves)) / waves])
        return np.fft.irfft(integrals.conj(), size) * size

    def _shares(self, points: Array) -> Array:
        return (points - self.box[:, 0]) / np.ptp(self.box, axis=1)

    @cached_property
    def _spline(self) -> Array:
        return scipy.ndimage.spline_filter(self.density, order=5, mode="grid-wrap")


def law_of(start: Start) -> Distribution | None:
    """None if the start has a point, and so no density."""
    weights, parts = zip(*start.parts(), strict=True)
    kinds: dict[type, Callable[[Any], Distribution]] = {Normal: GaussianLaw, ScipyLaw: FrozenLaw}
    if any(isinstance(part, Point) for part in parts):
        return None
    laws = [kinds[type(part)](part) if type(part) in kinds else part for part in parts]
    return MixtureLaw(weights, laws) if len(laws) > 1 else laws[0]


def inverted(cdf: Callable[[Array], Array], nodes: Array, levels: Array) -> Array:
    """By interpolation of normal scores, with 8 points to each gap between nodes."""
    fine = np.interp(np.arange(8 * len(nodes) - 7) / 8, np.arange(len(nodes)), nodes)
    scores = special.ndtri(np.maximum.accumulate(np.clip(cdf(fine), 1e-15, 1 - 1e-15)))
    return np.asarray(np.interp(special.ndtri(levels), scores, fine))


def parts_inside(sde: SDE) -> list[tuple[float, Any]]:
    """The start's weights and laws, once it is conditioned on being inside the walls."""
    box, parts = box_inside(sde), sde.initial.parts()
    if len(parts) == 1 or np.isinf(box).all():
        return parts
    inside = [weight * (one.probability(*box.T) if (one := law_of(law)) else 1.0) for weight, law in parts]
    return [
        (mass / sum(inside), law)
        for mass, (_, law) in zip(inside, parts, strict=True)
        if mass > 1e-10 * sum(inside)
    ]
