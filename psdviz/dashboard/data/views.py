"""What each tab of the Data lab computes and shows."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from psdviz._core.checks import ToleranceWarning
from psdviz._core.text import counted
from psdviz.dashboard.data import sources, tables
from psdviz.dashboard.data.sources import File, Sheet
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart, Table
from psdviz.plots.spikes.decays import decay_charts
from psdviz.plots.spikes.mixtures import mixture_charts
from psdviz.spikes import DecayFit, MixtureFit, fit_decay, fit_mixture

# The status line shows a fit's cautions, so the server's log and the notebook need not.
warnings.filterwarnings("ignore", category=ToleranceWarning, module=__name__)


def decay(settings: Settings, job: Job) -> Scene:
    with _previewed(settings, job) as sheet:
        if len(sheet.numeric) < 2:
            raise ValueError("The table needs two columns of numbers for a decay: times and values.")
        names = used_columns(settings, sheet)
        t, y, *sigma = sheet.columns(names, skip_missing=settings.skip_missing).T
        fit = fit_decay(t, y, sigma=sigma[0] if sigma else None, **options(settings), progress=job.progress)
    first, *others = decay_charts(fit, labels=(names[0], names[1]))
    return _scene(fit, first, tables.terms(fit), others, counted(len(fit.rates), "rate"), settings, sheet)


def mixture(settings: Settings, job: Job) -> Scene:
    with _previewed(settings, job) as sheet:
        names = used_columns(settings, sheet)
        data = sheet.columns(names, skip_missing=settings.skip_missing)
        fit = fit_mixture(data, **options(settings), progress=job.progress)
    first, *others = mixture_charts(fit, labels=names)
    peaks = len(set(fit.peaks))
    found = counted(len(fit.weights), "component") + f" in {counted(peaks, 'peak')}" * (
        peaks < len(fit.weights)
    )
    return _scene(fit, first, tables.components(fit, names), others, found, settings, sheet)


VIEWS = {
    "decay": View("Decay", decay, "Fit a sum of decaying exponentials to times and values."),
    "mixture": View("Mixture", mixture, "Find the clusters of a point cloud from its sketch."),
}


def used_columns(settings: Settings, sheet: Sheet) -> list[str]:
    if settings.view == "mixture":
        return sources.cloud_columns(settings, sheet.numeric)
    return [name for name in sources.decay_columns(settings, sheet.numeric).values() if name]


def options(settings: Settings) -> dict[str, Any]:
    """The fit's keywords, for both the worker and "Copy as Python"."""
    if settings.view == "mixture":
        return {"cov": [list(row) for row in settings.cov] or None, "lam": settings.lam, "rng": settings.seed}
    return {
        "lam": settings.lam,
        "offset": settings.offset,
        "kind": "positive" if settings.positive else "real",
    }


@contextmanager
def _previewed(settings: Settings, job: Job) -> Iterator[Sheet]:
    """The data. If they cannot be fitted their preview is shown, so that other columns can be chosen."""
    source = sources.source_of(settings)
    sheet = job.once(sources.read, source, settings.decimal)
    try:
        yield sheet
    except ValueError as error:
        if isinstance(source, File) and not str(error).startswith(("cov must", "lam")):
            preview = replace(tables.preview(source, sheet), wide=True)
            job.show(Scene(None, [preview], Verdict("bad", "No fit"), extras=_origin(settings, sheet)))
        raise


def _scene(
    fit: DecayFit | MixtureFit,
    first: Chart,
    terms: Table,
    others: Sequence[Chart],
    found: str,
    settings: Settings,
    sheet: Sheet,
) -> Scene:
    source = sources.source_of(settings)
    cards: list[Chart | Table] = [first, terms, *others]
    if isinstance(source, File):
        cards.insert(2, tables.preview(source, sheet))
    origin = "Simulated data. " if isinstance(source, str) else ""
    penalty = f"λ = {fit.lam:.3g} was {'chosen automatically' if settings.lam is None else 'set by hand'}."
    detail = " ".join([*fit.cautions, origin + penalty])
    verdict = (
        Verdict("warning", f"{found}, with doubts", detail)
        if fit.cautions
        else Verdict("good", found, detail)
    )
    return Scene(fit, cards, verdict, extras=_origin(settings, sheet))


def _origin(settings: Settings, sheet: Sheet) -> dict[str, Any]:
    return {"source": sources.source_of(settings), "sheet": sheet, "columns": used_columns(settings, sheet)}
