"""Result in, figure out. No widgets."""

from typing import Any

from psdviz.plots.registry import charts

__all__ = ["plot"]


def plot(result: Any, **options: Any) -> Any:
    """Draw a result or a study. `psdviz.plot` is the same call, and lists the results and their options.

    Parameters
    ----------
    result : object
        Any psdviz result or `Study`.
    **options
        Options of that result's charts.

    Returns
    -------
    holoviews.Overlay or holoviews.Layout
        One chart, or several in two columns.
    """
    from psdviz.plots.static import figure

    return figure(charts(result, **options))
