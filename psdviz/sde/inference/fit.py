"""The public calls that hold a typed equation against data."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import InputError, ToleranceWarning
from psdviz._core.messages import Term
from psdviz._core.progress import Progress, reporting
from psdviz._core.text import percent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.formula import canonical_name
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.sde import SDE, changes_in_time, require_equation
from psdviz.sde.equation.terms import Diffusion, JumpTerm
from psdviz.sde.inference import diagnostics
from psdviz.sde.inference.domain import Domain, restarted
from psdviz.sde.inference.exits import Exits, Passages, Trials
from psdviz.sde.inference.likelihood import TOLERANCE, Hypothesis, Scheme
from psdviz.sde.inference.maximum import maximum
from psdviz.sde.inference.noisy import NoisyValues
from psdviz.sde.inference.parameters import Parameters, checked_setting
from psdviz.sde.inference.results import ExitFit, SeriesFit, with_walls
from psdviz.sde.inference.series import Series
from psdviz.sde.inference.steps import ExactValues
from psdviz.sde.inference.tracking import Track

Bounds = Mapping[str, tuple[float | None, float | None]]

# A fit needs so many more observations than it has parameters.
SPARE = 3
# Where steps of 0 outnumber the next shortest by this share of all, a fit with jumps has no maximum to find.
MOST_TIES = 0.15


def log_likelihood(sde: SDE, t: Any, y: ArrayLike, *, error: float = 0, progress: Progress = None) -> float:
    """The log-likelihood of a series under a 1-D equation, at any gaps.

    Parameters
    ----------
    sde : SDE
        An equation without t. Its start is the law at the first time, and is used only with an `error`.
    t : array_like
        The times, in any order: numbers, dates, which count in days, or durations, which count in seconds.
    y : array_like
        The values. NaN is a missing one.
    error : float, optional
        The standard deviation of Gaussian measurement error. Without it, the likelihood is conditional on the
        first value.
    progress : bool or callable, optional
        As for `solve`.

    Returns
    -------
    float
        Right to 0.05, or with a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, log_likelihood
    >>> print(f"{log_likelihood(SDE('-x', Brownian(1), Point(0)), [0, 1, 3], [0.5, -0.2, 0.4]):.2f}")
    -1.42
    """
    _require_fittable(sde)
    hypothesis, series = Hypothesis(sde, checked_setting("error", error)), Series.of(t, y)
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        report(0, "Choosing the grids")
        scheme = (NoisyValues if hypothesis.error else ExactValues)(series).near(hypothesis)
        total = float(scheme.logs(hypothesis).sum())
        report(1, "Done")
    _doubts(scheme)
    return total


def track(sde: SDE, t: Any, y: ArrayLike, *, error: float, progress: Progress = None) -> Track:
    """The state behind a series with measurement error, by an exact filter and smoother.

    Parameters
    ----------
    sde : SDE
        A 1-D equation without t. Its start is the law at the first time.
    t, y : array_like
        As for `log_likelihood`.
    error : float
        The standard deviation of the Gaussian measurement error.
    progress : bool or callable, optional
        As for `solve`.

    Returns
    -------
    Track
        Its ``filtered(i)`` and ``smoothed(i)`` are the state's `Law` at row i.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal, track
    >>> state = track(SDE("0", Brownian(1), Normal(0, 1)), [0, 1], [1, 2], error=1)
    >>> print(f"{state.filtered(0).mean():.2f} {state.smoothed(0).mean():.2f}")
    0.50 0.80
    """
    _require_fittable(sde)
    hypothesis, series = Hypothesis(sde, checks.positive("error", error)), Series.of(t, y, least=1)
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        report(0, "Filtering")
        scheme = NoisyValues(series).near(hypothesis)
        total = float(scheme.logs(hypothesis).sum())
        report(1, "Done")
    return Track(series, scheme, hypothesis, total, not _doubts(scheme))


def fit_sde(
    sde: SDE,
    t: Any,
    y: ArrayLike,
    *,
    free: Sequence[str] | None = None,
    guess: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    error: float | str = 0,
    progress: Progress = None,
) -> SeriesFit:
    """Fit the parameters of a 1-D equation to a series, by its exact likelihood.

    Parameters
    ----------
    sde : SDE
        An equation without t, whose parameters are the guesses. Its start is used only with an `error`.
    t, y : array_like
        As for `log_likelihood`.
    free : list of str, optional
        The parameters to fit. By default, all of the equation's, and all in `guess`. The arguments of the
        jumps' distribution are called "jump_loc", "jump_scale" and so on.
    guess : dict, optional
        Values in the place of the equation's own.
    bounds : dict, optional
        A pair (low, high) for any parameter. Either may be None.
    error : float or str, optional
        The standard deviation of Gaussian measurement error, or a name under which to fit it.
    progress : bool or callable, optional
        As for `solve`.

    Returns
    -------
    SeriesFit
        It has `parameters`, `errors`, `cautions`, the fitted `sde`, and a `forecast`. Print it for a report.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, fit_sde
    >>> walk = SDE("v", Brownian("s"), Point(0), parameters={"v": 0, "s": 1})
    >>> fit = fit_sde(walk, range(7), [0, 3, 2, 3, 6, 5, 6])
    >>> print(f"{fit.parameters['v']:.1f} {fit.parameters['s']:.1f}")
    1.0 1.6
    """
    _require_fittable(sde)
    series = Series.of(t, y)
    series.require_varying()
    usual, start = {"error": float(np.abs(np.diff(series.seen.y)).mean() / 3)}, sde.initial
    # A point at the first value would make that ever likelier as the error shrinks, and so leave no maximum.
    if isinstance(error, str) and isinstance(start, Point) and start.x[0] == series.y[0]:
        sde = restarted(sde, Normal(series.y[0], series.seen.y.std()))
        note = (
            "The start was the first value, which has an error too. So it was widened to the data's spread."
        )
        series = replace(series, notes=(*series.notes, note))
    parameters = Parameters(sde, {"error": error}, usual, free, guess, bounds)
    _require_enough(len(series.seen.y), "value", parameters)
    _require_walls_held(parameters)
    noisy = bool(parameters.roles or parameters.given["error"])
    if sde.noise_terms.jumps and not noisy:
        _require_few_ties(series)
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        found = maximum((NoisyValues if noisy else ExactValues)(series), parameters, report)
        report(0.95, "Checking the residuals")
        hypothesis = found.hypothesis
        residuals = found.scheme.residuals(hypothesis)
        domain = Domain.of(hypothesis.sde, series.seen.y, hypothesis.error)
        fitted = restarted(with_walls(hypothesis.sde, domain.middle), start)
        folded = replace(series, y=domain.to_line(series.y)) if domain.space.is_periodic else series
        cautions = [*diagnostics.of_maximum(found), *diagnostics.of_series(folded, residuals, fitted, noisy)]
        for wall in fitted.walls[len(sde.walls) :]:
            cautions.append(
                f"The fitted equation reaches an end where σ vanishes. It was given {wall} there."
            )
        report(1, "Done")
    return SeriesFit(found, fitted, residuals, _doubts(found.scheme) + cautions, series)


def fit_exits(
    sde: SDE,
    times: Any,
    sides: ArrayLike,
    *,
    conditions: Mapping[str, ArrayLike] | None = None,
    delay: float | str = 0,
    lapses: float | str = 0,
    free: Sequence[str] | None = None,
    guess: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    progress: Progress = None,
) -> ExitFit:
    """Fit a 1-D equation with absorbing walls to exit times and their walls, such as decisions.

    Parameters
    ----------
    sde : SDE
        Its parameters are the guesses. Its formulas and its walls may depend on t.
    times : array_like
        One for each trial: numbers, or durations, which count in seconds. NaN leaves a trial out.
    sides : array_like
        The wall of each trial: −1 and 1, or "low" and "high".
    conditions : dict, optional
        For some parameters, a value for each trial.
    delay : float or str, optional
        What is added to every exit time, or a name under which to fit it.
    lapses : float or str, optional
        The share of trials that are uniform up to the longest time, on the walls alike; or a name.
    free, guess, bounds : optional
        As for `fit_sde`.
    progress : bool or callable, optional
        As for `solve`.

    Returns
    -------
    ExitFit
        As for `fit_sde`, with a `density` in the place of a forecast.

    Examples
    --------
    >>> from psdviz import SDE, Absorbing, Brownian, Point, fit_exits
    >>> sde = SDE("v", Brownian(1), Point(0), parameters={"v": 0.5}, walls=[Absorbing(high=1)])
    >>> print(f"{fit_exits(sde, [0.3, 0.4, 0.5, 0.8], ['high'] * 4).parameters['v']:.2f}")
    2.00
    """
    _require_fittable(sde, may_change=True)
    trials = Trials.of(sde, times, sides, conditions)
    fastest = trials.times.min(initial=np.inf)
    usual, held = (
        {"delay": fastest / 2, "lapses": 0.02},
        [canonical_name(str(name)) for name in conditions or ()],
    )
    parameters = Parameters(sde, {"delay": delay, "lapses": lapses}, usual, free, guess, bounds, held)
    _require_enough(len(trials.times), "trial", parameters)
    if "delay" in parameters.roles:  # From beyond the fastest time, nothing leads back.
        index = parameters.names.index(parameters.roles["delay"])
        parameters.high[index] = min(parameters.high[index], np.inf if lapses else 0.999 * fastest)
        parameters.start[index] = max(min(parameters.start[index], 0.8 * fastest), parameters.low[index])
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        found = maximum(Exits(trials), parameters, report)
        assert isinstance(found.scheme, Passages)
        residuals, chances = (
            found.scheme.residuals(found.hypothesis),
            found.scheme.of_trials(found.hypothesis)[3],
        )
        cautions = [*diagnostics.of_maximum(found), *diagnostics.of_exits(trials, residuals, chances)]
        report(1, "Done")
    return ExitFit(found, found.hypothesis.sde, residuals, _doubts(found.scheme) + cautions, trials)


def _require_fittable(sde: SDE, may_change: bool = False) -> None:
    require_equation(sde)
    if sde.dim > 1:
        raise InputError(f"Only an equation in one dimension can be fitted, and this has {sde.dim}.", "sde")
    sde.noise_terms.require((Diffusion, JumpTerm), "A fit")
    if not may_change and changes_in_time(sde):
        raise InputError(
            "The equation of a series must not depend on t. Take a trend or a season out of the data first.",
            "sde",
        )


def _require_enough(count: int, noun: str, parameters: Parameters) -> None:
    if count < (least := len(parameters.names) + SPARE):
        raise InputError(
            f"There are too few {noun}s: {count}, where these parameters need at least {least}.",
            "y" if noun == "value" else "times",
        )


def _require_few_ties(series: Series) -> None:
    ties, _, shortest = series.ties
    if ties - shortest > MOST_TIES:
        raise InputError(
            f"Of the steps, {percent(ties)} are exactly 0. With jumps for the others, the likelihood grows "
            "without end as the noise shrinks.",
            "y",
            ["remove values that were copied into holidays or gaps", "give rounded ones a measurement error"],
        )


def _require_walls_held(parameters: Parameters) -> None:
    """A wall's likelihood peaks at the most extreme value, where no standard error holds."""

    def places(values: np.ndarray) -> list[float]:
        return [wall.position for wall in parameters.hypothesis(values).sde.boundaries.values()]

    for name, nudge in zip(parameters.names, 1e-9 * np.diag(np.abs(parameters.start) + 1e-30), strict=True):
        if parameters.sde.walls and places(parameters.start + nudge) != places(parameters.start):
            raise InputError(
                f"{name} places a wall, which a series cannot fit.", "free", [Term("leave it out of free")]
            )


def _doubts(scheme: Scheme) -> list[str]:
    if scheme.error <= TOLERANCE:
        return []
    doubt = (
        f"The log-likelihood may be off by {scheme.error:.2g} or more. Some of the data are too unlikely for "
        "the grids, or their steps are too short beside their range."
    )
    warnings.warn(doubt, ToleranceWarning, stacklevel=3)
    return [doubt]
