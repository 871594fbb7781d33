"""The terms that a noise is a sum of. Each supplies its own rates, and its own increment of a path.

A solver declares the kinds that it takes, and `NoiseSum.require` refuses the others.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.messages import Message
from psdviz.sde.equation.formula import Formula
from psdviz.sde.errors import SIMULATE, InputError

# The entries of D = σσᵀ/2 that are not zero, by row and column.
DiffusionMatrix: TypeAlias = dict[tuple[int, int], Any]
Kinds: TypeAlias = tuple[type["NoiseTerm"], ...]
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class PathStep:
    """One step of the paths `x` (n, d), from `t` for `dt`."""

    x: Array
    t: float
    dt: float
    rng: np.random.Generator
    # For a scheme of second order, where the drift alone takes the paths.
    drifted: Array | None
    # Brings points back into the state space.
    inside: Callable[[Array], Array]


class NoiseTerm(ABC):
    # What a refusal calls it.
    name = "this noise"
    # The probability of a move beyond r falls as r to the power of minus this.
    tail_index: float = np.inf
    formulas: Sequence[Formula] = ()
    # Whether its strength on one axis depends on another.
    couples_axes: bool = False

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        """At coordinates and times that broadcast together."""
        return {}

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        """What it adds to Itô's drift, on the axes where it adds any."""
        return {}

    @abstractmethod
    def increment(self, step: PathStep) -> tuple[Array, Any]:
        """A draw (n, d) of the term over the step, and what a scheme of second order adds to it."""

    @abstractmethod
    def describe(self, axis: int) -> str:
        """The term in the equation of one axis."""

    def remark(self) -> str:
        """What stands after the last equation."""
        return ""


class Diffusion(NoiseTerm):
    """A term whose paths are continuous."""

    name = "Brownian noise"


class JumpTerm(NoiseTerm):
    """A term that moves paths in jumps.

    A grid gets its rates between cells from `rate` and `jump_moments`.
    """

    # Those on which it jumps.
    axes: Sequence[int]
    # Points (d,) at which a share of its jumps end exactly.
    targets: Sequence[Array] = ()

    def rate(self, x: Sequence[Any], t: Any) -> Any:
        """A factor on all its jumps from these coordinates."""
        return 1.0

    @abstractmethod
    def jump_moments(self, axis: int, x: Array, z: Array, resolution: Array) -> Array:
        """Σ lengthᵏ for k = 0, 1, 2 over the jumps from x (n,) that lie between neighbours in z (n, m).

        The shape is (3, n, m − 1). It need not tell apart the jumps within `resolution` (n,).
        """

    @abstractmethod
    def spreading_rate(self, x: Array, t: float, length: float) -> float:
        """How often it moves a path at this point by about this length or more."""

    def jump_width(self, duration: float) -> float:
        """How far it carries nearly every path in this time. Rare jumps count for nothing."""
        return 0.0

    def landing_range(self, axis: int, x: Array, tail: float) -> Array:
        """Where single jumps from x end, but for this share on each side. Infinite for countless jumps."""
        return np.array([-np.inf, np.inf])

    def tail_index_towards(self, side: int) -> float:
        return self.tail_index

    def require_valid(self, x: Array, t: float) -> None:
        """Raise if it makes no sense at one of the points (n, d), which the law visits."""


class NoiseSum(NoiseTerm):
    """All the independent terms of an equation, which answer as one."""

    def __init__(self, terms: Iterable[NoiseTerm]) -> None:
        self.terms = tuple(terms)
        self.tail_index = min((term.tail_index for term in self.terms), default=np.inf)
        self.formulas = [formula for term in self.terms for formula in term.formulas]
        self.sigmas = [one for term in self.terms if isinstance(term, Diffusion) for one in term.formulas]
        self.varies_in_space = any(formula.varies_in_space for formula in self.sigmas)
        self.couples_axes = any(term.couples_axes for term in self.terms)
        self.jumps = [term for term in self.terms if isinstance(term, JumpTerm)]

    def takes_only(self, kinds: Kinds) -> bool:
        return all(isinstance(term, kinds) for term in self.terms)

    def require(self, kinds: Kinds, solver: str, remedies: Sequence[str] = (SIMULATE,)) -> None:
        for term in self.terms:
            if not isinstance(term, kinds):
                raise InputError(f"{solver} does not support {term.name}.", "noise", remedies)

    def require_valid(self, x: Array, t: float) -> None:
        for term in self.jumps:
            term.require_valid(x, t)

    def __iter__(self) -> Iterator[NoiseTerm]:
        return iter(self.terms)

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return summed(pair for term in self.terms for pair in term.diffusion(x, t).items())

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        return summed(pair for term in self.terms for pair in term.drift(x, t).items())

    def diffusion_at(self, point: Array, t: float) -> Array:
        """D as a matrix, at one point."""
        matrix = np.zeros((len(point), len(point)))
        for pair, value in self.diffusion(list(point), t).items():
            matrix[pair] = value
        return matrix

    def spreading_rate(self, x: Array, t: float, length: float) -> float:
        """That of the jumps."""
        return sum(term.spreading_rate(x, t, length) for term in self.jumps)

    def landing_range(self, axis: int, x: Array, tail: float) -> Array:
        """The span of x, and of the ends of single jumps from there."""
        ranges = [term.landing_range(axis, x, tail) for term in self.jumps if axis in term.axes]
        places = np.concatenate([x, *ranges])
        return np.array([places[np.isfinite(places)].min(), places[np.isfinite(places)].max()])

    def jump_width(self, duration: float) -> float:
        return sum(term.jump_width(duration) for term in self.jumps)

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        draws, corrections = zip(*(term.increment(step) for term in self.terms), strict=True)
        return sum(draws[1:], draws[0]), sum(corrections)

    def describe(self, axis: int) -> str:
        return "".join(term.describe(axis) for term in self.terms)

    def remark(self) -> str:
        return Message(*(term.remark() for term in self.terms))


def summed(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    total: dict[Any, Any] = {}
    for key, value in pairs:
        total[key] = total[key] + value if key in total else value
    return total


def subscript(index: int, among: int) -> str:
    return str(index + 1).translate(_SUBSCRIPTS) if among > 1 else ""
