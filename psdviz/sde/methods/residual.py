"""The paper's fit: minimise the Fokker–Planck residual over the PSD cone, in one dimension.

The objective is ∫∫ (∂q/∂t − L q)² + w₀ ‖q(·, start) − q₀‖² + w₁ ∫ (mass − 1)² dt, with u over the model's
whole support. The paper has the first term alone, which A = 0 minimises.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.psd import cone
from psdviz.psd.cone import ConeProblem, SolverReport
from psdviz.psd.expansion import in_chunks
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.operator import line
from psdviz.sde.grid.operator.coefficients import on_grid
from psdviz.sde.grid.stencil import stencil
from psdviz.sde.methods.layout import Layout

# w₀ · length. A residual of 1/length over the window does as much harm as a unit error at its start.
START_WEIGHT = 10.0
# w₁ · length / (w₀ ‖q₀‖²).
MASS_WEIGHT = 1.0
# Differences of order 16, at four points per centre, are exact to about 1e-8 on the models that get chosen.
REACH = 8


def residual_fit(
    sde: SDE, layout: Layout, start: Array, solver: str, gap_tolerance: float, tick: Callable[[], object]
) -> tuple[LatticeModel, SolverReport]:
    """`start` is the density on the layout's grid when the window begins."""
    problem = cone_problem(sde, layout, start)
    solve = cone.with_cvxpy if solver == "cvxpy" else cone.interior_point
    factor, report = solve(problem, gap_tolerance, tick)
    shape = [basis.to_kernels.shape[1] for basis in layout.bases]
    return layout.model(factor.reshape(*shape, -1)), report


def cone_problem(sde: SDE, layout: Layout, start: Array) -> ConeProblem:
    (space, time), grid, times = layout.bases, layout.points(0), layout.points(1)
    values, (clock, clock_rate) = space.on_quadrature[0], time.on_quadrature
    step, length, weights = spacing(grid), np.ptp(layout.box[1]), time.weights * layout.spacings[1]

    def moved(part: slice) -> Array:
        banded = line.bands(on_grid(sde, layout.frame, [grid], times[part]), grid, stencil(REACH))
        return line.matrices(banded, sde.forcing, layout.frame, grid, times[part]) @ values

    # At time k the residual is Σᵢ in_space[k, :, i] ⊗ in_time[k, i], applied to the node values.
    changes = in_chunks(moved, len(times), len(grid) ** 2)
    in_space = np.concatenate([np.broadcast_to(values, changes.shape), -changes], axis=2)
    in_time = np.stack([clock_rate / layout.spacings[1], clock], axis=1)
    nodes, beats = values.shape[1], clock.shape[1]
    space_grams = (
        (in_space.transpose(0, 2, 1) @ in_space).reshape(-1, 2, nodes, 2, nodes).transpose(0, 1, 3, 2, 4)
    )
    time_grams = np.einsum("k,kib,kjd->kijbd", step * weights, in_time, in_time)

    start_weight, mass = START_WEIGHT / length, step * values.sum(axis=0)
    # Jumps really do carry mass out of a box, and that loss is reported instead.
    leaks = sde.forcing.jumps and not layout.frame.stretched
    mass_weight = (
        0.0 if leaks else MASS_WEIGHT * start_weight * max(step * start @ start, 0.1 / np.ptp(grid)) / length
    )
    in_x = [space_grams, start_weight * step * values.T @ values, mass_weight * np.outer(mass, mass)]
    in_t = [time_grams, np.outer(time.at_origin, time.at_origin), (clock.T * weights) @ clock]
    blocks = np.vstack([x.reshape(-1, nodes**2) for x in in_x]).T @ np.vstack(
        [t.reshape(-1, beats**2) for t in in_t]
    )
    gram = 2 * blocks.reshape(nodes, nodes, beats, beats).transpose(0, 2, 1, 3).reshape(nodes * beats, -1)
    pull = np.outer(start_weight * step * start @ values, time.at_origin) + mass_weight * np.outer(
        mass, weights @ clock
    )
    ridged, cholesky = cone.regularised_cholesky(gram)
    target = lapack.dpotrs(cholesky, 2 * pull.ravel(), lower=True)[0]

    # Summing the squares themselves avoids the cancellation in the quadratic form.
    best = target.reshape(nodes, beats)
    residual = in_space @ (in_time @ best.T).reshape(len(times), -1, 1)
    floor = (
        step * weights @ np.square(residual[..., 0]).sum(axis=1)
        + start_weight * step * np.square(values @ best @ time.at_origin - start).sum()
        + mass_weight * weights @ np.square(clock @ (mass @ best) - 1)
    )
    return ConeProblem(
        np.kron(space.node_features, time.node_features), ridged, cholesky, target, float(floor)
    )
