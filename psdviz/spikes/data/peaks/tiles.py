"""Fit a large frame tile by tile. A peak is local, so time and memory grow only with the samples.

A pilot window chooses the shape, the noise and the common width. Each tile then searches its own window, less
the peaks of the tiles before it. Last, each refits all the peaks in its window, and answers for its core's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.spatial import KDTree

from psdviz._core.checks import Array
from psdviz._core.progress import Report, part
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.fitting.blasso import Certified, Certifier, Mosaic, within
from psdviz.spikes.data.fitting.outcome import Quality
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.search import Search
from psdviz.spikes.data.fitting.terms import HELD, Terms
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.peaks.background import Background
from psdviz.spikes.data.peaks.catalogue import Catalogue, Pull
from psdviz.spikes.data.peaks.frame import Readings, Tile
from psdviz.spikes.data.peaks.model import PeakOptions, Peaks
from psdviz.spikes.data.peaks.posing import PeakPosing
from psdviz.spikes.data.peaks.window import Found, first_model, scatter_in
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.solver import Recovery

NEIGHBOURS = 3.0  # Widths within which peaks share their light.
FAINTEST = 1e-4  # The least λ, as a share of the first. Without noise there would be no other.
MAX_SWEEPS, LENIENCIES = 5, (1, 3, 9)  # Prices are divided by these in turn, until there are enough peaks.
EFFORT = (1e-2, 60)
LAPSED = 0.5  # A peak is dropped if, among all its neighbours, it has only this share of its price.


def fit_tiles(
    frame: Readings,
    scatter: Scatter,
    pilot: Estimate,
    width: float,
    lam: float | None,
    count: int | None,
    report: Report,
) -> Found:
    """`width` sets the size of the tiles."""
    posing = PeakPosing.of(pilot)
    model, signs = posing.model, set(pilot.terms.signs.tolist())
    task = replace(model.task, shapes=(model.shape,), common=model.typical(pilot.terms), rough=width)
    if frame.dim == 2 and pilot.noise.growth and pilot.noise.growth.power == 1:
        scatter = replace(scatter, kind="camera")
    tiling = _Tiling(
        frame,
        scatter,
        task,
        frame.tiles(width),
        tuple(signs) or task.signs,
        Background(min(model.background.order, 2)),
    )
    standing = 0
    for leniency in LENIENCIES if count and not lam else LENIENCIES[:1]:
        tiling.task = replace(task, leniency=leniency)
        terms = tiling.search(part(report, 0, 0.75))
        standing = standing if leniency > 1 else len(terms)
        if len(terms) >= (count or 0):
            break
    tiling.task, step = task, part(report, 0.75, 1)
    if lam:
        terms = tiling.let_in(terms, lam, step)
    found = tiling.settled(terms, step, judging=not lam and not count)
    while count and (spare := len(found.peaks) - count) > 0:
        found = tiling.settled(_without_weakest(found.peaks, spare, frame.dim), step, judging=False)
    peaks = found.peaks
    faint = (peaks.terms.sizes[:, 0] / peaks.errors[:, -1]) ** 2 < model.prices(
        replace(peaks.terms, signs=0 * peaks.terms.signs + 1)
    )
    quality = replace(
        Quality.of(pilot, count, standing if lam or count else len(peaks), forced=False),
        **{
            name: getattr(found.quality, name)
            for name in ("terms", "unknowns", "white", "settled", "exact", "full")
        },
        rivalled=tiling.rivalled and not count,
        faint=int(faint.sum()) if lam or count else 0,
    )
    if not (pilot.noise.growth or pilot.noise.stages):
        quality = replace(quality, dispersion=found.quality.dispersion)
    return replace(
        found, model=model, quality=quality, certifier=_TiledCertifier(tiling, peaks.terms, posing, lam)
    )


class _Tiling:
    """It remembers each tile's background, and its noise's pilot and size."""

    def __init__(
        self,
        frame: Readings,
        scatter: Scatter,
        task: PeakOptions,
        tiles: list[Tile],
        signs: tuple[int, ...],
        background: Background,
    ) -> None:
        self.frame, self.scatter, self.task, self.signs = frame, scatter, task, signs
        self.tiles = [tile for tile in tiles if _can_show_a_peak(frame[frame.window(tile.bounds())])]
        self.background = background  # To start from.
        self.backgrounds: dict[Tile, Background] = {}
        self.noises: dict[Tile, tuple] = {}
        self.full = self.rivalled = False

    def search(self, report: Report) -> Terms:
        terms = first_model(
            self.frame[self.frame.window(self.tiles[0].bounds())], self.task, self.scatter
        ).nothing()
        for number, (tile, step) in enumerate(self._each(report, "Searching")):
            model = self._model(tile, terms).but(signs=self.signs)
            model = model if self.task.background else model.over(self.background)
            search = Search(scatter_in(model.frame, self.scatter), step)
            estimate = (
                search.best([(model, model.nothing())])
                if model.dim == 1
                else search.built(model, model.nothing())
            )
            assert isinstance(estimate.model, Peaks)
            self.backgrounds[tile], self.full = (
                estimate.model.background,
                self.full or len(estimate.terms) >= model.most,
            )
            self.rivalled |= estimate.model.rivalled
            self.noises[tile] = estimate.noise, PeakPosing.of(estimate).noise
            # A peak on a seam may be placed beyond it from both sides. The later tile then keeps it.
            later = np.zeros(len(estimate.terms), bool)
            for other in self.tiles[number + 1 :] if len(later) else ():
                if (other.core[:, 0] <= model.limits[: model.dim, 1]).all():
                    later |= within(estimate.terms.places, other.core)
                elif other.core[0, 0] > model.limits[0, 1]:
                    break
            terms += estimate.terms[~later]
        return terms

    def solutions(
        self, terms: Terms, lam: float, report: Report
    ) -> Iterator[tuple[Tile, PeakPosing, Recovery]]:
        for tile, step in self._each(report, "Certifying"):
            model, free = self._around(tile, terms)
            posing = PeakPosing(model, terms[free], self.noises[tile][0].pilot, self.noises[tile][1])
            blasso = posing.blasso()
            yield tile, posing, blasso.solve(lam, step, posing.spikes(blasso))

    def let_in(self, terms: Terms, lam: float, report: Report) -> Terms:
        kept = terms[:0]
        for tile, posing, recovery in self.solutions(terms, lam, report):
            pattern = tuple(
                min(ties, key=abs) for ties in posing.terms.ties.T[self.frame.dim :].tolist() if ties
            )
            model = posing.model.but(pattern=pattern or (0,) * len(posing.model.pattern))
            proposed = replace(posing, model=model).terms_of(recovery.spikes)
            kept += proposed[within(proposed.places, tile.core)]
        return kept

    def settled(self, terms: Terms, report: Report, judging: bool) -> Found:
        """After sweeps, until the common places stand and a long shape's far wings have their right size."""
        task, dim = self.task, self.frame.dim
        columns = list(range(dim + (task.width is not None), terms.places.shape[1]))
        far = task.shapes[0].reach * task.rough > 2 * self.tiles[0].margin.max()
        for done in range(MAX_SWEEPS):
            sweep = _Sweep(self, terms, columns)
            for tile, step in self._each(part(report, 1 - 0.4**done, 1 - 0.4 ** (done + 1)), "Refitting"):
                sweep.refit(tile, step, judging)
            covariance = np.linalg.pinv(sweep.information) * sweep.seen / self.frame.y.size
            change = (covariance @ sweep.score * self.frame.y.size / sweep.seen).clip(-0.3, 0.3)
            steady = (np.abs(change) <= np.sqrt(covariance.diagonal()) / 4 + 1e-7).all() and sweep.alive.all()
            if done == MAX_SWEEPS - 1 or (steady and done >= far):
                break
            assert self.task.common is not None
            common, steps = self.task.common.copy(), np.zeros(terms.places.shape)
            common[columns] = (common[columns] + change).clip(*sweep.limits[columns].T)
            steps[:, columns] = (common - self.task.common)[columns] * (terms.ties[:, columns] == HELD)
            self.task, terms = replace(self.task, common=common), sweep.terms.moved(steps)[sweep.alive]
        return sweep.found(covariance)

    def _each(self, report: Report, doing: str) -> Iterator[tuple[Tile, Report]]:
        for number, tile in enumerate(self.tiles):
            done, message = number / len(self.tiles), f"{doing} tile {number + 1:,} of {len(self.tiles):,}"
            yield tile, lambda *_, done=done, message=message: report(done, message)

    def _model(self, tile: Tile, held: Terms) -> Peaks:
        model = first_model(self.frame[self.frame.window(tile.bounds())], self.task, self.scatter)
        light = picture(model, model.frame, held)
        return model.but(known=model.known + light, y=model.y - light)

    def _around(self, tile: Tile, terms: Terms) -> tuple[Peaks, Array]:
        """The tile's model, and which peaks are free in it."""
        ends = self.frame[self.frame.window(tile.bounds())].ends
        free = within(terms.places, ends + np.array([-1, 1]) * self.task.rough) | within(
            terms.places, tile.core
        )
        return self._model(tile, terms[~free]).over(self.backgrounds[tile]), free


class _Sweep:
    """One pass over the tiles, which corrects the peaks and adds up what they say of the common places."""

    def __init__(self, tiling: _Tiling, terms: Terms, columns: list[int]) -> None:
        self.tiling, self.columns, self.starts = tiling, columns, terms.places  # Owners must not change.
        self.terms = replace(terms, places=terms.places.copy(), sizes=terms.sizes.copy())
        size, shape = terms.places.shape[1] + 1, tiling.frame.y.shape
        self.covariances, self.responses = (
            np.zeros((len(terms), size, size)),
            np.zeros((len(terms), size, len(columns))),
        )
        self.score, self.information = np.zeros(len(columns)), np.zeros((len(columns),) * 2)
        self.alive, self.seen = np.ones(len(terms), bool), 0
        self.blended, self.cover, self.white = np.zeros(shape), np.full(shape, 1e-300), np.zeros(shape)
        self.deviation, self.qualities = np.full(shape, np.inf), list[Quality]()

    def refit(self, tile: Tile, report: Report, judging: bool) -> None:
        living = np.flatnonzero(self.alive)
        model, free = self.tiling._around(tile, self.terms[living])
        free, noise = living[free], self.tiling.noises[tile][0]
        estimate = refit(model, noise, self.terms[free], EFFORT, report)
        own, found = within(self.starts[free], tile.core), Catalogue.of(estimate)
        self.terms.places[free[own]], self.terms.sizes[free[own]] = (
            found.terms.places[own],
            found.terms.sizes[own],
        )
        self.covariances[free[own]], self.model, self.limits = found.covariances[own], model, model.limits
        shares = np.where(own, estimate.evidence / model.prices(estimate.terms), np.inf)
        self.alive[free[own & (found.terms.sizes[:, 0] == 0)]] = False
        if judging and shares.min(initial=np.inf) < LAPSED:
            self.alive[free[shares.argmin()]] = False
        if self.columns and len(free):
            pull = Pull.of(estimate, self.columns)
            self.responses[free[own]] = pull.response[own]
            self.score, self.information = self.score + pull.score, self.information + pull.information
        self.seen += len(model.y)
        self._record(tile, model, estimate)

    def found(self, covariance: Array) -> Found:
        tiling, frame = self.tiling, self.tiling.frame
        covariances = self.covariances + self.responses @ covariance @ self.responses.mT
        peaks, background = Catalogue(self.terms, covariances)[self.alive], self.blended / self.cover
        fitted = background.copy()
        for tile in tiling.tiles:
            core = frame.window(tile.core)
            fitted[core] += picture(self.model, frame[core], peaks.terms).reshape(fitted[core].shape)
        quality = replace(
            self.qualities[0],
            terms=len(peaks),
            unknowns=sum(each.unknowns for each in self.qualities) * frame.y.size // self.seen,
            dispersion=float(np.median([each.dispersion for each in self.qualities])),
            white=self.white.ravel(),
            settled=all(each.settled for each in self.qualities),
            exact=all(each.exact for each in self.qualities),
            full=tiling.full,
        )
        posing = PeakPosing(self.model, peaks.terms, self.deviation, 1.0)
        return Found(
            peaks, self.model, background, fitted, self.deviation, quality, posing, len(tiling.tiles)
        )

    def _record(self, tile: Tile, model: Peaks, estimate: Estimate) -> None:
        """The tiles' backgrounds fade into each other across their margins."""
        frame, window, quality = self.tiling.frame, model.frame, Quality.of(estimate, None, 0, forced=False)
        ramps = [
            np.sin(np.pi / 4 * (np.minimum(axis - low, high - axis) / margin).clip(1e-3, 2)) ** 2
            for axis, (low, high), margin in zip(window.axes, tile.bounds(), tile.margin, strict=True)
        ]
        weight, level = (
            reduce(np.multiply.outer, ramps[::-1]),
            np.median(window.y) * bool(model.background.order),
        )
        self.blended[frame.window(tile.bounds())] += weight * (
            level + estimate.baseline @ model.basis
        ).reshape(weight.shape)
        self.cover[frame.window(tile.bounds())] += weight
        core, inner = frame.window(tile.core), window.window(tile.core)
        deviation = estimate.noise.deviation(estimate.mean) * (
            np.sqrt(estimate.dispersion) if estimate.noise.growth else 1
        )
        self.white[core], self.deviation[core] = (
            each.reshape(weight.shape)[inner] for each in (quality.white, deviation)
        )
        self.qualities.append(replace(quality, white=np.zeros(0)))


@dataclass(frozen=True, eq=False)
class _TiledCertifier(Certifier):
    """Each tile solves its own BLASSO, at one λ for all. The path is the pilot's."""

    tiling: _Tiling
    terms: Terms
    pilot: PeakPosing
    lam: float | None

    def certified(self, report: Report) -> Certified:
        blasso = self.pilot.blasso()
        path = blasso.certified(None, part(report, 0, 0.1)).path
        lam, cores, pieces, worst = self.lam or max(blasso.least, FAINTEST * path[0].lam), [], [], None
        for tile, _, recovery in self.tiling.solutions(self.terms, lam, part(report, 0.1, 1)):
            cores.append(tile.core)
            pieces.append(_light_certificate(recovery))
            worst = recovery if worst is None or recovery.gap > worst.gap else worst
        assert worst is not None
        return Certified(worst, Mosaic(tuple(cores), tuple(pieces)), path)


def picture(model: Peaks, frame: Readings, terms: Terms) -> Array:
    """The sum of these peaks at the frame's samples, row by row."""
    dim, shape = frame.dim, model.shape
    beyond = np.maximum(
        frame.ends[:, 0] - terms.places[:, :dim], terms.places[:, :dim] - frame.ends[:, 1]
    ).max(axis=1)
    near = terms[beyond < shape.reach * np.exp(terms.places[:, dim])]
    return near.sizes[:, 0] @ shape.on_grid(frame.axes, near.places)


def _can_show_a_peak(window: Readings) -> bool:
    """A few samples between two gaps cannot."""
    return (
        min(window.y.shape) >= 5
        and bool(window.lengths.all())
        and np.isfinite(window.sigma).sum() > 4 * window.dim**2
    )


def _light_certificate(recovery: Recovery) -> Certificate:
    """The same η, on the plain blur. It holds a tenth of the memory, without the background's functions."""
    op = recovery.op
    assert isinstance(op, Weighted)
    field = FeatureField(op.plain, op.plain_dual(recovery.residual / recovery.lam))
    return Certificate(field, recovery.spikes, recovery.kind, "solution")


def _without_weakest(peaks: Catalogue, spare: int, dim: int) -> Terms:
    """Two close peaks are each uncertain, though their sum is not. So only one of them goes at a time."""
    terms = peaks.terms
    weakest = np.argsort(np.abs(terms.sizes[:, 0]) / peaks.errors[:, -1])[:spare]
    reach = NEIGHBOURS * np.exp(np.median(terms.places[:, dim]))
    later = KDTree(terms.places[weakest, :dim]).query_pairs(reach, output_type="ndarray")[:, 1]
    return terms.without(np.delete(weakest, later))
