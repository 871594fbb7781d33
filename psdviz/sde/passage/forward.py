"""Where no grid that stands still will do: follow the survivors until the rest of their decay is known."""

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz._core.messages import Message, Term
from psdviz._core.progress import Report
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace, box_inside
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.monitors.absorption import SETTLED_RATE
from psdviz.sde.grid.pilot import GridPilot
from psdviz.sde.grid.twins import ACCURACY_SHARE, COARSEST, FINEST, MovingGrids
from psdviz.sde.passage.moments import Moments
from psdviz.sde.refinement import OverBudget, Refined, refine

# In units of the time to come near a wall: when a point has blurred, and when paths count as never leaving.
BLURRED, NEVER = 0.01, 1e13
# The Gauss rules to each step.
PIECES = 8
# In units of the accuracy.
SHARED_ERROR = 15


def by_evolution(sde: SDE, space: StateSpace, tol: float, report: Report) -> tuple[Moments, float]:
    """With an estimate of their error."""
    unit = time_to_a_wall(sde, space)
    grids = MovingGrids(Problem(sde, space, BLURRED * unit, NEVER * unit, tol, 0.0, open_ended=True), report)

    def finer(best: Refined[GridPilot]) -> GridPilot | None:
        accuracy = best.run.accuracy / grids.ratio
        return grids.run(accuracy, grids.left) if accuracy > FINEST and best.run.unresolved <= tol else None

    def error(fine: GridPilot, coarse: GridPilot) -> float:
        # Next to a wall the error falls so slowly with the accuracy that two runs may share most of it.
        return (
            max(_of_pilot(fine).distance(_of_pilot(coarse)), SHARED_ERROR * fine.accuracy) + fine.unresolved
        )

    try:
        first = grids.run(min(ACCURACY_SHARE * tol * grids.ratio, COARSEST), 0.3 * grids.left)
    except OverBudget as stop:
        raise ValueError(
            Message(
                f"The survivors cannot be followed beyond t = {stop.t:.3g} within the work budget, and their "
                "rate of leaving has not settled. An exit this rare, or this uncertain, needs one dimension.",
                remedies=[Term("use solve for the exits up to a given time", "solve for exits")],
            )
        ) from None
    best = refine(Refined(first), finer, error, tol)
    return _of_pilot(best.run), min(best.distance, 1.0)


def time_to_a_wall(sde: SDE, space: StateSpace) -> float:
    points = sde.initial._draw(99, np.random.default_rng(0))
    box = box_inside(sde)
    gaps = np.where(space.absorbing, np.median(np.abs(points[..., None] - box), axis=0), np.inf).min(axis=1)
    middle = np.clip(np.median(points, axis=0), *box.T)
    rates = (
        np.abs(sde.drift_at(middle[None])[0]) / gaps
        + sde.noise_terms.diffusion_at(middle, 0.0).diagonal() / gaps**2
    )
    return 1 / (float(np.nansum(rates)) + sde.noise_terms.spreading_rate(middle, 0.0, gaps.min()) or 1.0)


def _of_pilot(pilot: GridPilot) -> Moments:
    parts = [_of_hazard(history.hazard, pilot.accuracy) for history in pilot.histories if history.hazard]
    mean, square, chances = (np.tensordot(pilot.weights, values, 1) for values in zip(*parts, strict=True))
    return Moments(float(mean), float(np.sqrt(square - mean**2)) if np.isfinite(square) else np.inf, chances)


def _of_hazard(hazard: Hazard, accuracy: float) -> tuple[float, float, Array]:
    """The mean, the mean square, and the chances."""
    breaks = np.array(hazard.breaks)
    edges = np.interp(np.arange(PIECES * (len(breaks) - 1) + 1) / PIECES, np.arange(len(breaks)), breaks)
    t, weights = (one.ravel() for one in gauss_rule(edges))
    weights *= np.exp(hazard.log_survival(t))
    mean, square, chances = weights.sum(), 2 * weights @ t, np.tensordot(weights, hazard.at(t), 1)
    left, end, rate = np.exp(hazard.log_survivors), breaks[-1], hazard.latest
    power, rates = rate * end, hazard.rates[-1][-1]
    if hazard.is_settled(SETTLED_RATE * accuracy):
        rates = hazard.recent()[-1]
        rate = rates.sum()
        mean, square = mean + left / rate, square + 2 * left * (end + 1 / rate) / rate
    else:
        # The survivors fall as t to minus this power, or faster.
        mean += left * end / (power - 1) if power > 1.05 else np.inf
        square += 2 * left * end**2 / (power - 2) if power > 2.05 else np.inf
        left *= power > 0.05
    return mean, square, np.maximum(chances + (left * rates / rate if left and rate else 0), 0)
