import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psdviz.tables import csv_text, lines, read_table, reading, sources

VALUES = [[0, 2.5], [0.05, -1366.4], [12.5, 1.125]]
CLEAN = "t,y\n0,2.5\n0.05,-1366.4\n12.5,1.125\n"
SAME = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": "t     y\n0     2.5\n0.05  -1366.4\n 12.5  1.125\n",
    "decimal commas": "t;y\n0;2,5\n0,05;-1.366,4\n12,5;1,125\n",
    "quoted decimal commas": 't,y\n0,"2,5"\n"0,05","-1366,4"\n"12,5","1,125"\n',
    "thousands and a true minus": 't,y\n0,2.5\n5E-2,"−1,366.4"\n12.5,1.125\n',
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title and details": "Run 7, sample B\nPoints,3\n\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\ns,(mV)\n"),
    "group names": "Results,\n" + CLEAN,
    "empty rows and columns": ",t,y,\n,0,2.5,\n,,,\n,0.05,-1366.4,\n   \n,12.5,1.125,\n,,,\n",
    "a total": CLEAN + "Total,5\n",
    "NumPy's header": "# " + CLEAN,
    "a title with commas": "Run 7, bench B, 20 C, spring, 2024\n" + CLEAN,
    "more settings than data": "".join(f"gain {i}, coarse={i}\nlamp{i}: on\n" for i in range(400))
    + CLEAN.replace(",", "\t"),
    "settings in columns": "".join(f"gain{i};{i},5\n" for i in range(30)) + CLEAN.replace(",", ";"),
    "a description with numbers": "Made in 1989 by 2 methods\n3 of 9 runs\n b1 = 1 2\n b2 = 3 4\n\nData: "
    + CLEAN.replace(",", "  "),
    "remarks below": CLEAN + "\nEnd of run\nDuration: 12 s\n",
    "a comment among the rows": CLEAN.replace("12.5", "# lamp changed\n12.5"),
    "the header on each page": CLEAN.replace("12.5", "t,y\n12.5"),
    "every other line empty": CLEAN.replace("\n", "\n\n"),
    "Fortran's exponents": "t y\n0.0D+00 2.5D+00\n5.0D-02 -1.3664d3\n1.25D1 1.125\n",
    "R's row names": '"t" "y"\n"7" 0 2.5\n"3" 0.05 -1366.4\n"a b" 12.5 1.125\n',
    "R's row names, unquoted": "t\ty\n1\t0\t2.5\n2\t0.05\t-1366.4\n4\t12.5\t1.125\n",
    "R's row names between commas": "t,y\nAda,0,2.5\nBo,0.05,-1366.4\nCy,12.5,1.125\n",
    "other case and spaces": CLEAN.replace("t,y", "T , Y "),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_forms_that_spreadsheets_save_give_the_clean_numbers(text):
    assert read_table(text.encode()).columns(["t", "y"]).tolist() == VALUES


def test_sources(tmp_path):
    (path := tmp_path / "é (2).CSV").write_text(CLEAN)
    for source in (path, str(path), io.BytesIO(CLEAN.encode())):
        assert read_table(source).columns(["t", "y"]).tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["t (µs)", "Länge", "°C", "€", "Å", "é", "t – s²"])
def test_the_usual_encodings_need_no_option(encoding, name):
    for text in (CLEAN, CLEAN + "\n", CLEAN + "13,1\n" * 500):
        table = read_table(text.replace("t,", f"{name},").encode(encoding))
        assert table.columns([name, "y"])[:3].tolist() == VALUES


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Ťas"), ("cp932", "時間　s"), ("cp1251", "Время")])
def test_another_code_page_costs_only_letters_of_the_header(encoding, name):
    data = CLEAN.replace("t,", f"{name},").encode(encoding)
    assert read_table(data).columns(read_table(data).numeric).tolist() == VALUES
    assert read_table(data, encoding=encoding).names == (" ".join(name.split()), "y")


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ("column 1", "column 2"), 2),
        ("t,450,450\n0,1,2\n1,3,4\n", ("t", "450", "450 (3)"), 2),
        ("x\n1\n2\n", ("x",), 2),
        ("\tx\n0\t1.5\n1\t2.5\n", ("column 1", "x"), 2),
        ("Gain:\t7\n\n1\t2\n3\t4\n", ("column 1", "column 2"), 2),
        ("Operator:\tnone\n1\t2\n3\t4\n", ("column 1", "column 2"), 2),
        ("Gain\t7\nLamp\ton\n[Data]\n1\t2\n3\t4\n", ("column 1", "column 2"), 2),
        ("Gain\t7\nDelay\t3\n1\t2\n3\t4\n", ("column 1", "column 2"), 2),
        ("Run 7, bench B, 20 C\n1,2\n3,4\n", ("column 1", "column 2"), 2),
        ("Plate 3\n\nt,450,520\n0,1,2\n1,3,4\n", ("t", "450", "520"), 2),
        ("Gain,7\nt,450,520\n0,1,2\n1,3,4\n", ("t", "450", "520"), 2),
        ("t,y,note\n1,2\n3,4\n", ("t", "y", "note"), 2),
        ("name,mass\nA,1.5\nB,2.5\nC,3\n", ("name", "mass"), 3),
        ('t,y,note\n1,2,"two\nlines"\n0,4,\n', ("t", "y", "note"), 2),
    ],
)
def test_names(text, names, rows):
    table = read_table(text.encode())
    assert (table.names, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"t,y\n", "no rows of numbers"),
        (CLEAN.encode("utf-32-le"), "needs its encoding"),
        (b"PK\x03\x04\x00\x00", "workbook"),
        (b"t,y\n0,n/a\n1,2\n2,3\n", "Line 2 of column 'y' has no value"),
        (b"t,y\n0,1\n\n1,2 V\n2,3\n", "Line 4 of column 'y' holds '2 V'"),
        (b"t,y\n0,1\n1,inf\n2,3\n", "Line 3 .* not a finite number"),
        (b"t;y\n0;1,234\n1;2,500\n", "decimals or thousands"),
        (b"y\n1,5\n2,5\n", "one number or two"),
        (b"1,6619\n-0,25\n1,03\n", "one number or two"),
        (b"t,z\n0,1\n", "no column 'y'. Its columns are: t, z"),
        (b't,y\n0,1\n1,"2\n', "not a regular table"),
    ],
)
def test_what_cannot_be_read_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        read_table(data).column("y")


def test_an_option_settles_the_decimal_mark():
    data = b"t;y\n0;1,234\n1;2,500\n"
    assert read_table(data, decimal=",").column("y").tolist() == [1.234, 2.5]
    assert read_table(data, decimal=".").column("y").tolist() == [1234, 2500]
    assert read_table(b"y\n1,5\n2,5\n", decimal=",").column("y").tolist() == [1.5, 2.5]
    with pytest.raises(ValueError, match="decimal must be"):
        read_table(data, decimal=".,")


def test_rows_with_gaps_can_be_skipped():
    table = read_table(b"t,y,note\n0,1,\n1,#DIV/0!,a\n2,,b\n3,4,\n4,5,\n")
    assert table.columns(["t", "y"], skip_missing=True).tolist() == [[0, 1], [3, 4], [4, 5]]


@pytest.mark.parametrize(
    ("module", "limit"),
    [(sources, "MAX_BYTES"), (lines, "MAX_LINES"), (reading, "MAX_ROWS"), (reading, "MAX_COLUMNS")],
)
def test_limits(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(ValueError, match="limit"):
        read_table(CLEAN.encode())


def test_written_text_is_never_a_formula():
    text = csv_text({"=name": ["@SUM(A1)", " +1", "plain"], "y": [-1.5, 2, 3]})
    assert text.splitlines() == ["'=name,y", "'@SUM(A1),-1.5", "' +1,2.0", "plain,3.0"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_what_is_written_reads_back_exactly(values):
    table = read_table(csv_text({"a": values, "b": values[::-1]}).encode())
    assert np.array_equal(table.column("a"), values)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text('01.,;\t "\n-ae', max_size=30))
def test_any_text_gives_finite_numbers_or_a_value_error(text):
    try:
        table = read_table(text.encode())
        numbers = table.columns(table.numeric)
    except ValueError as error:
        assert str(error).startswith(("The ", "Line ", "A line"))  # noqa: PT017
    else:
        assert np.isfinite(numbers).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t;y\n1;1.234\n2;998\n", "Line 2 of column 'y' holds '1.234'"),
        ("t\ty\n1\t1.500\n2\t998\n", "Line 2 of column 'y' holds '1.500'"),
        ("t,y\n0,1,234\n1,998\n2,500\n", "Line 2 has more numbers"),
        ("t,y\n0,5,1,5\n1,5,2,5\n", "Line 2 has more numbers"),
    ],
)
def test_a_mark_that_could_split_or_scale_a_number_is_not_guessed(text, message):
    with pytest.raises(ValueError, match=message):
        read_table(text.encode()).column("y")


@pytest.mark.parametrize(
    ("header", "names"),
    [("# made by a script\n# t y", ("t", "y")), ("time (s)  signal (V)", ("column 1", "column 2"))],
)
def test_words_name_columns_between_spaces_only_if_there_is_one_for_each(header, names):
    table = read_table(f"{header}\n0 1\n1 2\n".encode())
    assert table.names == table.numeric == names


@pytest.mark.parametrize(
    "preamble",
    [
        "#Time (s)=\t10\n#Laser=\t532\n",
        "#Laser:\tHeNe\n",
        "##TITLE=water\tcold\n##XYPOINTS=(XY..XY)\n",
        "#ns/channel\n0.016\t0.016\n#counts\n",
        "X\tCH1\tStart\tIncrement\nSequence\tVolt\t-6e-3\t1e-5\n",
    ],
)
def test_settings_just_above_the_numbers_are_neither_names_nor_data(preamble):
    table = read_table(f"{preamble}0\t8\n1\t4\n2\t2\n3\t1\n".encode())
    assert table.columns(["column 1", "column 2"]).tolist() == CURVE


def test_an_unknown_encoding_is_named():
    with pytest.raises(ValueError, match="encoding 'latin-99' is unknown"):
        read_table(io.BytesIO(b"a,b\n1,2\n"), encoding="latin-99")


@pytest.mark.parametrize(
    ("text", "y"), [("1\t1.500\n2\t2.250\n", [1.5, 2.25]), ("0.5\t1.500\n2\t998\n", [1.5, 998])]
)
def test_a_point_marks_decimals_where_the_other_numbers_say_so(text, y):
    assert read_table(text.encode()).column("column 2").tolist() == y


CURVE, MONITOR = [[0, 8], [1, 4], [2, 2], [3, 1]], [[0, 90], [5, 91]]


@pytest.mark.parametrize("separator", ",\t; ")
@pytest.mark.parametrize(
    "between", ["\nMonitor\n", "Monitor\n", "\n", "\n\n", "# scan 2\n", "t|y\n", "\nGain: 3\n"]
)
def test_a_second_block_is_never_joined_to_the_first(between, separator):
    first, second = ("".join(f"{t}|{y}\n" for t, y in rows) for rows in (CURVE, MONITOR))
    data = f"t|y\n{first}{between}{second}".replace("|", separator).encode()
    with pytest.raises(ValueError, match=r"2 blocks of numbers: lines 2–5.* Choose one with block"):
        read_table(data)
    for block, rows in enumerate((CURVE, MONITOR)):
        table = read_table(data, block=block)
        assert table.columns(table.names).tolist() == rows
        assert (table.block, len(table.blocks)) == (block, 2)
    with pytest.raises(ValueError, match="block is 2, but the file has 2 blocks"):
        read_table(data, block=2)


def test_a_short_aside_of_another_shape_is_left_out_with_a_note():
    curve = "".join(f"{t},{t * t}\n" for t in range(30))
    table = read_table(f"Calibration\n1,2,3\n4,5,6\n\nt,y\n{curve}".encode())
    assert (table.names, len(table), table.block) == (("t", "y"), 30, 1)
    assert "lines 2–3 (“Calibration”)" in table.notes[0]


def test_what_is_joined_or_unreadable_is_noted():
    assert "pause at line 3" in read_table(b"x,y\n5,1\n\n2,7\n3,3\n").notes[0]
    assert "encoding" in read_table("t (µs),y\n1,2\n".encode("cp1252"), encoding="utf-8").notes[0]
    assert read_table(CLEAN.encode("utf-16"), encoding="utf-16").columns("ty").tolist() == VALUES
    with pytest.raises(ValueError, match="no rows of numbers"):
        read_table(CLEAN.encode(), encoding="utf-16")


@pytest.mark.parametrize("place", [0, 1, 150, 300])
@pytest.mark.parametrize("gap", ["b,,", "2024-01-05,,", "b,NA,NA"])
def test_a_row_with_only_its_labels_is_a_gap(place, gap):
    rows = [f"a,{row / 2},{row}" for row in range(300)]
    table = read_table("\n".join(["kind,t,y", *rows[:place], gap, *rows[place:]]).encode())
    assert (table.names, len(table), table.notes) == (("kind", "t", "y"), 301, ())
    assert table.columns("ty", skip_missing=True)[:, 1].tolist() == list(range(300))
    with pytest.raises(ValueError, match=f"Line {place + 2} of column 'y' has no value"):
        table.column("y")


@pytest.mark.parametrize("separator", ",; \t")
def test_a_list_on_one_line_is_a_column(separator):
    values = np.random.default_rng(0).normal(size=500)
    table = read_table(separator.join(map(str, values)).encode())
    assert np.array_equal(table.column("column 1"), values)
    assert "500 numbers on line 1" in table.notes[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("500,x", "Line 502 of column 'y' holds 'x'"),
        ("500,1,5", "Line 502 has more"),
        ("\n\n0,0", "2 blocks"),
    ],
)
def test_a_fault_deep_in_a_long_table_is_found(row, message):
    rows = [f"{t},{t % 7}.5" for t in range(1000)]
    with pytest.raises(ValueError, match=message):
        read_table("\n".join(["t,y", *rows[:500], row, *rows[501:]]).encode()).column("y")
