"""Several small plots in one chart. Its axes count panels, and each panel has units of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array
from psdviz.plots.chart import Axis, Chart, Layer, Range

GAP = 0.04  # of a panel, left empty on each side
MOST_TICKS = 4  # on one panel


@dataclass(frozen=True)
class Panel:
    """The stretch of a chart's axis from `index` to `index + 1`, on which `name` runs over `view`."""

    name: str
    view: Range
    index: int

    @property
    def ends(self) -> Range:
        return self.index + GAP, self.index + 1 - GAP

    def place(self, values: ArrayLike) -> Array:
        """NaN for a value that would fall into a neighbour."""
        return np.asarray(np.interp(np.asarray(values, float), self.view, self.ends, np.nan, np.nan))

    def ticks(self) -> dict[float, str]:
        """Round values, away from the ends, where they would run into a neighbour's."""
        low, high = np.array(self.view) + np.ptp(self.view) * np.array([0.08, -0.08])
        unit = 10 ** np.floor(np.log10((high - low) / MOST_TICKS))
        step = next(size * unit for size in (1, 2, 5, 10) if high - low < MOST_TICKS * size * unit)
        values = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0
        return {float(self.place(value)): f"{value:.6g}".replace("-", "−") for value in values}


def panel_axis(label: str, panels: Sequence[Panel], count: int) -> Axis:
    ticks = {place: text for panel in panels for place, text in panel.ticks().items()}
    stretches = tuple((panel.name, *panel.ends, *panel.view) for panel in panels)
    return Axis(label, (0, count), ticks=ticks, panels=stretches)


@dataclass(frozen=True, eq=False)
class Arranged(Chart):
    """Its `layers` have been moved into place. `own` has the same curves and points, in their own units."""

    own: Sequence[Layer] = ()

    def at(self, frame: int) -> "Arranged":
        layers, own = ([layer.at(frame) for layer in part] for part in (self.layers, self.own))
        return replace(self, layers=layers, own=own)

    def in_own_units(self) -> Chart:
        return Chart(self.title, Axis("Across"), Axis("Up"), self.own)
