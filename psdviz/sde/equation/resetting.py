"""Stochastic resetting: at a rate, the state is put back at one point."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.noise import Noise
from psdviz.sde.equation.poisson import PoissonTerm, checked_rate
from psdviz.sde.equation.terms import NoiseTerm


class Resetting(Noise, tag="resetting"):
    """At a rate, the state is put back at a point.

    Parameters
    ----------
    rate : float or str
        Resets in unit time: a number, or a formula in the axes and t.
    to : float or array_like, shape (d,)
        The point.

    Examples
    --------
    >>> from psdviz import SDE, Absorbing, Brownian, Point, Resetting, first_passage
    >>> search = SDE("0", Brownian(1) + Resetting(0.5, 0), Point(0), walls=[Absorbing(high=1)])
    >>> print(f"{first_passage(search).mean:.2f}")
    3.44
    """

    def __init__(self, rate: float | str, to: ArrayLike) -> None:
        self.rate, self.to = checked_rate(rate), checks.finite_array("to", to).squeeze().tolist()

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        if np.shape(np.atleast_1d(self.to)) != (dim,):
            raise InputError(f"to must have one coordinate for each of the {dim} axes, not {self.to}.", "to")
        return [Resets(self.rate, np.atleast_1d(self.to), parameters)]

    def __repr__(self) -> str:
        return f"Resetting({self.rate!r}, {self.to!r})"


class Resets(PoissonTerm):
    name = "resetting"

    def __init__(self, rate: float | str, to: Array, parameters: Mapping[str, float]) -> None:
        super().__init__(rate, len(to), parameters)
        self.to, self.targets = to, [to]

    def landing(self, axis: int, x: Array, levels: Array) -> Array:
        return np.full(np.broadcast(x, levels).shape, self.to[axis])

    def jump_moments(self, axis: int, x: Array, z: Array, resolution: Array) -> Array:
        lengths = (self.to[axis] - x)[:, None]
        return np.diff(z >= lengths) * lengths ** np.arange(3)[:, None, None]

    def remark(self) -> str:
        return f"{super().remark()}, to {', '.join(f'{value:.6g}' for value in self.to)}"
