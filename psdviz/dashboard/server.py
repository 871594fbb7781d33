"""Serve the page."""

from collections.abc import Sequence
from typing import Any

import panel as pn
from panel.io.server import RootHandler
from tornado.netutil import bind_sockets
from tornado.web import RequestHandler

from psdviz.dashboard.shell import page

SESSION_CHECK_MS = 1_000  # a closed tab's memory is let go within this time


def serve(
    *, port: int = 5006, address: str = "localhost", show: bool = True, allow_origins: Sequence[str] = ()
) -> None:
    """Serve the dashboard until interrupted.

    Parameters
    ----------
    port : int, default 5006
        The port to listen on. 0 picks a free one.
    address : str, default "localhost"
        The address to listen on.
    show : bool, default True
        Whether to open the page in a browser.
    allow_origins : sequence of str, optional
        The ``host:port`` names, besides this machine's own, that visitors will type. For HTTPS the port
        is 443. An address such as ``https://host/path`` is read as its name and port.

    Examples
    --------
    >>> from psdviz.dashboard import serve
    >>> serve(port=8080, show=False)  # doctest: +SKIP
    """
    port = port or _free_port(address)  # the allowed origins name it
    own = [f"{host}:{port}" for host in ("localhost", "127.0.0.1", address) if ":" not in host]  # no IPv6
    server = pn.serve(
        {"/": page},
        port=port,
        address=address,
        websocket_origin=[_as_bokeh_reads(name) for name in (*own, *allow_origins)],
        title="psdviz",
        show=False,
        start=False,
        verbose=False,
        location=False,
        check_unused_sessions_milliseconds=SESSION_CHECK_MS,
    )
    server.start()
    print(f"psdviz is running at http://{address}:{server.port}/ (Ctrl+C stops it)", flush=True)
    if show:
        server.io_loop.add_callback(server.show, "/")
    server.run_until_shutdown()


def _free_port(address: str) -> int:
    sockets = bind_sockets(0, address)
    port = sockets[0].getsockname()[1]
    for socket in sockets:
        socket.close()
    return port


def _as_bokeh_reads(origin: str) -> str:
    """Browsers leave out the usual port of HTTPS as of HTTP, and Bokeh reads a missing port as 80."""
    _, scheme, rest = origin.lower().rpartition("://")
    name = rest.partition("/")[0]
    return (
        name.removesuffix(":443") + ":80" if name.endswith(":443") or (scheme and ":" not in name) else name
    )


def keep_query_in_redirect() -> None:
    """`panel serve` sends visitors of / on to /app, and would drop their link's fields on the way."""

    def redirect(handler: RequestHandler, url: str, *arguments: Any, **options: Any) -> None:
        query = handler.request.query if "?" not in url else ""
        RequestHandler.redirect(handler, f"{url}?{query}" if query else url, *arguments, **options)

    RootHandler.redirect = redirect  # type: ignore[method-assign, assignment]
