"""The Data lab's sidebar."""

from functools import partial
from typing import Any

import numpy as np

from psdviz.dashboard import form
from psdviz.dashboard.data import sources
from psdviz.dashboard.data.sources import File, Samples
from psdviz.dashboard.fields import number
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.spikes import DecayFit, MixtureFit
from psdviz.tables import MAX_BYTES

UPLOAD = "Your CSV or TSV file"
ROLES = {
    "t": ("Time t", "The column of sample times, in any unit and order."),
    "y": ("Value y", "The column that decays."),
    "sigma": ("Error σ", "Each value’s standard error, up to a common factor. Samples are weighted by 1/σ."),
}


def sidebar(lab: Lab) -> list[Item | None]:
    field, decay = lab.field, lab.state.view == "decay"
    fitting = [field("offset"), field("positive")] if decay else [*_covariance(lab), field("seed")]
    return [
        form.section("Data", *_source(lab)),
        form.section("Columns", *(_roles(lab) if decay else _cloud_columns(lab))) if _numeric(lab) else None,
        form.section("Fit", *_penalty(lab), *fitting),
    ]


def _numeric(lab: Lab) -> tuple[str, ...]:
    """The columns to choose from. An example's are fixed."""
    source = sources.source_of(lab.settings())
    if isinstance(source, str) or lab.scene is None or lab.scene.extras["source"] != source:
        return ()
    return lab.scene.extras["sheet"].numeric


def _source(lab: Any) -> list[Item | None]:
    state, settings = lab.state, lab.settings()
    name, source = "decay" if state.view == "decay" else "cloud", sources.source_of(settings)
    declared, awaited = state.param[name], sources.is_awaited(settings)

    def choose(chosen: sources.Source | None) -> None:
        if isinstance(chosen, Samples):
            lab.switch(use_received=True)
        elif isinstance(chosen, File):
            lab.switch(use_own=True, use_received=False)
        elif chosen:
            offset = {"offset": chosen == "fluorescence"} if name == "decay" else {}
            lab.switch(use_own=False, use_received=False, **{name: chosen}, **offset)

    def upload(name: str, content: bytes) -> None:
        fresh = {"own": File(name, content), "decimal": None, "skip_missing": False, "roles": ()}
        # The file that a link waits for takes the link's λ and covariance.
        linked = {"lam": state.lam, "cov": state.cov} if awaited else {}
        lab.switch(use_own=True, use_received=False, **fresh, **linked)

    own = [state.own, state.received if name == "cloud" else None]
    options = declared.get_range() | {data.name: data for data in own if data}
    options = {"The file of this link": None} | options if awaited else options
    items: list[Item | None] = [
        form.choice(
            name,
            declared.label,
            options,
            None if awaited else source,
            choose,
            style="menu",
            bare=True,
            help=declared.doc,
        ),
        form.upload(
            UPLOAD,
            upload,
            accept=".csv,.tsv,.txt,.dat",
            max_bytes=MAX_BYTES,
            help="As a spreadsheet saves it. It stays out of links.",
        ),
    ]
    if not isinstance(source, File):
        return items
    marks = {"Automatic": None, "1.5": ".", "1,5": ","}
    return [
        *items,
        form.choice(
            "decimal",
            "Decimal mark",
            marks,
            state.decimal,
            lambda mark: state.set(decimal=mark),
            help="Needed only where 1,500 could be read either way.",
        ),
        form.switch(
            "skip_missing",
            "Skip rows with gaps",
            state.skip_missing,
            lambda on: state.set(skip_missing=on),
            "Leave out rows where a chosen column is empty, n/a or a spreadsheet error.",
        ),
    ]


def _roles(lab: Lab) -> list[Item]:
    chosen = sources.decay_columns(lab.settings(), _numeric(lab))

    def choose(role: str, name: str) -> None:
        lab.state.set(roles=tuple((chosen | {role: name}).items()), lam=None)

    columns = {name: name for name in _numeric(lab)}
    return [
        form.choice(
            role,
            label,
            ({"(none)": ""} if role == "sigma" else {}) | columns,
            chosen[role],
            partial(choose, role),
            style="menu",
            help=help,
        )
        for role, (label, help) in ROLES.items()
    ]


def _cloud_columns(lab: Lab) -> list[Item]:
    chosen = sources.cloud_columns(lab.settings(), _numeric(lab))

    def toggle(name: str, on: bool) -> None:
        columns = (*chosen, name) if on else tuple(other for other in chosen if other != name)
        if not columns:
            raise ValueError("Keep at least one column. Switch another on first.")
        lab.state.set(columns=columns, lam=None, cov=())

    return [
        form.switch(
            f"column:{name}", name, name in chosen, partial(toggle, name), "Use this column as a coordinate."
        )
        for name in _numeric(lab)
    ]


def _penalty(lab: Lab) -> list[Item | None]:
    fit, state = shown_fit(lab), lab.state
    if fit is None:
        return [None if state.lam is None else lab.field("lam", placeholder="auto")]
    span, shown = (fit.path[-1].lam, fit.path[0].lam), state.lam or float(f"{fit.lam:.3g}")
    if span[0] == span[1]:
        span = (span[0] / 1e3, span[1])
    automatic = form.switch(
        "automatic",
        "Choose λ automatically",
        state.lam is None,
        lambda on: state.set(lam=None if on else shown),
        state.param["lam"].doc,
    )
    return [automatic, form.control(state.param["lam"], shown, lambda lam: state.set(lam=lam), span=span)]


def _covariance(lab: Lab) -> list[Item | None]:
    fit, state = shown_fit(lab), lab.state
    shown = state.cov or ([[float(f"{entry:.3g}") for entry in row] for row in fit.cov] if fit else [])
    if not shown:
        return []

    def edit(rows: list[list[Any]]) -> None:
        try:
            matrix = np.array([[number(entry) for entry in row] for row in rows])
        except ValueError as error:
            raise ValueError(f"Each entry {error}.") from None
        if matrix.shape != np.shape(shown):
            raise ValueError("The covariance has one row for each column in use.")
        edited = matrix != shown
        state.set(cov=np.where(edited.T, matrix.T, matrix).tolist())  # Keeps it symmetric.

    names = lab.scene.extras["columns"] if fit and lab.scene else []
    if len(names) != len(shown[0]):
        names = [f"Column {index + 1}" for index in range(len(shown[0]))]
    return [
        form.switch(
            "estimate",
            "Estimate the covariance",
            not state.cov,
            lambda on: state.set(cov=() if on else shown),
            "From a random sample of the rows, with one component for each cluster.",
        ),
        form.control(state.param["cov"], shown, edit, columns=names, fixed=True),
    ]


def shown_fit(lab: Lab) -> Any:
    """The fit on screen, if it is of the current view's kind."""
    fit = lab.scene and lab.scene.result
    return fit if isinstance(fit, DecayFit if lab.state.view == "decay" else MixtureFit) else None
