"""One time window of a solution."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.results.accuracy import Discrepancy

# The projection's name in `Solution.method` and in files.
PROJECTION = "low-rank fit"


@dataclass(frozen=True, repr=False, eq=False)
class Window:
    """`model` is a PSD model of (u, t), where u is the coordinate that a law's `to_model` gives."""

    model: LatticeModel
    frame: Frame
    report: SolverReport
    # The CDF distance to the pilot.
    error: float
    # The smallest tail probability that the model follows.
    followed_tail: float
    # Whether it is a projection because the residual fit was tried and failed.
    fell_back: bool = False
    # Its signed errors, from which a law judges an expectation; and its tails' error over their goal.
    discrepancy: Discrepancy | None = None
    tail_excess: float = 0.0

    @property
    def is_projection(self) -> bool:
        """Whether the model is a projection of the grid solution, and so does not minimise the residual."""
        return self.report.solver == PROJECTION

    @property
    def start(self) -> float:
        return float(self.model.axes[-1][0])

    @property
    def end(self) -> float:
        return float(self.model.axes[-1][-1])

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of centres on each axis, time last."""
        return self.model.factor.shape[:-1]

    @property
    def centres(self) -> Array:
        """In the user's units, shape (m, d + 1), time last."""
        *u, t = self.model.centres.T
        return np.column_stack([*(self.frame.to_state(axis, one, t) for axis, one in enumerate(u)), t])

    def at(self, t: float) -> LatticeModel:
        """The model of u alone. It is not normalised."""
        return self.model.slice(-1, t)

    def final_density(self, mesh: Mesh) -> Array:
        """The model at `end`, as a density on another mesh."""
        dim = len(mesh.grids)
        points, jacobians = zip(
            *(mesh.seen_from(self.frame, axis, self.end) for axis in range(dim)), strict=True
        )
        return self.at(self.end).on_grid(points) * math.prod(np.ix_(*jacobians))

    def __repr__(self) -> str:
        shape = " × ".join(map(str, self.shape))
        return f"Window([{self.start:.4g}, {self.end:.4g}], {shape} centres, {self.report.solver})"


def largest_shape(windows: Iterable[Window]) -> tuple[int, ...]:
    return max((window.shape for window in windows), key=math.prod)
