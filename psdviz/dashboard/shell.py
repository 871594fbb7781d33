"""The page: a tab for each lab and one for the lessons, kept in step with the address bar."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

import panel as pn
from bokeh.models import CustomJS

from psdviz._core.checks import Array
from psdviz.dashboard import form, open_pages
from psdviz.dashboard.catalogue import LABS, importing, lab_type
from psdviz.dashboard.component import asset
from psdviz.dashboard.form import Form, Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.lessons import LESSONS, Lesson, sidebar

MAX_PROBLEMS = 4  # bad fields of a link that are spelled out
# The banner is delayed: leaving the page also closes the connection, and should not flash it.
SHOW_LOST = "setTimeout(() => { document.getElementById('lost').hidden = false }, 500)"


class Page:
    """A lab is built when its tab is first opened, and works only while it is shown."""

    def __init__(self, link: Mapping[str, str] | None = None) -> None:
        self.tab, self.lesson = "sde", next(iter(LESSONS))
        self.lab: Lab | None = None
        self._labs: dict[str, Lab] = {}
        self._header = Form(css_classes=["header"])
        self.layout = pn.Column(self._header, sizing_mode="stretch_width", margin=0)
        if link is not None:
            self.follow(link)

    def open(self, tab: str, lesson: str | None = None) -> None:
        self.tab, self.lesson = tab, lesson or self.lesson
        self._show(self._build())

    def close(self) -> None:
        for lab in self._labs.values():
            lab.stop()
        open_pages.remove(self)

    def link(self) -> str:
        fields = {"lab": self.tab} if self.tab != "sde" else {}
        if self.tab == "lessons":
            fields["lesson"] = self.lesson
        return urlencode(fields | self._build().state.link(self._base()), safe=",;:*/()")

    def follow(self, fields: Mapping[str, str]) -> None:
        link, problems = dict(fields), []
        for name, attribute, known in (
            ("lab", "tab", [*LABS, "lessons"]),
            ("lesson", "lesson", list(LESSONS)),
        ):
            value = link.pop(name, getattr(self, attribute))
            if value in known:
                setattr(self, attribute, value)
            else:
                problems.append(f"{name} must be one of {', '.join(known)}, not “{value:.30}”.")
        lab = self._build()
        problems += lab.state.follow(link, self._base())
        self._show(lab)
        if problems:
            more = f" And {len(problems) - MAX_PROBLEMS} more." if len(problems) > MAX_PROBLEMS else ""
            lab.notify(f"Part of this link was ignored. {' '.join(problems[:MAX_PROBLEMS])}{more}")

    def _base(self) -> Mapping[str, Any]:
        return LESSONS[self.lesson].settings if self.tab == "lessons" else {}

    def _build(self) -> Lab:
        lesson = LESSONS[self.lesson] if self.tab == "lessons" else None
        key = f"lesson {self.lesson}" if lesson else self.tab
        if key not in self._labs:
            lab = self._labs[key] = lab_type(lesson.lab if lesson else self.tab)(**self._base())
            lab.send_samples = self._send_to_data_lab
            lab.state.param.watch(lambda *_: self._draw_header(), list(lab.state.settings()))
            if lesson:
                self._teach(lab, lesson)
        return self._labs[key]

    def _teach(self, lab: Lab, lesson: Lesson) -> None:
        lab.arrange = partial(sidebar, lesson, lab.state, partial(self.open, "lessons"))

    def _show(self, lab: Lab) -> None:
        if self.lab not in (None, lab):
            self.lab.stop()
        self.lab = lab
        self.layout.objects = [self._header, lab.__panel__()]
        self._draw_header()

    def _send_to_data_lab(self, samples: Array, label: str) -> None:
        self.tab = "data"
        lab: Any = self._build()
        lab.receive(samples, label)
        self._show(lab)

    def _draw_header(self) -> None:
        tabs = {title: key for key, (title, _) in LABS.items()} | {"Lessons": "lessons"}
        self._header.display(
            [
                Item("brand", "brand"),
                form.choice("lab", "Labs", tabs, self.tab, self.open, style="tabs"),
                Item("link", "link", {"value": self.link()}),
            ]
        )


def page() -> pn.Template:
    """Build the dashboard's page for the session that is being opened.

    It takes no parameters: the lab and its settings come from the query of the session's address.

    Returns
    -------
    panel.Template
        The three labs and the lessons.

    Examples
    --------
    In a file for ``panel serve``:

    >>> from psdviz.dashboard import page
    >>> page().servable()  # doctest: +SKIP
    """
    arguments = pn.state.session_args or {}
    fields = {name: values[-1].decode(errors="replace") for name, values in arguments.items()}
    link = {name: text for name, text in fields.items() if not name.startswith("bokeh-")}
    shown = Page()
    # Build the template while the page is still empty: Panel is slow to take in a template's contents.
    template = pn.Template(asset("page.html"), items={"page": shown.layout})
    if importing.locked():
        # A lab is still being imported. Send the empty page now, so the browser loads its scripts meanwhile.
        pn.state.onload(partial(shown.follow, link))
    else:
        shown.follow(link)
    document: Any = pn.state.curdoc
    if document and document.session_context:
        open_pages.add(shown)
        document.on_session_destroyed(lambda _: shown.close())
        document.js_on_event("connection_lost", CustomJS(code=SHOW_LOST))
        # Once the browser has connected, the session need not outlive its connection.
        document.on_event("document_ready", lambda _: document.session_context.session.request_expiration())
    return template
