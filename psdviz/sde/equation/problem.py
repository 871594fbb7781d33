"""An equation with its horizon and tolerance, as the solvers take it."""

from dataclasses import dataclass

from psdviz._core import checks
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace, state_space
from psdviz.sde.errors import InputError

# t_min over t_end for a point start.
POINT_DELAY = 1 / 200


@dataclass(frozen=True)
class Problem:
    sde: SDE
    space: StateSpace
    t_min: float
    t_end: float
    tol: float

    @classmethod
    def of(cls, sde: SDE, t_end: float, tol: float) -> "Problem":
        has_point = any(isinstance(law, Point) for _, law in sde.initial.parts())
        return cls(sde, state_space(sde, tol), POINT_DELAY * t_end * has_point, t_end, tol)


def checked_tol(tol: float, dim: int) -> float:
    tol = checks.positive("tol", tol)
    if tol > 0.5:
        raise InputError(f"tol is an error in probability, so it must be at most 0.5, not {tol:g}.", "tol")
    if tol < (finest := BUDGETS[dim].finest_tol):
        raise InputError(
            f"tol = {tol:g} is beyond the budget in {dim}-D; {finest:g} or more would fit.", "tol"
        )
    return tol
