"""One time step of the grid solver, by the scheme that suits the equation."""

from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.steppers.explicit import RungeKutta
from psdviz.sde.grid.steppers.implicit import BandedRadau, DenseRadau


def stepper_for(sde: SDE) -> Stepper:
    if sde.dim > 1:
        return RungeKutta(sde)
    return BandedRadau(sde) if sde.noise_terms.is_local else DenseRadau(sde)
