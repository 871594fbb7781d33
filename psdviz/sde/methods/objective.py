"""The residual fit's objective, as a quadratic form in the model's values at its nodes.

It is ∫∫ (∂q/∂t − L q)² + w₀ ‖q(·, start) − q₀‖² + w₁ ∫ (mass − 1)² dt, with u over the model's whole support.
The paper has the first term alone, which A = 0 minimises.
"""

from functools import reduce

import numpy as np
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.psd import cone
from psdviz.psd.cone import ConeProblem
from psdviz.psd.expansion import in_chunks
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.meshes.densities import cell_volume
from psdviz.sde.meshes.operator import rates_of_change
from psdviz.sde.meshes.operator.jumps import ON_MOVING_LINES
from psdviz.sde.meshes.stencil import stencil
from psdviz.sde.methods.layout import AxisLayout, Layout

# w₀ · length. A residual of 1/length over the window does as much harm as a unit error at its start.
START_WEIGHT = 10.0
# w₁ · length / (w₀ ‖q₀‖²).
MASS_WEIGHT = 1.0
# Differences of order 16, at four points per centre, are exact to about 1e-8 on the models that get chosen.
STENCIL = stencil(8)

TAKES = (Diffusion, *ON_MOVING_LINES)


def cone_problem(
    sde: SDE, layout: Layout, time: AxisLayout, start: Array, weight: Array | None = None
) -> ConeProblem:
    """`start` is q₀ on the layout's mesh, and `weight` that of both norms there.

    The node values form a matrix V (space nodes, time nodes).
    """
    mesh, start, volume = layout.mesh, start.ravel(), cell_volume(layout.mesh.grids)
    # The model is values @ V @ clock.T, at the mesh's points and the times of the quadrature.
    values = reduce(np.kron, [axis.basis.on_quadrature[0] for axis in layout.space])
    root = np.ones(len(start)) if weight is None else np.sqrt(weight).ravel()
    weighted, start = values * root[:, None], start * root
    clock, clock_rate = time.basis.on_quadrature
    length, weights, origin = time.high - time.low, time.basis.weights * time.spacing, time.basis.at_origin
    nodes, time_nodes = values.shape[1], clock.shape[1]

    def operated(part: slice, densities: Array) -> Array:
        """L of each row of `densities` at these times, shape (times, rows, points)."""
        rates = rates_of_change(sde, mesh, time.points[part], densities.reshape(-1, *mesh.shape), STENCIL)
        return rates.reshape(*rates.shape[:2], -1) * root

    def grams(part: slice) -> Array:
        rates = operated(part, values.T)
        mixed = -(rates @ weighted)
        return np.stack([np.broadcast_to(overlap, mixed.shape), mixed.mT, mixed, rates @ rates.mT], axis=1)

    # The residual at time k is values @ V @ in_time[k, 0] − L values @ V @ in_time[k, 1].
    in_time = np.stack([clock_rate / time.spacing, clock], axis=1)
    overlap, width = weighted.T @ weighted, len(values) ** 2
    space_grams = in_chunks(grams, len(weights), width, least=1)
    time_grams = np.einsum("k,kib,kjd->kijbd", volume * weights, in_time, in_time)

    start_weight, mass = START_WEIGHT / length, volume * values.sum(axis=0)
    # Jumps really do carry mass out of a box, and that loss is reported instead.
    leaks = sde.noise_terms.tail_index < np.inf and not layout.frame.stretched
    squared_norm = max(volume * start @ start, 0.1 / np.prod([np.ptp(grid) for grid in mesh.grids]))
    mass_weight = 0.0 if leaks else MASS_WEIGHT * start_weight * squared_norm / length

    in_x = [space_grams, start_weight * volume * overlap, mass_weight * np.outer(mass, mass)]
    in_t = [time_grams, np.outer(origin, origin), (clock.T * weights) @ clock]
    blocks = np.vstack([x.reshape(-1, nodes**2) for x in in_x]).T @ np.vstack(
        [t.reshape(-1, time_nodes**2) for t in in_t]
    )
    gram = 2 * blocks.reshape(nodes, nodes, time_nodes, time_nodes).transpose(0, 2, 1, 3)
    pull = np.outer(start_weight * volume * start @ weighted, origin) + mass_weight * np.outer(
        mass, weights @ clock
    )
    ridged, cholesky = cone.regularised_cholesky(gram.reshape(nodes * time_nodes, -1))
    target = lapack.dpotrs(cholesky, 2 * pull.ravel(), lower=True)[0]

    # Summing the squares themselves avoids the cancellation in the quadratic form.
    best = target.reshape(nodes, time_nodes)
    change, density = np.moveaxis(in_time @ best.T, 1, 0)
    flow = in_chunks(
        lambda part: operated(part, density[part] @ values.T).diagonal().T, len(weights), width, least=1
    )
    residual = change @ weighted.T - flow
    floor = (
        volume * weights @ np.square(residual).sum(axis=1)
        + start_weight * volume * np.square(weighted @ best @ origin - start).sum()
        + mass_weight * weights @ np.square(density @ mass - 1)
    )
    features = reduce(np.kron, [axis.basis.node_features for axis in layout.axes])
    return ConeProblem(features, ridged, cholesky, target, float(floor))
