"""Move the frame with the law, so that the density in it changes as little as possible."""

from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Ring
from psdviz.sde.grid.steppers.base import DERIVATIVE, blend
from psdviz.sde.meshes.densities import marginals, spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import on_mesh

_SAMPLED = np.array([0.2, 0.6, 1.0])
_SAMPLE, _SAMPLE_RATE = blend(_SAMPLED), blend(_SAMPLED) @ DERIVATIVE
# Integrates a parabola given at the fractions 0, ½ and 1 of a step, to the coefficients of a cubic.
_INTEGRATE = np.array([[0, 0, 0], [1, 0, 0], [-1.5, 2, -0.5], [2 / 3, -4 / 3, 2 / 3]])


@dataclass(frozen=True)
class Motion:
    """The best frame's speed at `origin` and its relative growth rate, (2, d, 3), at three recent `times`."""

    times: Array
    rates: Array
    origin: Array

    @classmethod
    def first(cls, sde: SDE, mesh: Mesh, density: Array, t: float, t_end: float) -> tuple["Motion", float]:
        """The mean velocity just after t, and a fraction of the time in which the law changes its shape."""
        field = on_mesh(sde, mesh, np.array([t * (1 + INSIDE) or 1e-9 * t_end]))
        # Squared, so that a thin tail with a huge speed counts for little.
        weights = np.square(density) / np.square(density).sum()
        mean, scales = np.array([(v * weights).sum() for v in field.velocity]), mesh.frame.scales(t)
        middle = np.array([mesh.frame.to_state(axis, 0.0, t) for axis in range(sde.dim)])
        rate = sum((np.abs(v - m) * weights).sum() for v, m in zip(field.velocity, mean, strict=True))
        rate += sum((np.abs(value) * weights).sum() for value in field.diffusion.values())
        rate += 2 * sum(sde.noise_terms.spreading_rate(middle, t, scale) for scale in scales)
        rates = np.zeros((2, sde.dim, 3))
        rates[0] = (mean * scales)[:, None]
        return cls(np.array([-2.0, -1.0, 0.0]), rates, mesh.frame.centre[:, 0]), 1 / (3 * rate + 4 / t_end)

    @classmethod
    def observed(cls, mesh: Mesh, values: Array, accuracy: float) -> "Motion":
        """By least squares: the extra shift and growth that would have cancelled most of ∂q/∂t."""
        frame, times = mesh.frame, mesh.frame.start + mesh.frame.span * _SAMPLED
        rates, origin = np.empty((2, len(mesh.grids), 3)), np.empty(len(mesh.grids))
        for axis, (grid, masses) in enumerate(zip(mesh.grids, marginals(values, mesh.grids), strict=True)):
            z, stretch, _ = frame.unstretch(grid)
            flows = (_SAMPLE @ masses / stretch)[:, None] * np.stack([np.ones_like(z), z])
            modes = (8 * (flows[..., 3:-1] - flows[..., 1:-3]) - flows[..., 4:] + flows[..., :-4]) / (
                12 * spacing(grid)
            )
            change = (_SAMPLE_RATE @ masses)[:, 2:-2, None] / frame.span
            if len(mesh.grids) > 1 and not frame.stretched:
                # Explicit steps gain little from following the bulk, and lose much if an edge is left behind.
                weights = 1 / (np.abs(_SAMPLE @ masses)[:, 2:-2] + max(10 * accuracy, 1e-4))
                modes, change = modes * weights[:, None], change * weights[..., None]
            normal = modes @ modes.transpose(0, 2, 1) + 1e-200 * np.eye(2)
            shift, growth = -np.linalg.solve(normal, modes @ change)[..., 0].T
            _, scale, speed, rate = frame.placement(axis, times)
            rates[:, axis], origin[axis] = (
                (speed + shift * scale, rate + growth),
                frame.placement(axis, times[-1]).centre,
            )
            # To follow the long tail towards a wall would drag the other edge out by decades.
            rates[:, axis] *= not mesh.leans_on_a_wall(axis, times[-1])
        return cls(times, rates, origin)

    def frame(self, frozen: Frame, start: float, span: float) -> Frame:
        """The frame that begins as `frozen` and goes on as the law has been going."""
        speed, rate = self._forecast(start + span * np.array([0, 0.5, 1]))
        free = np.array([[not isinstance(space, Ring)] for space in frozen.spaces])
        speed, rate = speed * free, rate * free
        # A frame that outruns the law by more than this only loses it.
        rate = np.clip(rate, -3 / span, 3 / span)
        log_scale = span * rate @ _INTEGRATE.T
        growth = np.exp(log_scale @ np.vander([0, 0.5, 1], 4, increasing=True).T)
        speed = speed + rate * growth * (frozen.centre - self.origin[:, None])
        centre = span * speed @ _INTEGRATE.T
        centre[:, :1], log_scale[:, :1] = frozen.centre, frozen.log_scale
        return replace(frozen, centre=centre, log_scale=log_scale, start=start, span=span)

    def _forecast(self, times: Array) -> Array:
        """A line through the last two rates, or a hyperbola where they are dying away."""
        first, middle, last = np.moveaxis(self.rates[..., None], -2, 0)
        ahead = (times - self.times[2]) / (self.times[2] - self.times[1])
        dying = (middle * last > 0) & (np.abs(last) < np.abs(middle))
        ratio = np.divide(last, middle, out=np.ones_like(last), where=dying)
        # The first rate shows whether the fall is slowing down, as in relaxation, or not, as in a swing.
        dying &= np.abs(first - middle) > np.abs(middle - last) * (1 + (1 - ratio) / 4)
        return np.where(
            dying, last / (1 + (1 - ratio) * np.maximum(ahead, 0)), last + (last - middle) * ahead
        )
