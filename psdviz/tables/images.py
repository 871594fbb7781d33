"""Read a grey image from a TIFF or PNG file, or from a matrix of numbers in text."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array, InputError, count
from psdviz.tables.lines import Source, content
from psdviz.tables.reading import MAX_COLUMNS, table_in
from psdviz.tables.spelling import is_a_number, number

MAX_SIDE = 4096
MAX_VALUES = 100_000_000  # In all planes of a file, once unpacked.
LEAST_SIDE = 16  # The numbers in a line of text that is taken for a matrix.
LOOKED_AT = 400_000  # The bytes at a file's end from which that is judged.
TIFF, PNG = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x89PNG"
LOSSY = (b"\xff\xd8\xff", b"GIF8", b"RIFF")


def read_image(
    source: Source,
    *,
    plane: int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    block: int | None = None,
) -> Array:
    r"""Read an image's values as they were stored, with all their bits.

    Parameters
    ----------
    source : str, path, bytes or binary file
        A TIFF or PNG file, or a matrix as CSV or TSV, of at most `MAX_BYTES`. A matrix's names or numbers
        for its rows and columns are left out.
    plane : int, optional
        Which frame or colour to read, from 0, with the colours running fastest. It is needed if there are
        several. Three equal colours count as one, and transparency is ignored.
    decimal, encoding, block : optional
        For a matrix, as in `read_table`.

    Returns
    -------
    ndarray of float, shape (rows, columns)

    Raises
    ------
    ValueError
        If the file is too large, damaged or of another kind, or needs a `plane`.

    Examples
    --------
    >>> from psdviz.tables import read_image
    >>> read_image(b"7,9,8\n6,65535,7\n").tolist()
    [[7.0, 9.0, 8.0], [6.0, 65535.0, 7.0]]
    """
    data = content(source)
    if data.startswith(LOSSY):
        raise ValueError("This kind of image does not keep the measured values. Save it as TIFF or PNG.")
    if is_picture(data):
        planes = _planes(_png(data) if data.startswith(PNG) else _tiff(data))
    else:
        planes = _matrix(data, decimal, encoding, block)[None]
    index = count("plane", plane or 0, least=0, most=MAX_VALUES)
    if index >= len(planes) or (plane is None and len(planes) > 1):
        held = f"{len(planes):,} frames or colours" if len(planes) > 1 else "one plane"
        raise InputError(f"The image has {held}. Choose a plane from 0 to {len(planes) - 1}.", "plane")
    return planes[index].astype(float)


def is_picture(data: bytes) -> bool:
    """Whether a file starts as an image file does, and so holds no text."""
    return data.startswith((*TIFF, PNG, *LOSSY))


def is_matrix(data: bytes) -> bool:
    """Whether text looks like an image: many numbers to a line, and no first column of rising positions."""
    lines = data[-LOOKED_AT:].replace(b"\0", b"").decode("latin-1").splitlines()[1:]
    rows = [
        re.split(r"[;\t]" if re.search(r"[;\t]", line) else r"[,\s]+", line.strip()) for line in lines[-40:]
    ]
    rows = [row for row in rows if len(row) >= LEAST_SIDE]
    if len(rows) < 3:
        return False
    first = [row[0] for row in rows]
    numbered = (np.diff([number(cell, ".") for cell in first]) == 1).all()
    return bool(len(rows[-1]) > MAX_COLUMNS or numbered or not _is_axis(first))


def _png(data: bytes) -> Array:
    """Shape (frames, rows, columns, colours), as `_tiff` gives."""
    import imagecodecs

    with _decoding("PNG"):
        sides = struct.unpack(">II", data[16:24])
    _require_room(sides)
    with _decoding("PNG"):
        return np.atleast_3d(imagecodecs.png_decode(data))[None]


def _tiff(data: bytes) -> Array:
    import tifffile

    with _decoding("TIFF"):
        # Pages that were written one at a time each make a series. One of another size is a thumbnail.
        every = tifffile.TiffFile(io.BytesIO(data)).series
        main = max(every, key=lambda series: series.keyframe.size)
        alike = [series for series in every if series.keyframe.shape == main.keyframe.shape]
    page = main.keyframe
    if page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG):
        raise ValueError(
            "This TIFF file holds a JPEG, which does not keep the measured values. Use the original."
        )
    _require_room((page.imagelength, page.imagewidth), sum(series.size for series in alike))
    with _decoding("TIFF"):
        pages = np.concatenate([series.asarray().reshape(-1, *page.shape) for series in alike])
    if np.iscomplexobj(pages):
        raise ValueError("The image holds complex numbers. Save its modulus or its real part.")
    if "S" in page.axes and page.photometric == tifffile.PHOTOMETRIC.RGB:
        return np.moveaxis(pages, 1 + page.axes.index("S"), -1)
    pages = np.moveaxis(pages, [1 + page.axes.index(axis) for axis in "YX"], [-2, -1])
    return pages.reshape(-1, *pages.shape[-2:], 1)


def _planes(frames: Array) -> Array:
    colours = frames[..., : 3 if frames.shape[-1] > 2 else 1]
    colours = colours[..., :1] if (colours == colours[..., :1]).all() else colours
    return np.moveaxis(colours, -1, 1).reshape(-1, *frames.shape[1:3])


def _matrix(data: bytes, decimal: str | None, encoding: str, block: int | None) -> Array:
    table = table_in(data, decimal, encoding, block, MAX_SIDE + 1)
    first, last = (table.names.index(table.numeric[end]) for end in (0, -1))
    names = table.names[first : last + 1]
    top = table.cells[list(names)].iloc[0].tolist()
    if top[0] == "" and _is_axis(top[1:]):  # The empty corner between two sets of coordinates.
        table, names = replace(table, cells=table.cells.iloc[1:]), names[1:]
    numbers = [name for name in (name.partition(" (")[0] for name in names) if is_a_number(name)]
    if 2 * len(numbers) > len(names) and not _is_axis(numbers):
        raise ValueError(f"Line {table.cells.index[0] - 1} has text among its numbers. Correct it.")
    try:
        values = table.columns(names)
    except InputError as error:
        raise InputError(str(error).replace(", or skip the rows with gaps", ""), error.argument) from None
    if len(values) > 1 and _counts(values[1:, 0]) and _counts(values[0, 1:]):
        values = values[1:, 1:]
    values = values[int(_counts(values[0])) :]
    return values[:, int(len(values) > 0 and _counts(values[:, 0])) :]


def _is_axis(cells: list[str]) -> bool:
    """Whether they only rise or only fall, as coordinates do."""
    steps = np.diff([number(cell.strip('"').replace(",", "."), ".") for cell in cells])
    return bool((steps > 0).all() or (steps < 0).all())


def _counts(line: Array) -> bool:
    """Whether these are the numbers of rows or of columns."""
    return len(line) > 3 and line[0] in (0, 1) and bool((np.diff(line) == 1).all())


def _require_room(sides: tuple[int, ...], values: int = 0) -> None:
    if max(sides) > MAX_SIDE:
        raise ValueError(
            f"The image is {max(sides):,} pixels long, above the limit of {MAX_SIDE:,}. Crop it."
        )
    if values > MAX_VALUES:
        raise ValueError(
            f"The image has {values:,} values, above the limit of {MAX_VALUES:,}. Save one frame."
        )


@contextmanager
def _decoding(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each codec raises its own.
        raise ValueError(f"The {kind} file is damaged or cut short ({error!s:.80}). Save it again.") from None
