"""Read a grey image from a TIFF, PNG or FITS file, or from a matrix of numbers."""

import numpy as np

from psdviz._core.checks import Array, InputError, count
from psdviz.tables.matrices import matrix_in
from psdviz.tables.pictures import MAX_VALUES, Stack, is_picture, stack_in
from psdviz.tables.sources import Source, content


def read_image(
    source: Source,
    *,
    plane: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    block: int | None = None,
) -> Array:
    r"""Read an image's values as they were stored, with all their bits.

    Parameters
    ----------
    source : str, path, bytes or binary file
        A TIFF, PNG or FITS file, or a matrix as CSV, TSV or a workbook, of at most `MAX_BYTES`. A matrix's
        names or numbers for its rows and columns are left out. FITS needs astropy.
    plane : int, optional
        Which frame or colour to read, from 0, with the colours running fastest. It is needed if there are
        several. Three equal colours count as one, and transparency is ignored.
    decimal, encoding, block : optional
        For a matrix, as in `read_table`.

    Returns
    -------
    ndarray of float, shape (rows, columns)
        Blank pixels are NaN, which a fit leaves out.

    Raises
    ------
    ValueError
        If the file is too large, damaged, lossy or of another kind, or needs a `plane`.

    Examples
    --------
    >>> from psdviz.tables import read_image
    >>> read_image(b"7,9,8\n6,65535,7\n").tolist()
    [[7.0, 9.0, 8.0], [6.0, 65535.0, 7.0]]
    """
    data, index = content(source), count("plane", plane or 0, least=0, most=MAX_VALUES)
    if is_picture(data):
        stack = stack_in(data)
    else:
        stack = Stack(1, lambda _: matrix_in(data, decimal, encoding, block)[..., None])
    first = stack.frame(0)[..., :3]
    colours = 1 if first.shape[-1] < 3 or (_is_grey(first) and _stays_grey(stack, index)) else 3
    planes = stack.frames * colours
    if index >= planes or (plane is None and planes > 1):
        held = f"{planes:,} frames or colours" if planes > 1 else "one plane"
        raise InputError(f"The image has {held}. Choose a plane from 0 to {planes - 1}.", "plane")
    frame, colour = divmod(index, colours)
    return (stack.frame(frame) if frame else first)[..., colour].astype(float)


def _is_grey(frame: Array) -> bool:
    return bool(np.all(frame[..., 1:3] == frame[..., :1]))


def _stays_grey(stack: Stack, index: int) -> bool:
    """A stack in colour may start with a dark frame."""
    return all(
        _is_grey(stack.frame(frame)) for frame in {min(index, stack.frames - 1), stack.frames - 1} - {0}
    )
