"""A lab's link to the worker. A request cancels the last one, and is answered in the host that made it."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any

from psdviz.dashboard.hosts import Host, current_host, session_document
from psdviz.dashboard.worker import WORKER, Job, Status

PROGRESS_EVERY = 0.15  # seconds between reports that bring nothing to draw


class Channel:
    def __init__(self, deliver: Callable[[Status], object]) -> None:
        self.job: Job | None = None
        self._deliver = deliver
        self._delivered: Status | None = None
        self._host: Host | None = None
        self._scheduled = False
        self._last = 0.0
        self._lock = threading.RLock()  # a notebook runs its cells and its controls on different threads

    def request(self, function: Callable[..., Any], *args: Hashable, **terms: Any) -> None:
        """`terms` are those of `Worker.join`."""
        if self.job and self.job.key == (function, *args):
            return
        with self._lock:
            self.cancel()
            self._host, self._delivered, self._scheduled = current_host(self._host), None, False
            self._last = time.monotonic()
            self.job = WORKER.join(self._on_update, function, *args, **terms)
            if self._host and session_document() and not (self.job.status.done or self.job.status.value):
                # Report only after a delay, so that a quick result needs no "Working" message before it.
                self._host.call(self.collect, PROGRESS_EVERY)
            else:
                self.collect()

    def cancel(self) -> None:
        with self._lock:
            if self.job:
                WORKER.leave(self.job, self._on_update)
            self.job = None

    def wait(self) -> None:
        if job := self.job:
            job.finished.wait()
            self.collect()

    def collect(self) -> None:
        """Deliver the job's status, if it is new. If it cannot be shown, deliver that error."""
        with self._lock:
            self._scheduled, self._last = False, time.monotonic()
            if self.job is None or (status := self.job.status) is self._delivered:
                return
            self._delivered = status
            try:
                self._deliver(status)
            except Exception as error:
                self.cancel()
                self._deliver(Status(error=error, done=True))

    def _on_update(self) -> None:
        """On the job's thread. Without a host, the status stays until `collect` is called."""
        job, seen = self.job, self._delivered
        if job is None or self._host is None or self._scheduled:
            return
        quiet = not job.status.done and job.status.value is (seen and seen.value)
        if not quiet or time.monotonic() - self._last >= PROGRESS_EVERY:
            self._scheduled = True
            self._host.call(self.collect)
