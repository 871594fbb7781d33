"""A tab of the Data lab, from its data to its scene."""

from dataclasses import replace
from functools import partial
from typing import Any

from psdviz._core.text import counted
from psdviz.dashboard.data import sources, tables
from psdviz.dashboard.data.fits import EQUATION_TABS, FITS, EquationTab, Fit
from psdviz.dashboard.data.sources import Data, File
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.state import Settings
from psdviz.dashboard.view import View
from psdviz.plots.chart import Chart, TableCard

# A refusal of these leaves the last result on screen, since the columns are not at fault.
TUNED = ("cov", "lam", "count", "width", "max_frequency", "shape", "noise", "gain")
LISTED = 8  # Of the columns that were left out. The sidebar names all.


def fitted(fit: Fit, settings: Settings, record: Record) -> Scene:
    data = sources.read(settings, record)
    previews = _previews(data)
    try:
        fitting, labels = fit.fitting(settings, data)
        result = record.run(step := fitting.named("result", slow=True))
    except ValueError as error:
        if getattr(error, "argument", "") not in TUNED:
            _show_columns(data, record)
        raise
    labels = [_with_unit(labels[0], result), *labels[1:]]
    record.print(step.method("report"))
    record.plot(step, labels=tuple(labels))
    used = fit.used(settings, data.sheet) if data.sheet else []
    unused = [f"“{name}”" for name in data.sheet.cells if name not in used] if data.sheet else []
    extras, verdict = {"data": data, "labels": labels, "unused": unused}, _verdict(fit, result, data, unused)

    def scene(cards: list[Chart | TableCard]) -> Scene:
        return Scene(
            result,
            [*cards, *previews],
            verdict,
            extras=extras,
            layout="stacked" if cards[0].wide else "beside",
        )

    cards = fit.cards(step, labels, record, lambda first: record.show(scene(first)))
    if settings.lam is not None:
        verdict = verdict.adding(f"λ = {result.lam:.3g} was set by hand.")
    elif not result.recovery.converged:
        verdict = verdict.adding("The certificate is not proven.")
    return scene(cards)


def with_equation(tab: EquationTab, settings: Settings, record: Record) -> Scene:
    data, shown = sources.read(settings, record), list[Scene]()
    previews = _previews(data)

    def show(scene: Scene) -> None:
        shown.append(scene)
        record.show(replace(scene, cards=[*scene.cards, *previews]))

    try:
        scene = tab.scene(settings, data, record, show)
    except ValueError as error:
        if not shown and getattr(error, "argument", "") not in (*tab.model, "guess"):
            _show_columns(data, record)
        raise
    return replace(scene, cards=[*scene.cards, *previews])


def _previews(data: Data) -> list[TableCard]:
    return [tables.preview(data.source, data.sheet)] if isinstance(data.source, File) and data.sheet else []


def _show_columns(data: Data, record: Record) -> None:
    """So that others can be chosen, when these are refused."""
    for preview in _previews(data):
        record.show(
            Scene(None, [replace(preview, wide=True)], Verdict("bad", "No fit"), extras={"data": data})
        )


def _verdict(fit: Fit, result: Any, data: Data, unused: list[str]) -> Verdict:
    report = result.report()
    more = f" and {len(unused) - LISTED} more" * (len(unused) > LISTED)
    left_out = [f"Columns left out: {', '.join(unused[:LISTED])}{more}."] * bool(unused)
    notes = [note for note in report.notes if not note.startswith(("Times count", "Left out as missing"))]
    detail = " ".join([*report.cautions, *_origin(data), *_gaps(data, result), *notes, *left_out])
    model = " · ".join(f"{name}: {words}" for name, words in report.choices.items())
    if report.cautions:
        return Verdict("warning", f"{fit.headline(result)}, with doubts", detail, model)
    return Verdict("good", fit.headline(result), detail, model)


def _with_unit(label: str, result: Any) -> str:
    unit, origin = getattr(result, "time_unit", None), getattr(result, "time_origin", None)
    since = "" if origin is None else f" from {origin:%Y-%m-%d}"
    return f"{label} ({unit}{since})" if unit else label


def _gaps(data: Data, result: Any) -> list[str]:
    if data.sheet is None:
        return [f"{counted(result.missing, 'blank pixel')} left out."] * bool(result.missing)
    dead = result.left_out if isinstance(getattr(result, "left_out", None), int) else 0
    return data.gaps(dead + (result.rows if hasattr(result, "rows") else len(result.y)))


def _origin(data: Data) -> list[str]:
    if isinstance(data.source, str):
        return ["Simulated data."]
    return list(data.sheet.notes[:1]) if data.sheet and len(data.sheet.blocks) > 1 else []


VIEWS = {key: View(fit.title, partial(fitted, fit), fit.help) for key, fit in FITS.items()}
VIEWS |= {
    key: View(tab.title, partial(with_equation, tab), tab.help, main=key == "series")
    for key, tab in EQUATION_TABS.items()
}
