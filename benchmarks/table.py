"""One row of the benchmark table, and how a time is taken."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`ours` and `baseline` are seconds from the same run. `note` holds accuracy, memory or the like."""

    what: str
    ours: float
    against: str = ""
    baseline: float | None = None
    target: str = ""
    note: str = ""


def seconds(call, repeats=5):
    """The median wall time of `call`, after one run to warm up unless it is run only once."""
    if repeats > 1:
        call()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
