"""The law of the state after the last value, with the doubt about the parameters mixed in."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, ToleranceWarning
from psdviz._core.messages import worded
from psdviz._core.progress import Report, part, silent
from psdviz._core.threads import one_blas_thread
from psdviz._core.times import read_times
from psdviz.sde.equation.problem import USUAL_TOL, Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Ring
from psdviz.sde.equation.tails import tail_index
from psdviz.sde.generator.line_profile import LineProfile
from psdviz.sde.generator.nodes import Lagrange
from psdviz.sde.inference.series import Series
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.stretch import stretch
from psdviz.sde.methods.steady import projected
from psdviz.sde.pilot import Pilot
from psdviz.sde.pilots import Pilots
from psdviz.sde.results.law import Law

# The nodes of a mixed law, and the share of its mass that they leave out on each side.
NODES, EDGE = 800, 1e-8
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
SECONDS_A_DAY = 86_400


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """The law of the state after a series. A fit's `forecast` makes it.

    Attributes
    ----------
    horizon : float
        How far it reaches beyond the last value, in the unit of the series' times. For dates that is days.
    error_estimate : float
        Of the CDF, for the parameters that are mixed in.
    converged : bool
        Whether that is within 1e-3.
    """

    series: Series
    horizon: float
    # One for each set of parameters.
    pilots: list[Pilot]
    error_estimate: float

    @property
    def converged(self) -> bool:
        return self.error_estimate <= USUAL_TOL

    @cached_property
    @one_blas_thread
    def outline(self) -> tuple[Array, Array]:
        """A dozen times from the last value, and at each the quantiles 2.5%, 25%, 50%, 75% and 97.5%."""
        times = self.horizon * np.linspace(0.12, 1, 12) ** 2
        return times, np.transpose([self._mixed(t).quantiles(LEVELS).ravel() for t in times])

    @one_blas_thread
    def at(self, t: Any) -> Law:
        """The law of the state, without measurement error.

        Parameters
        ----------
        t : float, duration or date
            The time since the last value, up to the `horizon`; or a date after it.
        """
        t = time_ahead(self.series, "t", t)
        if t > self.horizon * (1 + 1e-12):
            raise InputError(f"t is {t:g}, beyond the horizon of {self.horizon:g}. Forecast further.", "t")
        if t < self.pilots[0].problem.t_min:
            return forecast(self.series, [pilot.problem.sde for pilot in self.pilots], t, silent).at(t)
        t, first = min(t, self.horizon), self.pilots[0]
        return projected(
            self._mixed(t),
            USUAL_TOL,
            None,
            self.error_estimate,
            max(EDGE, first.edge),
            tail_index(first.problem.sde, t),
        )

    def _mixed(self, t: float) -> LineProfile:
        """The survivors of all pilots, on nodes that crowd in their bulk."""
        times, space = np.array([t]), self.pilots[0].problem.space.axes[0]
        if space.is_periodic:
            space = Ring(space.bounds[0], space.bounds[1], ends=space.ends)
            bulk = ends = np.array(space.bounds)
        else:
            spans = np.array([pilot.spans(times, [0.16, EDGE])[:, 0, 0] for pilot in self.pilots])
            hull = np.column_stack([spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)])
            bulk, ends = np.clip(space.to_line(hull), *space.limits)
        centre, half = bulk.mean(), np.ptp(bulk) / 2
        frame = Frame(np.array([[centre]]), np.log([[half]]), (space,), stretched=not space.is_periodic)
        low, high = stretch((ends - centre) / half, 0.0)[0] if frame.stretched else (-1, 1)
        u, density = np.linspace(low, high, NODES), np.zeros((1, NODES))
        for pilot in self.pilots:
            share = pilot.exits.survival(times) if pilot.exits else 1
            density += share * pilot.sample(Mesh(frame, (u,)), times).clip(0)
        z, slopes, _ = frame.unstretch(u)
        return LineProfile(
            space, Lagrange(centre + half * z), density / (np.trapezoid(density, u) * slopes * half)
        )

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


@one_blas_thread
def forecast(series: Series, equations: Sequence[SDE], horizon: float, report: Report) -> Forecast:
    pilots, errors = [], []
    for index, sde in enumerate(equations):
        share = part(report, index / len(equations), (index + 1) / len(equations))
        try:
            solver = Pilots(Problem.of(sde, horizon, USUAL_TOL), partial(_forecasting, share))
            pilot, error = solver.verified(solver.first())
        except ValueError as refusal:
            if (message := worded(refusal, {"t_end": "the horizon"})) == str(refusal):
                raise
            raise InputError(message, "horizon") from None
        pilots.append(pilot)
        errors.append(error + pilot.problem.inherited)
    found = Forecast(series, horizon, pilots, float(np.mean(errors)))
    if not found.converged:
        doubt = f"The forecast's probabilities may be off by {found.error_estimate:.1g}. Shorten the horizon."
        warnings.warn(doubt, ToleranceWarning, stacklevel=4)
    return found


def _forecasting(report: Report, fraction: float, message: str) -> None:
    report(fraction, "Forecasting")
