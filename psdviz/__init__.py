"""Solve, sample and see SDEs with PSD models; recover spikes off the grid."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psdviz._core.checks import ToleranceWarning
    from psdviz._core.study import Study
    from psdviz.psd import PSDModel
    from psdviz.sde import (
        SDE,
        Absorbing,
        Brownian,
        Jumps,
        Mixture,
        Normal,
        Periodic,
        Point,
        Reflecting,
        Resetting,
        Stable,
        autocorrelation,
        bridge,
        estimate_sde,
        feynman_kac,
        first_passage,
        fit_drift,
        fit_exits,
        fit_sde,
        load,
        log_likelihood,
        relaxation_modes,
        solve,
        stationary,
        track,
    )

__all__ = [
    "SDE",
    "Absorbing",
    "Brownian",
    "Jumps",
    "Mixture",
    "Normal",
    "PSDModel",
    "Periodic",
    "Point",
    "Reflecting",
    "Resetting",
    "Stable",
    "Study",
    "ToleranceWarning",
    "autocorrelation",
    "bridge",
    "estimate_sde",
    "feynman_kac",
    "first_passage",
    "fit_drift",
    "fit_exits",
    "fit_sde",
    "load",
    "log_likelihood",
    "plot",
    "relaxation_modes",
    "solve",
    "stationary",
    "track",
]
# SciPy and SymPy take a second to load, so the names load when one is first used. Most live in `sde`.
_HOMES = {"PSDModel": "psd", "Study": "_core.study", "ToleranceWarning": "_core.checks"}
_PACKAGES = ("psd", "sde", "spikes", "tables")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"psdviz.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for public in set(__all__) - globals().keys():
        globals()[public] = getattr(import_module(f"psdviz.{_HOMES.get(public, 'sde')}"), public)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_PACKAGES})


def plot(
    result: Any,
    *,
    label: str | None = None,
    ax: Any = None,
    chart: str | Sequence[str] | None = None,
    **options: Any,
) -> Any:
    """Draw a result or a study. The plotting libraries load on first use.

    Parameters
    ----------
    result : object
        A solution, law, exit time, first passage, PSD model, set of paths or drift table; spikes, an
        operator, a recovery, a path of recoveries, a certificate, an experiment or admissibility constants;
        a fit to data; or a `Study`. Up to eight are overlaid if they are given as a dict by their labels, or
        as a list with ``labels``.
    label : str, optional
        The result's name in the legend.
    ax : matplotlib.axes.Axes, optional
        Draw the main chart on these axes. Each further result on them gets another colour.
    chart : str or list of str, optional
        The title of the chart to draw, such as "Survival". By default all are drawn, or on `ax` the first.
    **options
        They depend on the result. The usual ones are ``t``, ``samples``, ``reference`` and ``interval``
        for a solution; ``samples`` and ``tails`` for a law; ``truth``, ``flat`` and ``radius`` for a
        recovery; and ``labels`` for a fit to data. ``t`` may list several times, and ``samples`` is a
        number of draws or an array of your own. With `ax`, Matplotlib's line options, such as ``color`` and
        ``linestyle``, style the result's own curves.

    Returns
    -------
    holoviews.Overlay or holoviews.Layout or matplotlib.axes.Axes
        One chart, or several in two columns; or `ax`.

    Examples
    --------
    >>> import psdviz
    >>> from psdviz.spikes import Spikes
    >>> figure = psdviz.plot(Spikes([0.2, 0.7], [1, -1]))
    >>> type(figure).__name__
    'Overlay'
    """
    from psdviz import plots

    return plots.plot(result, label=label, ax=ax, chart=chart, **options)
