"""Send several changes to the browser as one message."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import panel as pn
from panel.io.document import schedule_write_events

DRAIN_AFTER = 0.05  # seconds


@contextmanager
def batch() -> Iterator[None]:
    with pn.io.hold():
        yield
    document = pn.state.curdoc
    if document and document.session_context:
        # If a message is queued while the previous one is being written, Panel leaves it unsent until the
        # next comes. So ask for one more write shortly after.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_later(DRAIN_AFTER, schedule_write_events, document, [], [])
