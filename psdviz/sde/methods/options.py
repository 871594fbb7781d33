"""What the user has fixed by hand, checked once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.messages import Term
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError

SOLVERS = ("auto", "interior-point", "cvxpy", "low-rank")
MAX_TIME_CENTRES = 40
MAX_WINDOWS = 2000
# The paper's m, the product over all axes, for the solvers that visit the whole cone.
MAX_CONE_SIZE = {"interior-point": 640, "cvxpy": 130}
# Their nodes, Π(2n − 1): each iteration factorises a matrix of this size. 12 × 12 × 3 centres just fit.
MAX_CONE_NODES = 2700
# Numbers that one window may hold while it is fitted: 0.5 GB.
MAX_WINDOW_NUMBERS = 6e7


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the planner."""

    counts: tuple[int, ...] | None = None
    time_count: int | None = None
    eta: Array | None = None
    time_eta: float | None = None
    domain: Array | None = None
    windows: int | None = None
    solver: str = "auto"

    @classmethod
    def checked(cls, dim: int, m: Any, eta: Any, domain: Any, windows: Any, solver: str) -> "Options":
        given = {
            "m": m,
            "eta": eta,
            "domain": domain,
            "windows": windows,
            "solver": None if solver == "auto" else solver,
        }
        for name in [name for name, value in given.items() if value is not None and dim not in BUDGETS]:
            raise InputError(
                f"Above three dimensions the model is a tensor train, which takes no {name}. Leave it out.",
                name,
            )
        counts, time_count = _per_axis("m", m, dim)
        bandwidths, time_eta = _per_axis("eta", eta, dim)
        options = cls(
            None
            if counts is None
            else tuple(checks.count("m", n, least=2, most=BUDGETS[dim].centres) for n in counts),
            None
            if time_count is None
            else checks.count("m in time", time_count, least=2, most=MAX_TIME_CENTRES),
            None if bandwidths is None else np.array([checks.positive("eta", value) for value in bandwidths]),
            None if time_eta is None else checks.positive("eta in time", time_eta),
            None if domain is None else checks.box("domain", domain, dim),
            None if windows is None else checks.count("windows", windows, most=MAX_WINDOWS),
            checks.choice("solver", solver, SOLVERS),
        )
        if options.counts:
            options.require_affordable(options.counts, options.time_count or 2)
        return options

    def affordable(self, counts: tuple[int, ...], time_count: int) -> tuple[int, ...]:
        """`counts`, cut down on their longest axes until the solver can take them."""
        cut = list(counts)
        while not fits_solver(self.solver, (*cut, time_count)) and max(cut) > 2:
            cut[cut.index(max(cut))] -= 1
        return tuple(cut)

    def require_affordable(self, counts: tuple[int, ...], time_count: int) -> None:
        if not fits_solver(self.solver, shape := (*counts, time_count)):
            smaller = (*self.affordable(counts, time_count), time_count)
            raise InputError(
                f"m has {math.prod(shape):,} centres and {_nodes(shape):,} nodes in all, but "
                f'solver="{self.solver}" has a limit of {MAX_CONE_SIZE[self.solver]} centres and '
                f"{MAX_CONE_NODES:,} nodes. m={smaller} would fit, "
                'or use solver="auto".',
                "m",
            )
        per_time = np.prod(2.0 * np.array(counts) + 20)
        if per_time * (2 * time_count + 1) > MAX_WINDOW_NUMBERS:
            fitting = int(MAX_WINDOW_NUMBERS / per_time - 1) // 2
            raise InputError(
                [
                    Term("m", "model"),
                    f" needs too much memory. With these space centres, {fitting} in time would fit.",
                ],
                "m",
            )

    def require_suited(self, sde: SDE) -> None:
        if sde.walls and self.in_user_units:
            raise InputError(
                "eta and domain keep the model in your own coordinates, where it cannot end at a wall. With "
                "walls, leave them out.",
                "domain" if self.eta is None else "eta",
            )
        if sde.walls and self.solver in MAX_CONE_SIZE:
            raise InputError(
                f'solver="{self.solver}" is not supported with walls. Use solver="auto".', "solver"
            )

    @property
    def by_hand(self) -> bool:
        """Whether the centres in space are settled."""
        return self.counts is not None or self.eta is not None

    @property
    def in_user_units(self) -> bool:
        return self.eta is not None or self.domain is not None


def fits_solver(solver: str, shape: tuple[int, ...]) -> bool:
    """Whether a window with these centres on each axis is within the solver's limits."""
    return solver not in MAX_CONE_SIZE or (
        math.prod(shape) <= MAX_CONE_SIZE[solver] and _nodes(shape) <= MAX_CONE_NODES
    )


def _nodes(shape: tuple[int, ...]) -> int:
    return math.prod(2 * count - 1 for count in shape)


def _per_axis(name: str, value: Any, dim: int) -> tuple[Array | None, float | None]:
    """The values for the space axes, and the one for time."""
    if value is None:
        return None, None
    values = np.atleast_1d(checks.finite_array(name, value))
    if values.ndim > 1 or len(values) not in (1, dim, dim + 1):
        raise InputError(
            f"{name} must be one number, or {dim + 1} numbers with time last, not {value!r:.60}.", name
        )
    return np.broadcast_to(values[:dim], dim), values[dim] if len(values) > dim else None
