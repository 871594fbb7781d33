"""Result in, figure out. No widgets."""

from collections.abc import Sequence
from typing import Any

from psdviz.plots import request

__all__ = ["plot"]


def plot(
    result: Any,
    *,
    label: str | None = None,
    ax: Any = None,
    chart: str | Sequence[str] | None = None,
    **options: Any,
) -> Any:
    """Draw a result or a study. `psdviz.plot` is the same call, and lists the results and their options.

    Parameters
    ----------
    result : object
        Any psdviz result or `Study`, or several to overlay.
    label : str, optional
        The result's name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw the main chart.
    chart : str or list of str, optional
        The titles of the charts to draw.
    **options
        Options of that result's charts and, with `ax`, Matplotlib's for its lines.

    Returns
    -------
    holoviews.Overlay or holoviews.Layout or matplotlib.axes.Axes
        One chart, or several in two columns; or `ax`.

    Examples
    --------
    >>> from psdviz.plots import plot
    >>> from psdviz.spikes import Spikes
    >>> type(plot(Spikes([0.2, 0.7], [1, -1]))).__name__
    'Overlay'
    """
    if ax is not None:
        from psdviz.plots import paper

        style = {name: options.pop(name) for name in list(options) if name in paper.LINE_OPTIONS}
        return paper.draw(request.charts(result, label, chart, options, paper.results_on(ax))[0], ax, style)
    from psdviz.plots.static import figure

    return figure(request.charts(result, label, chart, options), cycled=label is not None)
