"""Poisson jumps and resetting, which are added to the rest of the noise."""

import math
from typing import Any

from psdviz.dashboard.calls import Call, call
from psdviz.sde import InputError


def rate(settings: Any) -> float | str:
    """A number where the text is one, so that it has a slider and can be swept."""
    try:
        return value if math.isfinite(value := float(settings.rate)) else settings.rate
    except ValueError:
        return settings.rate


def noise(settings: Any, dim: int) -> Call:
    if settings.jumps == "resetting":
        to = settings.reset_to if dim == 1 else [settings.reset_to, settings.reset_to_y]
        return call("psdviz.Resetting", rate(settings), to)
    axis = {"axis": 1} if dim == 2 and settings.jump_axis == "y" else {}
    return call("psdviz.Jumps", rate(settings), _size(settings), **axis)


def _size(settings: Any) -> Call:
    mean, spread = settings.jump_mean, settings.jump_std
    if settings.jump_law == "normal":
        return call("scipy.stats.norm", mean, spread)
    if settings.jump_law == "uniform":
        half = math.sqrt(3) * spread
        return call("scipy.stats.uniform", float(f"{mean - half:.12g}"), float(f"{2 * half:.12g}"))
    if mean == 0:
        raise InputError("Exponential jumps need a mean above or below 0.", "jump_mean")
    # SciPy's exponential law runs only upwards. This Weibull law is its mirror image.
    return (
        call("scipy.stats.expon", scale=mean) if mean > 0 else call("scipy.stats.weibull_max", 1, scale=-mean)
    )


def glossary(settings: Any) -> dict[str, str]:
    """The sizes' law as the controls have it, in the place of SciPy's name for it."""
    return {"of a size": f"{settings.jump_law}, of {_usual_size(settings)}"}


def _usual_size(settings: Any) -> str:
    return f"{settings.jump_mean:g}" + f" ± {settings.jump_std:g}" * (settings.jump_law != "exponential")


def traits(settings: Any, dim: int) -> dict[str, str]:
    if settings.jumps == "none":
        return {"jumps": "no jumps"}
    if settings.jumps == "resetting":
        to = f"{settings.reset_to:g}" if dim == 1 else f"({settings.reset_to:g}, {settings.reset_to_y:g})"
        return {"jumps": f"reset to {to}", "rate": f"rate {settings.rate}"}
    size = f"{settings.jump_law} jumps of {_usual_size(settings)}" + f" in {settings.jump_axis}" * (dim > 1)
    return {"jumps": size, "rate": f"rate {settings.rate}"}
