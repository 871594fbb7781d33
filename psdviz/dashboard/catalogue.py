"""The labs. Each is imported when it is first opened."""

from pkgutil import resolve_name
from typing import Any

LABS = {
    "sde": ("SDE lab", "psdviz.dashboard.sde:SDELab"),
    "spikes": ("Spike lab", "psdviz.dashboard.spikes:SpikeLab"),
    "data": ("Data lab", "psdviz.dashboard.data:DataLab"),
}


def lab_type(key: str) -> Any:
    return resolve_name(LABS[key][1])
