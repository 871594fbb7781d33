"""What every lab shares: state in, work on the worker, and the scene, verdict and errors out."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import panel as pn
import param

from psdviz._core.checks import Array
from psdviz._core.messages import worded
from psdviz.dashboard import compare, form, ghosts, standalone
from psdviz.dashboard.board import Board
from psdviz.dashboard.channel import Channel
from psdviz.dashboard.component import asset
from psdviz.dashboard.form import Form, Item
from psdviz.dashboard.hosts import session_document
from psdviz.dashboard.previews import Previews
from psdviz.dashboard.scene import UNFINISHED, Scene, Verdict
from psdviz.dashboard.script import write_script
from psdviz.dashboard.state import LabState, Settings
from psdviz.dashboard.tabs import Tabs
from psdviz.dashboard.view import View, run_view
from psdviz.dashboard.worker import Job, Status
from psdviz.plots import notebook

PAGE_FILE = "psdviz_view.html"


class Lab(pn.viewable.Viewer):
    """Keyword arguments set the lab's fields, as in a link. `result` is what the lab shows.

    A subclass sets `state_type` and `views`, and defines `controls`. Its state has a `view`
    from `view_key`, and a `position` from 0 to 1 if any scene has frames.
    """

    state_type: ClassVar[type[LabState]]
    views: ClassVar[Mapping[str, View]]
    editable: ClassVar[str] = ""  # the label of the layer whose points can be dragged: see `edited`
    invitation: ClassVar[str] = ""  # says so, under their plot
    glossary: ClassVar[Mapping[str, str]] = {}  # the controls' words for the terms of the library's errors

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "views" in vars(cls):
            field = cls.state_type.param["view"]
            field.objects = [*dict.fromkeys([*field.objects, *cls.views])]

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self.state: Any = self.state_type()
        self.state.reset(values)
        self.scene: Scene | None = None
        self.arrange: Callable[[list[Item]], list[Item]] = list  # a lesson adds itself to the controls
        self.send_samples: Callable[[Array, str], object] | None = None  # to the Data lab, on a page
        self.send_equation: Callable[[Mapping[str, Any]], object] | None = (
            None  # to the SDE lab, as its fields
        )
        self._status = Status()
        self._notice = ""
        self._positions: dict[str, float] = {}  # where each player stood when its view was left
        self._active = self._stopped = False
        self._channel, self._tasks = Channel(self._view_updated), Channel(self._task_updated)
        self._after_task: Callable[[Any], object] | None = None
        self._sidebar, self._toolbar = Form(css_classes=["sidebar"]), Form(css_classes=["toolbar"])
        self._board = Board(self.editable, self._edited, css_classes=["board"])
        self._board.invitation, self._board.collect = self.invitation, self._collect
        self._previews = Previews(self._board, self._draw_toolbar, self.explain)
        self._board.hold = self._hold
        self._board.rest = lambda: self._previews.rest(self.views[self.state.view])
        self._board.views, self._tabs = self.views, Tabs(self.views, self.choose_view)
        self._beside = Form(css_classes=["beside"])
        if self.editable:
            self._board.beside = self._beside
        self._layout = _layout(self._sidebar, self._toolbar, self._board)
        self.state.param.watch(self._changed, list(self.state.settings()))
        if "position" in self.state.param:
            self._board.param.watch(lambda event: self.state.set(position=event.new), "position")

    # What a subclass defines.

    def controls(self) -> Sequence[Item | None]:
        """The sidebar, for the current state and scene."""
        raise NotImplementedError

    def beside(self) -> Sequence[Item | None]:
        """Controls that stand next to the plot with the `editable` layer."""
        return []

    def slider_values(self) -> Mapping[str, Any]:
        """The script's constants that follow the frame on screen, by name."""
        return {}

    def exports(self) -> Sequence[Item | None]:
        """The entries of the Export menu. They describe the scene, and are asked for only if there is one."""
        return []

    def actions(self) -> Sequence[Item]:
        """Buttons beside the Export menu. Called only when there is a scene."""
        return []

    def offered(self) -> list[str]:
        """The keys of the views that apply to the current state."""
        return [key for key, view in self.views.items() if view.applies(self.state)]

    def settings(self) -> Settings:
        """What a view is computed from. Its library calls are redone only if their own arguments change."""
        return self.state.settings().without("position", "preset")

    def field_of(self, error: ValueError) -> str | None:
        """The key of the control that `error` belongs beside: by default, the argument that it names."""
        return getattr(error, "argument", None)

    def explain(self, error: ValueError) -> str:
        """The library's message, in the words of the controls."""
        return worded(error, self.glossary)

    def choose_view(self, view: str) -> None:
        """The user chose a tab. Each kind of player keeps its own position."""
        if "position" not in self.state.param:
            self.state.set(view=view)
            return
        self._positions[self.views[self.state.view].player] = self.state.position
        self.state.set(view=view, position=self._positions.get(self.views[view].player, 1.0))

    def edited(self, x: Array, y: Array) -> None:
        """The user dragged, added or deleted a point of the `editable` layer."""

    # What a subclass uses.

    def field(self, name: str, /, **spec: Any) -> Item:
        """The control for a field. `spec` may set label, help, span, marks, options, columns or bare."""
        return form.control(
            self.state.param[name],
            getattr(self.state, name),
            lambda value: self.state.set(**{name: value}),
            **spec,
        )

    def run_task(self, make: Callable[[Job], Any], then: Callable[[Any], object]) -> None:
        """Run `make(job)` on the worker, without cancelling the view, and pass its value to `then`."""
        self._after_task = then
        self._tasks.request(make, keep=False)

    def download(self, label: str, filename: str, make: Callable[[Job], str | bytes], help: str = "") -> Item:
        button = form.button(
            label,
            lambda: self.run_task(make, lambda content: self._toolbar.download(filename, content)),
            help,
        )
        return replace(button, key=f"download:{filename}")  # a label may change while a click is on its way

    def notify(self, text: str) -> None:
        """Show a notice until the user dismisses it or changes a setting."""
        self._notice = text
        self.redraw()

    @property
    def board(self) -> Board:
        """The plots. The page keeps their zoom in its link."""
        return self._board

    # Life cycle.

    @property
    def result(self) -> Any:
        """The result for the current settings. Reading it waits until it is ready.

        Raises
        ------
        ValueError
            If the library refuses the settings.
        """
        self.start()
        self._channel.wait()
        if self._status.error:
            raise self._status.error
        return self.scene and self.scene.result

    def script(self) -> str:
        """Python that computes and draws what the lab shows, once the work under way has ended.

        Returns
        -------
        str
            A script that needs only psdviz, and any file that was uploaded.
        """
        self.start()
        self._channel.wait()
        return self._script_on_screen()

    def html(self) -> str:
        """What the lab shows as one page that works offline, once the work under way has ended.

        Returns
        -------
        str
            HTML that holds its scripts and every frame of the slider. Save it as UTF-8.

        Raises
        ------
        ValueError
            If the library refuses the settings.
        """
        _ = self.result
        return self._page_on_screen()()

    def keep(self, label: str = "") -> None:
        """Hold the result for the current settings under later ones, as the Keep button does.

        Parameters
        ----------
        label : str, optional
            By default, the settings that tell it from the others.

        Raises
        ------
        ValueError
            If the library refuses the settings, or four results are kept already.
        """
        if "ghosts" not in self.state.param:
            raise ValueError(f"A {type(self).__name__} keeps no results.")
        if not session_document():
            _ = self.result
        self.state.set(ghosts=ghosts.keeping(self.state, self.settings(), label))

    def plots(self) -> pn.Column:
        """The lab without its sidebar, to put beside widgets of your own.

        Returns
        -------
        panel.Column
            The tabs, the status line and the plots.
        """
        self.__panel__()
        return _layout(self._toolbar, self._board)

    def _page_on_screen(self) -> Callable[[], str]:
        """What writes the page is slow, so it is kept apart from reading the lab, which must be done now."""
        scene: Any = self.scene
        words = (
            self.views[scene.settings.view],
            [*filter(None, self.state.traits(scene.settings).values())],
        )
        board = self._board
        return partial(standalone.page, scene, *words, self._script_on_screen(), board.position, board.zoom)

    def _script_on_screen(self) -> str:
        if self.scene is None:
            return "# There is no result yet."
        script = write_script(self.scene.calls, self.scene.figures, self.slider_values())
        if self.scene.finished:
            return script
        return f"# {UNFINISHED} This script runs each step that was begun to its end.\n{script}"

    def __panel__(self) -> pn.Column:
        notebook.prepare()
        self.start()
        if not session_document():
            # Updates that are sent before a cell's output is drawn would be lost.
            self._channel.wait()
        return self._layout

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.__panel__()._repr_mimebundle_(include, exclude)

    def start(self) -> None:
        if not self._active:
            self._active = True
            self._changed()

    def stop(self) -> None:
        """Stop all work, as when the lab's tab is left or closed."""
        self._active = False
        self._previews.release()
        self._previews.end()
        self._channel.cancel()
        self._tasks.cancel()

    def redraw(self) -> None:
        error = self._status.error
        items = self.arrange([item for item in self.controls() if item])
        problems = {self.field_of(error): self.explain(error)} if isinstance(error, ValueError) else {}
        if self.scene and self.scene is self._status.value:
            problems.update(self.scene.problems.items())
        beside = {key: text for key, text in problems.items() if key}
        self._sidebar.display(items, beside)
        self._beside.display(self.beside(), beside)
        self._board.has_beside = bool(self._beside.items)
        self._draw_toolbar()

    def _changed(self, *events: Any) -> None:
        if events:
            self._notice = ""
        if not self._active:
            return
        if self.state.view not in self.offered():
            self.state.view = self.offered()[0]
            return
        if self._stopped and events and all(event.name == "position" for event in events):
            self._board.position = self.state.position  # looking at another frame resumes nothing
            self.redraw()
            return
        self._stopped = False
        self._board.position = getattr(self.state, "position", 1.0)
        self._channel.request(run_view, self.views[self.state.view], self.settings())
        self.redraw()

    def _collect(self) -> None:
        self._channel.collect()
        self._tasks.collect()
        self._previews.collect()

    def _hold(self, held: dict[str, Any] | None) -> None:
        """Preview the settings that letting go would bring."""
        if held is None:
            self._previews.release()
            job = self._channel.job
            if job is None or (job.status is self._status and (self._status.value or self._status.error)):
                self._previews.end()  # nothing has changed, or its result is here already
            self._draw_toolbar()
            return
        view = self.views[self.state.view]
        try:
            with self.state.supposing() as changes:
                self._act(held)
        except ValueError:
            changes = {}
        # After an error or a change of view, the plots on screen may be of another kind.
        if view.preview and self.scene and changes and self._is_kin(self.scene.settings):
            settings = Settings({**self.settings(), **changes, "position": self._board.position})
            self._previews.request(view.preview, settings, self.scene)
        else:
            self._previews.decline()

    def _is_kin(self, shown: Settings) -> bool:
        """Whether these settings differ from the present ones in no choice."""
        choices = [
            name
            for name, declared in self.state.param.objects(False).items()
            if isinstance(declared, param.Selector)
        ]
        return all(shown[name] == getattr(self.state, name) for name in choices if name in shown)

    def _act(self, message: dict[str, Any]) -> None:
        if "edited" in message:
            self.edited(*np.array(message["edited"], dtype=float))
        elif "handle" in message:
            self._board.receive(message)
        elif (item := self._sidebar.items.get(message["key"])) and item.kind == "slider" and item.handle:
            item.handle(message["value"])

    def _view_updated(self, status: Status) -> None:
        self._status = status
        if status.error and not isinstance(status.error, ValueError):
            logging.getLogger("psdviz").error("A computation failed", exc_info=status.error)
        fresh = status.value is not None and status.value is not self.scene
        if fresh:
            self._board.display(status.value, status.done)
            self.scene = status.value
        elif status.error:
            self._drop_older_charts()
        if status.value is not None or status.error:
            self._previews.end()
        self._board.dimmed = status.value is None
        self.redraw() if fresh or status.done else self._draw_toolbar()

    def _drop_older_charts(self) -> None:
        """Those that stood in for the charts of an unfinished scene, which will now never come."""
        if self.scene and self._board.scene and list(self._board.scene.cards) != list(self.scene.cards):
            self._board.display(self.scene)

    def _task_updated(self, status: Status) -> None:
        if not status.done:
            self._draw_toolbar()
            return
        self._tasks.cancel()
        error = status.error
        self._notice = self.explain(error) if isinstance(error, ValueError) else str(error or "")
        if self._after_task and not status.error:
            self._after_task(status.value)
        self.redraw()

    def _edited(self, x: Array, y: Array) -> None:
        before = self.settings()
        try:
            self.edited(x, y)
        except ValueError as error:
            self.notify(str(error))
        if self.scene and self.settings() == before:
            self._board.display(self.scene)  # puts the points back

    def _save_page(self) -> None:
        write = self._page_on_screen()
        self.run_task(lambda job: write(), partial(self._toolbar.download, PAGE_FILE))

    def _stop_work(self) -> None:
        self._channel.cancel()
        self._tasks.cancel()
        self._previews.end()
        self._stopped = not self._status.done
        self._drop_older_charts()
        self._draw_toolbar()

    def _verdict(self) -> Verdict:
        status = self._status
        if self._board.previewing:
            return self._previews.verdict
        if status.error:
            kept = "No result"
            if self.scene and self.scene.result is not None:
                kept = "Unfinished" if status.value else "Showing the last result"
            if isinstance(status.error, ValueError):
                return Verdict("bad", kept, self.explain(status.error))
            return Verdict("bad", kept, f"psdviz failed: {status.error!r}")
        if self._stopped:
            shown = "unfinished" if status.value else "from earlier settings"
            return Verdict("warning", "Stopped", f"What is shown is {shown}." if self.scene else "")
        if status.value is None:
            return Verdict("info", "Working", status.message)
        return status.value.verdict

    def _draw_toolbar(self) -> None:
        task = self._tasks.job
        running = task.status if task else None if self._status.done or self._stopped else self._status
        self._board.busy = running is not None
        line = self._verdict().on_screen() | {"progress": running and running.fraction}
        show_script = form.button(
            "Copy as Python",
            lambda: self._toolbar.tell("script", text=self._script_on_screen()),
            "A script that reproduces this view.",
        )
        save_page = form.button(
            "This view, as HTML", self._save_page, "One file that works offline, slider and all."
        )
        export = form.pausing(
            form.menu("Export", *((*self.exports(), save_page) if self.scene else ()), show_script)
        )
        actions = [*self.actions(), *compare.buttons(self)] if self.scene else []
        self._toolbar.display(
            [
                *self._tabs.items(self.offered(), self.state.view),
                form.row(*map(form.pausing, actions), export),
                Item(
                    "status",
                    "status",
                    line,
                    lambda _: self._changed() if self._stopped else self._stop_work(),
                ),
                Item("notice", "notice", {"text": self._notice}, lambda _: self.notify(""))
                if self._notice
                else None,
            ]
        )


def _layout(*parts: Any) -> pn.Column:
    sheets = [asset("lab.css")] if len(parts) > 2 else [asset("lab.css", "plots.css")]
    return pn.Column(*parts, sizing_mode="stretch_width", margin=0, stylesheets=sheets)
