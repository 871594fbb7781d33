"""Stationary densities on a grid."""

import numpy as np

from psdviz._core.checks import InputError
from psdviz._core.messages import marked
from psdviz._core.progress import Report
from psdviz.sde.equation.sde import SDE, changes_in_time
from psdviz.sde.steady.density import Steady, closed_spaces, no_stationary_law
from psdviz.sde.steady.line import on_a_line
from psdviz.sde.steady.plane import in_the_plane


def steady_density(sde: SDE, tol: float, report: Report) -> Steady:
    """In one or two dimensions."""
    spaces = closed_spaces(sde)
    report(0, "Solving for the stationary density")
    return on_a_line(sde, spaces[0], tol, report) if sde.dim == 1 else in_the_plane(sde, spaces, tol, report)


def require_steady_forces(sde: SDE) -> None:
    if not sde.noise_terms.jumps and not sde.noise_terms.diffusion(list(np.ones(sde.dim)), 0.0):
        raise InputError(
            "Without noise there is no stationary density.", "sigma", [marked("give `sigma` a value above 0")]
        )
    if sde.absorbs:
        raise no_stationary_law("an absorbing wall takes its paths")
    if changes_in_time(sde):
        noisy = any("t" in formula.variables for formula in sde.noise_terms.formulas)
        raise no_stationary_law(f"the {'noise' if noisy else 'drift'} depends on t")
