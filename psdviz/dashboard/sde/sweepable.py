"""What a sweep can vary and measure in an equation, and which of those the settings choose."""

from typing import Any, NamedTuple

from psdviz.dashboard.sde import jumps, problem, walls
from psdviz.dashboard.sde.presets import RANGES
from psdviz.sde import InputError
from psdviz.sde.studies.varying import OF_THE_NOISE

PARAMETER_RANGE, NOISE_RANGE, RATE_RANGE = (0.25, 2), (0.5, 2), (0.2, 4)  # times the present value
OF_A_LAW = ("density", "mean", "std", "variance", "probability", "velocity")


class Knob(NamedTuple):
    """A number that can be swept: its name in the menu, its present value, and its usual range."""

    label: str
    value: float
    low: float
    high: float


def knobs(settings: Any) -> dict[str, Knob]:
    """By the library's name, with the usual one first."""
    of_formulas, of_noise = {}, {}
    for name, value in problem.parameters(settings).items():
        usual = _times(value, PARAMETER_RANGE) if value else (-1, 1)
        of_formulas[name] = Knob(f"Parameter {name}", value, *RANGES.get((settings.drift, name), usual))
    sizes = {}
    if settings.noise in ("brownian", "both"):
        planar = {"sigma_x": ("σ on x", settings.sigma), "sigma_y": ("σ on y", settings.sigma_y)}
        sizes = planar if problem.dimension(settings) == 2 else {"sigma": ("Noise size σ", settings.sigma)}
    if problem.is_stable(settings):
        sizes |= {"alpha": ("Index α", settings.alpha), "scale": ("Jump scale", settings.scale)}
    if settings.jumps != "none" and not isinstance(rate := jumps.rate(settings), str):
        sizes = {
            "rate": ("Rate of resetting" if settings.jumps == "resetting" else "Rate of jumps", rate)
        } | sizes
    for name, (label, value) in sizes.items():
        usual = (
            (1, 2) if name == "alpha" else _times(value or 1, RATE_RANGE if name == "rate" else NOISE_RANGE)
        )
        of_noise[OF_THE_NOISE * (name in of_formulas) + name] = Knob(label, value, *usual)
    # Jumps and escapes are usually studied against the noise, and a choice against its drift.
    escapes = (problem.absorbs(settings) and not _is_a_choice(settings)) or settings.jumps != "none"
    return of_noise | of_formulas if escapes else of_formulas | of_noise


def _is_a_choice(settings: Any) -> bool:
    pair = walls.WALLS[axis(settings)]
    return all(wall.kind(settings) == "absorbing" for wall in pair)


def chosen(settings: Any) -> tuple[str, Knob]:
    """The number that is swept, with the range that is: the user's, unless that number has gone."""
    known = knobs(settings)
    if not known:
        raise InputError("Nothing can be swept. Give a number in a formula a name, as the a in a*x.", "sweep")
    if settings.sweep and settings.sweep not in known:
        return next(iter(known.items()))
    knob = known[name := settings.sweep or next(iter(known))]
    ends = {"low": settings.sweep_from, "high": settings.sweep_to}
    return name, knob._replace(**{side: end for side, end in ends.items() if end is not None})


def quantities(settings: Any) -> list[str]:
    """Those that apply, with the usual one first."""
    own = [
        wall for wall in walls.in_use(settings, problem.dimension(settings)) if wall.axis == axis(settings)
    ]
    exits = ["exit_time", *(f"exit_{wall.side}" for wall in own if wall.kind(settings) == "absorbing")]
    exits = exits[::-1] if _is_a_choice(settings) else exits
    turning = ["velocity"] * any(wall.kind(settings) == "periodic" for wall in own)
    leaves = problem.absorbs(settings) and not problem.depends_on_time(settings)
    of_laws = [name for name in OF_A_LAW if name != "velocity"]
    forgetting = ["gap"] * (not problem.depends_on_time(settings)) + ["correlation_time"] * may_settle(
        settings
    )
    return [*(exits if leaves else ()), *turning, *of_laws, *forgetting]


def quantity(settings: Any) -> str:
    return settings.quantity if settings.quantity in (known := quantities(settings)) else known[0]


def axis(settings: Any) -> int:
    return "xy".index(settings.sweep_axis) if problem.dimension(settings) == 2 else 0


def may_settle(settings: Any) -> bool:
    return not problem.absorbs(settings) and not problem.depends_on_time(settings)


def _times(value: float, factors: tuple[float, float]) -> tuple[float, float]:
    low, high = sorted(float(f"{value * factor:.6g}") for factor in factors)
    return low, high
