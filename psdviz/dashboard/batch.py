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
        # Panel strands a message that is queued just as the last one is written, until another comes.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_later(DRAIN_AFTER, schedule_write_events, document, [], [])
