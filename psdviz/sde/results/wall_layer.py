"""The thin layer next to a wall, which holds too little mass for a model to have learnt its shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.spaces import Space

# The most mass in a layer, and its greatest depth as a share of the law's width.
MASS, DEPTH = 1e-3, 0.02
# A measured power this close to a whole number is that number.
ROUNDING = 0.1


@dataclass(frozen=True)
class WallLayer:
    """Within `depth` of the wall, the density goes as a `power` of the distance."""

    axis: int
    position: float
    inward: int
    depth: float
    power: float

    def lifted(self, points: Array) -> tuple[Array, Array]:
        """The points, with those in the layer moved to its edge, and how far in they were, from 0 to 1."""
        shares = self.inward * (points[:, self.axis] - self.position) / self.depth
        inside, points = (shares >= 0) & (shares < 1), points.copy()
        points[inside, self.axis] = self.position + self.inward * self.depth
        return points, np.where(inside, np.abs(shares), 1.0)


def wall_layers(
    axis: int, space: Space, ppf: Callable[[Array], Array], pdf: Callable[[Array], Array], tol: float
) -> list[WallLayer]:
    """From the model's own marginal on that axis."""
    mass = min(tol, MASS)
    layers, (first, low, high, last) = [], ppf(np.array([mass, 0.16, 0.84, 1 - mass]))
    for position, end, inward, edge in zip(space.bounds, space.ends, (1, -1), (first, last), strict=True):
        depth = inward * (edge - position)
        if not end.is_wall or not depth > 0:
            continue
        power = float(isinstance(end, Absorbed))
        if depth < DEPTH * (high - low):
            power = max(depth * float(pdf(np.array([[edge]]))[0]) / mass - 1, -1.0)
            power = round(power) if abs(power - round(power)) < ROUNDING and power > -0.5 else power
        layers.append(WallLayer(axis, position, inward, min(depth, DEPTH * (high - low)), power))
    return layers
