"""From the hazards of a pilot's parts to the law of the exit."""

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.results.exits import FEW_SURVIVORS, ExitTable

# Knots to each step, and to each e-fold of the survivors until they are down to this logarithm.
PER_STEP, PER_FOLD, DEEPEST = 6, 12, 36


def exit_table(pilot: Pilot, t_end: float) -> ExitTable:
    hazards = [history.hazard for history in pilot.histories if history.hazard]
    times, log_survival = _survival(pilot, t_end)

    def mixed(t: Array, weights: Array) -> Array:
        return np.einsum("hk,hkds->kds", weights, [hazard.at(t) for hazard in hazards])

    points, weights = gauss_rule(times)
    flux = mixed(points.ravel(), np.exp(_logs(pilot, points.ravel())))
    pieces = np.einsum("kj,kjds->kds", weights, flux.reshape(*points.shape, *flux.shape[1:]))
    cdfs = np.cumsum([0 * pieces[0], *pieces], axis=0)
    return ExitTable(
        times,
        np.maximum.accumulate(cdfs.clip(0, 1)),
        log_survival,
        np.maximum(mixed(times, special.softmax(_logs(pilot, times), axis=0)), 0),
        np.zeros(len(times)),
    )


def covered_until(pilot: Pilot, t_end: float) -> float:
    """The time up to which enough survive for `tol` to cover their law."""
    if pilot.histories[0].hazard is None:
        return t_end
    times, log_survival = _survival(pilot, t_end)
    return float(np.interp(-np.log(FEW_SURVIVORS), -log_survival, times, right=t_end))


def _survival(pilot: Pilot, t_end: float) -> tuple[Array, Array]:
    """Knots in time, and the logarithm of the survival there."""
    knots = [_knots(history.hazard) for history in pilot.histories if history.hazard]
    times = np.unique(np.concatenate(knots).clip(max=t_end))
    return times, np.minimum.accumulate(np.minimum(np.logaddexp.reduce(_logs(pilot, times)), 0))


def _logs(pilot: Pilot, t: Array) -> Array:
    """Of the share of all paths that are survivors from each part of the start."""
    own = [np.minimum(history.hazard.log_survival(t), 0) for history in pilot.histories if history.hazard]
    return np.asarray(np.log(pilot.weights)[:, None] + own)


def _knots(hazard: Hazard) -> Array:
    breaks = np.array(hazard.breaks)
    times = np.interp(np.arange(PER_STEP * (len(breaks) - 1) + 1) / PER_STEP, np.arange(len(breaks)), breaks)
    folds = np.maximum.accumulate(-hazard.log_survival(times))
    extra = np.interp(np.arange(1, PER_FOLD * min(folds[-1], DEEPEST)) / PER_FOLD, folds, times)
    return np.append(times, extra)
