"""Rough pictures that follow a slider, a wall or a spike while it is held (see assets/live.js).

A preview is no scene. It changes no setting, so it reaches no link, no export and no step of the history.
"""

import logging
from collections.abc import Callable

from psdviz.dashboard.board import Board
from psdviz.dashboard.channel import Channel
from psdviz.dashboard.packing import encode, pack
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.state import Settings
from psdviz.dashboard.view import Preview, View, run_view
from psdviz.dashboard.worker import Job, Status

NO_VERDICT = Verdict("info", "Preview", "This is a rough picture, whose error is not checked.")
_BLANK = encode({"cards": []}, b"")


class Previews:
    """The browser asks for one at a time, so every request gets an answer, if only an empty one."""

    def __init__(self, board: Board, on_change: Callable[[], object], explain: Callable[..., str]) -> None:
        self.held = False
        self._board, self._on_change, self._explain = board, on_change, explain
        self._channel = Channel(self._updated)
        self._ahead = Channel(lambda status: None)
        self._settings = Settings({})
        self._refusal = ""
        self._spent = 0.0

    @property
    def verdict(self) -> Verdict:
        return Verdict("info", "No preview", self._refusal) if self._refusal else NO_VERDICT

    def request(self, preview: Preview, settings: Settings, shown: Scene) -> None:
        self.held, self._settings = True, settings
        self._ahead.cancel()
        self._channel.cancel()
        if not self._board.previewing:
            self._board.previewing = True
            self._on_change()
        # A drag takes its turns as one job would. As many fresh ones, it would always go first.
        self._channel.request(_drawn, preview, settings, shown, keep=False, spent=self._spent)

    def rest(self, view: View) -> None:
        """The hand is still, and may let go here. So the true result is begun, for the lab to take over."""
        if self.held:
            self._ahead.request(run_view, view, self._settings.without("position"))

    def decline(self) -> None:
        self._board.preview(_BLANK)

    def release(self) -> None:
        """The last picture stays until `end`."""
        self.held, self._spent = False, 0.0
        self._ahead.cancel()
        self._channel.cancel()

    def end(self) -> None:
        """The scene on the board may be shown again, unless the hand still holds on."""
        if not self.held:
            self._board.previewing, self._refusal = False, ""

    def collect(self) -> None:
        self._channel.collect()

    def _updated(self, status: Status) -> None:
        if not status.done:
            return
        self._spent = self._channel.job.seconds_run if self._channel.job else 0.0
        error = status.error
        if error and not isinstance(error, ValueError):
            logging.getLogger("psdviz").error("A preview failed", exc_info=error)
        self._board.preview(_BLANK if error else status.value)
        refusal = "" if error is None else self._explain(error)
        if refusal != self._refusal:
            self._refusal = refusal
            self._on_change()


def _drawn(preview: Preview, settings: Settings, shown: Scene, job: Job) -> bytes:
    numbers = bytearray()
    cards = [pack(chart, numbers) for chart in preview(settings, Record(job, settings), shown)]
    job.progress(1, "")  # which counts the time that it took
    return encode({"cards": cards}, bytes(numbers))
