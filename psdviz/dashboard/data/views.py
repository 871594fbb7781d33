"""A tab of the Data lab, from its data to its scene."""

from dataclasses import replace
from functools import partial
from typing import Any

from psdviz._core.text import counted
from psdviz.dashboard.data import sources, tables
from psdviz.dashboard.data.fits import FITS, Fit
from psdviz.dashboard.data.sources import Data, File
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, Table
from psdviz.plots.registry import charts

# A refusal of these leaves the last result on screen, since the columns are not at fault.
TUNED = ("cov", "lam", "count", "width", "max_frequency")


def fitted(fit: Fit, settings: Settings, record: Record) -> Scene:
    data = sources.read(settings, record)
    previews = (
        [tables.preview(data.source, data.sheet)] if isinstance(data.source, File) and data.sheet else []
    )
    try:
        fitting, labels = fit.fitting(settings, data)
        result = record.run(step := fitting.named("result", slow=True))
    except ValueError as error:
        if previews and getattr(error, "argument", "") not in TUNED:  # so that other columns can be chosen
            record.show(
                Scene(
                    None, [replace(previews[0], wide=True)], Verdict("bad", "No fit"), extras={"data": data}
                )
            )
        raise
    labels = [_with_unit(labels[0], result), *labels[1:]]
    record.print(step)
    for name in (*fit.printed, "cautions"):
        record.print(f"{name}:", step.attribute(name))
    record.plot(step, labels=tuple(labels))
    first, *others = charts(result, labels=labels)
    cards: list[Chart | Table] = [first, fit.table(result, labels), *previews, *others]
    penalty = f"λ = {result.lam:.3g} was {'chosen automatically' if settings.lam is None else 'set by hand'}."
    detail = " ".join(
        [*result.cautions, *_origin(data), *_gaps(data, result), *fit.remarks(result, labels, data), penalty]
    )
    verdict = Verdict("good", fit.headline(result), detail)
    if result.cautions:
        verdict = Verdict("warning", f"{verdict.headline}, with doubts", detail)
    return Scene(result, cards, verdict, extras={"data": data, "labels": labels})


def _with_unit(label: str, result: Any) -> str:
    unit, origin = getattr(result, "time_unit", None), getattr(result, "time_origin", None)
    since = "" if origin is None else f" from {origin:%Y-%m-%d}"
    return f"{label} ({unit}{since})" if unit else label


def _gaps(data: Data, result: Any) -> list[str]:
    if data.sheet is None:
        return [f"{counted(result.missing, 'blank pixel')} left out."] * bool(result.missing)
    gaps = len(data.sheet.cells) - (result.rows if hasattr(result, "rows") else len(result.y))
    return [f"{counted(gaps, 'row')} with a gap left out."] * bool(gaps)


def _origin(data: Data) -> list[str]:
    if isinstance(data.source, str):
        return ["Simulated data."]
    return list(data.sheet.notes[:1]) if data.sheet and len(data.sheet.blocks) > 1 else []


VIEWS = {key: View(fit.title, partial(fitted, fit), fit.help) for key, fit in FITS.items()}
