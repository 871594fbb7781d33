"""The SDE lab's controls for comparing and for sweeping."""

from functools import partial
from typing import Any

from psdviz.dashboard import compare, form
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import MAX_UPLOAD, sheet_field
from psdviz.dashboard.sde import own_samples, problem, sweepable
from psdviz.dashboard.sde.state import OWN_SAMPLES
from psdviz.dashboard.sde.times import with_times
from psdviz.tables.sources import TABLE_ENDINGS

SAMPLES_HELP = (
    "A CSV or TSV with a column for each axis. They are drawn on the law, with their distance to it."
)


def compare_section(lab: Any) -> Item | None:
    state, overlays = lab.state, lab.views[lab.state.view].overlays
    items = [*compare.rows(lab), _times(lab) if with_times in overlays else None]
    return form.section("Compare", *items, folded=not (state.ghosts or state.times)) if any(items) else None


def own_samples_section(lab: Any) -> Item | None:
    if own_samples.with_own_samples not in lab.views[lab.state.view].overlays:
        return None
    return form.section(
        "Your own samples", *_own_samples(lab), folded=not (lab.state.data or lab.state.data_name)
    )


def _times(lab: Any) -> Item:
    text = ", ".join(f"{t:.12g}" for t in lab.state.times)
    return form.control(
        lab.state.param.times, text, lambda text: lab.state.set(times=text), placeholder="0.5, 1"
    )


def _own_samples(lab: Any) -> list[Item | None]:
    state = lab.state

    def store(name: str, content: bytes) -> None:
        state.set(data=(name, content), data_name=name, data_block=None if state.data else state.data_block)

    def remove() -> None:
        state.set(**{name: state.param[name].default for name in OWN_SAMPLES})

    spec = {"accept": TABLE_ENDINGS, "max_bytes": MAX_UPLOAD, "help": SAMPLES_HELP}
    chooser = form.upload(
        "Your own samples", store, key="data", value=state.data[0] if state.data else "", **spec
    )
    without = form.button("Remove your samples", remove, style="quiet")
    if not state.data:
        return [chooser, without if state.data_name else None]
    time = lab.field("data_time", placeholder="the end") if state.view != "stationary" else None
    sheet = sheet_field(lab, "data_block", own_samples.known_table(state))
    return [chooser, sheet, _columns(lab), form.row(time, lab.field("data_decimal", style="menu")), without]


def _columns(lab: Any) -> Item | None:
    state = lab.state
    read = own_samples.known_table(state)
    if read is None or len(names := read.numeric) < 2:
        return None
    try:
        chosen = own_samples.chosen_columns(state, read, problem.dimension(state))
    except ValueError:
        return None  # the worker meets the same error

    def choose(field: str, name: str) -> None:
        state.set(**{field: name})

    options = dict(zip(names, names, strict=True))
    pairs = zip(("data_x", "data_y"), chosen, strict=False)
    return form.row(
        *(
            form.choice(field, state.param[field].label, options, name, partial(choose, field), style="menu")
            for field, name in pairs
        )
    )


def sweep_section(lab: Any) -> Item:
    state = lab.state
    try:
        knobs, (name, knob) = sweepable.knobs(state), sweepable.chosen(state)
    except ValueError:
        return form.section("Sweep", form.message("sweep"), leading=True)  # the worker meets the same error

    def vary(other: str) -> None:
        state.set(sweep=other, sweep_from=None, sweep_to=None)

    def move(field: str, value: Any) -> None:
        """An end belongs to the number in the menu, and must not outlive it."""
        stale = {} if state.sweep in ("", name) else {"sweep_from": None, "sweep_to": None}
        state.set(**stale | {"sweep": name, field: value})

    ends = [
        form.control(state.param[field], value, partial(move, field))
        for field, value in (("sweep_from", knob.low), ("sweep_to", knob.high))
    ]
    menu = {one.label: key for key, one in knobs.items()}
    offered, measured = sweepable.quantities(state), sweepable.quantity(state)
    options = {label: key for label, key in state.param.quantity.get_range().items() if key in offered}
    quantity = form.control(
        state.param.quantity, measured, lambda key: state.set(quantity=key), options=options, style="menu"
    )
    law = measured in sweepable.OF_A_LAW and sweepable.may_settle(state)
    return form.section(
        "Sweep",
        form.choice("sweep", "Vary", menu, name, vary, style="menu", help=state.param.sweep.doc),
        form.row(*ends, lab.field("sweep_points"), widths="3fr 3fr 2fr"),
        lab.field("sweep_log"),
        form.row(quantity, lab.field("sweep_axis"), widths="3fr 1fr")
        if problem.dimension(state) == 2
        else quantity,
        interval(lab, state.sweep_axis if problem.dimension(state) == 2 else "x")
        if measured == "probability"
        else None,
        _swept_law(lab) if law else None,
        form.note("Each point is fitted automatically, to the tolerance.") if state.mode == "hand" else None,
        leading=True,
    )


def _swept_law(lab: Any) -> Item:
    """It shows the law that was chosen for the user."""
    state, details = lab.state, getattr(lab.scene and lab.scene.result, "details", {})
    found = "stationary" if details.get("t") is None else "end"
    options = {label: key for label, key in state.param.sweep_law.get_range().items() if key != "auto"}
    value, spec = found if state.sweep_law == "auto" else state.sweep_law, {"bare": True, "style": "segments"}
    return form.control(
        state.param.sweep_law, value, lambda key: state.set(sweep_law=key), options=options, **spec
    )


def interval(lab: Any, axis: str = "x") -> Item:
    return form.row(
        lab.field("above", placeholder="−∞", label=f"{axis} above"),
        lab.field("below", placeholder="∞", label=f"{axis} below"),
    )
