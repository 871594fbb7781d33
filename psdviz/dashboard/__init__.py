"""The labs, each one line in a notebook, and the page that serves them all."""

from typing import Any

from psdviz.dashboard.catalogue import LABS, lab_type
from psdviz.dashboard.server import serve
from psdviz.dashboard.shell import page

__all__ = ["DataLab", "ManyDimLab", "SDELab", "SpikeLab", "page", "serve"]


def __getattr__(name: str) -> Any:
    for key, (_, path) in LABS.items():
        if path.endswith(f":{name}"):
            return lab_type(key)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
