"""The terms that a noise is a sum of. Each adds itself to the generator, and to the step of a simulated path.

A term's part of the generator is a diffusion D(x, t), or for jumps a function of the Laplacian: its symbol.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import Formula

# The entries of D = σσᵀ/2 that are not zero, by row and column.
DiffusionMatrix: TypeAlias = dict[tuple[int, int], Any]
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
    # The probability of a move beyond r falls as r to the power of minus this.
    tail_index: float = np.inf
    formulas: Sequence[Formula] = ()

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        """At coordinates and times that broadcast together."""
        return {}

    def symbol(self, squared_wavenumber: Any) -> Any:
        """The rate at which jumps damp a wave of the density."""
        return 0.0

    def jump_width(self, duration: float) -> float:
        """How far jumps typically carry a path in this time."""
        return 0.0

    @abstractmethod
    def increment(self, step: PathStep) -> tuple[Array, Any]:
        """A draw (n, d) of the term over the step, and what a scheme of second order adds to it."""

    @abstractmethod
    def describe(self, axis: int) -> str:
        """The term in the equation of one axis."""

    def remark(self) -> str:
        """What stands after the last equation."""
        return ""


@dataclass(frozen=True)
class ConstantDiffusion(NoiseTerm):
    """`sigma` dW, for a matrix (d, k)."""

    sigma: Array

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return {(a, b): value for (a, b), value in np.ndenumerate(self.sigma @ self.sigma.T / 2) if value}

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        return _shocks(step, self.sigma.shape[1]) @ self.sigma.T, 0.0

    def describe(self, axis: int) -> str:
        return "".join(
            f" {'+' if value > 0 else '−'} {abs(value):.4g} dW{_subscript(column, max(self.sigma.shape))}"
            for column, value in enumerate(self.sigma[axis])
            if value
        )


@dataclass(frozen=True)
class VaryingDiffusion(NoiseTerm):
    """`sigma`(x) dW in one dimension, read as Itô does."""

    sigma: Formula

    @property
    def formulas(self) -> Sequence[Formula]:  # type: ignore[override]
        return [self.sigma]

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return {(0, 0): np.square(self.sigma(x, t)) / 2}

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        sigma, shocks, root = self.sigma([step.x], step.t), _shocks(step, 1), np.sqrt(step.dt)
        if step.drifted is None:
            return sigma * shocks, 0.0
        # Platen's terms, without which Heun's scheme would lose its weak order 2.
        up, down = (self.sigma([step.inside(step.drifted + way * sigma * root)], step.t) for way in (1, -1))
        platen = (up + down - 2 * sigma) * shocks / 4 + (up - down) * (shocks**2 - step.dt) / (4 * root)
        return sigma * shocks, platen

    def describe(self, axis: int) -> str:
        return f" + ({self.sigma.text}) dW"

    def remark(self) -> str:
        return "   (Itô)"


@dataclass(frozen=True)
class StableJumps(NoiseTerm):
    """Isotropic α-stable jumps in `dim` dimensions, for α below 2."""

    alpha: float
    scale: float
    dim: int

    @property
    def tail_index(self) -> float:  # type: ignore[override]
        return self.alpha

    def symbol(self, squared_wavenumber: Any) -> Any:
        return (self.scale**2 * squared_wavenumber) ** (self.alpha / 2)

    def jump_width(self, duration: float) -> float:
        return self.scale * duration ** (1 / self.alpha)

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        """Gaussians whose variance is Kanter's stable variable."""
        count, s = len(step.x), self.alpha / 2
        angle, wait = np.pi * (1 - step.rng.random(count)), step.rng.standard_exponential(count)
        variance = (
            np.sin(s * angle) / np.sin(angle) ** (1 / s) * (np.sin((1 - s) * angle) / wait) ** ((1 - s) / s)
        )
        draws = np.sqrt(2 * variance)[:, None] * step.rng.standard_normal(step.x.shape)
        return self.jump_width(step.dt) * draws, 0.0

    def describe(self, axis: int) -> str:
        return f" + {self.scale:.4g} dL{_subscript(axis, self.dim)}"

    def remark(self) -> str:
        return f",  α = {self.alpha:.4g}"


class NoiseSum(NoiseTerm):
    """All the independent terms of an equation, which answer as one."""

    def __init__(self, terms: Iterable[NoiseTerm]) -> None:
        self.terms = tuple(terms)
        self.tail_index = min((term.tail_index for term in self.terms), default=np.inf)
        self.formulas = [formula for term in self.terms for formula in term.formulas]
        # Whether the generator is a differential operator, so that its matrices are sparse.
        self.is_local = not self.symbol(1.0)

    def __iter__(self) -> Iterator[NoiseTerm]:
        return iter(self.terms)

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        total: DiffusionMatrix = {}
        for term in self.terms:
            for pair, value in term.diffusion(x, t).items():
                total[pair] = total[pair] + value if pair in total else value
        return total

    def diffusion_at(self, point: Array, t: float) -> Array:
        """D as a matrix, at one point."""
        matrix = np.zeros((len(point), len(point)))
        for pair, value in self.diffusion(list(point), t).items():
            matrix[pair] = value
        return matrix

    def symbol(self, squared_wavenumber: Any) -> Any:
        return sum(term.symbol(squared_wavenumber) for term in self.terms)

    def jump_width(self, duration: float) -> float:
        return sum(term.jump_width(duration) for term in self.terms)

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        draws, corrections = zip(*(term.increment(step) for term in self.terms), strict=True)
        return sum(draws[1:], draws[0]), sum(corrections)

    def describe(self, axis: int) -> str:
        return "".join(term.describe(axis) for term in self.terms)

    def remark(self) -> str:
        return "".join(term.remark() for term in self.terms)


def stable_terms(noise: NoiseSum) -> list[StableJumps]:
    """For the references, which treat jumps by formulas of their own and not through the symbol."""
    return [term for term in noise if isinstance(term, StableJumps)]


def _shocks(step: PathStep, count: int) -> Array:
    return np.sqrt(step.dt) * step.rng.standard_normal((len(step.x), count))


def _subscript(index: int, among: int) -> str:
    return str(index + 1).translate(_SUBSCRIPTS) if among > 1 else ""
