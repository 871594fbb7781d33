"""An equation with its horizon and tolerance, as the solvers take it."""

from dataclasses import dataclass

from psdviz._core import checks
from psdviz.sde.budget import BUDGETS, TRAIN_BUDGET
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace, state_space
from psdviz.sde.equation.walls import require_defined
from psdviz.sde.errors import InputError

# The default tolerance, for which the promises about tails and moments are made.
USUAL_TOL = 1e-3
# t_min over t_end for a point start.
POINT_DELAY = 1 / 200
# However much of `tol` the start has used, a solve aims no lower than this share of it.
LEAST_SHARE = 0.03


@dataclass(frozen=True)
class Problem:
    sde: SDE
    space: StateSpace
    t_min: float
    t_end: float
    # The share of the tolerance that is left after the start's own error, which is `inherited`.
    tol: float
    inherited: float
    # Whether only the exit times are wanted, so that a run may end once they are known.
    open_ended: bool = False

    @classmethod
    def of(cls, sde: SDE, t_end: float, tol: float) -> "Problem":
        require_grid(sde, "A solution on a grid")
        require_defined(sde.boundaries, t_end)
        has_point = any(isinstance(law, Point) for _, law in sde.initial.parts())
        inherited = float(sum(weight * law.error_estimate for weight, law in sde.initial.parts()))
        # If the start alone misses the tolerance, no effort would help.
        left = (
            max(tol - inherited, LEAST_SHARE * tol, BUDGETS[sde.dim].finest_tol) if inherited < tol else tol
        )
        return cls(
            sde, state_space(sde, tol, moving=True), POINT_DELAY * t_end * has_point, t_end, left, inherited
        )


def require_grid(sde: SDE, what: str) -> None:
    if sde.dim not in BUDGETS:
        raise InputError(f"{what} is limited to three dimensions, and this equation has {sde.dim}.", "drift")


def checked_tol(tol: float, dim: int) -> float:
    tol = checks.positive("tol", tol)
    if tol > 0.5:
        raise InputError(f"tol is an error in probability, so it must be at most 0.5, not {tol:g}.", "tol")
    if tol < (finest := (BUDGETS.get(dim) or TRAIN_BUDGET).finest_tol):
        raise InputError(
            f"tol = {tol:g} is beyond the budget in {dim}-D; {finest:g} or more would fit.", "tol"
        )
    return tol
