"""Where the law can live: on each axis, between its walls and its natural ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.messages import Term
from psdviz.sde.equation.ends import Absorbed, End, Joined, Open, Reflected
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.formula.tokens import GRID_AXES
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.natural_ends import TIMES, Section
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space, between
from psdviz.sde.equation.walls import SIDES, Boundary
from psdviz.sde.errors import InputError

# The share of `tol` that a start may have beyond a natural end.
OVERHANG = 0.25
# A start needs this much of its mass between the walls, or conditioning on it is surely a mistake.
LEAST_INSIDE = 1e-4
# Mass near an end that follows a lower power of the distance than this has stuck to it.
LEAST_REPULSION = 1e-3
# The solvers cap their rates far from the law, and more noise than this would meet the cap within it.
LARGEST_NOISE = 1e42


@dataclass(frozen=True)
class StateSpace:
    axes: tuple[Space, ...]
    # Which ends (d, 2) without a wall the process can reach. It may still be too unlikely to by the horizon.
    reachable: Array
    # The start's mass beyond the natural ends, which is left out.
    overhang: float
    # The nearest points below and above the start where the drift is infinite or stops being defined.
    poles: tuple[float, float]

    @property
    def absorbing(self) -> Array:
        """Shape (d, 2)."""
        return np.array([[isinstance(end, Absorbed) for end in space.ends] for space in self.axes])

    def reaching(self, axis: int, side: int, subject: str) -> InputError:
        end = self.axes[axis].bounds[side]
        place = f"{SIDES[side]}={end:g}" + f", axis={axis}" * (len(self.axes) > 1)
        walls = f"walls=[Reflecting({place})] or walls=[Absorbing({place})]"
        return InputError(
            [
                f"{subject} reaches {AXES[axis]} = {end:g}, where ",
                Term("sigma"),
                " vanishes (Feller's condition fails).",
            ],
            "walls",
            [Term(f"say what happens there, with {walls}", "choose a wall")],
        )

    def require_unreachable(self) -> None:
        """For a question without a horizon."""
        for axis, side in np.argwhere(self.reachable):
            raise self.reaching(axis, side, "In time, the process")


@dataclass(frozen=True)
class _Edge:
    position: Any
    end: End = Open()  # noqa: RUF009
    reachable: bool = False
    overhang: float = 0.0
    at_pole: bool = False


def state_space(sde: SDE, tol: float, moving: bool = False) -> StateSpace:
    """A `moving` grid that lies between two poles needs no ends there."""
    middle, sizes = np.transpose([_middle(sde, axis) for axis in range(sde.dim)])
    sections = [Section(sde, axis, middle, sizes) for axis in range(sde.dim)]
    _require_supported(sections)
    with np.errstate(all="ignore"):
        if np.nanmax(sde.noise_terms.diffusion_at(middle, TIMES[-1]), initial=0) > LARGEST_NOISE**2:
            raise InputError(f"sigma is above {LARGEST_NOISE:g} at the start. Use larger units.", "sigma")
    at_a_point = sde.has_potential and isinstance(sde.initial, Point)
    if at_a_point and sde.noise_terms.varies_in_space and not sections[0].coefficients(middle)[1].any():
        raise InputError(
            [Term("sigma"), f" is zero at the start, x = {middle[0]:g}."],
            "initial",
            ["start where there is noise"],
        )
    poles = [sections[0].pole(outward) for outward in (-1, 1)]
    edges = [[_edge(section, side, poles[side], tol) for side in (0, 1)] for section in sections]
    if moving and all(edge.at_pole for edge in edges[0]):
        edges[0] = [_Edge(-np.inf), _Edge(np.inf)]
    low, high = (
        outward * np.inf if pole is None or edge.end.is_wall else pole
        for outward, pole, edge in zip((-1, 1), poles, edges[0], strict=True)
    )
    return StateSpace(
        tuple(between(first.position, last.position, (first.end, last.end)) for first, last in edges),
        np.array([[edge.reachable for edge in pair] for pair in edges]),
        sum(edge.overhang for pair in edges for edge in pair),
        (low, high),
    )


def box_inside(sde: SDE, t: float = 0.0) -> Array:
    """The bounds (d, 2) that the walls set. A circle sets none."""
    box = np.tile([-np.inf, np.inf], (sde.dim, 1))
    for side, wall in sde.boundaries.items():
        box[side] = box[side] if isinstance(wall.end, Joined) else wall.at(t)
    return box


def _edge(section: Section, side: int, pole: float | None, tol: float) -> _Edge:
    sde, outward = section.sde, 2 * side - 1
    wall = sde.boundaries.get((section.axis, side))
    if wall and isinstance(wall.end, Joined):
        _require_periodic(section)
        return _Edge(wall.position, wall.end)
    natural = _natural(section, outward, pole)
    if wall and _is_met(wall, natural, section, outward):
        if isinstance(wall.end, Reflected):
            _require_reflection(section, wall.position, outward)
        return _Edge(wall.position, wall.end)
    if natural is None:
        return _Edge(outward * np.inf)
    # A wall at the same place cuts the start off there.
    cut = wall is not None and abs(wall.at(0.0) - natural.position) <= 1e-9 * section.size
    overhang = 0.0 if cut else _mass_beyond(sde, section.axis, natural.position, outward)
    if overhang <= OVERHANG * tol:
        return _Edge(natural.position, Open(), natural.reachable, overhang, natural.at_pole)
    if not natural.at_pole and section.is_defined_beyond(natural.position, outward):
        return _Edge(wall.position, wall.end) if wall else _Edge(outward * np.inf)
    raise InputError(
        f"The equation lives on one side of {AXES[section.axis]} = {natural.position:g}, but the start has "
        f"{overhang:.2g} of its mass on the other.",
        "initial",
        ["narrow the start", "move it", Term("use a Point")],
    )


def _natural(section: Section, outward: int, pole: float | None) -> _Edge | None:
    zero, middle = section.zero(outward), section.middle
    if zero is None and pole is None:
        return None
    if not np.isfinite(section.sde.drift_at(middle[None], TIMES[-1])).all():
        # The start is on the undefined side, which the pilot will report.
        return None
    if zero is not None and (pole is None or abs(zero - middle[0]) <= abs(pole - middle[0])):
        reached = section.is_reached(zero, outward)
        # In several dimensions, another axis commonly drives this one through a zero of its noise.
        passes = reached and section.sde.dim > 1 and section.is_defined_beyond(zero, outward)
        driven = (outward * section.coefficients(np.array([zero]))[0] > 0).any()
        return None if passes and driven else _Edge(zero, reachable=reached)
    return None if pole is None or section.is_reached(pole, outward) else _Edge(pole, at_pole=True)


def _is_met(wall: Boundary, natural: _Edge | None, section: Section, outward: int) -> bool:
    """False if a natural end keeps the process from the wall."""
    if natural is None or wall.moves:
        return True
    gap = outward * (natural.position - wall.position)
    return bool(natural.reachable if abs(gap) <= 1e-9 * section.size else gap > 0)


def _require_supported(sections: list[Section]) -> None:
    """A jump over a wall has a meaning only if the wall absorbs, and only a line's solver takes that."""
    sde = sections[0].sde
    for (axis, side), wall in sde.boundaries.items():
        term = sections[axis].jumps_over(wall.at(0.0), 2 * side - 1)
        if term and (sde.dim > 1 or not isinstance(wall.end, Absorbed)):
            what = "walls in several dimensions" if sde.dim > 1 else f"{wall.end.tag} walls"
            raise InputError(
                f"The equation has {term.name} with {what}, which is not supported if a jump can pass one. "
                "It works with absorbing walls in one dimension.",
                "walls",
            )


def _require_reflection(section: Section, position: float, outward: int) -> None:
    name = AXES[section.axis]
    if not section.coefficients(section.middle[[section.axis]])[1].any():
        raise InputError(f"A reflecting wall on {name} is not supported without noise on {name}.", "walls")
    if (section.repulsion(position, outward) < LEAST_REPULSION).any():
        raise InputError(
            f"The wall at {name} = {position:g} cannot reflect: neither the noise nor the drift takes a path "
            "back from it. Make it absorbing.",
            "walls",
        )


def _require_periodic(section: Section) -> None:
    sde, axis = section.sde, section.axis
    low, high = (sde.boundaries[axis, side].position for side in (0, 1))
    # A fixed scatter; it is no random choice of the user's.
    scatter = np.random.default_rng(0).random((64, sde.dim))
    points = section.middle + section.sizes * (scatter - 0.5)
    points[:, axis] = low + (high - low) * scatter[:, axis]
    for t in TIMES:
        here, there = (points + turns * (high - low) * np.eye(sde.dim)[axis] for turns in (0, 1))
        for name, one, other in (
            ("drift", sde.drift_at(here, t), sde.drift_at(there, t)),
            *zip(
                ["sigma"] * sde.dim**2,
                *(sde.noise_terms.diffusion(list(x.T), t).values() for x in (here, there)),
                strict=False,
            ),
        ):
            # Walls are often typed as ±3.1416.
            if (
                np.abs(one - other) > 2e-4 * np.abs(np.nan_to_num(one)).max(axis=0 if np.ndim(one) else None)
            ).any():
                raise InputError(
                    [
                        Term(f"The {name}", name),
                        f" is not periodic: on a circle it must repeat when {AXES[axis]} grows by "
                        f"{high - low:.6g}. Change it, or the circle's ends.",
                    ],
                    name,
                )


def _middle(sde: SDE, axis: int) -> tuple[float, float]:
    """The median of the start's heaviest part, inside the walls, and a length that is typical of it."""
    if not sde.walls and not sde.noise_terms.varies_in_space and sde.dim > GRID_AXES:
        return 0.0, 1.0
    (low, high), found = box_inside(sde)[axis], []
    for weight, law in sde.initial.parts():
        if isinstance(law, Point):
            _require_inside(sde, axis, law.x[axis])
            found.append((weight, np.repeat(law.x[axis], 3)))
        else:
            below, up_to = law.marginal(axis).cdf(np.array([low, high]))
            levels = below + (up_to - below) * np.array([0.16, 0.5, 0.84])
            found.append((weight * (up_to - below), law.marginal(axis).ppf(levels)))
    if (inside := sum(weight for weight, _ in found)) < LEAST_INSIDE:
        raise InputError(
            f"The start lies beyond a wall: only {inside:.1g} of its mass is inside. Move it, or the wall.",
            "initial",
        )
    first, middle, last = max(found, key=lambda pair: pair[0])[1]
    size = min(float(max(abs(middle), last - first)) or 1.0, high - low)
    # A point may lie on a wall.
    return float(np.clip(middle, low + 1e-6 * size, high - 1e-6 * size)), size


def _require_inside(sde: SDE, axis: int, x: float) -> None:
    for side in (0, 1):
        wall = sde.boundaries.get((axis, side))
        if wall is None or isinstance(wall.end, Joined):
            continue
        beyond = (2 * side - 1) * (x - wall.at(0.0))
        if beyond > 0 or (beyond == 0 and isinstance(wall.end, Absorbed)):
            raise InputError(
                f"The start, {AXES[axis]} = {x:g}, lies {'beyond' if beyond else 'on'} the {wall.end.tag} "
                f"wall at {wall.at(0.0):g}. Move it inside, or move the wall.",
                "initial",
            )


def _mass_beyond(sde: SDE, axis: int, end: float, outward: int) -> float:
    def mass(law: Any) -> float:
        if isinstance(law, Point):
            return float(outward * (law.x[axis] - end) >= 0)
        below = float(law.marginal(axis).cdf(end))
        return 1 - below if outward > 0 else below

    return sum(weight * mass(law) for weight, law in sde.initial.parts())
