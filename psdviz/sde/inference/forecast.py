"""The law of the state after the last value, with the doubt about the parameters mixed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Report, part
from psdviz._core.times import read_times
from psdviz.sde.equation.sde import SDE
from psdviz.sde.inference.series import Series
from psdviz.sde.results.distribution import Distribution
from psdviz.sde.results.plain_laws import MixtureLaw
from psdviz.sde.results.solution import Solution
from psdviz.sde.solve import solve

# Pairs of parameter values that stand for their law, at least.
PAIRS = 8
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
SECONDS_A_DAY = 86_400


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """The law of the state after a series. A fit's `forecast` makes it.

    Attributes
    ----------
    horizon : float
        How far it reaches beyond the last value, in the unit of the series' times. For dates that is days.
    solutions : list of Solution
        One for each set of parameters that is mixed in.
    converged : bool
        Whether they all met their tolerance.
    """

    series: Series
    horizon: float
    solutions: list[Solution]

    @property
    def converged(self) -> bool:
        return all(solution.converged for solution in self.solutions)

    @cached_property
    def outline(self) -> tuple[Array, Array]:
        """A dozen times from the last value, and at each the quantiles 2.5%, 25%, 50%, 75% and 97.5%."""
        times, found = self.horizon * np.linspace(0.12, 1, 12) ** 2, []
        for law in map(self.at, times):
            parts = law.laws if isinstance(law, MixtureLaw) else [law]
            x = np.unique([part.ppf(np.linspace(0.01, 0.99, 200 // len(parts))) for part in parts])
            found.append(np.interp(LEVELS, law.cdf(x), x))
        return times, np.transpose(found)

    def at(self, t: Any) -> Distribution:
        """The law of the state, without measurement error.

        Parameters
        ----------
        t : float, duration or date
            The time since the last value, up to the `horizon`; or a date after it.
        """
        t = time_ahead(self.series, "t", t)
        if t > self.horizon * (1 + 1e-12):
            raise InputError(f"t is {t:g}, beyond the horizon of {self.horizon:g}. Forecast further.", "t")
        solutions = [one if t >= one.t_min else solve(one.sde, t) for one in self.solutions]
        laws = [one.at(min(t, one.t_end)) for one in solutions]
        weights = np.array([one.survival(min(t, one.t_end)) for one in solutions])
        return MixtureLaw(list(weights / weights.sum()), laws) if len(laws) > 1 else laws[0]

    def __repr__(self) -> str:
        return (
            f"Forecast(up to {self.horizon:g} {self.series.clock.unit or 'time units'} after the last value)"
        )


def time_ahead(series: Series, name: str, t: Any) -> float:
    numbers, clock = read_times(name, [t])
    if clock.origin is not None:
        numbers = series.clock.numbers(name, [t]) - series.seen.t[-1]
    elif clock.unit and series.clock.unit is None:
        raise InputError(f"{name} is a duration, but the data's times were numbers. Give a number.", name)
    elif clock.unit and series.clock.unit == "days":
        numbers = numbers / SECONDS_A_DAY
    if not (ahead := checks.number(name, numbers)) > 0:
        raise InputError(f"{name} must be after the last value, but is {ahead:g} from it.", name)
    return ahead


def forecast(series: Series, equations: Sequence[SDE], horizon: float, report: Report) -> Forecast:
    solutions = []
    for index, sde in enumerate(equations):
        report(index / len(equations), "Forecasting")
        solutions.append(
            solve(sde, horizon, progress=part(report, index / len(equations), (index + 1) / len(equations)))
        )
    return Forecast(series, horizon, solutions)


def scattered(values: Array, covariance: Array) -> Array:
    """Points (k, p) of equal weight, with just this mean and covariance, spread like a normal law."""
    count = max(PAIRS, 2 * len(values))
    # A fixed scatter; it is no random choice of the user's.
    scores = scipy.special.ndtri(scipy.stats.qmc.Halton(len(values), seed=0).random(count))
    left, _, right = np.linalg.svd(scores, full_matrices=False)
    errors = np.sqrt(covariance.diagonal()) + 1e-300
    sizes, axes = np.linalg.eigh(covariance / errors / errors[:, None])
    offsets = np.sqrt(count) * left @ right * np.sqrt(sizes.clip(0)) @ axes.T * errors
    return values + np.r_[offsets, -offsets]
