"""From the hazards of a pilot's parts to the law of the exit."""

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.results.exits import ExitTable

# Knots to each step, and to each e-fold of the survivors until they are down to this logarithm.
PER_STEP, PER_FOLD, DEEPEST = 6, 12, 36


def exit_table(hazards: list[Hazard], weights: Array, t_end: float) -> ExitTable:
    def logs(t: Array) -> Array:
        """Of the share of all paths that are survivors from each part of the start."""
        return np.asarray(np.log(weights)[:, None] + [np.minimum(one.log_survival(t), 0) for one in hazards])

    def mixed(t: Array, shares: Array) -> Array:
        return np.einsum("hk,hkds->kds", shares, [hazard.at(t) for hazard in hazards])

    times = np.unique(np.concatenate([_knots(hazard) for hazard in hazards]).clip(max=t_end))
    points, rule = gauss_rule(times)
    flux = mixed(points.ravel(), np.exp(logs(points.ravel())))
    pieces = np.einsum("kj,kjds->kds", rule, flux.reshape(*points.shape, *flux.shape[1:]))
    return ExitTable(
        times,
        np.maximum.accumulate(np.cumsum([0 * pieces[0], *pieces], axis=0).clip(0, 1)),
        np.minimum.accumulate(np.minimum(np.logaddexp.reduce(logs(times)), 0)),
        np.maximum(mixed(times, special.softmax(logs(times), axis=0)), 0),
        np.zeros(len(times)),
    )


def _knots(hazard: Hazard) -> Array:
    breaks = np.array(hazard.breaks)
    times = np.interp(np.arange(PER_STEP * (len(breaks) - 1) + 1) / PER_STEP, np.arange(len(breaks)), breaks)
    folds = np.maximum.accumulate(-hazard.log_survival(times))
    extra = np.interp(np.arange(1, PER_FOLD * min(folds[-1], DEEPEST)) / PER_FOLD, folds, times)
    return np.append(times, extra)
