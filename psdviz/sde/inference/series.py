"""A measured series, checked and in order of time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.messages import rows_named
from psdviz._core.text import counted
from psdviz._core.times import Clock, read_times

MAX_ROWS = 5_000_000
# Gaps that agree to so many binary digits are one gap, which rounding has scattered.
GAP_DIGITS = 26


@dataclass(frozen=True, eq=False)
class Series:
    """`y` is NaN where it is missing. `rows` has the place of each value in what the user gave."""

    t: Array
    y: Array
    rows: Array
    clock: Clock
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, t: Any, y: Any, least: int = 2) -> "Series":
        (times, clock), values = read_times("t", t), checks.gappy_array("y", y)
        if times.ndim != 1 or times.shape != values.shape:
            raise InputError(
                f"t and y must be two columns of one length, but have shapes {times.shape} and "
                f"{values.shape}.",
                "y",
            )
        checks.count("The number of rows", len(times), least=0, most=MAX_ROWS)
        rows = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        if (count := int(np.isfinite(values[rows]).sum())) < least:
            raise InputError(f"y has {counted(count, 'value')}, and at least {least} are needed.", "y")
        notes = ["The rows were sorted by time."] * bool((np.diff(rows) < 0).any())
        if missing := len(times) - count:
            notes.append(f"{counted(missing, 'row')} without a time or a value left a gap.")
        if not np.ptp(times[rows]):
            raise InputError("The series needs at least two different times. Check their column.", "t")
        return cls(times[rows], values[rows], rows, clock, tuple(notes))

    def __getitem__(self, kept: Any) -> "Series":
        return Series(self.t[kept], self.y[kept], self.rows[kept], self.clock, self.notes)

    @cached_property
    def seen(self) -> "Series":
        """Without the missing values."""
        return self[np.isfinite(self.y)] if np.isnan(self.y).any() else self

    @cached_property
    def gaps(self) -> Array:
        digits, exponents = np.frexp(np.diff(self.t))
        return np.ldexp(np.round(digits * 2**GAP_DIGITS), exponents - GAP_DIGITS)

    @cached_property
    def ties(self) -> tuple[float, float, float]:
        """The share of the steps that are 0; the shortest other step; and the share that are that short."""
        sizes = np.abs(np.diff(self.seen.y))
        unit = float(sizes[sizes > 0].min())
        return float(np.mean(sizes == 0)), unit, float(np.mean((sizes > 0) & (sizes < 1.5 * unit)))

    def require_varying(self) -> None:
        if not np.ptp(self.seen.y):
            raise InputError(f"y is constant, at {self.seen.y[0]:g}, so it shows no noise to fit.", "y")
        if self.seen.gaps.all() and np.ptp(slopes := np.diff(self.seen.y) / self.seen.gaps) < 1e-7 * abs(
            slopes[0]
        ):
            raise InputError("y is a straight line, so it shows no noise to fit.", "y")

    def require_distinct_times(self) -> None:
        for index in np.flatnonzero(self.gaps == 0)[:1]:
            raise InputError(
                [rows_named("Rows", *self.rows[index : index + 2]), " have the same time."],
                "t",
                ["remove one", "allow for measurement error"],
            )

    def refuse(self, impossible: Array, reason: str) -> None:
        for index in np.flatnonzero(impossible)[:1]:
            raise InputError(
                [
                    rows_named("Row", self.rows[index]),
                    f" has the value {self.y[index]:g}, which the equation cannot give: {reason}.",
                ],
                "y",
                ["remove it", "change the equation", "allow for measurement error"],
            )
