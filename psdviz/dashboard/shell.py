"""The page: a tab for each lab and one for the lessons, kept in step with the address bar."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

import panel as pn

from psdviz._core.checks import Array
from psdviz.dashboard import form, session
from psdviz.dashboard.board import read_zoom
from psdviz.dashboard.catalogue import LABS, importing, lab_type
from psdviz.dashboard.component import asset
from psdviz.dashboard.fields import LINK_SAFE
from psdviz.dashboard.form import Form, Item
from psdviz.dashboard.history import BrowserHistory, Place
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.lessons import LESSONS, Lesson, sidebar

MAX_PROBLEMS = 4  # bad fields of a link that are spelled out
WITHOUT_FILE = "The link has your settings, but not your data. Send them as a file: the link asks for it."


class Page:
    """A lab is built when its tab is first opened, and works only while it is shown."""

    def __init__(self, link: Mapping[str, str] | None = None) -> None:
        self.tab, self.lesson = "sde", next(iter(LESSONS))
        self.lab: Lab | None = None
        self._labs: dict[str, Lab] = {}
        self._history = BrowserHistory()
        self._moving = False
        self._header = Form(css_classes=["header"])
        self.layout = pn.Column(self._header, sizing_mode="stretch_width", margin=0)
        if link is not None:
            self.follow(link)

    def open(self, tab: str, lesson: str | None = None) -> None:
        self._history.advance()
        with self._arriving():
            self.tab, self.lesson = tab, lesson or self.lesson

    def close(self) -> None:
        for lab in self._labs.values():
            lab.stop()

    def link(self) -> str:
        lab, fields = self._build(), {"lab": self.tab} if self.tab != "sde" else {}
        if self.tab == "lessons":
            fields["lesson"] = self.lesson
        zoom = {"zoom": lab.board.zoom} if lab.board.zoom else {}
        return urlencode(fields | lab.state.link(self._base()) | zoom, safe=LINK_SAFE)

    def follow(self, fields: Mapping[str, str]) -> None:
        link, problems = dict(fields), []
        with self._arriving():
            for name, attribute, known in (
                ("lab", "tab", [*LABS, "lessons"]),
                ("lesson", "lesson", list(LESSONS)),
            ):
                value = link.pop(name, known[0])
                if value in known:
                    setattr(self, attribute, value)
                else:
                    problems.append(f"{name} must be one of {', '.join(known)}, not “{value:.30}”.")
            lab = self._build()
            try:
                lab.board.zoom = read_zoom(link.pop("zoom", ""))
            except ValueError as error:
                problems.append(str(error))
            problems += lab.state.follow(link, self._base())
        if problems:
            more = f" And {len(problems) - MAX_PROBLEMS} more." if len(problems) > MAX_PROBLEMS else ""
            lab.notify(f"Part of this link was ignored. {' '.join(problems[:MAX_PROBLEMS])}{more}")

    def _link_used(self, message: Mapping[str, str]) -> None:
        if "copied" not in message:
            self._return_to(message)
        elif self.lab and self.lab.state.holds_files():
            self.lab.notify(WITHOUT_FILE)

    def _return_to(self, entry: Mapping[str, str]) -> None:
        """The browser went back or forward."""
        place = self._history.return_to(entry["step"])
        if place is None:
            self.follow(dict(parse_qsl(entry["query"], keep_blank_values=True)))
            return
        with self._arriving():
            self.tab, self.lesson = place.tab, place.lesson
            lab = self._build()
            lab.board.zoom = place.zoom
            lab.state.param.update(**place.settings)

    @contextmanager
    def _arriving(self) -> Iterator[None]:
        """Show the lab that the block chooses. What the block does to its settings is no step of its own."""
        self._moving = True
        try:
            yield
            lab = self._build()
            if self.lab not in (None, lab):
                self.lab.stop()
            self.lab = lab
            self.layout.objects = [self._header, lab.__panel__()]
        finally:
            self._moving = False
        self._draw_header()

    def _changed(self, *events: Any) -> None:
        if self._moving:
            return
        # One control can be moved back by hand. A preset, Keep, or whatever sets several, is a step.
        # The events would not tell: a lab may change its view in answer to a preset, and be heard first.
        now, before = self._build().state.settings(), self._history.place
        names = {name for name in now if before and before.settings.get(name) != now[name]} - {"position"}
        if names & {"preset", "ghosts"} or len(names) > 1:
            self._history.advance()
        self._draw_header()

    def _base(self) -> Mapping[str, Any]:
        return LESSONS[self.lesson].settings if self.tab == "lessons" else {}

    def _build(self) -> Lab:
        lesson = LESSONS[self.lesson] if self.tab == "lessons" else None
        key = f"lesson {self.lesson}" if lesson else self.tab
        if key not in self._labs:
            lab = self._labs[key] = lab_type(lesson.lab if lesson else self.tab)(**self._base())
            lab.send_samples, lab.send_equation = self._send_to_data_lab, self._send_to_sde_lab
            lab.state.param.watch(self._changed, list(lab.state.settings()))
            lab.board.param.watch(self._changed, "zoom")
            if lesson:
                self._teach(lab, lesson)
        return self._labs[key]

    def _teach(self, lab: Lab, lesson: Lesson) -> None:
        lab.arrange = partial(sidebar, lesson, lab.state, partial(self.open, "lessons"), self._try)
        lab.board.leading = lesson.leading

    def _try(self, settings: Mapping[str, Any]) -> None:
        """A lesson's words are about the whole plot, so its zoom goes."""
        lab = self._build()
        before = lab.state.settings(), lab.board.zoom
        with self._arriving():
            lab.board.zoom = ""
            lab.state.reset(settings)
            if (lab.state.settings(), "") != before:
                self._history.advance()

    def _send_to_data_lab(self, samples: Array, label: str) -> None:
        self._history.advance()
        with self._arriving():
            self.tab = "data"
            lab: Any = self._build()
            lab.receive(samples, label)

    def _send_to_sde_lab(self, fields: Mapping[str, Any]) -> None:
        self._history.advance()
        with self._arriving():
            self.tab = "sde"
            lab = self._build()
            lab.board.zoom = ""
            lab.state.reset(fields)

    def _draw_header(self) -> None:
        lab = self._build()
        self._history.note(Place(self.tab, self.lesson, lab.state.settings(), lab.board.zoom))
        tabs = {title: key for key, (title, _) in LABS.items()} | {"Lessons": "lessons"}
        link = Item("link", "link", {"value": self.link(), "step": self._history.step}, self._link_used)
        self._header.display(
            [
                Item("brand", "brand"),
                form.choice("lab", "Labs", tabs, self.tab, self.open, style="tabs"),
                form.pausing(link),
            ]
        )


def page() -> pn.Template:
    """Build the dashboard's page for the session that is being opened.

    It takes no parameters: the lab and its settings come from the query of the session's address.

    Returns
    -------
    panel.Template
        The labs and the lessons.

    Examples
    --------
    In a file for ``panel serve``:

    >>> from psdviz.dashboard import page
    >>> page().servable()  # doctest: +SKIP
    """
    link, shown = session.requested_link(), Page()
    session.attach(shown, shown.close)
    # Build the template while the page is still empty: Panel is slow to take in a template's contents.
    template = pn.Template(asset("page.html"), items={"page": shown.layout})
    if importing.locked():
        # A lab is still being imported. Send the empty page now, so the browser loads its scripts meanwhile.
        pn.state.onload(partial(shown.follow, link))
    else:
        shown.follow(link)
    return template
