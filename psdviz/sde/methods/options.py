"""What the user has fixed by hand, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array

SOLVERS = ("auto", "interior-point", "cvxpy", "low-rank")
# Centres on each space axis, by dimension.
MAX_CENTRES = {1: 560, 2: 128, 3: 36}
MAX_TIME_CENTRES = 40
MAX_WINDOWS = 2000
# The paper's m, the product over all axes, for the solvers that visit the whole cone.
MAX_CONE_SIZE = {"interior-point": 640, "cvxpy": 130}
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
        counts, time_count = _per_axis("m", m, dim)
        bandwidths, time_eta = _per_axis("eta", eta, dim)
        options = cls(
            None
            if counts is None
            else tuple(checks.count("m", n, least=2, most=MAX_CENTRES[dim]) for n in counts),
            None
            if time_count is None
            else checks.count("m in time", time_count, least=2, most=MAX_TIME_CENTRES),
            None if bandwidths is None else np.array([checks.positive("eta", value) for value in bandwidths]),
            None if time_eta is None else checks.positive("eta in time", time_eta),
            None if domain is None else checks.box("domain", domain, dim),
            None if windows is None else checks.count("windows", windows, most=MAX_WINDOWS),
            checks.choice("solver", solver, SOLVERS),
        )
        if dim > 1 and solver in MAX_CONE_SIZE:
            raise ValueError(
                f'solver="{solver}" works in one dimension only. Leave it out for a low-rank fit.'
            )
        if options.counts:
            options.require_affordable(options.counts, options.time_count or 2)
        return options

    def require_affordable(self, counts: tuple[int, ...], time_count: int) -> None:
        size, limit = int(np.prod(counts)) * time_count, MAX_CONE_SIZE.get(self.solver, np.inf)
        if size > limit:
            raise ValueError(
                f'm has {size:,} centres in all, above the limit of {limit} for solver="{self.solver}". '
                'Use fewer, or solver="auto".'
            )
        per_time = np.prod(2.0 * np.array(counts) + 20)
        if per_time * (2 * time_count + 1) > MAX_WINDOW_NUMBERS:
            fitting = int(MAX_WINDOW_NUMBERS / per_time - 1) // 2
            raise ValueError(
                f"m needs too much memory. With these space centres, {fitting} in time would fit."
            )

    @property
    def by_hand(self) -> bool:
        """Whether the centres in space are settled."""
        return self.counts is not None or self.eta is not None

    @property
    def in_user_units(self) -> bool:
        return self.eta is not None or self.domain is not None


def _per_axis(name: str, value: Any, dim: int) -> tuple[Array | None, float | None]:
    """The values for the space axes, and the one for time."""
    if value is None:
        return None, None
    values = np.atleast_1d(checks.finite_array(name, value))
    if values.ndim > 1 or len(values) not in (1, dim, dim + 1):
        raise ValueError(
            f"{name} must be one number, or {dim + 1} numbers with time last, not {value!r:.60}."
        )
    return np.broadcast_to(values[:dim], dim), values[dim] if len(values) > dim else None
