"""`stationary`: the law that the equation leaves unchanged."""

import warnings

import numpy as np

from psdviz._core.checks import ToleranceWarning
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.initial import Normal, Point, Start
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, changes_in_time, require_equation
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.errors import InputError
from psdviz.sde.grid.start import first_mesh, parts_inside
from psdviz.sde.grid.steady.circle import round_a_circle
from psdviz.sde.grid.steady.density import no_stationary_law
from psdviz.sde.grid.steady.gibbs import gibbs
from psdviz.sde.grid.steady.refinement import refined
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.methods.steady import projected
from psdviz.sde.results.accuracy import verdict
from psdviz.sde.results.law import Law
from psdviz.sde.trains.gibbs import gibbs_train

TOO_FINE = "The law has finer detail than the budget allows, such as a jump or far narrow peaks: raise tol."


def stationary(sde: SDE, *, tol: float = 1e-3, progress: Progress = None) -> Law:
    """The stationary law, as a PSD model.

    In one or two dimensions it is projected from a grid solution. From 3 to 20 it is the square of a tensor
    train, and the drift must be the diffusion matrix times a gradient.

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
    tol = checked_tol(tol, sde.dim)
    _require_steady_forces(sde)
    with reporting(progress) as report, one_blas_thread:
        law, doubt = (gibbs_train if sde.dim > 2 else _on_a_grid)(sde, tol, report)
        report(1, "Done")
    if not law.converged:
        warnings.warn(doubt, ToleranceWarning, stacklevel=2)
    return law


def _on_a_grid(sde: SDE, tol: float, report: Report) -> tuple[Law, str]:
    """With what to say if it misses `tol`."""
    space = state_space(sde, 1.0)
    space.require_unreachable()
    spaces, stepper = tuple(axis.closed() for axis in space.axes), stepper_for(sde, space.axes)
    mesh = first_mesh(stepper, _first_guess(sde, spaces), spaces, tol / 10, tol / 10)
    report(0, "Solving for the stationary density")
    if sde.dim > 1 or not sde.noise_terms.is_local:
        steady = refined(stepper, mesh, tol, report)
    else:
        steady = round_a_circle(sde, mesh) if spaces[0].is_periodic else gibbs(sde, mesh.frame)
    law = projected(steady, stepper.stencil, tol)
    return law, f"{verdict(law.error_estimate, tol)} {steady.remedy or TOO_FINE}"


def _first_guess(sde: SDE, spaces: tuple[Space, ...]) -> Start:
    _, start = max(parts_inside(sde), key=lambda pair: pair[0])
    if not isinstance(start, Point):
        return start
    ends = [next(filter(np.isfinite, space.bounds), 0.0) for space in spaces]
    sizes = np.minimum(np.abs(start.x - ends).max() or 1.0, [np.ptp(space.bounds) for space in spaces])
    return Normal(start.x, 0.1 * sizes)


def _require_steady_forces(sde: SDE) -> None:
    if sde.noise_terms.is_local and not sde.noise_terms.diffusion(list(np.ones(sde.dim)), 0.0):
        raise InputError("Without noise there is no stationary density. Give sigma a value above 0.", "sigma")
    if sde.absorbs:
        raise no_stationary_law("an absorbing wall takes its paths")
    if changes_in_time(sde):
        noisy = any("t" in formula.variables for formula in sde.noise_terms.formulas)
        raise no_stationary_law(f"the {'noise' if noisy else 'drift'} depends on t")
