"""A fit's free parameters: their names, guesses and bounds, and the hypothesis that their values make."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.messages import Term
from psdviz.sde.equation.formula import canonical_name
from psdviz.sde.equation.jumps import Jumps
from psdviz.sde.equation.noise import Noise, Sum
from psdviz.sde.equation.sde import SDE
from psdviz.sde.inference.likelihood import Hypothesis

MOST_FREE = 24
# What begins the name of an argument of the jumps' SciPy distribution.
OF_JUMPS = "jump_"
LIMITS = {"error": (0.0, np.inf), "delay": (0.0, np.inf), "lapses": (0.0, 0.999)}


def checked_setting(name: str, value: Any) -> float:
    value, (low, high) = checks.number(name, value), LIMITS[name]
    if not low <= value <= high:
        allowed = "not be negative" if np.isinf(high) else "be a share, from 0 to below 1"
        raise InputError(f"{name} must {allowed}, but is {value:g}.", name)
    return value


class Parameters:
    """`settings` has the fields of a `Hypothesis`, each a number or a name; and `usual` a guess for each.

    `held` names parameters that the data give.
    """

    def __init__(
        self,
        sde: SDE,
        settings: Mapping[str, float | str],
        usual: Mapping[str, float],
        free: Sequence[str] | str | None,
        guess: Mapping[str, float] | None,
        bounds: Mapping[str, Any] | None,
        held: Collection[str] = (),
    ) -> None:
        self.roles = {role: canonical_name(name) for role, name in settings.items() if isinstance(name, str)}
        self.given = {role: checked_setting(role, settings[role]) for role in settings.keys() - self.roles}
        self.sde, self.sizes = sde, _jump_sizes(sde.noise)
        self.values = {
            **self.sizes,
            **{name: usual[role] for role, name in self.roles.items()},
            **sde.parameters,
        }
        self.values = {name: value for name, value in self.values.items() if name not in held}
        guesses = {name: checks.number("guess", value) for name, value in self._named("guess", guess).items()}
        self.values |= guesses
        if free is None:
            free = [name for name in (*sde.parameters, *guesses) if name not in held]
        elif not isinstance(free, Collection):
            raise InputError(f"free must be a list of names, not {free!r:.60}.", "free")
        listed = self._named("free", dict.fromkeys([free] if isinstance(free, str) else map(str, free)))
        self.names = list(dict.fromkeys([*listed, *self.roles.values()]))
        if not 0 < len(self.names) <= MOST_FREE:
            raise InputError(
                f"A fit takes from 1 to {MOST_FREE} free parameters, not {len(self.names)}.",
                "free",
                [
                    Term(
                        'write the equation with names and give each a guess, as in parameters={"k": 1}',
                        "guess",
                    )
                ],
            )
        self.start = np.array([self.values[name] for name in self.names])
        self.low, self.high = self._bounds(self._named("bounds", bounds)).T
        self.start = self.start.clip(self.low, self.high)

    def hypothesis(self, values: Array) -> Hypothesis:
        named, sde = self.values | dict(zip(self.names, values.tolist(), strict=True)), self.sde
        sizes = {name: named[name] for name in self.sizes}
        noise = sde.noise if sizes == self.sizes else _resized(sde.noise, sizes)
        own = {name: named.get(name, value) for name, value in sde.parameters.items()}
        fitted = SDE(sde.drift, noise, sde.initial, parameters=own, walls=sde.walls)
        return Hypothesis(fitted, **self.given, **{role: named[name] for role, name in self.roles.items()})

    def _named(self, argument: str, entries: Mapping[str, Any] | None) -> dict[str, Any]:
        if not isinstance(entries, Mapping | None):
            raise InputError(f"{argument} must be a dict by the parameters' names.", argument)
        named = {canonical_name(str(name)): value for name, value in (entries or {}).items()}
        for name in named.keys() - self.values.keys():
            known = ", ".join(self.values) or "none"
            raise InputError(
                f"{argument} names {name:.30}, but the parameters to fit are: {known}.", argument
            )
        return named

    def _bounds(self, given: Mapping[str, Any]) -> Array:
        bounds = np.tile([-np.inf, np.inf], (len(self.names), 1))
        for index, name in enumerate(self.names):
            try:
                self.hypothesis(np.where(np.arange(len(self.names)) == index, -self.start, self.start))
            except ValueError:  # as for a rate, or under a root
                bounds[index, int(self.start[index] < 0)] = 0
            if name in given:
                if np.shape(np.array(given[name], object)) != (2,):
                    raise InputError(f"The bounds of {name} must be a pair (low, high).", "bounds")
                pair = checks.real_array("bounds", [np.nan if end is None else end for end in given[name]])
                bounds[index] = np.where(np.isnan(pair), bounds[index], pair)
            for role in (role for role, own in self.roles.items() if own == name):
                bounds[index] = bounds[index].clip(*LIMITS[role])
            if not bounds[index, 0] < bounds[index, 1]:
                raise InputError(f"The low bound of {name} must be below the high one.", "bounds")
        return bounds


def _parts(noise: Noise) -> list[Noise]:
    return [one for part in noise.parts for one in _parts(part)] if isinstance(noise, Sum) else [noise]


def _jump_sizes(noise: Noise) -> dict[str, float]:
    """The arguments of the distribution of the jumps, if there is one kind of them."""
    sizes = [part.size for part in _parts(noise) if isinstance(part, Jumps)]
    if len(sizes) != 1:
        return {}
    names = [*(sizes[0].dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, sizes[0].args, strict=False)) | sizes[0].kwds
    return {OF_JUMPS + name: float(given[name]) for name in names}


def _resized(noise: Noise, sizes: Mapping[str, float]) -> Noise:
    parts = [
        Jumps(part.rate, part.size.dist(*sizes.values())) if isinstance(part, Jumps) else part
        for part in _parts(noise)
    ]
    return sum(parts[1:], parts[0])
