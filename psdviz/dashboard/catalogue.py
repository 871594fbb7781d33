"""The labs. Each is imported when it is first opened."""

import threading
from pkgutil import resolve_name
from typing import Any

LABS = {
    "sde": ("SDE lab", "psdviz.dashboard.sde:SDELab"),
    "many": ("Many-D lab", "psdviz.dashboard.many:ManyDimLab"),
    "spikes": ("Spike lab", "psdviz.dashboard.spikes:SpikeLab"),
    "data": ("Data lab", "psdviz.dashboard.data:DataLab"),
}
# One at a time: two threads that import SciPy at once can each find the other's modules half made.
importing = threading.Lock()


def lab_type(key: str) -> Any:
    with importing:
        return resolve_name(LABS[key][1])
