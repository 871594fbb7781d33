"""A study runs one task over many cases, here or on an executor, and collects a table."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar

from psdviz._core.checks import InputError
from psdviz._core.fingerprint import fingerprint
from psdviz._core.messages import plain
from psdviz._core.progress import Progress, Report, reporting, silent

if TYPE_CHECKING:
    import pandas as pd

MAX_CASES = 20_000

Case = TypeVar("Case")
Row: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Study:
    """The rows of a sweep, in the order of its cases.

    Attributes
    ----------
    kind : str
        Which study it is. `psdviz.plot` draws it accordingly.
    rows : tuple of mapping
        The results; `table` has them as a DataFrame.
    done, total : int
        How many cases have finished, and how many there are.
    details : mapping
        What holds for all rows.
    finished : mapping
        The rows of each finished case, by its number.
    """

    kind: str
    rows: tuple[Row, ...]
    done: int
    total: int
    details: Mapping[str, Any] = field(default_factory=dict)
    finished: Mapping[int, Sequence[Row]] = field(default_factory=dict, compare=False)
    # Of the task and its cases, by which a resumed study is known for the same.
    _work: str = field(default="", compare=False)

    @property
    def complete(self) -> bool:
        return self.done == self.total

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            [
                {key: plain(value) if isinstance(value, str) else value for key, value in row.items()}
                for row in self.rows
            ]
        )

    def __repr__(self) -> str:
        columns = ", ".join(self.rows[0]) if self.rows else "no rows"
        return f"Study({self.kind!r}, {self.done} of {self.total} cases: {columns})"


class Running(TypedDict, total=False):
    """How to run a study."""

    executor: Executor | None
    progress: Progress
    on_update: Callable[[Study], object] | None
    resume: Study | None


def run_study(
    kind: str,
    task: Callable[[Case, Report], Sequence[Row]],
    cases: Sequence[Case],
    *,
    details: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
    on_update: Callable[[Study], object] | None = None,
    resume: Study | None = None,
) -> Study:
    """Run `task(case, report)` for every case, and give `on_update` the study so far after each.

    For the same numbers on every executor, the task must pickle and each case must carry its own seed.
    `resume` is an unfinished study of the same cases, whose finished ones are not run again.
    """
    total = len(cases)
    if total > MAX_CASES:
        raise ValueError(f"The study has {total:,} cases, above the limit of {MAX_CASES:,}. Use fewer.")
    if resume is not None and (not isinstance(resume, Study) or (resume.kind, resume.total) != (kind, total)):
        raise InputError(f"resume must come from on_update of the same call, not {resume!r:.80}.", "resume")
    work = fingerprint(task, list(cases))
    if resume is not None and resume._work != work:
        raise InputError(
            "resume is a study of another equation, or of other values or settings. Leave it out.", "resume"
        )
    finished = dict(resume.finished) if resume else {}
    pending = [(index, case) for index, case in enumerate(cases) if index not in finished]

    def so_far() -> Study:
        rows = tuple(row for index in sorted(finished) for row in finished[index])
        return Study(kind, rows, len(finished), total, details or {}, dict(finished), work)

    with reporting(progress) as report:

        def tick(fraction: float = 0.0, message: str = "") -> None:
            report((len(finished) + fraction) / max(total, 1), f"{len(finished)} of {total} cases done")

        def collect(index: int, rows: Sequence[Row]) -> None:
            finished[index] = rows
            if on_update:
                on_update(so_far())
            tick()

        tick()
        if executor is None:
            for index, case in pending:
                collect(index, task(case, tick))
        else:
            futures = {executor.submit(_run, task, case, uuid.uuid4().hex): index for index, case in pending}
            try:
                for future in as_completed(futures):
                    collect(futures[future], future.result())
            finally:
                for future in futures:
                    future.cancel()
    return so_far()


def _run(task: Callable[[Case, Report], Sequence[Row]], case: Case, unique: str) -> Sequence[Row]:
    """Dask gives equal calls one key, so `unique` keeps a resumed case apart from its cancelled self."""
    return task(case, silent)
