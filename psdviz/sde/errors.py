"""The error that tells a form which of its fields is at fault, and the remedies that several errors share."""

from collections.abc import Iterator
from contextlib import contextmanager

from psdviz._core.checks import InputError
from psdviz._core.messages import Message, Term, marked

__all__ = ["COMPARE", "NORMAL_START", "SHORTEN", "SIMULATE", "SOLVE", "InputError", "blaming", "poor_start"]

SHORTEN = marked("shorten `t_end`")
SOLVE = Term("use solve for the law at a given time")
SIMULATE = Term("use simulate")
COMPARE = Term("compare with simulate")
NORMAL_START = Term("start from a Normal")


def poor_start(error: float) -> Message:
    return marked(f"The start's own error is {error:.1e}: solve for it again, and lower `tol`.")


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error), argument) from None
