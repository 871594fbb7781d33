"""The sidebar of the lab for many dimensions."""

from dataclasses import replace
from functools import partial
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import PARAMETER_SPAN, file_chooser, scaled_field, span_for
from psdviz.dashboard.many import problem
from psdviz.dashboard.many.state import OWN, SAVED
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.sde import described
from psdviz.plots.typeset import typeset


def sidebar(lab: Any) -> list[Item | None]:
    state = lab.state
    menu = lab.field("preset", style="menu", bare=True)
    shown = form.section("Corner plot", _axes(lab)) if state.view in ("solution", "stationary") else None
    draws = form.section("Samples", lab.field("samples", log=True), lab.field("seed"), folded=True)
    if state.preset == SAVED:
        return [form.section("System", menu, *_saved(lab)), shown, draws]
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
        lab.field("dim", step=system.stride),
        *_sliders(lab, system.parameter_span, system.parameter_label),
        scaled_field(lab, "sigma"),
        form.button(
            "Edit as formulas", lab.write_out, "Writes this system out, a line for each axis.", "quiet"
        ),
    ]


def _own(lab: Any) -> list[Item]:
    return [replace(lab.field("drifts"), kind="lines"), *_sliders(lab, PARAMETER_SPAN), lab.field("sigmas")]


def _sliders(lab: Any, span: tuple[float, float], label: str = "") -> list[Item]:
    try:
        values = problem.parameters(lab.state)
    except ValueError:
        return []  # the worker meets the same error, and it is shown beside its field

    def assign(name: str, value: Any) -> None:
        lab.state.set(parameters=values | {name: value})

    return [
        form.slider(
            f"parameter:{name}",
            label or f"Parameter {name}",
            value,
            span_for(span, value),
            partial(assign, name),
            help=f"The value of {name} in the formulas.",
        )
        for name, value in values.items()
    ]


def _start(lab: Any) -> list[Item]:
    spread = scaled_field(lab, "std")
    if lab.state.preset == OWN:
        return [lab.field("centres"), spread]
    return [form.row(scaled_field(lab, "centre", help=SYSTEMS[lab.state.preset].start_help), spread)]


def _axes(lab: Any) -> Item:
    return lab.field("axes", label="Axes", placeholder="1, 2 and the last")


def _saved(lab: Any) -> list[Item]:
    chooser = file_chooser(
        lab, "saved", "Saved solution", ".npz", "A file from Export, or from solution.save."
    )
    scene = lab.scene
    if scene is None or (scene.settings.preset, scene.settings.saved) != (SAVED, lab.state.saved):
        return [chooser]  # the result on screen is not this file's
    equation = form.note(typeset(str(scene.result.sde)), "formula")
    return [chooser, equation, *map(form.note, described.facts(scene.result))]
