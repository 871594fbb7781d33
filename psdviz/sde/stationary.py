"""`stationary`: find the density that the equation leaves unchanged, and fit a PSD model to it."""

import warnings

import numpy as np

from psdviz._core.checks import ToleranceWarning
from psdviz._core.progress import Progress, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.problem import Problem, checked_tol
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.errors import InputError
from psdviz.sde.grid.pilot import Pilot, Slab, Track
from psdviz.sde.grid.start import first_mesh
from psdviz.sde.grid.steady.density import Steady, no_stationary_law
from psdviz.sde.grid.steady.gibbs import gibbs
from psdviz.sde.grid.steady.null_vector import null_vector
from psdviz.sde.grid.steppers.step import NODES, rule_for
from psdviz.sde.methods.options import Options
from psdviz.sde.methods.planner import Planner
from psdviz.sde.results.law import Law


def stationary(sde: SDE, *, tol: float = 1e-3, progress: Progress = None) -> Law:
    """The stationary law, in one or two dimensions. The initial law only says where to start looking.

    Raises ValueError if there is none. A result that misses `tol` has `converged` False, and warns.
    """
    require_equation(sde)
    if sde.dim > 2:
        raise ValueError("stationary is limited to two dimensions. In three, solve to a late time instead.")
    problem = Problem(sde, state_space(sde, 1.0), 0.0, 1.0, checked_tol(tol, sde.dim))
    with reporting(progress) as report, one_blas_thread:
        _, start = max(sde.initial.parts(), key=lambda pair: pair[0])
        if isinstance(start, Point):
            offset = start.x - (problem.space.half_line.end if problem.space.half_line else 0)
            start = Normal(start.x, 0.1 * (np.abs(offset).max() or 1.0))
        mesh = first_mesh(sde, start, problem.space.half_line, problem.tol / 10)
        _require_steady_forces(sde, start.rvs(16, rng=0))
        report(0, "Solving for the stationary density")
        if sde.dim == 1 and not sde.forcing.jumps:
            steady = gibbs(sde, mesh.frame)
        else:
            steady = null_vector(sde, mesh, problem.tol, part(report, 0, 0.9))
        options = Options(time_count=2, time_eta=1e-9, windows=1, solver="low-rank")
        (window,) = Planner(problem, _standing(steady, problem), options, part(report, 0.9, 1)).run()
    error = min(window.error + steady.error, 1.0)
    if error > problem.tol:
        message = f"The CDF error is about {error:.1e}, above the tolerance of {tol:g}. Raise tol."
        warnings.warn(message, ToleranceWarning, stacklevel=2)
    return Law(
        window.model._slice(sde.dim, 0.5),
        window.frame.frozen(0.5),
        tail_index=steady.tail_index,
        followed_tail=window.followed_tail,
        error_estimate=error,
        converged=error <= problem.tol,
    )


def _require_steady_forces(sde: SDE, points: np.ndarray) -> None:
    if not (sde.forcing.jumps or sde.forcing.formula or sde.forcing.matrix.any()):
        raise InputError("Without noise there is no stationary density. Give sigma a value above 0.", "sigma")
    drifts = [sde.drift_at(points, t) for t in np.geomspace(1e-6, 1e6, 200 if sde.depends_on_time else 1)]
    if not all(np.array_equal(drift, drifts[0], equal_nan=True) for drift in drifts):
        raise no_stationary_law("the drift depends on t")


def _standing(steady: Steady, problem: Problem) -> Pilot:
    """A pilot that holds the same density from t = 0 to 1."""
    slab = Slab(steady.mesh, np.stack([steady.density] * len(NODES)))
    return Pilot(np.ones(1), [Track([slab], 0.0)], rule_for(problem.sde), problem.tol / 100)
