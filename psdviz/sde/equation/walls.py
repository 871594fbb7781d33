"""Walls, as users state them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.messages import Term
from psdviz.sde.equation.ends import Absorbed, End, Joined, Reflected
from psdviz.sde.equation.formula import AXES, GRID_AXES, Formula
from psdviz.sde.errors import InputError, blaming

SIDES = ("low", "high")
# An axis, and 0 for its low side or 1 for its high one.
Side: TypeAlias = tuple[int, int]


class Wall:
    end: ClassVar[End]

    def __init__(
        self, *, low: float | str | None = None, high: float | str | None = None, axis: int = 0
    ) -> None:
        with blaming("walls"):
            self.low, self.high = (
                value if value is None or isinstance(value, str) else checks.number(name, value)
                for name, value in zip(SIDES, (low, high), strict=True)
            )
            self.axis = checks.count("axis", axis, least=0, most=GRID_AXES - 1)
            if low is None and high is None:
                raise ValueError(f"{type(self).__name__} needs low, high or both.")

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        shown = [f"{name}={value!r}" for name, value in given.items() if name != "axis" or value]
        return f"{type(self).__name__}({', '.join(shown)})"


class Absorbing(Wall):
    """One wall or two, at which a path ends.

    Parameters
    ----------
    low, high : float or str, optional
        The positions. In one dimension, each may be a formula in t.
    axis : int, optional
        Counted from 0.

    Examples
    --------
    >>> from psdviz import Absorbing
    >>> Absorbing(low=-1, high="1 - 0.3*t")
    Absorbing(low=-1.0, high='1 - 0.3*t')
    """

    end = Absorbed()


class Reflecting(Wall):
    """One wall or two, through which no probability flows.

    Parameters
    ----------
    low, high : float or str, optional
        The positions. A formula may use the parameters.
    axis : int, optional
        Counted from 0.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, Reflecting, stationary
    >>> sinking = SDE("-1", Brownian(1), Point(1), walls=[Reflecting(low=0)])
    >>> print(f"{stationary(sinking).mean():.2f}")  # of an exponential law
    0.50
    """

    end = Reflected()


class Periodic(Wall):
    """Makes an axis a circle. Laws and samples live in [low, high).

    Parameters
    ----------
    low, high : float or str
        Two names of the same point. The drift and the noise must repeat with the period high − low.
    axis : int, optional
        Counted from 0.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Periodic, Point, stationary
    >>> angle = SDE("1", Brownian(1), Point(0), walls=[Periodic(low=0, high="2pi")])
    >>> print(f"{stationary(angle).pdf(3):.2f}")  # uniform, so 1/2π
    0.16
    """

    end = Joined()

    def __init__(self, *, low: float | str, high: float | str, axis: int = 0) -> None:
        if low is None or high is None:
            raise InputError("Periodic needs both low and high.", "walls")
        super().__init__(low=low, high=high, axis=axis)


KINDS = {kind.end.tag: kind for kind in (Absorbing, Reflecting, Periodic)}


@dataclass(frozen=True)
class Boundary:
    """One wall of an equation. Its `position` is a number, or a formula in t."""

    position: Any
    end: End

    @property
    def moves(self) -> bool:
        return isinstance(self.position, Formula)

    def at(self, t: Any) -> Any:
        return self.position([], t) if self.moves else self.position + 0 * t

    def __str__(self) -> str:
        return self.position.text if self.moves else f"{self.position:.6g}"


def as_walls(walls: Any) -> tuple[Wall, ...]:
    listed = [] if walls is None else [walls] if isinstance(walls, Wall) else walls
    if not isinstance(listed, Sequence) or not all(isinstance(wall, Wall) for wall in listed):
        raise InputError(
            f"walls must be a list such as [Absorbing(low=-1, high=1)], not {walls!r:.60}.", "walls"
        )
    return tuple(listed)


def boundaries(walls: Sequence[Wall], dim: int, parameters: Mapping[str, float]) -> dict[Side, Boundary]:
    found: dict[Side, Boundary] = {}
    for wall in walls:
        if wall.axis >= dim:
            raise InputError(f"A wall is on axis {wall.axis}, but the axes are 0 to {dim - 1}.", "walls")
        for side, position in enumerate((wall.low, wall.high)):
            if position is None:
                continue
            if (wall.axis, side) in found:
                raise InputError(f"{AXES[wall.axis]} has two {SIDES[side]} walls. Remove one.", "walls")
            found[wall.axis, side] = Boundary(_position(position, wall, dim, parameters), wall.end)
    require_defined(found, 0.0)
    return dict(sorted(found.items()))


def require_defined(found: Mapping[Side, Boundary], t_end: float) -> None:
    """Raise unless every wall is defined from 0 to `t_end`, and each low one starts below its high one."""
    times = np.linspace(0, t_end, 4001 if t_end and any(one.moves for one in found.values()) else 1)
    for (axis, side), wall in found.items():
        if not (defined := np.isfinite(wall.at(times))).all():
            raise InputError(
                f"The {SIDES[side]} wall is undefined at t = {times[defined.argmin()]:.3g}.", "walls"
            )
        if side and (low := found.get((axis, 0))) and wall.at(0.0) <= low.at(0.0):
            raise InputError(
                f"The low wall on {AXES[axis]} must be below the high one, but they are at "
                f"{low.at(0.0):g} and {wall.at(0.0):g}.",
                "walls",
            )


def described(found: Mapping[Side, Boundary]) -> str:
    """A line for each kind of wall on each axis."""
    groups: dict[tuple[int, str], list[Boundary]] = {}
    for (axis, _), wall in found.items():
        groups.setdefault((axis, wall.end.tag), []).append(wall)
    return "".join(
        f"\n{AXES[axis].upper()} on the circle [{group[0]}, {group[1]})"
        if kind == Joined.tag
        else f"\n{kind} at {AXES[axis].upper()} = {' and '.join(map(str, group))}"
        for (axis, kind), group in groups.items()
    )


def _position(given: float | str, wall: Wall, dim: int, parameters: Mapping[str, float]) -> Any:
    if not isinstance(given, str):
        return given
    formula = Formula(given, dim, parameters, "walls")
    if not formula.variables:
        return float(formula([], 0.0))
    if formula.variables != ["t"]:
        raise InputError(f"A wall may depend on t and the parameters, but “{given}” uses an axis.", "walls")
    if dim > 1 or not isinstance(wall, Absorbing):
        raise InputError("Only an absorbing wall in one dimension can move. Give this one a number.", "walls")
    if formula.discontinuous:
        raise InputError(
            "A wall that jumps is not supported. Move it quickly instead, as with tanh.", "walls"
        )
    return formula


def chosen_walls(found: Mapping[Side, Boundary], dim: int, side: str | None, axis: int) -> Array:
    """Marks (d, 2) for the absorbing wall that a user names, or for all of them if `side` is None."""
    absorbing = np.zeros((dim, 2), bool)
    for key, wall in found.items():
        absorbing[key] = isinstance(wall.end, Absorbed)
    if not absorbing.any():
        raise InputError(
            "Nothing leaves: the equation has no absorbing wall.",
            "walls",
            [Term("add walls=[Absorbing(…)]", "add an absorbing wall")],
        )
    if side is None:
        return absorbing
    key = checks.count("axis", axis, least=0, most=dim - 1), SIDES.index(checks.choice("side", side, SIDES))
    if not absorbing[key]:
        raise InputError(f"There is no absorbing wall on the {side} side of axis {axis}.", "side")
    return np.arange(2 * dim).reshape(dim, 2) == 2 * key[0] + key[1]
