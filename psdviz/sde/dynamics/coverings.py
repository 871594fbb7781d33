"""Where the generator's states lie: for an equation that has settled, and for one with a horizon."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz._core.messages import Term
from psdviz._core.progress import Report, silent
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, changes_in_time, require_equation
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.equation.stops import stops
from psdviz.sde.equation.walls import require_defined
from psdviz.sde.errors import SOLVE
from psdviz.sde.generator.base import Covering
from psdviz.sde.generator.line_covering import LineCovering
from psdviz.sde.generator.plane import POWER_TAIL, PlaneCovering
from psdviz.sde.passage.backward import Passage
from psdviz.sde.references.walk import rough_paths
from psdviz.sde.steady import require_steady_forces, steady_density
from psdviz.sde.steady.density import closed_spaces
from psdviz.sde.steady.line import stationary_covering

# The tolerance of the stationary law that shows a plane's first mesh where to look.
ROUGH_TOL = 0.05


def suited_tol(sde: SDE, tol: float, name: str) -> float:
    """Refuses what no generator stands for."""
    require_equation(sde)
    if sde.dim > 2:
        raise InputError(f"{name} works in one or two dimensions, and this equation has {sde.dim}.", "drift")
    if any(wall.moves for wall in sde.boundaries.values()):
        raise InputError(f"{name} needs walls that stand still. Measure x from the moving one.", "walls")
    return checked_tol(tol, sde.dim)


def require_autonomous(sde: SDE, name: str) -> None:
    if changes_in_time(sde):
        raise InputError(
            f"{name} needs an equation without t.", "drift", [Term("use solve for the law over time", SOLVE)]
        )


def at_rest(sde: SDE, report: Report, reach: float = 1.0) -> Covering:
    """Of the stationary law, or of where paths wait for a wall. `reach` deepens a line's tails."""
    if not sde.absorbs:
        require_steady_forces(sde)
    spaces = closed_spaces(sde)
    if sde.dim == 1:
        if sde.absorbs and not all(
            one.returns and one.return_order > 1 for one in Passage(sde, state_space(sde, ROUGH_TOL)).far
        ):
            raise InputError(
                "Far from the wall nothing pulls paths back, so the spectrum is continuous. Add a wall.",
                "walls",
            )
        return stationary_covering(sde, spaces[0], reach)
    if sde.absorbs:
        return Passage(sde, state_space(sde, ROUGH_TOL)).covering()
    box = steady_density(sde, ROUGH_TOL, silent).profile.quantiles(np.array([1e-3, 1 - 1e-3]))[0]
    report(0.3, "Covering the stationary law")
    return PlaneCovering.of(sde, spaces, box).around(lambda generator: generator.stationary())


def until(
    sde: SDE, t_end: float, laws_on: Callable[[Any], Array], depth: float, places: Sequence[Array] = ()
) -> Covering:
    """Of the masses that `laws_on` gives. On a line, the `places` (d,) are nodes."""
    require_defined(sde.boundaries, t_end)
    spaces = closed_spaces(sde)
    if sde.dim == 1:
        times = t_end * np.linspace(0.003, 0.997, 7) if sde.depends_on_time else [0.0]
        nodes = tuple(float(place[0]) for place in places)
        return LineCovering.of(sde, spaces[0], places=nodes, times=tuple(times)).around(laws_on, depth)
    cloud = np.vstack([rough_paths(sde, t_end).reshape(-1, 2), *places])
    # The box sets the finest cells, which a power tail would make too coarse for the bulk.
    tail = 0.002 if sde.noise_terms.tail_index == np.inf else POWER_TAIL
    box = np.nanquantile(cloud, [tail, 1 - tail], axis=0)
    box = np.column_stack([np.min([box[0], *places], axis=0), np.max([box[1], *places], axis=0)])
    if not np.ptp(box, axis=1).all():
        raise InputError("No noise reaches one of the axes, so the law has no density. Add noise.", "sigma")
    return PlaneCovering.of(sde, spaces, box).around(laws_on)


def changes(sde: SDE, t_end: float) -> Array:
    """The `stops` of a transition."""
    return stops(sde, t_end) if changes_in_time(sde) else np.empty(0)
