"""Solve, sample and see SDEs with PSD models; recover spikes off the grid."""

from typing import Any

from psdviz._core.checks import ToleranceWarning
from psdviz._core.study import Study
from psdviz.psd import PSDModel
from psdviz.sde import SDE, Brownian, Mixture, Normal, Point, Stable, fit_drift, load, solve, stationary

__all__ = [
    "SDE",
    "Brownian",
    "Mixture",
    "Normal",
    "PSDModel",
    "Point",
    "Stable",
    "Study",
    "ToleranceWarning",
    "fit_drift",
    "load",
    "plot",
    "solve",
    "stationary",
]


def plot(result: Any, **options: Any) -> Any:
    """The HoloViews figure that suits a result. The plotting libraries load on first use."""
    from psdviz import plots

    return plots.plot(result, **options)
