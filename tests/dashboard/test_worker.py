import threading

import numpy as np
import pytest

from psdviz.dashboard import open_pages
from psdviz.dashboard.cache import Cache, size_of
from psdviz.dashboard.worker import Worker

PATIENCE = 60


def listener():
    return lambda: None


def until(event, job):
    while not event.wait(0.005):
        job.progress(0.5, "waiting")
    return "released"


def double(value, job):
    return 2 * value


def finished(job):
    assert job.finished.wait(PATIENCE)
    return job.status


def test_identical_requests_are_computed_once():
    worker, release, calls = Worker(), threading.Event(), []

    def counted(job):
        calls.append(1)
        return until(release, job)

    first, second = worker.join(listener(), counted), worker.join(listener(), counted)
    release.set()
    assert finished(first).value == finished(second).value == "released"
    assert worker.join(listener(), counted).status.value == "released"
    assert calls == [1]


def test_a_job_stops_when_its_last_listener_leaves():
    worker, never, one, other = Worker(), threading.Event(), listener(), listener()
    job = worker.join(one, until, never)
    worker.join(other, until, never)
    worker.leave(job, one)
    assert list(worker.jobs.values()) == [job]
    assert not job.finished.wait(0.1)
    worker.leave(job, other)
    assert not finished(job).done
    assert worker.jobs == {}


def test_quick_requests_do_not_wait_for_heavy_ones():
    worker, release = Worker(turns=1), threading.Event()
    heavy = [worker.join(listener(), lambda job: until(release, job)) for _ in range(3)]
    assert [finished(worker.join(listener(), double, value)).value for value in range(5)] == [0, 2, 4, 6, 8]
    assert not any(job.finished.is_set() for job in heavy)
    release.set()
    assert all(finished(job).done for job in heavy)


def test_a_shared_step_is_taken_over_when_its_job_is_cancelled():
    worker, release, started, leaver = Worker(), threading.Event(), threading.Event(), listener()

    def step(job):
        started.set()
        return until(release, job)

    first = worker.join(leaver, lambda job: job.once(step))
    assert started.wait(PATIENCE)
    asked, claim = threading.Event(), worker.claim
    worker.claim = lambda key: claim(key) or asked.set()
    second = worker.join(listener(), lambda job: job.once(step))
    assert asked.wait(PATIENCE)
    worker.leave(first, leaver)
    finished(first)
    release.set()
    assert finished(second).value == "released"


def test_an_error_reaches_the_listener_and_is_not_cached():
    worker = Worker()
    assert isinstance(finished(worker.join(listener(), double, None)).error, TypeError)
    assert worker.cache.bytes == 0


def test_the_cache_forgets_what_was_used_longest_ago():
    cache = Cache(max_bytes=2_500_000)
    cache["a"], cache["b"] = np.ones(125_000), np.ones(125_000)
    cache["a"]
    cache["c"], cache["huge"] = np.ones(125_000), np.ones(10**6)
    assert cache["a"].size == cache["c"].size
    for key in ("b", "huge"):
        with pytest.raises(KeyError):
            cache[key]


def test_the_cache_shrinks_once_the_last_page_has_closed(monkeypatch):
    worker = Worker()
    monkeypatch.setattr(open_pages, "WORKER", worker)
    monkeypatch.setattr(open_pages.threading.Timer, "start", lambda timer: timer.function())
    for key in range(4):
        worker.cache[key] = np.ones(10**6)
    for page in "ab":
        open_pages.add(page)
    open_pages.remove("a")
    assert worker.cache.bytes > 32e6
    open_pages.remove("b")
    assert 8e6 < worker.cache.bytes <= open_pages.IDLE_BYTES


def test_a_size_follows_views_and_containers():
    assert 8e6 < size_of({"nested": [np.ones(10**6)[:3]]}) < 8.1e6
