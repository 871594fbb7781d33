"""The error that tells a form which of its fields is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from psdviz._core.checks import InputError

__all__ = ["InputError", "blaming"]


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error), argument) from None
