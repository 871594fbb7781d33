"""From the lab's settings to the library's arguments."""

import re
from typing import Any

from psdviz._core.messages import worded
from psdviz.dashboard.fields import number
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.sde.problem import NEW_PARAMETER, free_names
from psdviz.dashboard.sde.state import ANY, NOT_NEGATIVE
from psdviz.plots.sde.many import FEWEST_AXES, MOST_AXES, usual_axes
from psdviz.sde import InputError

LEAST_DIM, MOST_DIM = 3, 20
OWN, SAVED = "own", "saved"
STUDIED = (4, 6, 8, 10, 14)  # the dimensions of a study, below the one on the slider


def drifts(settings: Any) -> list[str]:
    if settings.preset != OWN:
        system = SYSTEMS[settings.preset]
        if settings.dim % system.stride:
            raise InputError("Each oscillator has a position and a speed, so d must be even.", "dim")
        return system.drifts(settings.dim)
    lines = [line.strip() for line in re.split(r"[\n;]", settings.drifts) if line.strip()]
    if not LEAST_DIM <= len(lines) <= MOST_DIM:
        fewer = " The SDE lab takes one or two." * (len(lines) < LEAST_DIM)
        raise InputError(
            f"Give {LEAST_DIM} to {MOST_DIM} formulas, one on each line, not {len(lines)}.{fewer}", "drifts"
        )
    return lines


def parameters(settings: Any) -> dict[str, float]:
    """The value of every free name. A formula's error names its axis."""
    given = dict(settings.parameters)
    if settings.preset != OWN:
        name = SYSTEMS[settings.preset].parameter
        return {name: given.get(name, NEW_PARAMETER)}
    lines, values = drifts(settings), {}
    for axis, line in enumerate(lines, 1):
        try:
            names = free_names(line, len(lines))
            # In three dimensions the library would allow these names for constants.
            names = [name for name in names if not re.fullmatch(rf"x_?[1-{min(len(lines), 3)}]", name)]
        except InputError as error:
            raise InputError(worded(error, {"drift": f"the drift of x{axis}"}), "drifts") from None
        for name in names:
            # As constants, they would give the law of another equation, with no sign of it.
            if re.fullmatch(r"[xX]\d+", name):
                fault = f"{name}, but {len(lines)} lines give only x1 to x{len(lines)}"
            elif re.search(r"x\d", name):
                fault = (
                    f"{name}, which would be one constant. Write * between factors, as in k*x1, or rename it"
                )
            else:
                values[name] = given.get(name, NEW_PARAMETER)
                continue
            raise InputError(f"The drift of x{axis} has {fault}.", "drifts")
    return values


def sigmas(settings: Any) -> list[float]:
    if settings.preset == OWN:
        return _per_axis(settings, "sigmas", "noise size", NOT_NEGATIVE)
    return [settings.sigma * share for share in SYSTEMS[settings.preset].noise(settings.dim)]


def centres(settings: Any) -> list[float]:
    if settings.preset == OWN:
        return _per_axis(settings, "centres", "centre", ANY)
    return [settings.centre * share + 0.0 for share in SYSTEMS[settings.preset].start(settings.dim)]


def _per_axis(settings: Any, field: str, noun: str, bounds: tuple[float, float]) -> list[float]:
    dim = len(drifts(settings))
    try:
        values = [number(entry, bounds) for entry in _entries(getattr(settings, field))]
    except ValueError as error:
        raise InputError(f"Each {noun} {error}.", field) from None
    if len(values) not in (1, dim):
        raise InputError(
            f"Give one {noun} for all axes, or one for each of the {dim}, not {len(values)}.", field
        )
    return values * (dim // len(values))


def _entries(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def axis_numbers(text: str) -> list[int]:
    """Counted from 1."""
    try:
        chosen = [int(number(entry.lstrip("xX"), (1, MOST_DIM), whole=True)) for entry in _entries(text)]
    except ValueError as error:
        raise ValueError(f"Each axis {error}.") from None
    if chosen and not (FEWEST_AXES <= len(chosen) <= MOST_AXES and len(set(chosen)) == len(chosen)):
        raise ValueError(f"Choose {FEWEST_AXES} to {MOST_AXES} different axes, such as 1, 2, 4.")
    return chosen


def shown_axes(settings: Any, dim: int) -> list[int]:
    """Counted from 0. Those beyond the dimension are left out, and come back if it is raised again."""
    chosen = [axis - 1 for axis in axis_numbers(settings.axes) if axis <= dim]
    if len(chosen) >= FEWEST_AXES:
        return chosen
    return sorted([*dict.fromkeys([*chosen, *usual_axes(dim)])][: len(usual_axes(dim))])


def left_out(settings: Any, dim: int) -> str:
    """A sentence on the chosen axes that this dimension lacks, if there are any."""
    names = ", ".join(f"x{axis}" for axis in axis_numbers(settings.axes) if axis > dim)
    return names and f"With d = {dim}, the corner plot leaves out {names}."


def studied_dims(settings: Any) -> list[int]:
    """Up to the one on the slider, after those in which a grid can be measured."""
    dims = (2, 3, *(range(4, settings.dim) if settings.dim < STUDIED[2] else STUDIED))
    stride = SYSTEMS[settings.preset].stride
    return [*(dim for dim in dims if dim < settings.dim and dim % stride == 0), settings.dim]
