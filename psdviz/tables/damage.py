"""One message for a file that its library cannot decode."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each codec raises its own.
        raise ValueError(f"The {kind} is damaged or cut short ({error!s:.80}). Save it again.") from None
