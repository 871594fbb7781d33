"""Count the open pages, and give memory back when the last one closes."""

import ctypes
import gc
import threading
from contextlib import suppress

from psdviz.dashboard.worker import WORKER

IDLE_BYTES = 16 * 2**20  # of the cache, kept for the next visitor
RELEASE_AFTER = 3.0  # seconds for cancelled work to stop, and for a page that reloads to come back
M_ARENA_MAX = -8  # from malloc.h

_pages: set[object] = set()


def use_one_heap() -> None:
    """Threads that start from now on share the heaps that exist.

    glibc would give each its own, up to eight for each core, and never return the free end of those.
    """
    with suppress(OSError):
        ctypes.CDLL("libc.so.6").mallopt(M_ARENA_MAX, 1)


def add(page: object) -> None:
    use_one_heap()
    _pages.add(page)


def remove(page: object) -> None:
    _pages.discard(page)
    if not _pages:
        timer = threading.Timer(RELEASE_AFTER, _release)
        timer.daemon = True
        timer.start()


def _release() -> None:
    if _pages:
        return
    WORKER.cache.shrink(IDLE_BYTES)
    gc.collect()
    # glibc keeps freed memory until it is asked for it. Other systems have no such call.
    with suppress(OSError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
