"""Keep BLAS on one thread: on matrices of a few hundred rows its threads cost more than they give."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from typing import Any

from threadpoolctl import ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """Some libraries have one limit for the process, and others have one for each thread.

    So each thread sets its own. If the first leaves before the others, it leaves a shared limit behind,
    which the last one lifts.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._controller: Any = None
        self._shared: Any = None
        self._own: dict[int, Any] = {}
        self._depth: dict[int, int] = {}

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._lock:
            if thread not in self._depth:
                self._own[thread] = self._limit().__enter__()
            self._depth[thread] = self._depth.get(thread, 0) + 1

    def __exit__(self, *exception: object) -> None:
        thread = threading.get_ident()
        with self._lock:
            self._depth[thread] -= 1
            if self._depth[thread]:
                return
            first = thread == next(iter(self._depth))
            del self._depth[thread]
            self._own.pop(thread).__exit__(*exception)
            if self._depth and first and not self._shared:
                self._shared = _on_passing_thread(self._limit)
            elif self._shared and not self._depth:
                _on_passing_thread(self._shared.restore_original_limits)
                self._shared = None

    def _limit(self) -> Any:
        self._controller = self._controller or ThreadpoolController()
        return self._controller.limit(limits=1, user_api="blas")


def _on_passing_thread(action: Callable[[], Any]) -> Any:
    """The thread that sets a shared limit owns it while it lives, and threadpoolctl ignores all others."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


one_blas_thread = _OneBlasThread()
