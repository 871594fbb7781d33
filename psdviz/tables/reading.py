"""Read the table in a file: one block of its numbers, under their names."""

from collections.abc import Iterator

import pandas as pd

from psdviz._core.checks import choice
from psdviz.tables.blocks import Block, blocks_in, chosen, listed
from psdviz.tables.header import header_of, names_from
from psdviz.tables.lines import Source, content, lines_of, rows_of, separator_of
from psdviz.tables.spelling import VOTERS, is_a_number
from psdviz.tables.table import Table

MAX_ROWS = 1_000_000
MAX_COLUMNS = 200


def read_table(
    source: Source,
    *,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    block: int | None = None,
) -> Table:
    r"""Read the table in a CSV, TSV or space-separated file.

    The separator and the header are found from the file itself. Titles, settings and units above the
    numbers, and totals or remarks below them, are left out and listed in the table's `notes`.

    Parameters
    ----------
    source : str, path, bytes or binary file
        The file's path, its content, or the file opened in binary mode. At most `MAX_BYTES` long.
    decimal : {".", ","}, optional
        The decimal mark. By default it is inferred for each column.
    encoding : str, default "utf-8-sig"
        The text's encoding. The default is UTF-8, with or without a byte-order mark.
    block : int, optional
        Which of the file's blocks of numbers to read, from 0. It is needed if there are several, unless
        the others are short and of another shape.

    Returns
    -------
    Table
        The cells as text. `Table.column` turns them into numbers.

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
    return table_in(content(source), decimal, encoding, block, MAX_COLUMNS)


def table_in(data: bytes, decimal: str | None, encoding: str, asked: int | None, most_columns: int) -> Table:
    if decimal is not None:
        choice("decimal", decimal, (".", ","))
    lines = lines_of(data, encoding)
    separator = separator_of(lines, decimal)
    blocks = blocks_in(rows_of(lines, separator), separator)
    block = blocks[index := chosen(blocks, asked)]
    header = header_of(block.above, block.rows, block.numeric, block.filled, separator)
    if separator == "," and header:
        _require_no_spill(block, len(header))
    if separator == " " and header:
        labels = dict(zip(sorted(block.filled), header, strict=True))
    else:
        labels = {column: cell for column, cell in enumerate(header or ()) if cell}
    kept = sorted(block.filled | set(labels))
    for size, noun, most in ((len(block.rows), "rows", MAX_ROWS), (len(kept), "columns", most_columns)):
        if size > most:
            raise ValueError(f"The table has {size:,} {noun}, above the limit of {most:,}. Use fewer.")
    names = names_from([labels.get(column, "") for column in kept])
    cells = pd.DataFrame(
        {
            name: [row.cells[column] if column < len(row.cells) else "" for row in block.rows]
            for name, column in zip(names, kept, strict=True)
        },
        [row.line for row in block.rows],
        dtype=object,
    )
    counts = cells.iloc[:: len(cells) // VOTERS + 1].map(is_a_number).sum()
    if not counts.any():
        raise ValueError("The file has no rows of numbers. Save the sheet with the data as CSV.")
    numeric = tuple(counts.index[counts > counts.max() / 2])
    notes = tuple(_notes(blocks, block, header is not None, names))
    return Table(cells, numeric, notes, decimal, separator, tuple(map(str, blocks)), index)


def _notes(blocks: list[Block], block: Block, has_header: bool, names: list[str]) -> Iterator[str]:
    if len(blocks) > 1:
        yield f"The file has {listed(blocks)}. Only {block} are read."
    elif len(block.above) > has_header:
        yield f"The numbers start on line {block.rows[0].line}; titles and units above it are left out."
    if block.pauses:
        others = f", and {len(block.pauses) - 1:,} more times" * (len(block.pauses) > 1)
        yield f"The numbers pause at line {block.pauses[0]}{others}, and are read as one block."
    if block.below:
        yield f"From line {block.below[0].line} on, a summary or remarks are left out."
    if any("\N{REPLACEMENT CHARACTER}" in name for name in names):
        yield "Some letters of the names could not be read. Choose the file’s encoding."


def _require_no_spill(block: Block, named: int) -> None:
    """Refuse rows with more numbers than the header has names: an unquoted 1,5 or 1,234 was split in two."""
    for row in block.rows if 1 < named <= max(block.filled) else ():
        if any(cell[:1].isdigit() for cell in row.cells[named:]):
            raise ValueError(
                f"Line {row.line} has more numbers than the header has names. Name every column, "
                "or quote the numbers that hold a comma."
            )
