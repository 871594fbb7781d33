"""`stationary`: the law that the equation leaves unchanged."""

import warnings

from psdviz._core.checks import ToleranceWarning
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.methods.steady import projected
from psdviz.sde.results.accuracy import verdict
from psdviz.sde.results.law import Law
from psdviz.sde.steady import require_steady_forces, steady_density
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
    require_steady_forces(sde)
    with reporting(progress) as report, one_blas_thread:
        law, doubt = (gibbs_train if sde.dim > 2 else _on_a_grid)(sde, tol, report)
        report(1, "Done")
    if not law.converged:
        warnings.warn(doubt, ToleranceWarning, stacklevel=2)
    return law


def _on_a_grid(sde: SDE, tol: float, report: Report) -> tuple[Law, str]:
    """With what to say if it misses `tol`."""
    steady = steady_density(sde, tol, report)
    law = projected(steady.profile, tol, steady.twin, steady.error, steady.edge, steady.tail_index)
    return law, f"{verdict(law.error_estimate, tol)} {steady.remedy or TOO_FINE}"
