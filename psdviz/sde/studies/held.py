"""A model that is set by hand, as the sweeps over its size and its bandwidth hold it fixed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz.sde.errors import InputError
from psdviz.sde.methods.layout import SPACE_GAMMA
from psdviz.sde.methods.options import MAX_CONE_SIZE, Options, fits_solver
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import largest_shape

USUAL_TOL = 1e-3
SIZES = (4, 6, 8, 10, 12, 15, 18, 22)
MORE_SIZES = (2, 3, 27, 33, 42, 54, 72, 96)  # to reach past a model at either end of those
BANDWIDTHS, CONE_BANDWIDTHS = 11, 6
ALIKE = 0.15  # a bandwidth within this share of the user's own adds nothing to the curve


@dataclass(frozen=True, eq=False)
class Held:
    """The arguments of `solve`. `own` is the user's solution for them, if there is one."""

    dim: int
    counts: tuple[float, ...]
    time_count: int
    domain: Any
    windows: int | None
    solver: str
    eta: tuple[float, ...] | None = None
    time_eta: float | None = None
    tol: float = USUAL_TOL
    own: Solution | None = None

    @classmethod
    def of(cls, solution: Solution) -> "Held":
        if not isinstance(solution, Solution) or "m" not in solution.options:
            raise InputError("through must be a solution for which m was given.", "through")
        dim, (*counts, time_count) = solution.sde.dim, largest_shape(solution.windows)
        unset: dict[str, Any] = {"eta": None, "domain": None, "windows": None, "solver": "auto"}
        given = Options.checked(dim, **{**unset, **solution.options})
        eta = None if given.eta is None else tuple(given.eta.tolist())
        fixed = given.domain, given.windows, given.solver, eta, given.time_eta
        return cls(dim, tuple(counts), time_count, *fixed, solution.tol, solution)

    def options(self) -> Options:
        eta = self.eta if self.eta is None or self.time_eta is None else (*self.eta, self.time_eta)
        m = (*self.counts, self.time_count)
        return Options.checked(self.dim, m, eta, self.domain, self.windows, self.solver)

    def sizes(self) -> list[int]:
        """The centres to try on each space axis: on both sides of the user's own, if the solver allows."""
        if self.own is None:
            return list(SIZES)
        own, sizes = self.counts[0], sorted(SIZES + MORE_SIZES)
        below = max((n for n in sizes if n < own), default=own)
        above = min((n for n in sizes if n > own), default=own)
        top = above if self._is_slow else max(above, SIZES[-1])
        sizes = [n for n in sizes if min(below, SIZES[0]) <= n <= top]
        return [n for n in sizes if fits_solver(self.solver, (*[n] * self.dim, self.time_count))]

    def bandwidths(self) -> np.ndarray:
        """Two decades around the η that suits the spacing, and on past the user's own."""
        usual = SPACE_GAMMA * np.mean(1 / self._spacings()) ** 2
        own = self.own_bandwidth() or usual
        count = CONE_BANDWIDTHS if self.own and self._is_slow else BANDWIDTHS
        values = np.geomspace(min(usual / 10, own / 2), max(usual * 10, own * 2), count)
        return values[~np.isclose(values, own, rtol=ALIKE, atol=0)] if self.own else values

    def own_bandwidth(self) -> float | None:
        """On the first axis."""
        if self.own is None:
            return None
        return self.eta[0] if self.eta else float(SPACE_GAMMA / self._spacings()[0] ** 2)

    def details(self) -> dict[str, Any]:
        return {
            "dim": self.dim,
            "centres": self.counts[0],
            "time_centres": self.time_count,
            "eta": self.eta and self.eta[0],
            "time_eta": self.time_eta,
            "domain": None if self.domain is None else np.atleast_2d(self.domain).tolist(),
            "windows": self.windows,
        }

    @property
    def _is_slow(self) -> bool:
        """In several dimensions the whole cone takes seconds, and soon minutes."""
        return self.dim > 1 and self.solver in MAX_CONE_SIZE

    def _spacings(self) -> np.ndarray:
        if self.domain is None and self.own:
            widths = np.ptp(self.own.windows[-1].centres, axis=0)[:-1]
        else:
            widths = np.ptp(np.atleast_2d(self.domain), axis=1)
        return widths / (np.array(self.counts) - 1)
