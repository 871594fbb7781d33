import numpy as np
import pandas as pd
import pytest

from psdviz.tables import read_table

DAYS = pd.date_range("2023-12-20", periods=90)
HOURS = pd.date_range("2023-12-20", periods=200, freq="317min")


def written(cells, separator=","):
    return pd.DataFrame({"when": cells, "y": range(len(cells))}).to_csv(index=False, sep=separator).encode()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("stamps", "spelling"),
    [
        *((DAYS, form) for form in ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d-%m-%Y")),
        *((DAYS, form) for form in ("%d-%b-%Y", "%d-%b-%y", "%B %d, %Y", "%d %b %Y")),
        *((HOURS, form) for form in ("%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p")),
        (DAYS[12:20], "%d.%m.%Y"),
        (pd.date_range("1990-01-01", periods=30, freq="MS"), "%Y-%m"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_dates_are_read_as_dates(stamps, spelling, separator):
    table = read_table(written(stamps.strftime(spelling), separator))
    assert (table.dates, table.numeric, table.notes) == (("when",), ("y",), ())
    assert np.array_equal(table.column("when"), stamps.values)


def test_zones_are_taken_to_utc_across_a_change_of_the_clocks():
    stamps = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
    assert np.array_equal(read_table(written(stamps)).column("when"), stamps.tz_convert(None))


def test_only_an_ambiguous_column_asks_for_the_order():
    data = written(["01/02/2024", "01/03/2024"])
    with pytest.raises(ValueError, match="dayfirst: line 2"):
        read_table(data).column("when")
    for dayfirst, days in ((True, 29), (False, 1)):
        assert np.diff(read_table(data, dayfirst=dayfirst).columns(["when"])[:, 0]) == days


@pytest.mark.parametrize("cell", ["12/14/2024", "30/02/2024", "soon"])
def test_a_cell_that_is_no_date_like_the_others_is_named(cell):
    with pytest.raises(ValueError, match=f"Line 4 of column 'when' holds '{cell}'"):
        read_table(written(["13/01/2024", "14/01/2024", cell, "16/01/2024"])).column("when")


@pytest.mark.parametrize(
    ("header", "form"), [("day;when;y", "%d.%m.%Y;%H:%M;1"), ("when y", "%Y-%m-%d %X 1")]
)
def test_a_time_of_day_is_read_with_the_date_before_it(header, form):
    table = read_table("\n".join([header, *HOURS.strftime(form)]).encode())
    assert np.array_equal(table.column("when"), HOURS.values)


def test_a_stopwatch_counts_in_seconds():
    table = read_table(written(["00:00:01.5", "", "25:00:00"]))
    assert table.columns(["when", "y"], skip_missing=True).tolist() == [[1.5, 0], [90_000, 2]]
