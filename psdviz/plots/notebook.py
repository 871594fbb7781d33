"""Load the JavaScript that figures and labs need in Jupyter. It is inlined, so that they work offline."""

import sys
from functools import cache
from typing import Any


def prepare() -> bool:
    """Whether this runs in a notebook. Call it before any other use of HoloViews in the cell."""
    shell: Any = "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython()
    if not hasattr(shell, "kernel"):
        return False
    # A page that was reloaded is a new client, and may have lost the output that held the scripts.
    _load(shell.get_parent().get("header", {}).get("session"), "holoviews" in sys.modules)
    return True


@cache
def _load(client: str | None, with_holoviews: bool) -> None:
    import panel as pn

    config: Any = pn.config  # its stubs make the option read-only
    config.inline = True
    if with_holoviews:
        import holoviews as hv

        hv.extension("bokeh", inline=True, logo=False)
    else:
        pn.extension()
