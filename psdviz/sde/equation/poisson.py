"""Terms that jump at the events of a Poisson process, whose rate may depend on the state."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.formula.compiled import Formula
from psdviz.sde.equation.formula.tokens import AXES
from psdviz.sde.equation.terms import JumpTerm, PathStep

# A law of landing places is held as its quantiles, closest together in the tails, with even mass between.
SCORES = np.linspace(-7.5, 7.5, 3001)
LEVELS = special.ndtr(SCORES)
MASSES = np.abs(np.diff(special.ndtr(-np.abs(SCORES))))
# More jumps than this in one step of a simulated path are a mistake of units.
MOST_IN_A_STEP = 10_000


class PoissonTerm(JumpTerm):
    """The base of a noise term that jumps at a rate. A subclass defines `landing`.

    Parameters
    ----------
    rate : float or str
        Jumps in unit time: a number, or a formula in the axes and t.
    dim : int
        The equation's dimension.
    parameters : mapping
        The equation's parameters.
    axes : sequence of int, optional
        Those on which it jumps, each independently. By default, all.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, stationary
    >>> from psdviz.sde import Noise, PoissonTerm
    >>> class Halving(PoissonTerm):
    ...     name = "divisions"
    ...
    ...     def landing(self, axis, x, levels):
    ...         return x / 2 + 0 * levels  # the same place at every quantile
    >>> class Divisions(Noise):
    ...     def terms(self, dim, parameters):
    ...         return [Halving(1, dim, parameters)]
    >>> cell = SDE("1", Brownian(0.3) + Divisions(), Point(1))
    >>> print(f"{stationary(cell).mean():.1f}")
    2.0
    """

    name = "these jumps"

    def __init__(
        self, rate: float | str, dim: int, parameters: Mapping[str, float], axes: Sequence[int] | None = None
    ) -> None:
        self._rate, self.axes = Formula(str(rate), dim, parameters, "rate"), axes or range(dim)
        self.formulas = [self._rate] if self._rate.variables else []
        if not self.formulas:
            self.require_valid(np.zeros((1, dim)), 0.0)

    @abstractmethod
    def landing(self, axis: int, x: Array, levels: Array) -> Array:
        """Where jumps end on one axis, as a quantile function.

        Parameters
        ----------
        axis : int
            Counted from 0.
        x, levels : ndarray
            Where they start on that axis, and probabilities. The two broadcast together.
        """

    def rate(self, x: Sequence[Any], t: Any) -> Any:
        """A grid reaches where the law never goes, and there the formula need not make sense."""
        return np.clip(np.nan_to_num(self._rate(x, t)), 0, 1e100)

    def require_valid(self, x: Array, t: float) -> None:
        rates = self._rate(list(x.T), t) + np.zeros(len(x))
        for row in np.flatnonzero(~(rates >= 0))[:1]:
            place = ", ".join(f"{name} = {value:.3g}" for name, value in zip(AXES, x[row], strict=False))
            where = f" at {place}, t = {t:.3g}, where the law goes" * bool(self.formulas)
            raise InputError(
                f"The rate of {self.name} must not be negative or undefined, but is {rates[row]:.3g}{where}. "
                "Correct it, or write it as max(…, 0).",
                "rate",
            )

    def jump_moments(self, axis: int, x: Array, z: Array, resolution: Array) -> Array:
        lengths = (np.sort(self.landing(axis, start, LEVELS) + 0 * LEVELS) - start for start in x)
        return np.stack([interval_moments(*pair) for pair in zip(lengths, z, strict=True)], axis=1)

    def landing_range(self, axis: int, x: Array, tail: float) -> Array:
        least = max(tail, LEVELS[0])
        ends = self.landing(axis, x[:, None], np.array([least, 1 - least]))
        return np.array([ends.min(), ends.max()])

    def spreading_rate(self, x: Array, t: float, length: float) -> float:
        levels = np.linspace(0.05, 0.95, 10)
        squares = sum(np.square(self.landing(axis, x[axis], levels) - x[axis]) for axis in self.axes)
        return float(self.rate(list(x), t) * np.mean(np.minimum(squares / length**2, 1)))

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        """Jump by jump, since each changes the rate of the next.

        A path that has passed a wall jumps no more.
        """
        x, left, active = step.x.copy(), np.full(len(step.x), step.dt), np.arange(len(step.x))
        self.require_valid(x, step.t)
        for _ in range(MOST_IN_A_STEP):
            left[active] -= step.rng.standard_exponential(len(active)) / self.rate(list(x[active].T), step.t)
            if not (active := active[left[active] > 0]).size:
                return x - step.x, 0.0
            for axis in self.axes:
                x[active, axis] = self.landing(axis, x[active, axis], step.rng.random(len(active)))
            active = active[(step.inside(x[active]) == x[active]).all(axis=1)]
        raise InputError(f"A path jumps over {MOST_IN_A_STEP:,} times in one step. Check the rate.", "rate")

    def describe(self, axis: int) -> str:
        return f" + {self.name}" * (axis in self.axes)

    def remark(self) -> str:
        return f"\n{self.name} at the rate {self._rate.text}"


def interval_moments(quantiles: Array, z: Array) -> Array:
    """Of a law with these quantiles at `LEVELS`, the moments (3, …) between neighbours on z's last axis."""

    def means(low: Array, high: Array) -> Array:
        return np.array([np.ones_like(low), (low + high) / 2, (low * low + low * high + high * high) / 3])

    # Summing from the median outwards keeps a heavy tail's huge moments out of the sums near it.
    parts, half = MASSES * means(quantiles[:-1], quantiles[1:]), len(MASSES) // 2
    below, above = -np.cumsum(parts[:, half - 1 :: -1], axis=1)[:, ::-1], np.cumsum(parts[:, half:], axis=1)
    totals = np.hstack([below, np.zeros((3, 1)), above])
    bins = np.clip(np.searchsorted(quantiles, z, side="right") - 1, 0, len(MASSES) - 1)
    low, high = quantiles[bins], quantiles[bins + 1]
    reached = np.clip(z, low, high)
    shares = np.divide(reached - low, high - low, out=(z >= high) * 1.0, where=high > low)
    return np.diff(totals[:, bins] + MASSES[bins] * shares * means(low, reached))


def checked_rate(rate: float | str) -> float | str:
    if not isinstance(rate, str) and (rate := checks.number("rate", rate)) < 0:
        raise InputError(
            f"rate counts jumps in unit time, so it must not be negative, but is {rate:g}.", "rate"
        )
    return rate
