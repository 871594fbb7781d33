"""Serve the page."""

from collections.abc import Sequence

import panel as pn

from psdviz.dashboard.shell import page

SESSION_CHECK_MS = 1_000  # a closed tab's work stops within this time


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
        The ``host:port`` names, besides this machine's own, that visitors will type.

    Examples
    --------
    >>> from psdviz.dashboard import serve
    >>> serve(port=8080, show=False)  # doctest: +SKIP
    """
    server = pn.serve(
        {"/": page},
        port=port,
        address=address,
        title="psdviz",
        show=False,
        start=False,
        verbose=False,
        location=False,
        check_unused_sessions_milliseconds=SESSION_CHECK_MS,
    )
    own = [f"{host}:{server.port}" for host in ("localhost", "127.0.0.1", address)]
    server._tornado.websocket_origins.update(origin.lower() for origin in (*own, *allow_origins))
    server.start()
    print(f"psdviz is running at http://{address}:{server.port}/ (Ctrl+C stops it)", flush=True)
    if show:
        server.io_loop.add_callback(server.show, "/")
    server.run_until_shutdown()
