"""A density as a train of masses on the cells of each axis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.expansion import in_chunks
from psdviz.psd.trains import Train
from psdviz.sde.trains.cells import EvenCells

# Rounding measures errors relative to the marginals, to this power. The plain norm sees only the peak of a
# law in many dimensions, and not the shell that holds its mass; at 1/2 far corners would count the most.
EMPHASIS = 0.35
# Below this share of its peak, a marginal counts as level.
FLOOR = 0.02


@dataclass(frozen=True, eq=False)
class Density:
    cells: tuple[EvenCells, ...]
    train: Train

    @cached_property
    def marginals(self) -> list[Array]:
        return trains.marginals(self.train)

    @cached_property
    def scales(self) -> list[Array]:
        """The train over these is what gets rounded."""
        return emphasised(self.marginals)

    def normalised(self) -> "Density":
        return Density(self.cells, trains.scaled(self.train, 1 / self.marginals[0].sum()))

    def on(self, cells: tuple[EvenCells, ...]) -> "Density":
        if cells == self.cells:
            return self
        matrices = [own.transfer(new) for own, new in zip(self.cells, cells, strict=True)]
        return Density(cells, trains.mapped(self.train, matrices)).normalised()

    def cdf(self, axis: int, x: Array) -> Array:
        return self.cells[axis].cdf(self.marginals[axis], x)

    def cdf_gaps(self, other: "Density") -> list[Array]:
        """On each axis, at the cells and halfway between them."""
        places = [np.linspace(one.low, one.high, 2 * one.count - 1) for one in self.cells]
        return [self.cdf(axis, x) - other.cdf(axis, x) for axis, x in enumerate(places)]

    def cdf_distance(self, other: "Density") -> float:
        return float(np.nan_to_num(np.abs(np.concatenate(self.cdf_gaps(other))).max(), nan=1.0))

    def pdf(self, x: Array) -> Array:
        def evaluate(part: slice) -> Array:
            rows = [cells.interpolation(column) for cells, column in zip(self.cells, x[part].T, strict=True)]
            return trains.contracted(self.train, rows)

        return in_chunks(evaluate, len(x), max(core[0].size for core in self.train))

    def needed_steps(self, roughness: float) -> list[float]:
        """A law can be narrow across a slanted line, which its marginals would not show."""
        squares = trains.reduced_squares(trains.weighted(self.train, [1 / scale for scale in self.scales]))
        return [
            cells.needed_step(one * np.outer(scale, scale), roughness)
            for cells, one, scale in zip(self.cells, squares, self.scales, strict=True)
        ]


def emphasised(marginals: list[Array]) -> list[Array]:
    return [(np.abs(masses) / masses.max() + FLOOR) ** EMPHASIS for masses in marginals]
