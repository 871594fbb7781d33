"""Work off the event loop, shared fairly among visitors.

Each job has a thread, but only a few hold a turn at once. A job offers its turn whenever it reports
progress, and the job that has had the least time goes next: a quick request never waits behind a heavy one.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from psdviz._core.threads import one_blas_thread
from psdviz.dashboard.cache import Cache

TURNS = 2  # jobs that run at once; under the GIL, more would slow each other and the event loop
SLICE = 0.25  # seconds that a job may be ahead of a waiting one before it gives way
POLL = 0.02  # seconds between looks at a step that another job is computing


class Cancelled(BaseException):
    """Nobody waits for this job any more. Not an Exception, so that no handler on the way up swallows it."""


@dataclass(frozen=True)
class Status:
    """Where a job stands. Until it is `done`, `value` is its latest partial result."""

    fraction: float = 0.0
    message: str = ""
    value: Any = None
    error: Exception | None = None
    done: bool = False


class Job:
    """What a computation is handed: a way to report, to show partial results, and to share steps."""

    def __init__(self, worker: "Worker", key: Hashable, keep: bool = True, spent: float = 0.0) -> None:
        self.key, self.keep = key, keep
        self.status = Status()
        self.finished = threading.Event()
        self.listeners: list[Callable[[], object]] = []
        self.seconds_run = spent
        self._worker = worker
        self.resumed_at = time.monotonic()

    def progress(self, fraction: float, message: str) -> None:
        """Pass this as a library call's `progress`. It raises once the job is cancelled."""
        self.update(fraction=fraction, message=message)
        self._checkpoint()

    def show(self, partial: Any) -> None:
        self.update(value=partial)
        self._checkpoint()

    def once(self, function: Callable[..., Any], *args: Hashable, **observers: Any) -> Any:
        """`function(*args, job)`, computed once for all visitors. `observers` must not change its value."""
        worker, key = self._worker, (function, *args)
        while not worker.claim(key):
            worker.give_turn(self)
            time.sleep(POLL)
            worker.take_turn(self)
        try:
            with suppress(KeyError):
                return worker.cache[key]
            value = function(*args, self, **observers)
            if self.keep:
                worker.cache[key] = value
            return value
        finally:
            worker.claimed.discard(key)

    def update(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)
        for listener in list(self.listeners):
            listener()

    def _checkpoint(self) -> None:
        """Stop if nobody listens any more, and give way to a waiting job that has run for less time."""
        now = time.monotonic()
        self.seconds_run, self.resumed_at = self.seconds_run + now - self.resumed_at, now
        if not self.listeners or any(
            other.seconds_run + SLICE < self.seconds_run for other in list(self._worker.waiting)
        ):
            self._worker.give_turn(self)
            self._worker.take_turn(self)


class Worker:
    def __init__(self, turns: int = TURNS) -> None:
        self.cache = Cache()
        self.claimed: set[Hashable] = set()
        self.waiting: list[Job] = []
        self.jobs: dict[Hashable, Job] = {}
        self._running: set[Job] = set()
        self._turns = turns
        self._changed = threading.Condition()

    def join(
        self, listener: Callable[[], object], function: Callable[..., Any], *args: Hashable, **terms: Any
    ) -> Job:
        """The job for `function(*args, job)`: finished if it is cached, shared if it is under way.

        With `keep=False` it leaves nothing in the cache. `spent` is the time that it counts as having run.
        """
        key = (function, *args)
        with self._changed:
            job = self.jobs.get(key)
            if job is None:
                job = Job(self, key, **terms)
                with suppress(KeyError):
                    job.status = Status(1.0, value=self.cache[key], done=True)
                    job.finished.set()
                    return job
                self.jobs[key] = job
                threading.Thread(target=self._run, args=(job, function, args), daemon=True).start()
            job.listeners.append(listener)
        return job

    def leave(self, job: Job, listener: Callable[[], object]) -> None:
        """The job stops at its next report, unless someone else still listens."""
        with self._changed:
            if listener in job.listeners:
                job.listeners.remove(listener)
            if not job.listeners:
                self._forget(job)

    def claim(self, key: Hashable) -> bool:
        """Reserve a shared step. False means that another job is computing it."""
        with self._changed:
            free = key not in self.claimed
            self.claimed.add(key)
            return free

    def take_turn(self, job: Job) -> None:
        def next_up() -> bool:
            return len(self._running) < self._turns and job is min(
                self.waiting, key=lambda other: other.seconds_run
            )

        with self._changed:
            self.waiting.append(job)
            self._changed.wait_for(lambda: not job.listeners or next_up())
            self.waiting.remove(job)
            self._changed.notify_all()
            if not job.listeners:
                raise Cancelled
            self._running.add(job)
            job.resumed_at = time.monotonic()  # time spent waiting does not count as time run

    def give_turn(self, job: Job) -> None:
        with self._changed:
            self._running.discard(job)
            self._changed.notify_all()

    def _run(self, job: Job, function: Callable[..., Any], args: tuple[Hashable, ...]) -> None:
        with suppress(Cancelled), self._turn(job), one_blas_thread:
            try:
                value = function(*args, job)
            except Exception as error:
                job.update(error=error, done=True)
            else:
                job.update(fraction=1.0, value=value, done=True)
                if job.keep:
                    self.cache[job.key] = value

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        try:
            self.take_turn(job)
            yield
        finally:
            self.give_turn(job)
            with self._changed:
                self._forget(job)
            job.finished.set()

    def _forget(self, job: Job) -> None:
        if self.jobs.get(job.key) is job:
            del self.jobs[job.key]
        self._changed.notify_all()


WORKER = Worker()
