"""An equation with one of its numbers changed: a parameter of its formulas, or one of its noise."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from psdviz._core.checks import InputError
from psdviz.sde.equation.formula import axis_names, canonical_name
from psdviz.sde.equation.jumps import Jumps
from psdviz.sde.equation.noise import Brownian, Noise, Stable, Sum
from psdviz.sde.equation.resetting import Resetting
from psdviz.sde.equation.sde import SDE

OF_THE_NOISE = "noise."  # a prefix that tells the noise's sigma from a parameter of that name
SPELLINGS = {"σ": "sigma", "α": "alpha"}


def varied(sde: SDE, parameter: str) -> tuple[str, Callable[[float], SDE]]:
    """The parameter's symbol, and a function from its value to the equation. The function pickles."""
    if isinstance(parameter, str):
        if (name := canonical_name(parameter)) in sde.parameters:
            return name, partial(_with_parameter, sde, name)
        name = parameter.removeprefix(OF_THE_NOISE)
        if found := _of_noise(sde).get(SPELLINGS.get(name, name)):
            symbol, index, change = found
            return symbol, partial(_with_noise, sde, index, change)
    names = ", ".join(map(repr, [*sde.parameters, *_of_noise(sde)]))
    known = f"one of {names}" if names else "a name in the equation, which has none"
    hint = "To vary any other number in a formula, give it a name."
    raise InputError(f"parameter must be {known}, not {parameter!r:.40}. {hint}", "parameter")


def _of_noise(sde: SDE) -> dict[str, tuple[str, int, Callable[[float], Noise]]]:
    """By name: the symbol, the part of the noise that it is in, and that part as a function of it."""
    found: dict[str, Any] = {}
    for index, part in reversed(list(enumerate(_parts(sde.noise)))):
        if isinstance(part, Stable):
            found["alpha"] = "α", index, partial(Stable, scale=part.scale)
            found["scale"] = "Jump scale", index, partial(_scaled, part.alpha)
        elif isinstance(part, Jumps | Resetting) and not isinstance(part.rate, str):
            found["rate"] = "Rate of " + type(part).__name__.lower(), index, partial(_at_rate, part)
        elif (
            isinstance(part, Brownian)
            and np.ndim(part.sigma) < 2
            and np.asarray(part.sigma).dtype.kind == "f"
        ):
            sizes = np.broadcast_to(part.sigma, sde.dim)
            # An axis without noise, such as an oscillator's position, stays without.
            found["sigma"] = "σ", index, partial(_sized, sizes, (sizes > 0) | (not sizes.any()))
            for axis, name in enumerate(axis_names(sde.dim) if sde.dim > 1 else ()):
                found[f"sigma_{name}"] = (
                    f"σ on {name}",
                    index,
                    partial(_sized, sizes, np.arange(sde.dim) == axis),
                )
    return found


def _parts(noise: Noise) -> list[Noise]:
    return [one for part in noise.parts for one in _parts(part)] if isinstance(noise, Sum) else [noise]


def _at_rate(noise: Noise, rate: float) -> Noise:
    return type(noise)(**vars(noise) | {"rate": rate})


def _scaled(alpha: float, scale: float) -> Noise:
    return Stable(alpha, scale=scale)


def _sized(sizes: Any, chosen: Any, sigma: float) -> Noise:
    return Brownian(np.where(chosen, sigma, sizes).squeeze().tolist())


def _with_parameter(sde: SDE, name: str, value: float) -> SDE:
    return sde.with_parameters(**{name: value})


def _with_noise(sde: SDE, index: int, change: Callable[[float], Noise], value: float) -> SDE:
    parts = _parts(sde.noise)
    parts[index] = change(value)
    noise = Sum(parts) if len(parts) > 1 else parts[0]
    return SDE(sde.drift, noise, sde.initial, parameters=sde.parameters, walls=sde.walls)
