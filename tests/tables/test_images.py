import io
import sys

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from psdviz.tables import pictures, read_image

PIXELS = np.random.default_rng(0).integers(0, 2**16, (7, 9)).astype(np.uint16)
COLOURS = np.stack([PIXELS // 2, PIXELS, PIXELS // 3], axis=-1)
BYTES = np.random.default_rng(1).integers(0, 256, (64, 64)).astype(np.uint8)
LOSSY = {"level": 20, "reversible": False}


def tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), byteorder=options.pop("byteorder", None)) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def by_pillow(kind, **options):
    Image.fromarray(PIXELS).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def as_fits(*units):
    fits.HDUList(list(units)).writeto(file := io.BytesIO())
    return file.getvalue()


def as_text(**options):
    return pd.DataFrame(PIXELS.astype(float)).to_csv(**options).encode()


SAME = {
    "PNG": by_pillow("PNG"),
    "TIFF": by_pillow("TIFF"),
    "LZW": by_pillow("TIFF", compression="tiff_lzw"),
    "big-endian floats": tiff(PIXELS.astype(float), byteorder=">"),
    "lossless JPEG 2000": tiff(PIXELS, compression="jpeg2000", compressionargs={"reversible": True}),
    "FITS": as_fits(fits.PrimaryHDU(PIXELS)),
    "FITS in an extension": as_fits(fits.PrimaryHDU(), fits.CompImageHDU(PIXELS)),
    "with a thumbnail": tiff(PIXELS[::2, ::2], PIXELS),
    "grey as 16-bit colours": imagecodecs.png_encode(np.stack([PIXELS] * 3, axis=-1)),
    "grey and transparency": imagecodecs.png_encode(np.stack([PIXELS, 0 * PIXELS], axis=-1)),
    "a matrix": as_text(header=False, index=False),
    "with decimal commas": as_text(header=False, index=False, sep=";", decimal=","),
    "with a title": b"Frame 1, 20 ms\n" + as_text(header=False, index=False, sep="\t"),
    "with numbered columns": as_text(index=False),
    "with numbered rows": as_text(header=False),
    "with both": as_text(),
    "with a named corner": as_text(index_label="y"),
    "with names": as_text(header=[f"X{i}" for i in range(9)]),
}


@pytest.mark.parametrize("data", SAME.values(), ids=SAME)
def test_every_form_gives_all_16_bits(data):
    assert np.array_equal(read_image(data), PIXELS)


@pytest.mark.parametrize(
    "data",
    [
        imagecodecs.png_encode(COLOURS),
        tiff(COLOURS, photometric="rgb"),
        tiff(COLOURS.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
        tiff(COLOURS.transpose(2, 0, 1), photometric="minisblack"),
        tiff(*COLOURS.transpose(2, 0, 1)),
        as_fits(fits.PrimaryHDU(COLOURS.transpose(2, 0, 1))),
    ],
    ids=["PNG", "TIFF", "planar", "stack", "pages", "FITS"],
)
def test_one_of_several_planes_must_be_chosen(data):
    assert np.array_equal(read_image(data, plane=1), PIXELS)
    for plane in (None, 3):
        with pytest.raises(ValueError, match=r"3 frames or colours\. Choose a plane from 0 to 2"):
            read_image(data, plane=plane)


def test_a_matrix_may_be_wider_than_a_table():
    assert read_image(("5," * 299 + "5\n").encode() * 3).shape == (3, 300)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SAME["PNG"][:80], "PNG file is damaged"),
        (SAME["LZW"][:60], "TIFF file is damaged"),
        (imagecodecs.jpeg_encode(PIXELS.astype(np.uint8)), "A JPEG image"),
        (tiff(PIXELS.astype(np.uint8), compression="jpeg"), "holds a JPEG"),
        (tiff(BYTES, compression="jpeg2000", compressionargs=LOSSY), "holds a JPEG 2000"),
        (
            tiff(np.dstack([BYTES] * 3), compression="webp", compressionargs={"lossless": False}),
            "holds a WEBP",
        ),
        (tiff(BYTES, compression="jpegxl", compressionargs={"level": 50}), "holds a JPEG XL"),
        (imagecodecs.png_encode(np.zeros((2, pictures.MAX_SIDE + 1), np.uint8)), "above the limit"),
        (tiff(np.zeros((pictures.MAX_SIDE + 1, 2), np.uint8)), "above the limit"),
        (b"5,2,3\n4,,6\n7,8,9\n", "Line 2 of column 'column 2' has no value"),
        (b"5,2,3\n4,x,6\n7,x,9\n", "column 'column 2' holds 'x'"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        read_image(data)


@pytest.mark.parametrize(
    ("corner", "message"), [("", "has no value. Fill it in.$"), ("about 5", "Line 1 has text")]
)
def test_a_damaged_first_pixel_does_not_cost_its_row(corner, message):
    text = as_text(header=False, index=False)
    with pytest.raises(ValueError, match=message):
        read_image(corner.encode() + text[text.index(b",") :])


def test_a_grey_palette_holds_the_values_and_a_coloured_one_only_shows_them():
    order = np.random.default_rng(0).permutation(256)
    indices = np.argsort(order)[BYTES].astype(np.uint8)
    grey = np.tile(257 * order, (3, 1)).astype(np.uint16)
    assert np.array_equal(read_image(tiff(indices, photometric="palette", colormap=grey)), BYTES)
    picture = Image.fromarray(indices)
    picture.putpalette(np.repeat(order, 3).tolist())
    for kind in ("PNG", "TIFF"):
        picture.save(file := io.BytesIO(), kind)
        assert np.array_equal(read_image(file.getvalue()), BYTES)
    red = grey * np.array([[1], [0], [0]], np.uint16)
    assert np.array_equal(read_image(tiff(BYTES, photometric="palette", colormap=red)), BYTES)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
@pytest.mark.parametrize(
    "options", [{"imagej": True}, {}, {"compression": "zlib"}, {"metadata": None}], ids=str
)
def test_a_stack_that_is_cut_off_is_refused(options, share):
    tifffile.imwrite(file := io.BytesIO(), np.stack([BYTES + frame for frame in range(6)]), **options)
    whole = file.getvalue()
    assert np.array_equal(read_image(whole, plane=5), BYTES + 5)
    for plane in (None, 0):
        with pytest.raises(ValueError, match="cut short"):
            read_image(whole[: int(share * len(whole))], plane=plane)


def test_only_the_frame_that_is_read_counts_towards_the_limit(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_VALUES", 2 * BYTES.size)
    stack = tiff(np.stack([BYTES + frame for frame in range(9)]), compression="zlib")
    assert np.array_equal(read_image(stack, plane=7), BYTES + 7)


def test_fits_keeps_its_blanks_and_names_what_it_needs(monkeypatch):
    values = np.where(BYTES > 250, np.nan, BYTES)
    data = as_fits(fits.PrimaryHDU(values))
    assert np.array_equal(read_image(data), values, equal_nan=True)
    with pytest.raises(ValueError, match="FITS file is damaged or cut short"):
        read_image(data[:9000])
    monkeypatch.setitem(sys.modules, "astropy.io", None)
    with pytest.raises(ValueError, match=r"FITS.*psdviz\[fits\]"):
        read_image(data)
