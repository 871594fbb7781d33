"""The theme's type and lines, as properties of Bokeh's models."""

from typing import Any

from psdviz.plots.theme import FONT, GRID, GUIDE, INK, MUTED

SCREEN, SLIDE = 12, 22  # type sizes, in pixels


def properties(size: int) -> dict[str, dict[str, Any]]:
    """By the name of the class that they suit."""

    def lettering(prefix: str, size: float, colour: str = MUTED) -> dict[str, str]:
        parts = {"font": FONT, "color": colour, "font_size": f"{size:.0f}px"}
        return {f"{prefix}text_{name}": value for name, value in parts.items()}

    return {
        "Plot": {"outline_line_color": None, "min_border_right": 14, "min_border_top": 6},
        "Title": lettering("", 1.2 * size, INK),
        "Axis": {
            "axis_line_color": GUIDE,
            "major_tick_line_color": GUIDE,
            "minor_tick_line_color": None,
            "major_tick_in": 0,
            "major_tick_out": 4,
            "axis_label_standoff": size // 4,
            "axis_label_text_font_style": "normal",
            **lettering("axis_label_", size),
            **lettering("major_label_", size - 1),
        },
        "Grid": {"grid_line_color": GRID, "level": "image"},
        "ColorBar": {
            "width": size,
            "bar_line_color": GRID,
            "major_tick_line_color": None,
            "title_text_font_style": "normal",
            **lettering("title_", size),
            **lettering("major_label_", size - 1),
        },
        "Legend": {
            "border_line_color": None,
            "padding": 2,
            "margin": 2,
            "spacing": size,
            **lettering("label_", size),
        },
    }
