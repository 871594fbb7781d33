"""Load the JavaScript that figures and labs need in Jupyter. It is inlined, so that they work offline."""

import sys
from typing import Any

# The cell, and the run of it, whose output holds the scripts for a client, with or without HoloViews'.
_holders: dict[tuple[str | None, bool], tuple[str | None, int]] = {}


def prepare() -> bool:
    """Whether this runs in a notebook. Call it before any other use of HoloViews in the cell."""
    shell: Any = "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython()
    if not hasattr(shell, "kernel"):
        return False
    request, with_holoviews = shell.get_parent(), "holoviews" in sys.modules
    # A page that was reloaded is a new client, and may have lost the output that held the scripts.
    client = request.get("header", {}).get("session"), with_holoviews
    cell, run = request.get("metadata", {}).get("cellId"), shell.execution_count
    holder = _holders.get(client)
    # Running that cell again clears its output, so a saved notebook would open without them.
    if holder is None or (cell and holder[0] == cell and holder[1] != run):
        _holders[client] = cell, run
        _load(with_holoviews)
    return True


def _load(with_holoviews: bool) -> None:
    import panel as pn

    config: Any = pn.config  # its stubs make the option read-only
    config.inline = True
    if with_holoviews:
        import holoviews as hv

        hv.extension("bokeh", inline=True, logo=False)
    else:
        pn.extension()
