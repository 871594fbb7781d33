"""A lab's link to the worker. A request cancels the last one, and its status arrives on the event loop."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import panel as pn
from panel.io.state import set_curdoc

from psdviz.dashboard.batch import batch
from psdviz.dashboard.worker import WORKER, Job, Status

PROGRESS_EVERY = 0.15  # seconds between reports that bring nothing to draw


class Channel:
    def __init__(self, deliver: Callable[[Status], object]) -> None:
        self.job: Job | None = None
        self._deliver = deliver
        self._delivered: Status | None = None
        self._scheduled = False
        self._last = 0.0
        self._lock = threading.RLock()  # Jupyter may handle a control on another thread than its loop's
        self._document = pn.state.curdoc if pn.state.curdoc and pn.state.curdoc.session_context else None
        self._loop = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        if self._document and not pn.state.loaded:
            # Panel drops changes that are made while the page loads, so deliver nothing until it has loaded.
            self._scheduled = True
            pn.state.onload(self._collect)

    @property
    def served(self) -> bool:
        """Whether this is a server's session, which must never wait."""
        return self._document is not None

    def request(self, function: Callable[..., Any], *args: Hashable, keep: bool = True) -> None:
        if self.job and self.job.key == (function, *args):
            return
        with self._lock:
            self.cancel()
            self._delivered = None
            self.job = WORKER.join(self._on_update, function, *args, keep=keep)
            if self._loop and self.served and not self.job.status.done:
                # Report only after a delay, so that a quick result needs no "Working" message before it.
                self._last = time.monotonic()
                self._loop.call_later(PROGRESS_EVERY, self._schedule)
            else:
                self._flush()

    def cancel(self) -> None:
        if self.job:
            WORKER.leave(self.job, self._on_update)
        self.job = None

    def wait(self) -> None:
        if self.job:
            self.job.finished.wait()
            self._flush()

    def _on_update(self) -> None:
        job, seen = self.job, self._delivered
        if job is None:
            return
        quiet = not job.status.done and job.status.value is (seen and seen.value)
        if not quiet or time.monotonic() - self._last >= PROGRESS_EVERY:
            self._schedule()

    def _schedule(self) -> None:
        # A plain script has no loop: it collects the status by calling `wait`.
        if not self._scheduled and self._loop and not self._loop.is_closed():
            self._scheduled = True
            self._loop.call_soon_threadsafe(self._enter_session)

    def _enter_session(self) -> None:
        if self._document and self.job:
            self._document.add_next_tick_callback(self._collect)
        else:
            self._collect()

    def _collect(self) -> None:
        self._scheduled = False
        self._flush()

    def _flush(self) -> None:
        self._last = time.monotonic()
        with self._lock:
            if self.job is None or (status := self.job.status) is self._delivered:
                return
            self._delivered = status
            if self._document is None:
                self._deliver(status)
            else:
                with set_curdoc(self._document), batch():
                    self._deliver(status)
