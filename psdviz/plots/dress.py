"""Put the theme's type and lines on a Bokeh figure."""

from typing import Any

import bokeh.models

from psdviz.plots.theme import FONT, GRID, GUIDE, INK, MUTED
from psdviz.plots.ticks import tidy

models: Any = bokeh.models  # its stubs lack legends, colour bars and renderers


def dress(figure: Any, size: int = 12) -> None:
    figure.update(outline_line_color=None, min_border_right=14, min_border_top=6)
    if figure.title is not None:
        figure.title.update(text_font=FONT, text_color=INK, text_font_size=f"{1.2 * size:.0f}px")
    for part in (*figure.below, *figure.left, *figure.above, *figure.right, *figure.center):
        if isinstance(part, models.Axis):
            if not isinstance(part.ticker, models.FixedTicker):
                tidy(part, log=isinstance(part, models.LogAxis))
            part.update(axis_line_color=GUIDE, major_tick_line_color=GUIDE, minor_tick_line_color=None)
            part.update(major_tick_in=0, major_tick_out=4, axis_label_standoff=size // 4)
            part.update(
                axis_label_text_font_style="normal",
                **_type("axis_label", size),
                **_type("major_label", size - 1),
            )
        elif isinstance(part, models.Grid):
            part.update(grid_line_color=GRID, level="image")
        elif isinstance(part, models.ColorBar):
            part.update(
                width=size, bar_line_color=GRID, major_tick_line_color=None, title_text_font_style="normal"
            )
            part.update(**_type("title", size), **_type("major_label", size - 1))
        elif isinstance(part, models.Legend):
            part.update(border_line_color=None, padding=2, margin=2, spacing=size, **_type("label", size))


def _type(prefix: str, size: int) -> dict[str, str]:
    return {
        f"{prefix}_text_font": FONT,
        f"{prefix}_text_color": MUTED,
        f"{prefix}_text_font_size": f"{size}px",
    }
