"""What every generator answers, and a sequence of ever finer ones."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.profile import Profile
from psdviz.sde.results.plain_laws import parts_inside

Result = TypeVar("Result")
Distance = Callable[[Result, Result], float]


class Uncovered(InputError):
    """No grid that stands still was found to hold the law."""


class Resolvent(Protocol):
    def __call__(self, sides: Array, backward: bool = False) -> Array:
        """(shift − L)⁻¹ of masses (n, …). `backward`, its transpose acts on functions of the state."""


class Generator(ABC):
    sde: SDE
    # The states (n, d), and the rates (d, 2, n) at which each leaves through each end.
    points: Array
    exits: Array
    # The share of its difference from the last coarser result that is added to a result, to extrapolate it.
    richardson: ClassVar[float] = 0.0
    # While a covering is sought, it is better that no mass is negative than that the error is small.
    is_rough = False
    # Stationary masses below this are rounding.
    least_mass = 1e-13

    @abstractmethod
    def resolvent(self, shift: Any) -> Resolvent:
        """For a number, or one for each state."""

    @abstractmethod
    def change(self, values: Array, backward: bool = False) -> Array:
        """L times masses (n,), or its transpose times a function."""

    @abstractmethod
    def at(self, t: float) -> Self:
        """On the same states, with the equation frozen at another time."""

    @abstractmethod
    def masses(self, law: Any) -> Array:
        """Of one part of a start."""

    @abstractmethod
    def profile(self, masses: Array) -> Profile:
        """Of masses (k, n)."""

    @abstractmethod
    def interpolate(self, values: Array, points: Array) -> Array:
        """Functions of the state (…, n) at points (p, d). Beyond the states they keep their last value."""

    @abstractmethod
    def densities(self, masses: Array, points: Array) -> Array:
        """Signed masses (…, n) as densities at points (p, d)."""

    @abstractmethod
    def covers(self, points: Array) -> Array:
        """Whether each point (p, d) lies among the states, or between them and a near end of the space."""

    @abstractmethod
    def averaged(self, function: Callable[[Array], Array]) -> Array:
        """A function of points (p, d) on the states. A kink between two of them keeps its effect."""

    @property
    @abstractmethod
    def outermost(self) -> Array:
        """Whether each state lies where the grid was cut off."""

    def span(self, masses: Array, tail: float) -> Array:
        """The box (d, 2) of states beyond which each law (k, n) has at most this share on a side."""
        box = np.empty((self.sde.dim, 2))
        for (axis, x), side in itertools.product(enumerate(self.points.T), (0, 1)):
            order = np.argsort(x)[:: 1 - 2 * side]
            is_beyond = np.cumsum(masses[:, order], axis=1) < tail * masses.sum(axis=1, keepdims=True)
            box[axis, side] = x[order[np.flatnonzero(is_beyond.all(axis=0)).max(initial=0)]]
        return box

    @cached_property
    def start(self) -> Array:
        """The masses of the equation's own start, conditioned on being inside."""
        return np.sum([weight * self.masses(law) for weight, law in parts_inside(self.sde)], axis=0)

    def stationary(self) -> Array:
        """Mass that is taken out at one state and put back there stays in balance."""
        masses = self.start
        for rounding in (1e-13, 0.0):  # The start may be a state that nothing returns to.
            source = np.eye(1, len(masses), int(masses.argmax()))[0]
            rate = np.abs(self.change(source)).max() or 1.0
            masses = self.resolvent(rate * (source + rounding))(source)
            masses = masses / masses.sum()
        return masses

    def tempered(self) -> Array:
        """The stationary masses at a temperature at which every well holds some, if those can be had."""
        return self.stationary()

    def smoothed(self, masses: Array) -> Array:
        """Without the ripples of a point that the matrix would fail to damp. Their low moments stay."""
        return masses

    def extrapolated(self, values: Array, coarser: Array) -> Array:
        """Functions of the state (…, n), improved by those of the last coarser generator."""
        return values


class Covering(ABC):
    """Where the states of a problem lie."""

    # The share of the law that it could not cover.
    spill: float = 0.0
    # And that which lies where the drift is a guess.
    guessed: float = 0.0

    @property
    def unseen(self) -> float:
        """The error that all its generators share."""
        return self.spill + self.guessed

    @abstractmethod
    def generators(self) -> Iterator[Generator]:
        """Ever finer, up to the limit of the memory."""

    def balanced(self, compute: Callable[[Generator], Result], distance: Distance[Result]) -> "Covering":
        """With more states along the axis on which this result gains most from them."""
        return self

    def results(
        self, compute: Callable[[Any], Result], extrapolated: Callable[[Result, Result], Result]
    ) -> Iterator[Result]:
        """What to refine along: the result on each generator, improved by the last where that is possible."""
        last = None
        for generator in self.generators():
            with np.errstate(all="ignore"):
                result = compute(generator)
            if not generator.richardson:
                yield result
            elif last is not None:
                yield extrapolated(result, last)
            last = result
