"""Where a model's centres stand, and how wide its kernels are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import basis
from psdviz.psd.basis import Basis
from psdviz.psd.expansion import along
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.errors import InputError
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh

# γ = η · spacing². Flatter kernels approximate better, and are worse conditioned.
SPACE_GAMMA = 0.4


@dataclass(frozen=True)
class AxisLayout:
    """Evenly spaced centres from `low` to `high`."""

    low: float
    high: float
    basis: Basis

    @classmethod
    def in_space(cls, ends: Array, count: int, eta: float | None, points_per_centre: int) -> "AxisLayout":
        gamma = SPACE_GAMMA if eta is None else _gamma(ends, count, eta)
        return cls(ends[0], ends[1], basis.whole_line(count, gamma, points_per_centre))

    @classmethod
    def in_time(cls, ends: Array, count: int, eta: float | None) -> "AxisLayout":
        # A few nearly flat kernels act like polynomials. Many must be narrower, or they lose their rank.
        usual = 0.03 if count <= 6 else min(0.0012 * count**2, SPACE_GAMMA)
        return cls(
            ends[0], ends[1], basis.interval(count, usual if eta is None else _gamma(ends, count, eta))
        )

    @property
    def ends(self) -> Array:
        return np.array([self.low, self.high])

    @property
    def spacing(self) -> float:
        return (self.high - self.low) / (self.basis.size - 1)

    @property
    def points(self) -> Array:
        """Of the basis's quadrature rule."""
        return self.low + self.spacing * self.basis.points

    def position(self, values: Array) -> Array:
        """In the basis's coordinate."""
        return (values - self.low) / self.spacing

    def functions(self, values: Array) -> Array:
        """The basis's orthonormal functions there."""
        return self.basis.kernels(self.position(values)) @ self.basis.to_kernels


@dataclass(frozen=True)
class Layout:
    """`space` is in the frame's u. A stationary law has no axis of `time`."""

    frame: Frame
    space: tuple[AxisLayout, ...]
    time: AxisLayout | None = None

    @property
    def counts(self) -> tuple[int, ...]:
        """Of the centres in space."""
        return tuple(axis.basis.size for axis in self.space)

    @property
    def box(self) -> Array:
        return np.array([axis.ends for axis in self.space])

    @property
    def axes(self) -> tuple[AxisLayout, ...]:
        return (*self.space, self.time) if self.time else self.space

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.frame, tuple(axis.points for axis in self.space))

    def model(self, factor: Array) -> LatticeModel:
        """From a factor in the orthonormal functions of each axis, with the rank last."""
        return LatticeModel(
            [np.linspace(axis.low, axis.high, axis.basis.size) for axis in self.axes],
            np.array([axis.basis.gamma / axis.spacing**2 for axis in self.axes]),
            along([axis.basis.to_kernels for axis in self.axes], factor),
        )


def _gamma(ends: Array, count: int, eta: float) -> float:
    gamma = float(eta * (np.ptp(ends) / (count - 1)) ** 2)
    if not 1e-16 < gamma < 1e16:
        raise InputError(
            "eta is out of all proportion to the spacing of the centres. Try 0.4 / spacing².", "eta"
        )
    return gamma
