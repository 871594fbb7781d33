"""The operator in two and three dimensions, applied one axis at a time."""

from functools import lru_cache

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd.expansion import on_axis
from psdviz.sde.frame import Frame
from psdviz.sde.noise import Forcing
from psdviz.sde.operator.coefficients import Coefficients
from psdviz.sde.operator.jumps import StretchedLaplacian
from psdviz.sde.operator.stencil import spacing, stencil

# The matrices are dense anyway, so a high order costs nothing and saves cells.
REACH = 10
# The largest |symbol| of the first and second difference at this order.
FIRST_RADIUS, SECOND_RADIUS = 2.3, 8.0


@lru_cache(maxsize=32)
def differences(size: int) -> tuple[Array, Array, Array, Array]:
    """At unit spacing: the first and second derivative, the damping flux, and the divergence of a flux."""
    rule = stencil(REACH)
    divergence = np.eye(size, size - 1) - np.eye(size, size - 1, -1)
    first, second = (divergence @ rule.to_faces(weights, size) for weights in (rule.average, rule.gradient))
    return first, second, rule.to_faces(rule.damping, size), divergence


class TensorOperator:
    """The operator at any blend of the times at which `field` is given.

    Speeds above `speed_limit`, in cells per unit time, are cut to it: an explicit step can then be as long as
    the occupied cells allow.
    """

    def __init__(
        self,
        field: Coefficients,
        forcing: Forcing,
        frame: Frame,
        grids: tuple[Array, ...],
        times: Array,
        speed_limit: float = np.inf,
    ) -> None:
        self.dim, steps = len(grids), [spacing(grid) for grid in grids]
        self.differences = [differences(len(grid)) for grid in grids]
        speed = speeds(field, grids)
        brake = np.minimum(1.0, speed_limit / np.maximum(speed, 1e-300))
        self.velocity = np.stack(
            [v * (brake / h) for v, h in zip(field.velocity, steps, strict=True)], axis=1
        )
        every_time = np.ones((len(times),) + (1,) * self.dim)
        self.diffusion = {
            (a, b): value * every_time * (1 if a == b else 2) / (steps[a] * steps[b])
            for (a, b), value in field.diffusion.items()
            if a <= b
        }
        self.face_speed, self.drains = [], np.zeros((self.dim, 2, *speed.shape))
        for axis in range(self.dim):
            along_axis = np.moveaxis(self.velocity[:, axis], axis + 1, 1)
            at_faces = np.abs(along_axis[:, 1:] + along_axis[:, :-1]).max(axis=0) / 2
            self.face_speed.append(np.ascontiguousarray(np.moveaxis(at_faces, 0, axis)))
            for side, outward in ((0, -1), (-1, 1)):
                drain = np.moveaxis(self.drains[axis, side], axis, 0)
                drain[side] = np.maximum(outward * along_axis[:, side], 0).max(axis=0)
        self.drain = self.drains.sum(axis=(0, 1))
        self.laplacian = StretchedLaplacian(grids, frame.boost) if forcing.jumps else None
        self.symbols = np.zeros((len(times), 1))
        if self.laplacian:
            scales = [
                np.array([frame.place(a, t)[1] for a in range(self.dim)]) / forcing.jump_scale for t in times
            ]
            self.symbols = np.stack([self.laplacian.symbol(scale, forcing.alpha / 2) for scale in scales])
        spread = sum(np.abs(value).max() * (1 if a == b else 0.3) for (a, b), value in self.diffusion.items())
        # An estimate of the largest eigenvalue's size.
        self.radius = float(
            np.hypot(
                FIRST_RADIUS * min(speed.max(), speed_limit), SECOND_RADIUS * spread + self.symbols.max()
            )
        )

    def blended(self, weights: Array) -> tuple[Array, dict[tuple[int, int], Array], Array]:
        def blend(values: Array) -> Array:
            return (weights @ values.reshape(len(weights), -1)).reshape(values.shape[1:])

        return (
            blend(self.velocity),
            {key: blend(value) for key, value in self.diffusion.items()},
            blend(self.symbols),
        )

    def apply(self, density: Array, blended: tuple[Array, dict[tuple[int, int], Array], Array]) -> Array:
        velocity, diffusion, symbol = blended
        loss = self.drain * density
        for axis, (first, _, damping, divergence) in enumerate(self.differences):
            loss += on_axis(first, velocity[axis] * density, axis)
            loss += on_axis(divergence, self.face_speed[axis] * on_axis(damping, density, axis), axis)
        for (a, b), value in diffusion.items():
            if a == b:
                loss -= on_axis(self.differences[a][1], value * density, a)
            else:
                loss -= on_axis(
                    self.differences[a][0], on_axis(self.differences[b][0], value * density, b), a
                )
        if self.laplacian:
            loss += self.laplacian.apply(density, symbol)
        return np.negative(loss, out=loss)


def speeds(field: Coefficients, grids: tuple[Array, ...]) -> Array:
    """Cells crossed per unit time, at each cell's fastest moment."""
    return np.sum(
        [np.abs(v) / spacing(grid) for v, grid in zip(field.velocity, grids, strict=True)], axis=0
    ).max(axis=0)
