"""From the lab's settings to the library's arguments."""

from functools import lru_cache
from typing import Any

from psdviz._core.messages import worded
from psdviz.dashboard.sde import products, walls
from psdviz.dashboard.sde.glossary import GLOSSARY
from psdviz.dashboard.state import Settings
from psdviz.plots.sde.film import round_times
from psdviz.sde import InputError, Solution, free_parameters
from psdviz.sde.equation.formula.compiled import names_in
from psdviz.sde.methods.options import fits_solver

NEW_PARAMETER = 1.0  # the value of a name when it first appears in a formula
SIGMA_MATRIX = (("sigma_formula", "sigma_xy"), ("sigma_yx", "sigma_formula_y"))
FORMULA_NAMES = {"drift": "the drift", "drift_y": "the drift of y", "rate": "the rate"}
FORMULA_NAMES |= {name: "σ" for row in SIGMA_MATRIX for name in row}
CONE = "interior-point"

free_names = lru_cache(256)(free_parameters)  # the sidebar asks at each redraw, on the event loop


def dimension(settings: Any) -> int:
    return settings.dim if settings.source == "formula" else 1


def formulas(settings: Any) -> dict[str, str]:
    """The formulas in use, by the name of their field."""
    names = ["drift", "drift_y"][: settings.dim] if settings.source == "formula" else []
    dim = dimension(settings)
    names += [name for row in SIGMA_MATRIX[:dim] for name in row[:dim] if settings.noise == "state"]
    names += ["rate"] * (settings.jumps != "none")
    names += [wall.place for wall in walls.in_use(settings, dim) if getattr(settings, wall.place).strip()]
    return {name: getattr(settings, name) for name in names}


def parameters(settings: Any) -> dict[str, float]:
    """The value of every free name. A formula's error names its field."""
    given = dict(settings.parameters)
    values: dict[str, float] = {}
    for field, text in formulas(settings).items():
        try:
            values |= {name: given.get(name, NEW_PARAMETER) for name in free_names(text, dimension(settings))}
        except InputError as error:
            name = FORMULA_NAMES.get(field, "the wall’s place")
            raise InputError(worded(error, GLOSSARY | {"drift": name}), field) from None
    return values


def misread(settings: Any, field: str) -> dict[str, str]:
    """The parameters of a formula that look like products, with what may have been meant."""
    dim = dimension(settings)
    try:
        names = free_names(getattr(settings, field), dim)
    except InputError:
        return {}
    variables = "xy"[:dim] * (field in FORMULA_NAMES) + "t"
    return {name: text for name in names if (text := products.meant(name, variables))}


def depends_on_time(settings: Any) -> bool:
    """Whether the typed formulas are valid, and one has t in it."""
    try:
        return any("t" in names_in(text, dimension(settings)) for text in formulas(settings).values())
    except InputError:
        return False


def has_walls(settings: Any) -> bool:
    return bool(walls.in_use(settings, dimension(settings)))


def absorbs(settings: Any) -> bool:
    return any(wall.kind(settings) == "absorbing" for wall in walls.in_use(settings, dimension(settings)))


def on_a_line(settings: Any) -> bool:
    return dimension(settings) == 1


def is_stable(settings: Any) -> bool:
    return settings.noise in ("stable", "both")


def interval(settings: Settings) -> tuple[float | None, float | None]:
    if None not in (settings.above, settings.below) and settings.above >= settings.below:
        raise InputError("The interval's lower end must be below its upper end.", "above")
    return settings.above, settings.below


def fits_cone(settings: Any) -> bool:
    """Whether the by-hand model can minimise the residual."""
    return fits_solver(CONE, (*[settings.m] * dimension(settings), settings.m_time))


def solve_options(settings: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"tol": settings.tol}
    if settings.mode == "hand":
        dim = dimension(settings)
        options |= {"m": (*[settings.m] * dim, settings.m_time), "windows": settings.windows}
        if has_walls(settings):
            return options  # a model in the user's units cannot end at a wall, so those controls are hidden
        # In one dimension the library itself takes the whole cone wherever it fits.
        if dim > 1 and fits_cone(settings):
            options["solver"] = CONE
        if settings.eta is not None:
            options["eta"] = (
                settings.eta if settings.eta_time is None else (*[settings.eta] * dim, settings.eta_time)
            )
        if (settings.low is None) != (settings.high is None):
            raise InputError(
                "Give both ends of the centres, or neither.", "low" if settings.low is None else "high"
            )
        if settings.low is not None:
            if settings.low >= settings.high:
                raise InputError("The centres must run from a lower number to a higher one.", "low")
            options["domain"] = ((settings.low, settings.high),) * dim
    return options


def reference_options(fit: Solution) -> dict[str, float]:
    """A reference's error must be well below the fit's. Where it is slow, the margin is smaller."""
    if fit.sde.dim > 1:
        return {"tol": min(fit.tol / 5, 1e-3)}
    return {"tol": fit.tol / 10} if fit.tol < 1e-4 or fit.sde.walls else {}


def time_at(fit: Solution, position: float) -> float:
    """A link rounds the slider's position, which must still give the round time that it stopped on."""
    t, stops = fit.t_min + position * (fit.t_end - fit.t_min), round_times(fit)
    nearest = stops[abs(stops - t).argmin()]
    return float(nearest if abs(nearest - t) < 1e-4 * fit.t_end else min(t, fit.t_end))
