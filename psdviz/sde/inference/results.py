"""What a fit of an equation gives."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.estimates import Parameter, Summarised, Summary
from psdviz._core.messages import plain
from psdviz._core.progress import Progress, reporting
from psdviz._core.text import counted
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.formula import canonical_name
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.equation.walls import SIDES, Absorbing, Reflecting
from psdviz.sde.inference.ascent import Ascent, Surface
from psdviz.sde.inference.domain import Domain, restarted
from psdviz.sde.inference.exits import Passages, Trials
from psdviz.sde.inference.forecast import Forecast, forecast, time_ahead
from psdviz.sde.inference.gaussian import GaussianSteps
from psdviz.sde.inference.likelihood import TOLERANCE, Smoother
from psdviz.sde.inference.maximum import Maximum
from psdviz.sde.inference.series import Series
from psdviz.sde.inference.tracking import Track


@dataclass(frozen=True, eq=False, repr=False)
class EquationFit(Summarised):
    """An equation fitted by maximum likelihood. Print it for the report.

    Attributes
    ----------
    parameters, errors : dict
        The free parameters and their standard errors. An error is infinite where the data do not determine
        the parameter, and NaN on a bound.
    covariance : ndarray
        In the order of `parameters`.
    log_likelihood, aic : float
        The maximum, and Akaike's criterion. Of fits to the same data, the one with the lower `aic` is better.
    sde : SDE
        The fitted equation.
    residuals : ndarray
        The predictions' normal scores: independent and standard normal, if the equation is right.
    converged : bool
        Whether the maximum was reached, with a log-likelihood that is right to 0.05.
    """

    _maximum: Maximum
    sde: SDE
    residuals: Array
    _cautions: list[str]

    @property
    def cautions(self) -> list[str]:
        """Each reason to doubt the fit."""
        return [*map(plain, self._cautions)]

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self._maximum.parameters.names, self._maximum.values.tolist(), strict=True))

    @property
    def errors(self) -> dict[str, float]:
        return dict(zip(self.parameters, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))

    @property
    def covariance(self) -> Array:
        found = self._maximum
        unknown = found.loose | found.bounded
        matrix = np.where(unknown | unknown[:, None], np.nan, found.covariance)
        matrix[found.loose, found.loose] = np.inf
        return matrix

    @property
    def log_likelihood(self) -> float:
        return float(self._maximum.logs.sum())

    @property
    def aic(self) -> float:
        return 2 * (len(self.parameters) - self.log_likelihood)

    @property
    def converged(self) -> bool:
        return bool(self._maximum.reached and self._maximum.scheme.error <= TOLERANCE)

    def _summary(self, title: str, unit: str | None, notes: tuple[str, ...]) -> Summary:
        given = self._maximum.parameters
        table = {name: Parameter(value, self.errors[name]) for name, value in self.parameters.items()}
        held = {name: value for name, value in (given.values | given.given).items() if name not in table}
        table |= {name: Parameter(value) for name, value in held.items() if value or name in given.values}
        choices = {
            "Equation": "; ".join(str(self.sde).splitlines()),
            "Log-likelihood": f"{self.log_likelihood:.2f}",
            "AIC": f"{self.aic:.2f}",
        }
        return Summary(title, table, choices | ({"Time": f"in {unit}"} if unit else {}), notes, self.cautions)

    def __repr__(self) -> str:
        return repr(self.report())


@dataclass(frozen=True, eq=False, repr=False)
class SeriesFit(EquationFit):
    """The `EquationFit` that `fit_sde` gives.

    Attributes
    ----------
    t, y : ndarray
        The series, in order of time.
    time_unit : str or None
        "days" if the times were dates, and "seconds" if they were durations.
    track : Track or None
        The state behind the values, if they have measurement error.
    conditional_aic : float
        Given the first value. It compares fits with measurement error and without.
    """

    series: Series

    @property
    def t(self) -> Array:
        return self.series.t

    @property
    def y(self) -> Array:
        return self.series.y

    @property
    def time_unit(self) -> str | None:
        return self.series.clock.unit

    @property
    def conditional_aic(self) -> float:
        return self.aic + 2 * float(self._maximum.logs[0]) * isinstance(self._maximum.scheme, Smoother)

    @one_blas_thread
    @np.errstate(all="ignore")
    def euler(self) -> SDE:
        """The equation that Euler's likelihood gives, which takes each step for one Gaussian.

        Its distance from `sde` is that method's bias. It knows neither measurement error nor jumps.
        """
        given = self._maximum.parameters
        if not self.sde.has_potential or isinstance(self._maximum.scheme, Smoother):
            raise InputError("Euler's likelihood knows neither measurement error nor jumps.", "euler")
        logs = GaussianSteps(self.series, Domain.of(self.sde, self.series.seen.y), is_eulers=True)
        ascent = Ascent(self._maximum.values, given.low, given.high, lambda: None)
        ascent.use(Surface(lambda values: logs(given.hypothesis(values))))
        ascent.climb(1e-4, 100)
        return given.hypothesis(ascent.values).sde

    @cached_property
    def track(self) -> Track | None:
        scheme, hypothesis = self._maximum.scheme, self._maximum.hypothesis
        if not (isinstance(scheme, Smoother) and hypothesis.error):
            return None
        walled = replace(hypothesis, sde=restarted(self.sde, hypothesis.sde.initial))
        return Track(self.series, scheme, walled, self.log_likelihood, self.converged)

    def forecast(self, horizon: Any, *, parameter_error: bool = True, progress: Progress = None) -> Forecast:
        """The law of the state after the last value.

        Parameters
        ----------
        horizon : float, duration or date
            How far to look, from the last value.
        parameter_error : bool, optional
            Mix the forecasts of parameters that are scattered by their covariance.
        progress : bool or callable, optional
            As for `solve`.

        Returns
        -------
        Forecast
            Its ``at(t)`` is a law, with t from the last value.
        """
        found, series = self._maximum, self.series
        horizon, last = time_ahead(series, "horizon", horizon), int(series.seen.rows[-1])
        start: Any = self.track.filtered(last) if self.track else Point(series.seen.y[-1])
        inside = start.ppf(0.5) if self.track else series.seen.y[-1]
        with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
            scatter = found.scattered(lambda: report(0, "Forecasting")) if parameter_error else [found.values]
            equations = [restarted(found.parameters.hypothesis(values).sde, start) for values in scatter]
            return forecast(series, [with_walls(sde, inside) for sde in equations], horizon, report)

    def report(self) -> Summary:
        title = f"An equation fitted to {counted(len(self.series.seen.y), 'value')}"
        return self._summary(title, self.time_unit, self.series.notes)


@dataclass(frozen=True, eq=False, repr=False)
class ExitFit(EquationFit):
    """The `EquationFit` that `fit_exits` gives. Its `residuals` are those of the times.

    Attributes
    ----------
    conditions : list of dict
        The different conditions in the data.
    """

    trials: Trials

    @property
    def conditions(self) -> list[dict[str, float]]:
        return self.trials.conditions

    @one_blas_thread
    def density(self, t: ArrayLike, side: str, condition: Mapping[str, float] | None = None) -> Array:
        """The fitted density of the times at one wall. Its area is that wall's chance.

        Parameters
        ----------
        t : array_like
            Times, up to the longest in the data.
        side : {"low", "high"}
            The wall.
        condition : dict, optional
            One of the `conditions`, if there are several.
        """
        times, scheme = checks.finite_array("t", t), self._maximum.scheme
        assert isinstance(scheme, Passages)
        named = {canonical_name(name): value for name, value in (condition or {}).items()}
        if named not in self.conditions and (named or len(self.conditions) > 1):
            raise InputError(f"condition must be one of {self.conditions}."[:300], "condition")
        if (times > scheme.passages[0].last).any():
            raise InputError("t goes beyond the data's longest time. For later times, solve fit.sde.", "t")
        with np.errstate(all="ignore"):
            found = scheme.observed(
                self._maximum.hypothesis, self.conditions.index(named) if named else 0, times.ravel()
            )
        logs = found[0][SIDES.index(checks.choice("side", side, SIDES))]
        return np.exp(logs).reshape(times.shape) * (times > 0)

    def report(self) -> Summary:
        trials = self.trials
        title = f"An equation fitted to {counted(len(trials.times), 'exit')}"
        return self._summary(
            f"{title} in {counted(len(self.conditions), 'condition')}", trials.unit, trials.notes
        )


def with_walls(sde: SDE, inside: float) -> SDE:
    """With a wall at each end that paths reach: one that reflects them if it can, as the likelihood did."""
    space = state_space(restarted(sde, Point(inside)), 1e-3)
    for side in np.flatnonzero(space.reachable[0]):
        for kind in (Reflecting, Absorbing):
            wall = kind(**{SIDES[side]: space.axes[0].bounds[side]})
            walled = SDE(
                sde.drift, sde.noise, sde.initial, parameters=sde.parameters, walls=[*sde.walls, wall]
            )
            with suppress(InputError):
                state_space(restarted(walled, Point(inside)), 1e-3)
                sde = walled
                break
    return sde
