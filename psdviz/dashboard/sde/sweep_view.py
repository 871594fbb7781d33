"""The Sweep view: one quantity against one parameter."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from psdviz._core.messages import worded
from psdviz._core.study import Study
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.sde import problem, recipes
from psdviz.dashboard.sde.glossary import GLOSSARY
from psdviz.dashboard.sde.sweepable import OF_A_LAW, axis, chosen, may_settle, quantity
from psdviz.dashboard.state import Settings
from psdviz.plots.registry import charts
from psdviz.sde import InputError
from psdviz.sde.errors import SOLVE
from psdviz.sde.studies.parameters import doubts

WITHOUT_A_STATIONARY_LAW = {SOLVE: "choose “At the end time” instead"}
REDRAWS = 25  # how often a long sweep is drawn as it fills in


def _settles(settings: Settings, record: Record) -> bool:
    """Unless the user says which law to measure, it is the stationary one if this equation has one."""
    if not may_settle(settings) or settings.sweep_law != "auto":
        return may_settle(settings) and settings.sweep_law == "stationary"
    aside = Record(record.job, settings)  # it is no part of the script
    return not isinstance(aside.attempt(recipes.stationary(settings, aside)), ValueError)


def plan(settings: Settings, record: Record) -> dict[str, Any]:
    """The arguments of the study, but for the equation and its tolerance."""
    name, knob = chosen(settings)
    if knob.low >= knob.high:
        raise InputError(f"The sweep must run upwards, not from {knob.low:g} to {knob.high:g}.", "sweep_from")
    if settings.sweep_log and knob.low <= 0:
        raise InputError("To be even in the logarithm, the sweep must start above 0.", "sweep_from")
    values = call(
        f"numpy.{'geom' if settings.sweep_log else 'lin'}space", knob.low, knob.high, settings.sweep_points
    )
    options = {
        "parameter": name,
        "values": values.named("values"),
        "quantity": (measured := quantity(settings)),
    }
    if measured in ("exit_low", "exit_high"):
        options |= {"quantity": "exit_probability", "side": measured.removeprefix("exit_")}
    if measured in OF_A_LAW and not _settles(settings, record):
        options["t"] = settings.t_end
    if measured == "probability":
        options["interval"] = problem.interval(settings)
    return options | ({"axis": 1} if axis(settings) else {})


def study(settings: Settings, record: Record, options: dict[str, Any] | None = None) -> Call:
    sde, options = recipes.equation(settings, record), options or plan(settings, record)
    return call("psdviz.sde.studies.parameter_sweep", sde, **options, tol=settings.tol).named(
        "sweep", slow=True
    )


def sweep_view(settings: Settings, record: Record) -> Scene:
    step, style = study(settings, record), {"chosen": chosen(settings)[1].value}

    def scene(so_far: Study) -> Scene:
        return Scene(so_far, charts(so_far, **style), _verdict(so_far), extras={so_far.kind: so_far})

    def show(so_far: Study) -> None:
        if so_far.done == 1 or so_far.done % (so_far.total // REDRAWS or 1) == 0:
            record.show(scene(so_far))

    record.plot(step, **style)
    return scene(record.study(step, show))


def csv_of(study: Study) -> bytes:
    import pandas as pd

    from psdviz.tables import csv_text

    table, label = study.table.drop(columns="law", errors="ignore"), study.details["label"]
    if "peaks" in table:
        places = pd.DataFrame(table.pop("peaks").tolist()).rename(columns=lambda index: f"Peak {index + 1}")
        table, label = table.join(places), "Number of peaks"
    # Without a byte-order mark, Excel misreads Greek letters.
    names = {"parameter": f"Parameter {study.details['parameter']}", "value": label}
    return csv_text(table.rename(columns=names)).encode("utf-8-sig")


def doubts_of(study: Study) -> str:
    glossary = GLOSSARY | WITHOUT_A_STATIONARY_LAW
    rows = tuple({**row, "note": worded(row["note"], glossary)} for row in study.rows)
    return doubts(replace(study, rows=rows))


def _verdict(study: Study) -> Verdict:
    doubt, sound = doubts_of(study), [row for row in study.rows if not row["doubtful"]]
    if not study.complete:
        return Verdict("info", "Filling in", f"{study.done} of {study.total} points.").adding(doubt)
    if not any(np.isfinite(row["value"]) for row in study.rows):
        return Verdict("bad", "No point has a value", doubt)
    verdict = Verdict("good", f"{study.total} points done")
    if study.details["quantity"] == "density":
        verdict = verdict.adding(_changes_of_shape(study.details["parameter"], sound))
    if doubt:
        verdict = verdict.adding(doubt, "Some points are marked")
    if not sound:
        return verdict
    met = f"{'The others' if doubt else 'All'} met the tolerance of {study.details['tol']:g}"
    return verdict.adding(f"{met}{_accuracy(study.details['quantity'], sound)}.")


def _accuracy(quantity: str, rows: list[Any]) -> str:
    if quantity == "density":
        return ""
    relative = quantity in ("exit_time", "gap", "correlation_time")
    worst = max(row["error"] / ((relative and row["value"]) or 1) for row in rows)
    return f", with {'relative ' * relative}errors up to about {worst:.0e}"


def _changes_of_shape(symbol: str, rows: list[Any]) -> str:
    changes = [(a, b) for a, b in pairwise(rows) if a["value"] != b["value"]]
    if len(changes) != 1:
        return f"The number of peaks changes {len(changes)} times." * bool(changes)
    before, after = changes[0]
    between = f"between {symbol} = {before['parameter']:.4g} and {after['parameter']:.4g}"
    return f"The number of peaks goes from {before['value']:g} to {after['value']:g} {between}."
