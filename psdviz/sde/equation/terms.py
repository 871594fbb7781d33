"""The terms that a noise is a sum of. Each adds itself to the generator, and to the step of a simulated path.

A term's part of the generator is a diffusion D(x, t), or for jumps a function of the Laplacian: its symbol.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.formula import AXES, Formula
from psdviz.sde.errors import InputError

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
    # Whether its strength on one axis depends on another.
    couples_axes: bool = False

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        """At coordinates and times that broadcast together."""
        return {}

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        """What it adds to Itô's drift, on the axes where it adds any."""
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


class VaryingDiffusion(NoiseTerm):
    """σ(x, t) dW. `entries` has those of the matrix σ, of this `shape`, that are not zero."""

    def __init__(
        self, entries: dict[tuple[int, int], Formula], shape: tuple[int, int], stratonovich: bool
    ) -> None:
        self.entries, self.shape, self.stratonovich = entries, shape, stratonovich
        self.formulas = list(entries.values())
        self.couples_axes = any(set(one.variables) - {AXES[a], "t"} for (a, _), one in entries.items())
        if stratonovich and any(
            one.jumps_in(AXES[b]) for (_, j), one in entries.items() for b, k in entries if j == k
        ):
            raise InputError(
                "Stratonovich’s reading needs the slope of sigma, which a step or a sign of the state does "
                "not have. Write a jump with tanh, and a kink with abs or max.",
                "sigma",
            )

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        sigma = {key: entry(x, t) for key, entry in self.entries.items()}
        return _summed(((a, b), sigma[a, j] * sigma[b, k] / 2) for a, j in sigma for b, k in sigma if j == k)

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        """Stratonovich's reading adds ½ Σ σᵦⱼ ∂ᵦσₐⱼ."""
        with np.errstate(all="ignore"):
            return _summed(
                (a, other(x, t) * entry.derivative(AXES[b])(x, t) / 2)
                for (a, j), entry in (self.entries.items() if self.stratonovich else ())
                for (b, k), other in self.entries.items()
                if j == k and AXES[b] in entry.variables
            )

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        columns, root = range(self.shape[1]), np.sqrt(step.dt)
        sigma, shocks = (
            [self._column(j, step.x, step.t) for j in columns],
            _shocks(step, len(columns)).T[..., None],
        )
        draw = sum(column * shock for column, shock in zip(sigma, shocks, strict=True))
        if step.drifted is None:
            return np.asarray(draw), 0.0
        # Platen's terms, without which Heun's scheme would lose its weak order 2. Random signs stand for the
        # areas that two motions sweep.
        platen, signs = 0.0, {}
        for j, r in itertools.product(columns, repeat=2):
            if j < r:
                signs[j, r] = step.dt * step.rng.choice([-1.0, 1.0], (len(step.x), 1))
            area = -step.dt if j == r else signs[j, r] if j < r else -signs[r, j]
            origin, t = (step.drifted, (step.t + step.dt) * (1 - INSIDE)) if j == r else (step.x, step.t)
            up, down = (self._column(j, step.inside(origin + way * sigma[r] * root), t) for way in (1, -1))
            platen += (up + down - 2 * sigma[j]) * shocks[j] / 4
            platen += (up - down) * (shocks[j] * shocks[r] + area) / (4 * root)
        return np.asarray(draw), platen

    def describe(self, axis: int) -> str:
        return "".join(
            f" + ({entry.text}){' ∘' * self.stratonovich} dW{_subscript(column, max(self.shape))}"
            for (row, column), entry in self.entries.items()
            if row == axis
        )

    def remark(self) -> str:
        reading = "   (Stratonovich)" if self.stratonovich else "   (Itô)"
        return reading * any(formula.varies_in_space for formula in self.formulas)

    def _column(self, column: int, x: Array, t: float) -> Array:
        values = np.zeros_like(x)
        for (row, other), entry in self.entries.items():
            if other == column:
                values[:, row] = entry(list(x.T), t)
        return values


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
        self.varies_in_space = any(formula.varies_in_space for formula in self.formulas)
        self.couples_axes = any(term.couples_axes for term in self.terms)
        # Whether the generator is a differential operator, so that its matrices are sparse.
        self.is_local = not self.symbol(1.0)

    def __iter__(self) -> Iterator[NoiseTerm]:
        return iter(self.terms)

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return _summed(pair for term in self.terms for pair in term.diffusion(x, t).items())

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        return _summed(pair for term in self.terms for pair in term.drift(x, t).items())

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
    """For what treats jumps by formulas of its own, and not through the symbol."""
    return [term for term in noise if isinstance(term, StableJumps)]


def _summed(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    total: dict[Any, Any] = {}
    for key, value in pairs:
        total[key] = total[key] + value if key in total else value
    return total


def _shocks(step: PathStep, count: int) -> Array:
    return np.sqrt(step.dt) * step.rng.standard_normal((len(step.x), count))


def _subscript(index: int, among: int) -> str:
    return str(index + 1).translate(_SUBSCRIPTS) if among > 1 else ""
