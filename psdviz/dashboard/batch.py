"""Send several changes to the browser as one message."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import panel as pn
from panel.io.document import schedule_write_events

# If a message is queued while the previous one is being written, Panel 1.9 leaves it unsent until the next
# comes. So ask it for one more write shortly after.
LEAVES_MESSAGES = pn.__version__.startswith("1.9.")
DRAIN_AFTER_MS = 50


@contextmanager
def batch() -> Iterator[None]:
    with pn.io.hold():
        yield
    document = pn.state.curdoc
    if LEAVES_MESSAGES and document and document.session_context:
        document.add_timeout_callback(partial(schedule_write_events, document, [], []), DRAIN_AFTER_MS)
