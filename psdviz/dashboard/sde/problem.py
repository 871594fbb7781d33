"""From the lab's settings to the library's arguments."""

from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from psdviz.dashboard.sde.state import SDEState
from psdviz.dashboard.state import Settings
from psdviz.sde import SDE, Brownian, InputError, Mixture, Normal, Point, Solution, Stable, free_parameters
from psdviz.sde.equation.formula.compiled import names_in

NEW_PARAMETER = 1.0  # the value of a name when it first appears in a formula
MAX_CONTINUATIONS = 8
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


def depends_on_time(settings: Any) -> bool:
    """Whether the typed drift of x is a valid formula with t in it."""
    try:
        return settings.source == "formula" and "t" in names_in(settings.drift, settings.dim)
    except InputError:
        return False


@lru_cache(256)
def understood(settings: Settings) -> tuple[dict[str, float], str]:
    """The parameters, and the equation as it was read. Quick enough for the event loop."""
    values, origin = parameters(settings), Point([0] * dimension(settings))
    typed = drift(settings) if settings.source == "formula" else lambda points, t: points
    return values, str(SDE(typed, noise(settings), origin, parameters=values))


def interval(settings: Settings) -> tuple[float | None, float | None]:
    if None not in (settings.above, settings.below) and settings.above >= settings.below:
        raise InputError("The interval's lower end must be below its upper end.", "above")
    return settings.above, settings.below


def earlier(settings: Any) -> tuple[Settings, float]:
    """The settings of the result that this one continues, and how far along it was."""
    state = SDEState()
    problems = state.follow(dict(parse_qsl(settings.earlier, keep_blank_values=True)))
    if problems or settings.earlier.count("earlier") > 2 * MAX_CONTINUATIONS:
        cause = problems[0] if problems else f"The limit is {MAX_CONTINUATIONS} continuations."
        raise InputError(f"The earlier result cannot be used. {cause}", "start")
    state.set(table=settings.table, saved=settings.saved)
    return state.settings(), state.position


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


def reference_options(fit: Solution) -> dict[str, float]:
    """For a reference that is well within the fit's tolerance, and in 2-D no slower than it need be."""
    if fit.sde.dim > 1:
        return {"tol": min(fit.tol / 5, 1e-3)}
    return {"tol": fit.tol / 10} if fit.tol < 1e-4 else {}


def drift(settings: Settings) -> str | list[str]:
    return settings.drift if settings.dim == 1 else [settings.drift, settings.drift_y]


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
