"""The `progress` argument of long calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[[float, str], object]
Progress: TypeAlias = Report | bool | None


def silent(fraction: float, message: str) -> None:
    """Report to nobody."""


@contextmanager
def reporting(progress: Progress) -> Iterator[Report]:
    """A callable for `progress`: the user's own, a bar for True, and nothing for None."""
    if callable(progress):
        yield lambda fraction, message: progress(min(max(float(fraction), 0.0), 1.0), message)
    elif not progress:
        yield silent
    else:
        from tqdm import tqdm

        # A notebook paints the error stream red.
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        with tqdm(total=1.0, file=stream, bar_format="{percentage:3.0f}% |{bar:20}| {desc}") as bar:

            def draw(fraction: float, message: str) -> None:
                bar.set_description_str(message, refresh=False)
                bar.update(min(fraction, 1.0) - bar.n)

            yield draw


def part(report: Report, start: float, end: float) -> Report:
    """The report of a step that takes the whole from `start` to `end`."""
    return lambda fraction, message: report(start + fraction * (end - start), message)
