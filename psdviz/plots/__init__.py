"""Result in, figure out. No widgets."""

from typing import Any

from psdviz.plots.registry import charts

__all__ = ["plot"]


def plot(result: Any, **options: Any) -> Any:
    """The HoloViews figure of any psdviz result or study: an overlay, or a layout of several."""
    from psdviz.plots.static import figure

    return figure(charts(result, **options))
