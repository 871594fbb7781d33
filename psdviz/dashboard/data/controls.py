"""The Data lab's sidebar."""

from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.data import sources
from psdviz.dashboard.data.fits import EQUATION_TABS, FITS, TABS
from psdviz.dashboard.data.sources import File, Samples, Sheet
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.tables.sources import MAX_BYTES, TABLE_ENDINGS
from psdviz.tables.workbooks import is_workbook

UPLOAD = "Your table or image"
MARKS = {"Automatic": None, "1.5": ".", "1,5": ","}
ENCODINGS = {
    "Automatic": None,
    "UTF-8": "utf-8",
    "Windows, Western": "cp1252",
    "Windows, Central European": "cp1250",
    "Windows, Cyrillic": "cp1251",
    "Mac Roman": "mac-roman",
    "UTF-16": "utf-16",
    "Shift JIS": "cp932",
    "GB 18030": "gb18030",
}
MAX_BLOCKS = 500  # in the menu


def sidebar(lab: Lab) -> list[Item | None]:
    view, sheet, shown = lab.state.view, _sheet(lab), shown_fit(lab)
    if view in FITS:
        own: list[Item | None] = [
            form.section("Fit", *FITS[view].controls(lab, shown), *_penalty(lab, shown))
        ]
    else:
        own = EQUATION_TABS[view].sections(lab, shown)
    parts, spelling = _reading(lab, sheet)
    as_found = (lab.state.encoding, lab.state.decimal, lab.state.dates) == (None, None, "auto")
    return [
        form.section("Data", *_source(lab), *parts),
        form.section("Columns", *TABS[view].column_controls(lab, sheet), _unused(lab)) if sheet else None,
        *own,
        form.section("Reading the file", *spelling, folded=as_found) if spelling else None,
    ]


def _unused(lab: Lab) -> Item | None:
    names = lab.scene.extras.get("unused") if shown_fit(lab) is not None and lab.scene else None
    return form.note(f"Left out: {', '.join(names)}.") if names else None


def shown_fit(lab: Lab) -> Any:
    """The fit on screen, if it is of the current view's kind."""
    return lab.scene.result if lab.scene and lab.scene.settings.view == lab.state.view else None


def _sheet(lab: Lab) -> Sheet | None:
    """The table to choose columns from. An example's are fixed."""
    source = sources.source_of(settings := lab.settings())
    if isinstance(source, str) or lab.scene is None or lab.scene.extras["data"].source != source:
        return None
    return (
        None
        if isinstance(source, File) and sources.is_image(settings, source)
        else lab.scene.extras["data"].sheet
    )


def _source(lab: Any) -> list[Item]:
    state, settings = lab.state, lab.settings()
    name, awaited = sources.EXAMPLE_FIELDS[state.view], sources.is_awaited(settings)
    declared = state.param[name]

    def choose(chosen: sources.Source | None) -> None:
        if isinstance(chosen, Samples):
            lab.switch(use_received=True)
        elif isinstance(chosen, File):
            lab.switch(use_own=True, use_received=False)
        elif chosen:
            lab.switch(use_own=False, use_received=False, **{name: chosen})

    options = declared.get_range() | {data.name: data for data in sources.own_data(settings)}
    options = {"The file of this link": None} | options if awaited else options
    chosen = None if awaited else sources.source_of(settings)
    return [
        form.choice(
            name, declared.label, options, chosen, choose, style="menu", bare=True, help=declared.doc
        ),
        form.upload(
            UPLOAD,
            lambda name, content: lab.take(File(name, content)),
            accept=f"{TABLE_ENDINGS},.tif,.tiff,.png,.fits,.fit,.fts",
            max_bytes=MAX_BYTES,
            value=state.own.name if state.own else "",
            help="A workbook, an instrument’s text, or a TIFF, PNG or FITS image. It stays out of links.",
        ),
    ]


def _reading(lab: Lab, sheet: Sheet | None) -> tuple[list[Item | None], list[Item | None]]:
    """The controls for which part of the user's file to read, and for how it is spelled."""
    state, settings = lab.state, lab.settings()
    if not isinstance(file := sources.source_of(settings), File):
        return [], []

    def choice(key: str, options: dict[str, Any], value: Any, **spec: Any) -> Item:
        declared = state.param[key]
        return form.choice(
            key,
            declared.label,
            options,
            value,
            lambda new: state.set(**{key: new}),
            help=declared.doc,
            **spec,
        )

    if file.is_picture:
        return [lab.field("plane", placeholder="the only one")], []
    image = sources.is_image(settings, file)
    block = lab.field("block", placeholder="the only one") if image else None
    dates = lab.field("dates", style="menu") if sheet and sheet.dates else None
    if sheet and not isinstance(sheet, Samples) and len(sheet.blocks) > 1:
        blocks = {text[0].upper() + text[1:]: index for index, text in enumerate(sheet.blocks[:MAX_BLOCKS])}
        block = choice("block", blocks, sheet.block if state.block is None else state.block, style="menu")
    spelling = form.row(
        *([] if is_workbook(file.content) else [choice("encoding", ENCODINGS, state.encoding)]),
        choice("decimal", MARKS, state.decimal, style="menu"),
    )
    layout = choice("matrix", {"Columns": False, "An image": True}, image)
    return [layout if state.view == sources.IMAGE_VIEW else None, block], [spelling, dates]


def _penalty(lab: Any, fit: Any) -> list[Item | None]:
    state, key = lab.state, (lab.state.view, sources.source_of(lab.settings()))
    # Asking an unfinished scene's fit for its λ would solve the BLASSO on the event loop.
    if fit is not None and lab.scene.finished and lab.scene.extras["data"].source == key[1]:
        lab.last_path = key, fit.lam, fit.path[-1].lam, fit.path[0].lam
    if fit is None or lab.last_path[0] != key:
        return [None if state.lam is None else lab.field("lam", placeholder="auto")]
    _, lam, least, most = lab.last_path
    span, shown = (min(least, lam), max(most, lam)), state.lam or float(f"{lam:.3g}")
    if span[1] < 3 * span[0]:
        span = (span[0] / 3, span[1])
    automatic = form.switch(
        "automatic",
        "Choose λ automatically",
        state.lam is None,
        lambda on: state.set(lam=None if on else shown),
        state.param["lam"].doc,
    )
    return [automatic, form.control(state.param["lam"], shown, lambda lam: state.set(lam=lam), span=span)]
