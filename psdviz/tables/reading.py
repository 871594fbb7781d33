"""Read the table in a file: one block of its numbers, under their names."""

from collections.abc import Iterator
from dataclasses import replace

from psdviz._core.checks import InputError, choice
from psdviz.tables.blocks import Block, blocks_in, chosen, listed
from psdviz.tables.cells import Cells
from psdviz.tables.header import header_of, names_from
from psdviz.tables.lines import rows_of, separator_of
from psdviz.tables.sources import Source, content, text_of
from psdviz.tables.table import Table
from psdviz.tables.workbooks import is_workbook, sheets_in

MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
LEAST_LIST = 10  # So many numbers on one line, with no names, are a list and not a record.
NO_NUMBERS = "The file has no rows of numbers. Save the sheet with the data as CSV."


def read_table(
    source: Source,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    block: int | None = None,
    dayfirst: bool | None = None,
) -> Table:
    r"""Read the table in a workbook, or in a CSV, TSV or space-separated file.

    The separator and the header are found from the file itself. Titles, settings and units above the
    numbers, and totals or remarks below them, are left out and listed in the table's `notes`.

    Parameters
    ----------
    source : str, path, bytes or binary file
        The file's path, its content, or the file opened in binary mode. At most `MAX_BYTES` long.
    decimal : {".", ","}, optional
        The decimal mark. By default it is inferred for each column.
    encoding : str, optional
        The text's encoding. UTF-8, UTF-16 and Windows' Western code page need none.
    block : int, optional
        Which of the file's blocks of numbers, or of a workbook's sheets, to read, from 0. It is needed if
        there are several, unless the others are short and of another shape.
    dayfirst : bool, optional
        Whether 01/02/2024 is the first of February. It is needed only if no date in the column shows it.

    Returns
    -------
    Table
        The cells as text. `Table.column` turns them into numbers or dates.

    Raises
    ------
    ValueError
        If the file is too large, is not text, holds no regular table of numbers, or needs a `block`.

    Examples
    --------
    >>> from psdviz.tables import read_table
    >>> table = read_table(b"time;signal\n0;1,5\n1;0,75\n")
    >>> table.names
    ('time', 'signal')
    >>> table.column("signal").tolist()
    [1.5, 0.75]
    """
    if dayfirst not in (None, True, False):
        raise InputError(f"dayfirst must be True or False, not {dayfirst!r:.40}.", "dayfirst")
    return replace(table_in(content(source), decimal, encoding, block, MAX_COLUMNS), dayfirst=dayfirst)


def table_in(
    data: bytes, decimal: str | None, encoding: str | None, asked: int | None, most_columns: int
) -> Table:
    if decimal is not None:
        choice("decimal", decimal, (".", ","))
    if is_workbook(data):
        separator, blocks = ",", _sheets(data)
    else:
        separator = separator_of(text := text_of(data, encoding), decimal)
        blocks = blocks_in(rows_of(text, separator), separator)
    if not any(block.rows for block in blocks):
        raise ValueError(NO_NUMBERS)
    block = blocks[index := chosen(blocks, asked)]
    if not block.rows:
        raise InputError(f"The workbook has {listed(blocks)}. Choose another with block.", "block")
    header = header_of(block.above, block.rows, block.numeric, block.filled, separator) or []
    cells, notes = Cells(block, separator, decimal, len(header)), list(_notes(blocks, block, bool(header)))
    if block.size == 1 and not header and len(block.numeric) >= LEAST_LIST:
        cells = cells.as_one_column()
        notes.append(f"The {cells.block.size:,} numbers on line {block.rows[0].line} are read as one column.")
    _require_within(cells.block.size, "rows", MAX_ROWS)
    _require_within(len(cells.sample.columns[cells.sample.any()]), "columns", most_columns)
    filled = {column for column, values in cells.numbers.items() if values.notna().any()}
    if separator == "," and 1 < len(header) <= max(filled):
        _require_no_spill(cells, len(header))
    places = sorted(block.filled) if separator == " " else range(len(header))
    labels = {place: name for place, name in zip(places, header, strict=False) if name}
    kept = sorted(filled | set(labels))
    _require_within(len(kept), "columns", most_columns)
    names = names_from([labels.get(place, "") for place in kept])
    if any("\N{REPLACEMENT CHARACTER}" in name for name in names):
        notes.append("Some letters of the names could not be read. Choose the file’s encoding.")
    table = Table(cells, dict(zip(names, kept, strict=True)), tuple(notes), tuple(map(str, blocks)), index)
    if not table.numeric:
        raise ValueError(NO_NUMBERS)
    return table


def _sheets(data: bytes) -> list[Block]:
    """The largest block of each sheet, so that `block` counts the sheets, and then their other blocks."""
    largest, others = list[Block](), list[Block]()
    for name, text in sheets_in(data).items():
        blocks = [replace(block, sheet=name) for block in blocks_in(rows_of(text, ","), ",")]
        largest.append(max(blocks, key=lambda block: block.size, default=Block([], [], sheet=name)))
        others += [block for block in blocks if block is not largest[-1]]
    return largest + others


def _require_within(size: int, noun: str, most: int) -> None:
    if size > most:
        raise ValueError(f"The table has {size:,} {noun}, above the limit of {most:,}. Use fewer.")


def _notes(blocks: list[Block], block: Block, has_header: bool) -> Iterator[str]:
    if len(blocks) > 1:
        yield f"The file has {listed(blocks)}. " * (not block.sheet) + f"Only {block} are read."
    elif len(block.above) > has_header:
        yield f"The numbers start on line {block.rows[0].line}; titles and units above it are left out."
    if block.pauses:
        others = f", and {len(block.pauses) - 1:,} more times" * (len(block.pauses) > 1)
        yield f"The numbers pause at line {block.pauses[0]}{others}, and are read as one block."
    if block.below:
        yield f"From line {block.below[0].line} on, a summary or remarks are left out."


def _require_no_spill(cells: Cells, named: int) -> None:
    """Refuse rows with more numbers than the header has names: an unquoted 1,5 or 1,234 was split in two."""
    spills = cells.text.iloc[:, named:].apply(lambda column: column.str.match(r"\d")).any(axis=1)
    if spills.any():
        raise ValueError(
            f"Line {spills.idxmax()} has more numbers than the header has names. Name every column, "
            "or quote the numbers that hold a comma."
        )
