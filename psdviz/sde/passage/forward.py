"""In several dimensions, or with jumps: follow the survivors until the rest of their decay is known."""

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz._core.progress import Report
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace, box_inside
from psdviz.sde.grid.ending import SETTLED_RATE
from psdviz.sde.grid.evolution import OverBudget
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.grid.twins import ACCURACY_SHARE, COARSEST, FINEST, Pilots
from psdviz.sde.passage.moments import Moments

# In units of the time to come near a wall: when a point has blurred, and when paths count as never leaving.
BLURRED, NEVER = 0.01, 1e13
# The Gauss rules to each step.
PIECES = 8
# In units of the accuracy.
SHARED_ERROR = 15


def by_evolution(sde: SDE, space: StateSpace, tol: float, report: Report) -> tuple[Moments, float]:
    """With an estimate of their error."""
    unit = _time_to_a_wall(sde, space)
    pilots = Pilots(Problem(sde, space, BLURRED * unit, NEVER * unit, tol, 0.0, open_ended=True), report)
    accuracy, found, error = min(ACCURACY_SHARE * tol * pilots.ratio, COARSEST), None, 1.0
    while error > tol and accuracy > FINEST:
        try:
            pilot = pilots.run(accuracy, pilots.left * (0.3 if found is None else 1))
        except OverBudget as stop:
            if found is None:
                raise ValueError(
                    f"The survivors cannot be followed beyond t = {stop.t:.3g} within the work budget, and "
                    "their rate of leaving has not settled. An exit this rare, or this uncertain, needs one "
                    "dimension and Brownian noise. Use solve for the exits up to a given time."
                ) from None
            break
        coarser, found, accuracy = found, _of_pilot(pilot), accuracy / pilots.ratio
        # Next to a wall the error falls so slowly with the accuracy that two runs may share most of it.
        error = (
            max(found.distance(coarser), SHARED_ERROR * pilot.accuracy) + pilot.shortfall if coarser else 1.0
        )
        if pilot.shortfall > tol:
            break
    assert found is not None
    return found, min(error, 1.0)


def _time_to_a_wall(sde: SDE, space: StateSpace) -> float:
    points = sde.initial._draw(99, np.random.default_rng(0))
    box = box_inside(sde)
    gaps = np.where(space.absorbing, np.median(np.abs(points[..., None] - box), axis=0), np.inf).min(axis=1)
    middle = np.clip(np.median(points, axis=0), *box.T)
    rates = (
        np.abs(sde.drift_at(middle[None])[0]) / gaps
        + sde.noise_terms.diffusion_at(middle, 0.0).diagonal() / gaps**2
    )
    return 1 / (float(np.nansum(rates)) + sde.noise_terms.symbol(gaps.min() ** -2) or 1.0)


def _of_pilot(pilot: Pilot) -> Moments:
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
