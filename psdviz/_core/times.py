"""Dates and durations as numbers, in a unit that does not depend on how they were stored."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError, gappy_array


@dataclass(frozen=True)
class Clock:
    """Dates count in "days" from the `origin`, a pandas Timestamp, and durations in "seconds".

    Plain numbers have neither a `unit` nor an origin.
    """

    unit: str | None = None
    origin: Any = None

    def numbers(self, name: str, times: Any) -> Array:
        """`times` on this clock, with NaN for those that are missing. Numbers are taken to be on it."""
        unit, index = _parsed(name, times)
        if unit is None:
            return gappy_array(name, times)
        if unit != self.unit:
            kinds = {"days": "dates", "seconds": "durations", None: "numbers"}
            raise InputError(
                f"{name} holds {kinds[unit]}, but the data's times were {kinds[self.unit]}. Give those.", name
            )
        if unit == "seconds":
            values = index / np.timedelta64(1, "s")
        else:
            values = (self._in_zone(name, index) - self.origin) / np.timedelta64(1, "D")
        hidden = np.ma.getmask(times) if np.ma.isMaskedArray(times) else False
        return np.where(hidden, np.nan, np.reshape(values.to_numpy(float), np.shape(times)))

    def _in_zone(self, name: str, dates: Any) -> Any:
        if dates.tz is None:
            return dates.tz_localize(self.origin.tz, ambiguous=True, nonexistent="shift_forward")
        if self.origin.tz is None:
            raise InputError(f"{name} has a time zone, but the data's dates had none. Take it off.", name)
        return dates


def read_times(name: str, times: Any) -> tuple[Array, Clock]:
    """Numbers, dates or durations as floats, with NaN for those that are missing; and their clock.

    The origin of dates is the midnight before the earliest, in its own time zone. A day is 24 hours, also
    when the clocks change.
    """
    unit, index = _parsed(name, times)
    origin = None
    if unit == "days":
        if index.isna().all():
            raise InputError(f"{name} holds no date. Check its column.", name)
        first = index.min()
        midnight = first.tz_localize(None).normalize()
        origin = midnight.tz_localize(first.tz, ambiguous=True, nonexistent="shift_forward")
    clock = Clock(unit, origin)
    return clock.numbers(name, times), clock


def _parsed(name: str, times: Any) -> tuple[str | None, Any]:
    """The unit of `times`, and a flat pandas index of them; or None twice, if they are not times."""
    kind = getattr(getattr(times, "dtype", None), "kind", "O")
    if kind not in "MmO":
        return None, None
    try:
        flat = times if kind != "O" and not isinstance(times, np.ndarray | np.generic) else np.ravel(times)
    except ValueError:
        return None, None
    if flat.dtype.kind not in "MmO":
        return None, None
    import pandas as pd

    try:
        if flat.dtype.kind == "O":
            return _parsed_objects(np.asarray(flat))
        flat = np.asarray(flat) if np.ma.isMaskedArray(flat) else flat
        return (
            ("days", pd.DatetimeIndex(flat))
            if flat.dtype.kind == "M"
            else ("seconds", pd.TimedeltaIndex(flat))
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be read as times of one kind: {error}", name) from None


def _parsed_objects(values: Array) -> tuple[str | None, Any]:
    import pandas as pd

    present = values[~pd.isna(values)]
    if not len(present) or not isinstance(
        present[0], date | timedelta | np.datetime64 | np.timedelta64 | pd.Period
    ):
        return None, None
    if isinstance(present[0], pd.Period):
        return "days", pd.PeriodIndex(values).to_timestamp()
    is_date = isinstance(present[0], date | np.datetime64)
    if not all(
        isinstance(each, date | np.datetime64 if is_date else timedelta | np.timedelta64) for each in present
    ):
        raise ValueError("it also holds other values.")
    if not is_date:
        return "seconds", pd.to_timedelta(values)
    zones = [getattr(each, "tzinfo", None) for each in present]
    if not any(zones):
        return "days", pd.to_datetime(values)
    if not all(zones):
        raise ValueError("only some of its dates have a time zone.")
    return "days", pd.to_datetime(values, utc=True).tz_convert(zones[0])
