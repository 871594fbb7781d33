"""`stationary` above two dimensions. The model's ψ is exp(log π / 2), which needs no steps in time.

π is known up to a factor, so the model's own draws measure its error.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.psd import trains
from psdviz.psd.trains import Train
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.sde import SDE
from psdviz.sde.results.accuracy import joint_verdict
from psdviz.sde.results.law import Law
from psdviz.sde.trains import cross
from psdviz.sde.trains.annealing import Survey, survey
from psdviz.sde.trains.cells import RESOLVED, EvenCells
from psdviz.sde.trains.law import TrainLaw
from psdviz.sde.trains.laws import TrainErrors
from psdviz.sde.trains.potential import Potential
from psdviz.sde.trains.root import as_model
from psdviz.sde.trains.scope import require_covered
from psdviz.sde.trains.start import nearest_cells

PROBES, MOST_ROUNDS = 10_000, 6
# Errors are driven to this share of the tolerance.
AIM = 0.6

RANK = "The rank that the law needs is beyond the budget. Raise tol, or put coupled axes next to each other."
CELLS = (
    f"The law has finer detail or longer tails than {TRAIN_BUDGET.cells} cells on an axis can hold. "
    "Raise tol, and check that the drift pulls back in every direction."
)


@dataclass(frozen=True)
class _Fit:
    law: Law
    errors: TrainErrors


def gibbs_train(sde: SDE, tol: float, report: Report) -> tuple[TrainLaw, str]:
    """With what to say if it misses `tol`."""
    require_covered(sde, "For a stationary law above two dimensions")
    draws = sde.initial.rvs(64, rng=0)
    origin, spread = draws.mean(axis=0), draws.std(axis=0)
    report(0, "Looking for the wells")
    found = survey(
        Potential(sde, origin), np.where(spread > 1e-12 * np.abs(origin), spread, np.abs(origin).max() or 1.0)
    )
    # From the middle of the law, the terms of log π stay small.
    potential, fits = Potential(sde, np.median(found.walkers, axis=0)), list[_Fit]()
    potential.require_gradient(found.walkers + 0.0137 * found.widths, found.widths)
    potential.require_one_potential(found.walkers)
    accuracy = tol / np.sqrt(sde.dim)
    steps = np.sqrt(2) * found.widths * RESOLVED * np.pi / special.erfcinv(accuracy**2)
    cells = tuple(map(EvenCells.covering, *found.boxes.T, steps))
    for attempt in range(MOST_ROUNDS):
        report(1 - 0.7 ** (attempt + 1), "Fitting the stationary density")
        exponent = trains.scaled(potential.on_cells([one.x for one in cells]), 0.5)
        seeds = nearest_cells(cells, np.vstack([found.peaks, found.walkers[:60]]))
        root = cross.cross(exponent, cross.exponential, seeds, accuracy, TRAIN_BUDGET.rank, 4, attempt)
        law = Law(*as_model(cells, root))
        fits.append(_Fit(law, _errors(law, potential, found, root)))
        stalled = attempt > 1 and fits[-1].errors.combined > 0.7 * fits[-3].errors.combined
        if fits[-1].errors.combined <= AIM * tol or stalled:
            break
        accuracy /= 2
        cells = _recut(cells, root, accuracy)
    best = min(fits, key=lambda fit: fit.errors.combined)
    law, errors = best.law, best.errors
    cause = RANK if max(law.model.ranks) == TRAIN_BUDGET.rank else CELLS
    message = f"{joint_verdict(errors.cdf, errors.joint, tol)} {cause}"
    return TrainLaw.judged(law.model, law._frame, errors.combined, errors.cdf, tol), message


def _recut(cells: tuple[EvenCells, ...], root: Train, accuracy: float) -> tuple[EvenCells, ...]:
    recut = []
    for one, squares in zip(cells, trains.reduced_squares(root), strict=True):
        step, tail = min(one.needed_step(squares, accuracy), 0.9 * one.step), accuracy / 100
        crowded = squares.diagonal()[[0, -1]] > tail
        margins = np.where(crowded, 0.3 * (one.high - one.low), 2 * one.step)
        low, high = one.reach(squares.diagonal(), tail) + margins * [-1, 1]
        recut.append(EvenCells.covering(low, high, max(step, one.step / 2)))
    return tuple(recut)


def _errors(law: Law, potential: Potential, found: Survey, root: Train) -> TrainErrors:
    """By importance sampling. No draw shows what the model has left out, so that is counted separately."""
    x = law.rvs(PROBES, rng=0)
    logs = potential.at(x) - law.logpdf(x)
    total = special.logsumexp(logs) - np.log(PROBES)
    excess = (np.exp(logs - total) - 1) / PROBES
    shifts = np.abs(np.cumsum(excess[np.argsort(x, axis=0)], axis=0)).max()
    heights: Array = potential.at(found.peaks) - total
    lost = law.logpdf(found.peaks) < heights - np.log(2)
    missing = np.exp(np.minimum(heights + found.log_volumes, 0))[lost].sum()
    # What lies beyond an end is taken to fall off as the last cells do.
    ends = np.abs(
        [squares.diagonal()[[0, 1, -1, -2]].reshape(2, 2) for squares in trains.reduced_squares(root)]
    )
    beyond = (ends[..., 0] / (1 - np.minimum(ends[..., 0] / (ends[..., 1] + 1e-300), 0.99))).sum(axis=1)
    return TrainErrors(
        min(float(shifts + missing + beyond.max()), 1.0),
        min(float(np.abs(excess).sum() + 2 * missing + 2 * beyond.sum()), 2.0),
    )
