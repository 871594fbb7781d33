"""The SDE lab's sidebar."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from psdviz._core.messages import worded
from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import file_chooser, parameter_sliders, scaled_field, sheet_field, span_for
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import cached_value
from psdviz.dashboard.sde import (
    by_hand,
    comparing,
    described,
    drift_table,
    jumps,
    problem,
    products,
    recipes,
    walls,
)
from psdviz.plots.typeset import typeset
from psdviz.sde import Solution
from psdviz.tables.sources import TABLE_ENDINGS

RATES = (0.05, 20)
TOO_LARGE = "With this many centres the residual is not minimised: a grid solution is projected instead."
BETWEEN_WALLS = "With walls, the model has coordinates that end there, so η and the span are chosen for you."


def sidebar(lab: Any) -> list[Item | None]:
    state = lab.state
    own, of_the_view = state.source != "saved", lab.views[state.view].controls
    return [
        of_the_view(lab) if of_the_view else None,
        form.section("Equation", _preset(lab), *_equation(lab)),
        form.section("Noise", *_noise(lab), *_jumps(lab)) if own else None,
        form.section("Walls", *_walls(lab), folded=not problem.has_walls(state)) if own else None,
        form.section("Start and horizon", *_start(lab)) if own else None,
        form.section("Fit", *_fit(lab), folded=state.mode == "auto") if own else None,
        comparing.own_samples_section(lab),
        form.section("Samples", lab.field("samples", log=True), lab.field("seed"), folded=True),
        comparing.compare_section(lab),
    ]


def _preset(lab: Lab) -> Item:
    """Once the drift is another, the menu says so, and the preset can be chosen afresh."""
    state = lab.state
    groups = [preset.group for preset in state.presets.values()]
    if not state.link().keys() & {"source", "dim", "drift", "drift_y"}:
        return lab.field("preset", style="menu", bare=True, groups=groups)
    declared = state.param.preset
    options = {"Your own equation": None, **declared.get_range()}
    menu = {"options": options, "style": "menu", "bare": True, "groups": ["", *groups]}
    return form.control(declared, None, lambda key: key and state.set(preset=key), **menu)


def _equation(lab: Lab) -> list[Item | None]:
    state = lab.state
    source = lab.field("source", bare=True)
    if state.source == "saved":
        return [source, *described.saved_file(lab, "source")]
    if state.source == "table":
        return [source, *_table(lab), *_understood(lab)]
    planar = state.dim == 2
    return [
        form.row(source, lab.field("dim", bare=True), widths="3fr 1.5fr"),
        *_formula(lab, "drift", **{"label": "Drift of x"} if planar else {}),
        *(_formula(lab, "drift_y") if planar else []),
        *_understood(lab),
    ]


def _formula(lab: Lab, name: str, **spec: Any) -> list[Item | None]:
    """A formula's box and, if a name in it looks like a product, a way to make it one."""
    return [lab.field(name, **spec), *_doubts(lab, name)]


def _doubts(lab: Lab, name: str) -> list[Item]:
    meanings = problem.misread(lab.state, name)
    if not meanings:
        return []
    text = products.rewritten(getattr(lab.state, name), meanings)
    doubts = " ".join(f"{word} is read as one constant, not as {meant}." for word, meant in meanings.items())
    mend = form.button(f"Use {text}", lambda: lab.state.set(**{name: text}), "Rewrites the formula.")
    return [
        replace(form.note(doubts, "outcome"), key=f"misread:{name}"),
        replace(mend, key=f"mend:{name}"),
    ]


def _understood(lab: Lab) -> list[Item | None]:
    """The equation as it was read, and a slider for each of its free names."""
    try:
        text = worded(recipes.as_understood(lab.state.settings()), jumps.glossary(lab.state))
    except ValueError:
        # The worker meets the same error, and one of the sliders may be what puts it right.
        return [*parameter_sliders(lab)]
    return [form.note(typeset(text), "formula"), *parameter_sliders(lab)]


def _table(lab: Lab) -> list[Item | None]:
    chooser = file_chooser(
        lab, "table", "Table of x and drift", TABLE_ENDINGS, "A workbook, CSV or TSV.", "table_block"
    )
    example = None if lab.state.table else form.note("Using an example: a simulated table of x − x³.")
    if example and lab.state.needs_file:
        return [chooser, form.button("Use an example instead", lambda: lab.state.set(needs_file=False))]
    read = cached_value(drift_table.table(lab.state))
    sheet = None if example else sheet_field(lab, "table_block", read)
    if read is None or len(names := read.numeric) < 2:
        return [chooser, example, sheet]
    choosers = [
        form.choice(
            field,
            lab.state.param[field].label,
            dict(zip(names, names, strict=True)),
            chosen,
            partial(lambda field, name: lab.state.set(**{field: name}), field),
            style="menu",
            help=lab.state.param[field].doc,
        )
        for field, chosen in zip(
            ("x_column", "drift_column"), drift_table.chosen_columns(lab.state, names), strict=True
        )
    ]
    return [chooser, example, sheet, form.row(*choosers)]


def _noise(lab: Lab) -> list[Item | None]:
    state = lab.state
    kind, line = lab.field("noise", bare=True, style="segments"), problem.dimension(state) == 1
    if state.noise == "state":
        return [
            kind,
            *(_formula(lab, "sigma_formula") if line else _matrix(lab)),
            lab.field("calculus", bare=True),
        ]
    sizes = form.row(scaled_field(lab, "sigma", label="σ on x"), scaled_field(lab, "sigma_y", label="σ on y"))
    brownian = [scaled_field(lab, "sigma") if line else sizes]
    alpha = lab.field("alpha", marks={"Cauchy": 1, "Brownian": 2}, twin={"label": "s = α/2 =", "factor": 0.5})
    stable = [alpha, scaled_field(lab, "scale")]
    return [kind, *{"brownian": brownian, "stable": stable, "both": brownian + stable}[state.noise]]


def _jumps(lab: Lab) -> list[Item | None]:
    state, planar = lab.state, problem.dimension(lab.state) == 2
    kind = lab.field("jumps", bare=True, style="segments")
    if state.jumps == "none":
        return [kind]
    if state.jumps == "resetting":
        to = form.row(scaled_field(lab, "reset_to"), scaled_field(lab, "reset_to_y") if planar else None)
        return [kind, *_rate(lab), to]
    law = form.row(
        lab.field("jump_law", style="menu"),
        lab.field("jump_axis") if planar else None,
        widths="2fr 1fr" * planar,
    )
    spread = scaled_field(lab, "jump_std") if state.jump_law != "exponential" else None
    return [kind, *_rate(lab), law, form.row(scaled_field(lab, "jump_mean"), spread)]


def _rate(lab: Lab) -> list[Item | None]:
    value, declared = jumps.rate(lab.state), lab.state.param.rate
    if isinstance(value, str):
        return _formula(lab, "rate")
    span = span_for(RATES, value)
    return [
        form.slider(
            "rate",
            "Rate",
            value,
            span,
            lambda rate: lab.state.set(rate=rate),
            log=value > 0,
            help=declared.doc,
        )
    ]


def _matrix(lab: Lab) -> list[Item | None]:
    """σ in the plane, with a row for each axis and a column for each Brownian motion."""
    labels = {"sigma_formula": {"label": "σ of x, on W₁"}}
    rows = [
        form.row(*(lab.field(name, **labels.get(name, {})) for name in row)) for row in problem.SIGMA_MATRIX
    ]
    doubts = [item for row in problem.SIGMA_MATRIX for name in row for item in _doubts(lab, name)]
    return [*rows, form.message("sigma"), *doubts]


def _walls(lab: Any) -> list[Item | None]:
    state, dim = lab.state, problem.dimension(lab.state)
    items: list[Item | None] = []
    for low, high in walls.WALLS[:dim]:
        if getattr(state, low.circle):
            items.append(form.row(lab.field(low.place, label="From"), lab.field(high.place, label="To")))
        else:
            items += [_wall(lab, wall, dim) for wall in (low, high)]
        bend = partial(lab.choose_circle, low.axis)
        items.append(form.control(state.param[low.circle], getattr(state, low.circle), bend))
    doubts = [item for wall in walls.in_use(state, dim) for item in _doubts(lab, wall.place)]
    return [*items, form.message("walls"), *doubts]


def _wall(lab: Any, wall: walls.WallFields, dim: int) -> Item:
    declared, kind = lab.state.param[wall.field], wall.kind(lab.state)
    label = declared.label + " of x" * (dim > 1 and not wall.axis)
    menu = form.control(declared, kind, partial(lab.choose_wall, wall), style="menu", label=label)
    place = lab.field(wall.place, label=f"at {'xy'[wall.axis]} =") if kind != "none" else None
    return form.row(menu, place, widths="1fr 1fr")


def _start(lab: Any) -> list[Item | None]:
    state, planar = lab.state, problem.dimension(lab.state) == 2
    kind = form.control(state.param.start, state.start, lab.choose_start, bare=True, style="segments")
    spread = scaled_field(lab, "std") if state.start == "normal" else None
    law: list[Item | None]
    if state.start == "earlier":
        again = form.button("Continue from the time shown", partial(lab.choose_start, "earlier"))
        back = form.button("Back to the earlier equation", lab.go_back, "Restores its controls.", "quiet")
        note = form.note("Time starts again at 0, from the law that was on screen.")
        law = [note, form.pausing(again), back]
    elif state.start == "mixture":
        name = "components_2d" if planar else "components"
        rows = getattr(state, name)
        table = lab.field(name, columns=["Weight", "x₀", *["y₀"] * planar, "Spread"])
        more = (*rows, rows[-1]) if rows else state.param[name].default[:1]
        law = [table, form.button("Add a component", lambda: state.set(**{name: more}), style="quiet")]
    elif planar:
        law = [form.row(scaled_field(lab, "mean"), scaled_field(lab, "mean_y")), spread]
    else:
        law = [form.row(scaled_field(lab, "mean"), spread)]
    return [form.pausing(kind), *law, scaled_field(lab, "t_end")]


def _fit(lab: Any) -> list[Item | None]:
    mode = form.control(lab.state.param.mode, lab.state.mode, lab.choose_mode, bare=True)
    if lab.state.mode == "auto":
        return [mode, lab.field("tol")]
    if problem.has_walls(lab.state):
        return [mode, form.note(BETWEEN_WALLS), *map(lab.field, ("m", "m_time", "windows", "tol"))]
    fit = lab.scene and lab.scene.result
    usual = by_hand.usual_bandwidths(fit) if isinstance(fit, Solution) else (1.0, 1.0)
    space, time = (
        (scale / 30, scale * 30) for scale in (10.0 ** round(math.log10(value)) for value in usual)
    )
    return [
        mode,
        None if problem.fits_cone(lab.state) else form.note(TOO_LARGE),
        lab.field("m"),
        lab.field("eta", span=space, marks={f"{by_hand.USUAL_OVERLAP}/spacing²": float(f"{usual[0]:.2g}")}),
        lab.field("m_time"),
        lab.field("eta_time", span=time) if lab.state.eta is not None else None,
        form.row(lab.field("low", placeholder="auto"), lab.field("high", placeholder="auto")),
        lab.field("windows"),
        lab.field("tol"),
    ]
