"""The noise of an equation, as users state it and as the solvers see it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.sde.equation.formula import Formula
from psdviz.sde.errors import InputError, blaming

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Forcing:
    """Noise for a given dimension: a constant `matrix` (d, k) or a `formula` times dW, plus any jumps."""

    matrix: Array
    formula: Formula | None = None
    alpha: float = 2.0
    jump_scale: float = 0.0

    @property
    def jumps(self) -> bool:
        return self.jump_scale > 0

    @cached_property
    def constant_diffusion(self) -> Array:
        return self.matrix @ self.matrix.T / 2

    def diffusion(self, axes: Sequence[Array]) -> dict[tuple[int, int], Any]:
        """The entries of D = σσᵀ/2 that are not zero."""
        if self.formula:
            return {(0, 0): np.square(self.formula(axes, 0.0)) / 2}
        return {(a, b): value for (a, b), value in np.ndenumerate(self.constant_diffusion) if value}

    def describe(self, axis: int) -> str:
        """The noise terms of one line of the equation."""
        dim = len(self.matrix)

        def index(column: int) -> str:
            return str(column + 1).translate(_SUBSCRIPTS) if dim > 1 or self.matrix.shape[1] > 1 else ""

        if self.formula:
            return f" + ({self.formula.text}) dW   (Itô)"
        terms = [(column, value) for column, value in enumerate(self.matrix[axis]) if value]
        text = "".join(f" {'+' if value > 0 else '−'} {abs(value):.4g} dW{index(k)}" for k, value in terms)
        return text + (f" + {self.jump_scale:.4g} dL{index(axis)}" if self.jumps else "")


class Noise(ABC):
    """A kind of noise. Its attributes are its constructor's arguments, which is how a file stores it."""

    @abstractmethod
    def forcing(self, dim: int, parameters: Mapping[str, float]) -> Forcing:
        """The terms that the solvers see."""


class Brownian(Noise):
    """Itô noise σ dW. `sigma` is a number, one per axis, a matrix, or in 1-D a formula in x."""

    def __init__(self, sigma: ArrayLike | str) -> None:
        self.sigma: Any = sigma
        if not isinstance(sigma, str):
            with blaming("sigma"):
                array = checks.finite_array("sigma", sigma)
                if array.ndim > 2 or not array.size:
                    raise ValueError("sigma must be a number, one number per axis, or a matrix.")
                if array.ndim < 2 and (array < 0).any():
                    raise ValueError(f"sigma must not be negative, but is {array.tolist()}.")
            self.sigma = array.tolist()

    def forcing(self, dim: int, parameters: Mapping[str, float]) -> Forcing:
        if not isinstance(self.sigma, str):
            sigma = np.array(self.sigma)
            if sigma.ndim and len(sigma) != dim:
                raise InputError(f"sigma has {len(sigma)} rows, but the equation has {dim} axes.", "sigma")
            return Forcing(sigma if sigma.ndim == 2 else sigma * np.eye(dim))
        formula = Formula(self.sigma, dim, parameters, "sigma")
        if not formula.variables:
            return Forcing(abs(formula([], 0.0)) * np.eye(dim))
        if dim > 1 or "t" in formula.variables:
            raise InputError(
                "sigma can depend only on x, and only in one dimension. Make it constant.", "sigma"
            )
        return Forcing(np.zeros((1, 1)), formula)

    def __repr__(self) -> str:
        return f"Brownian({self.sigma!r})"


class Stable(Noise):
    """Isotropic α-stable noise: an increment over t has characteristic function exp(−t (scale ‖u‖)^α)."""

    def __init__(self, alpha: float, *, scale: float = 1) -> None:
        with blaming("alpha"):
            self.alpha = checks.number("alpha", alpha)
            if not 1 <= self.alpha <= 2:
                raise ValueError(f"alpha must be between 1 and 2, not {self.alpha:g}.")
        with blaming("scale"):
            self.scale = checks.positive("scale", scale)

    def forcing(self, dim: int, parameters: Mapping[str, float]) -> Forcing:
        if self.alpha == 2:
            return Forcing(np.sqrt(2) * self.scale * np.eye(dim))
        return Forcing(np.zeros((dim, dim)), alpha=self.alpha, jump_scale=self.scale)

    def __repr__(self) -> str:
        return f"Stable({self.alpha!r}, scale={self.scale!r})"
