"""From the lab's settings to the library's equation, solution and reference."""

import io
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from psdviz.dashboard.sde.state import SDEState
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Job
from psdviz.plots.sde.film import Film
from psdviz.sde import (
    SDE,
    Brownian,
    InputError,
    Mixture,
    Normal,
    Point,
    Solution,
    Stable,
    TableDrift,
    fit_drift,
    free_parameters,
    load,
    reference,
    solve,
)

NEW_PARAMETER = 1.0  # the value of a name when it first appears in a formula
MAX_CONTINUATIONS = 8
USUAL_OVERLAP = 0.5  # η × spacing²
FORMULA = (
    "source",
    "dim",
    "drift",
    "drift_y",
    "parameters",
    "noise",
    "sigma",
    "sigma_y",
    "sigma_formula",
    "alpha",
    "scale",
)
START = ("start", "mean", "mean_y", "std", "components", "components_2d", "earlier")
EQUATION = (*FORMULA, *START, "table", "x_column", "drift_column", "saved")
BY_HAND = ["m", "m_time", "eta", "eta_time", "low", "high", "windows"]
_EXAMPLE_ROWS = [f"{x},{x - x**3:.2f}" for x in (step / 4 for step in range(-12, 13))]
EXAMPLE_TABLE = ("example.csv", "\n".join(["x,drift", *_EXAMPLE_ROWS]).encode())


def dimension(settings: Any) -> int:
    return settings.dim if settings.source == "formula" else 1


def formulas(settings: Any) -> dict[str, str]:
    """The formulas in use, by the name of their field."""
    names = ["drift", "drift_y"][: settings.dim] if settings.source == "formula" else []
    names += ["sigma_formula"] if settings.noise == "state" else []
    return {name: getattr(settings, name) for name in names}


def parameters(settings: Any) -> dict[str, float]:
    """The value of every free name. A formula's error names its field."""
    given = dict(settings.parameters)
    values: dict[str, float] = {}
    for field, text in formulas(settings).items():
        try:
            values |= {
                name: given.get(name, NEW_PARAMETER) for name in free_parameters(text, dimension(settings))
            }
        except InputError as error:
            raise InputError(str(error), field) from None
    return values


@lru_cache(256)
def understood(settings: Settings) -> tuple[dict[str, float], str]:
    """The parameters, and the equation as it was read. Quick enough for the event loop."""
    values, origin = parameters(settings), Point([0] * dimension(settings))
    typed = drift(settings) if settings.source == "formula" else lambda points, t: points
    return values, str(SDE(typed, noise(settings), origin, parameters=values))


def read(file: tuple[str, bytes] | None, job: Job) -> Any:
    """The uploaded table, or the example."""
    from psdviz.tables import read_table

    table = read_table((file or EXAMPLE_TABLE)[1])
    if len(table.numeric) < 2:
        raise ValueError("The table needs two columns of numbers: x, and the drift there.")
    return table


def known_columns(file: tuple[str, bytes] | None) -> Sequence[str]:
    """The table's columns of numbers, if the worker has read it."""
    try:
        return WORKER.cache[read, file].numeric
    except KeyError:
        return ()


def chosen_columns(settings: Any, names: Sequence[str]) -> list[str]:
    """The columns of x and of the drift: those chosen, or else the first two."""
    pairs = zip((settings.x_column, settings.drift_column), names, strict=False)
    return [name if name in names else first for name, first in pairs]


def interval(settings: Settings) -> tuple[float | None, float | None]:
    if None not in (settings.above, settings.below) and settings.above >= settings.below:
        raise InputError("The interval's lower end must be below its upper end.", "above")
    return settings.above, settings.below


def usual_bandwidths(fit: Solution) -> tuple[float, float]:
    """In space and in time, the η at which neighbouring kernels overlap well."""
    window = fit.windows[-1]
    spacing = np.ptp(window.centres, axis=0) / (np.array(window.shape) - 1)
    return USUAL_OVERLAP / spacing[0] ** 2, USUAL_OVERLAP / spacing[-1] ** 2


def earlier(settings: Any) -> tuple[Settings, float]:
    """The settings of the result that this one continues, and how far along it was."""
    state = SDEState()
    problems = state.follow(dict(parse_qsl(settings.earlier, keep_blank_values=True)))
    if problems or settings.earlier.count("earlier") > 2 * MAX_CONTINUATIONS:
        cause = problems[0] if problems else f"The limit is {MAX_CONTINUATIONS} continuations."
        raise InputError(f"The earlier result cannot be used. {cause}", "start")
    state.set(table=settings.table, saved=settings.saved)
    return state.settings(), state.position


def first_guess(fit: Solution, settings: Any) -> dict[str, float]:
    """A by-hand model that covers `fit`'s law, in round numbers."""
    views = np.array([part.view for part in Film.of(fit, 5).marginals])
    low, high = views.min(), views.max()
    digits = 1 - int(np.floor(np.log10(high - low)))
    low, high = round(low - (high - low) / 12, digits), round(high + (high - low) / 12, digits)
    eta = USUAL_OVERLAP * ((settings.m - 1) / (high - low)) ** 2
    return {"low": low, "high": high, "eta": float(f"{eta:.2g}")}


def equation(settings: Settings, job: Job) -> SDE:
    if settings.source == "saved":
        return solution(settings, job).sde
    return job.once(_equation, settings.only(*EQUATION))


def solution(settings: Settings, job: Job, on_update: Callable[[Solution], object] | None = None) -> Solution:
    if settings.source == "saved":
        return job.once(_reopen, settings.saved)
    key = settings.only(*EQUATION, "t_end", "tol", "mode", *(BY_HAND if settings.mode == "hand" else ()))
    return job.once(_solve, key, on_update=on_update)


def truth(fit: Solution, job: Job) -> Any:
    """The independent reference, or None where the library has none."""
    return job.once(_reference, fit.sde, fit.t_end)


def solve_options(settings: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"tol": settings.tol}
    if settings.mode == "hand":
        dim = dimension(settings)
        options |= {"m": (*[settings.m] * dim, settings.m_time), "windows": settings.windows}
        if settings.eta is not None:
            options["eta"] = (
                settings.eta if settings.eta_time is None else (*[settings.eta] * dim, settings.eta_time)
            )
        if (settings.low is None) != (settings.high is None):
            raise InputError(
                "Give both ends of the centres, or neither.", "low" if settings.low is None else "high"
            )
        if settings.low is not None:
            options["domain"] = ((settings.low, settings.high),) * dim
    return options


def _equation(settings: Settings, job: Job) -> SDE:
    values = parameters(settings)
    mu = drift(settings) if settings.source == "formula" else _fitted_drift(settings, job)
    if settings.start == "earlier":
        before, position = earlier(settings)
        fit = solution(before, job)
        return SDE(mu, noise(settings), fit.at(time_at(fit, position)), parameters=values)
    return SDE(mu, noise(settings), fixed_start(settings), parameters=values)


def drift(settings: Settings) -> str | list[str]:
    return settings.drift if settings.dim == 1 else [settings.drift, settings.drift_y]


def _fitted_drift(settings: Settings, job: Job) -> TableDrift:
    try:
        table = job.once(read, settings.table)
        return fit_drift(*map(table.column, chosen_columns(settings, table.numeric)))
    except ValueError as error:
        raise InputError(str(error), "table") from None


def noise(settings: Settings) -> Brownian | Stable:
    if settings.noise == "stable":
        return Stable(settings.alpha, scale=settings.scale)
    if settings.noise == "state":
        return Brownian(settings.sigma_formula)
    return Brownian(settings.sigma if dimension(settings) == 1 else [settings.sigma, settings.sigma_y])


def fixed_start(settings: Settings) -> Any:
    dim = dimension(settings)
    if settings.start == "mixture":
        rows = settings.components if dim == 1 else settings.components_2d
        if not rows or len(rows[0]) != dim + 2:
            raise InputError(
                "A mixture needs at least one row of a weight, a centre and a spread.", "initial"
            )
        return Mixture(
            [row[0] for row in rows], [Normal(row[1] if dim == 1 else row[1:-1], row[-1]) for row in rows]
        )
    centre = settings.mean if dim == 1 else [settings.mean, settings.mean_y]
    return Point(centre) if settings.start == "point" else Normal(centre, settings.std)


def time_at(fit: Solution, position: float) -> float:
    return min(fit.t_min + position * (fit.t_end - fit.t_min), fit.t_end)


def _solve(settings: Settings, job: Job, on_update: Any = None) -> Solution:
    sde = equation(settings, job)
    return solve(sde, settings.t_end, **solve_options(settings), progress=job.progress, on_update=on_update)


def _reopen(saved: tuple[str, bytes] | None, job: Job) -> Solution:
    if saved is None:
        raise InputError("Choose a solution that psdviz saved as .npz.", "saved")
    try:
        return load(io.BytesIO(saved[1]))
    except ValueError as error:
        raise InputError(str(error), "saved") from None


def _reference(sde: SDE, t_end: float, job: Job) -> Any:
    try:
        return reference(sde, t_end, progress=job.progress)
    except ValueError:
        return None
