"""The error that tells a form which of its fields is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. `argument` names the part of the equation that caused it, such as "drift" or "sigma"."""

    def __init__(self, message: str, argument: str = "") -> None:
        super().__init__(message)
        self.argument = argument


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error), argument) from None
