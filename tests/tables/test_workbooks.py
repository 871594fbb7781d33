import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from psdviz.tables import read_image, read_table, workbooks

FRAME = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=3), "Länge": [1.234, 998, 1 / 3]})


def workbook(engine="openpyxl", **sheets):
    with pd.ExcelWriter(file := io.BytesIO(), engine=engine) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def with_part(data, name, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == name else old.read(part))
    return file.getvalue()


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_sheet_gives_its_numbers_and_dates(engine):
    table = read_table(workbook(engine, Notes=pd.DataFrame({"Read me": ["first"]}), Run=FRAME))
    assert (table.names, table.block, list(table.cells.index)) == (("day", "Länge"), 1, [4, 5, 6])
    assert np.array_equal(table.column("day"), FRAME["day"])
    assert np.array_equal(table.column("Länge"), FRAME["Länge"])


def test_the_older_format_and_a_matrix():
    book, values = xlwt.Workbook(), np.random.default_rng(0).normal(size=(5, 6))
    sheet = book.add_sheet("Frame")
    for (row, column), value in np.ndenumerate(values):
        sheet.write(row, column, value)
    book.save(file := io.BytesIO())
    assert np.array_equal(read_image(file.getvalue()), values)


def test_block_counts_the_sheets():
    data = workbook(Notes=pd.DataFrame({"Read me": ["first"]}), A=FRAME, B=FRAME[:2])
    with pytest.raises(ValueError, match=r"sheet “A”, rows 4–6, sheet “B”, rows 4–5\. Choose one"):
        read_table(data)
    with pytest.raises(ValueError, match="“Notes”, with no numbers"):
        read_table(data, block=0)
    assert [len(read_table(data, block=block)) for block in (1, 2)] == [3, 2]


def test_a_formula_is_never_evaluated():
    book = openpyxl.Workbook()
    for row in [("t", "y"), (0, 1), (1, "=1+1"), (2, 3), (3, 4)]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="Line 3 of column 'y' has no value"):
        read_table(file.getvalue()).column("y")


def test_a_workbook_that_would_fill_the_memory_is_refused(monkeypatch):
    far = with_part(
        workbook(A=FRAME), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b'r="C6"', b'r="XFD999999"')
    )
    repeated = with_part(
        workbook("odf", A=FRAME),
        "content.xml",
        lambda xml: xml.replace(
            b"<table:table-row", b'<table:table-row table:number-rows-repeated="9999999"'
        ),
    )
    for data in (far, repeated):
        with pytest.raises(ValueError, match="A sheet spans"):
            read_table(data)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED", 1000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read_table(workbook(A=FRAME))
