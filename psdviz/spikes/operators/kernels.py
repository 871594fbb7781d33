"""Limit kernels: what infinitely many features would give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.operators.jets import Jet, assemble_jet, pick, series_product

if TYPE_CHECKING:
    from psdviz.spikes.operators.base import Operator


class LimitKernel(ABC):
    """Points, and the derivatives in them, are in the chart of the operator `op`."""

    radius: float  # The paper's r_near.

    @property
    def period(self) -> float:
        return np.inf

    @abstractmethod
    def values(self, op: "Operator", u: Array, centres: Array) -> Array:
        """K(u, centres), shape (n, s)."""

    @abstractmethod
    def combination(self, op: "Operator", u: Array, centres: Array, coefficients: Array, order: int) -> Jet:
        """Σⱼ cⱼ₀ K(u, centreⱼ) + Σⱼᵢ cⱼᵢ ∂ᵢK(u, centreⱼ), with ∂ taken in the centre; to order 0 or 2."""

    @abstractmethod
    def gram(self, op: "Operator", u: Array) -> Array:
        """K between the points, with up to one derivative on each side: shape (s, 1 + d, s, 1 + d)."""

    @abstractmethod
    def third_derivative(self, op: "Operator", centres: Array, half: Array) -> Array | float:
        """A bound on the norm of a feature's third derivative, from the centre of each cell to its edge."""

    @abstractmethod
    def along_rays(self, dim: int, lengths: Array) -> tuple[Array, Array]:
        """At each distance, the largest norms of K, ∇K, ∇²K and ∇³K (4, n), and the least curvature (n,)."""

    @abstractmethod
    def fourth_derivative(self, dim: int) -> float:
        """The norm of K's second derivative on both sides, where its two points meet."""


class ProductKernel(LimitKernel):
    """In flat coordinates it is a product Π k(uᵢ − u′ᵢ), with k(0) = 1 and k″(0) = −1."""

    sixth_moment = 15.0  # Bounds E(ω·δ)⁶ for unit δ under the spectral law, and so third derivatives.

    @abstractmethod
    def profile(self, offsets: Array) -> Array:
        """k and its first three derivatives, shape (4, *offsets.shape)."""

    def values(self, op: "Operator", u: Array, centres: Array) -> Array:
        return self.profile(op.offsets(u[:, None], centres))[0].prod(axis=-1)

    def combination(self, op: "Operator", u: Array, centres: Array, coefficients: Array, order: int) -> Jet:
        shear, factors = op.shear, self._factors(op, u, centres)
        terms = np.c_[coefficients[:, 0], -coefficients[:, 1:] @ shear]
        raised = np.eye(op.dim + 1, op.dim, -1, dtype=int)

        def derivative(orders: tuple[int, ...]) -> Array:
            products = (reduce(np.multiply, pick(factors, orders + extra)) for extra in raised)
            return reduce(np.add, (product @ term for product, term in zip(products, terms.T, strict=True)))

        if not order:
            return (derivative((0,) * op.dim),)
        value, first, second = assemble_jet(derivative, op.dim)
        return value, first @ shear.T, shear @ second @ shear.T

    def gram(self, op: "Operator", u: Array) -> Array:
        factors = self._factors(op, u, u)
        value, first, second = assemble_jet(lambda orders: np.prod(pick(factors, orders), axis=0), op.dim)
        gram = np.empty((len(u), 1 + op.dim, len(u), 1 + op.dim))
        gram[:, 0, :, 0] = value
        gram[:, 1:, :, 0] = op.shear @ first
        gram[:, 0, :, 1:] = -(op.shear @ first).transpose(0, 2, 1)
        gram[:, 1:, :, 1:] = -np.einsum("ai,nijs,bj->nasb", op.shear, second, op.shear)
        return gram

    def third_derivative(self, op: "Operator", centres: Array, half: Array) -> float:
        return np.sqrt(self.sixth_moment * (half @ np.abs(op.shear @ op.shear.T) @ half) ** 3)

    def along_rays(self, dim: int, lengths: Array) -> tuple[Array, Array]:
        """A symmetric tensor's norm is its largest value on one repeated direction."""
        rays = np.unique(np.sort(np.abs(directions(dim, 16))).round(12), axis=0)[:: max(dim - 1, 1)]
        profiles = self.profile(lengths[:, None, None] * rays)
        factorials = np.array([1, 1, 2, 6])[:, None, None]
        norms, curvatures = np.zeros((4, len(lengths))), np.full(len(lengths), np.inf)
        for probe in np.r_[rays, directions(dim, 16)]:
            powers = probe ** np.arange(4)[:, None, None, None]
            series = np.moveaxis(profiles * powers, -1, 0) / factorials
            derivatives = factorials * np.array(reduce(series_product, series))
            norms = np.maximum(norms, np.abs(derivatives).max(axis=2))
            curvatures = np.minimum(curvatures, -derivatives[2].max(axis=1))
        return norms, curvatures

    def fourth_derivative(self, dim: int) -> float:
        fourth = self.profile(np.array([1e-5]))[3, 0] / 1e-5
        return fourth if dim == 1 else max(fourth, fourth / dim + 3 - 3 / dim)

    def _factors(self, op: "Operator", u: Array, centres: Array) -> list[Array]:
        """The profile along each flat axis, each of shape (4, n, s)."""
        factors = []
        for coordinates, origins in zip((u @ op.shear).T, (centres @ op.shear).T, strict=True):
            distinct, where = np.unique(coordinates, return_inverse=True)  # A grid repeats its coordinates.
            factors.append(self.profile(distinct[:, None] - origins).take(where, axis=1))
        return factors


@dataclass(frozen=True)
class GaussianKernel(ProductKernel):
    radius = 2**-0.5

    def profile(self, offsets: Array) -> Array:
        square = offsets**2
        return np.exp(-square / 2) * np.stack(
            [np.ones_like(square), -offsets, square - 1, offsets * (3 - square)]
        )


@dataclass(frozen=True)
class SechKernel(ProductKernel):
    radius = 0.2
    sixth_moment = 61.0

    def profile(self, offsets: Array) -> Array:
        tanh = np.tanh(offsets)
        return np.stack([np.ones_like(tanh), -tanh, 2 * tanh**2 - 1, tanh * (5 - 6 * tanh**2)]) / np.cosh(
            offsets
        )


@dataclass(frozen=True)
class FejerKernel(ProductKernel):
    fc: int
    radius = 2**-3.5

    @property
    def period(self) -> float:
        return np.pi * np.sqrt(self.fc * (self.fc + 4) / 3)

    @property
    def spectrum(self) -> Array:
        """The weights of the frequencies −fc … fc: a triangle convolved with itself."""
        width = self.fc // 2 + 1
        triangle = (1 - np.abs(np.arange(1 - width, width)) / width) / width
        return np.convolve(triangle, triangle)

    def profile(self, offsets: Array) -> Array:
        turn = 2j * np.pi / self.period
        weights = self.spectrum[self.fc :] * np.r_[1, np.full(self.fc, 2)]
        series = weights[:, None] * (turn * np.arange(self.fc + 1)[:, None]) ** np.arange(4)
        return np.polynomial.polynomial.polyval(np.exp(turn * offsets), series).real


def directions(dim: int, number: int) -> Array:
    """Unit vectors: both in 1-D, `number` evenly spread in 2-D, and beyond that axes, diagonals and draws."""
    if dim == 1:
        return np.array([[1.0], [-1.0]])
    if dim == 2:
        angles = np.linspace(0, 2 * np.pi, number, endpoint=False)
        return np.c_[np.cos(angles), np.sin(angles)]
    vectors = np.r_[
        np.tri(dim), -np.eye(dim), np.random.default_rng(0).standard_normal((number * (dim - 1), dim))
    ]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
