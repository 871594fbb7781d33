"""Compound Poisson noise: at a rate, a random amount is added."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.messages import Message, Term
from psdviz.sde.equation.formula.tokens import AXES
from psdviz.sde.equation.initial import ScipyLaw, is_frozen
from psdviz.sde.equation.noise import Noise
from psdviz.sde.equation.poisson import LEVELS, PoissonTerm, checked_rate, interval_moments
from psdviz.sde.equation.terms import NoiseTerm
from psdviz.sde.errors import blaming


class Jumps(Noise, tag="jumps"):
    """At a rate, a draw from a distribution is added to one axis. Nothing is compensated.

    Parameters
    ----------
    rate : float or str
        Jumps in unit time: a number, or a formula in the axes and t.
    size : frozen continuous SciPy distribution
        Of each jump. One that passes an absorbing wall is an exit by that wall.
    axis : int, optional
        Counted from 0.

    Examples
    --------
    >>> from scipy import stats
    >>> from psdviz import SDE, Brownian, Jumps, Point, solve
    >>> merton = SDE("0.05", Brownian(0.2) + Jumps(2, stats.norm(-0.2, 0.15)), Point(0))
    >>> print(f"{solve(merton, 1).at(1).mean():.2f}")
    -0.35
    """

    def __init__(self, rate: float | str, size: Any, *, axis: int = 0) -> None:
        if not is_frozen(size):
            raise InputError(
                "size must be a frozen continuous distribution, such as scipy.stats.norm(0, 0.1), not "
                f"{size!r:.60}. For a fixed size, use a narrow one.",
                "size",
            )
        with blaming("size"):
            _sizes(size)
        self.rate, self.size = checked_rate(rate), size
        self.axis = checks.count("axis", axis, least=0, most=len(AXES) - 1)

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        if self.axis >= dim:
            raise InputError(f"The jumps are on axis {self.axis}, but the axes are 0 to {dim - 1}.", "axis")
        return [AddedJumps(self, dim, parameters)]

    def __repr__(self) -> str:
        return f"Jumps({self.rate!r}, {_sizes(self.size)[0]!r}{f', axis={self.axis}' * bool(self.axis)})"


class AddedJumps(PoissonTerm):
    name = "jumps"

    def __init__(self, jumps: Jumps, dim: int, parameters: Mapping[str, float]) -> None:
        super().__init__(jumps.rate, dim, parameters, [jumps.axis])
        self.size, self.quantiles = _sizes(jumps.size)
        self.tail_index = self.size.tail_index

    def landing(self, axis: int, x: Array, levels: Array) -> Array:
        return x + self.size.ppf(levels)

    def jump_moments(self, axis: int, x: Array, z: Array, resolution: Array) -> Array:
        """The lengths are the same from everywhere."""
        return interval_moments(self.quantiles, z)

    def tail_index_towards(self, side: int) -> float:
        return float(self.size.tail_indices[side])

    def remark(self) -> str:
        size = Term(f"of the size {repr(self.size).removeprefix('scipy.stats.')}", "of a size")
        return Message(f"{super().remark()}, ", size)


@lru_cache(maxsize=32)
def _sizes(frozen: Any) -> tuple[ScipyLaw, Array]:
    """With its quantiles, which may be slow to find."""
    law, half = ScipyLaw(frozen), len(LEVELS) // 2
    with np.errstate(all="ignore"):
        quantiles = np.append(frozen.ppf(LEVELS[:half]), frozen.isf(LEVELS[half::-1]))
    known = np.flatnonzero(np.abs(quantiles) < 1e100)  # SciPy may fail far out in a tail.
    return law, np.maximum.accumulate(np.interp(np.arange(len(LEVELS)), known, quantiles[known]))
