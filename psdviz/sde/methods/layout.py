"""Where a window's centres stand, and how wide its kernels are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import basis
from psdviz.psd.basis import Basis
from psdviz.psd.expansion import along
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.grid.adaptation import Mesh
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame

# γ = η · spacing². Flatter kernels approximate better, and are worse conditioned.
SPACE_GAMMA = 0.4


def time_gamma(count: int) -> float:
    """A few nearly flat kernels act like polynomials. Many must be narrower, or they lose their rank."""
    return 0.03 if count <= 6 else min(0.0012 * count**2, SPACE_GAMMA)


@dataclass(frozen=True)
class Layout:
    """`box` (d + 1, 2), `counts` and `gammas` have time last. Space is in the frame's u."""

    frame: Frame
    box: Array
    counts: tuple[int, ...]
    gammas: tuple[float, ...]
    # For the whole cone, whose residual needs twice the quadrature points; else for a low-rank fit.
    full_rank: bool

    @classmethod
    def of_model(cls, frame: Frame, model: LatticeModel) -> "Layout":
        box, gammas = (
            np.array([axis[[0, -1]] for axis in model.axes]),
            model.eta * [spacing(a) ** 2 for a in model.axes],
        )
        return cls(frame, box, model.factor.shape[:-1], tuple(gammas), full_rank=True)

    @cached_property
    def spacings(self) -> Array:
        return np.ptp(self.box, axis=1) / (np.array(self.counts) - 1)

    @cached_property
    def bases(self) -> list[Basis]:
        *space, time = zip(self.counts, self.gammas, strict=True)
        return [
            *(basis.whole_line(*pair, 4 if self.full_rank else 2) for pair in space),
            basis.interval(*time),
        ]

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.frame, tuple(self.points(axis) for axis in range(len(self.counts) - 1)))

    def points(self, axis: int) -> Array:
        return self.box[axis, 0] + self.spacings[axis] * self.bases[axis].points

    def time_position(self, times: Array) -> Array:
        return (times - self.box[-1, 0]) / self.spacings[-1]

    def model(self, factor: Array) -> LatticeModel:
        """From a factor in the orthonormal functions of each axis, with the rank last."""
        axes = [
            np.linspace(low, high, count) for (low, high), count in zip(self.box, self.counts, strict=True)
        ]
        raw = along([one.to_kernels for one in self.bases], factor)
        return LatticeModel(axes, np.array(self.gammas) / self.spacings**2, raw)
