"""The fields that describe each wall, and what adding or dragging a wall does to them."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz.dashboard.scene import Scene
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.walls import handle_of
from psdviz.sde import InputError, Solution
from psdviz.sde.equation.walls import SIDES

CUT_OFF = 0.05  # about this share of the law on screen lies beyond a wall when it is first put up
_LAST_TERM = re.compile(r"(.*[\w)]) ([+-]) (\d+\.?\d*(?:e[+-]\d+)?)")


@dataclass(frozen=True)
class WallFields:
    axis: int
    side: str

    @property
    def field(self) -> str:
        return f"{self.side}_wall{'_y' * self.axis}"

    @property
    def place(self) -> str:
        return f"{self.side}_at{'_y' * self.axis}"

    @property
    def circle(self) -> str:
        return f"circle{'_y' * self.axis}"

    @property
    def key(self) -> tuple[int, int]:
        """Its key in an equation's `boundaries`."""
        return self.axis, SIDES.index(self.side)

    def kind(self, settings: Any) -> str:
        return "periodic" if getattr(settings, self.circle) else getattr(settings, self.field)

    def position(self, settings: Any) -> float | str:
        """A number where the text is one, so that a script reads as it would be written by hand."""
        text = getattr(settings, self.place).strip()
        if not text:
            raise InputError("Say where it is, with a number or a formula.", self.place)
        return float(text) if re.fullmatch(r"-?[0-9]+\.?[0-9]*", text) else text


WALLS = [[WallFields(axis, side) for side in SIDES] for axis in range(2)]


def in_use(settings: Any, dim: int) -> list[WallFields]:
    return [wall for pair in WALLS[:dim] for wall in pair if wall.kind(settings) != "none"]


def first_place(wall: WallFields, result: Any) -> str:
    """A round number at which the law on screen will feel the wall, and that leaves the start inside."""
    outward = 2 * wall.key[1] - 1
    film = result and (Film.of(result, 5) if isinstance(result, Solution) else Film([result]))
    if not film or wall.axis >= film.dim:
        return str(outward)
    laws = film.marginals[wall.axis].laws
    ends = np.array([law.ppf([CUT_OFF, 1 - CUT_OFF]) for law in laws])
    unit = 10.0 ** math.floor(math.log10(np.ptp(ends) / 4))
    place = outward * math.ceil((outward * ends).max() / unit) * unit
    return f"{np.clip(place, *laws[-1].support[0]) + 0.0:.12g}"


class WallDragging:
    """Moves a wall's field when its line is dragged on a plot."""

    def __init__(self, state: Any) -> None:
        self._state = state

    def hint(self, scene: Scene) -> str:
        return (
            ""
            if scene.settings.source == "saved" or scene.settings.view == "bridge"
            else "Drag a wall to move it."
        )

    def moved(self, scene: Scene, handle: str, start: float, end: float) -> None:
        wall = next(wall for pair in WALLS for wall in pair if handle_of(wall.key) == handle)
        shown = scene.result
        moves = isinstance(shown, Solution) and shown.sde.boundaries[wall.key].moves
        text = _shifted(scene.settings[wall.place], end - start) if moves else end
        self._state.set(**{wall.place: text})


def _shifted(formula: str, by: float) -> str:
    """A wall that moves keeps its motion. Each drag changes the same last term."""
    by = float(f"{by:.2g}")
    if found := _LAST_TERM.fullmatch(formula):
        formula, by = found[1], float(found[2] + found[3]) + by
    return f"{formula} {'-' if by < 0 else '+'} {abs(by):.10g}" if by else formula
