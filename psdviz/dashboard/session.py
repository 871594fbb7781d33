"""Fit a page to the server's session that shows it, whichever command started that server."""

from collections.abc import Callable
from typing import Any

import panel as pn
from bokeh.models import CustomJS
from panel.io.resources import get_dist_path
from tornado.websocket import WebSocketHandler

from psdviz.dashboard import open_pages
from psdviz.dashboard.hosts import session_document

# The banner is delayed: leaving the page also closes the connection, and should not flash it.
SHOW_LOST = "setTimeout(() => { document.getElementById('lost').hidden = false }, 500)"


def requested_link() -> dict[str, str]:
    arguments = pn.state.session_args or {}
    fields = {name: values[-1].decode(errors="replace") for name, values in arguments.items()}
    return {name: text for name, text in fields.items() if not name.startswith("bokeh-")}


def attach(page: object, stop_work: Callable[[], object]) -> None:
    """Call this before the page is rendered. Without a session it does nothing."""
    document: Any = session_document()
    if document is None:
        return
    # Panel sets this as it writes the HTML. A session that the websocket creates has none, and would take
    # its style sheets from Panel's own host.
    document.template_variables["dist_url"] = get_dist_path()
    # A new session would start from the first address, and write that over the visitor's settings.
    document.config.reconnect_session = False

    def close(_: object) -> None:
        stop_work()
        open_pages.remove(page)

    open_pages.add(page)
    document.on_session_destroyed(close)
    # The server looks for unused sessions only now and then.
    document.on_event("connection_lost", lambda _: stop_work())
    document.js_on_event("connection_lost", CustomJS(code=SHOW_LOST))
    document.on_event("document_ready", lambda _: _connected(document.session_context.session))


def _connected(session: Any) -> None:
    session.request_expiration()  # From now on, it need not outlive its connection.
    for connection in list(session._subscribed_connections):
        # Or TCP holds each small message back until the last is acknowledged, which takes 40 ms.
        if isinstance(connection._socket, WebSocketHandler) and connection._socket.ws_connection:
            connection._socket.set_nodelay(True)
