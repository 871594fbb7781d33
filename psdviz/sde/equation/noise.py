"""The noise of an equation, as users state it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.terms import ConstantDiffusion, NoiseTerm, StableJumps, VaryingDiffusion
from psdviz.sde.errors import InputError, blaming

# Every kind of noise, by the tag under which a file stores it.
KINDS: dict[str, type["Noise"]] = {}


class Noise(ABC):
    """The base of every kind of noise. A subclass defines `terms`.

    A file stores a noise as its `tag`, with its attributes as the constructor's arguments. The tag is the
    class's module and name, unless the class statement gives one: ``class Thermal(Noise, tag="thermal")``.
    """

    tag: str

    def __init_subclass__(cls, tag: str | None = None) -> None:
        cls.tag = tag or f"{cls.__module__}.{cls.__qualname__}"
        KINDS[cls.tag] = cls

    @abstractmethod
    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        """The independent terms that the noise is a sum of.

        Parameters
        ----------
        dim : int
            The equation's dimension.
        parameters : mapping
            The equation's parameters, which formulas may use.

        Returns
        -------
        list
            Opaque terms. Get them from the `terms` of a `Brownian` or a `Stable`, and join the lists.
        """


class Brownian(Noise, tag="brownian"):
    """Itô noise σ dW, whose diffusion is D = σσᵀ/2.

    Parameters
    ----------
    sigma : float, array_like or str
        A number, one for each axis (zeros allowed), a matrix (d, k), or in one dimension a formula in x.

    Examples
    --------
    >>> from psdviz import Brownian
    >>> Brownian([0, 0.7])  # noise on the second axis alone
    Brownian([0.0, 0.7])
    """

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

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        if not isinstance(self.sigma, str):
            sigma = np.array(self.sigma)
            if sigma.ndim and len(sigma) != dim:
                raise InputError(f"sigma has {len(sigma)} rows, but the equation has {dim} axes.", "sigma")
            return [ConstantDiffusion(sigma if sigma.ndim == 2 else sigma * np.eye(dim))]
        formula = Formula(self.sigma, dim, parameters, "sigma")
        if not formula.variables:
            return [ConstantDiffusion(abs(formula([], 0.0)) * np.eye(dim))]
        if dim > 1 or "t" in formula.variables:
            raise InputError(
                "sigma can depend only on x, and only in one dimension. Make it constant.", "sigma"
            )
        return [VaryingDiffusion(formula)]

    def __repr__(self) -> str:
        return f"Brownian({self.sigma!r})"


class Stable(Noise, tag="stable"):
    """Isotropic α-stable noise: an increment over t has characteristic function exp(−t (scale ‖u‖)^α).

    Parameters
    ----------
    alpha : float
        From 1 to 2. The tails fall as r^−α, but for α = 2, which is Brownian noise with σ = √2 · scale.
    scale : float, optional
        The width of an increment over unit time.
    """

    def __init__(self, alpha: float, *, scale: float = 1) -> None:
        with blaming("alpha"):
            self.alpha = checks.number("alpha", alpha)
            if not 1 <= self.alpha <= 2:
                raise ValueError(f"alpha must be between 1 and 2, not {self.alpha:g}.")
        with blaming("scale"):
            self.scale = checks.positive("scale", scale)

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        if self.alpha == 2:
            return [ConstantDiffusion(np.sqrt(2) * self.scale * np.eye(dim))]
        return [StableJumps(self.alpha, self.scale, dim)]

    def __repr__(self) -> str:
        return f"Stable({self.alpha!r}, scale={self.scale!r})"
