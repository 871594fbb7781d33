"""What every stepper gives: the density over one step, as a polynomial in time through Radau nodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from psdviz._core.checks import Array
from psdviz.sde.budget import BUDGETS, Spend
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import Coefficients, on_mesh
from psdviz.sde.grid.stencil import Stencil

STAGES = 5
# As fractions of the step, from 0 to 1.
NODES = np.append(0.0, (np.sort(legendre.legroots([0] * (STAGES - 1) + [1, -1]).real) + 1) / 2).clip(0, 1)
TO_LEGENDRE = np.linalg.inv(legendre.legvander(2 * NODES - 1, STAGES))
DERIVATIVE = 2 * legendre.legvander(2 * NODES - 1, STAGES - 1) @ legendre.legder(TO_LEGENDRE)
QUADRATURE = TO_LEGENDRE[0]
_TO_POWERS = np.linalg.inv(np.vander(2 * NODES - 1))


def blend(fractions: Array) -> Array:
    """Weights (k, nodes) that interpolate at these fractions of a step."""
    return np.vander(2 * fractions - 1, STAGES + 1) @ _TO_POWERS


def node_times(frame: Frame) -> Array:
    """The outer two lie just inside the step, since the equation may jump or be singular at its ends."""
    times = frame.start + frame.span * NODES
    times[0] += max(1e-9 * frame.span * (frame.start == 0), INSIDE * frame.start)
    times[-1] *= 1 - INSIDE
    return times


@dataclass(frozen=True)
class Step:
    values: Array  # the density of u at the nodes, (nodes, n₁, …, n_d)
    lost: Array  # the mass that left through each end, (d, 2)
    field: Coefficients


class Stepper(ABC):
    """A scheme in time, with the differences in space and the kind of grid that suit it."""

    stencil: Stencil
    # The first grid's spacing, in widths of the start, at an accuracy of 1e-5.
    first_spacing: float
    # The CDF error that a unit of the stencil's `roughness` stands for.
    error_per_roughness: float
    # The share of the accuracy that a new grid aims at.
    roughness_aim: float
    # How much coarser the twin that checks a solution is.
    twin_ratio: float

    def __init__(self, sde: SDE) -> None:
        self.sde, self.max_cells = sde, BUDGETS[sde.dim].cells

    def advance(self, mesh: Mesh, density: Array, accuracy: float, spend: Spend) -> Step:
        """From `mesh.frame.start`, for `mesh.frame.span`."""
        times = node_times(mesh.frame)
        field = on_mesh(self.sde, mesh, times)
        with np.errstate(all="ignore"):
            return Step(*self._integrate(mesh, field, times, density, accuracy, spend), field)

    @abstractmethod
    def _integrate(
        self, mesh: Mesh, field: Coefficients, times: Array, density: Array, accuracy: float, spend: Spend
    ) -> tuple[Array, Array]:
        """A step's `values` and `lost`."""
