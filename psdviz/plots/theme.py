"""One theme: a colour means one thing everywhere. The hues are Okabe and Ito's colour-blind-safe set."""

from dataclasses import dataclass

import numpy as np

BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
DARK_ORANGE = "#9C6500"  # for thin lines among samples
INK, MUTED, GUIDE, GRID = "#1B2430", "#566173", "#8792A2", "#EBEEF3"
FONT = "Segoe UI, Roboto, Helvetica Neue, Arial, sans-serif"


@dataclass(frozen=True)
class Look:
    """How one kind of thing is drawn. Dash and marker repeat the colour's message for print."""

    colour: str
    dash: str = "solid"
    marker: str = "circle"
    width: float = 2.2


ROLES = {
    "model": Look(BLUE, width=2.6),  # what psdviz fitted or recovered
    "reference": Look(INK, "dashed", "square", 1.6),  # the truth, or an independent solution
    "samples": Look(ORANGE, marker="diamond"),  # draws, measurements, the user's data
    "certificate": Look(GREEN, marker="triangle"),
    "error": Look(VERMILION, marker="inverted_triangle"),  # residuals, and whatever went wrong
    "doubt": Look(VERMILION, "dotted", "circle_x", 1.4),  # flags a value, and stays with it in an overlay
    "other": Look(PURPLE, marker="hex"),  # a second method beside the model
    "region": Look(SKY, width=1.4),
    "wall": Look(MUTED, width=2.6),
    "guide": Look(GUIDE, "dotted", width=1.4),  # floors, slopes, thresholds
}
# Results that share a chart. After the model's blue come hues, mostly Tol's muted ones, that no role has.
SERIES = (
    ROLES["model"],
    Look("#AA4499", "dashdot", "diamond", 2),
    Look("#8F8F1F", "dashed", "triangle", 2),
    Look("#8C510A", "dotted", "hex", 2.4),
    Look("#332288", "solid", "inverted_triangle", 1.4),
    Look("#44AA99", "dashdot", "square", 2),
    Look("#CC6677", "dashed", "circle", 2),
    Look("#777777", "dotted", "diamond", 2.4),
)


def _ramp(*stops: str) -> tuple[str, ...]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops])
    along = np.linspace(0, len(stops) - 1, 129)
    mixed = np.column_stack([np.interp(along, range(len(stops)), channel) for channel in channels.T])
    return tuple("#" + row.tobytes().hex() for row in mixed.round().astype(np.uint8))


# Every scale is white at zero, so that the marks drawn on it keep their colours.
SCALES = {
    "model": _ramp("#FFFFFF", "#C9E3F4", "#6FB7E3", BLUE, "#06345C"),
    "samples": _ramp("#FFFFFF", "#FBE7BC", "#F3C15A", ORANGE, DARK_ORANGE),
    "certificate": _ramp("#FFFFFF", "#D3EFE4", "#7FD0B4", GREEN, "#004D38"),
    "signed": _ramp("#4B2D83", "#A795CC", "#FFFFFF", "#F0A266", "#A84300"),
}


def shades(count: int, width: float = 2.2) -> list[Look]:
    """For one model at several times: its blue, from pale to dark."""
    blues = SCALES["model"]
    return [Look(blues[round(step)], width=width) for step in np.linspace(60, len(blues) - 1, count)]
