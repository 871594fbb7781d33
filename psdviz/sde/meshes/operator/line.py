"""The operator as matrices, in one dimension."""

from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Reflected
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.bands import AxisRule, dense
from psdviz.sde.meshes.operator.coefficients import Coefficients
from psdviz.sde.meshes.operator.jumps import line_jumps
from psdviz.sde.meshes.stencil import Stencil

# Next to a reflecting wall, cells exchange their mass at most this many times in a step. They are in balance
# anyway, and the rounding of faster rates would make mass.
MOST_EXCHANGES = 1e9


class LineOperator:
    """At each of the k `times` at which `field` is given."""

    def __init__(self, sde: SDE, field: Coefficients, mesh: Mesh, times: Array, stencil: Stencil) -> None:
        self.noise, self.mesh, self.times = sde.noise_terms, mesh, times
        self.rule, self.velocity = AxisRule.of(mesh, 0, stencil), field.velocity[0]
        self.diffusion = field.diffusion[0, 0] + 0 * self.velocity if field.diffusion else None

    def bands(self) -> Array:
        """Drift and diffusion, shape (k, 2p + 1, n)."""
        return self.rule.bands(self.velocity, self.diffusion, self._mobility())

    def matrices(self, first: int = 0) -> Array:
        """The whole operator, jumps included, from the time with this index on; shape (k, n, n)."""
        matrices = dense(self.bands()[first:], self.rule.wraps)
        for term in self._jumps:
            matrices += [matrix for matrix, _ in term[first:]]
        return matrices

    def outflows(self, densities: Array) -> Array:
        """The mass (k, 2) that leaves through each end in unit time, for a density at each time."""
        rates = self.rule.drains(self.velocity) * densities[:, [0, -1]]
        for term in self._jumps:
            rates += [exits @ density for (_, exits), density in zip(term, densities, strict=True)]
        return rates * self.rule.step

    @cached_property
    def _jumps(self) -> list[list[tuple[Array, Array]]]:
        return line_jumps(self.noise, self.mesh, self.times)

    def _mobility(self) -> Array | float:
        reflects = [isinstance(end, Reflected) for end in self.rule.ends]
        if self.diffusion is None or not any(reflects):
            return 1.0
        near = self.mesh.next_to_walls(0, self.times[0])[reflects].any(axis=0)
        exchanges = self.diffusion.min(axis=0) * near * self.mesh.frame.span / self.rule.step**2
        return 1 / np.maximum(exchanges[1:] / MOST_EXCHANGES, 1)
