"""The steps that views share. Each is computed once, for all views and all visitors."""

import io
from collections.abc import Callable
from typing import Any

from psdviz.dashboard.sde import drift_table, problem
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.sde.film import Film
from psdviz.sde import SDE, InputError, Law, Solution, load, reference, solve, stationary


def equation(settings: Settings, job: Job) -> SDE:
    if settings.source == "saved":
        return solution(settings, job).sde
    return job.once(_equation, settings.only(*problem.EQUATION))


def solution(settings: Settings, job: Job, on_update: Callable[[Solution], object] | None = None) -> Solution:
    if settings.source == "saved":
        return job.once(_reopen, settings.saved)
    model = problem.BY_HAND if settings.mode == "hand" else ()
    key = settings.only(*problem.EQUATION, "t_end", "tol", "mode", *model)
    return job.once(_solve, key, on_update=on_update)


def stationary_law(settings: Settings, job: Job) -> Law:
    return job.once(_stationary, equation(settings, job), settings.tol)


def film(fit: Solution, job: Job) -> Film:
    return job.once(_film, fit)


def truth(fit: Solution, job: Job) -> Any:
    """The independent reference, or None where the library has none."""
    return job.once(_reference, fit.sde, fit.t_end, Settings(problem.reference_options(fit)))


def _equation(settings: Settings, job: Job) -> SDE:
    values = problem.parameters(settings)
    drift = problem.drift(settings) if settings.source == "formula" else drift_table.fitted(settings, job)
    if settings.start == "earlier":
        before, position = problem.earlier(settings)
        fit = solution(before, job)
        start = fit.at(problem.time_at(fit, position))
    else:
        start = problem.fixed_start(settings)
    return SDE(drift, problem.noise(settings), start, parameters=values)


def _solve(settings: Settings, job: Job, on_update: Any) -> Solution:
    sde, options = equation(settings, job), problem.solve_options(settings)
    return solve(sde, settings.t_end, **options, progress=job.progress, on_update=on_update)


def _reopen(saved: tuple[str, bytes] | None, job: Job) -> Solution:
    if saved is None:
        raise InputError("Choose a solution that psdviz saved as .npz.", "saved")
    try:
        return load(io.BytesIO(saved[1]))
    except ValueError as error:
        raise InputError(str(error), "saved") from None


def _stationary(sde: SDE, tol: float, job: Job) -> Law:
    return stationary(sde, tol=tol, progress=job.progress)


def _film(fit: Solution, job: Job) -> Film:
    return Film.of(fit)


def _reference(sde: SDE, t_end: float, options: Settings, job: Job) -> Any:
    try:
        return reference(sde, t_end, **options, progress=job.progress)
    except ValueError:
        return None
