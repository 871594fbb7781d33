"""The noise of an equation, as users state it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz.sde.equation.diffusions import ConstantDiffusion, VaryingDiffusion
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.stable import StableJumps
from psdviz.sde.equation.terms import NoiseTerm
from psdviz.sde.errors import InputError, blaming

# Every kind of noise, by the tag under which a file stores it.
KINDS: dict[str, type["Noise"]] = {}


class Noise(ABC):
    """The base of every kind of noise. A subclass defines `terms`.

    A file stores a noise as its `tag`, with its attributes as the constructor's arguments. The tag is the
    class's module and name, unless the class statement gives one: ``class Thermal(Noise, tag="thermal")``.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, stationary
    >>> from psdviz.sde import Noise
    >>> class Thermal(Noise, tag="thermal"):
    ...     def __init__(self, temperature):
    ...         self.temperature = temperature
    ...
    ...     def terms(self, dim, parameters):
    ...         return Brownian((2 * self.temperature) ** 0.5).terms(dim, parameters)
    >>> print(f"{stationary(SDE('-x', Thermal(4), Point(0))).std():.1f}")
    2.0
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
            Those of other noises, from their `terms`, or a `PoissonTerm` of your own.
        """

    def __add__(self, other: "Noise") -> "Noise":
        return Sum([self, other]) if isinstance(other, Noise) else NotImplemented


class Sum(Noise, tag="sum"):
    """Independent noises that act at once."""

    def __init__(self, parts: Sequence[Noise]) -> None:
        self.parts = list(parts)

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        return [term for part in self.parts for term in part.terms(dim, parameters)]

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


class Brownian(Noise, tag="brownian"):
    """Noise σ dW, whose diffusion is D = σσᵀ/2. Add a `Stable` to it with +.

    Parameters
    ----------
    sigma : float, str or array_like
        One entry, one for each axis (zeros allowed), or a matrix (d, k). Any entry may be a formula in the
        axes and t.
    stratonovich : bool, optional
        Read the equation as Stratonovich does, and not as Itô does.

    Examples
    --------
    >>> from psdviz import Brownian
    >>> Brownian([0, 0.7])  # noise on the second axis alone
    Brownian([0.0, 0.7])
    """

    def __init__(self, sigma: ArrayLike | str | Sequence[Any], *, stratonovich: bool = False) -> None:
        if not isinstance(stratonovich, bool | np.bool_):
            raise InputError(f"stratonovich must be True or False, not {stratonovich!r:.40}.", "stratonovich")
        with blaming("sigma"):
            entries = np.array(sigma, dtype=object)
            is_text = np.array([isinstance(entry, str) for entry in entries.flat], bool).reshape(
                entries.shape
            )
            given: Any = np.where(is_text, 0, entries).tolist() if is_text.any() else sigma
            numbers = checks.finite_array("sigma", given)
            if numbers.ndim > 2 or not numbers.size:
                raise ValueError("sigma must be a number, one number per axis, or a matrix.")
            if numbers.ndim < 2 and (numbers < 0).any():
                raise ValueError(f"sigma must not be negative, but is {entries.tolist()}.")
        self.sigma: Any = np.where(is_text, entries, numbers).tolist()
        self.stratonovich = bool(stratonovich)

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        sigma = np.array(self.sigma, dtype=object)
        if sigma.ndim and len(sigma) != dim:
            raise InputError(f"sigma has {len(sigma)} rows, but the equation has {dim} axes.", "sigma")
        matrix = sigma if sigma.ndim == 2 else np.where(np.eye(dim, dtype=bool), sigma, 0.0)
        formulas = {
            (a, j): Formula(str(entry), dim, parameters, "sigma") for (a, j), entry in np.ndenumerate(matrix)
        }
        if any(formula.variables for formula in formulas.values()):
            entries = {key: one for key, one in formulas.items() if one.variables or one([], 0.0)}
            return [VaryingDiffusion(entries, (dim, matrix.shape[1]), self.stratonovich)]
        numbers = np.reshape([formula([], 0.0) for formula in formulas.values()], matrix.shape)
        return [ConstantDiffusion(numbers if sigma.ndim == 2 else np.abs(numbers))]

    def __repr__(self) -> str:
        return f"Brownian({self.sigma!r}{', stratonovich=True' * self.stratonovich})"


class Stable(Noise, tag="stable"):
    """Isotropic α-stable noise: an increment over t has characteristic function exp(−t (scale ‖u‖)^α).

    Parameters
    ----------
    alpha : float
        From 1 to 2. The tails fall as r^−α, but for α = 2, which is Brownian noise with σ = √2 · scale.
    scale : float, optional
        The width of an increment over unit time.

    Examples
    --------
    >>> from psdviz import SDE, Point, Stable, stationary
    >>> cauchy = stationary(SDE("-x", Stable(1), Point(0)))
    >>> print(f"{cauchy.cdf(1):.2f}", cauchy.has_mean)
    0.75 False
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
