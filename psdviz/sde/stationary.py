"""`stationary`: find on a grid the density that the equation leaves unchanged, and project it."""

import warnings

import numpy as np

from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.equation.state_space import reaching, state_space
from psdviz.sde.errors import InputError
from psdviz.sde.grid.start import first_mesh
from psdviz.sde.grid.steady.density import no_stationary_law
from psdviz.sde.grid.steady.gibbs import gibbs
from psdviz.sde.grid.steady.refinement import refined
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.methods.steady import projected
from psdviz.sde.results.accuracy import verdict
from psdviz.sde.results.law import Law

TOO_FINE = "The law has finer detail than the budget allows, such as narrow peaks far apart: raise tol."


def stationary(sde: SDE, *, tol: float = 1e-3, progress: Progress = None) -> Law:
    """The stationary law, in one or two dimensions: a grid solution, projected onto a PSD model.

    Parameters
    ----------
    sde : SDE
        An equation without t. Its initial law only says where to start looking.
    tol : float, optional
        The largest error of any marginal CDF.
    progress : bool or callable, optional
        True for a bar, or ``progress(fraction, message)``, which may raise to stop the work.

    Returns
    -------
    Law
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Raises
    ------
    ValueError
        If the equation has no stationary law. The message says why.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, stationary
    >>> law = stationary(SDE("1 - x", Brownian(1), Point(0)))
    >>> print(f"{law.mean():.2f}")
    1.00
    """
    require_equation(sde)
    if sde.dim > 2:
        raise ValueError("stationary is limited to two dimensions. In three, solve to a late time instead.")
    tol, space, stepper = checked_tol(tol, sde.dim), state_space(sde, 1.0), stepper_for(sde)
    if space.end_is_reachable:
        raise reaching(space.axes[0], "In time, the process")
    spaces = space.axes
    with reporting(progress) as report, one_blas_thread:
        _, start = max(sde.initial.parts(), key=lambda pair: pair[0])
        if isinstance(start, Point):
            ends = [next(filter(np.isfinite, space.bounds), 0.0) for space in spaces]
            start = Normal(start.x, 0.1 * (np.abs(start.x - ends).max() or 1.0))
        mesh = first_mesh(stepper, start, tuple(space.closed() for space in spaces), tol / 10, tol / 10)
        _require_steady_forces(sde, start.rvs(16, rng=0))
        report(0, "Solving for the stationary density")
        in_closed_form = sde.dim == 1 and sde.noise_terms.is_local
        steady = gibbs(sde, mesh.frame) if in_closed_form else refined(stepper, mesh, tol, report)
        law = projected(steady, stepper.stencil, tol)
        report(1, "Done")
    if not law.converged:
        message = f"{verdict(law.error_estimate, tol)} {steady.remedy or TOO_FINE}"
        warnings.warn(message, ToleranceWarning, stacklevel=2)
    return law


def _require_steady_forces(sde: SDE, points: Array) -> None:
    if sde.noise_terms.is_local and not sde.noise_terms.diffusion(list(points.reshape(-1, sde.dim).T), 0.0):
        raise InputError("Without noise there is no stationary density. Give sigma a value above 0.", "sigma")
    drifts = [sde.drift_at(points, t) for t in np.geomspace(1e-6, 1e6, 200 if sde.depends_on_time else 1)]
    if not all(np.array_equal(drift, drifts[0], equal_nan=True) for drift in drifts):
        raise no_stationary_law("the drift depends on t")
