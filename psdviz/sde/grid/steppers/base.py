"""What every stepper gives: the density over one step, as a polynomial in time through Radau nodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from psdviz._core.checks import Array
from psdviz.sde.budget import BUDGETS, Spend
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Kinds
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import Coefficients, on_mesh
from psdviz.sde.meshes.stencil import Stencil

STAGES = 5
# As fractions of the step, from 0 to 1.
NODES = np.append(0.0, (np.sort(legendre.legroots([0] * (STAGES - 1) + [1, -1]).real) + 1) / 2).clip(0, 1)
TO_LEGENDRE = np.linalg.inv(legendre.legvander(2 * NODES - 1, STAGES))
DERIVATIVE = 2 * legendre.legvander(2 * NODES - 1, STAGES - 1) @ legendre.legder(TO_LEGENDRE)
QUADRATURE = TO_LEGENDRE[0]
# From a rate at the nodes after the first, to its integral up to every node.
INTEGRAL = np.vstack([np.zeros(STAGES), np.linalg.inv(DERIVATIVE[1:, 1:])])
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


class Wasteful(Exception):
    """Shorter steps would cover the same time for much less work."""


@dataclass(frozen=True)
class Step:
    values: Array  # the density of u at the nodes, (nodes, n₁, …, n_d)
    outflows: Array  # the mass that leaves through each end in unit time, (nodes − 1, d, 2)
    field: Coefficients
    # The CDF error that the scheme knows of, besides that of the polynomial.
    error: float = 0.0
    # Up to this length, a step costs little more than the shortest.
    cheap_span: float = np.inf

    def lost(self, span: float) -> Array:
        """The mass (d, 2) that left through each end."""
        return span * np.tensordot(QUADRATURE[1:], self.outflows, 1)


@dataclass(frozen=True)
class Task:
    """One step to take: from `density` at `mesh.frame.start`, for `mesh.frame.span`."""

    mesh: Mesh
    density: Array
    accuracy: float
    spend: Spend
    # The density is also multiplied at this rate, to make up for what walls absorb. A law that keeps its
    # shape as it drains then stands still, and allows long steps.
    growth: float
    # The nodes, and the equation there.
    times: Array
    field: Coefficients


class Stepper(ABC):
    """A scheme in time, with the differences in space and the kind of grid that suit it."""

    takes: Kinds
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

    def advance(self, mesh: Mesh, density: Array, accuracy: float, spend: Spend, growth: float = 0.0) -> Step:
        times = node_times(mesh.frame)
        task = Task(mesh, density, accuracy, spend, growth, times, on_mesh(self.sde, mesh, times))
        with np.errstate(all="ignore"):
            return self._integrate(task)

    @abstractmethod
    def _integrate(self, task: Task) -> Step: ...
