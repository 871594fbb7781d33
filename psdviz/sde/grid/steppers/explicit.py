"""Runge–Kutta substeps in two and three dimensions, where an implicit step's matrix would be too large."""

from collections.abc import Callable

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde import budget
from psdviz.sde.budget import Spend
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.grid.steppers.base import DERIVATIVE, NODES, Step, Stepper, Task, Wasteful, blend
from psdviz.sde.meshes.densities import cell_volume
from psdviz.sde.meshes.operator import tensor
from psdviz.sde.meshes.operator.jumps import ON_MESHES
from psdviz.sde.meshes.stencil import stencil

# The classical Runge–Kutta method is stable on a half-disc of this radius.
STABLE_RADIUS = 2.55
# Steps that need no more accuracy than this run in single precision, which is twice as fast.
SINGLE_PRECISION = 3e-6
# Added at each substep, it keeps empty cells out of the denormal range, where arithmetic is slow.
FLOOR = 1e-20
# The mass that may be slowed, in units of the accuracy. Far out in a heavy tail, its timing matters less.
SLOWED_MASS, SLOWED_HEAVY_MASS = 3.0, 10.0
# A frame that is forecast too far ahead races past the law. A step is shortened if the speeds in it grow by
# more than this factor, and that adds this many substeps.
SPEEDUP, WASTED = 1.7, 40
# So many substeps cost about as much as all else in a step.
CHEAP_SUBSTEPS = 20


class RungeKutta(Stepper):
    """The fastest cell sets the substep, so the drift is slowed in cells that hold almost no mass."""

    takes = (Diffusion, *ON_MESHES)
    # The matrices are applied in dense blocks, so a high order costs little and saves cells.
    stencil = stencil(10)
    # Much of the roughness cancels in a marginal. A step that must be redone costs most, so the aim is low.
    first_spacing, error_per_roughness, roughness_aim, twin_ratio = 0.6, 0.02, 0.15, 4.0

    def _integrate(self, task: Task) -> Step:
        mesh, field = task.mesh, task.field
        dtype = np.float32 if task.accuracy > SINGLE_PRECISION else np.float64
        limit_for = self._limiter(task)
        limit = limit_for(task.density)
        at_first = self._limiter(task, slice(2))(task.density)
        for _ in range(2):
            operator = tensor.TensorOperator(self.sde, field, mesh, task.times, self.stencil, limit, dtype)
            extra = operator.radius - SPEEDUP * np.hypot(tensor.FIRST_RADIUS * at_first, operator.spreading)
            if extra * mesh.frame.span > WASTED * STABLE_RADIUS:
                raise Wasteful
            values, lost = _substeps(operator, task.density, mesh.frame.span, task.spend)
            needed = max(limit_for(one) for one in values[2:])
            if not needed > tensor.SPEED_MARGIN * limit or not np.isfinite(values).all():
                break
            limit = needed
        outflows = np.tensordot(DERIVATIVE[1:], lost, 1) * cell_volume(mesh.grids) / mesh.frame.span
        if task.growth:
            gains = np.exp(task.growth * mesh.frame.span * NODES)
            values, outflows = (values.T * gains).T, (outflows.T * gains[1:]).T
        return Step(values, outflows, field, cheap_span=CHEAP_SUBSTEPS * STABLE_RADIUS / operator.radius)

    def _limiter(self, task: Task, nodes: slice = slice(None)) -> Callable[[Array], float]:
        slowed = task.accuracy * (
            SLOWED_HEAVY_MASS if self.sde.noise_terms.tail_index < np.inf else SLOWED_MASS
        )
        return tensor.speed_limiter(
            tensor.speeds(task.field, task.mesh.grids, nodes), slowed / cell_volume(task.mesh.grids)
        )


def _substeps(
    operator: tensor.TensorOperator, density: Array, span: float, spend: Spend
) -> tuple[Array, Array]:
    """The densities at the nodes, and their sums (nodes, d, 2) that have drained by then.

    Those are counted at every stage, since a fast end cell holds another value after a substep than within
    it.
    """
    counts = np.maximum(np.ceil(np.diff(NODES) * span * operator.radius / STABLE_RADIUS), 1)
    per_byte = sum(budget.PRODUCT_PER_BYTE(cells * (1 + len(operator.jumps))) for cells in density.shape)
    substep = budget.EXPLICIT_SUBSTEP.overhead + per_byte * operator.drain.nbytes
    spend(budget.EXPLICIT_STEP.overhead + counts.sum() * substep)
    values, lost = [density], [np.zeros((density.ndim, 2))]
    density = (density + FLOOR).astype(operator.dtype)
    for first, last, count in zip(NODES[:-1], NODES[1:], counts.astype(int), strict=True):
        weights, dt = blend(np.linspace(first, last, 2 * count + 1)), float((last - first) * span / count)
        rates = operator.blended(weights)
        end, stages = next(rates), np.zeros_like(density)
        for _ in range(count):
            spend(0.0)
            start, middle, end = end, next(rates), next(rates)
            k1 = operator.transport(density, start)
            k2 = operator.transport(density + dt / 2 * k1, middle)
            k3 = operator.transport(density + dt / 2 * k2, middle)
            k4 = operator.transport(density + dt * k3, end)
            middles = k2 + k3
            partway = density + dt / 6 * (k1 + middles)  # also the mean of the four stages
            stages += partway
            density = partway + dt / 6 * (middles + k4)
            density += dt * operator.damping(density) + FLOOR
        values.append(density)
        lost.append(dt * np.tensordot(operator.drains, stages, density.ndim))
    return np.stack(values), np.cumsum(lost, axis=0)
