"""Spikes with a width. Their Fisher–Rao metric, (a dx² + b dw²)/w², is that of the hyperbolic half-plane."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise, product
from math import comb, factorial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core.checks import Array, InputError, box
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.jets import Jet, assemble_jet
from psdviz.spikes.operators.kernels import LimitKernel

STRIP = 2.0  # The ratio of the widths at the top and the bottom of one strip of the search.
RAYS, PROBES = 32, 16  # Directions of the geodesics along which a kernel is measured, and of its derivatives.

Orders = tuple[int, ...]  # How often to apply ∂/∂x, and w ∂/∂w.


class HalfPlaneOperator(Operator):
    """The chart is (√a x/w₀, √b log w/w₀), for the least width w₀."""

    curved = True
    fault = None

    def __init__(self, domain: ArrayLike, a: float, b: float) -> None:
        super().__init__(box("domain", domain, 2))
        if (least := self.domain[1, 0]) <= 0:
            raise InputError(f"domain's second axis must lie above 0, but starts at {least:g}.", "domain")
        self.scale = np.array([np.sqrt(a) / least, np.sqrt(b)])

    def to_chart(self, x: Array) -> Array:
        return self.scale * np.c_[x[:, 0] - self.domain[0, 0], np.log(x[:, 1] / self.domain[1, 0])]

    def from_chart(self, u: Array) -> Array:
        return np.c_[u[:, 0] / self.scale[0] + self.domain[0, 0], self.widths(u[:, 1])]

    def widths(self, heights: Array) -> Array:
        """Evaluate the widths, or the rates of decay.

        Parameters
        ----------
        heights : ndarray
            Chart coordinates on the second axis.
        """
        return self.domain[1, 0] * np.exp(heights / self.scale[1])

    def stretch(self, u: Array) -> Array:
        return np.stack([np.exp(u[..., 1] / self.scale[1]), np.ones(u.shape[:-1])], axis=-1)

    def offsets(self, u: Array, origins: Array) -> Array:
        unit = self.scale[1]
        across, rise = np.moveaxis((u - origins) / self.stretch(origins) / unit, -1, 0)
        length = 2 * np.arcsinh(np.hypot(across, np.expm1(rise)) / (2 * np.exp(rise / 2)))
        angle = np.arctan2(across**2 + np.expm1(2 * rise), 2 * across)
        return unit * np.stack([length * np.cos(angle), length * np.sin(angle)], axis=-1)

    def travel(self, u: Array, offsets: Array) -> Array:
        return u + self.scale[1] * self.stretch(u) * _from_unit_point(offsets / self.scale[1])

    @cached_property
    def strips(self) -> list[Array]:
        count = int(np.ceil(np.log(self.domain[1, 1] / self.domain[1, 0]) / np.log(STRIP)))
        return [np.array([self.box[0], ends]) for ends in pairwise(np.linspace(0, self.box[1, 1], count + 1))]


def _from_unit_point(offsets: Array) -> Array:
    """The x and log w at which these geodesics from (0, 1) end, under the metric (dx² + dw²)/w²."""
    length, angle = np.linalg.norm(offsets, axis=-1), np.arctan2(offsets[..., 1], offsets[..., 0])
    fall = ((1 - np.sin(angle)) * np.exp(length) + (1 + np.sin(angle)) * np.exp(-length)) / 2
    return np.stack([np.cos(angle) * np.sinh(length) / fall, -np.log(fall)], axis=-1)


@dataclass(frozen=True)
class HalfPlaneKernel(LimitKernel):
    """K = √(ww′) F(x − x′, wᵖ + w′ᵖ), where p is the `power`. Its metric has the coefficients `a` and `b`."""

    radius = 0.5  # Each kernel is concave out to its own.
    a, b, power = 0.5, 0.5, 1

    @abstractmethod
    def core(self, gaps: Array, sums: Array, across: int, down: int) -> Array:
        """F, differentiated `across` times in its first argument and `down` times in its second."""

    def derivatives(self, x: Array, x2: Array) -> Callable[[Orders, Orders], Array]:
        """Those of K in its two points, which broadcast against each other."""
        gaps, first, second = x[..., 0] - x2[..., 0], x[..., 1] ** self.power, x2[..., 1] ** self.power
        root = np.sqrt(x[..., 1] * x2[..., 1])
        core = cache(lambda across, down: self.core(gaps, first + second, across, down))

        def derivative(left: Orders, right: Orders) -> Array:
            terms = product(*(enumerate(_chain(self.power, orders[1])) for orders in (left, right)))
            parts = (
                c * c2 * first**j * second**j2 * core(left[0] + right[0], j + j2)
                for (j, c), (j2, c2) in terms
            )
            return (-1) ** right[0] * root * sum(parts)

        return derivative

    def values(self, op: Operator, u: Array, centres: Array) -> Array:
        return self._in_chart(op, u, centres)((0, 0), (0, 0))

    def combination(self, op: Operator, u: Array, centres: Array, coefficients: Array, order: int) -> Jet:
        kernel = self._in_chart(op, u, centres)

        def derivative(orders: Orders) -> Any:
            return sum(
                kernel(orders, own) @ column for own, column in zip(_FIRST, coefficients.T, strict=True)
            )

        return assemble_jet(derivative, 2) if order else (derivative((0, 0)),)

    def gram(self, op: Operator, u: Array) -> Array:
        kernel = self._in_chart(op, u, u)
        return np.array([[kernel(left, right) for right in _FIRST] for left in _FIRST]).transpose(2, 0, 3, 1)

    def third_derivative(self, op: Operator, centres: Array, half: Array) -> Array | float:
        across, up = (half / op.stretch(centres - half) / np.sqrt([self.a, self.b])).T
        return sum(comb(3, i) * norm * across**i * up ** (3 - i) for i, norm in enumerate(self._third_norms))

    def along_rays(self, dim: int, lengths: Array) -> tuple[Array, Array]:
        """From the point (0, 1). The kernel is the same about every other, since it has no scale."""
        angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
        ends = _from_unit_point(lengths[:, None, None] * np.c_[np.cos(angles), np.sin(angles)] / self.b**0.5)
        x = np.stack([ends[..., 0] * np.sqrt(self.b / self.a), np.exp(ends[..., 1])], axis=-1)
        return self._norms(x, [(0, 0), (1, 0), (2, 0), (1, 1), (2, 1)])

    def fourth_derivative(self, dim: int) -> float:
        return float(self._norms(np.array([[[0.0, 1.0]]]), [(2, 2)])[0].max())

    def _norms(self, x: Array, degrees: list[tuple[int, int]]) -> tuple[Array, Array]:
        """The largest derivatives between (0, 1) and each row of `x`, by degree; and the least bend."""
        kernel, angles = (
            self.derivatives(x, np.array([0.0, 1.0])),
            np.linspace(0, np.pi, PROBES, endpoint=False),
        )
        across, up = np.cos(angles) / self.a**0.5, np.sin(angles) / self.b**0.5

        def along(left: int, right: int) -> Any:
            return sum(
                np.multiply.outer(
                    comb(left, i) * comb(right, j) * x[..., 1] ** i * kernel((i, left - i), (j, right - j)),
                    np.outer(across**i * up ** (left - i), across**j * up ** (right - j))[
                        : PROBES if left else 1, : PROBES if right else 1
                    ],
                )
                for i, j in product(range(left + 1), range(right + 1))
            )

        norms = np.zeros((1 + max(map(sum, degrees)), len(x)))
        for left, right in degrees:
            norms[left + right] = np.maximum(
                norms[left + right], np.abs(along(left, right)).max(axis=(1, 2, 3))
            )
        return norms, -along(2, 0).real.max(axis=(1, 2, 3))

    @cached_property
    def _third_norms(self) -> list[float]:
        """Those of a feature's third derivatives at the width 1, by their order in x."""
        kernel = self.derivatives(*np.array([[0.0, 1.0]] * 2))
        return [float(np.sqrt(abs(kernel((i, 3 - i), (i, 3 - i))))) for i in range(4)]

    def _in_chart(self, op: Operator, u: Array, centres: Array) -> Callable[[Orders, Orders], Array]:
        # In units of the least width, where no power of a width can overflow.
        scale = np.sqrt([self.a, self.b])
        x, x2 = (np.c_[each[:, 0] / scale[0], np.exp(each[:, 1] / scale[1])] for each in (u, centres))
        kernel = self.derivatives(x[:, None], x2)
        return lambda left, right: kernel(left, right) / np.prod(scale ** np.add(left, right))


_FIRST = ((0, 0), (1, 0), (0, 1))


@cache
def _chain(power: int, order: int) -> Array:
    """(w ∂/∂w)ⁿ [√w F(wᵖ)] = √w Σⱼ cⱼ wᵖʲ F⁽ʲ⁾(wᵖ). These are the cⱼ."""
    if not order:
        return np.ones(1)
    last = _chain(power, order - 1)
    return np.r_[(0.5 + power * np.arange(order)) * last, 0] + np.r_[0, power * last]


class GaussianWidths(HalfPlaneKernel):
    power = 2

    def core(self, gaps: Array, sums: Array, across: int, down: int) -> Array:
        order, z = across + 2 * down, (gaps / np.sqrt(sums)).clip(-30, 30)  # F solves the heat equation.
        bell = special.eval_hermitenorm(order, -z) * np.exp(-z * z / 2)
        return np.sqrt(2) / 2**down * bell * sums ** (-(order + 1) / 2)


class LorentzianWidths(HalfPlaneKernel):
    radius, b = 0.35, 0.25

    def core(self, gaps: Array, sums: Array, across: int, down: int) -> Array:
        return _pole(gaps, sums, across, down, 1j).real


class DampedWidths(HalfPlaneKernel):
    radius, a, b = 0.25, np.pi**2, 0.25

    def core(self, gaps: Array, sums: Array, across: int, down: int) -> Array:
        return _pole(gaps, sums, across, down, 2j * np.pi)


def _pole(gaps: Array, sums: Array, across: int, down: int, turn: complex) -> Array:
    """The derivatives of 2/(sums + turn · gaps)."""
    order = across + down
    return 2 * turn**across * factorial(order) * (-1) ** order / (sums + turn * gaps) ** (order + 1)
