"""The pilot: a solution on a grid, which tells a method where the law is, and measures the model's error."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from psdviz._core.checks import Array
from psdviz.sde.equation.problem import Problem
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.results.exits import ExitTable


class Pilot(ABC):
    problem: Problem
    # Its local error, and the tail probability at which its grids end.
    accuracy: float
    edge: float
    # The coarser solution that checks it.
    twin: "Pilot | None"

    @property
    def unresolved(self) -> float:
        """Error that its solver knows of and could not avoid."""
        return 0.0

    @property
    def remedy(self) -> str:
        """What to change, if the cause of that error is known."""
        return ""

    @property
    @abstractmethod
    def template(self) -> Frame:
        """A frame of the kind that suits the whole law."""

    @property
    @abstractmethod
    def breaks(self) -> Array:
        """Times from the start on, which crowd where the law changes fast."""

    @property
    @abstractmethod
    def discontinuities(self) -> Sequence[float]:
        """The times at which the equation jumps."""

    @property
    @abstractmethod
    def horizon(self) -> float:
        """How far it follows the law. Walls may leave too few paths to go on to the end."""

    @property
    @abstractmethod
    def exits(self) -> ExitTable | None:
        """None where nothing absorbs."""

    @abstractmethod
    def sample(self, mesh: Mesh, times: Array) -> Array:
        """The density of the mesh's u at increasing times, shape (k, n₁, …, n_d)."""

    @abstractmethod
    def spans(self, times: Array, tails: Sequence[float]) -> Array:
        """Intervals (tails, k, d, 2) that leave at most each tail's probability on either side."""

    @abstractmethod
    def core(self, t: float) -> Frame:
        """A frozen frame whose core covers what the grids resolve most finely at time t."""

    @abstractmethod
    def late_errors(self, times: Array) -> Array:
        """An estimate of the error in the survivors' law at each time."""

    def parts(self) -> list["Pilot"]:
        """One for each part of the start that is followed on grids of its own."""
        return [self]

    @property
    def covered_until(self) -> float:
        """The time up to which enough survive for `tol` to cover their law."""
        return min(self.exits.covered_until, self.horizon) if self.exits else self.horizon
