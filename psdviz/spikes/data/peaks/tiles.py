"""Fit a large frame tile by tile. A blur is local, so time and memory grow only with the samples.

First the BLASSO proposes peaks in each tile, at one λ for all. Then each tile refits the peaks in its window,
with those beyond it held fixed, and answers for those of its core.
"""

from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from psdviz._core.checks import Array
from psdviz._core.progress import Report, part
from psdviz.spikes.data.fitting.criterion import Criterion
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.fitting.result import Quality
from psdviz.spikes.data.peaks.background import orders
from psdviz.spikes.data.peaks.catalogue import Catalogue
from psdviz.spikes.data.peaks.frame import Frame, Tile, within
from psdviz.spikes.data.peaks.model import Peaks, picture
from psdviz.spikes.data.peaks.mosaic import Mosaic, light_certificate
from psdviz.spikes.data.peaks.outcome import Outcome
from psdviz.spikes.data.peaks.patch import Patch, Task, WidthPull
from psdviz.spikes.operators.profiles import Profile
from psdviz.spikes.solver import Recovery

SAME = 0.4  # Widths within which two tiles' spikes are one peak. Each tile proposes this far past its core.
NEIGHBOURS = 3.0  # Widths within which peaks share their light.
MOST_ORDER = (19, 3)  # Of a tile's background, in a signal and in an image.
FAINTEST = 1e-4  # The least λ, as a share of the first. Without noise there would be no other.
MAX_SWEEPS, MAX_LOWERINGS = 5, 4


def fit_tiles(frame: Frame, task: Task, pilot: Patch, report: Report) -> Outcome:
    """`pilot` is the fit of one window, which tells the noise and, roughly, the width."""
    task = replace(task, profile=pilot.profile)
    tiles, price = frame.tiles(task.profile.widths), task.odds(frame).level() ** 2
    noise = task.lowest(pilot.model.frame) * np.sqrt(pilot.estimate.dispersion)
    lam = task.lam or max(noise, FAINTEST * pilot.choice.path[0].lam)
    for lowered in range(MAX_LOWERINGS):
        step = part(report, 0.9 * bool(lowered), 0.9 + 0.1 * bool(lowered))
        peaks, mosaic, recovery = _propose(frame, tiles, task, lam / 1.3**lowered, part(step, 0, 0.7))
        criterion = None if task.lam else Criterion(price / 3**lowered)
        sweep = _settle(_Sweep(frame, tiles, task, peaks), criterion, part(step, 0.7, 1))
        if task.lam or len(sweep.found) >= (task.count or 0):
            break
    while task.count and (spare := len(sweep.found) - task.count) > 0:
        fewer = _without_weakest(sweep.found, spare, sweep.task.profile.widths)
        sweep = _settle(_Sweep(frame, tiles, sweep.task, fewer), None, part(report, 0.9, 1))
    peaks, profile, background = sweep.found, sweep.task.profile, sweep.blended / sweep.cover
    fitted = background.copy()
    for tile in tiles:
        core, near = frame.window(tile.core), peaks[_reaching(peaks, tile.core, profile)]
        fitted[core] += picture(frame[core], profile, near.places, near.areas)
    unknowns = peaks.values.size + sweep.backgrounds
    faint = int((peaks.areas**2 < price * peaks.errors[:, -1] ** 2).sum()) if task.lam or task.count else 0
    quality = Quality(
        len(peaks), unknowns, sweep.dispersion(fitted, unknowns), sweep.settled, False, task.count, faint
    )
    return Outcome(
        peaks, profile, sweep.width_error, background, fitted, quality, recovery, pilot.choice.path, mosaic
    )


def _model(frame: Frame, tile: Tile, task: Task) -> Peaks | None:
    """None for a window whose few samples, between two gaps, could not show a peak."""
    window = frame[frame.window(tile.bounds())]
    if min(window.y.shape) < 3 or not window.lengths.all() or np.isinf(window.sigma).all():
        return None
    order = min(orders(window, task.profile.widths)[-1], MOST_ORDER[frame.dim - 1])
    return Peaks(window, task.profile, order if task.order is None else task.order)


def _propose(
    frame: Frame, tiles: list[Tile], task: Task, lam: float, report: Report
) -> tuple[Catalogue, Mosaic, Recovery]:
    """The BLASSO's spikes, its certificate, and the solution with the largest duality gap."""
    rows, cores, pieces, worst = [], [], [], None
    widths = task.profile.widths
    for number, tile in enumerate(tiles):
        if (model := _model(frame, tile, task)) is None:
            continue
        step = _reporting(report, number, tiles, "Searching")
        recovery = model.propose(lam, step)
        places = model.places(recovery.spikes)
        kept = within(places, tile.core + SAME * np.outer(widths, [-1, 1]))
        rows.append(np.c_[places, model.areas(recovery), np.full(len(places), number)][kept])
        cores.append(tile.core)
        pieces.append(light_certificate(recovery))
        worst = recovery if worst is None or recovery.gap > worst.gap else worst
    assert worst is not None
    values, proposer = np.concatenate(rows)[:, :-1], np.concatenate(rows)[:, -1]
    first, second = KDTree(values[:, :-1] / widths).query_pairs(SAME, output_type="ndarray").T
    values = np.delete(values, second[proposer[first] != proposer[second]], axis=0)
    return Catalogue(values, np.zeros_like(values)), Mosaic(tuple(cores), tuple(pieces)), worst


def _settle(sweep: "_Sweep", criterion: Criterion | None, report: Report) -> "_Sweep":
    """Sweeps, until the width stands and a long profile's far wings have been seen at their right size."""
    far = (sweep.task.profile.reach > 2 * sweep.tiles[0].margin).any()
    for done in range(MAX_SWEEPS):
        sweep.run(criterion, part(report, 1 - 0.4**done, 1 - 0.4 ** (done + 1)))
        change = np.clip(sweep.score / (sweep.information or np.inf), -0.3, 0.3)
        if done == MAX_SWEEPS - 1 or (abs(change) <= sweep.width_error / 4 + 1e-7 and done >= far):
            break
        profile = sweep.task.profile.widened(np.exp(change)) if change else sweep.task.profile
        sweep = _Sweep(sweep.frame, sweep.tiles, replace(sweep.task, profile=profile), sweep.found)
    return sweep


@dataclass
class _Sweep:
    """One pass over the tiles, which corrects `peaks` in place and adds up what they say of the width."""

    frame: Frame
    tiles: list[Tile]
    task: Task
    peaks: Catalogue
    score: float = 0.0
    information: float = 0.0
    seen: int = 0  # Samples, counted once for each window that holds them.
    backgrounds: int = 0  # Their unknowns.
    settled: bool = True
    alive: Array = field(init=False)

    def __post_init__(self) -> None:
        self.alive, self.responses = np.ones(len(self.peaks), bool), np.zeros_like(self.peaks.values)
        self.blended, self.cover = np.zeros(self.frame.y.shape), np.full(self.frame.y.shape, 1e-300)
        self._starts = self.peaks.places.copy()  # Ownership must not change as the peaks move.

    @property
    def width_error(self) -> float:
        return float(np.sqrt(self.seen / self.frame.y.size / self.information)) if self.information else 0.0

    @property
    def found(self) -> Catalogue:
        errors = np.hypot(self.peaks.errors, self.width_error * self.responses)
        return Catalogue(self.peaks.values, errors)[self.alive]

    def dispersion(self, fitted: Array, unknowns: int) -> float:
        noise = Peaks(self.frame, self.task.profile, 0).noise
        return noise.dispersion(noise.deviance(self.frame.y.ravel(), fitted.ravel()), unknowns)

    def run(self, criterion: Criterion | None, report: Report) -> None:
        for number, tile in enumerate(self.tiles):
            if (model := _model(self.frame, tile, self.task)) is None:
                continue
            step, places = _reporting(report, number, self.tiles, "Refitting"), self.peaks.places
            free = self.alive & within(places, model.limits + 1e-9 * np.outer(tile.margin, [-1, 1]))
            held = self.peaks[self.alive & ~free & _reaching(self.peaks, model.frame.ends, model.profile)]
            model.known = picture(model.frame, model.profile, held.places, held.areas).ravel()
            estimate = refit(model, places[free], report=step)
            if criterion:
                estimate = criterion.pruned(estimate, step, partial(within, bounds=tile.bounds(0.5)))
            self._record(tile, model, estimate, np.flatnonzero(free))
            self._blend(tile, model, estimate)

    def _record(self, tile: Tile, model: Peaks, estimate: Estimate, free: Array) -> None:
        """Take the tile's word for its own peaks, and for those beside one that it has dropped."""
        found, widths = Catalogue.of(estimate), model.profile.widths
        before = self.peaks.places[free] / widths
        survivors = free[linear_sum_assignment(cdist(found.places / widths, before, "sqeuclidean"))[1]]
        dropped = np.setdiff1d(free[within(self._starts[free], tile.bounds(0.5))], survivors)
        bereaved = cdist(found.places / widths, self.peaks.places[dropped] / widths) < NEIGHBOURS
        own = within(self._starts[survivors], tile.core) | bereaved.any(axis=1)
        self.alive[dropped] = False
        self.peaks.values[survivors[own]], self.peaks.errors[survivors[own]] = (
            found.values[own],
            found.errors[own],
        )
        self.settled &= estimate.settled
        self.seen += len(model.y)
        self.backgrounds += len(model.basis)
        if self.task.free and len(found):
            pull = WidthPull.of(model, estimate)
            response = estimate.terms.like(pull.response)
            self.responses[survivors[own]] = np.c_[response.places, response.sizes][own]
            self.score, self.information = self.score + pull.score, self.information + pull.information

    def _blend(self, tile: Tile, model: Peaks, estimate: Estimate) -> None:
        """The tiles' backgrounds fade into each other across their margins."""
        ramps = [
            np.sin(np.pi / 4 * (np.minimum(axis - low, high - axis) / margin).clip(1e-3, 2)) ** 2
            for axis, (low, high), margin in zip(model.frame.axes, tile.bounds(), tile.margin, strict=True)
        ]
        weight, window = reduce(np.multiply.outer, ramps[::-1]), self.frame.window(tile.bounds())
        self.blended[window] += weight * (model.level + estimate.terms.baseline @ model.basis).reshape(
            weight.shape
        )
        self.cover[window] += weight


def _reaching(peaks: Catalogue, bounds: Array, profile: Profile) -> Array:
    return within(peaks.places, bounds + np.outer(profile.reach, [-1, 1]))


def _without_weakest(peaks: Catalogue, spare: int, widths: Array) -> Catalogue:
    """Two close peaks are each uncertain, though their sum is not. So only one of them goes at a time."""
    weakest = np.argsort(peaks.areas / peaks.errors[:, -1])[:spare]
    later = KDTree(peaks.places[weakest] / widths).query_pairs(NEIGHBOURS, output_type="ndarray")[:, 1]
    return peaks[np.delete(np.arange(len(peaks)), np.delete(weakest, later))]


def _reporting(report: Report, number: int, tiles: list[Tile], doing: str) -> Report:
    message = f"{doing} tile {number + 1:,} of {len(tiles):,}"
    return lambda fraction, _: report(number / len(tiles), message)
