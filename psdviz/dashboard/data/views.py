"""What each tab of the Data lab computes and shows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data import sources, tables
from psdviz.dashboard.data.sources import File, Sheet
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, Table
from psdviz.plots.spikes.decays import decay_charts
from psdviz.plots.spikes.mixtures import mixture_charts
from psdviz.spikes import DecayFit, MixtureFit

DECAY_NUMBERS = (
    "rates",
    "rate_errors",
    "amplitudes",
    "amplitude_errors",
    "offset",
    "offset_error",
    "cautions",
)
MIXTURE_NUMBERS = ("weights", "means", "cov", "cautions")


def decay(settings: Settings, record: Record) -> Scene:
    with _previewed(settings, record) as sheet:
        if len(sheet.numeric) < 2:
            raise ValueError("The table needs two columns of numbers for a decay: times and values.")
        names = used_columns(settings, sheet)
        data = sources.columns(settings, names).attribute("T")
        sigma = {"sigma": data.item(2)} if len(names) > 2 else {}
        kind = "positive" if settings.positive else "real"
        options = {"lam": settings.lam, "offset": settings.offset, "kind": kind}
        fitting = call("psdviz.spikes.fit_decay", data.item(0), data.item(1), **sigma, **options)
        fit = _fit(fitting, names[:2], DECAY_NUMBERS, record)
    first, *others = decay_charts(fit, labels=(names[0], names[1]))
    return _scene(fit, first, tables.terms(fit), others, counted(len(fit.rates), "rate"), settings, sheet)


def mixture(settings: Settings, record: Record) -> Scene:
    with _previewed(settings, record) as sheet:
        names = used_columns(settings, sheet)
        options = {
            "cov": [list(row) for row in settings.cov] or None,
            "lam": settings.lam,
            "rng": settings.seed,
        }
        fit = _fit(
            call("psdviz.spikes.fit_mixture", sources.columns(settings, names), **options),
            names,
            MIXTURE_NUMBERS,
            record,
        )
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


def _fit(fitting: Call, labels: Sequence[str], numbers: Sequence[str], record: Record) -> Any:
    """Run the fit, and have the script draw it and print its attributes `numbers`."""
    result = fitting.named("result", slow=True)
    fit = record.run(result)
    record.print(result)
    for name in numbers:
        record.print(f"{name}:", result.attribute(name))
    record.plot(result, labels=tuple(labels))
    return fit


@contextmanager
def _previewed(settings: Settings, record: Record) -> Iterator[Sheet]:
    """The data. If they cannot be fitted their preview is shown, so that other columns can be chosen."""
    source = sources.source_of(settings)
    sheet = sources.read(settings, record)
    try:
        yield sheet
    except ValueError as error:
        if isinstance(source, File) and getattr(error, "argument", "") not in ("cov", "lam"):
            preview = replace(tables.preview(source, sheet), wide=True)
            record.show(Scene(None, [preview], Verdict("bad", "No fit"), extras=_origin(settings, sheet)))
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
