"""The operator in two and three dimensions, applied one axis at a time."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import along, on_axis
from psdviz.sde.equation.noise import Forcing
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.operator.coefficients import Coefficients
from psdviz.sde.grid.operator.laplacian import StretchedLaplacian
from psdviz.sde.grid.stencil import stencil

# The matrices are dense anyway, so a high order costs nothing and saves cells.
REACH = 10
# The largest |symbol| of the first and second difference at this order.
FIRST_RADIUS, SECOND_RADIUS = 2.3, 8.0
# A speed limit is this far above the speed of the occupied cells.
SPEED_MARGIN = 1.5


class Differences(NamedTuple):
    """At unit spacing. `damping` gives a flux at the faces, and `divergence` takes it back to the cells."""

    first: Array
    second: Array
    damping: Array
    divergence: Array


class Rates(NamedTuple):
    """In cells: the velocity of each axis, the diffusion of each pair of axes, and the jumps' symbol."""

    velocity: Array
    diffusion: dict[tuple[int, int], Array]
    symbol: Array


@lru_cache(maxsize=32)
def differences(size: int, dtype: Any) -> Differences:
    rule = stencil(REACH)
    divergence = np.eye(size, size - 1) - np.eye(size, size - 1, -1)
    first, second = (divergence @ rule.to_faces(weights, size) for weights in (rule.average, rule.gradient))
    matrices = first, second, rule.to_faces(rule.damping, size), divergence
    return Differences(*(matrix.astype(dtype) for matrix in matrices))


class TensorOperator:
    """The operator at any blend of the times at which `field` is given, as `transport` plus `damping`.

    Speeds, in cells per unit time, level off at `speed_limit`: an explicit step can then be as long as the
    occupied cells allow.
    """

    def __init__(
        self,
        field: Coefficients,
        forcing: Forcing,
        frame: Frame,
        grids: tuple[Array, ...],
        times: Array,
        speed_limit: float = np.inf,
        dtype: Any = np.float64,
    ) -> None:
        self.dim, self.dtype, steps = len(grids), dtype, [spacing(grid) for grid in grids]
        self.differences = [differences(len(grid), dtype) for grid in grids]
        speed = speeds(field, grids)
        brake = braking(speed, speed_limit)
        velocity = np.stack([v * (brake / h) for v, h in zip(field.velocity, steps, strict=True)], axis=1)
        every_time = np.ones((len(times),) + (1,) * self.dim)
        diffusion = {
            (a, b): value * every_time * (1 if a == b else 2) / (steps[a] * steps[b])
            for (a, b), value in field.diffusion.items()
            if a <= b
        }
        self.face_speed, self.drains = [], np.zeros((self.dim, 2, *speed.shape), dtype)
        for axis in range(self.dim):
            along_axis = np.moveaxis(velocity[:, axis], axis + 1, 1)
            at_faces = np.abs(along_axis[:, 1:] + along_axis[:, :-1]).max(axis=0) / 2
            self.face_speed.append(np.ascontiguousarray(np.moveaxis(at_faces, 0, axis), dtype))
            for side, outward in ((0, -1), (-1, 1)):
                drain = np.moveaxis(self.drains[axis, side], axis, 0)
                drain[side] = np.maximum(outward * along_axis[:, side], 0).max(axis=0)
        self.drain = self.drains.sum(axis=(0, 1))
        self.modes, symbols = None, np.zeros((len(times), 1))
        if forcing.jumps:
            laplacian = StretchedLaplacian(grids, frame.boost)
            self.modes = [[m.astype(dtype) for m in way] for way in (laplacian.analysis, laplacian.synthesis)]
            scales = [np.array([frame.place(a, t)[1] for a in range(self.dim)]) for t in times]
            symbols = np.stack([laplacian.symbol(s / forcing.jump_scale, forcing.alpha / 2) for s in scales])
        spread = sum(np.abs(value).max() * (1 if a == b else 0.3) for (a, b), value in diffusion.items())
        # An estimate of the largest eigenvalue's size.
        self.radius = float(
            np.hypot(FIRST_RADIUS * (speed * brake).max(), SECOND_RADIUS * spread + symbols.max())
        )
        self.rates = Rates(
            velocity.astype(dtype),
            {pair: value.astype(dtype) for pair, value in diffusion.items()},
            symbols.astype(dtype),
        )

    def blended(self, weights: Array) -> Rates:
        weights = weights.astype(self.dtype)

        def blend(values: Array) -> Array:
            return (weights @ values.reshape(len(weights), -1)).reshape(values.shape[1:])

        velocity, diffusion, symbol = self.rates
        return Rates(
            blend(velocity), {pair: blend(value) for pair, value in diffusion.items()}, blend(symbol)
        )

    def transport(self, density: Array, rates: Rates) -> Array:
        """The rate of change by drift, diffusion and jumps."""
        loss, matrices = self.drain * density, self.differences
        for axis, velocity in enumerate(rates.velocity):
            loss += on_axis(matrices[axis].first, velocity * density, axis)
        for (a, b), value in rates.diffusion.items():
            if a == b:
                loss -= on_axis(matrices[a].second, value * density, a)
            else:
                loss -= on_axis(matrices[a].first, on_axis(matrices[b].first, value * density, b), a)
        if self.modes:
            loss += along(self.modes[1], rates.symbol * along(self.modes[0], density))
        return np.negative(loss, out=loss)

    def damping(self, density: Array) -> Array:
        """The rate of change by upwinding, which acts only on what the grid cannot resolve."""
        loss = np.zeros_like(density)
        for axis, (matrices, speed) in enumerate(zip(self.differences, self.face_speed, strict=True)):
            loss += on_axis(matrices.divergence, speed * on_axis(matrices.damping, density, axis), axis)
        return np.negative(loss, out=loss)


def speeds(field: Coefficients, grids: tuple[Array, ...]) -> Array:
    """Cells crossed per unit time, at each cell's fastest moment."""
    return np.sum(
        [np.abs(v) / spacing(grid) for v, grid in zip(field.velocity, grids, strict=True)], axis=0
    ).max(axis=0)


def speed_limiter(speed: Array, negligible: float) -> Callable[[Array], float]:
    """For a density on the cells, a limit that slows only cells which sum to a `negligible` part of it."""
    fastest_first = np.argsort(speed, axis=None)[::-1]

    def limit_for(density: Array) -> float:
        occupied = np.abs(np.cumsum(density.ravel()[fastest_first])) > negligible
        return max(SPEED_MARGIN * speed.ravel()[fastest_first[occupied.argmax()]], 1e-300)

    return limit_for


def braking(speed: Array, limit: float) -> Array:
    """The factor on the velocity. A kink in it would put one in the density, and ask for a finer grid."""
    squared = np.square(np.minimum(speed / limit, 1e30))
    return (1 + np.square(np.square(squared))) ** -0.125
