"""The Fokker–Planck operator in a frame's coordinates, on an even grid. The pilot and the fit share it."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import on_mesh
from psdviz.sde.meshes.operator.line import LineOperator
from psdviz.sde.meshes.operator.tensor import TensorOperator
from psdviz.sde.meshes.stencil import Stencil


def rates_of_change(sde: SDE, mesh: Mesh, times: Array, densities: Array, stencil: Stencil) -> Array:
    """L q for each of the densities (j, n₁, …, n_d) at each time; shape (k, j, n₁, …, n_d)."""
    if sde.dim == 1:
        return densities @ LineOperator(sde, on_mesh(sde, mesh, times), mesh, times, stencil).matrices().mT
    rates = []
    for t in times[:, None]:
        operator = TensorOperator(sde, on_mesh(sde, mesh, t), mesh, t, stencil)
        rates.append(
            operator.transport(densities, next(operator.blended(np.ones((1, 1)))))
            + operator.damping(densities)
        )
    return np.stack(rates)
