"""A file's bytes, and the text that they hold."""

import io
from os import PathLike
from typing import IO, TypeAlias

import charset_normalizer

from psdviz._core.checks import InputError

MAX_BYTES = 50_000_000
# In order of preference, as a table has too few words to be ranked by its language. Latin-1 decodes any
# bytes, so the numbers are read in a code page that is not listed, too.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
TABLE_ENDINGS = ".csv,.tsv,.txt,.dat,.asc,.xy,.xlsx,.xlsm,.xls,.ods"

Source: TypeAlias = str | PathLike[str] | bytes | IO[bytes]


def content(source: Source) -> bytes:
    if isinstance(source, str | PathLike):
        with open(source, "rb") as file:
            return content(file)
    data = source if isinstance(source, bytes) else source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is above the limit of {MAX_BYTES // 10**6} MB. Use a part of it.")
    return data


def text_of(data: bytes, encoding: str | None) -> str:
    """With a line feed after every line."""
    try:
        if encoding is None:
            matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
            text = str(min(matches, key=lambda match: min(map(ENCODINGS.index, match.could_be_from_charset))))
        else:
            text = data.decode(encoding, errors="replace")
    except LookupError:
        raise InputError(
            f'encoding {encoding!r:.40} is unknown. Try "utf-8", "cp1252" or "utf-16".', "encoding"
        ) from None
    text = text.removeprefix("\ufeff")
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    if "\0" in text:
        raise InputError("The file is neither a workbook nor text, or needs its encoding.", "encoding")
    if not text or text.isspace():
        raise ValueError("The file is empty. Export the table again.")
    return text if text.endswith("\n") else text + "\n"
