"""Where a lab may change what it shows: a server's session, or a notebook's event loop.

Bokeh may run a session's code on any thread, so a request's thread says nothing of the loop.
"""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Protocol

import panel as pn
from bokeh.document import Document

from psdviz.dashboard.batch import batch

Callback = Callable[[], object]


class Host(Protocol):
    def call(self, callback: Callback, delay: float = 0.0) -> None:
        """Run `callback` where it may change the lab, after `delay` seconds. Any thread may ask."""


class EventLoop:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    def call(self, callback: Callback, delay: float = 0.0) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._loop.call_later, delay, callback)


class Session:
    """Make it in the session's own code. Calls wait for the page to load, as Panel drops earlier changes."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._loop: EventLoop | None = None
        self._early: list[tuple[Callback, float]] = []
        self._lock = threading.Lock()
        pn.state.onload(partial(document.add_next_tick_callback, self._find_loop))  # type: ignore[arg-type]

    def call(self, callback: Callback, delay: float = 0.0) -> None:
        with self._lock:
            if self._loop is None:
                self._early.append((callback, delay))
            else:
                # By way of the loop: before 3.10, Bokeh's current document is one global for all threads.
                self._loop.call(partial(self._enter, callback), delay)

    async def _find_loop(self) -> None:
        """A coroutine runs on the server's loop, whichever thread runs plain callbacks."""
        with self._lock:
            self._loop = EventLoop(asyncio.get_running_loop())
        while self._early:
            self.call(*self._early.pop(0))

    def _enter(self, callback: Callback) -> None:
        if self.document.session_context:  # or else the tab was closed meanwhile
            self.document.add_next_tick_callback(batch()(callback))  # type: ignore[arg-type]


def session_document() -> Document | None:
    """That of the server's session whose code is running. Such code must never wait."""
    document = pn.state.curdoc
    return document if document and document.session_context else None


def current_host(last: Host | None) -> Host | None:
    """The host of the code that is running, or else the `last` one. A plain script has none."""
    if document := session_document():
        return last if isinstance(last, Session) and last.document is document else Session(document)
    try:
        return EventLoop(asyncio.get_running_loop())
    except RuntimeError:
        return last
