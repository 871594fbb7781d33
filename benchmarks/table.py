"""One row of the benchmark table, and how a time is taken."""

import statistics
import time
import tracemalloc
from dataclasses import dataclass

HEADER = "| What | psdviz | Baseline | Ratio | Target | Note |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    """`ours` and `baseline` are seconds from the same run. `note` holds accuracy, memory or the like."""

    what: str
    ours: float
    against: str = ""
    baseline: float | None = None
    target: str = ""
    note: str = ""

    def __str__(self):
        """A line of a Markdown table."""
        baseline = ratio = ""
        if self.baseline is not None:
            baseline, gain = f"{self.against}: {duration(self.baseline)}", self.baseline / self.ours
            factor = max(gain, 1 / gain)
            ratio = f"{factor:,.{1 if factor < 20 else 0}f}× {'faster' if gain >= 1 else 'slower'}"
        cells = [self.what, duration(self.ours), baseline, ratio, self.target, self.note]
        return f"| {' | '.join(cells)} |"


def duration(value):
    return f"{value:.3g} s" if value >= 0.9995 else f"{1000 * value:.3g} ms"


def peak_megabytes(call):
    """The most memory that Python and NumPy held for `call` at once."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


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


def tenfold(what, usual, large, target=""):
    """The cost of `large`, which is ten times the size of `usual`."""
    note = f"peak memory {peak_megabytes(large):.0f} MB against {peak_megabytes(usual):.0f} MB"
    return Row(what, seconds(large, 3), "a tenth of it", seconds(usual), target, note)
