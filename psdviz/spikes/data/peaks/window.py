"""The search for the peaks in one window."""

from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.fitting.blasso import Certifier
from psdviz.spikes.data.fitting.model import Variant
from psdviz.spikes.data.fitting.moves import best_moves
from psdviz.spikes.data.fitting.outcome import Quality
from psdviz.spikes.data.fitting.refit import Estimate, refit, start
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.search import HOPEFUL, Search, criterion
from psdviz.spikes.data.fitting.terms import SHARED
from psdviz.spikes.data.peaks.background import Background, sheer_steps
from psdviz.spikes.data.peaks.catalogue import Catalogue
from psdviz.spikes.data.peaks.frame import Readings
from psdviz.spikes.data.peaks.model import PeakOptions, Peaks

# A window of more samples than the first is searched in bins, with the second number to a width.
MANY, ENOUGH = (5000, 10_000), (6.0, 2.5)


@dataclass(frozen=True, eq=False)
class Found:
    """The fit of a whole frame. `model` is that of one window, and the arrays have the frame's shape."""

    peaks: Catalogue
    model: Peaks
    background: Array
    fitted: Array
    deviation: Array
    quality: Quality
    certifier: Certifier
    tiles: int = 1

    @classmethod
    def of(cls, estimate: Estimate, certifier: Certifier, quality: Quality) -> "Found":
        model = estimate.model
        assert isinstance(model, Peaks)
        arrays = (
            model.known + estimate.baseline @ model.basis,
            estimate.mean,
            estimate.noise.deviation(estimate.mean),
        )
        background, fitted, deviation = (each.reshape(model.frame.y.shape) for each in arrays)
        return cls(Catalogue.of(estimate), model, background, fitted, deviation, quality, certifier)


def scatter_in(frame: Readings, scatter: Scatter) -> Scatter:
    return replace(scatter, y=frame.y, sigma=frame.sigma, times=frame.axes[0] if frame.dim == 1 else None)


def first_model(frame: Readings, task: PeakOptions, scatter: Scatter) -> Peaks:
    """With the most freedom in the widths, so that no peak has to be traced by several."""
    shape, background = task.shapes[0], task.background or Background(min(2, max(min(frame.y.shape) // 4, 1)))
    # A large background would hide the peaks in its rounding error.
    level = float(np.median(frame.y)) if background.order else 0.0
    return Peaks(frame, task, shape, (task.widths[-1], *[SHARED] * len(shape.extras)), background, level)


def search_window(
    frame: Readings, task: PeakOptions, scatter: Scatter, narrowest: float, report: Report
) -> tuple[Search, Estimate]:
    search = Search(scatter_in(frame, scatter), report)
    factor = int(min(narrowest / frame.steps.max() / ENOUGH[frame.dim - 1], min(frame.y.shape) / 32))
    if factor < 2 or frame.y.size <= MANY[frame.dim - 1]:
        return search, search.best(_openings(first_model(frame, task, scatter), search.scatter))
    pilot = search.scatter.first().pilot.reshape(frame.y.shape)
    coarse, kind = (
        replace(frame, sigma=pilot).binned(factor),
        "gaussian" if scatter.kind == "poisson" else scatter.kind,
    )
    rough = search_window(
        coarse, task, replace(scatter, kind=kind, gain=None), 0.0, search.during(0, 0.3).report
    )[1]
    old = rough.model
    assert isinstance(old, Peaks)
    model = Peaks(frame, task, old.shape, old.pattern, old.background, float(np.mean(old.known)))
    model = model.but(rivalled=old.rivalled)
    return search, search.during(0.3, 1).polished(refit(model, search.scatter.first(), rough.terms))


def _openings(model: Peaks, scatter: Scatter) -> list[Variant]:
    """Between crowded peaks, the gaps look like dips. If both show at first, each sign also walks alone."""
    nothing = model.nothing()
    if model.task.background is None and (steps := sheer_steps(model.frame)):
        stepped = model.over(replace(model.background, steps=steps))
        model = min(model, stepped, key=lambda each: criterion(refit(each, scatter.first(), nothing)))
    if len(model.signs) == 1 or model.task.mixed:
        return [(model, nothing)]
    empty = start(model, scatter.first(), nothing)
    variance = min(scatter.white(empty.residuals, empty.mean)[1], empty.dispersion)
    seen = {int(move.born.signs[0]) for move in best_moves(empty, variance, HOPEFUL, polishing=False)}
    alone = [model.but(signs=(sign,)) for sign in (1, -1) if len(seen) > 1]
    return [(each, nothing) for each in (*alone, model)]
