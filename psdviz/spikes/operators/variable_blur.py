"""Samples of a signal whose spikes each have a blur of their own width."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, Seed, box, choice, count
from psdviz.spikes.operators.base import BLOCK, MAX_MEASUREMENTS, Operator, shifted
from psdviz.spikes.operators.blur import BORDER, checked_samples, mean_steps
from psdviz.spikes.operators.half_plane import GaussianWidths, HalfPlaneOperator, LorentzianWidths, Orders
from psdviz.spikes.operators.jets import Jet, assemble_jet
from psdviz.spikes.operators.profiles import BETWEEN, FINE, TABLE_REACH, Analytic, SpreadFunction

KERNELS = {"gaussian": GaussianWidths(), "lorentzian": LorentzianWidths()}


class VariableBlur(HalfPlaneOperator):
    """Spikes (position, width) on a line, each seen through a blur of its own width.

    The features have unit norm where the samples are dense and cover the blur. The Fisher–Rao metric is
    (dx² + dw²)/(2w²) for Gaussians, and (2dx² + dw²)/(4w²) for Lorentzians.

    Parameters
    ----------
    domain : [(float, float), (float, float)]
        The range of the positions, and that of the widths: a Gaussian's standard deviation, or a
        Lorentzian's half-width.
    m : int, optional
        Take this many samples, evenly over the positions and three of the largest widths beyond them.
    samples : array_like, optional
        In place of `m`, where the samples lie.
    shape : {"gaussian", "lorentzian"}, default "gaussian"

    Attributes
    ----------
    samples : list of ndarray
        One array, with the samples' coordinates.

    Examples
    --------
    >>> from psdviz.spikes import Spikes, VariableBlur, blasso
    >>> op = VariableBlur([(0, 1), (0.005, 0.2)], m=500)
    >>> y = op.measure(Spikes([[0.5, 0.01], [0.5, 0.1]], [1, 1]))  # a narrow line on a broad one
    >>> blasso(op, y, lam=1e-4, kind="positive").spikes.positions[:, 1].round(3).sum().item()
    0.11
    """

    def __init__(
        self,
        domain: ArrayLike,
        *,
        m: int | None = None,
        samples: ArrayLike | None = None,
        shape: str = "gaussian",
    ) -> None:
        if (m is None) == (samples is None):
            raise InputError("Give either m or samples.", "m")
        self.limit = kernel = KERNELS[choice("shape", shape, KERNELS)]
        super().__init__(ends := box("domain", domain, 2), kernel.a, kernel.b)
        self.shape, self._even = shape, samples is None
        if samples is None:
            number = count("m", m, least=2, most=MAX_MEASUREMENTS)
            samples = np.linspace(ends[0, 0] - BORDER * ends[1, 1], ends[0, 1] + BORDER * ends[1, 1], number)
        self.arrange(Analytic(shape, np.ones(1)), checked_samples(samples, 1)[0])

    def arrange(self, profile: SpreadFunction, samples: Array) -> None:
        """Set the blur and the samples, before any use. It serves the fits, and may change.

        Parameters
        ----------
        profile : Profile
            The blur of width 1.
        samples : ndarray, shape (m,)
        """
        self.profile, self.samples, self.m = profile, [samples], len(samples)
        self.gain, self._order = np.sqrt(mean_steps([samples])[0]) / profile.norm, np.argsort(samples)
        self._rising = samples[self._order] - self.domain[0, 0]
        self._reach = profile.reach[0] if profile.reach[0] < TABLE_REACH else np.inf

    def values(self, u: Array) -> Array:
        return self._derivatives(u, self.samples[0] - self.domain[0, 0], 0)((0, 0))

    def jet(self, u: Array) -> Jet:
        return assemble_jet(self._derivatives(u, self.samples[0] - self.domain[0, 0], 2), 2)

    @property
    def footprint(self) -> int:
        return 16  # `_locally` bounds the rest.

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        return self._adjoint(dual, shifted(u, shifts), 2)

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        return self._adjoint(dual, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2), order)

    def _adjoint(self, dual: Array, u: Array, order: int) -> Jet:
        def sums(points: Array, samples: Array, near: Array) -> Jet:
            features = self._derivatives(points, samples, order)

            def derivative(orders: Orders) -> Array:
                return features(orders) @ near

            return assemble_jet(derivative, 2) if order else (derivative((0, 0)),)

        return self._locally(sums, dual, u, np.zeros(2))

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array:
        across, up = half / self.scale

        def sums(points: Array, samples: Array, near: Array) -> Jet:
            least, most = (self.widths(points[:, 1] + side * half[1]) for side in (-1, 1))
            gaps = np.maximum(np.abs(samples - points[:, :1] / self.scale[0]) - across, 0)
            steps = np.minimum(gaps * (FINE / most[:, None]), len(self._envelope) - 1).astype(int)
            return (
                self._envelope[steps] @ near * self.gain / np.sqrt(least) * (across / least + up) ** 3 / 6,
            )

        return self._locally(sums, np.abs(dual), centres, half)[0]

    def _locally(self, sums: Callable[[Array, Array, Array], Jet], dual: Array, u: Array, half: Array) -> Jet:
        """`sums(points, samples, dual)` over runs of points, each with the samples in its reach."""
        order, rising, parts = np.argsort(u[:, 0], kind="stable"), dual[self._order], list[Jet]()
        x = u[order, 0] / self.scale[0]
        reach = self._reach * self.widths(u[:, 1].max(initial=0) + half[1]) + half[0] / self.scale[0]
        start = 0
        while start < len(u) or not parts:
            first, last = np.searchsorted(self._rising, x[start] + [-reach, 2 * reach]) if len(u) else (0, 0)
            end = np.searchsorted(x, x[start] + reach, "right") if len(u) else 0
            end = min(end, start + max(BLOCK // 8 // max(last - first, 1), 1))
            parts.append(sums(u[order[start:end]], self._rising[first:last], rising[first:last]))
            start = end
        back = np.argsort(order)
        return tuple(np.concatenate(each)[back] for each in zip(*parts, strict=True))

    def _derivatives(self, u: Array, samples: Array, order: int) -> Callable[[Orders], Array]:
        widths = self.widths(u[:, 1:])
        unit = _dilated(self.profile, (samples - u[:, :1] / self.scale[0]) / widths, order)
        return lambda orders: (
            unit(orders) * (self.gain / np.prod(self.scale**orders) / widths ** (orders[0] + 0.5))
        )

    @cached_property
    def _envelope(self) -> Array:
        """A bound on the third derivatives at the width 1, from each multiple of 1/FINE outwards."""
        z = np.arange(0, min(self.profile.reach[0], 10 * TABLE_REACH), 1 / FINE) * [[-1], [1]]
        unit = _dilated(self.profile, z, 3)
        highest = np.max([np.abs(unit((i, 3 - i))) for i in range(4)], axis=(0, 1))
        return BETWEEN * np.maximum.accumulate(highest[::-1])[::-1]

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        return "more samples"

    def redraw(self, m: int | None = None, rng: Seed = None) -> Operator:
        if m is None or not self._even:
            return super().redraw(m)
        return VariableBlur(self.domain, m=m, shape=self.shape)

    def __repr__(self) -> str:
        return f"VariableBlur({self.domain.tolist()}, m={self.m}, shape={self.shape!r})"


def _dilated(profile: SpreadFunction, z: Array, order: int) -> Callable[[Orders], Array]:
    """The derivatives of h((s − x)/w)/√w at w = 1, where z = s − x."""
    factors = profile.factors(0, z, order)[:, 0]

    def derivative(orders: Orders) -> Array:
        across, up = orders
        coefficients, total = _chain(across, up), factors[across + up]
        for power in reversed(range(up)):
            total = total * z + coefficients[power] * factors[across + power]
        return -total if (across + up) % 2 else total

    return derivative


@cache
def _chain(across: int, up: int) -> Array:
    """(−w ∂/∂w)ⁿ of w^(−½ − i) h⁽ⁱ⁾(z) is that power of w times Σⱼ cⱼ zʲ h⁽ⁱ⁺ʲ⁾(z). These are the cⱼ."""
    if not up:
        return np.ones(1)
    last = _chain(across, up - 1)
    return np.r_[(0.5 + across + np.arange(up)) * last, 0] + np.r_[0, last]
