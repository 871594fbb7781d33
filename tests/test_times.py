from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from psdviz._core.times import read_times

STAMPS = pd.DatetimeIndex(["2024-03-02 06:00", "2024-02-28 12:00", None, "2024-03-31 18:00"])
DAYS = [3.25, 0.5, np.nan, 32.75]


@pytest.mark.parametrize(
    "dates",
    [
        STAMPS,
        pd.Series(STAMPS),
        STAMPS.to_period("h"),
        list(STAMPS),
        list(STAMPS.values),
        [None if pd.isna(each) else each.to_pydatetime() for each in STAMPS],
        np.ma.masked_array(STAMPS.fillna(STAMPS[0]).values, STAMPS.isna()),
        pd.Series(STAMPS.tz_localize("Asia/Tokyo")),
        *(STAMPS.values.astype(f"M8[{unit}]") for unit in ("h", "s", "ms", "ns")),
    ],
)
def test_dates_count_in_days_from_the_first_midnight(dates):
    numbers, clock = read_times("t", dates)
    np.testing.assert_array_equal(numbers, DAYS)
    assert (clock.unit, str(clock.origin)[:19]) == ("days", "2024-02-28 00:00:00")
    assert clock.numbers("t", date(2024, 3, 1)) == clock.numbers("t", 2) == 2


def test_months_have_their_own_lengths():
    assert read_times("t", np.arange("2024-01", "2024-04", dtype="M8[M]"))[0].tolist() == [0, 31, 60]


def test_a_day_has_24_hours_when_the_clocks_change():
    dates = STAMPS.tz_localize("Europe/Berlin")
    for given in (dates, list(dates)):
        numbers, clock = read_times("t", given)
        assert numbers[3] == pytest.approx(32.75 - 1 / 24)
        assert clock.numbers("t", datetime(2024, 2, 28, 23, tzinfo=UTC)) == 1


@pytest.mark.parametrize(
    "spans",
    [
        np.array([30, 90_000], "m8[ms]"),
        pd.to_timedelta([0.03, 90], "s"),
        [timedelta(0, 0.03), timedelta(0, 90)],
    ],
)
def test_durations_count_in_seconds(spans):
    numbers, clock = read_times("t", spans)
    assert (numbers.tolist(), clock.unit, clock.origin) == ([0.03, 90], "seconds", None)


def test_times_of_mixed_kinds_are_refused():
    with pytest.raises(ValueError, match="time zone"):
        read_times("t", [datetime(2024, 1, 1), datetime(2024, 1, 2, tzinfo=UTC)])
    with pytest.raises(ValueError, match="other values"):
        read_times("t", [datetime(2024, 1, 1), 3.0])
    with pytest.raises(ValueError, match="holds dates, but the data's times were numbers"):
        read_times("t", [1, 2])[1].numbers("t", STAMPS)
