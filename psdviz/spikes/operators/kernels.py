"""Limit kernels. In flat coordinates each is a product Π k(uᵢ − u′ᵢ) with k(0) = 1 and k″(0) = −1."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array


class LimitKernel(ABC):
    radius: float  # The paper's r_near.
    sixth_moment = 15.0  # Bounds E(ω·δ)⁶ for unit δ under the spectral law, and so third derivatives.

    @property
    def period(self) -> float:
        return np.inf

    @abstractmethod
    def profile(self, offsets: Array) -> Array:
        """k and its first three derivatives, shape (4, *offsets.shape)."""


@dataclass(frozen=True)
class GaussianKernel(LimitKernel):
    radius = 2**-0.5

    def profile(self, offsets: Array) -> Array:
        square = offsets**2
        return np.exp(-square / 2) * np.stack(
            [np.ones_like(square), -offsets, square - 1, offsets * (3 - square)]
        )


@dataclass(frozen=True)
class SechKernel(LimitKernel):
    radius = 0.2
    sixth_moment = 61.0

    def profile(self, offsets: Array) -> Array:
        tanh = np.tanh(offsets)
        return np.stack([np.ones_like(tanh), -tanh, 2 * tanh**2 - 1, tanh * (5 - 6 * tanh**2)]) / np.cosh(
            offsets
        )


@dataclass(frozen=True)
class FejerKernel(LimitKernel):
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
