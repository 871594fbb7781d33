"""The frames of an image file, decoded one at a time."""

import io
import math
import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.tables.damage import decoding

MAX_SIDE = 4096
MAX_VALUES = 100_000_000  # That are decoded at once.
TIFF, PNG, FITS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x89PNG", b"SIMPLE  ="
LOSSY = {
    b"\xff\xd8\xff": "JPEG",
    b"GIF8": "GIF",
    b"RIFF": "WebP",
    b"\0\0\0\x0cjP  ": "JPEG 2000",
    b"\xff\x4f\xff\x51": "JPEG 2000",
    b"\0\0\0\x0cJXL ": "JPEG XL",
}
# TIFF's codecs that can only be exact. Any other may have smoothed the noise that a fit's errors rest on.
EXACT_CODECS = ("NONE", "CCITT", "LZW", "DEFLATE", "PACKBITS", "LZMA", "ZSTD", "PNG", "EER")


@dataclass(frozen=True)
class Stack:
    """`frame(index)` has the shape (rows, columns, colours)."""

    frames: int
    frame: Callable[[int], Array]


def is_picture(data: bytes) -> bool:
    """Whether a file starts as an image file does, and so holds no text."""
    return data.startswith((*TIFF, PNG, FITS, *LOSSY))


def stack_in(data: bytes) -> Stack:
    for start, name in LOSSY.items():
        if data.startswith(start):
            raise ValueError(f"A {name} image does not keep the measured values. Save it as TIFF or PNG.")
    return (_png if data.startswith(PNG) else _fits if data.startswith(FITS) else _tiff)(data)


def _png(data: bytes) -> Stack:
    import imagecodecs

    with decoding("PNG file"):
        sides = struct.unpack(">II", data[16:24])
    _require_room(sides)
    with decoding("PNG file"):
        picture = np.atleast_3d(imagecodecs.png_decode(data))
    return Stack(1, lambda _: picture)


def _fits(data: bytes) -> Stack:
    try:
        from astropy.io import fits
    except ImportError:
        raise ValueError('Reading a FITS file needs astropy: pip install "psdviz[fits]"') from None

    with decoding("FITS file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of cards that break the standard, as many do.
        warnings.filterwarnings("error", "File may have been truncated")
        units = [unit for unit in fits.open(io.BytesIO(data)) if unit.is_image and len(unit.shape) > 1]
    if not units:
        raise ValueError("The FITS file holds no image. Save a table or a spectrum as CSV.")
    frames = [(unit, place) for unit in units for place in np.ndindex(_capped(unit.shape[:-2]))]

    def frame(index: int) -> Array:
        unit, place = frames[index]
        _require_room(unit.shape[-2:])
        with decoding("FITS file"):
            return unit.section[(*place, slice(None), slice(None))][..., None]

    return Stack(len(frames), frame)


def _capped(shape: tuple[int, ...]) -> tuple[int, ...]:
    if math.prod(shape) > MAX_VALUES // MAX_SIDE:
        raise ValueError(f"The image has more frames than the limit of {MAX_VALUES // MAX_SIDE:,}.")
    return shape


def _tiff(data: bytes) -> Stack:
    import tifffile

    with decoding("TIFF file"):
        file = tifffile.TiffFile(io.BytesIO(data))
        # Pages that were written one at a time each make a series. One of another size is a thumbnail.
        key = max(file.series, key=lambda series: series.keyframe.size).keyframe
        alike = [series for series in file.series if series.keyframe.shape == key.shape]
        pages: list[tuple[Any, int]] = [
            (series, page) for series in alike for page in range(series.size // key.size)
        ]
        _require_whole(file, len(pages))
    _require_room((key.imagelength, key.imagewidth), key.size)
    for series in alike:
        _require_exact(series.keyframe, data)
    if np.dtype(key.dtype).kind == "c":
        raise ValueError("The image holds complex numbers. Save its modulus or its real part.")
    in_colour = "S" in key.axes and key.photometric == tifffile.PHOTOMETRIC.RGB
    per_page = 1 if in_colour else key.size // (key.imagelength * key.imagewidth)

    def frame(index: int) -> Array:
        series, page = pages[index // per_page]
        with decoding("TIFF file"):
            if series.dataoffset is None:
                values = series[page].asarray()
            else:  # Frames that lie in a row may have no page of their own.
                start = series.dataoffset + page * key.nbytes
                values = np.frombuffer(data, file.byteorder + series.dtype.char, key.size, start)
        values = np.moveaxis(values.reshape(key.shape), [key.axes.index(axis) for axis in "YX"], [0, 1])
        values = values.reshape(*values.shape[:2], -1)
        return values if in_colour else _through_palette(values[..., index % per_page], series.keyframe)

    return Stack(len(pages) * per_page, frame)


def _require_whole(file: Any, pages: int) -> None:
    """tifffile gives what it finds of a stack that is cut off."""
    stated = (file.imagej_metadata or {}).get("images", 0)
    last, layout, handle = file.pages[-1], file.tiff, file.filehandle
    handle.seek(file.pages.next_page_offset)
    (following,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))
    ends = np.add(last.dataoffsets, last.databytecounts)
    samples = file.pages.first.samplesperpixel
    if following >= handle.size or ends.max() > handle.size or pages * samples < stated:
        raise ValueError("its stack of frames ends before the last one")


def _require_exact(page: Any, data: bytes) -> None:
    codec = getattr(page.compression, "name", str(page.compression))
    if any(name in codec for name in EXACT_CODECS):
        return
    start = data[page.dataoffsets[0] :][: page.databytecounts[0]]
    if not _says_that_it_is_exact(codec, start):
        name = "JPEG 2000" if "2000" in codec else codec.replace("JPEGX", "JPEG X")
        raise ValueError(
            f"This TIFF file holds a {name} image, which may not keep the measured values. "
            "Save the original with no compression, or with LZW or Deflate."
        )


def _says_that_it_is_exact(codec: str, stream: bytes) -> bool:
    """A few codecs have a lossless mode, which their streams name."""
    if "2000" in codec:
        style = stream.find(b"\xff\x52")  # The coding style, whose last fixed field is the wavelet.
        return style >= 0 and stream[style + 13 : style + 14] == b"\1"
    return codec == "WEBP" and stream[12:16] == b"VP8L"


def _through_palette(indices: Array, page: Any) -> Array:
    """A grey palette holds the values. One in colour is a false-colour map of them, as ImageJ saves."""
    palette = page.colormap if page.photometric.name == "PALETTE" else None
    if palette is None or (palette != palette[0]).any():
        return indices[..., None]
    greys = palette[0]
    # Eight bits are stored in the upper byte of sixteen, or in both.
    scale = next((scale for scale in (257, 256) if not (greys % scale).any()), 1)
    return (greys // scale)[indices.astype(int)][..., None]


def _require_room(sides: tuple[int, ...], values: int = 0) -> None:
    if max(sides) > MAX_SIDE:
        raise ValueError(
            f"The image is {max(sides):,} pixels long, above the limit of {MAX_SIDE:,}. Crop it."
        )
    if values > MAX_VALUES:
        raise ValueError(
            f"A page of the image has {values:,} values, above the limit of {MAX_VALUES:,}. Save one frame."
        )
