"""The sidebar of the lab for many dimensions."""

from dataclasses import replace
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import parameter_sliders, scaled_field
from psdviz.dashboard.many import recipes
from psdviz.dashboard.many.problem import LEAST_DIM, MOST_DIM, OWN, SAVED
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.sde import described
from psdviz.dashboard.sde.recipes import as_text
from psdviz.plots.typeset import typeset


def sidebar(lab: Any) -> list[Item | None]:
    state = lab.state
    menu = lab.field("preset", style="menu", bare=True)
    shown = form.section("Corner plot", _axes(lab)) if state.view in ("solution", "stationary") else None
    draws = form.section("Samples", lab.field("samples", log=True), lab.field("seed"), folded=True)
    if state.preset == SAVED:
        return [form.section("System", menu, *described.saved_file(lab, "preset")), shown, draws]
    return [
        form.section("System", menu, *(_own(lab) if state.preset == OWN else _system(lab))),
        shown,
        form.section("Start and horizon", *_start(lab), scaled_field(lab, "t_end")),
        form.section("Fit", lab.field("tol")),
        draws,
    ]


def _system(lab: Any) -> list[Item]:
    system = SYSTEMS[lab.state.preset]
    return [
        form.note(system.formula, "formula"),
        form.note(system.remark),
        lab.field("dim", step=system.stride, span=(LEAST_DIM + -LEAST_DIM % system.stride, MOST_DIM)),
        *parameter_sliders(lab, system.parameter_span, system.parameter_label),
        scaled_field(lab, "sigma"),
        form.button(
            "Edit as formulas", lab.write_out, "Writes this system out, a line for each axis.", "quiet"
        ),
    ]


def _own(lab: Any) -> list[Item | None]:
    try:
        understood = form.note(typeset(as_text(recipes.equation(lab.settings()))), "formula")
    except ValueError:
        understood = None  # the worker meets the same error, and it is shown beside its field
    drifts = replace(lab.field("drifts"), kind="lines")
    return [drifts, understood, *parameter_sliders(lab), lab.field("sigmas")]


def _start(lab: Any) -> list[Item]:
    spread = scaled_field(lab, "std")
    if lab.state.preset == OWN:
        return [lab.field("centres"), spread]
    return [form.row(scaled_field(lab, "centre", help=SYSTEMS[lab.state.preset].start_help), spread)]


def _axes(lab: Any) -> Item:
    return lab.field("axes", label="Axes", placeholder="1, 2 and the last")
