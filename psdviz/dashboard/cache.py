"""Finished work, kept within a budget of memory."""

import gc
import sys
import threading
from collections import OrderedDict
from collections.abc import Hashable
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

MAX_BYTES = 128 * 2**20
MAX_COUNTED = 50_000  # objects per entry; enough, since most of a result is a few large arrays


class Cache:
    """Forgets the entries that were used longest ago."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.max_bytes = max_bytes
        self.bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, key: Hashable) -> Any:
        with self._lock:
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def __setitem__(self, key: Hashable, value: Any) -> None:
        size = size_of((key, value))
        if size > self.max_bytes:
            return
        with self._lock:
            self.bytes += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
        self.shrink(self.max_bytes)

    def shrink(self, max_bytes: int) -> None:
        with self._lock:
            while self.bytes > max_bytes:
                self.bytes -= self._entries.popitem(last=False)[1][1]


def size_of(root: object) -> int:
    """About how many bytes `root` keeps alive, not counting code."""
    seen, queue, total = {id(root)}, [root], 0
    for item in queue:
        total += sys.getsizeof(item)
        for part in [item.base] if isinstance(item, np.ndarray) else gc.get_referents(item):
            code = isinstance(part, type | ModuleType | FunctionType | BuiltinFunctionType)
            if not code and id(part) not in seen and len(seen) < MAX_COUNTED:
                seen.add(id(part))
                queue.append(part)
    return total
