import io

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from psdviz.tables import images, read_image

PIXELS = np.random.default_rng(0).integers(0, 2**16, (7, 9)).astype(np.uint16)
COLOURS = np.stack([PIXELS // 2, PIXELS, PIXELS // 3], axis=-1)


def tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), byteorder=options.pop("byteorder", None)) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def by_pillow(kind, **options):
    Image.fromarray(PIXELS).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def as_text(**options):
    return pd.DataFrame(PIXELS.astype(float)).to_csv(**options).encode()


SAME = {
    "PNG": by_pillow("PNG"),
    "TIFF": by_pillow("TIFF"),
    "LZW": by_pillow("TIFF", compression="tiff_lzw"),
    "big-endian floats": tiff(PIXELS.astype(float), byteorder=">"),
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
    ],
    ids=["PNG", "TIFF", "planar", "stack", "pages"],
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
        (imagecodecs.jpeg_encode(PIXELS.astype(np.uint8)), "Save it as TIFF or PNG"),
        (tiff(PIXELS.astype(np.uint8), compression="jpeg"), "holds a JPEG"),
        (imagecodecs.png_encode(np.zeros((2, images.MAX_SIDE + 1), np.uint8)), "above the limit"),
        (tiff(np.zeros((images.MAX_SIDE + 1, 2), np.uint8)), "above the limit"),
        (b"5,2,3\n4,,6\n7,8,9\n", "Line 2 of column 'column 2' has no value"),
        (b"5,2,3\n4,x,6\n7,x,9\n", "column 'column 2' holds 'x'"),
    ],
    ids=range(8),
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
