"""The Spike lab's sidebar."""

from functools import partial
from typing import Any

from psdviz.dashboard import compare, form
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.spikes import recipes, rows
from psdviz.dashboard.spikes.state import HALF_PLANES, axis_names, preset_for
from psdviz.dashboard.spikes.views import OWN_LAYOUT, SINGLE

TABLE = "Positions and amplitudes"


def sidebar(lab: Lab) -> list[Item | None]:
    kept, dim = compare.rows(lab), None if lab.state.operator in HALF_PLANES else _family(lab, "dim")
    return [
        form.section(
            "Measurements",
            lab.field("preset", style="menu", bare=True),
            form.row(_family(lab, "operator", style="menu"), dim, widths="3fr 2fr" * bool(dim)),
            *_operator(lab),
        ),
        form.section("True spikes", *_layout_controls(lab)),
        form.section("Recovery" if lab.state.view in SINGLE else "Study", *_for_view(lab)),
        None if lab.state.view in SINGLE + OWN_LAYOUT else form.section(TABLE, *table(lab)),
        form.section("Compare", *kept, folded=not lab.state.ghosts) if any(kept) else None,
    ]


def _for_view(lab: Lab) -> list[Item | None]:
    view, field = lab.state.view, lab.field
    noise, radius, seed = field("noise", log=True), field("radius", placeholder="auto"), field("seed")
    sought = seed if view in OWN_LAYOUT else form.row(field("kind", style="menu"), seed, widths="3fr 2fr")
    curved = lab.state.operator in HALF_PLANES
    flat = None if curved else field("flat")
    if curved and view == "separation":
        return [form.note("The limit kernel’s threshold is found by bisection, in each direction.")]
    if view == "recovery":
        shown = form.row(field("certificate", style="menu"), radius, widths="3fr 2fr")
        return [field("lam"), noise, flat, shown, sought]
    if view == "iterations":
        return [field("lam"), noise, flat, field("one_by_one"), sought]
    return [noise, flat, sought] if view == "path" else [field("trials"), sought]


def _family(lab: Lab, name: str, **spec: Any) -> Item:
    """The operator or the dimension. Either changes the domain, so it brings its own preset."""

    def choose(value: Any) -> None:
        chosen = {
            "operator": lab.state.operator,
            "dim": 1 if lab.state.operator in HALF_PLANES else lab.state.dim,
            name: value,
        }
        lab.state.set(preset=preset_for(**chosen))

    return form.control(lab.state.param[name], getattr(lab.state, name), choose, bare=True, **spec)


def _operator(lab: Lab) -> list[Item | None]:
    state, field = lab.state, lab.field
    swept = state.view in ("measurements", "limit")
    m = None if swept or (state.operator == "fejer" and state.complete) else field("m", log=True)
    if state.operator in HALF_PLANES:
        return [
            None if state.view == "separation" else m,
            field("shape") if state.operator == "widths" else None,
        ]
    if state.operator == "fejer":
        return [m, field("cutoff", step=2), None if swept else field("complete")]
    if state.operator == "laplace":
        return [m, field("alpha"), field("extent"), field("sampling")]
    plane = [field("aspect"), None if state.operator == "blur" else field("correlation")]
    return [m, field("width"), *(plane if state.dim == 2 else [])]


def _layout_controls(lab: Lab) -> list[Item | None]:
    state, field = lab.state, lab.field
    if state.view in OWN_LAYOUT:
        if state.view == "measurements":
            return [field("signs", style="menu"), field("separation")]
        if state.operator in HALF_PLANES:
            signs = "positive" if state.signs == "positive" else "alternating"
            options = {"Opposite": "alternating", "Both positive": "positive"}
            return [
                form.control(state.param["signs"], signs, lambda new: state.set(signs=new), options=options)
            ]
        too_few = form.note("A separation needs two spikes, so two are used.") if state.count < 2 else None
        return [field("signs", style="menu"), field("count"), too_few]

    def choose(layout: str) -> None:
        state.set(layout=layout, spikes=_rows(lab) if layout == "custom" else ())

    layout = form.control(state.param["layout"], state.layout, choose, style="menu")
    if state.layout == "custom":
        return [layout]
    return [
        form.row(layout, field("signs", style="menu")),
        field("count"),
        field("separation"),
        _squeezed(lab),
    ]


def _squeezed(lab: Lab) -> Item | None:
    try:
        used = recipes.separation(lab.settings())
    except ValueError:
        return None  # The operator is at fault, and the worker says so.
    return form.note(f"Lowered to {used:g}, so that the spikes fit.") if used < lab.state.separation else None


def table(lab: Lab) -> list[Item]:
    names, shown = axis_names(lab.settings()), _rows(lab)
    phased = len(shown[0]) > len(names) + 1 if shown else False
    columns = [*names, "Amplitude", *["Phase °"] * phased]

    def add() -> None:
        _own(lab, rows.with_another(shown, recipes.operator(lab.settings()).run()))

    return [
        form.control(lab.state.param["spikes"], shown, partial(_own, lab), columns=columns, bare=True),
        form.button("Add a spike", add, "Adds a spike of amplitude 1 where there is most room."),
        *map(form.note, _remarks(lab)),
    ]


def _rows(lab: Lab) -> list[rows.Row]:
    try:
        return recipes.truth_rows(lab.settings())
    except ValueError:
        return []  # The worker meets the same error, and it is shown beside its field.


def _remarks(lab: Lab) -> list[str]:
    if lab.state.layout != "custom":
        return []
    try:
        recipes.truth(lab.settings())
        return rows.remarks(_rows(lab), recipes.operator(lab.settings()).run())
    except ValueError:
        return []


def _own(lab: Lab, table: Any) -> None:
    lab.state.set(layout="custom", spikes=table)
